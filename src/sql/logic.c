/* Comparisons, three-valued logic, and the functions that choose among their arguments. */
#include "sql/step.h"

#include "model/key.h"
#include "sql/interval.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_UNSORTED = 8 };

static int compare_doubles(double left, double right)
{
    if (isunordered(left, right))
        return (isnan(left) != 0) - (isnan(right) != 0);
    return (left > right) - (left < right);
}

/* Text takes the kind of what it is compared with. */
static TvValue read_like(TvRun *run, TvValue text, TvKind kind)
{
    if (kind == TV_JSON || kind == TV_BINARY)
        return tv_bytes(kind, text.bytes, text.length);
    return tv_run_cast(run, text,
                       (TvType){kind == TV_INTEGER ? TV_DECIMAL
                                : kind == TV_DATE  ? TV_TIMESTAMP
                                                   : kind});
}

int tv_run_compare(TvRun *run, TvValue left, TvValue right)
{
    if (left.kind == TV_TEXT && right.kind != TV_TEXT)
        left = read_like(run, left, right.kind);
    else if (right.kind == TV_TEXT && left.kind != TV_TEXT)
        right = read_like(run, right, left.kind);
    if (tv_kind_is_moment(left.kind) && tv_kind_is_moment(right.kind))
        return (tv_moment_micros(left) > tv_moment_micros(right)) -
               (tv_moment_micros(left) < tv_moment_micros(right));
    left.kind = left.kind == TV_BOOLEAN ? TV_INTEGER : left.kind;
    right.kind = right.kind == TV_BOOLEAN ? TV_INTEGER : right.kind;
    if (tv_kind_is_number(left.kind) && tv_kind_is_number(right.kind))
        return left.kind == TV_FLOAT || right.kind == TV_FLOAT
                   ? compare_doubles(tv_number_to_double(left), tv_number_to_double(right))
                   : tv_decimal_compare(left, right);
    if (left.kind == TV_INTERVAL && right.kind == TV_INTERVAL)
        return tv_interval_compare(left, right);
    if (left.kind != right.kind)
        tv_run_fail(run, "a value of type %s cannot be compared with one of type %s",
                    tv_kind_name(left.kind), tv_kind_name(right.kind));
    return tv_value_compare(&left, &right);
}

static inline int compare(TvRun *run, TvValue left, TvValue right)
{
    if (left.kind == right.kind && left.kind < TV_FLOAT)
        return (left.integer > right.integer) - (left.integer < right.integer);
    if (left.kind == right.kind && left.kind == TV_TEXT)
        return tv_key_compare(left.bytes, left.length, right.bytes, right.length);
    return tv_run_compare(run, left, right);
}

static inline bool equal(TvRun *run, TvValue left, TvValue right)
{
    if (left.kind == TV_TEXT && right.kind == TV_TEXT &&
        (left.length != right.length || (left.length > 0 && *left.bytes != *right.bytes)))
        return false;
    return compare(run, left, right) == 0;
}

static TvValue run_equality(const TvStep *step, TvRun *run)
{
    TvValue left = tv_step_value(&step->args[0], run);
    TvValue right = tv_step_value(&step->args[1], run);
    if (left.kind == TV_NULL || right.kind == TV_NULL)
        return tv_null();
    return tv_boolean(equal(run, left, right) == (step->function == TV_FN_EQUAL));
}

static TvValue run_ordering(const TvStep *step, TvRun *run)
{
    /* For <, <=, > and >=: a bit for each of less, equal and greater. */
    static const unsigned accepted[] = {1, 3, 4, 6};
    TvValue left = tv_step_value(&step->args[0], run);
    TvValue right = tv_step_value(&step->args[1], run);
    if (left.kind == TV_NULL || right.kind == TV_NULL)
        return tv_null();
    int order = compare(run, left, right);
    return tv_boolean(accepted[step->function - TV_FN_LESS] >> ((order >= 0) + (order > 0)) & 1);
}

static inline TvValue truth(const TvStep *step, TvRun *run)
{
    TvValue value = tv_step_value(step, run);
    return value.kind <= TV_BOOLEAN ? value : tv_run_convert(run, value, 'b');
}

static TvValue run_connective(const TvStep *step, TvRun *run)
{
    bool decisive = step->function == TV_FN_OR;
    TvValue result = tv_boolean(!decisive);
    for (unsigned i = 0; i < step->count; i++) {
        TvValue term = truth(&step->args[i], run);
        if (term.kind == TV_NULL)
            result = term;
        else if ((term.integer != 0) == decisive)
            return term;
    }
    return result;
}

static TvValue run_in(const TvStep *step, TvRun *run)
{
    TvValue value = tv_step_value(&step->args[0], run);
    value = step->count > 2 ? tv_run_unrounded(run, value) : value;
    TvValue result = value.kind == TV_NULL ? value : tv_boolean(false);
    for (unsigned i = 1; i < step->count && value.kind != TV_NULL; i++) {
        TvValue candidate = tv_step_value(&step->args[i], run);
        candidate = step->count > 2 ? tv_run_unrounded(run, candidate) : candidate;
        if (candidate.kind == TV_NULL)
            result = candidate;
        else if (equal(run, value, candidate))
            return tv_boolean(true);
    }
    return result;
}

static int compare_constants(const void *left, const void *right)
{
    return compare(NULL, ((const TvStep *)left)->constant, ((const TvStep *)right)->constant);
}

static TvValue run_sorted_in(const TvStep *step, TvRun *run)
{
    TvStep sought = {.constant = tv_run_unrounded(run, tv_step_value(&step->args[0], run))};
    if (sought.constant.kind != step->args[1].constant.kind)
        return run_in(step, run);
    return tv_boolean(bsearch(&sought, step->args + 1, step->count - 1, sizeof sought,
                              compare_constants) != NULL);
}

/* Sorts a long list of constants of one plain kind, to be searched by halves. */
static bool sort_candidates(TvStep *step)
{
    if (step->count <= MOST_UNSORTED)
        return false;
    TvKind kind = step->args[1].constant.kind;
    for (unsigned i = 1; i < step->count; i++)
        if (!tv_step_is_constant(&step->args[i]) || step->args[i].constant.kind != kind)
            return false;
    if (kind == TV_NULL || (kind >= TV_FLOAT && kind != TV_TEXT))
        return false;
    qsort(step->args + 1, step->count - 1, sizeof *step->args, compare_constants);
    return true;
}

/* One argument, in the type that holds them all. A misfit passes as it is. */
static inline TvValue widen(const TvStep *step, TvRun *run, unsigned position, TvValue value)
{
    if (G_LIKELY(value.kind == step->type.kind) || value.kind != step->args[position].type.kind)
        return value;
    return tv_run_cast(run, value, (TvType){step->type.kind});
}

static TvValue run_case(const TvStep *step, TvRun *run)
{
    unsigned chosen = 0;
    while (chosen + 1 < step->count && !tv_value_is_true(truth(&step->args[chosen], run)))
        chosen += 2;
    chosen += chosen + 1 < step->count;
    return widen(step, run, chosen, tv_step_value(&step->args[chosen], run));
}

static TvValue run_coalesce(const TvStep *step, TvRun *run)
{
    for (unsigned i = 0; i < step->count; i++) {
        TvValue value = tv_step_value(&step->args[i], run);
        if (value.kind != TV_NULL)
            return widen(step, run, i, value);
    }
    return tv_null();
}

TvRunner tv_logic_runner(TvStep *step)
{
    switch (step->function) {
    case TV_FN_AND:
    case TV_FN_OR:
        return run_connective;
    case TV_FN_EQUAL:
    case TV_FN_NOT_EQUAL:
        return run_equality;
    case TV_FN_IN:
        return sort_candidates(step) ? run_sorted_in : run_in;
    case TV_FN_CASE:
        return run_case;
    case TV_FN_COALESCE:
        return run_coalesce;
    default:
        return run_ordering;
    }
}

TV_COMPUTE(tv_fn_not)
{
    return tv_boolean(args[0].integer == 0);
}

TV_COMPUTE(tv_fn_is_distinct)
{
    if (args[0].kind == TV_NULL || args[1].kind == TV_NULL)
        return tv_boolean(args[0].kind != args[1].kind);
    return tv_boolean(!equal(run, args[0], args[1]));
}

TV_COMPUTE(tv_fn_test)
{
    if (step->function == TV_FN_IS_NULL || args[0].kind == TV_NULL)
        return tv_boolean((step->function == TV_FN_IS_NULL) && args[0].kind == TV_NULL);
    return tv_boolean((args[0].integer != 0) == (step->function == TV_FN_IS_TRUE));
}

TV_COMPUTE(tv_fn_between)
{
    TvValue value = tv_run_unrounded(run, args[0]);
    if ((args[1].kind != TV_NULL && compare(run, value, tv_run_unrounded(run, args[1])) < 0) ||
        (args[2].kind != TV_NULL && compare(run, value, tv_run_unrounded(run, args[2])) > 0))
        return tv_boolean(false);
    return args[1].kind == TV_NULL || args[2].kind == TV_NULL ? tv_null() : tv_boolean(true);
}

TV_COMPUTE(tv_fn_nullif)
{
    if (args[1].kind == TV_NULL)
        return args[0];
    /* nullif(x, '') must work on a column that turned out to hold numbers or dates. */
    TvRun attempt = {run->row, run->arena, NULL};
    bool blank = args[1].kind == TV_TEXT && args[1].length == 0 && args[0].kind != TV_TEXT;
    bool same = !blank && equal(&attempt, args[0], args[1]) && attempt.error == NULL;
    g_clear_error(&attempt.error);
    return same ? tv_null() : args[0];
}

TV_COMPUTE(tv_fn_extreme)
{
    int direction = step->function == TV_FN_GREATEST ? 1 : -1;
    unsigned best = 0;
    for (unsigned i = 0; i < step->count; i++) {
        if (args[i].kind == TV_NULL && step->dialect != TV_DIALECT_POSTGRESQL)
            return args[i];
        if (args[i].kind != TV_NULL &&
            (args[best].kind == TV_NULL || direction * compare(run, args[i], args[best]) > 0))
            best = i;
    }
    return widen(step, run, best, args[best]);
}
