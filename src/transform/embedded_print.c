/* Decides what SQLite computes and what we do, while the plan is printed. */
#include <float.h>

#include "sql/builtin.h"
#include "sql/print.h"
#include "sql/walk.h"
#include "transform/aggregate.h"
#include "transform/embedded_forms.h"

typedef struct {
    TvEmbedded *embedded;
    TvPrinter printer;
    const TvExpr *passed; /* the one that the printer is to spell itself */
    TvForms forms;
    GError *error;
} Printing;

static unsigned hold_table(TvEmbedded *embedded, const TvTable *table)
{
    for (unsigned i = 0; i < embedded->tables->len; i++)
        if (((TvHeldTable *)embedded->tables->pdata[i])->table == table)
            return i;
    TvHeldTable held = {table, g_array_new(FALSE, FALSE, sizeof(TvHeldColumn))};
    g_ptr_array_add(embedded->tables, g_memdup2(&held, sizeof held));
    return embedded->tables->len - 1;
}

static unsigned hold_column(TvEmbedded *embedded, const TvTable *table, TvHeldColumn wanted)
{
    unsigned number = hold_table(embedded, table);
    GArray *columns = ((TvHeldTable *)embedded->tables->pdata[number])->columns;
    for (unsigned i = 0; i < columns->len; i++) {
        TvHeldColumn held = g_array_index(columns, TvHeldColumn, i);
        if (held.column == wanted.column && held.form == wanted.form)
            return i;
    }
    return g_array_append_val(columns, wanted)->len - 1;
}

static bool print_table(GString *out, const TvRelation *relation, void *data)
{
    if (relation->table != NULL)
        g_string_append_printf(out, "t%u",
                               hold_table(((Printing *)data)->embedded, relation->table));
    return relation->table != NULL;
}

static void pass(Printing *printing, GString *out, const TvExpr *expr)
{
    printing->passed = expr;
    tv_print_expr(out, expr, &printing->printer, printing->error ? NULL : &printing->error);
}

static bool is_computable(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_LITERAL ||
           (expr->kind == TV_EXPR_CALL && tv_builtin(expr->function)->help != NULL);
}

/* Logic and plain comparisons stay SQLite's, which plans its joins by them. */
static bool is_native(const TvExpr *expr)
{
    if (expr->kind == TV_EXPR_LITERAL)
        return expr->value.kind <= TV_INTEGER || expr->value.kind == TV_TEXT;
    if (expr->function <= TV_FN_NOT)
        return true;
    if (expr->function > TV_FN_IS_DISTINCT && expr->function != TV_FN_IN &&
        expr->function != TV_FN_BETWEEN)
        return false;
    TvKind first = expr->args[0]->type.kind;
    for (unsigned i = 1; i < expr->arg_count; i++) {
        TvKind kind = expr->args[i]->type.kind;
        bool joins = expr->function == TV_FN_EQUAL && expr->args[0]->kind != TV_EXPR_LITERAL &&
                     expr->args[i]->kind != TV_EXPR_LITERAL && kind != TV_FLOAT &&
                     first != TV_FLOAT;
        bool alike = kind == first || kind == TV_NULL || first == TV_NULL ||
                     (tv_kind_is_number(kind) && tv_kind_is_number(first));
        if (!alike || kind == TV_INTERVAL ||
            ((kind == TV_DECIMAL || first == TV_DECIMAL) && !joins))
            return false;
    }
    return true;
}

static int add_input(const TvExpr *expr, void *inputs)
{
    g_ptr_array_add(inputs, (TvExpr *)expr);
    return (int)((GPtrArray *)inputs)->len - 1;
}

static int add_uncomputable(const TvExpr *expr, void *inputs)
{
    return is_computable(expr) ? -1 : add_input(expr, inputs);
}

/* With `converts`, SQLite computes `expr`, and the function only gives it its form. */
static void print_site(Printing *printing, GString *out, const TvExpr *expr, TvDecimalForm form,
                       bool converts)
{
    GPtrArray *sites = printing->embedded->sites;
    TvCallSite *site = g_new(TvCallSite, 1);
    bool is_scalar = converts || is_computable(expr);
    *site = (TvCallSite){printing->embedded, expr, .form = form,
                         .inputs = is_scalar ? g_ptr_array_new() : tv_aggregate_inputs(expr)};
    g_autofree char *name = g_strdup_printf("transvase_%u", sites->len);
    g_ptr_array_add(sites, site);
    if (is_scalar && printing->error == NULL)
        site->formula = tv_formula_compile(expr, converts ? add_input : add_uncomputable,
                                           site->inputs, &printing->error);
    TvForms *forms = &printing->forms;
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
    pass(printing, out, tv_forms_of_call(forms, &call, form));
}

static bool is_ours(const TvExpr *expr)
{
    TvFunction function = expr->function;
    if (is_computable(expr))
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

/* Whether what SQLite makes of `expr` may be in another form than the one that is wanted. */
static bool needs_converting(const TvExpr *expr, TvDecimalForm form)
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

static void print_in_form(Printing *printing, GString *out, const TvExpr *expr, TvDecimalForm form)
{
    const TvRelation *relation = expr->kind == TV_EXPR_COLUMN ? expr->relation : NULL;
    if (relation != NULL && relation->table != NULL) {
        g_string_append_printf(
            out, "r%u.s%u", relation->number,
            hold_column(printing->embedded, relation->table, (TvHeldColumn){expr->column, form}));
    } else if (relation != NULL && form == TV_FORM_EXACT &&
               tv_forms_are_doubled(relation->select)) {
        g_string_append_printf(out, "r%u.c%u", relation->number,
                               relation->select->outputs->len + expr->column);
    } else if (tv_expr_is_call(expr, TV_FN_RANDOM) && expr->dialect != TV_DIALECT_SQLITE) {
        g_string_append(out, "((random() & 9007199254740991) / 9007199254740992.0)");
    } else if (is_short_number(expr) && form == TV_FORM_NUMBER) {
        /* A frame's offset must be a constant. */
        pass(printing, out, expr);
    } else if (is_ours(expr) || needs_converting(expr, form)) {
        print_site(printing, out, expr, form, !is_ours(expr));
    } else {
        TvExpr *call = tv_forms_of_call(&printing->forms, expr, form);
        /* A function that we do not know may be one of SQLite's. */
        if (expr->function == TV_FN_OTHER || expr->function == TV_FN_COLLATE)
            call->dialect = TV_DIALECT_SQLITE;
        pass(printing, out, call);
    }
}

static bool print_expr(GString *out, const TvExpr *expr, void *data)
{
    Printing *printing = data;
    if (g_steal_pointer(&printing->passed) == expr)
        return false;
    TvDecimalForm form = tv_forms_unmark(&expr);
    print_in_form(printing, out, expr, form);
    if (form == TV_FORM_ORDERED)
        g_string_append(out, " COLLATE " TV_DECIMAL_COLLATION);
    return true;
}

static const TvSelect *mark_select(const TvSelect *select, void *printing)
{
    return tv_forms_of_select(&((Printing *)printing)->forms, select);
}

bool tv_embedded_print(TvEmbedded *embedded, GString *sql, GError **error)
{
    Printing printing = {embedded,
                         {TV_DIALECT_SQLITE, .expr = print_expr, .table = print_table,
                          .data = &printing, .select = mark_select},
                         .forms = {embedded->plan}};
    bool printed = tv_print_select(sql, embedded->plan->select, &printing.printer, error);
    tv_forms_clear(&printing.forms);
    if (printing.error == NULL)
        return printed;
    g_propagate_error(printed ? error : NULL, printing.error);
    return false;
}
