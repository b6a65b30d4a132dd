#include "sql/formula.h"

#include "model/value_text.h"
#include "sql/builtin.h"
#include "sql/walk.h"

enum { MOST_STACK_ARGUMENTS = 8, MOST_SHOWN_COLUMNS = 6 };

struct TvFormula {
    TvStep root;
    const TvExpr *expr;
    TvPlan *plan; /* where it has its own */
    TvColumns slots;
    GPtrArray *inputs;  /* TvExpr *: what each of `slots` holds */
    GPtrArray *regexps; /* owned */
    TvArena arena;
    TvSlotOf slot_of;
    void *data;
};

TvValue tv_run_fail(TvRun *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (run->error == NULL)
        run->error = g_error_new_valist(TV_ERROR, TV_ERROR_INPUT, format, arguments);
    va_end(arguments);
    return tv_null();
}

TvValue tv_run_reject(TvRun *run, TvValue value, const char *what)
{
    g_autofree char *shown = tv_values_describe(&value, 1);
    return tv_run_fail(run, "%s %s", shown, what);
}

char *tv_run_reserve(TvRun *run, uint64_t size)
{
    if (size <= TV_MOST_VALUE_BYTES)
        return tv_arena_reserve(run->arena, size + 1);
    tv_run_fail(run, "the text would be longer than 1 GiB");
    return NULL;
}

static TvValue run_function(const TvStep *step, TvRun *run)
{
    TvValue few[MOST_STACK_ARGUMENTS];
    TvValue *args = step->count <= MOST_STACK_ARGUMENTS
                        ? few
                        : tv_arena_alloc(run->arena, step->count * sizeof *args);
    for (unsigned i = 0; i < step->count; i++) {
        const TvStep *arg = &step->args[i];
        args[i] = tv_step_value(arg, run);
        if (G_LIKELY(arg->ready >> args[i].kind & 1))
            continue;
        args[i] = tv_run_convert(run, args[i], arg->wanted);
        if (args[i].kind == TV_NULL && g_ascii_islower(arg->wanted))
            return args[i];
    }
    return step->compute(step, run, args);
}

static TvRunner choose_runner(TvStep *step)
{
    if (step->compute != NULL)
        return run_function;
    return step->function >= TV_FN_ADD ? tv_run_arithmetic : tv_logic_runner(step);
}

static bool refuse(const TvExpr *expr, GError **error)
{
    if (expr->kind == TV_EXPR_CALL && expr->function == TV_FN_OTHER) {
        tv_fail_at(error, expr->at, "there is no function \"%s\"", expr->name);
        return tv_builtin_suggest(error, expr->name);
    }
    return tv_fail_at(error, expr->at, "%s cannot be computed from one row",
                      expr->select != NULL              ? "a subquery"
                      : expr->kind == TV_EXPR_PARAMETER ? "a parameter"
                                                        : tv_function_name(expr->function));
}

/* A constant that fails is left for the rows, since CASE may never reach it. So is one that
 * hides places, since only a run knows those. */
static void fold(TvFormula *formula, TvStep *step)
{
    for (unsigned i = 0; i < step->count; i++)
        if (!tv_step_is_constant(&step->args[i]))
            return;
    TvRun run = {.arena = &formula->arena};
    step->constant = step->run(step, &run);
    if (run.error == NULL && run.hidden == NULL)
        step->run = NULL;
    g_clear_error(&run.error);
}

static bool compile(TvFormula *formula, const TvExpr *expr, TvStep *step, GError **error);

/* a || b || c is one step, so that its bytes are copied once. */
static void list_arguments(const TvFormula *formula, const TvExpr *call, GPtrArray *args)
{
    for (unsigned i = 0; i < call->arg_count; i++) {
        TvExpr *arg = call->args[i];
        if (call->function == TV_FN_CONCAT && tv_expr_is_call(arg, TV_FN_CONCAT) &&
            (formula->slot_of == NULL || formula->slot_of(arg, formula->data) < 0))
            list_arguments(formula, arg, args);
        else
            g_ptr_array_add(args, arg);
    }
}

static bool compile_call(TvFormula *formula, const TvExpr *call, TvStep *step, GError **error)
{
    const TvBuiltin *builtin = tv_builtin(call->function);
    if (call->kind != TV_EXPR_CALL || builtin->help == NULL)
        return refuse(call, error);
    g_autoptr(GPtrArray) args = g_ptr_array_new();
    list_arguments(formula, call, args);
    step->compute = builtin->compute;
    step->count = args->len;
    step->args = tv_arena_alloc(&formula->arena, args->len * sizeof *step->args);
    for (unsigned i = 0; i < args->len; i++) {
        TvStep *arg = &step->args[i];
        if (!compile(formula, args->pdata[i], arg, error))
            return false;
        arg->wanted = tv_builtin_parameter(builtin, i);
        arg->ready = tv_kinds_ready_for(arg->wanted);
    }
    const TvStep *unit = step->count > 1 ? &step->args[call->function == TV_FN_INTERVAL] : NULL;
    step->unit = unit != NULL && tv_step_is_constant(unit) && unit->constant.kind == TV_TEXT
                     ? tv_time_unit(unit->constant.bytes, unit->constant.length)
                     : TV_UNIT_UNKNOWN;
    if (step->compute == tv_fn_regexp && !tv_regexp_prepare(step, error))
        return tv_error_locate(error, call->args[1]->at);
    if (step->regexp != NULL)
        g_ptr_array_add(formula->regexps, step->regexp);
    step->run = choose_runner(step);
    fold(formula, step);
    return true;
}

static bool compile(TvFormula *formula, const TvExpr *expr, TvStep *step, GError **error)
{
    *step = (TvStep){.slot = formula->slot_of               ? formula->slot_of(expr, formula->data)
                             : expr->kind == TV_EXPR_COLUMN ? (int)expr->column
                                                            : -1,
                     .constant = expr->value,
                     .function = expr->function,
                     .dialect = expr->dialect,
                     .type = expr->type};
    if (step->slot >= 0 && !tv_columns_contain(formula->slots, (unsigned)step->slot)) {
        tv_columns_add(&formula->slots, (unsigned)step->slot);
        g_ptr_array_add(formula->inputs, (TvExpr *)expr);
    }
    if (step->slot >= 0 || expr->kind == TV_EXPR_LITERAL)
        return true;
    if (expr->kind == TV_EXPR_COLUMN)
        return tv_fail_at(error, expr->at, "column \"%s\" cannot be read here", expr->name);
    return compile_call(formula, expr, step, error);
}

TvFormula *tv_formula_compile(const TvExpr *expr, TvSlotOf slot_of, void *data, GError **error)
{
    g_autoptr(TvFormula) formula = g_new(TvFormula, 1);
    *formula = (TvFormula){.expr = expr,
                           .inputs = g_ptr_array_new(),
                           .regexps = g_ptr_array_new_with_free_func(tv_regexp_free),
                           .slot_of = slot_of,
                           .data = data};
    return compile(formula, expr, &formula->root, error) ? g_steal_pointer(&formula) : NULL;
}

TvFormula *tv_formula_new(const char *text, TvPosition at, const TvTable *table, GError **error)
{
    g_autoptr(TvPlan) plan = tv_plan_new_expression(text, at, table, error);
    TvFormula *formula = plan ? tv_formula_compile(plan->expr, NULL, NULL, error) : NULL;
    if (formula != NULL)
        formula->plan = g_steal_pointer(&plan);
    return formula;
}

void tv_formula_free(TvFormula *formula)
{
    g_clear_pointer(&formula->plan, tv_plan_free);
    tv_columns_clear(&formula->slots);
    g_ptr_array_unref(formula->inputs);
    g_ptr_array_unref(formula->regexps);
    tv_arena_clear(&formula->arena);
    g_free(formula);
}

const TvExpr *tv_formula_expr(const TvFormula *formula)
{
    return formula->expr;
}

TvType tv_formula_type(const TvFormula *formula)
{
    TvType type = formula->expr->type;
    return type.kind == TV_TEXT ? (TvType){TV_TEXT} : type;
}

TvColumns tv_formula_slots(const TvFormula *formula)
{
    return formula->slots;
}

bool tv_formula_check_condition(const TvFormula *formula, GError **error)
{
    TvKind kind = formula->expr->type.kind;
    if (kind == TV_BOOLEAN || kind == TV_NULL || kind == TV_INTEGER)
        return true;
    tv_fail_at(error, formula->expr->at,
               "a condition must be true or false, but this is of type %s", tv_kind_name(kind));
    return tv_error_hint(error, "compare it with something, or add IS NOT NULL");
}

static bool report(const TvFormula *formula, TvRun *run, GError **error)
{
    g_autoptr(GString) message = g_string_new(run->error->message);
    for (unsigned i = 0; i < MIN(formula->slots.count, MOST_SHOWN_COLUMNS); i++) {
        const TvExpr *input = formula->inputs->pdata[i];
        g_autofree char *shown = tv_values_describe(&run->row[formula->slots.at[i]], 1);
        g_string_append_printf(message, "%s%s = %s", i == 0 ? ", where " : ", ",
                               input->name ? input->name : "a value", shown);
    }
    g_clear_error(&run->error);
    return tv_fail_at(error, formula->expr->at, "%s", message->str);
}

bool tv_formula_eval(const TvFormula *formula, const TvValue *row, TvArena *arena, TvValue *result,
                     GError **error)
{
    TvRun run = {.row = row, .arena = arena};
    TvValue value = tv_step_value(&formula->root, &run);
    if (G_UNLIKELY(run.error != NULL))
        return report(formula, &run, error);
    *result = value;
    return true;
}

bool tv_formula_test(const TvFormula *formula, const TvValue *row, TvArena *arena, TvValue *result,
                     GError **error)
{
    TvRun run = {.row = row, .arena = arena};
    TvValue value = tv_step_value(&formula->root, &run);
    if (value.kind > TV_BOOLEAN)
        value = tv_run_convert(&run, value, 'b');
    if (G_UNLIKELY(run.error != NULL))
        return report(formula, &run, error);
    *result = value;
    return true;
}

size_t tv_formula_eval_batch(const TvFormula *formula, const TvBatch *batch, TvArena *arena,
                             TvValue *results, size_t stride, GError **error)
{
    TvRun run = {.row = batch->values, .arena = arena};
    for (size_t row = 0; row < batch->rows; row++, run.row += batch->width) {
        run.hidden = NULL;
        TvValue value = tv_step_value(&formula->root, &run);
        if (G_UNLIKELY(run.error != NULL)) {
            report(formula, &run, error);
            return row;
        }
        results[row * stride] = value;
    }
    return batch->rows;
}
