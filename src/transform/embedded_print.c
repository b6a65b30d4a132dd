/* Decides what SQLite computes and what we do, while the plan is printed. */
#include "sql/builtin.h"
#include "sql/print.h"
#include "sql/walk.h"
#include "transform/aggregate.h"
#include "transform/embedding.h"

typedef struct {
    TvEmbedded *embedded;
    TvPrinter printer;
    const TvExpr *passed; /* the one that the printer is to spell itself */
    GError *error;
} Printing;

/* Stands for `expr` in its exact form. A bound query has no parameters of its own. */
static TvExpr *exactly(const TvExpr *expr, TvArena *arena)
{
    TvExpr *mark = tv_arena_alloc(arena, sizeof *mark);
    *mark = (TvExpr){.kind = TV_EXPR_PARAMETER, .filter = (TvExpr *)expr};
    return mark;
}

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
        if (held.column == wanted.column && held.exact == wanted.exact)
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
                     expr->args[i]->kind != TV_EXPR_LITERAL;
        bool alike = kind == first || kind == TV_NULL || first == TV_NULL ||
                     (tv_kind_is_number(kind) && tv_kind_is_number(first));
        if (!alike || kind == TV_INTERVAL ||
            ((kind == TV_DECIMAL || first == TV_DECIMAL) && !joins))
            return false;
    }
    return true;
}

static bool find_rounding(const TvExpr *expr, void *data)
{
    bool *found = data;
    const TvSelect *select = expr->kind == TV_EXPR_COLUMN ? expr->relation->select : NULL;
    if (select != NULL && select->kind == TV_SELECT_PLAIN)
        tv_expr_walk_deep(((const TvOutput *)select->outputs->pdata[expr->column])->expr,
                          find_rounding, found);
    *found = *found || expr->function == TV_FN_DIVIDE || expr->function == TV_FN_AVG ||
             (expr->function >= TV_FN_POWER && expr->function <= TV_FN_LOG) ||
             (expr->function >= TV_FN_STDDEV_SAMP && expr->function <= TV_FN_VAR_POP);
    return !*found;
}

static int add_input(const TvExpr *expr, void *inputs)
{
    if (is_computable(expr))
        return -1;
    g_ptr_array_add(inputs, (TvExpr *)expr);
    return (int)((GPtrArray *)inputs)->len - 1;
}

static void print_site(Printing *printing, GString *out, const TvExpr *expr, bool exact)
{
    GPtrArray *sites = printing->embedded->sites;
    TvCallSite *site = g_new(TvCallSite, 1);
    bool is_scalar = is_computable(expr);
    *site = (TvCallSite){printing->embedded, expr, .exact = exact,
                         .inputs = is_scalar ? g_ptr_array_new() : tv_aggregate_inputs(expr)};
    g_autofree char *name = g_strdup_printf("transvase_%u", sites->len);
    g_ptr_array_add(sites, site);
    tv_expr_walk_deep(expr, find_rounding, &site->rounds);
    if (is_scalar && printing->error == NULL)
        site->formula = tv_formula_compile(expr, add_input, site->inputs, &printing->error);
    g_auto(TvArena) arena = {0};
    TvExpr call = {.kind = TV_EXPR_AGGREGATE,
                   .dialect = TV_DIALECT_SQLITE,
                   .function = TV_FN_OTHER,
                   .name = name,
                   .args = tv_arena_alloc(&arena, site->inputs->len * sizeof(TvExpr *)),
                   .arg_count = site->inputs->len,
                   .filter = expr->filter,
                   .window = expr->window};
    for (unsigned i = 0; i < call.arg_count; i++)
        call.args[i] = exactly(site->inputs->pdata[i], &arena);
    pass(printing, out, &call);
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

static bool print_expr(GString *out, const TvExpr *expr, void *data)
{
    Printing *printing = data;
    if (g_steal_pointer(&printing->passed) == expr)
        return false;
    bool is_marked = expr->kind == TV_EXPR_PARAMETER;
    expr = is_marked ? expr->filter : expr;
    bool exact = is_marked && expr->type.kind == TV_DECIMAL;
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table != NULL) {
        g_string_append_printf(out, "r%u.s%u", expr->relation->number,
                               hold_column(printing->embedded, expr->relation->table,
                                           (TvHeldColumn){expr->column, exact}));
    } else if (tv_expr_is_call(expr, TV_FN_RANDOM) && expr->dialect != TV_DIALECT_SQLITE) {
        g_string_append(out, "((random() & 9007199254740991) / 9007199254740992.0)");
    } else if (is_ours(expr)) {
        print_site(printing, out, expr, exact);
    } else {
        /* A function that we do not know may be one of SQLite's. */
        TvExpr copy = *expr;
        if (expr->function == TV_FN_OTHER || expr->function == TV_FN_COLLATE)
            copy.dialect = TV_DIALECT_SQLITE;
        pass(printing, out, &copy);
    }
    return true;
}

/* The result's decimals are exact, so its ORDER BY computes them again as numbers. */
static void mark_outputs(TvSelect *select, TvArena *arena)
{
    for (unsigned i = 0; i < select->order_by->len; i++) {
        TvSortKey *key = (void *)tv_arena_copy(arena, select->order_by->pdata[i], sizeof *key);
        key->output = key->expr->type.kind == TV_DECIMAL ? -1 : key->output;
        select->order_by->pdata[i] = key;
    }
    for (unsigned i = 0; i < select->outputs->len; i++) {
        TvOutput *output = (void *)tv_arena_copy(arena, select->outputs->pdata[i], sizeof *output);
        output->expr = exactly(output->expr, arena);
        select->outputs->pdata[i] = output;
    }
}

static GPtrArray *copy_list(const GPtrArray *list)
{
    return g_ptr_array_copy((GPtrArray *)list, NULL, NULL);
}

bool tv_embedded_print(TvEmbedded *embedded, GString *sql, GError **error)
{
    Printing printing = {
        embedded, {TV_DIALECT_SQLITE, .expr = print_expr, .table = print_table, .data = &printing}};
    TvSelect select = *embedded->plan->select;
    g_autoptr(GPtrArray) outputs = copy_list(select.outputs);
    g_autoptr(GPtrArray) order_by = copy_list(select.order_by);
    g_auto(TvArena) arena = {0};
    select.outputs = outputs;
    select.order_by = order_by;
    if (select.kind == TV_SELECT_PLAIN && !select.distinct)
        mark_outputs(&select, &arena);
    bool printed = tv_print_select(sql, &select, &printing.printer, error);
    if (printing.error == NULL)
        return printed;
    g_propagate_error(printed ? error : NULL, printing.error);
    return false;
}
