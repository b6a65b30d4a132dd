#include "sql/plan.h"

#include "sql/bind.h"
#include "sql/parse.h"
#include "sql/walk.h"

void *tv_plan_alloc(TvPlan *plan, size_t size)
{
    return memset(tv_arena_alloc(&plan->arena, size), 0, size);
}

GPtrArray *tv_plan_list(TvPlan *plan)
{
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(plan->lists, list);
    return list;
}

TvSelect *tv_plan_select(TvPlan *plan, TvPosition at)
{
    TvSelect *select = tv_plan_alloc(plan, sizeof *select);
    GPtrArray **lists[] = {&select->ctes,        &select->outputs,    &select->relations,
                           &select->group_by,    &select->aggregates, &select->bare_columns,
                           &select->distinct_on, &select->windows,    &select->rows,
                           &select->order_by};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = tv_plan_list(plan);
    select->at = at;
    return select;
}

static TvExpr *new_expr(TvPlan *plan, TvExprKind kind, TvPosition at)
{
    TvExpr *expr = tv_plan_alloc(plan, sizeof *expr);
    *expr = (TvExpr){.kind = kind, .at = at, .dialect = plan->dialect, .weight = 1};
    return expr;
}

TvExpr *tv_plan_literal(TvPlan *plan, TvValue value, TvPosition at)
{
    TvExpr *expr = new_expr(plan, TV_EXPR_LITERAL, at);
    expr->value = tv_value_copy(value, &plan->arena);
    expr->type.kind = value.kind;
    return expr;
}

TvExpr *tv_plan_column(TvPlan *plan, TvRelation *relation, unsigned column, TvPosition at)
{
    TvExpr *expr = new_expr(plan, TV_EXPR_COLUMN, at);
    expr->relation = relation;
    expr->column = column;
    expr->name = relation->columns[column].name;
    expr->type = relation->columns[column].type;
    return expr;
}

TvExpr *tv_plan_call(TvPlan *plan, TvFunction function, TvExpr *const *args, unsigned count,
                     TvPosition at)
{
    TvExpr *expr = new_expr(plan, TV_EXPR_CALL, at);
    expr->function = function;
    expr->args = tv_plan_alloc(plan, count * sizeof(TvExpr *));
    expr->arg_count = count;
    for (unsigned i = 0; i < count; i++) {
        expr->args[i] = args[i];
        expr->weight = MIN(expr->weight + args[i]->weight, TV_SQL_MOST_TERMS + 1U);
    }
    return expr;
}

static TvPlan *new_plan(TvPlanKind kind, TvDialect dialect, TvPosition at)
{
    TvPlan *plan = g_new(TvPlan, 1);
    *plan = (TvPlan){kind, dialect, at,
                     .lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref)};
    plan->relations = tv_plan_list(plan);
    plan->parameters = tv_plan_list(plan);
    return plan;
}

TvPlan *tv_plan_new(const char *text, TvPosition at, TvDialect dialect, const TvCatalog *catalog,
                    GError **error)
{
    return tv_plan_new_expanded(text, at, dialect, catalog, NULL, error);
}

TvPlan *tv_plan_new_expanded(const char *text, TvPosition at, TvDialect dialect,
                             const TvCatalog *catalog, GHashTable *definitions, GError **error)
{
    g_autoptr(TvPlan) plan = new_plan(TV_PLAN_SELECT, dialect, at);
    if (!tv_parse(plan, text, error) || !tv_bind_statement(plan, catalog, definitions, error))
        return NULL;
    return g_steal_pointer(&plan);
}

TvPlan *tv_plan_new_expression(const char *text, TvPosition at, const TvTable *table,
                               GError **error)
{
    g_autoptr(TvPlan) plan = new_plan(TV_PLAN_EXPRESSION, TV_DIALECT_POSTGRESQL, at);
    if (!tv_parse(plan, text, error) || !tv_bind_lone_expression(plan, table, error))
        return NULL;
    return g_steal_pointer(&plan);
}

void tv_plan_free(TvPlan *plan)
{
    tv_columns_clear(&plan->columns);
    g_ptr_array_unref(plan->lists);
    tv_arena_clear(&plan->arena);
    g_free(plan);
}

typedef struct {
    TvBinder binder;
    const TvValue *values;
    bool failed;
} Filling;

static bool fill_parameters(const TvExpr *visited, void *data)
{
    Filling *filling = data;
    TvExpr *expr = (TvExpr *)visited;
    if (expr->kind == TV_EXPR_PARAMETER) {
        *expr = *tv_plan_literal(filling->binder.plan, filling->values[expr->parameter], expr->at);
        return false;
    }
    if (expr->kind != TV_EXPR_CALL || !tv_expr_contains(expr, TV_EXPR_PARAMETER))
        return true;
    for (unsigned i = 0; i < expr->arg_count; i++)
        tv_expr_walk(expr->args[i], fill_parameters, filling);
    filling->failed = filling->failed || !tv_type_call(&filling->binder, expr);
    return false;
}

static void fill_select(const TvSelect *select, void *data)
{
    tv_select_walk_exprs(select, fill_parameters, data);
    for (unsigned i = 0; i < select->outputs->len; i++) {
        TvOutput *output = select->outputs->pdata[i];
        output->type = output->expr ? output->expr->type : output->type;
    }
}

bool tv_plan_set_parameters(TvPlan *plan, const TvValue *values, size_t count, GError **error)
{
    if (count != plan->parameters->len)
        return tv_fail_at(error, plan->at,
                          "the statement has %u parameters, but there are %zu values",
                          plan->parameters->len, count);
    Filling filling = {{.plan = plan, .error = error}, values};
    if (plan->select != NULL)
        tv_select_walk(plan->select, fill_select, &filling);
    return !filling.failed;
}
