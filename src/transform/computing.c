#include "transform/computing.h"

#include "sql/builtin.h"
#include "sql/walk.h"
#include "transform/aggregate.h"
#include "transform/shortcuts.h"

#include <float.h>

void tv_computing_pass(TvComputing *computing, GString *out, const TvExpr *expr)
{
    computing->passed = expr;
    tv_print_expr(out, expr, &computing->printer, computing->error ? NULL : &computing->error);
}

bool tv_computing_can(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_LITERAL ||
           (expr->kind == TV_EXPR_CALL && tv_builtin(expr->function)->help != NULL);
}

bool tv_compares_json(const TvExpr *call)
{
    return (tv_function_compares(call->function) || call->function == TV_FN_NULLIF) &&
           call->args[0]->type.kind == TV_JSON;
}

static bool has_collated_argument(const TvExpr *call)
{
    if (call->kind == TV_EXPR_CALL && tv_compares_json(call))
        return true;
    for (unsigned i = 0; i < call->arg_count; i++) {
        const TvExpr *column = tv_expr_base_column(call->args[i]);
        if (tv_expr_is_call(call->args[i], TV_FN_COLLATE) ||
            (column != NULL && tv_expr_column(column)->collation != NULL))
            return true;
    }
    return false;
}

/* Logic and plain comparisons stay SQLite's, which plans its joins by them. */
static bool is_native(const TvExpr *expr)
{
    if (expr->kind == TV_EXPR_LITERAL)
        return expr->value.kind <= TV_INTEGER || expr->value.kind == TV_TEXT;
    if (expr->function <= TV_FN_NOT)
        return true;
    if (expr->function > TV_FN_IS_DISTINCT && expr->function != TV_FN_IN &&
        expr->function != TV_FN_BETWEEN &&
        !(expr->function == TV_FN_NULLIF && has_collated_argument(expr)))
        return false;
    TvKind first = expr->args[0]->type.kind;
    for (unsigned i = 1; i < expr->arg_count; i++) {
        TvKind kind = expr->args[i]->type.kind;
        bool joins = expr->function == TV_FN_EQUAL && expr->args[0]->kind != TV_EXPR_LITERAL &&
                     expr->args[i]->kind != TV_EXPR_LITERAL && kind != TV_FLOAT &&
                     first != TV_FLOAT;
        bool alike = kind == first || (first == TV_JSON && kind == TV_TEXT) || kind == TV_NULL ||
                     first == TV_NULL || (tv_kind_is_number(kind) && tv_kind_is_number(first));
        if (!alike || kind == TV_INTERVAL ||
            ((kind == TV_DECIMAL || first == TV_DECIMAL) && !joins))
            return false;
    }
    return true;
}

typedef struct {
    const TvComputing *computing;
    GPtrArray *inputs;
    bool takes_all;
} Slots;

static int add_input(const TvExpr *expr, void *data)
{
    const Slots *slots = data;
    const TvComputing *computing = slots->computing;
    /* Only SQLite compares under a collation, so it does even inside a formula of ours. */
    if (!slots->takes_all && tv_computing_can(expr) &&
        !(has_collated_argument(expr) && is_native(expr)) &&
        !computing->is_held(expr, computing->printer.data))
        return -1;
    g_ptr_array_add(slots->inputs, (TvExpr *)expr);
    return (int)slots->inputs->len - 1;
}

void tv_computing_print_site(TvComputing *computing, GString *out, const TvExpr *expr,
                             TvDecimalForm form, bool converts)
{
    GPtrArray *sites = computing->sites->list;
    TvCallSite *site = g_new(TvCallSite, 1);
    bool is_scalar = converts || tv_computing_can(expr);
    *site = (TvCallSite){computing->sites, expr, .form = form,
                         .inputs = is_scalar ? g_ptr_array_new() : tv_aggregate_inputs(expr)};
    g_autofree char *name = g_strdup_printf("transvase_%u", sites->len);
    g_ptr_array_add(sites, site);
    if (is_scalar && computing->error == NULL)
        site->formula = tv_formula_compile(
            expr, add_input, &(Slots){computing, site->inputs, converts}, &computing->error);
    TvForms *forms = computing->forms;
    TvExpr call = {.kind = TV_EXPR_AGGREGATE,
                   .dialect = TV_DIALECT_SQLITE,
                   .function = TV_FN_OTHER,
                   .name = name,
                   .args = tv_arena_alloc(&forms->arena, site->inputs->len * sizeof(TvExpr *)),
                   .arg_count = site->inputs->len,
                   .filter = is_scalar ? NULL : expr->filter,
                   .window = is_scalar ? NULL : expr->window};
    for (unsigned i = 0; i < call.arg_count; i++)
        call.args[i] = tv_forms_mark(forms, site->inputs->pdata[i], TV_FORM_EXACT);
    tv_computing_pass(computing, out, tv_forms_of_call(forms, &call, form));
}

static bool is_ours(const TvExpr *expr)
{
    TvFunction function = expr->function;
    if (tv_computing_can(expr))
        return !is_native(expr);
    if (expr->kind != TV_EXPR_AGGREGATE && expr->kind != TV_EXPR_WINDOW)
        return false;
    if (function == TV_FN_MIN || function == TV_FN_MAX || function == TV_FN_COUNT)
        /* In SQLite's dialect, its own MIN and MAX choose the row of the bare columns. */
        return expr->window == NULL && expr->arg_count > 0 && expr->dialect != TV_DIALECT_SQLITE &&
               expr->args[0]->type.kind == TV_DECIMAL;
    return (function >= TV_FN_SUM && function <= TV_FN_ARRAY_AGG) ||
           (function >= TV_FN_STDDEV_SAMP && function <= TV_FN_VAR_POP);
}

bool tv_computing_converts(const TvExpr *expr, TvDecimalForm form)
{
    if (expr->type.kind != TV_DECIMAL)
        return form == TV_FORM_ORDERED;
    if (form == TV_FORM_EQUATED)
        return expr->function == TV_FN_MIN || expr->function == TV_FN_MAX;
    return form != TV_FORM_EXACT;
}

static bool is_short_number(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_LITERAL && expr->value.kind == TV_DECIMAL &&
           expr->value.length <= DBL_DIG;
}

static void print_in_form(TvComputing *computing, GString *out, const TvExpr *expr,
                          TvDecimalForm form)
{
    if (computing->is_held(expr, computing->printer.data)) {
        computing->print_held(out, expr, form, computing->printer.data);
    } else if (tv_expr_is_call(expr, TV_FN_RANDOM) && expr->dialect != TV_DIALECT_SQLITE) {
        g_string_append(out, "((random() & 9007199254740991) / 9007199254740992.0)");
    } else if (expr->kind == TV_EXPR_AGGREGATE && expr->function == TV_FN_OTHER &&
               tv_orders_within_group(expr->name)) {
        tv_fail_at(computing->error ? NULL : &computing->error, expr->at,
                   "%s is supported only in a query that PostgreSQL runs itself", expr->name);
    } else if (is_short_number(expr) && form == TV_FORM_NUMBER) {
        /* A frame's offset must be a constant. */
        tv_computing_pass(computing, out, expr);
    } else if (is_ours(expr) || tv_computing_converts(expr, form)) {
        tv_computing_print_site(computing, out, expr, form, !is_ours(expr));
    } else {
        TvExpr *call = tv_forms_of_call(computing->forms, expr, form);
        /* A function that we do not know may be one of SQLite's. */
        if (expr->function == TV_FN_OTHER || expr->function == TV_FN_COLLATE)
            call->dialect = TV_DIALECT_SQLITE;
        tv_computing_pass(computing, out, call);
    }
}

bool tv_computing_print(TvComputing *computing, GString *out, const TvExpr *expr)
{
    if (g_steal_pointer(&computing->passed) == expr)
        return false;
    TvDecimalForm form = tv_forms_unmark(&expr);
    print_in_form(computing, out, expr, form);
    if (form == TV_FORM_ORDERED)
        g_string_append(out, " COLLATE " TV_DECIMAL_COLLATION);
    return true;
}
