/* FROM and WHERE: each condition is applied as early as it may be, and inner joins are ordered. */
#include "cluster/planning.h"

#include <math.h>

static void key_by_layout(TvPlanner *planner, TvFragment *fragment, const TvRelation *relation,
                          const TvPlacement *placement)
{
    fragment->range_of = placement->kind == TV_BY_RANGE ? relation->table : NULL;
    for (unsigned i = 0; i < placement->columns.count; i++) {
        TvExpr *column = tv_planner_column(planner, relation, placement->columns.at[i]);
        if (!tv_planner_can_hash(planner, column) ||
            (fragment->range_of != NULL && tv_expr_column(column)->collation != NULL)) {
            g_ptr_array_set_size(fragment->key, 0);
            return;
        }
        g_ptr_array_add(fragment->key, tv_planner_list(planner));
        g_ptr_array_add(fragment->key->pdata[i], column);
    }
}

TvFragment *tv_plan_table(TvPlanner *planner, const TvRelation *relation)
{
    unsigned position = tv_census_position(planner->census, relation->table);
    const TvPlacement *placement = &planner->spread->tables[position];
    const TvTableFacts *facts = &planner->census->tables[position];
    g_autofree char *name = tv_sql_quote_name(planner->nodes, relation->table->name);
    TvFragment *fragment = tv_fragment_new(
        planner, tv_planner_format(planner, "%s AS r%u", name, relation->number), facts->rows);
    g_ptr_array_add(fragment->relations, (TvRelation *)relation);
    fragment->stored = facts;
    fragment->driver = relation;
    fragment->is_whole = placement->kind == TV_BY_REPLICATING || planner->ranks == 1;
    fragment->share = tv_spread_share(planner->spread, position, planner->ranks);
    if (!fragment->is_whole)
        key_by_layout(planner, fragment, relation, placement);
    double rows = tv_fragment_busiest(fragment);
    fragment->load.of[TV_TERM_SCAN] = rows;
    fragment->load.of[TV_TERM_READ] =
        rows * tv_estimate_words(planner, tv_fragment_needed(planner, fragment));
    return fragment;
}

/* The columns of a derived table that are one of `exprs`. */
static GPtrArray *as_columns(TvPlanner *planner, const TvRelation *relation, const GPtrArray *exprs)
{
    GPtrArray *columns = tv_planner_list(planner);
    for (unsigned i = 0; i < relation->column_count; i++) {
        const TvOutput *output = relation->select->outputs->pdata[i];
        if (output->expr != NULL && tv_exprs_find(exprs, output->expr) >= 0)
            g_ptr_array_add(columns, tv_planner_column(planner, relation, i));
    }
    return columns;
}

static TvFragment *plan_derived(TvPlanner *planner, const TvRelation *relation)
{
    const TvFragment *inner = tv_plan_select_rows(planner, relation->select, false);
    TvFragment *fragment = tv_fragment_new(
        planner, tv_planner_format(planner, "(%s) AS r%u", inner->sql, relation->number),
        inner->rows);
    g_ptr_array_add(fragment->relations, (TvRelation *)relation);
    fragment->is_whole = inner->is_whole;
    fragment->share = inner->share;
    fragment->load = inner->load;
    fragment->range_of = inner->range_of;
    for (unsigned i = 0; i < inner->key->len; i++)
        g_ptr_array_add(fragment->key, as_columns(planner, relation, inner->key->pdata[i]));
    GPtrArray *order = tv_planner_list(planner);
    g_ptr_array_add(order, (TvExpr *)inner->sorted_by);
    order = as_columns(planner, relation, order);
    fragment->sorted_by = order->len > 0 ? order->pdata[0] : NULL;
    return fragment;
}

static bool is_within(const TvExpr *expr, const TvFragment *one, const TvFragment *other)
{
    g_autoptr(GPtrArray) read = tv_expr_relations(expr);
    for (unsigned i = 0; i < read->len; i++)
        if (!g_ptr_array_find(one->relations, read->pdata[i], NULL) &&
            !g_ptr_array_find(other->relations, read->pdata[i], NULL))
            return false;
    return true;
}

bool tv_fragment_covers(const TvFragment *fragment, const TvExpr *expr)
{
    return is_within(expr, fragment, fragment);
}

static GPtrArray *conditions_within(TvPlanner *planner, const GPtrArray *pool,
                                    const TvFragment *one, const TvFragment *other)
{
    GPtrArray *found = tv_planner_list(planner);
    for (unsigned i = 0; i < pool->len; i++)
        if (is_within(pool->pdata[i], one, other))
            g_ptr_array_add(found, pool->pdata[i]);
    return found;
}

static void remove_all(GPtrArray *pool, const GPtrArray *taken)
{
    for (unsigned i = 0; i < taken->len; i++)
        g_ptr_array_remove(pool, taken->pdata[i]);
}

static TvFragment *filter(TvPlanner *planner, TvFragment *fragment, GPtrArray *pool)
{
    const GPtrArray *conditions = conditions_within(planner, pool, fragment, fragment);
    double share = fragment->share;
    for (unsigned i = 0; i < conditions->len; i++) {
        const TvExpr *condition = conditions->pdata[i];
        fragment->where =
            tv_planner_and(planner, fragment->where, tv_planner_print(planner, condition));
        fragment->load.of[TV_TERM_COMPUTE] +=
            fragment->rows * share * tv_estimate_operators(planner, condition);
        fragment->rows *= tv_estimate_selectivity(planner, condition);
    }
    remove_all(pool, conditions);
    remove_all(planner->scope.pending, conditions);
    /* The columns that no condition names are read only in the rows that pass. */
    if (conditions->len > 0 && fragment->stored != NULL) {
        double passed = fragment->rows / MAX(fragment->stored->rows, 1);
        double tested = fragment->load.of[TV_TERM_SCAN];
        fragment->load.of[TV_TERM_READ] =
            tested + (fragment->load.of[TV_TERM_READ] - tested) * passed;
    }
    return fragment;
}

static TvFragment *plan_item(TvPlanner *planner, const TvRelation *item, GPtrArray *pool);

static void gather_inner_items(const TvRelation *item, GPtrArray *items, GPtrArray *pool)
{
    if (item->kind != TV_RELATION_JOIN || item->join != TV_JOIN_INNER) {
        g_ptr_array_add(items, (TvRelation *)item);
        return;
    }
    gather_inner_items(item->left, items, pool);
    gather_inner_items(item->right, items, pool);
    tv_expr_conjuncts(item->on, pool);
}

/* A join is worth its own price, and that of the rows that later joins must handle. */
static unsigned choose_next(TvPlanner *planner, const TvFragment *joined, const GPtrArray *rest,
                            const GPtrArray *pool)
{
    unsigned best = 0;
    double least = INFINITY;
    for (unsigned i = 0; rest->len > 1 && i < rest->len; i++) {
        TvJoin join = {joined, rest->pdata[i], TV_JOIN_INNER,
                       conditions_within(planner, pool, joined, rest->pdata[i])};
        double rows = 0;
        double price = tv_join_price(planner, &join, &rows);
        price += rows * joined->share * 4 * planner->model->prices[TV_TERM_LOOK_UP];
        best = price < least ? i : best;
        least = MIN(least, price);
    }
    return best;
}

/* Starts from the largest, which is then scanned once while the others are looked up. */
static TvFragment *plan_inner_joins(TvPlanner *planner, const TvRelation *root, GPtrArray *pool)
{
    GPtrArray *rest = tv_planner_list(planner);
    gather_inner_items(root, rest, pool);
    unsigned largest = 0;
    for (unsigned i = 0; i < rest->len; i++) {
        const TvFragment *fragment = rest->pdata[i] = plan_item(planner, rest->pdata[i], pool);
        largest = fragment->rows > ((TvFragment *)rest->pdata[largest])->rows ? i : largest;
    }
    TvFragment *joined = g_ptr_array_remove_index(rest, largest);
    while (rest->len > 0) {
        const TvFragment *next =
            g_ptr_array_remove_index(rest, choose_next(planner, joined, rest, pool));
        const GPtrArray *conditions = conditions_within(planner, pool, joined, next);
        joined = tv_plan_join(planner, &(TvJoin){joined, next, TV_JOIN_INNER, conditions});
        remove_all(pool, conditions);
        remove_all(planner->scope.pending, conditions);
    }
    return joined;
}

/* WHERE may filter the side that is kept whole, and ON the other side. */
static TvFragment *plan_outer_join(TvPlanner *planner, const TvRelation *item, GPtrArray *pool)
{
    bool is_full = item->join == TV_JOIN_FULL;
    bool mirrored = item->join == TV_JOIN_RIGHT;
    GPtrArray *on = tv_planner_list(planner);
    GPtrArray *none = tv_planner_list(planner);
    tv_expr_conjuncts(item->on, on);
    TvJoin join = {.kind = is_full ? TV_JOIN_FULL : TV_JOIN_LEFT, .conditions = on};
    join.left = plan_item(planner, mirrored ? item->right : item->left, is_full ? none : pool);
    join.right = plan_item(planner, mirrored ? item->left : item->right, is_full ? none : on);
    if (is_full && planner->nodes == TV_DIALECT_MYSQL)
        tv_planner_refuse(planner, item->at, "on MySQL nodes, FULL JOIN");
    TvFragment *joined = tv_plan_join(planner, &join);
    remove_all(planner->scope.pending, on);
    return joined;
}

/* Takes from `pool` the conditions that it applies. */
static TvFragment *plan_item(TvPlanner *planner, const TvRelation *item, GPtrArray *pool)
{
    TvFragment *fragment = item->kind == TV_RELATION_TABLE    ? tv_plan_table(planner, item)
                           : item->kind == TV_RELATION_SELECT ? plan_derived(planner, item)
                           : item->join == TV_JOIN_INNER ? plan_inner_joins(planner, item, pool)
                                                         : plan_outer_join(planner, item, pool);
    return filter(planner, fragment, pool);
}

TvFragment *tv_plan_from(TvPlanner *planner)
{
    GPtrArray *pool = tv_planner_list(planner);
    tv_expr_conjuncts(planner->scope.select->where, pool);
    return plan_item(planner, planner->scope.select->from, pool);
}
