/* Sizes, from the census. Columns are taken to be independent. */
#include "cluster/planning.h"

#include "model/key.h"
#include "sql/formula.h"

#include <math.h>

#define USUAL_SELECTIVITY (1.0 / 3)
#define USUAL_EQUALITY 0.1

static const TvTableFacts *table_facts(const TvPlanner *planner, const TvTable *table)
{
    return &planner->census->tables[tv_census_position(planner->census, table)];
}

static const TvColumnFacts *column_facts(const TvPlanner *planner, const TvExpr *expr)
{
    const TvExpr *base = tv_expr_base_column(expr);
    return base ? tv_census_column(planner->census, base) : NULL;
}

double tv_fragment_busiest(const TvFragment *fragment)
{
    return fragment->rows * fragment->share;
}

double tv_estimate_words(const TvPlanner *planner, const GPtrArray *exprs)
{
    double words = 0;
    for (unsigned i = 0; i < exprs->len; i++) {
        const TvColumnFacts *facts = column_facts(planner, exprs->pdata[i]);
        words += facts != NULL ? facts->words : 1;
    }
    return words;
}

typedef struct {
    const TvPlanner *planner;
    double count;
} Operators;

/* A decimal that SQLite hands to our evaluator is spelt and read again. */
static bool count_operator(const TvExpr *expr, void *data)
{
    enum { OPERATORS_A_DECIMAL = 10 };
    Operators *operators = data;
    if (expr->kind != TV_EXPR_CALL && expr->kind != TV_EXPR_AGGREGATE)
        return true;
    operators->count++;
    for (unsigned i = 0; tv_planner_may_compute(operators->planner, expr) && i < expr->arg_count;
         i++)
        if (expr->args[i]->type.kind == TV_DECIMAL && expr->args[i]->kind != TV_EXPR_LITERAL)
            operators->count += OPERATORS_A_DECIMAL;
    return true;
}

double tv_estimate_operators(const TvPlanner *planner, const TvExpr *expr)
{
    Operators operators = {planner};
    tv_expr_walk(expr, count_operator, &operators);
    return operators.count;
}

static const TvTableFacts *only_table(const TvPlanner *planner, const TvExpr *expr)
{
    g_autoptr(GPtrArray) relations = tv_expr_relations(expr);
    const TvRelation *relation = relations->len == 1 ? relations->pdata[0] : NULL;
    return relation && relation->table ? table_facts(planner, relation->table) : NULL;
}

/* Leaves `values` empty for an expression that the sample cannot answer. */
static void evaluate_on_sample(const TvPlanner *planner, const TvExpr *expr, TvArena *arena,
                               TvBatch *values)
{
    const TvTableFacts *facts = only_table(planner, expr);
    g_autoptr(TvFormula) formula = facts ? tv_formula_compile(expr, NULL, NULL, NULL) : NULL;
    *values = (TvBatch){.width = 1};
    if (formula == NULL)
        return;
    values->values = tv_arena_alloc(arena, facts->sample.rows * sizeof(TvValue));
    for (size_t i = 0; i < facts->sample.rows; i++) {
        TvValue *value = &values->values[values->rows];
        if (tv_formula_eval(formula, tv_batch_row(&facts->sample, i), arena, value, NULL))
            values->values[values->rows++] = tv_value_copy(*value, arena);
    }
}

static int compare_values(const void *left, const void *right)
{
    return tv_value_compare(left, right);
}

/* Chao's estimate, from the values that the sample has once and twice. */
static double distinct_in_sample(const TvPlanner *planner, const TvExpr *expr)
{
    g_auto(TvArena) arena = {0};
    TvBatch values;
    evaluate_on_sample(planner, expr, &arena, &values);
    if (values.rows == 0)
        return INFINITY;
    qsort(values.values, values.rows, sizeof(TvValue), compare_values);
    double seen[3] = {0};
    for (size_t i = 0, end = 0; i < values.rows; i = end) {
        while (end < values.rows && compare_values(&values.values[i], &values.values[end]) == 0)
            end++;
        seen[MIN(end - i, 3) - 1]++;
    }
    return seen[0] + seen[1] + seen[2] + seen[0] * (seen[0] - 1) / (2 * (seen[1] + 1));
}

double tv_estimate_distinct(const TvPlanner *planner, const TvExpr *expr, double rows)
{
    const TvColumnFacts *facts = column_facts(planner, expr);
    if (facts != NULL || expr->kind == TV_EXPR_LITERAL)
        return facts != NULL ? facts->distinct : 1;
    const TvSelect *derived = expr->kind == TV_EXPR_COLUMN ? expr->relation->select : NULL;
    const TvExpr *origin =
        derived ? ((const TvOutput *)derived->outputs->pdata[expr->column])->expr : NULL;
    if (origin != NULL)
        return tv_estimate_distinct(planner, origin, rows);
    /* Counts repeat far more than other aggregates do. */
    if (expr->kind != TV_EXPR_CALL)
        return MAX(expr->function == TV_FN_COUNT ? cbrt(rows) : rows, 1);
    double most = expr->type.kind == TV_BOOLEAN ? 2 : 1;
    for (unsigned i = 0; expr->type.kind != TV_BOOLEAN && i < expr->arg_count; i++)
        most *= tv_estimate_distinct(planner, expr->args[i], rows);
    double sampled = distinct_in_sample(planner, expr);
    return MAX(1, MIN(MIN(most, sampled), rows));
}

double tv_estimate_groups(const TvPlanner *planner, const GPtrArray *keys, double rows, double all)
{
    double distinct = 1;
    double population = MAX(all, 1);
    for (unsigned i = 0; i < keys->len; i++) {
        const TvExpr *base = tv_expr_base_column(keys->pdata[i]);
        bool follows_key = false;
        for (unsigned j = 0; base != NULL && j < keys->len; j++) {
            const TvExpr *other = keys->pdata[j];
            follows_key |= j != i && tv_estimate_is_indexed(other) &&
                           other->relation == base->relation &&
                           other->relation->table->key.count == 1;
        }
        double values = follows_key ? 1 : tv_estimate_distinct(planner, keys->pdata[i], all);
        distinct *= values;
        population = MAX(population, values);
    }
    distinct = MIN(distinct, population);
    return distinct * (1 - pow(1 - MIN(1, rows / population), population / distinct));
}

double tv_estimate_share(const TvPlanner *planner, const GPtrArray *key, double rows)
{
    double distinct = 1;
    double hottest = 1;
    for (unsigned i = 0; i < key->len; i++) {
        const TvExpr *part = key->pdata[i];
        const TvColumnFacts *facts = column_facts(planner, part);
        double values = tv_estimate_distinct(planner, part, rows);
        /* Partial aggregates have a hot key's rows only once from each rank. */
        bool is_raw = facts != NULL && part->relation->table && rows > values * planner->ranks;
        distinct *= values;
        hottest *= is_raw ? facts->hottest : 1 / values;
    }
    return tv_hashed_share(distinct, hottest, planner->ranks);
}

double tv_estimate_selectivity(const TvPlanner *planner, const TvExpr *condition)
{
    g_auto(TvArena) arena = {0};
    TvBatch values;
    evaluate_on_sample(planner, condition, &arena, &values);
    double kept = 0;
    for (size_t i = 0; i < values.rows; i++)
        kept += values.values[i].kind != TV_NULL && values.values[i].integer != 0;
    if (kept > 1)
        return kept / (double)values.rows;
    if (!tv_expr_is_call(condition, TV_FN_EQUAL))
        return values.rows > 0 ? MAX(kept, 0.5) / (double)values.rows : USUAL_SELECTIVITY;
    const TvColumnFacts *facts = column_facts(planner, condition->args[0]);
    return facts != NULL ? 1 / facts->distinct : USUAL_EQUALITY;
}

bool tv_estimate_in_order(const TvPlanner *planner, const TvFragment *fragment, const TvExpr *expr)
{
    if (fragment->sorted_by != NULL)
        return tv_expr_equal(fragment->sorted_by, expr);
    return expr->kind == TV_EXPR_COLUMN && expr->relation == fragment->driver &&
           column_facts(planner, expr)->ascending;
}

bool tv_estimate_is_indexed(const TvExpr *expr)
{
    const TvTable *table = expr->kind == TV_EXPR_COLUMN ? expr->relation->table : NULL;
    return table != NULL && table->key.count > 0 && table->key.at[0] == expr->column;
}

void tv_estimate_sort(const TvPlanner *planner, TvFragment *fragment, const GPtrArray *keys,
                      double words)
{
    double rows = tv_fragment_busiest(fragment);
    double groups = tv_estimate_groups(planner, keys, rows, fragment->rows);
    bool in_order = tv_estimate_in_order(planner, fragment, keys->pdata[0]);
    /* Rows that tie or are in order are still merged, but the processor foresees the outcome. */
    double depth = log2(1 + rows) / 4 + (in_order ? 0 : log2(1 + groups));
    fragment->load.of[TV_TERM_SORT] += rows * words * (in_order ? 0.6 : 1);
    fragment->load.of[TV_TERM_COMPARE] += rows * depth * sqrt(tv_estimate_words(planner, keys));
    fragment->sorted_by = keys->pdata[0];
}
