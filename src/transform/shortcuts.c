#include "transform/shortcuts.h"

#include "sql/walk.h"
#include "transform/embedded.h"
#include "transform/select_rows.h"

/* Past this many, finding the leaders costs more than it saves. */
enum { MOST_LEADERS = 100000 };

static bool is_lone(const TvSelect *select)
{
    return select->kind == TV_SELECT_PLAIN && !select->correlated && select->from != NULL;
}

/* What reads a select's rows, once they are joined and filtered, or also grouped. */
typedef struct {
    const TvSelect *select;
    GPtrArray *columns; /* TvExpr *: what a table in their place must hold */
    bool is_fixed;      /* nothing may be added to those */
    GPtrArray *uses;    /* TvExpr *: each is equal to one of them */
    GArray *positions;  /* unsigned: which */
    bool is_covered;
} Readers;

static Readers readers_new(const TvSelect *select)
{
    return (Readers){select, g_ptr_array_new(), .uses = g_ptr_array_new(),
                     .positions = g_array_new(FALSE, FALSE, sizeof(unsigned)), .is_covered = true};
}

static void readers_clear(Readers *readers)
{
    g_ptr_array_unref(readers->columns);
    g_ptr_array_unref(readers->uses);
    g_array_unref(readers->positions);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Readers, readers_clear)

static gboolean are_equal(const void *left, const void *right)
{
    return tv_expr_equal(left, right);
}

static void note_uses_in(const TvSelect *select, void *readers);

static bool note_use(const TvExpr *expr, void *data)
{
    Readers *readers = data;
    bool is_own = expr->kind == TV_EXPR_COLUMN &&
                  g_ptr_array_find(readers->select->relations, expr->relation, NULL);
    unsigned position = readers->columns->len;
    /* A count(*) that is only equal to ours belongs to a subquery, and a constant to no select. */
    bool is_held =
        expr->kind == TV_EXPR_AGGREGATE || expr->kind == TV_EXPR_WINDOW
            ? g_ptr_array_find(readers->columns, expr, &position)
            : g_ptr_array_find_with_equal_func(readers->columns, expr, are_equal, &position) &&
                  tv_expr_contains(expr, TV_EXPR_COLUMN);
    if (!is_held && !is_own) {
        if (expr->select != NULL)
            tv_select_walk(expr->select, note_uses_in, readers);
        return true;
    }
    readers->is_covered &= is_held || !readers->is_fixed;
    if (!is_held && !readers->is_fixed)
        g_ptr_array_add(readers->columns, (TvExpr *)expr);
    g_ptr_array_add(readers->uses, (TvExpr *)expr);
    g_array_append_val(readers->positions, position);
    return false;
}

static void note_uses_in(const TvSelect *select, void *readers)
{
    tv_select_walk_exprs(select, note_use, readers);
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvSortKey *key = select->order_by->pdata[i];
        if (key->output >= 0)
            tv_expr_walk(key->expr, note_use, readers);
    }
}

/* Makes `table` all that the select reads, and its columns what the readers read. */
static void redirect(TvPlan *plan, TvSelect *select, const Readers *readers, TvTable *table)
{
    TvRelation *relation = select->from = tv_plan_alloc(plan, sizeof *relation);
    *relation = (TvRelation){TV_RELATION_TABLE,
                             select->at,
                             select,
                             plan->relations->len,
                             .table = table,
                             .columns = table->columns,
                             .column_count = table->column_count};
    g_ptr_array_add(plan->relations, relation);
    select->relations = tv_plan_list(plan);
    g_ptr_array_add(select->relations, relation);
    for (unsigned i = 0; i < readers->uses->len; i++) {
        TvExpr *use = readers->uses->pdata[i];
        unsigned position = g_array_index(readers->positions, unsigned, i);
        if (use->kind == TV_EXPR_COLUMN && table->columns[position].collation == NULL)
            table->columns[position].collation = g_strdup(tv_expr_column(use)->collation);
        *use = (TvExpr){TV_EXPR_COLUMN,       use->type,          use->at,          use->dialect,
                        .relation = relation, .column = position, .name = use->name};
    }
}

/* Makes a stash, which may be NULL after an error, the rows. An integer among floats stays one. */
static TvTable *keep(TvSelectRows *rows, TvTable *stash)
{
    if (tv_select_rows_advance(rows, stash))
        tv_stash_unseal(stash);
    return stash;
}

static GPtrArray *place_all(const TvSelectRows *rows, const GPtrArray *exprs)
{
    GPtrArray *placed = tv_plan_list(rows->plan);
    for (unsigned i = 0; i < exprs->len; i++)
        g_ptr_array_add(placed, tv_select_rows_place(rows, exprs->pdata[i]));
    return placed;
}

static bool can_compute_all(const TvSelect *select, const GPtrArray *exprs)
{
    for (unsigned i = 0; i < exprs->len; i++)
        if (!tv_select_can_compute(select, exprs->pdata[i]))
            return false;
    return true;
}

/* Groups the rows, if all that is then read is a key or an aggregate. HAVING becomes WHERE. */
static bool take_groups(TvSelectRows *rows, TvSelect *select, GError **error)
{
    TvSelect after = *select;
    after.from = NULL;
    after.where = g_steal_pointer(&after.having);
    after.group_by = after.aggregates = after.bare_columns = tv_plan_list(rows->plan);
    after.grouped = false;
    g_auto(Readers) readers = readers_new(select);
    readers.is_fixed = true;
    g_ptr_array_extend(readers.columns, select->group_by, NULL, NULL);
    g_ptr_array_extend(readers.columns, select->aggregates, NULL, NULL);
    note_uses_in(&after, &readers);
    if (rows->residual->len > 0 || select->set_count > 0 || !readers.is_covered ||
        readers.columns->len == 0 || !can_compute_all(select, readers.columns))
        return false;
    TvTable *groups =
        tv_reduce_to(&rows->stage, place_all(rows, readers.columns), select->group_by->len, error);
    if (keep(rows, groups) == NULL)
        return false;
    *select = after;
    redirect(rows->plan, select, &readers, groups);
    return true;
}

static bool map_to(TvSelectRows *rows, const GPtrArray *exprs, GError **error)
{
    g_autoptr(TvTable) map = tv_map_new(&rows->stage);
    for (unsigned i = 0; i < exprs->len; i++) {
        const TvExpr *expr = tv_select_rows_place(rows, exprs->pdata[i]);
        if (!tv_map_add_expr(map, expr->name ? expr->name : "", expr, (TvType){TV_NULL}, error))
            return false;
    }
    return tv_select_rows_advance(rows, g_steal_pointer(&map));
}

static int64_t count_in(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_LITERAL && expr->value.kind == TV_INTEGER ? expr->value.integer
                                                                           : -1;
}

static GPtrArray *list_order(TvPlan *plan, const GPtrArray *order)
{
    GPtrArray *exprs = tv_plan_list(plan);
    for (unsigned i = 0; i < order->len; i++)
        g_ptr_array_add(exprs, ((TvSortKey *)order->pdata[i])->expr);
    return exprs;
}

static bool keeps_each_row(const TvSelect *select)
{
    return !select->distinct && select->distinct_on->len == 0 && select->windows->len == 0;
}

/* How many of the rows can matter, in the select's order; 0 for all. */
static unsigned rows_wanted(const TvSelectRows *rows)
{
    const TvSelect *select = rows->select;
    int64_t limit = select->limit != NULL ? count_in(select->limit) : -1;
    int64_t offset = select->offset != NULL ? count_in(select->offset) : 0;
    if (limit < 0 || offset < 0 || limit > MOST_LEADERS - offset || rows->residual->len > 0 ||
        select->grouped || !keeps_each_row(select) ||
        !can_compute_all(select, list_order(rows->plan, select->order_by)))
        return 0;
    return (unsigned)MAX(limit + offset, 1);
}

static TvTable *stash(TvSelectRows *rows, uint64_t most_rows, GError **error)
{
    return keep(rows,
                tv_stash_flows(rows->stage.input, most_rows, rows->stage.chain->context, error));
}

/* Joins and filters the rows, and keeps the columns that are then read. */
static void take_rows(TvSelectRows *rows, TvSelect *select, GError **error)
{
    unsigned wanted = rows_wanted(rows);
    bool ranks = wanted > 0 && select->order_by->len > 0;
    if (!rows->has_work && wanted == 0)
        return;
    g_auto(Readers) readers = readers_new(select);
    if (ranks)
        g_ptr_array_extend(readers.columns, list_order(rows->plan, select->order_by), NULL, NULL);
    select->from = NULL;
    select->where = tv_conjunction(rows->plan, rows->residual);
    note_uses_in(select, &readers);
    if (readers.columns->len == 0)
        g_ptr_array_add(readers.columns, tv_plan_literal(rows->plan, tv_null(), select->at));
    if (!map_to(rows, readers.columns, error))
        return;
    if (ranks) {
        tv_select_rows_advance(rows, tv_leaders_new(rows->stage.input, select->order_by, wanted,
                                                    rows->stage.chain->context));
        tv_select_rows_advance(rows, tv_origin_new(rows->stage.input));
    }
    TvTable *kept = stash(rows, ranks ? 0 : wanted, error);
    if (kept != NULL)
        redirect(rows->plan, select, &readers, kept);
}

/* Computes the select's first window function, if it only ranks the rows. */
static bool take_ranks(TvSelectRows *rows, TvSelect *select, GError **error)
{
    TvExpr *call = select->windows->pdata[0];
    g_auto(Readers) readers = readers_new(select);
    g_ptr_array_extend(readers.columns, call->window->partition_by, NULL, NULL);
    g_ptr_array_extend(readers.columns, list_order(rows->plan, call->window->order_by), NULL, NULL);
    if (call->function < TV_FN_ROW_NUMBER || call->function > TV_FN_DENSE_RANK ||
        rows->residual->len > 0 || !can_compute_all(select, readers.columns))
        return false;
    unsigned slot = readers.columns->len;
    g_ptr_array_add(readers.columns, call);
    select->from = NULL;
    select->where = NULL;
    note_uses_in(select, &readers);
    readers.columns->pdata[slot] = tv_plan_literal(rows->plan, tv_integer(0), call->at);
    if (!map_to(rows, readers.columns, error))
        return false;
    TvTable *ranked =
        keep(rows, tv_rank(rows->stage.input, call, rows->stage.chain->context, error));
    if (ranked == NULL)
        return false;
    while (g_ptr_array_remove(select->windows, call))
        continue;
    redirect(rows->plan, select, &readers, ranked);
    return true;
}

static const TvTable *derive(const TvSelectRows *outer, const TvRelation *relation, GError **error);

static GPtrArray *list_outputs(TvPlan *plan, const TvSelect *select)
{
    GPtrArray *exprs = tv_plan_list(plan);
    for (unsigned i = 0; i < select->outputs->len; i++)
        g_ptr_array_add(exprs, ((TvOutput *)select->outputs->pdata[i])->expr);
    return exprs;
}

static void group_if_distinct(TvPlan *plan, TvSelect *select)
{
    if (!select->distinct || select->grouped ||
        !can_compute_all(select, list_outputs(plan, select)) || select->windows->len > 0)
        return;
    select->group_by = list_outputs(plan, select);
    select->grouped = true;
    select->distinct = false;
}

/* Plans the select's rows, after making its groups or ranks the table that it reads, where we can.
 */
static bool plan_rows(TvSelectRows *rows, TvSelect *select, GError **error)
{
    rows->select = select;

    if (!is_lone(select) || !tv_select_rows_plan(rows, error))
        return false;
    group_if_distinct(rows->plan, select);
    bool is_rewritten = select->grouped
                            ? take_groups(rows, select, error)
                            : select->windows->len > 0 && take_ranks(rows, select, error);
    return is_rewritten ? plan_rows(rows, select, error) : *error == NULL;
}

static bool is_unordered(const TvSelect *select)
{
    return select->order_by->len == 0 && select->limit == NULL && select->offset == NULL;
}

/* Makes the rows the select's outputs, if nothing else is left to do. */
static bool finish_rows(TvSelectRows *rows, GError **error)
{
    const TvSelect *select = rows->select;
    const GPtrArray *exprs = list_outputs(rows->plan, select);
    return !select->grouped && rows->residual->len == 0 && keeps_each_row(select) &&
           is_unordered(select) && can_compute_all(select, exprs) && map_to(rows, exprs, error);
}

/* What a select needs in order to run on its own. */
typedef struct {
    GPtrArray *ctes;
    bool minds_collation; /* which its rows would not pass on */
    bool is_random;       /* so that two readers of one CTE would get different rows */
} Needs;

static bool note_need(const TvExpr *expr, void *needs)
{
    ((Needs *)needs)->is_random |= tv_expr_is_call(expr, TV_FN_RANDOM);
    ((Needs *)needs)->minds_collation |=
        tv_expr_is_call(expr, TV_FN_COLLATE) ||
        (expr->kind == TV_EXPR_COLUMN && tv_expr_column(expr)->collation != NULL);
    return true;
}

static void note_needs(const TvSelect *select, void *data)
{
    Needs *needs = data;
    tv_select_walk_exprs(select, note_need, needs);
    for (unsigned i = 0; i < select->relations->len; i++) {
        TvCte *cte = ((TvRelation *)select->relations->pdata[i])->cte;
        if (cte == NULL || g_ptr_array_find(needs->ctes, cte, NULL))
            continue;
        g_ptr_array_add(needs->ctes, cte);
        tv_select_walk(cte->select, note_needs, needs);
    }
}

/* Has SQLite compute a derived table, since it would not always index one that it joins. */
static const TvTable *materialize(TvSelectRows *rows, const TvRelation *relation, GError **error)
{
    TvContext *context = rows->stage.chain->context;
    Needs needs = {tv_plan_list(rows->plan)};
    TvSelect select = *relation->select;
    TvPlan plan = *rows->plan;
    tv_select_walk(&select, note_needs, &needs);
    select.ctes = needs.ctes;
    plan.select = &select;
    if (needs.minds_collation ||
        (needs.is_random && (relation->cte != NULL || needs.ctes->len > 0)))
        return NULL;
    g_autoptr(TvEmbedded) embedded = tv_embedded_new(&plan, context, error);
    if (embedded == NULL || !tv_embedded_load(embedded, error))
        return NULL;
    g_autoptr(TvStream) results = tv_embedded_run(embedded);
    TvTable shape = {"query", .columns = (TvColumn *)relation->columns,
                     .column_count = relation->column_count};
    return keep(rows, tv_stash_stream(&shape, results, context, error));
}

static const TvTable *derive(const TvSelectRows *outer, const TvRelation *relation, GError **error)
{
    TvSelectRows rows = {outer->plan, outer->stage, .derive = derive};
    bool is_planned = plan_rows(&rows, relation->select, error);
    if (is_planned && finish_rows(&rows, error))
        return rows.stage.input;
    if (*error != NULL || outer->select->relations->len == 1 || relation->select->correlated ||
        (relation->cte != NULL && relation->cte->recursive))
        return NULL;
    if (is_planned)
        take_rows(&rows, relation->select, error);
    return *error == NULL ? materialize(&rows, relation, error) : NULL;
}

/* A walk over the selects that are still read. */
typedef struct {
    TvSelectRows rows;
    GHashTable *reached;
    GError *error;
} Walk;

static void walk_select(Walk *walk, TvSelect *select, bool is_taken);

static bool walk_subquery(const TvExpr *expr, void *walk)
{
    if (expr->select != NULL)
        walk_select(walk, expr->select, false);
    return true;
}

static void walk_select(Walk *walk, TvSelect *select, bool is_taken)
{
    if (walk->error != NULL || !g_hash_table_add(walk->reached, select))
        return;
    if (!is_taken && plan_rows(&walk->rows, select, &walk->error))
        take_rows(&walk->rows, select, &walk->error);
    if (select->left != NULL) {
        walk_select(walk, select->left, false);
        walk_select(walk, select->right, false);
    }
    for (unsigned i = 0; i < select->relations->len; i++)
        if (((TvRelation *)select->relations->pdata[i])->select != NULL)
            walk_select(walk, ((TvRelation *)select->relations->pdata[i])->select, false);
    tv_select_walk_exprs(select, walk_subquery, walk);
    for (unsigned i = select->ctes->len; i-- > 0;)
        if (!g_hash_table_contains(walk->reached, ((TvCte *)select->ctes->pdata[i])->select))
            g_ptr_array_remove_index(select->ctes, i);
}

bool tv_shortcuts_take(TvPlan *plan, TvChain *chain, uint64_t most_rows, const TvTable **result,
                       GError **error)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    Walk walk = {{plan, {chain}, .derive = derive}, reached};
    bool is_planned = plan_rows(&walk.rows, plan->select, &walk.error);
    *result = NULL;
    if (is_planned && finish_rows(&walk.rows, &walk.error))
        *result = stash(&walk.rows, most_rows, &walk.error);
    else if (is_planned && walk.error == NULL)
        take_rows(&walk.rows, plan->select, &walk.error);
    if (*result == NULL)
        walk_select(&walk, plan->select, true);
    if (walk.error != NULL)
        g_propagate_error(error, walk.error);
    return walk.error == NULL;
}
