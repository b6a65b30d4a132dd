#include "sql/step.h"

#include "model/calendar.h"
#include "model/value_text.h"
#include "sql/interval.h"

#include <jansson.h>
#include <math.h>

double tv_number_to_double(TvValue number)
{
    double real = number.kind == TV_INTEGER ? (double)number.integer : number.real;
    if (number.kind == TV_DECIMAL)
        tv_read_float(number.bytes, number.length, &real);
    return real;
}

static TvValue trimmed(TvValue text)
{
    for (; text.length > 0 && g_ascii_isspace(*text.bytes); text.length--)
        text.bytes++;
    while (text.length > 0 && g_ascii_isspace(text.bytes[text.length - 1]))
        text.length--;
    return text;
}

static TvValue reject(TvRun *run, TvValue value, TvKind kind)
{
    g_autofree char *what = g_strdup_printf("cannot be converted to %s", tv_kind_name(kind));
    return tv_run_reject(run, value, what);
}

static TvValue to_text(TvRun *run, TvValue value)
{
    if (tv_kind_has_bytes(value.kind) && value.kind != TV_UUID) {
        if (value.kind == TV_BINARY && !tv_is_utf8(value.bytes, value.length))
            return reject(run, value, TV_TEXT);
        return tv_bytes(TV_TEXT, value.bytes, value.length);
    }
    char *start = tv_arena_reserve(run->arena, 2 * (size_t)TV_SCALAR_TEXT_SIZE);
    TvBuffer text = {start, 0, 2 * (size_t)TV_SCALAR_TEXT_SIZE};
    tv_value_append_text(&text, &value);
    if (value.kind == TV_TIMESTAMP || value.kind == TV_TIMESTAMPTZ)
        start[strlen("2024-01-31")] = ' ';
    return tv_run_text(run, start, start + text.length);
}

/* An integer or a decimal. */
static TvValue to_exact(TvRun *run, TvValue value, TvKind wanted)
{
    TvValue exact = value.kind == TV_TEXT ? trimmed(value) : value;
    if (value.kind == TV_BOOLEAN || value.kind == TV_INTEGER)
        return tv_integer(value.integer);
    if ((value.kind == TV_TEXT || tv_kind_is_number(value.kind)) &&
        tv_value_convert(&exact, TV_DECIMAL, run->arena, &exact) &&
        exact.length <= TV_MOST_DECIMAL_DIGITS)
        return exact;
    return reject(run, value, wanted);
}

static TvValue to_integer(TvRun *run, TvValue value, bool narrow)
{
    TvValue result = tv_integer(0);
    if (value.kind != TV_TEXT || !tv_read_integer(value.bytes, value.length, &result.integer))
        result =
            to_exact(run, value.kind == TV_FLOAT ? tv_float(rint(value.real)) : value, TV_INTEGER);
    if (result.kind == TV_DECIMAL) {
        TvValue whole = tv_decimal_round(result, 0, TV_ROUND_HALF_AWAY, run->arena);
        if (value.kind == TV_TEXT && tv_decimal_compare(whole, result) != 0)
            return reject(run, value, TV_INTEGER);
        result = tv_integer(0);
        if (!tv_read_integer(whole.bytes, whole.length, &result.integer))
            return tv_run_reject(run, value, "is too large for an integer");
    }
    if (narrow && result.integer != (int32_t)result.integer)
        return tv_run_reject(run, value, "is too large for a 32-bit integer");
    return result;
}

static TvValue to_decimal(TvRun *run, TvValue value, TvType type)
{
    TvValue exact = to_exact(run, value, TV_DECIMAL);
    if (exact.kind == TV_NULL || (exact.kind == TV_DECIMAL && type.precision == 0))
        return exact;
    exact = tv_decimal_round(exact, type.scale, TV_ROUND_HALF_AWAY, run->arena);
    const char *digits = exact.bytes + (*exact.bytes == '-');
    ptrdiff_t count = exact.bytes + exact.length - digits - (type.scale > 0) - (*digits == '0');
    if (type.precision == 0 || count <= type.precision)
        return exact;
    g_autofree char *what =
        g_strdup_printf("is too large for decimal(%u,%u)", type.precision, type.scale);
    return tv_run_reject(run, value, what);
}

/* Gives the month and the day of 2024-1-5 their zeros. */
static TvValue pad_date(TvRun *run, TvValue text)
{
    char *start = tv_arena_reserve(run->arena, text.length + 2);
    char *out = start;
    for (size_t i = 0; i < text.length; i++) {
        *out++ = text.bytes[i];
        bool before_part = text.bytes[i] == '-' &&
                           (out - start == sizeof "2024" || out - start == sizeof "2024-01");
        if (before_part && i + 1 < text.length &&
            (i + 2 == text.length || !g_ascii_isdigit(text.bytes[i + 2])))
            *out++ = '0';
    }
    return tv_run_text(run, start, out);
}

static bool read_moment(TvRun *run, TvValue text, int64_t *micros)
{
    bool zoned = false;
    if (tv_read_timestamp(text.bytes, text.length, micros, &zoned))
        return true;
    text = pad_date(run, trimmed(text));
    return tv_read_timestamp(text.bytes, text.length, micros, &zoned);
}

static TvValue to_moment(TvRun *run, TvValue value, TvKind kind)
{
    int64_t micros = 0;
    if (tv_kind_is_moment(value.kind))
        micros = tv_moment_micros(value);
    else if (value.kind != TV_TEXT || !read_moment(run, value, &micros))
        return reject(run, value, kind);
    return tv_scalar(kind, kind == TV_DATE ? tv_floor_divide(micros, TV_MICROS_A_DAY) : micros);
}

static TvValue to_json(TvRun *run, TvValue value)
{
    TvValue text = to_text(run, value);
    json_t *json =
        text.length == 0
            ? NULL
            : json_loadb(text.bytes, text.length,
                         JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    if (json == NULL)
        return reject(run, value, TV_JSON);
    json_decref(json);
    return tv_bytes(TV_JSON, text.bytes, text.length);
}

static TvValue to_other(TvRun *run, TvValue value, TvKind kind)
{
    TvValue result = value.kind == TV_TEXT ? trimmed(value) : value;
    TvInterval interval = {0};
    if (kind == TV_BINARY && tv_kind_has_bytes(value.kind))
        return tv_bytes(kind, value.bytes, value.length);
    if (kind == TV_FLOAT && tv_kind_is_number(value.kind) &&
        (value.kind != TV_DECIMAL || isfinite(tv_number_to_double(value))))
        return tv_float(tv_number_to_double(value));
    if (kind == TV_BOOLEAN && tv_kind_is_number(value.kind))
        return tv_boolean(tv_number_to_double(value) != 0);
    if (kind == TV_TIME && (value.kind == TV_TIMESTAMP || value.kind == TV_TIMESTAMPTZ)) {
        result = to_text(run, tv_scalar(TV_TIMESTAMP, value.integer));
        return tv_bytes(kind, result.bytes + strlen("2024-01-31 "),
                        result.length - strlen("2024-01-31 "));
    }
    if (kind == TV_INTERVAL)
        return value.kind == TV_TEXT && tv_interval_read(result.bytes, result.length, &interval)
                   ? tv_interval_value(interval, run->arena)
                   : reject(run, value, kind);
    return tv_value_convert(&result, kind, run->arena, &result) ? result : reject(run, value, kind);
}

TvValue tv_run_cast(TvRun *run, TvValue value, TvType type)
{
    if (value.kind == TV_NULL || type.kind == TV_NULL ||
        (value.kind == type.kind && !type.narrow && type.precision == 0))
        return value;
    switch (type.kind) {
    case TV_TEXT:
        value = to_text(run, value);
        if (type.precision > 0)
            value.length = (uint32_t)tv_text_offset(value, type.precision);
        return value;
    case TV_INTEGER:
        return to_integer(run, value, type.narrow);
    case TV_DECIMAL:
        return to_decimal(run, value, type);
    case TV_JSON:
        return to_json(run, value);
    default:
        return tv_kind_is_moment(type.kind) ? to_moment(run, value, type.kind)
                                            : to_other(run, value, type.kind);
    }
}

bool tv_value_cast(const TvValue *value, TvType type, TvArena *arena, TvValue *result,
                   GError **error)
{
    TvRun run = {.arena = arena};
    TvValue cast = tv_run_cast(&run, *value, type);
    if (run.error != NULL) {
        g_propagate_error(error, run.error);
        return false;
    }
    *result = cast;
    return true;
}

static TvKind wanted_kind(char wanted)
{
    static const TvKind kinds['z'] = {['b'] = TV_BOOLEAN, ['i'] = TV_INTEGER, ['m'] = TV_TIMESTAMP,
                                      ['f'] = TV_FLOAT,   ['n'] = TV_DECIMAL, ['t'] = TV_TEXT};
    return kinds[wanted | ('a' - 'A')];
}

unsigned tv_kinds_ready_for(char wanted)
{
    unsigned kinds = g_ascii_isupper(wanted) ? 1U << TV_NULL : 0;
    TvKind first = wanted_kind(wanted);
    for (TvKind kind = TV_BOOLEAN; kind <= TV_UUID; kind++)
        if (kind == first || first == TV_NULL || (first == TV_DECIMAL && tv_kind_is_number(kind)) ||
            (first == TV_TIMESTAMP && tv_kind_is_moment(kind)))
            kinds |= 1U << kind;
    return kinds;
}

TvValue tv_run_convert(TvRun *run, TvValue value, char wanted)
{
    if (value.kind == TV_NULL)
        return value;
    TvKind kind = wanted_kind(wanted);
    value = kind == TV_TEXT ? value : tv_run_unrounded(run, value);
    return tv_run_cast(
        run, value, (TvType){kind == TV_DECIMAL && value.kind == TV_BOOLEAN ? TV_INTEGER : kind});
}

TV_COMPUTE(tv_fn_cast)
{
    TvValue value = tv_kind_is_number(step->type.kind) ? tv_run_unrounded(run, args[0]) : args[0];
    /* Text would share a decimal's bytes, by which its hidden places are found. */
    if (run->hidden != NULL && value.kind == TV_DECIMAL && step->type.kind == TV_TEXT)
        value = tv_value_copy(value, run->arena);
    if (step->dialect == TV_DIALECT_SQLITE && step->type.kind == TV_INTEGER &&
        value.kind != TV_INTEGER) {
        value = to_exact(run, value, TV_INTEGER);
        if (value.kind != TV_NULL)
            value = tv_decimal_round(value, 0, TV_ROUND_TO_ZERO, run->arena);
    }
    return tv_run_cast(run, value, step->type);
}

TV_COMPUTE(tv_fn_typeof)
{
    return tv_text(args[0].kind == TV_NULL ? "null" : tv_kind_name(args[0].kind));
}
