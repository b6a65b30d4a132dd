#include "sql/printing.h"

#include "sql/builtin.h"
#include "sql/walk.h"

void tv_spell_refusal(TvPrinting *printing, TvPosition at, const char *what)
{
    if (printing->error == NULL)
        tv_fail_at(&printing->error, at, "this use of %s cannot be written for %s", what,
                   tv_dialect_name(printing->dialect));
}

static bool is_mysql(const TvPrinting *printing)
{
    return printing->dialect == TV_DIALECT_MYSQL;
}

void tv_spell_exprs(TvPrinting *printing, TvExpr *const *exprs, unsigned count,
                    const char *separator)
{
    for (unsigned i = 0; i < count; i++) {
        tv_spell(printing, i > 0 ? separator : "");
        tv_spell_expr(printing, exprs[i]);
    }
}

static void write_clause(TvPrinting *printing, const char *words, const TvExpr *expr)
{
    if (expr == NULL)
        return;
    tv_spell(printing, words);
    tv_spell_expr(printing, expr);
}

/* A bare literal would be taken for a position. */
static void write_term(TvPrinting *printing, const TvExpr *term)
{
    write_clause(printing, term->kind == TV_EXPR_LITERAL ? "coalesce(" : "", term);
    tv_spell(printing, term->kind == TV_EXPR_LITERAL ? ", NULL)" : "");
}

static void write_terms(TvPrinting *printing, const char *words, const GPtrArray *terms)
{
    for (unsigned i = 0; i < terms->len; i++) {
        tv_spell(printing, i > 0 ? ", " : words);
        write_term(printing, terms->pdata[i]);
    }
}

static void write_key(TvPrinting *printing, const TvSortKey *key, bool by_position)
{
    bool is_default =
        key->nulls_first == (key->descending == (printing->dialect == TV_DIALECT_POSTGRESQL));
    if (!is_default && is_mysql(printing)) {
        if (key->expr == NULL)
            tv_spell_refusal(printing, (TvPosition){0}, "NULLS FIRST or NULLS LAST");
        write_clause(printing, "", key->expr);
        tv_spell(printing, key->nulls_first ? " IS NOT NULL, " : " IS NULL, ");
    }
    if (key->expr == NULL || (by_position && key->output >= 0))
        g_string_append_printf(printing->out, "%d", key->output + 1);
    else
        write_term(printing, key->expr);
    tv_spell(printing, key->descending ? " DESC" : "");
    if (!is_default && !is_mysql(printing))
        tv_spell(printing, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
}

static void write_keys(TvPrinting *printing, const char *words, const GPtrArray *keys,
                       bool by_position)
{
    for (unsigned i = 0; i < keys->len; i++) {
        tv_spell(printing, i > 0 ? ", " : words);
        write_key(printing, keys->pdata[i], by_position);
    }
}

static void write_bound(TvPrinting *printing, TvFrameBound bound, const char *unbounded)
{
    write_clause(printing, "", bound.offset);
    tv_spell(printing,
             (const char *[]){unbounded, " PRECEDING", "CURRENT ROW", " FOLLOWING"}[bound.kind]);
}

static void write_window(TvPrinting *printing, const TvWindow *window)
{
    tv_spell(printing, " OVER (");
    write_terms(printing, "PARTITION BY ", window->partition_by);
    write_keys(printing, " ORDER BY ", window->order_by, false);
    if (window->unit != TV_FRAME_RANGE || window->start.kind != TV_BOUND_UNBOUNDED ||
        window->end.kind != TV_BOUND_CURRENT) {
        tv_spell(printing, (const char *[]){" ROWS BETWEEN ", " RANGE BETWEEN ",
                                            " GROUPS BETWEEN "}[window->unit]);
        write_bound(printing, window->start, "UNBOUNDED PRECEDING");
        tv_spell(printing, " AND ");
        write_bound(printing, window->end, "UNBOUNDED FOLLOWING");
    }
    tv_spell(printing, ")");
}

/* MySQL has no FILTER, but its aggregates skip NULL. */
static void write_aggregated(TvPrinting *printing, const TvExpr *call, unsigned count)
{
    bool guarded = call->filter != NULL && is_mysql(printing);
    if (guarded) {
        write_clause(printing, "CASE WHEN ", call->filter);
        tv_spell(printing, count == 0 ? " THEN 1" : " THEN ");
    } else if (count == 0 && call->function == TV_FN_COUNT) {
        tv_spell(printing, "*");
    }
    tv_spell_exprs(printing, call->args, count, ", ");
    tv_spell(printing, guarded ? " END" : "");
}

static void write_aggregate(TvPrinting *printing, const TvExpr *call)
{
    bool joins = call->function == TV_FN_STRING_AGG;
    bool sqlite = printing->dialect == TV_DIALECT_SQLITE;
    /* SQLite allows DISTINCT only with its own separator. */
    bool apart = joins && (is_mysql(printing) || (sqlite && call->args[1]->value.kind == TV_TEXT &&
                                                  strcmp(call->args[1]->value.bytes, ",") == 0));
    tv_spell_aggregate_name(printing, call);
    tv_spell(printing, call->distinct ? "(DISTINCT " : "(");
    write_aggregated(printing, call, call->arg_count - apart);
    bool within = call->function == TV_FN_OTHER && tv_orders_within_group(call->name);
    if (call->order_by != NULL)
        write_keys(printing, within ? ") WITHIN GROUP (ORDER BY " : " ORDER BY ", call->order_by,
                   false);
    if (apart && !sqlite)
        write_clause(printing, " SEPARATOR ", call->args[1]);
    tv_spell(printing, ")");
    if (call->filter != NULL && !is_mysql(printing)) {
        write_clause(printing, " FILTER (WHERE ", call->filter);
        tv_spell(printing, ")");
    }
    if (call->window != NULL)
        write_window(printing, call->window);
}

static void write_column(TvPrinting *printing, const TvExpr *column)
{
    const TvRelation *relation = column->relation;
    bool bare = printing->printer->bare_columns;
    if (!bare)
        g_string_append_printf(printing->out, "r%u.", relation->number);
    if (relation->table == NULL && !bare)
        g_string_append_printf(printing->out, "c%u", column->column);
    else
        tv_sql_append_name(
            printing->out, printing->dialect,
            (relation->table ? relation->table->columns : relation->columns)[column->column].name);
}

/* SQLite has only IN, so elsewhere the comparisons are ranked: true, unknown, false. */
static void write_quantified(TvPrinting *printing, const TvExpr *expr)
{
    bool any = expr->kind == TV_EXPR_ANY;
    const char *operation = tv_function_name(expr->function);
    if (expr->function == (any ? TV_FN_EQUAL : TV_FN_NOT_EQUAL)) {
        write_clause(printing, "(", expr->args[0]);
        tv_spell(printing, any ? " IN " : " NOT IN ");
    } else if (printing->dialect != TV_DIALECT_SQLITE) {
        write_clause(printing, "(", expr->args[0]);
        g_string_append_printf(printing->out, " %s %s ", operation, any ? "ANY" : "ALL");
    } else {
        g_string_append_printf(printing->out, "(SELECT nullif(coalesce(%s(coalesce(",
                               any ? "max" : "min");
        tv_spell_expr(printing, expr->args[0]);
        g_string_append_printf(printing->out, " %s c0, 0.5)), %d), 0.5) FROM ", operation, !any);
    }
    tv_spell_subquery(printing, expr->select);
    tv_spell(printing, ")");
}

void tv_spell_expr(TvPrinting *printing, const TvExpr *expr)
{
    const TvPrinter *printer = printing->printer;
    if (printing->error != NULL ||
        (printer->expr != NULL && printer->expr(printing->out, expr, printer->data)))
        return;
    if (printing->out->len > TV_MOST_VALUE_BYTES / 16) {
        tv_spell_refusal(printing, expr->at, "so long an expression");
    } else if (expr->kind == TV_EXPR_LITERAL) {
        if (expr->value.kind == TV_INTERVAL && printing->dialect != TV_DIALECT_POSTGRESQL)
            tv_spell_refusal(printing, expr->at, "INTERVAL");
        tv_sql_append_value(printing->out, printing->dialect, &expr->value);
    } else if (expr->kind == TV_EXPR_COLUMN) {
        write_column(printing, expr);
    } else if (expr->kind == TV_EXPR_PARAMETER) {
        tv_spell(printing, printing->dialect == TV_DIALECT_POSTGRESQL ? "$" : "?");
        if (!is_mysql(printing))
            g_string_append_printf(printing->out, "%u", expr->parameter + 1);
    } else if (expr->kind == TV_EXPR_CALL) {
        tv_spell_call(printing, expr);
    } else if (expr->select == NULL) {
        write_aggregate(printing, expr);
    } else if (expr->arg_count > 0) {
        write_quantified(printing, expr);
    } else {
        tv_spell(printing, expr->kind == TV_EXPR_EXISTS ? "EXISTS " : "");
        tv_spell_subquery(printing, expr->select);
    }
}

static void write_leaf(TvPrinting *printing, const TvRelation *relation)
{
    const TvPrinter *printer = printing->printer;
    const TvTable *table = relation->table;
    if (printer->table != NULL && printer->table(printing->out, relation, printer->data))
        return;
    if (relation->cte != NULL) {
        g_string_append_printf(printing->out, "transvase_with%u", relation->cte->number);
    } else if (table == NULL) {
        tv_spell(printing, relation->lateral ? "LATERAL " : "");
        tv_spell_subquery(printing, relation->select);
    } else if (table->sql_name != NULL && table->source != NULL &&
               table->source->dialect == printing->dialect) {
        tv_spell(printing, table->sql_name);
    } else {
        tv_sql_append_name(printing->out, printing->dialect, table->name);
    }
}

static void write_from(TvPrinting *printing, const TvRelation *from)
{
    if (from->kind != TV_RELATION_JOIN) {
        write_leaf(printing, from);
        g_string_append_printf(printing->out, " AS r%u", from->number);
        return;
    }
    if (from->join == TV_JOIN_FULL && is_mysql(printing))
        tv_spell_refusal(printing, from->at, "FULL JOIN");
    bool nested = from->right->kind == TV_RELATION_JOIN;
    write_from(printing, from->left);
    tv_spell(printing,
             (const char *[]){" JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN "}[from->join]);
    tv_spell(printing, nested ? "(" : "");
    write_from(printing, from->right);
    tv_spell(printing, nested ? ")" : "");
    write_clause(printing, " ON ", from->on);
    tv_spell(printing, from->on == NULL ? " ON 1 = 1" : "");
}

static void write_output_name(TvPrinting *printing, const GPtrArray *named, unsigned position)
{
    const char *name = named ? ((const TvOutput *)named->pdata[position])->name : "";
    tv_spell(printing, " AS ");
    if (*name != '\0')
        tv_sql_append_name(printing->out, printing->dialect, name);
    else
        g_string_append_printf(printing->out, "c%u", position);
}

static void write_sets(TvPrinting *printing, const TvSelect *select)
{
    for (unsigned i = 0; i < select->set_count; i++) {
        tv_spell(printing, i > 0 ? ", (" : " GROUP BY GROUPING SETS ((");
        g_autoptr(GPtrArray) keys = tv_select_set_keys(select, i);
        write_terms(printing, "", keys);
        tv_spell(printing, ")");
    }
    tv_spell(printing, ")");
}

static void write_grouping(TvPrinting *printing, const TvSelect *select)
{
    if (select->set_count > 0 && printing->dialect == TV_DIALECT_POSTGRESQL &&
        !select->with_rollup) {
        write_sets(printing, select);
        return;
    }
    write_terms(printing, " GROUP BY ", select->group_by);
    if (select->with_rollup && is_mysql(printing))
        tv_spell(printing, " WITH ROLLUP");
    else if (select->set_count > 0)
        tv_spell_refusal(printing, select->at, "ROLLUP, CUBE or GROUPING SETS");
}

static void write_plain(TvPrinting *printing, const TvSelect *select, const GPtrArray *named)
{
    tv_spell(printing, select->distinct ? "SELECT DISTINCT " : "SELECT ");
    if (select->distinct_on->len > 0) {
        if (printing->dialect != TV_DIALECT_POSTGRESQL)
            tv_spell_refusal(printing, select->at, "DISTINCT ON");
        write_terms(printing, "DISTINCT ON (", select->distinct_on);
        tv_spell(printing, ") ");
    }
    for (unsigned i = 0; i < select->outputs->len; i++) {
        write_clause(printing, i > 0 ? ", " : "",
                     ((const TvOutput *)select->outputs->pdata[i])->expr);
        write_output_name(printing, named, i);
    }
    if (select->from != NULL) {
        tv_spell(printing, " FROM ");
        write_from(printing, select->from);
    }
    write_clause(printing, " WHERE ", select->where);
    write_grouping(printing, select);
    write_clause(printing, " HAVING ", select->having);
}

/* The first row is a select, since only that can name the columns in every dialect. */
static void write_values(TvPrinting *printing, const TvSelect *select, const GPtrArray *named)
{
    const GPtrArray *first = select->rows->pdata[0];
    for (unsigned i = 0; i < first->len; i++) {
        write_clause(printing, i > 0 ? ", " : "SELECT ", first->pdata[i]);
        write_output_name(printing, named, i);
    }
    for (unsigned i = 1; i < select->rows->len; i++) {
        const GPtrArray *row = select->rows->pdata[i];
        tv_spell(printing, is_mysql(printing) ? " UNION ALL SELECT "
                           : i == 1           ? " UNION ALL SELECT * FROM (VALUES ("
                                              : ", (");
        tv_spell_exprs(printing, (TvExpr **)row->pdata, row->len, ", ");
        tv_spell(printing, is_mysql(printing) ? "" : i + 1 < select->rows->len ? ")" : ")) AS v");
    }
}

static void write_select(TvPrinting *printing, const TvSelect *select, const GPtrArray *named);

static void write_side(TvPrinting *printing, const TvSelect *whole, const TvSelect *side,
                       const GPtrArray *named)
{
    bool chains = side == whole->left && side->left != NULL && whole->kind != TV_SELECT_INTERSECT;
    bool bare = (side->kind == TV_SELECT_PLAIN || side->rows->len == 1 || chains) &&
                side->ctes->len == 0 && side->order_by->len == 0 && side->limit == NULL &&
                side->offset == NULL;
    bool sqlite = printing->dialect == TV_DIALECT_SQLITE;
    tv_spell(printing, bare ? "" : sqlite ? "SELECT * FROM (" : "(");
    write_select(printing, side, named);
    tv_spell(printing, bare ? "" : ")");
}

static void write_ctes(TvPrinting *printing, const GPtrArray *ctes)
{
    bool recursive = false;
    for (unsigned i = 0; i < ctes->len; i++)
        recursive |= ((const TvCte *)ctes->pdata[i])->recursive;
    for (unsigned i = 0; i < ctes->len; i++) {
        const TvCte *cte = ctes->pdata[i];
        g_string_append_printf(printing->out, "%stransvase_with%u AS ",
                               i > 0       ? ", "
                               : recursive ? "WITH RECURSIVE "
                                           : "WITH ",
                               cte->number);
        tv_spell_subquery(printing, cte->select);
        tv_spell(printing, " ");
    }
}

/* `named` is the outputs whose names the columns take, or NULL. */
static void write_select(TvPrinting *printing, const TvSelect *select, const GPtrArray *named)
{
    if (printing->printer->select != NULL)
        select = printing->printer->select(select, printing->printer->data);
    write_ctes(printing, select->ctes);
    if (select->kind == TV_SELECT_PLAIN) {
        write_plain(printing, select, named);
    } else if (select->kind == TV_SELECT_VALUES) {
        write_values(printing, select, named);
    } else {
        write_side(printing, select, select->left, named);
        tv_spell(printing, (const char *[]){" UNION ", " INTERSECT ",
                                            " EXCEPT "}[select->kind - TV_SELECT_UNION]);
        tv_spell(printing, select->all ? "ALL " : "");
        write_side(printing, select, select->right, NULL);
    }
    write_keys(printing, " ORDER BY ", select->order_by, true);
    write_clause(printing, " LIMIT ", select->limit);
    if (select->limit == NULL && select->offset != NULL)
        tv_spell(printing, " LIMIT 9223372036854775807");
    write_clause(printing, " OFFSET ", select->offset);
}

void tv_spell_subquery(TvPrinting *printing, const TvSelect *select)
{
    const TvPrinter *printer = printing->printer;
    if (printer->subquery != NULL && printer->subquery(printing->out, select, printer->data))
        return;
    tv_spell(printing, "(");
    write_select(printing, select, NULL);
    tv_spell(printing, ")");
}

static bool finish(TvPrinting *printing, GError **error)
{
    if (printing->error == NULL)
        return true;
    g_propagate_error(error, printing->error);
    return false;
}

bool tv_print_expr(GString *out, const TvExpr *expr, const TvPrinter *printer, GError **error)
{
    TvPrinting printing = {out, printer, printer->dialect};
    tv_spell_expr(&printing, expr);
    return finish(&printing, error);
}

bool tv_print_order(GString *out, const GPtrArray *keys, const TvPrinter *printer, GError **error)
{
    TvPrinting printing = {out, printer, printer->dialect};
    write_keys(&printing, "", keys, false);
    return finish(&printing, error);
}

bool tv_print_select(GString *out, const TvSelect *select, const TvPrinter *printer, GError **error)
{
    TvPrinting printing = {out, printer, printer->dialect};
    write_select(&printing, select, select->outputs);
    return finish(&printing, error);
}
