/* A select from its FROM to its LIMIT, its subqueries, and set operations. */
#include "cluster/planning.h"

#include <math.h>

/* A CTE is planned wherever it is read, so a few can stand for very many. */
enum { MOST_SELECTS = 2000 };

static GPtrArray *output_exprs(TvPlanner *planner, const TvSelect *select)
{
    static const TvExpr untyped = {.kind = TV_EXPR_LITERAL};
    GPtrArray *exprs = tv_planner_list(planner);
    for (unsigned i = 0; i < select->outputs->len; i++) {
        const TvOutput *output = select->outputs->pdata[i];
        g_ptr_array_add(exprs, output->expr != NULL ? output->expr : (TvExpr *)&untyped);
    }
    return exprs;
}

/* A finished select, with all its rows wherever they are needed. */
static TvFragment *make_whole(TvPlanner *planner, const TvSelect *select, TvFragment *rows,
                              bool only_for_first)
{
    if (rows->is_whole)
        return rows;
    const GPtrArray *columns = output_exprs(planner, select);
    TvShipment shipment = {rows->sql,
                           columns,
                           columns->len,
                           rows->rows,
                           only_for_first ? TV_MOVE_TO_FIRST : TV_MOVE_TO_ALL,
                           .what = "a subquery's rows"};
    TvFragment *whole = tv_ship(planner, rows, &shipment);
    whole->sql = tv_planner_format(planner, "SELECT * FROM %s", whole->from);
    return whole;
}

static void substitute(TvPlanner *planner, const void *original, const TvFragment *whole)
{
    g_hash_table_insert(planner->substitutes, (void *)original, (char *)whole->sql);
    tv_load_add(&planner->subquery_load, &whole->load);
    planner->subquery_load.of[TV_TERM_INDEX] += whole->rows * log2(2 + whole->rows);
}

static void broadcast_table(TvPlanner *planner, const TvRelation *relation)
{
    TvFragment *table = tv_plan_table(planner, relation);
    if (table->is_whole)
        return;
    unsigned bound = planner->bindings->len;
    TvShipment shipment = tv_shipment_of_rows(planner, table, TV_MOVE_TO_ALL, NULL);
    TvFragment *copy = tv_ship_rows(planner, table, shipment);
    g_array_set_size(planner->bindings, bound);
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < shipment.columns->len; i++) {
        const TvExpr *column = shipment.columns->pdata[i];
        g_string_append_printf(names, "%sc%u", i > 0 ? ", " : "", i);
        if (column->kind == TV_EXPR_COLUMN)
            tv_sql_append_name(g_string_append(names, " AS "), planner->nodes,
                               relation->table->columns[column->column].name);
    }
    copy->sql = tv_planner_format(planner, "SELECT %s FROM %s", names->str, copy->from);
    substitute(planner, relation, copy);
}

static void prepare_subquery(TvPlanner *planner, const TvSelect *select, const void *original);

static bool prepare_within(const TvExpr *expr, void *planner)
{
    if (expr->select != NULL)
        prepare_subquery(planner, expr->select, expr->select);
    return true;
}

static TvScope enter(TvPlanner *planner, const TvSelect *select, bool only_for_first)
{
    TvScope outer = planner->scope;
    planner->scope = (TvScope){select, tv_select_conjuncts(select), only_for_first};
    g_ptr_array_add(planner->lists, planner->scope.pending);
    return outer;
}

/* Brings all that a select reads to every rank, so that it can run there as it is written. */
static void localize(TvPlanner *planner, const TvSelect *select)
{
    TvScope outer = enter(planner, select, false);
    if (select->left != NULL) {
        localize(planner, select->left);
        localize(planner, select->right);
    }
    for (unsigned i = 0; i < select->ctes->len; i++) {
        const TvCte *cte = select->ctes->pdata[i];
        if (cte->select->correlated)
            localize(planner, cte->select);
    }
    for (unsigned i = 0; i < select->relations->len; i++) {
        const TvRelation *relation = select->relations->pdata[i];
        if (relation->table != NULL)
            broadcast_table(planner, relation);
        else if (relation->cte == NULL || !relation->select->correlated)
            prepare_subquery(planner, relation->select, relation);
    }
    tv_select_walk_exprs(select, prepare_within, planner);
    planner->scope = outer;
}

static void prepare_subquery(TvPlanner *planner, const TvSelect *select, const void *original)
{
    if (select->correlated)
        localize(planner, select);
    else
        substitute(planner, original,
                   make_whole(planner, select, tv_plan_select_rows(planner, select, false), false));
}

/* For VALUES, a select with no FROM, and one with LATERAL. */
static TvFragment *plan_as_written(TvPlanner *planner, const TvSelect *select)
{
    localize(planner, select);
    TvFragment *fragment = tv_fragment_new(planner, NULL, MAX(1, select->rows->len));
    TvSelect copy = *select;
    const char *sql =
        tv_planner_print(planner, &(TvExpr){.kind = TV_EXPR_SUBQUERY, .select = &copy});
    fragment->sql = tv_planner_format(planner, "SELECT * FROM %s AS q", sql);
    fragment->load = planner->subquery_load;
    return fragment;
}

static bool is_limited(const TvSelect *select)
{
    return select->limit != NULL || select->offset != NULL;
}

static bool is_ordered(const TvScope *scope)
{
    const TvSelect *select = scope->select;
    return select->order_by->len > 0 &&
           (scope->only_for_first || is_limited(select) || select->distinct_on->len > 0);
}

/* How many of its first rows a rank must give, or INT64_MAX. */
static int64_t rows_wanted(const TvSelect *select)
{
    const TvExpr *offset = select->offset;
    int64_t wanted = 0;
    if (select->limit == NULL || select->limit->kind != TV_EXPR_LITERAL ||
        (offset != NULL && offset->kind != TV_EXPR_LITERAL) ||
        __builtin_add_overflow(select->limit->value.integer, offset ? offset->value.integer : 0,
                               &wanted))
        return INT64_MAX;
    return wanted;
}

static const char *order_and_limit(TvPlanner *planner, const GPtrArray *keys)
{
    const TvSelect *select = planner->scope.select;
    const char *order = is_ordered(&planner->scope) ? tv_planner_print_order(planner, keys) : "";
    if (!is_limited(select))
        return order;
    return tv_planner_format(planner, "%s LIMIT %s%s%s", order,
                             select->limit ? tv_planner_print(planner, select->limit)
                                           : "9223372036854775807",
                             select->offset ? " OFFSET " : "",
                             select->offset ? tv_planner_print(planner, select->offset) : "");
}

static void estimate_finish(TvPlanner *planner, TvFragment *fragment, const GPtrArray *columns,
                            bool sorts)
{
    const TvSelect *select = planner->scope.select;
    double rows = tv_fragment_busiest(fragment);
    for (unsigned i = 0; !select->grouped && i < columns->len; i++)
        fragment->load.of[TV_TERM_COMPUTE] +=
            rows * tv_estimate_operators(planner, columns->pdata[i]);
    if (select->distinct) {
        double left = tv_estimate_groups(planner, columns, rows, fragment->rows);
        fragment->load.of[TV_TERM_SEARCH] += rows * log2(2 + left);
        fragment->load.of[TV_TERM_INDEX] += left * log2(2 + left);
        fragment->rows = left / fragment->share;
    }
    double wanted = (double)rows_wanted(select);
    if (sorts && wanted < tv_fragment_busiest(fragment)) {
        fragment->load.of[TV_TERM_LOOK_UP] += tv_fragment_busiest(fragment);
    } else if (sorts) {
        GPtrArray *keys = tv_planner_list(planner);
        for (unsigned i = 0; i < select->order_by->len; i++)
            g_ptr_array_add(keys, ((TvSortKey *)select->order_by->pdata[i])->expr);
        tv_estimate_sort(planner, fragment, keys, 1 + tv_estimate_words(planner, columns));
    }
    fragment->rows = MIN(fragment->rows, wanted / fragment->share);
}

/* Each rank removes its own repeats, and keeps only its own first rows. */
static TvFragment *ship_outputs(TvPlanner *planner, TvFragment *fragment, bool whole)
{
    const TvSelect *select = planner->scope.select;
    const GPtrArray *outputs = output_exprs(planner, select);
    GPtrArray *columns = output_exprs(planner, select);
    bool orders = is_ordered(&planner->scope);
    for (unsigned i = 0; orders && i < select->order_by->len; i++)
        tv_exprs_add_new(columns, ((TvSortKey *)select->order_by->pdata[i])->expr);
    const char *sql = tv_planner_print_select(
        planner, select->distinct ? "SELECT DISTINCT" : "SELECT", columns, fragment);
    int64_t wanted =
        select->distinct && columns->len > outputs->len ? INT64_MAX : rows_wanted(select);
    if (wanted < INT64_MAX)
        sql = tv_planner_format(planner, "%s%s LIMIT %" G_GINT64_FORMAT, sql,
                                tv_planner_print_order(planner, select->order_by), wanted);
    estimate_finish(planner, fragment, columns, orders && wanted < INT64_MAX);
    TvShipment shipment = {sql, columns, .rows = fragment->rows,
                           .what = wanted < INT64_MAX ? "each rank's first rows" : "output rows"};
    tv_shipment_direct(planner, &shipment, whole ? NULL : outputs);
    return tv_ship(planner, fragment, &shipment);
}

static const char *opening_words(TvPlanner *planner, const TvSelect *select)
{
    if (select->distinct_on->len == 0)
        return select->distinct ? "SELECT DISTINCT" : "SELECT";
    if (planner->nodes != TV_DIALECT_POSTGRESQL)
        tv_planner_refuse(planner, select->at, "except on PostgreSQL nodes, DISTINCT ON");
    return tv_planner_format(planner, "SELECT DISTINCT ON (%s)",
                             tv_planner_print_terms(planner, select->distinct_on));
}

static TvFragment *plan_plain(TvPlanner *planner, const TvSelect *select)
{
    tv_select_walk_exprs(select, prepare_within, planner);
    TvFragment *fragment = tv_plan_from(planner);
    tv_load_add(&fragment->load, &planner->subquery_load);
    bool sees_all_rows = select->windows->len > 0 || select->distinct_on->len > 0;
    if (select->grouped) {
        fragment = tv_plan_grouping(planner, fragment, sees_all_rows);
    } else if (sees_all_rows && !fragment->is_whole) {
        TvShipment shipment = tv_shipment_of_rows(planner, fragment, TV_MOVE_TO_ALL, NULL);
        tv_shipment_direct(planner, &shipment, NULL);
        fragment = tv_ship_rows(planner, fragment, shipment);
    }
    const GPtrArray *outputs = output_exprs(planner, select);
    bool whole = is_ordered(&planner->scope) || is_limited(select);
    if (!fragment->is_whole &&
        (whole || (select->distinct && !tv_fragment_keeps_together(fragment, outputs))))
        fragment = ship_outputs(planner, fragment, whole);
    const char *sql =
        tv_planner_print_select(planner, opening_words(planner, select), outputs, fragment);
    fragment->sql =
        tv_planner_format(planner, "%s%s", sql, order_and_limit(planner, select->order_by));
    estimate_finish(planner, fragment, outputs, is_ordered(&planner->scope));
    return fragment;
}

/* A set operation's sort keys, as the columns of a select around it. */
static GPtrArray *keys_outside(TvPlanner *planner, const TvSelect *select)
{
    GPtrArray *keys = tv_planner_list(planner);
    for (unsigned i = 0; i < select->order_by->len; i++) {
        TvSortKey *key = tv_planner_copy(planner, select->order_by->pdata[i], sizeof *key);
        g_ptr_array_add(keys, key);
        if (key->expr != NULL)
            continue;
        TvRelation around = {TV_RELATION_SELECT, .select = (TvSelect *)select};
        TvExpr column = {TV_EXPR_COLUMN, ((TvOutput *)select->outputs->pdata[key->output])->type,
                         .relation = tv_planner_copy(planner, &around, sizeof around),
                         .column = (unsigned)key->output};
        key->expr = tv_planner_copy(planner, &column, sizeof column);
        tv_planner_bind(planner, key->expr, tv_planner_format(planner, "c%d", key->output));
    }
    return keys;
}

static TvFragment *plan_set_operation(TvPlanner *planner, const TvSelect *select)
{
    static const char *const words[] = {"UNION", "INTERSECT", "EXCEPT"};
    bool only_for_first = planner->scope.only_for_first;
    tv_select_walk_exprs(select, prepare_within, planner);
    TvFragment *left = tv_plan_select_rows(planner, select->left, only_for_first);
    TvFragment *right = tv_plan_select_rows(planner, select->right, only_for_first);
    if (select->kind != TV_SELECT_UNION || !select->all || is_ordered(&planner->scope) ||
        is_limited(select) || left->is_whole || right->is_whole) {
        left = make_whole(planner, select->left, left, only_for_first);
        right = make_whole(planner, select->right, right, only_for_first);
    }
    TvFragment *both = tv_fragment_new(planner, NULL, left->rows + right->rows);
    both->sql = tv_planner_format(planner, "SELECT * FROM (%s) AS a %s%s SELECT * FROM (%s) AS b",
                                  left->sql, words[select->kind - TV_SELECT_UNION],
                                  select->all ? " ALL" : "", right->sql);
    if (is_ordered(&planner->scope) || is_limited(select))
        both->sql = tv_planner_format(planner, "SELECT * FROM (%s) AS u%s", both->sql,
                                      order_and_limit(planner, keys_outside(planner, select)));
    both->is_whole = left->is_whole;
    both->share = MAX(left->share, right->share);
    both->load = left->load;
    tv_load_add(&both->load, &right->load);
    both->load.of[TV_TERM_INDEX] += select->all ? 0 : both->rows * log2(2 + both->rows);
    return both;
}

static bool has_lateral(const TvSelect *select)
{
    for (unsigned i = 0; i < select->relations->len; i++) {
        const TvRelation *relation = select->relations->pdata[i];
        if (relation->select != NULL && relation->select->correlated)
            return true;
    }
    return false;
}

TvFragment *tv_plan_select_rows(TvPlanner *planner, const TvSelect *select, bool only_for_first)
{
    if (++planner->selects > MOST_SELECTS)
        tv_planner_refuse(planner, select->at, "a query with so many selects");
    if (planner->error != NULL) {
        TvFragment *nothing = tv_fragment_new(planner, "", 1);
        nothing->sql = "";
        return nothing;
    }
    TvScope outer = enter(planner, select, only_for_first);
    TvLoad outer_load = planner->subquery_load;
    unsigned bound = planner->bindings->len;
    planner->subquery_load = (TvLoad){0};
    TvFragment *fragment = select->left != NULL ? plan_set_operation(planner, select)
                           : select->from == NULL || has_lateral(select)
                               ? plan_as_written(planner, select)
                               : plan_plain(planner, select);
    g_array_set_size(planner->bindings, bound);
    planner->subquery_load = outer_load;
    planner->scope = outer;
    return fragment;
}

TvProgram *tv_program_new(const TvPlan *plan, const TvSpread *spread, const TvModel *model,
                          unsigned ranks, GError **error)
{
    g_autoptr(TvProgram) program = g_new(TvProgram, 1);
    *program = (TvProgram){g_array_new(FALSE, FALSE, sizeof(TvSuperstep)), ranks,
                           .sites = tv_call_sites_new(), .forms = {plan, .keeps_outputs = true}};
    program->sites.restores_places = spread->census->dialect != TV_DIALECT_SQLITE;
    g_autoptr(GArray) bindings = g_array_new(FALSE, FALSE, sizeof(TvBinding));
    g_autoptr(GHashTable) substitutes = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    TvPlanner planner = {program,       spread, spread->census,       model,
                         model->nodes,  ranks,  .bindings = bindings, .substitutes = substitutes,
                         .lists = lists};
    tv_planner_prepare_printing(&planner);
    tv_plan_check(&planner, plan);
    if (planner.error == NULL)
        tv_ship_result(&planner, tv_plan_select_rows(&planner, plan->select, true),
                       output_exprs(&planner, plan->select));
    if (planner.error == NULL)
        return g_steal_pointer(&program);
    g_propagate_error(error, planner.error);
    return NULL;
}

void tv_program_free(TvProgram *program)
{
    g_array_unref(program->supersteps);
    tv_call_sites_clear(&program->sites);
    tv_forms_clear(&program->forms);
    tv_arena_clear(&program->arena);
    g_free(program);
}

TvLoad tv_program_load(const TvProgram *program)
{
    TvLoad load = {0};
    for (unsigned i = 0; i < program->supersteps->len; i++)
        tv_load_add(&load, &g_array_index(program->supersteps, TvSuperstep, i).load);
    return load;
}

double tv_program_seconds(const TvProgram *program, const TvModel *model)
{
    TvLoad load = tv_program_load(program);
    return tv_model_seconds(model, &load, program->ranks);
}
