/* SQL text for the planner. */
#include "cluster/planning.h"

const char *tv_planner_format(TvPlanner *planner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return tv_planner_copy(planner, text, strlen(text));
}

GPtrArray *tv_planner_list(TvPlanner *planner)
{
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(planner->lists, list);
    return list;
}

void *tv_planner_copy(TvPlanner *planner, const void *bytes, size_t size)
{
    return tv_arena_copy(&planner->program->arena, bytes, size);
}

TvExpr *tv_planner_column(TvPlanner *planner, const TvRelation *relation, unsigned column)
{
    TvExpr expr = {
        .kind = TV_EXPR_COLUMN,
        .type = relation->columns[column].type,
        .name = relation->columns[column].name,
        .relation = (TvRelation *)relation,
        .column = column,
    };
    return tv_planner_copy(planner, &expr, sizeof expr);
}

void tv_planner_refuse(TvPlanner *planner, TvPosition at, const char *what)
{
    if (planner->error == NULL)
        tv_fail_at(&planner->error, at, "%s cannot be planned across ranks", what);
}

const char *tv_planner_print_terms(TvPlanner *planner, const GPtrArray *terms)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (unsigned i = 0; i < terms->len; i++) {
        const TvExpr *term = terms->pdata[i];
        /* A bare literal would be taken for a position. */
        bool is_literal = term->kind == TV_EXPR_LITERAL;
        g_string_append_printf(out, "%s%s%s%s", i > 0 ? ", " : "", is_literal ? "coalesce(" : "",
                               tv_planner_print(planner, term), is_literal ? ", NULL)" : "");
    }
    return tv_planner_copy(planner, out->str, out->len);
}

const char *tv_planner_print_select(TvPlanner *planner, const char *words, const GPtrArray *columns,
                                    const TvFragment *fragment)
{
    g_autoptr(GString) out = g_string_new(words);
    for (unsigned i = 0; i < columns->len; i++)
        g_string_append_printf(out, "%s %s AS c%u", i > 0 ? "," : "",
                               tv_planner_print(planner, columns->pdata[i]), i);
    return tv_planner_format(
        planner, "%s FROM %s%s%s%s", out->str, fragment->from, fragment->where ? " WHERE " : "",
        fragment->where ? fragment->where : "", fragment->grouping ? fragment->grouping : "");
}

const char *tv_planner_and(TvPlanner *planner, const char *left, const char *right)
{
    if (left == NULL || right == NULL)
        return left != NULL ? left : right;
    return tv_planner_format(planner, "%s AND %s", left, right);
}

int tv_exprs_find(const GPtrArray *exprs, const TvExpr *expr)
{
    for (unsigned i = 0; i < exprs->len; i++)
        if (tv_expr_equal(exprs->pdata[i], expr))
            return (int)i;
    return -1;
}

void tv_exprs_add_new(GPtrArray *exprs, const TvExpr *expr)
{
    if (tv_exprs_find(exprs, expr) < 0)
        g_ptr_array_add(exprs, (TvExpr *)expr);
}
