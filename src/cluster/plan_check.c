#include "cluster/planning.h"

#include "cluster/node_columns.h"

static void refuse_collation(TvPlanner *planner, const TvExpr *column)
{
    if (planner->error != NULL)
        return;
    tv_fail_at(&planner->error, column->at,
               "\"%s\" is compared by the collation %s, which %s nodes do not have",
               tv_expr_column(column)->name, tv_expr_column(column)->collation,
               tv_dialect_name(planner->nodes));
    if (planner->census->dialect != TV_DIALECT_POSTGRESQL ||
        strcmp(tv_expr_column(column)->collation, "bpchar") == 0)
        tv_error_hint(&planner->error, "use %s nodes", tv_dialect_name(planner->census->dialect));
}

/* PostgreSQL's char(n) is one whose type carries the rule. */
static bool keeps_collation(const TvPlanner *planner, const TvExpr *column)
{
    const TvExpr *base = tv_expr_base_column(column);
    return tv_nodes_keep_collations(planner->nodes, planner->census->dialect) ||
           (planner->nodes == planner->census->dialect && base != NULL &&
            tv_census_column(planner->census, base)->node_type != NULL);
}

static bool is_plain_column(const TvExpr *expr)
{
    return expr != NULL && expr->kind == TV_EXPR_COLUMN;
}

/* A function that we do not know may be an aggregate, and would then see only one rank's rows. */
static bool check_expr(const TvExpr *expr, void *data)
{
    TvPlanner *planner = data;
    bool is_foreign = expr->kind != TV_EXPR_CALL && expr->function == TV_FN_OTHER &&
                      planner->nodes != planner->census->dialect;
    if (tv_expr_is_call(expr, TV_FN_RANDOM) || is_foreign ||
        (tv_expr_is_call(expr, TV_FN_OTHER) && g_ascii_isalpha(*expr->name)))
        tv_planner_refuse(planner, expr->at,
                          tv_planner_format(planner, "the function %s", expr->name));
    if (planner->nodes == TV_DIALECT_MYSQL && expr->dialect == TV_DIALECT_POSTGRESQL &&
        tv_expr_is_call(expr, TV_FN_CAST) && expr->type.kind == TV_TEXT &&
        expr->args[0]->type.kind == TV_BOOLEAN)
        tv_planner_refuse(planner, expr->at, "on MySQL nodes, casting a boolean to text");
    if (expr->kind == TV_EXPR_PARAMETER)
        tv_planner_refuse(planner, expr->at, "a parameter with no value");
    if (expr->kind == TV_EXPR_COLUMN && tv_expr_column(expr)->collation != NULL &&
        !keeps_collation(planner, expr))
        refuse_collation(planner, expr);
    bool ignores_value = tv_expr_is_call(expr, TV_FN_IS_NULL) ||
                         (expr->function == TV_FN_COUNT && !expr->distinct && !expr->filter);
    return !(ignores_value && expr->arg_count == 1 && is_plain_column(expr->args[0]));
}

static void check_outputs(TvPlanner *planner, const TvSelect *select, bool are_compared)
{
    if (select->left != NULL) {
        check_outputs(planner, select->left, true);
        check_outputs(planner, select->right, true);
    }
    for (unsigned i = 0; i < select->outputs->len; i++) {
        const TvExpr *expr = ((const TvOutput *)select->outputs->pdata[i])->expr;
        if (are_compared || !is_plain_column(expr))
            tv_expr_walk(expr, check_expr, planner);
    }
}

/* A table's decimals are all numbers on SQLite nodes, but a long one that is computed is text. */
static bool orders_computed_decimals(const TvExpr *expr)
{
    if ((expr->kind != TV_EXPR_ANY && expr->kind != TV_EXPR_ALL) || expr->function == TV_FN_EQUAL ||
        expr->function == TV_FN_NOT_EQUAL)
        return false;
    const TvOutput *output = expr->select->outputs->pdata[0];
    return output->type.kind == TV_DECIMAL && tv_expr_base_column(output->expr) == NULL;
}

static void check_same_moments(TvPlanner *planner, TvPosition at, TvKind one, TvKind other)
{
    if (one != other && tv_kind_is_moment(one) && tv_kind_is_moment(other))
        tv_planner_refuse(planner, at,
                          tv_planner_format(planner,
                                            "on SQLite nodes, mixing %s and %s with no CAST",
                                            tv_kind_name(one), tv_kind_name(other)));
}

static void check_orderable(TvPlanner *planner, TvPosition at, TvKind kind)
{
    if (kind == TV_INTERVAL)
        tv_planner_refuse(planner, at, "on SQLite nodes, ordering intervals");
}

/* `select` is for keys that are positions. */
static void check_keys(TvPlanner *planner, const TvSelect *select, const GPtrArray *keys)
{
    for (unsigned i = 0; i < keys->len; i++) {
        const TvSortKey *key = keys->pdata[i];
        if (key->expr != NULL)
            check_orderable(planner, key->expr->at, key->expr->type.kind);
        else
            check_orderable(planner, select->at, tv_output_kind(select, (unsigned)key->output));
    }
}

static bool check_expr_as_text(const TvExpr *expr, void *planner)
{
    if (orders_computed_decimals(expr))
        tv_planner_refuse(planner, expr->at, "on SQLite nodes, ANY or ALL over computed decimals");
    if (expr->kind == TV_EXPR_ANY || expr->kind == TV_EXPR_ALL)
        check_same_moments(planner, expr->at, expr->args[0]->type.kind,
                           tv_output_kind(expr->select, 0));
    if (expr->function == TV_FN_MIN || expr->function == TV_FN_MAX)
        check_orderable(planner, expr->at, expr->type.kind);
    if (expr->window != NULL)
        check_keys(planner, NULL, expr->window->order_by);
    return true;
}

/* SQLite holds moments, intervals and long decimals as text, and here would compare that itself. */
static void check_values_as_text(TvPlanner *planner, const TvSelect *select)
{
    for (unsigned i = 0; select->left != NULL && i < select->outputs->len; i++)
        check_same_moments(planner, select->at, tv_output_kind(select->left, i),
                           tv_output_kind(select->right, i));
    check_keys(planner, select, select->order_by);
    tv_select_walk_exprs(select, check_expr_as_text, planner);
}

static bool check_compared_subquery(const TvExpr *expr, void *planner)
{
    if (expr->select != NULL && expr->kind != TV_EXPR_EXISTS)
        check_outputs(planner, expr->select, true);
    return true;
}

static void check_select(const TvSelect *select, void *data)
{
    TvPlanner *planner = data;
    for (unsigned i = 0; i < select->ctes->len; i++)
        if (((const TvCte *)select->ctes->pdata[i])->recursive)
            tv_planner_refuse(planner, select->at, "WITH RECURSIVE");
    if (select->set_count > 0)
        tv_planner_refuse(planner, select->at, "ROLLUP, CUBE or GROUPING SETS");
    if (tv_planner_evaluates(planner))
        check_values_as_text(planner, select);
    if (planner->census->is_of_server)
        tv_plan_check_order(planner, select);
    check_outputs(planner, select, select->distinct);
    for (unsigned i = 0; i < select->order_by->len; i++)
        tv_expr_walk(((const TvSortKey *)select->order_by->pdata[i])->expr, check_expr, planner);
    TvSelect rest = *select;
    rest.outputs = tv_planner_list(planner);
    tv_select_walk_exprs(&rest, check_expr, planner);
    tv_select_walk_exprs(select, check_compared_subquery, planner);
}

void tv_plan_check(TvPlanner *planner, const TvPlan *plan)
{
    static const char *const names[] = {"", "INSERT", "UPDATE", "DELETE", "an expression"};
    if (plan->kind != TV_PLAN_SELECT)
        tv_planner_refuse(planner, plan->at, names[plan->kind]);
    else
        tv_select_walk(plan->select, check_select, planner);
}
