/* Ways to look through a bound plan. */
#pragma once

#include "sql/plan.h"

/* Returns whether to go on into what is inside `expr`. */
typedef bool (*TvExprVisitor)(const TvExpr *expr, void *data);
typedef void (*TvSelectVisitor)(const TvSelect *select, void *data);

/* Visits `expr` (which may be NULL), then its arguments, filter, ordering and window. It does not
 * enter subqueries; `tv_expr_walk_deep` does. */
void tv_expr_walk(const TvExpr *expr, TvExprVisitor visit, void *data);
void tv_expr_walk_deep(const TvExpr *expr, TvExprVisitor visit, void *data);
/* `tv_expr_walk` on each of the select's own clauses, its joins' conditions included. */
void tv_select_walk_exprs(const TvSelect *select, TvExprVisitor visit, void *data);
/* Visits `select`, then every select inside it: CTEs (where they are defined), the sides of set
 * operations, derived tables and subqueries. */
void tv_select_walk(const TvSelect *select, TvSelectVisitor visit, void *data);

/* Appends the terms of a condition that are joined by AND; none for NULL. */
void tv_expr_conjuncts(const TvExpr *condition, GPtrArray *conjuncts);
/* The conjuncts of a select's joins, then those of its WHERE. The caller frees the array. */
GPtrArray *tv_select_conjuncts(const TvSelect *select);
/* The keys of one of a select's grouping sets. The caller frees the array. */
GPtrArray *tv_select_set_keys(const TvSelect *select, unsigned set);
/* Whether `expr` says that columns of two different relations are equal: they are its `args`. */
bool tv_expr_is_equijoin(const TvExpr *expr);

/* The relations whose columns `expr` reads, each once: from inside its subqueries too, but not
 * those subqueries' own. The caller frees the array. */
GPtrArray *tv_expr_relations(const TvExpr *expr);
/* Whether there is an expression of this kind in `expr`, outside its subqueries. */
bool tv_expr_contains(const TvExpr *expr, TvExprKind kind);
/* The same computation on the same columns. Either may be NULL. */
bool tv_expr_equal(const TvExpr *left, const TvExpr *right);
/* The column of a table that `expr` plainly is, through any derived tables and CTEs; or NULL. */
const TvExpr *tv_expr_base_column(const TvExpr *expr);
/* Whether that column is declared as a YEAR. */
bool tv_expr_is_year(const TvExpr *expr);

static inline bool tv_expr_is_call(const TvExpr *expr, TvFunction function)
{
    return expr->kind == TV_EXPR_CALL && expr->function == function;
}

/* Whether it is a call, or an aggregate, that the plan knows only by this name. */
static inline bool tv_expr_is_named(const TvExpr *expr, const char *name)
{
    return expr->function == TV_FN_OTHER && expr->name != NULL &&
           g_ascii_strcasecmp(expr->name, name) == 0;
}

static inline const TvColumn *tv_expr_column(const TvExpr *column)
{
    return &column->relation->columns[column->column];
}

static inline TvKind tv_output_kind(const TvSelect *select, unsigned position)
{
    return ((const TvOutput *)select->outputs->pdata[position])->type.kind;
}
