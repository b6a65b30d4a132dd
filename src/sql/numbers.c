/* Arithmetic, and the functions of numbers. */
#include "sql/step.h"

#include "model/value_text.h"

#include <math.h>

enum { MYSQL_EXTRA_PLACES = 4, MYSQL_WORD = 9, MOST_PLACES = 2000 };

static TvValue divided_by_zero(const TvStep *step, TvRun *run)
{
    return step->dialect == TV_DIALECT_POSTGRESQL ? tv_run_fail(run, "division by zero")
                                                  : tv_null();
}

static TvValue overflowed(TvRun *run)
{
    return tv_run_fail(run, "the result is too large for a 64-bit integer");
}

static inline TvValue compute_integers(const TvStep *step, TvRun *run, int64_t left, int64_t right)
{
    int64_t result = 0;
    switch (step->function) {
    case TV_FN_ADD:
        return __builtin_add_overflow(left, right, &result) ? overflowed(run) : tv_integer(result);
    case TV_FN_SUBTRACT:
        return __builtin_sub_overflow(left, right, &result) ? overflowed(run) : tv_integer(result);
    case TV_FN_MULTIPLY:
        return __builtin_mul_overflow(left, right, &result) ? overflowed(run) : tv_integer(result);
    default:
        if (right == 0)
            return divided_by_zero(step, run);
        if (step->function == TV_FN_MODULO)
            return tv_integer(right == -1 ? 0 : left % right);
        return right == -1 && left == INT64_MIN ? overflowed(run) : tv_integer(left / right);
    }
}

static TvValue compute_floats(const TvStep *step, TvRun *run, double left, double right)
{
    TvFunction function = step->function;
    if (function >= TV_FN_DIVIDE && right == 0)
        return divided_by_zero(step, run);
    double result = function == TV_FN_ADD        ? left + right
                    : function == TV_FN_SUBTRACT ? left - right
                    : function == TV_FN_MULTIPLY ? left * right
                    : function == TV_FN_MODULO   ? fmod(left, right)
                                                 : left / right;
    if (isinf(result) && isfinite(left) && isfinite(right))
        return tv_run_fail(run, "the result is too large for a float");
    if (function == TV_FN_INTEGER_DIVIDE)
        return tv_run_cast(run, tv_float(trunc(result)), (TvType){TV_INTEGER});
    return tv_float(result);
}

static unsigned whole_words(unsigned places)
{
    return (places + MYSQL_WORD - 1) / MYSQL_WORD * MYSQL_WORD;
}

/* MySQL computes whole words of nine places. */
static TvValue mysql_quotient(TvValue left, TvValue right, TvArena *arena)
{
    unsigned one = tv_decimal_scale(left);
    unsigned other = tv_decimal_scale(right);
    unsigned places =
        MAX(whole_words(one) + whole_words(other), whole_words(one + other + MYSQL_EXTRA_PLACES));
    return tv_decimal_divide_to(left, right, places, TV_ROUND_TO_ZERO, arena);
}

static TvValue compute_decimals(const TvStep *step, TvRun *run, TvValue left, TvValue right)
{
    if ((uint64_t)left.length + right.length > TV_MOST_DECIMAL_DIGITS)
        return tv_run_fail(run, "the numbers have more than %d digits", TV_MOST_DECIMAL_DIGITS);
    if (step->function >= TV_FN_DIVIDE && tv_decimal_sign(right) == 0)
        return divided_by_zero(step, run);
    switch (step->function) {
    case TV_FN_ADD:
        return tv_decimal_add(left, right, run->arena);
    case TV_FN_SUBTRACT:
        return tv_decimal_subtract(left, right, run->arena);
    case TV_FN_MULTIPLY:
        return tv_decimal_multiply(left, right, run->arena);
    case TV_FN_MODULO:
        return tv_decimal_modulo(left, right, run->arena);
    case TV_FN_INTEGER_DIVIDE:
        return tv_run_cast(run, tv_decimal_divide_to(left, right, 0, TV_ROUND_TO_ZERO, run->arena),
                           (TvType){TV_INTEGER});
    default:
        return step->dialect == TV_DIALECT_MYSQL ? mysql_quotient(left, right, run->arena)
                                                 : tv_decimal_divide(left, right, run->arena);
    }
}

/* Computes with the operands' hidden places, and hides those that the result does not show. */
static TvValue compute_as_mysql(const TvStep *step, TvRun *run, TvValue left, TvValue right)
{
    TvValue result =
        compute_decimals(step, run, tv_run_unrounded(run, left), tv_run_unrounded(run, right));
    unsigned one = tv_decimal_scale(left);
    unsigned other = tv_decimal_scale(right);
    unsigned places = step->function == TV_FN_DIVIDE     ? one + MYSQL_EXTRA_PLACES
                      : step->function == TV_FN_MULTIPLY ? one + other
                                                         : MAX(one, other);
    if (tv_decimal_scale(result) <= places)
        return result;
    TvValue shown = tv_decimal_round(result, (int)places, TV_ROUND_HALF_AWAY, run->arena);
    TvHidden *hidden = tv_arena_alloc(run->arena, sizeof *hidden);
    *hidden = (TvHidden){shown.bytes, result, run->hidden};
    run->hidden = hidden;
    return shown;
}

static bool is_time(TvValue value)
{
    return tv_kind_is_moment(value.kind) || value.kind == TV_INTERVAL;
}

static TvValue as_number(TvRun *run, TvValue value)
{
    return tv_kind_is_number(value.kind) ? value : tv_run_convert(run, value, 'n');
}

static TvValue compute_mixed(const TvStep *step, TvRun *run, TvValue left, TvValue right)
{
    if (left.kind == TV_NULL || right.kind == TV_NULL)
        return tv_null();
    if (is_time(left) || is_time(right))
        return tv_run_time_arithmetic(step, run, left, right);
    left = as_number(run, left);
    right = as_number(run, right);
    if (left.kind == TV_NULL || right.kind == TV_NULL)
        return tv_null();
    if (left.kind == TV_FLOAT || right.kind == TV_FLOAT || step->type.kind == TV_FLOAT)
        return compute_floats(step, run, tv_number_to_double(tv_run_unrounded(run, left)),
                              tv_number_to_double(tv_run_unrounded(run, right)));
    if (left.kind == TV_INTEGER && right.kind == TV_INTEGER && step->type.kind != TV_DECIMAL)
        return compute_integers(step, run, left.integer, right.integer);
    return step->dialect == TV_DIALECT_MYSQL ? compute_as_mysql(step, run, left, right)
                                             : compute_decimals(step, run, left, right);
}

TvValue tv_run_arithmetic(const TvStep *step, TvRun *run)
{
    TvValue left = tv_step_value(&step->args[0], run);
    TvValue right = tv_step_value(&step->args[1], run);
    if (left.kind == TV_INTEGER && right.kind == TV_INTEGER && step->type.kind == TV_INTEGER)
        return compute_integers(step, run, left.integer, right.integer);
    return compute_mixed(step, run, left, right);
}

TV_COMPUTE(tv_fn_negate)
{
    if (args[0].kind == TV_FLOAT)
        return tv_float(-args[0].real);
    TvStep product = {.function = TV_FN_MULTIPLY, .dialect = step->dialect, .type = step->type};
    return compute_mixed(&product, run, args[0], tv_integer(-1));
}

static int sign_of(TvValue number)
{
    return number.kind == TV_FLOAT ? (number.real > 0) - (number.real < 0)
                                   : tv_decimal_sign(number);
}

TV_COMPUTE(tv_fn_abs)
{
    return sign_of(tv_run_unrounded(run, args[0])) < 0 ? tv_fn_negate(step, run, args) : args[0];
}

TV_COMPUTE(tv_fn_sign)
{
    return tv_integer(sign_of(tv_run_unrounded(run, args[0])));
}

/* A float is rounded as the digits that it shows, so that round(2.675, 2) is 2.68. */
TV_COMPUTE(tv_fn_round)
{
    TvRounding rounding = (TvRounding)(step->function - TV_FN_ROUND);
    int places = step->count > 1 ? (int)CLAMP(args[1].integer, -MOST_PLACES, MOST_PLACES) : 0;
    TvValue number = tv_run_unrounded(run, args[0]);
    if (number.kind == TV_FLOAT && (places == 0 || !isfinite(number.real))) {
        static double (*const whole[])(double) = {round, trunc, floor, ceil};
        return tv_float(whole[rounding](number.real));
    }
    if (number.kind == TV_FLOAT)
        tv_value_convert(&number, TV_DECIMAL, run->arena, &number);
    if (number.kind == TV_DECIMAL || places < 0)
        number = tv_decimal_round(number, places, rounding, run->arena);
    return tv_run_cast(run, number,
                       (TvType){step->type.kind == TV_FLOAT ? TV_FLOAT : args[0].kind});
}

TV_COMPUTE(tv_fn_bits)
{
    return tv_integer(step->function == TV_FN_BIT_AND ? args[0].integer & args[1].integer
                                                      : args[0].integer | args[1].integer);
}

static double compute_real(TvFunction function, const TvValue *args)
{
    static double (*const plain[])(double) = {sqrt, exp, log,  log10, NULL, sin,
                                              cos,  tan, asin, acos,  atan};
    switch (function) {
    case TV_FN_POWER:
        return pow(args[0].real, args[1].real);
    case TV_FN_LOG:
        return log2(args[1].real) / log2(args[0].real);
    case TV_FN_ATAN2:
        return atan2(args[0].real, args[1].real);
    case TV_FN_RADIANS:
        return args[0].real * (G_PI / 180);
    case TV_FN_DEGREES:
        return args[0].real / (G_PI / 180);
    case TV_FN_PI:
        return G_PI;
    default:
        return plain[function - TV_FN_SQRT](args[0].real);
    }
}

TV_COMPUTE(tv_fn_math)
{
    double result = compute_real(step->function, args);
    if (isfinite(result) || !isfinite(args[0].real))
        return tv_float(result);
    if (step->dialect != TV_DIALECT_POSTGRESQL)
        return tv_null();
    return tv_run_fail(run, "%s() has no finite result", tv_function_name(step->function));
}
