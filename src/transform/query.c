#include "transform/query.h"

#include "sql/print.h"
#include "sql/script.h"
#include "sql/walk.h"
#include "transform/embedded.h"
#include "transform/shortcuts.h"

/* The source of all the plan's tables, if it is one that takes queries. */
static TvSource *sole_source(const TvPlan *plan, TvSource *otherwise)
{
    TvSource *source = NULL;
    for (unsigned i = 0; i < plan->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)plan->relations->pdata[i])->table;
        if (table == NULL)
            continue;
        if (table->source == NULL || (source != NULL && source != table->source))
            return NULL;
        source = table->source;
    }
    source = source ? source : otherwise;
    return source != NULL && (source->driver->abilities & TV_CAN_QUERY) ? source : NULL;
}

/* Where a query goes that names no table, or that we cannot read. */
static TvSource *default_source(const TvSqlQuery *query)
{
    const GPtrArray *sources = query->catalog->sources;
    TvSource *source = query->source ? query->source : sources->len == 1 ? sources->pdata[0] : NULL;
    return source != NULL && (source->driver->abilities & TV_CAN_QUERY) ? source : NULL;
}

/* The dialect depends on the tables, and those are known only once it is read in some dialect. */
static TvPlan *bind_query(const TvSqlQuery *query, GError **error)
{
    TvCatalog catalog = *query->catalog;
    if (query->source != NULL)
        catalog.tables = query->source->tables;
    g_autoptr(GError) first = NULL;
    for (TvDialect dialect = 0; dialect <= TV_DIALECT_SQLITE; dialect++) {
        g_autoptr(TvPlan) plan =
            tv_plan_new(query->text, query->at, dialect, &catalog, first ? NULL : &first);
        if (plan == NULL)
            continue;
        const TvSource *source = sole_source(plan, default_source(query));
        if (source == NULL || source->dialect == dialect)
            return g_steal_pointer(&plan);
        return tv_plan_new(query->text, query->at, source->dialect, &catalog, error);
    }
    g_propagate_error(error, g_steal_pointer(&first));
    return NULL;
}

static bool find_decimal_arithmetic(const TvExpr *expr, void *data)
{
    bool *found = data;
    if ((expr->function >= TV_FN_ADD && expr->function <= TV_FN_ROUND) ||
        (expr->function >= TV_FN_SUM && expr->function <= TV_FN_AVG))
        for (unsigned i = 0; i < expr->arg_count; i++)
            *found = *found || expr->args[i]->type.kind == TV_DECIMAL;
    return !*found;
}

static void search_select(const TvSelect *select, void *found)
{
    tv_select_walk_exprs(select, find_decimal_arithmetic, found);
}

static bool runs_inside(const TvPlan *plan, const TvSource *source)
{
    bool differs = false;
    for (unsigned i = 0; i < plan->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)plan->relations->pdata[i])->table;
        differs = differs || (table != NULL && table->is_overlaid);
    }
    if (source->dialect == TV_DIALECT_SQLITE)
        tv_select_walk(plan->select, search_select, &differs);
    return !differs;
}

/* Whether the database knows each table by the name in the text. */
static bool names_as_source(const TvPlan *plan, const TvSource *source)
{
    for (unsigned i = 0; i < plan->relations->len; i++) {
        const TvRelation *relation = plan->relations->pdata[i];
        if (relation->table != NULL && strcmp(relation->name, relation->table->name) != 0 &&
            (source->dialect != TV_DIALECT_SQLITE ||
             !tv_names_alike(relation->name, relation->table->name)))
            return false;
    }
    return true;
}

static bool run_inside(const TvSqlQuery *query, const TvPlan *plan, TvSource *source,
                       TvResult *result, GError **error)
{
    g_autoptr(GString) printed = g_string_new(NULL);
    if (names_as_source(plan, source))
        return source->driver->query(source, query->text, NULL, 0, result, error);
    return tv_print_select(printed, plan->select, &(TvPrinter){source->dialect}, error) &&
           source->driver->query(source, printed->str, NULL, 0, result, error);
}

typedef struct {
    TvStream stream;
    TvPlan *plan;
    TvChain *chain;
    TvEmbedded *embedded;
    TvStream *rows;
} OwnRows;

static bool own_rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    return tv_stream_next(((OwnRows *)stream)->rows, batch, error);
}

static void own_rows_free(TvStream *stream)
{
    OwnRows *own = (OwnRows *)stream;
    g_clear_pointer(&own->rows, tv_stream_free);
    g_clear_pointer(&own->embedded, tv_embedded_free);
    tv_chain_free(own->chain);
    tv_plan_free(own->plan);
    g_free(own);
}

static TvStream *start_rows(const TvSqlQuery *query, OwnRows *own, bool takes_shortcuts,
                            GError **error)
{
    const TvTable *table = NULL;
    tv_plan_align(own->plan);
    tv_plan_prune(own->plan);
    if (takes_shortcuts && !tv_plan_needs_affinities(own->plan) &&
        !tv_shortcuts_take(own->plan, own->chain, query->most_rows, &table, error))
        return NULL;
    if (table != NULL) {
        TvScan *scan = tv_table_scan(table, NULL, error);
        return scan != NULL ? tv_scan_to_stream(scan) : NULL;
    }
    own->embedded = tv_embedded_new(own->plan, query->context, error);
    return own->embedded != NULL && tv_embedded_load(own->embedded, error)
               ? tv_embedded_run(own->embedded)
               : NULL;
}

/* Takes over the plan. */
static bool run_outside(const TvSqlQuery *query, TvPlan *plan, bool takes_shortcuts,
                        TvResult *result, GError **error)
{
    OwnRows *own = g_new(OwnRows, 1);
    *own = (OwnRows){{own_rows_next, own_rows_free}, plan, tv_chain_new_bare(query->context)};
    g_autoptr(TvStream) rows = &own->stream;
    own->rows = start_rows(query, own, takes_shortcuts, error);
    if (own->rows == NULL)
        return false;
    *result = (TvResult){tv_table_new("query"), g_steal_pointer(&rows)};
    for (unsigned i = 0; i < plan->select->outputs->len; i++) {
        const TvOutput *output = plan->select->outputs->pdata[i];
        tv_table_add_column(result->shape, output->name,
                            output->type.kind == TV_TEXT ? (TvType){TV_TEXT} : output->type);
    }
    return true;
}

static bool follows_from_keys(const TvSelect *select, const TvRelation *relation)
{
    g_auto(TvColumns) columns = {0};
    for (unsigned i = 0; i < select->group_by->len; i++) {
        const TvExpr *key = select->group_by->pdata[i];
        if (key->kind == TV_EXPR_COLUMN && key->relation == relation)
            tv_columns_add(&columns, key->column);
    }
    return relation->owner != select ||
           (relation->table != NULL && tv_table_is_unique(relation->table, columns));
}

static void find_ungrouped(const TvSelect *select, void *found)
{
    for (unsigned i = 0; i < select->bare_columns->len; i++) {
        const TvExpr *column = select->bare_columns->pdata[i];
        if (!follows_from_keys(select, column->relation))
            *(const TvExpr **)found = column;
    }
}

/* PostgreSQL refuses a column for which SQLite would pick any row of the group. */
static bool check_groups(const TvPlan *plan, GError **error)
{
    const TvExpr *column = NULL;
    if (plan->dialect == TV_DIALECT_POSTGRESQL)
        tv_select_walk(plan->select, find_ungrouped, (void *)&column);
    return column == NULL ||
           tv_fail_at(error, column->at, "column \"%s\" may differ within a group",
                      tv_expr_column(column)->name) ||
           tv_error_hint(error, "add it to GROUP BY, or put it in an aggregate such as min()");
}

static bool find_date_use(const TvExpr *call, void *found)
{
    unsigned kinds = 0;
    for (unsigned i = 0; call->kind == TV_EXPR_CALL && i < call->arg_count; i++)
        if (tv_kind_is_moment(call->args[i]->type.kind))
            kinds |= 1U << call->args[i]->type.kind;
    TvFunction function = call->function;
    bool mixes =
        (kinds & 1U << TV_DATE) && kinds != 1U << TV_DATE &&
        (tv_function_compares(function) || function == TV_FN_COALESCE || function == TV_FN_CASE);
    if (mixes || (kinds != 0 && (function == TV_FN_ADD || function == TV_FN_SUBTRACT)))
        *(const TvExpr **)found = call;
    return true;
}

static void find_date_uses(const TvSelect *select, void *found)
{
    tv_select_walk_exprs(select, find_date_use, found);
}

/* SQLite takes a date as the text that it holds, which we do not have: a day plus 1 is 2025. */
static bool check_dates(const TvPlan *plan, GError **error)
{
    const TvExpr *call = NULL;
    if (plan->dialect == TV_DIALECT_SQLITE)
        tv_select_walk(plan->select, find_date_uses, (void *)&call);
    return call == NULL ||
           tv_fail_at(error, call->at,
                      "arithmetic on a date, or a date beside a timestamp, is "
                      "supported only in a query that SQLite runs itself") ||
           tv_error_hint(error, "put each in datetime() or julianday()");
}

/* Where the shortcuts refuse the data, SQLite has the last word. */
static bool run_ourselves(const TvSqlQuery *query, TvPlan *plan, TvResult *result, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (run_outside(query, plan, true, result, &cause))
        return true;
    if (!g_error_matches(cause, TV_ERROR, TV_ERROR_INPUT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    TvPlan *afresh = bind_query(query, error);
    return afresh != NULL && run_outside(query, afresh, false, result, error);
}

static bool only_reads(const char *text, TvDialect dialect)
{
    g_autoptr(GArray) statements = tv_script_split(text, NULL, dialect);
    if (statements->len != 1)
        return false;
    const char *start = g_array_index(statements, TvScriptStatement, 0).text;
    start += strspn(start, "( \t\r\n");
    return g_ascii_strncasecmp(start, "select", strlen("select")) == 0 ||
           g_ascii_strncasecmp(start, "with", strlen("with")) == 0;
}

/* A database knows syntax and system tables that we do not. Its snapshot is read-only. */
static bool try_unread(const TvSqlQuery *query, TvResult *result)
{
    TvSource *source = default_source(query);
    if (source == NULL || !only_reads(query->text, source->dialect))
        return false;
    g_autofree char *text = g_utf8_casefold(query->text, -1);
    for (unsigned i = 0; i < query->catalog->tables->len; i++) {
        const TvTable *table = query->catalog->tables->pdata[i];
        g_autofree char *name = g_utf8_casefold(table->name, -1);
        if ((table->is_overlaid || table->source == NULL) && strstr(text, name) != NULL)
            return false;
    }
    return source->driver->query(source, query->text, NULL, 0, result, NULL);
}

static bool attempt(const TvSqlQuery *query, TvResult *result, GError **error)
{
    g_autoptr(TvPlan) plan = bind_query(query, error);
    if (plan == NULL) {
        if (!try_unread(query, result))
            return false;
        g_clear_error(error);
        return true;
    }
    if (plan->kind != TV_PLAN_SELECT)
        return tv_fail_at(error, query->at, "a query can only read: it must be one SELECT");
    TvSource *source = sole_source(plan, default_source(query));
    if (source == NULL || !runs_inside(plan, source))
        return check_groups(plan, error) && check_dates(plan, error) &&
               run_ourselves(query, g_steal_pointer(&plan), result, error);
    return run_inside(query, plan, source, result, error) || tv_error_locate(error, query->at);
}

bool tv_sql_query_run(const TvSqlQuery *query, TvResult *result, GError **error)
{
    for (unsigned restarts = 0;; restarts++) {
        g_autoptr(GError) cause = NULL;
        if (attempt(query, result, &cause))
            return true;
        if (!g_error_matches(cause, TV_ERROR, TV_ERROR_RESTART) ||
            restarts > query->catalog->tables->len) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

TvTable *tv_sql_query_table(const TvSqlQuery *query, const char *name, GError **error)
{
    g_auto(TvResult) result = {0};
    if (!tv_sql_query_run(query, &result, error))
        return NULL;
    g_autoptr(TvTable) shape = tv_table_new(name);
    for (unsigned i = 0; i < result.shape->column_count; i++) {
        const TvColumn *column = &result.shape->columns[i];
        g_autofree char *distinct = g_strdup(column->name);
        for (unsigned n = 2; tv_table_find_column(shape, distinct, NULL) >= 0; n++) {
            g_free(distinct);
            distinct = g_strdup_printf("%s_%u", column->name, n);
        }
        tv_table_add_column(shape, distinct, column->type);
    }
    return tv_stash_stream(shape, result.rows, query->context, error);
}
