/* Refusing to order, or to equate, values that the nodes would compare otherwise than the source.
 */
#include "cluster/planning.h"

typedef struct {
    TvPlanner *planner;
    bool orders;  /* otherwise only equality is asked */
    bool is_cast; /* so the column's type no longer counts, though its locale does */
    TvPosition at;
} Use;

static void check_column(Use use, const TvExpr *column)
{
    TvPlanner *planner = use.planner;
    const TvColumnFacts *facts = tv_census_column(planner->census, column);
    const TvColumn *shape = tv_expr_column(column);
    bool is_own_kind = planner->nodes == planner->census->dialect;
    bool is_kept = is_own_kind && (facts->node_type != NULL || shape->type.kind == TV_INTERVAL);
    if (planner->error != NULL)
        return;
    if (facts->odd_type != NULL && !is_kept && !use.is_cast &&
        (use.orders || shape->type.kind != TV_TEXT)) {
        tv_fail_at(&planner->error, use.at, "%s nodes cannot compare \"%s\" as its type %s does",
                   tv_dialect_name(planner->nodes), shape->name, facts->odd_type);
        tv_error_hint(&planner->error, "to compare its text, cast it to text");
    } else if (facts->locale != NULL && use.orders && !is_own_kind) {
        tv_fail_at(&planner->error, use.at,
                   "\"%s\" is ordered by the collation %s, which %s nodes do not have", shape->name,
                   facts->locale, tv_dialect_name(planner->nodes));
        tv_error_hint(&planner->error,
                      "use PostgreSQL nodes, or order by bytes with COLLATE \"C\"");
    }
}

static void check_value(Use use, const TvExpr *expr);

static void check_output(Use use, const TvSelect *select, unsigned column)
{
    const TvExpr *expr = ((const TvOutput *)select->outputs->pdata[column])->expr;
    if (select->left != NULL) {
        check_output(use, select->left, column);
        check_output(use, select->right, column);
    } else if (expr != NULL) {
        check_value(use, expr);
    }
}

/* Follows a value back to the columns whose rules it inherits. */
static void check_value(Use use, const TvExpr *expr)
{
    TvKind kind = expr->type.kind;
    if ((kind != TV_TEXT && kind != TV_JSON && kind != TV_INTERVAL) ||
        tv_expr_is_call(expr, TV_FN_COLLATE) || use.planner->error != NULL)
        return;
    use.is_cast |= tv_expr_is_call(expr, TV_FN_CAST) ||
                   (expr->function >= TV_FN_CONCAT && expr->function <= TV_FN_TYPEOF);
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table != NULL)
        check_column(use, expr);
    else if (expr->kind == TV_EXPR_COLUMN)
        check_output(use, expr->relation->select, expr->column);
    else if (expr->kind == TV_EXPR_SUBQUERY)
        check_output(use, expr->select, 0);
    for (unsigned i = 0; i < expr->arg_count; i++)
        check_value(use, expr->args[i]);
}

static void check_terms(TvPlanner *planner, const GPtrArray *terms)
{
    for (unsigned i = 0; i < terms->len; i++)
        check_value((Use){planner, .at = ((const TvExpr *)terms->pdata[i])->at}, terms->pdata[i]);
}

/* `select` is for keys that are positions. */
static void check_keys(TvPlanner *planner, const TvSelect *select, const GPtrArray *keys)
{
    for (unsigned i = 0; keys != NULL && i < keys->len; i++) {
        const TvSortKey *key = keys->pdata[i];
        if (key->expr != NULL)
            check_value((Use){planner, true, .at = key->expr->at}, key->expr);
        else if (select != NULL)
            check_output((Use){planner, true, .at = select->at}, select, (unsigned)key->output);
    }
}

static bool has_collate(const TvExpr *call)
{
    for (unsigned i = 0; i < call->arg_count; i++)
        if (tv_expr_is_call(call->args[i], TV_FN_COLLATE))
            return true;
    return false;
}

/* Our evaluator compares two intervals itself. */
static bool check_expr(const TvExpr *expr, void *planner)
{
    TvFunction function = expr->function;
    bool orders = (function >= TV_FN_LESS && function <= TV_FN_GREATER_EQUAL) ||
                  function == TV_FN_BETWEEN || function == TV_FN_GREATEST ||
                  function == TV_FN_LEAST || function == TV_FN_MIN || function == TV_FN_MAX;
    bool equates = (function >= TV_FN_EQUAL && function <= TV_FN_IS_DISTINCT) ||
                   function == TV_FN_IN || function == TV_FN_NULLIF || expr->distinct;
    bool is_evaluated = expr->kind == TV_EXPR_CALL && expr->arg_count > 0 &&
                        expr->args[0]->type.kind == TV_INTERVAL && tv_planner_evaluates(planner);
    Use use = {planner, orders, .at = expr->at};
    if ((orders || equates) && !is_evaluated && !has_collate(expr)) {
        for (unsigned i = 0; i < expr->arg_count; i++)
            check_value(use, expr->args[i]);
        if (expr->select != NULL)
            check_output(use, expr->select, 0);
    }
    check_keys(planner, NULL, expr->order_by);
    if (expr->window != NULL) {
        check_terms(planner, expr->window->partition_by);
        check_keys(planner, NULL, expr->window->order_by);
    }
    return true;
}

void tv_plan_check_order(TvPlanner *planner, const TvSelect *select)
{
    bool equates = select->distinct ||
                   (select->left != NULL && !(select->all && select->kind == TV_SELECT_UNION));
    for (unsigned i = 0; equates && i < select->outputs->len; i++)
        check_output((Use){planner, .at = select->at}, select, i);
    check_terms(planner, select->group_by);
    check_terms(planner, select->distinct_on);
    check_keys(planner, select, select->order_by);
    tv_select_walk_exprs(select, check_expr, planner);
}
