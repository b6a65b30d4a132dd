/* Expressions as the nodes' SQL. On SQLite nodes our evaluator computes what SQLite would compute
 * otherwise than the source: all but plain comparisons, or for a SQLite source only the sums and
 * products of decimals, whose floats would have stray digits that depend on the layout. */
#include "cluster/planning.h"

bool tv_planner_evaluates(const TvPlanner *planner)
{
    return planner->nodes == TV_DIALECT_SQLITE && planner->census->dialect != TV_DIALECT_SQLITE;
}

void tv_planner_bind(TvPlanner *planner, const TvExpr *expr, const char *sql)
{
    TvBinding binding = {expr, sql};
    if (expr->kind != TV_EXPR_LITERAL)
        g_array_append_val(planner->bindings, binding);
}

/* A subquery's count(*) equals that of the select around it, but is another. */
static const char *bound_sql(const TvPlanner *planner, const TvExpr *expr)
{
    for (unsigned i = planner->bindings->len; i-- > 0;) {
        const TvBinding *binding = &g_array_index(planner->bindings, TvBinding, i);
        if (expr->kind == TV_EXPR_AGGREGATE ? binding->expr == expr
                                            : tv_expr_equal(binding->expr, expr))
            return binding->sql;
    }
    return NULL;
}

static bool adds_decimals(const TvExpr *expr)
{
    TvFunction function = expr->function;
    bool adds =
        expr->kind == TV_EXPR_AGGREGATE
            ? function >= TV_FN_SUM && function <= TV_FN_AVG
            : expr->kind == TV_EXPR_CALL && function >= TV_FN_ADD && function <= TV_FN_MULTIPLY;
    bool has_decimal = false;
    for (unsigned i = 0; adds && i < expr->arg_count; i++) {
        TvKind kind = expr->args[i]->type.kind;
        adds = kind == TV_DECIMAL || kind == TV_INTEGER;
        has_decimal |= kind == TV_DECIMAL;
    }
    return adds && has_decimal;
}

bool tv_planner_may_compute(const TvPlanner *planner, const TvExpr *expr)
{
    return tv_planner_evaluates(planner) ||
           (planner->nodes == TV_DIALECT_SQLITE && adds_decimals(expr));
}

static bool is_held(const TvExpr *expr, void *planner)
{
    return expr->kind == TV_EXPR_COLUMN || bound_sql(planner, expr) != NULL ||
           !tv_planner_may_compute(planner, expr);
}

/* A table's own decimals are numbers, which sort as they are. */
static bool needs_converting(const TvExpr *expr, TvDecimalForm form)
{
    if (form == TV_FORM_EQUATED || (form == TV_FORM_ORDERED && tv_expr_base_column(expr) != NULL))
        return false;
    return tv_computing_converts(expr, form);
}

static void write_held(GString *out, const TvExpr *expr, TvDecimalForm form, void *data)
{
    TvPlanner *planner = data;
    const char *sql = bound_sql(planner, expr);
    if (tv_planner_evaluates(planner) && needs_converting(expr, form))
        tv_computing_print_site(&planner->computing, out, expr, form, true);
    else if (sql != NULL)
        g_string_append(out, sql);
    else
        tv_computing_pass(&planner->computing, out, expr);
}

static bool write_expr(GString *out, const TvExpr *expr, void *data)
{
    TvPlanner *planner = data;
    TvComputing *computing = &planner->computing;
    if (tv_planner_evaluates(planner))
        return tv_computing_print(computing, out, expr);
    if (g_steal_pointer(&computing->passed) == expr)
        return false;
    tv_forms_unmark(&expr);
    if (is_held(expr, planner))
        write_held(out, expr, TV_FORM_ROUNDED, planner);
    else
        tv_computing_print_site(computing, out, expr, TV_FORM_ROUNDED, false);
    return true;
}

static bool write_substitute(GString *out, const void *original, const TvPlanner *planner)
{
    const char *sql = g_hash_table_lookup(planner->substitutes, original);
    if (sql != NULL)
        g_string_append_printf(out, "(%s)", sql);
    return sql != NULL;
}

static bool write_table(GString *out, const TvRelation *relation, void *planner)
{
    return write_substitute(out, relation, planner);
}

static bool write_subquery(GString *out, const TvSelect *select, void *planner)
{
    return write_substitute(out, select, planner);
}

static const TvSelect *mark_select(const TvSelect *select, void *data)
{
    TvPlanner *planner = data;
    return tv_planner_evaluates(planner) ? tv_forms_of_select(&planner->program->forms, select)
                                         : select;
}

void tv_planner_prepare_printing(TvPlanner *planner)
{
    planner->computing = (TvComputing){
        .printer = {.dialect = planner->nodes,
                    .expr = write_expr,
                    .table = write_table,
                    .subquery = write_subquery,
                    .select = mark_select,
                    .data = planner},
        .is_held = is_held,
        .print_held = write_held,
        .sites = &planner->program->sites,
        .forms = &planner->program->forms,
    };
}

static const char *keep(TvPlanner *planner, const GString *out)
{
    if (planner->error == NULL)
        planner->error = g_steal_pointer(&planner->computing.error);
    g_clear_error(&planner->computing.error);
    return tv_planner_copy(planner, out->str, out->len);
}

const char *tv_planner_print(TvPlanner *planner, const TvExpr *expr)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (planner->error == NULL)
        tv_print_expr(out, expr, &planner->computing.printer, &planner->error);
    return keep(planner, out);
}

const char *tv_planner_print_order(TvPlanner *planner, const GPtrArray *keys)
{
    g_autoptr(GString) out = g_string_new(keys->len > 0 ? " ORDER BY " : "");
    if (tv_planner_evaluates(planner))
        keys = tv_forms_mark_keys(&planner->program->forms, keys, TV_FORM_ORDERED);
    if (planner->error == NULL)
        tv_print_order(out, keys, &planner->computing.printer, &planner->error);
    return keep(planner, out);
}
