#include "sql/walk.h"

#include "model/key.h"

typedef struct {
    TvExprVisitor visit;
    void *data;
} ExprWalk;

typedef struct {
    TvSelectVisitor visit;
    void *data;
} SelectWalk;

static void walk_list(const GPtrArray *exprs, TvExprVisitor visit, void *data)
{
    for (unsigned i = 0; i < exprs->len; i++)
        tv_expr_walk(exprs->pdata[i], visit, data);
}

static void walk_keys(const GPtrArray *keys, TvExprVisitor visit, void *data)
{
    for (unsigned i = 0; keys != NULL && i < keys->len; i++)
        tv_expr_walk(((const TvSortKey *)keys->pdata[i])->expr, visit, data);
}

void tv_expr_walk(const TvExpr *expr, TvExprVisitor visit, void *data)
{
    if (expr == NULL || !visit(expr, data))
        return;
    for (unsigned i = 0; i < expr->arg_count; i++)
        tv_expr_walk(expr->args[i], visit, data);
    tv_expr_walk(expr->filter, visit, data);
    walk_keys(expr->order_by, visit, data);
    if (expr->window == NULL)
        return;
    walk_list(expr->window->partition_by, visit, data);
    walk_keys(expr->window->order_by, visit, data);
    tv_expr_walk(expr->window->start.offset, visit, data);
    tv_expr_walk(expr->window->end.offset, visit, data);
}

static void walk_joins(const TvRelation *from, TvExprVisitor visit, void *data)
{
    if (from == NULL || from->kind != TV_RELATION_JOIN)
        return;
    walk_joins(from->left, visit, data);
    walk_joins(from->right, visit, data);
    tv_expr_walk(from->on, visit, data);
}

void tv_select_walk_exprs(const TvSelect *select, TvExprVisitor visit, void *data)
{
    for (unsigned i = 0; i < select->outputs->len; i++)
        tv_expr_walk(((const TvOutput *)select->outputs->pdata[i])->expr, visit, data);
    walk_joins(select->from, visit, data);
    tv_expr_walk(select->where, visit, data);
    walk_list(select->group_by, visit, data);
    tv_expr_walk(select->having, visit, data);
    walk_list(select->distinct_on, visit, data);
    for (unsigned i = 0; i < select->rows->len; i++)
        walk_list(select->rows->pdata[i], visit, data);
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvSortKey *key = select->order_by->pdata[i];
        if (key->output < 0)
            tv_expr_walk(key->expr, visit, data);
    }
    tv_expr_walk(select->limit, visit, data);
    tv_expr_walk(select->offset, visit, data);
}

static bool enter_subquery(const TvExpr *expr, void *data)
{
    const SelectWalk *walk = data;
    if (expr->select != NULL)
        tv_select_walk(expr->select, walk->visit, walk->data);
    return true;
}

void tv_select_walk(const TvSelect *select, TvSelectVisitor visit, void *data)
{
    visit(select, data);
    for (unsigned i = 0; i < select->ctes->len; i++)
        tv_select_walk(((const TvCte *)select->ctes->pdata[i])->select, visit, data);
    if (select->left != NULL) {
        tv_select_walk(select->left, visit, data);
        tv_select_walk(select->right, visit, data);
    }
    for (unsigned i = 0; i < select->relations->len; i++) {
        const TvRelation *relation = select->relations->pdata[i];
        if (relation->select != NULL && relation->cte == NULL)
            tv_select_walk(relation->select, visit, data);
    }
    tv_select_walk_exprs(select, enter_subquery, &(SelectWalk){visit, data});
}

static void visit_clauses(const TvSelect *select, void *data)
{
    const ExprWalk *walk = data;
    tv_select_walk_exprs(select, walk->visit, walk->data);
}

static bool visit_deep(const TvExpr *expr, void *data)
{
    const ExprWalk *walk = data;
    if (!walk->visit(expr, walk->data))
        return false;
    if (expr->select != NULL)
        tv_select_walk(expr->select, visit_clauses, data);
    return true;
}

void tv_expr_walk_deep(const TvExpr *expr, TvExprVisitor visit, void *data)
{
    tv_expr_walk(expr, visit_deep, &(ExprWalk){visit, data});
}

static bool add_conjunct(const TvExpr *expr, void *conjuncts)
{
    if (tv_expr_is_call(expr, TV_FN_AND))
        return true;
    g_ptr_array_add(conjuncts, (TvExpr *)expr);
    return false;
}

void tv_expr_conjuncts(const TvExpr *condition, GPtrArray *conjuncts)
{
    tv_expr_walk(condition, add_conjunct, conjuncts);
}

GPtrArray *tv_select_conjuncts(const TvSelect *select)
{
    GPtrArray *conjuncts = g_ptr_array_new();
    walk_joins(select->from, add_conjunct, conjuncts);
    tv_expr_conjuncts(select->where, conjuncts);
    return conjuncts;
}

GPtrArray *tv_select_set_keys(const TvSelect *select, unsigned set)
{
    GPtrArray *keys = g_ptr_array_new();
    for (unsigned i = 0; i < select->group_by->len; i++)
        if (select->sets[set] >> i & 1)
            g_ptr_array_add(keys, select->group_by->pdata[i]);
    return keys;
}

bool tv_expr_is_equijoin(const TvExpr *expr)
{
    return tv_expr_is_call(expr, TV_FN_EQUAL) && expr->args[0]->kind == TV_EXPR_COLUMN &&
           expr->args[1]->kind == TV_EXPR_COLUMN &&
           expr->args[0]->relation != expr->args[1]->relation;
}

static bool add_relation(const TvExpr *expr, void *relations)
{
    if (expr->kind == TV_EXPR_COLUMN && !g_ptr_array_find(relations, expr->relation, NULL))
        g_ptr_array_add(relations, expr->relation);
    return true;
}

static void remove_own_relations(const TvSelect *select, void *relations)
{
    for (unsigned i = 0; i < select->relations->len; i++)
        g_ptr_array_remove(relations, select->relations->pdata[i]);
}

GPtrArray *tv_expr_relations(const TvExpr *expr)
{
    GPtrArray *relations = g_ptr_array_new();
    tv_expr_walk_deep(expr, add_relation, relations);
    tv_expr_walk(expr, enter_subquery, &(SelectWalk){remove_own_relations, relations});
    return relations;
}

static bool add_kind(const TvExpr *expr, void *kinds)
{
    *(unsigned *)kinds |= 1U << expr->kind;
    return true;
}

bool tv_expr_contains(const TvExpr *expr, TvExprKind kind)
{
    unsigned kinds = 0;
    tv_expr_walk(expr, add_kind, &kinds);
    return kinds >> kind & 1;
}

static bool keys_equal(const GPtrArray *left, const GPtrArray *right)
{
    if (left == NULL || right == NULL || left->len != right->len)
        return left == right;
    for (unsigned i = 0; i < left->len; i++) {
        const TvSortKey *one = left->pdata[i];
        const TvSortKey *other = right->pdata[i];
        if (one->descending != other->descending || one->nulls_first != other->nulls_first ||
            !tv_expr_equal(one->expr, other->expr))
            return false;
    }
    return true;
}

static bool all_equal(TvExpr *const *left, TvExpr *const *right, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (!tv_expr_equal(left[i], right[i]))
            return false;
    return true;
}

static bool windows_equal(const TvWindow *left, const TvWindow *right)
{
    if (left == NULL || right == NULL)
        return left == right;
    return left->unit == right->unit && left->start.kind == right->start.kind &&
           left->end.kind == right->end.kind &&
           tv_expr_equal(left->start.offset, right->start.offset) &&
           tv_expr_equal(left->end.offset, right->end.offset) &&
           keys_equal(left->order_by, right->order_by) &&
           left->partition_by->len == right->partition_by->len &&
           all_equal((TvExpr **)left->partition_by->pdata, (TvExpr **)right->partition_by->pdata,
                     left->partition_by->len);
}

bool tv_expr_equal(const TvExpr *left, const TvExpr *right)
{
    if (left == right || left == NULL || right == NULL || left->kind != right->kind)
        return left == right;
    if (left->kind == TV_EXPR_LITERAL)
        return left->value.kind == right->value.kind && left->value.length == right->value.length &&
               tv_value_compare(&left->value, &right->value) == 0;
    if (left->kind == TV_EXPR_COLUMN)
        return left->relation == right->relation && left->column == right->column;
    if (left->kind == TV_EXPR_PARAMETER)
        return left->parameter == right->parameter;
    bool named = left->function == TV_FN_CAST || left->function == TV_FN_COLLATE ||
                 left->function == TV_FN_OTHER;
    return left->function == right->function && left->arg_count == right->arg_count &&
           left->select == right->select && left->distinct == right->distinct &&
           (!named || g_ascii_strcasecmp(left->name, right->name) == 0) &&
           all_equal(left->args, right->args, left->arg_count) &&
           tv_expr_equal(left->filter, right->filter) &&
           keys_equal(left->order_by, right->order_by) &&
           windows_equal(left->window, right->window);
}

const TvExpr *tv_expr_base_column(const TvExpr *expr)
{
    while (expr != NULL && expr->kind == TV_EXPR_COLUMN && expr->relation->table == NULL) {
        /* While a recursive CTE is being bound, it has no outputs yet. */
        if (expr->relation->cte != NULL && expr->relation->cte->recursive)
            return NULL;
        expr = ((const TvOutput *)expr->relation->select->outputs->pdata[expr->column])->expr;
    }
    return expr != NULL && expr->kind == TV_EXPR_COLUMN ? expr : NULL;
}

bool tv_expr_is_year(const TvExpr *expr)
{
    const TvExpr *column = tv_expr_base_column(expr);
    const char *type = column ? tv_expr_column(column)->declared_type : NULL;
    return type != NULL && g_ascii_strncasecmp(type, "year", strlen("year")) == 0;
}
