#include "cluster/quotients.h"

#include "sql/walk.h"

static TvExpr *aggregate_like(TvPlan *plan, const TvExpr *average, TvFunction function, TvKind kind)
{
    TvExpr *part = memcpy(tv_plan_alloc(plan, sizeof *part), average, sizeof *part);
    part->function = function;
    part->name = NULL;
    part->type = (TvType){kind};
    return part;
}

/* Clears the average that it is given, once some number is found to be computed from it. */
static bool find_use(const TvExpr *expr, void *sought)
{
    const TvExpr **average = sought;
    for (unsigned i = 0; tv_kind_is_number(expr->type.kind) && i < expr->arg_count; i++)
        if (expr->args[i] == *average)
            *average = NULL;
    return true;
}

/* MySQL computes on with more places than an average shows, as the evaluator does for quotients. */
static void divide_averages(const TvSelect *select, void *plan)
{
    for (unsigned i = 0; i < select->aggregates->len; i++) {
        TvExpr *average = select->aggregates->pdata[i];
        const TvExpr *unused = average;
        if (average->function == TV_FN_AVG && average->type.kind == TV_DECIMAL)
            tv_select_walk_exprs(select, find_use, (void *)&unused);
        if (unused != NULL)
            continue;
        TvExpr *parts[] = {aggregate_like(plan, average, TV_FN_SUM, TV_DECIMAL),
                           aggregate_like(plan, average, TV_FN_COUNT, TV_INTEGER)};
        select->aggregates->pdata[i] = parts[0];
        g_ptr_array_add(select->aggregates, parts[1]);
        *average = *tv_plan_call(plan, TV_FN_DIVIDE, parts, 2, average->at);
        average->type = (TvType){TV_DECIMAL};
    }
}

static bool hides_places(const TvExpr *expr)
{
    bool hides = expr->function == TV_FN_DIVIDE;
    for (unsigned i = 0; i < expr->arg_count; i++)
        hides |= expr->args[i]->function == TV_FN_AVG;
    return hides && expr->kind == TV_EXPR_CALL && expr->type.kind == TV_DECIMAL;
}

static TvExpr *cast(TvPlan *plan, TvExpr *value, TvKind kind)
{
    TvExpr *call = tv_plan_call(plan, TV_FN_CAST, &value, 1, value->at);
    call->type = (TvType){kind};
    return call;
}

/* Text has only the places that are shown. What is already made text is left, so that a term that
 * is met twice changes once. */
static bool round_at_once(const TvExpr *expr, void *plan)
{
    bool is_text = tv_expr_is_call(expr, TV_FN_CAST) && expr->type.kind == TV_TEXT;
    const TvExpr *call = is_text ? expr->args[0] : expr;
    if (!hides_places(call))
        return true;
    for (unsigned i = 0; i < call->arg_count; i++)
        tv_expr_walk(call->args[i], round_at_once, plan);
    if (!is_text) {
        TvExpr *inner = memcpy(tv_plan_alloc(plan, sizeof *inner), expr, sizeof *inner);
        *(TvExpr *)expr = *cast(plan, cast(plan, inner, TV_TEXT), TV_DECIMAL);
    }
    return false;
}

static void round_in_select(const TvSelect *select, void *plan)
{
    tv_select_walk_exprs(select, round_at_once, plan);
}

void tv_quotients_rewrite(TvPlan *plan, const TvCensus *census)
{
    if (census->rounds_at_once)
        tv_select_walk(plan->select, round_in_select, plan);
    tv_select_walk(plan->select, divide_averages, plan);
}
