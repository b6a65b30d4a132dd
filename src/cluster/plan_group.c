/* Grouping: locally where each group is on one rank; otherwise each rank aggregates what it has,
 * and the partial results meet and are merged. */
#include "cluster/planning.h"

/* So few partial results are quicker to merge in one place than to share out. */
enum { FEW_PARTIAL_ROWS = 2000 };

static bool can_be_merged(const TvExpr *aggregate)
{
    TvFunction function = aggregate->function;
    bool is_known = (function >= TV_FN_COUNT && function <= TV_FN_MAX) ||
                    function == TV_FN_BOOL_AND || function == TV_FN_BOOL_OR;
    return is_known && aggregate->order_by->len == 0 && aggregate->arg_count <= 1 &&
           !(aggregate->distinct && aggregate->filter != NULL);
}

static bool all_can_be_merged(const TvSelect *select)
{
    for (unsigned i = 0; i < select->aggregates->len; i++)
        if (!can_be_merged(select->aggregates->pdata[i]))
            return false;
    return select->aggregates->len + select->group_by->len > 0;
}

/* Whether the values of DISTINCT aggregates must meet. It is so for all or none, since values that
 * travel split a rank's group, and another aggregate would then count one value twice. */
static bool values_must_meet(TvPlanner *planner, const TvFragment *fragment)
{
    const TvSelect *select = planner->scope.select;
    for (unsigned i = 0; i < select->aggregates->len; i++) {
        const TvExpr *aggregate = select->aggregates->pdata[i];
        if (!aggregate->distinct)
            continue;
        GPtrArray *counted = tv_planner_list(planner);
        g_ptr_array_extend(counted, select->group_by, NULL, NULL);
        g_ptr_array_add(counted, aggregate->args[0]);
        if (select->bare_columns->len > 0 || !tv_fragment_keeps_together(fragment, counted))
            return true;
    }
    return false;
}

/* The printer spells the others itself. */
static const char *name_of(TvFunction function)
{
    return function == TV_FN_TOTAL ? "total" : NULL;
}

static TvExpr *as_function(TvPlanner *planner, const TvExpr *aggregate, TvFunction function)
{
    TvExpr *copy = tv_planner_copy(planner, aggregate, sizeof *aggregate);
    copy->function = function;
    copy->name = name_of(function);
    copy->dialect = function == TV_FN_TOTAL ? TV_DIALECT_SQLITE : copy->dialect;
    if (function == TV_FN_COUNT || function == TV_FN_SUM || function == TV_FN_TOTAL)
        copy->type = function == TV_FN_COUNT ? (TvType){TV_INTEGER} : aggregate->args[0]->type;
    /* The sum behind an average may outgrow an integer. */
    if (aggregate->function == TV_FN_AVG && function == TV_FN_SUM && copy->type.kind == TV_INTEGER)
        copy->type = aggregate->type;
    return copy;
}

/* `aggregate`'s function over a partial result. */
static TvExpr *again(TvPlanner *planner, const TvExpr *aggregate, TvFunction function,
                     TvExpr *partial)
{
    TvExpr *merging = tv_planner_copy(planner, aggregate, sizeof *aggregate);
    merging->function = function;
    merging->name = name_of(function);
    merging->args = tv_planner_copy(planner, (const void *)&partial, sizeof(TvExpr *));
    merging->arg_count = 1;
    merging->distinct = false;
    merging->filter = NULL;
    return merging;
}

/* A server's sum of sums is a decimal, which would change what a division means. */
static const char *as_integer(TvPlanner *planner, const char *sum)
{
    if (planner->nodes == TV_DIALECT_SQLITE)
        return sum;
    return tv_planner_format(planner, "CAST(%s AS %s)", sum,
                             planner->nodes == TV_DIALECT_MYSQL ? "SIGNED" : "bigint");
}

/* Where no row has a value the sum is NULL, and so nothing is divided by zero. */
static const char *evaluated_average(TvPlanner *planner, const TvExpr *average,
                                     TvExpr *const *partials)
{
    TvExpr *parts[2];
    for (unsigned i = 0; i < 2; i++) {
        parts[i] = again(planner, average, TV_FN_SUM, partials[i]);
        parts[i]->type = i == 0 ? average->type : partials[i]->type;
    }
    TvExpr quotient = {TV_EXPR_CALL,
                       average->type,
                       average->at,
                       average->dialect,
                       TV_FN_DIVIDE,
                       tv_planner_copy(planner, (const void *)parts, sizeof parts),
                       2};
    return tv_planner_print(planner, tv_planner_copy(planner, &quotient, sizeof quotient));
}

static const char *merge(TvPlanner *planner, const TvExpr *aggregate, TvExpr *const *partials)
{
    TvFunction function = aggregate->function;
    if (function == TV_FN_AVG && tv_planner_evaluates(planner))
        return evaluated_average(planner, aggregate, partials);
    bool sums = function == TV_FN_COUNT || function == TV_FN_AVG;
    const char *sum = tv_planner_print(
        planner, again(planner, aggregate, sums ? TV_FN_SUM : function, partials[0]));
    if (!sums && function != TV_FN_SUM)
        return sum;
    if (function == TV_FN_COUNT)
        return as_integer(planner, tv_planner_format(planner, "coalesce(%s, 0)", sum));
    if (function == TV_FN_AVG)
        return tv_planner_format(planner, "(%s / nullif(sum(%s), 0))", sum,
                                 tv_planner_print(planner, partials[1]));
    const TvType *summed = &aggregate->args[0]->type;
    bool is_bigint = planner->nodes == TV_DIALECT_POSTGRESQL && summed->kind == TV_INTEGER &&
                     (summed->narrow || aggregate->args[0]->kind != TV_EXPR_COLUMN ||
                      aggregate->dialect != TV_DIALECT_POSTGRESQL);
    return is_bigint ? as_integer(planner, sum) : sum;
}

static void add_partials(TvPlanner *planner, const TvExpr *aggregate, GPtrArray *partials)
{
    bool averages = aggregate->function == TV_FN_AVG;
    TvFunction summing = planner->nodes == TV_DIALECT_SQLITE && !tv_planner_evaluates(planner)
                             ? TV_FN_TOTAL
                             : TV_FN_SUM;
    g_ptr_array_add(partials,
                    as_function(planner, aggregate, averages ? summing : aggregate->function));
    if (averages)
        g_ptr_array_add(partials, as_function(planner, aggregate, TV_FN_COUNT));
}

static const char *group_by(TvPlanner *planner, const GPtrArray *keys)
{
    return keys->len > 0
               ? tv_planner_format(planner, " GROUP BY %s", tv_planner_print_terms(planner, keys))
               : "";
}

/* Leaves the fragment with a row for each group of each rank. */
static void estimate_grouping(TvPlanner *planner, TvFragment *fragment, const GPtrArray *keys,
                              bool are_together)
{
    const GPtrArray *aggregates = planner->scope.select->aggregates;
    double rows = tv_fragment_busiest(fragment);
    for (unsigned i = 0; i < aggregates->len; i++) {
        const TvExpr *aggregate = aggregates->pdata[i];
        fragment->load.of[TV_TERM_COMPUTE] += rows * tv_estimate_operators(planner, aggregate);
        fragment->load.of[TV_TERM_SEARCH] += aggregate->distinct && are_together ? rows * 8 : 0;
    }
    for (unsigned i = 0; i < keys->len; i++)
        fragment->load.of[TV_TERM_COMPUTE] +=
            rows * (1 + tv_estimate_operators(planner, keys->pdata[i]));
    const TvExpr *first = keys->len > 0 ? keys->pdata[0] : NULL;
    bool by_index = keys->len == 1 && tv_estimate_is_indexed(first) &&
                    first->relation == fragment->driver && fragment->sorted_by == NULL &&
                    (fragment->stored != NULL || fragment->is_join);
    if (keys->len > 0 && !by_index)
        tv_estimate_sort(planner, fragment, keys,
                         1 + tv_estimate_words(planner, keys) + aggregates->len);
    double all = fragment->rows;
    double groups = tv_estimate_groups(planner, keys, are_together ? all : rows, all);
    if (!are_together)
        fragment->share =
            MAX(1.0 / planner->ranks, groups / MAX(1, MIN(all, groups * planner->ranks)));
    fragment->rows = MAX(1, are_together ? groups : groups / fragment->share);
    fragment->stored = NULL;
}

static void bind_merges(TvPlanner *planner, const GPtrArray *merged, TvExpr *const *partials)
{
    for (unsigned i = 0; i < merged->len; i++) {
        const TvExpr *aggregate = merged->pdata[i];
        tv_planner_bind(planner, aggregate, merge(planner, aggregate, partials));
        partials += 1 + (aggregate->function == TV_FN_AVG);
    }
}

/* Bare columns, and values that DISTINCT must see, join the key of the partial groups. */
static TvFragment *ship_partials(TvPlanner *planner, TvFragment *fragment, bool whole)
{
    const TvSelect *select = planner->scope.select;
    GPtrArray *columns = tv_planner_list(planner);
    GPtrArray *merged = tv_planner_list(planner);
    g_ptr_array_extend(columns, select->group_by, NULL, NULL);
    g_ptr_array_extend(columns, select->bare_columns, NULL, NULL);
    for (unsigned i = 0; i < select->aggregates->len; i++) {
        TvExpr *aggregate = select->aggregates->pdata[i];
        if (aggregate->distinct && values_must_meet(planner, fragment))
            tv_exprs_add_new(columns, aggregate->args[0]);
        else
            g_ptr_array_add(merged, aggregate);
    }
    unsigned keys = columns->len;
    fragment->grouping = group_by(planner, columns);
    estimate_grouping(planner, fragment, columns, false);
    for (unsigned i = 0; i < merged->len; i++)
        add_partials(planner, merged->pdata[i], columns);
    TvShipment shipment = {.sql = tv_planner_print_select(planner, "SELECT", columns, fragment),
                           .columns = columns,
                           .rows = fragment->rows,
                           .what = "partial aggregates"};
    bool are_few = planner->scope.only_for_first && fragment->rows < FEW_PARTIAL_ROWS;
    tv_shipment_direct(planner, &shipment, whole || are_few ? NULL : select->group_by);
    TvFragment *arrival = tv_ship(planner, fragment, &shipment);
    bind_merges(planner, merged, (TvExpr **)columns->pdata + keys);
    return arrival;
}

static TvFragment *ship_ungrouped(TvPlanner *planner, const TvFragment *fragment, bool whole)
{
    TvShipment direction = {0};
    tv_shipment_direct(planner, &direction, whole ? NULL : planner->scope.select->group_by);
    return tv_ship_rows(planner, fragment,
                        tv_shipment_of_rows(planner, fragment, direction.move, direction.key));
}

/* PostgreSQL takes a bare column only beside its table's primary key, which a node's lacks. */
static GPtrArray *final_keys(TvPlanner *planner)
{
    const TvSelect *select = planner->scope.select;
    GPtrArray *keys = tv_planner_list(planner);
    g_ptr_array_extend(keys, select->group_by, NULL, NULL);
    for (unsigned i = 0; planner->nodes == TV_DIALECT_POSTGRESQL && i < select->bare_columns->len;
         i++) {
        TvExpr *column = select->bare_columns->pdata[i];
        const TvTable *table = column->relation->table;
        bool follows_key = table != NULL && table->key.count > 0;
        for (unsigned j = 0; follows_key && j < table->key.count; j++)
            follows_key =
                tv_exprs_find(select->group_by,
                              tv_planner_column(planner, column->relation, table->key.at[j])) >= 0;
        if (!follows_key)
            tv_planner_refuse(
                planner, column->at,
                "on PostgreSQL nodes, a column that is neither grouped nor aggregated");
        g_ptr_array_add(keys, column);
    }
    return keys;
}

TvFragment *tv_plan_grouping(TvPlanner *planner, TvFragment *fragment, bool whole)
{
    const TvSelect *select = planner->scope.select;
    if (!fragment->is_whole && (whole || !tv_fragment_keeps_together(fragment, select->group_by)))
        fragment = all_can_be_merged(select) ? ship_partials(planner, fragment, whole)
                                             : ship_ungrouped(planner, fragment, whole);
    fragment->grouping = group_by(planner, final_keys(planner));
    estimate_grouping(planner, fragment, select->group_by, true);
    if (select->having == NULL)
        return fragment;
    fragment->grouping = tv_planner_format(planner, "%s HAVING %s", fragment->grouping,
                                           tv_planner_print(planner, select->having));
    fragment->rows /= 3;
    return fragment;
}
