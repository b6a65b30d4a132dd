#include "model/value_text.h"

#include "model/calendar.h"
#include "model/digits.h"
#include "model/power_of_ten.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DESCRIBED_CHARACTERS = 80, MOST_FLOAT_DIGITS = 17 };

char *tv_write_integer(char *out, int64_t integer)
{
    return tv_digits_signed(out, integer);
}

/* A positive number as digits times a power of ten. */
typedef struct {
    uint64_t digits;
    int exponent;
} Scientific;

static bool is_nearly_whole(TvWide number, int fraction_bits)
{
    return ((number + 2) & (((TvWide)1 << fraction_bits) - 1)) <= 2;
}

/* Scales the number to 18 digits, and finds the roundest that lies within half a unit in its last
 * binary place. Gives up where an end of that interval is too close to call. */
static bool shortest_by_arithmetic(double real, Scientific *result)
{
    uint64_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    int magnitude = (int)(bits >> 52) - 1023;
    uint64_t significand = bits << 11 | UINT64_C(1) << 63;
    uint64_t half_unit = 1 << 10;
    int scale = 17 - (int)tv_floor_divide((int64_t)magnitude * 78913, 1 << 18);
    int exponent = 0;
    TvWide exact = tv_scale_by_ten(significand, scale, &exponent);
    TvWide upper = tv_scale_by_ten(significand + half_unit, scale, &exponent);
    TvWide lower = tv_scale_by_ten(significand - (bits << 12 == 0 ? half_unit / 2 : half_unit),
                                   scale, &exponent);
    int shift = 63 - magnitude - exponent;
    if (!isnormal(real) || is_nearly_whole(lower, shift) || is_nearly_whole(upper, shift))
        return false;
    uint64_t below = (uint64_t)(lower >> shift);
    uint64_t highest = (uint64_t)(upper >> shift);

    int dropped = 0;
#pragma GCC unroll 5
    for (int step = 16; step > 0; step /= 2) {
        if (below / tv_powers_of_ten[step] < highest / tv_powers_of_ten[step]) {
            below /= tv_powers_of_ten[step];
            highest /= tv_powers_of_ten[step];
            dropped += step;
        }
    }
    uint64_t nearest = highest;
    if (highest - below > 1) {
        uint64_t unit = tv_powers_of_ten[dropped];
        nearest = ((uint64_t)(exact >> (shift - 1)) + unit) / (2 * unit);
    }
    *result = (Scientific){CLAMP(nearest, below + 1, highest), dropped - scale};
    return true;
}

static void print_scientific(char text[TV_SCALAR_TEXT_SIZE], double real, int digits)
{
    char format[8];
    g_snprintf(format, sizeof format, "%%.%de", digits - 1);
    g_ascii_formatd(text, TV_SCALAR_TEXT_SIZE, format, real);
}

static Scientific shortest_by_trial(double real)
{
    char text[TV_SCALAR_TEXT_SIZE];
    int digits = isnormal(real) ? 14 : 0;
    do
        print_scientific(text, real, ++digits);
    while (digits < MOST_FLOAT_DIGITS && g_ascii_strtod(text, NULL) != real);
    Scientific result = {0};
    const char *at = text;
    for (; *at != 'e'; at++)
        if (*at != '.')
            result.digits = result.digits * 10 + (uint64_t)(*at - '0');
    result.exponent = (int)strtol(at + 1, NULL, 10) - (digits - 1);
    for (; result.digits % 10 == 0; result.digits /= 10)
        result.exponent++;
    return result;
}

static Scientific shortest(double real)
{
    Scientific result = {0};
    if (real != 0 && !shortest_by_arithmetic(real, &result))
        result = shortest_by_trial(real);
    return result;
}

/* A copy of a fixed size needs no call. */
static char *copy_digits(char *out, const char *digits, int count)
{
    memcpy(out, digits, MOST_FLOAT_DIGITS);
    return out + count;
}

static char *write_plain(char *out, Scientific number)
{
    char digits[TV_SCALAR_TEXT_SIZE];
    int count = (int)(tv_digits_unsigned(digits, number.digits) - digits);
    int whole = count + number.exponent;
    if (number.exponent >= 0) {
        memset(copy_digits(out, digits, count), '0', (size_t)number.exponent);
        return out + whole;
    }
    if (whole <= 0) {
        memset(out, '0', (size_t)(2 - whole));
        out[1] = '.';
        return copy_digits(out + 2 - whole, digits, count);
    }
    *copy_digits(out, digits, whole) = '.';
    return copy_digits(out + whole + 1, digits + whole, count - whole);
}

char *tv_write_float_plain(char *out, double real)
{
    if (real < 0)
        *out++ = '-';
    return write_plain(out, shortest(fabs(real)));
}

char *tv_write_float(char *out, double real)
{
    if (isnan(real))
        return stpcpy(out, "NaN");
    if (signbit(real))
        *out++ = '-';
    real = fabs(real);
    if (isinf(real))
        return stpcpy(out, "Infinity");
    Scientific number = shortest(real);
    if (real == 0 || (real >= 1e-6 && real < 1e16)) {
        out = write_plain(out, number);
        return number.exponent >= 0 ? stpcpy(out, ".0") : out;
    }
    int places = (int)(tv_digits_unsigned(out, number.digits) - out) - 1;
    out = write_plain(out, (Scientific){number.digits, -places});
    int exponent = number.exponent + places;
    return tv_write_integer(stpcpy(out, exponent < 0 ? "e" : "e+"), exponent);
}

double tv_float_widen(float real)
{
    if (!isfinite(real) || real == 0)
        return real;
    for (int digits = isnormal(real) ? 6 : 1; digits < 9; digits++) {
        /* Both operands are exact, so the quotient is what reading those digits would give. */
        int scale = digits - 1 - (int)floor(log10(fabs((double)real)));
        double candidate = 0;
        if (scale >= 0 && scale < 20) {
            double power = (double)tv_powers_of_ten[scale];
            candidate = nearbyint(real * power) / power;
        } else {
            char text[TV_SCALAR_TEXT_SIZE];
            print_scientific(text, real, digits);
            candidate = g_ascii_strtod(text, NULL);
        }
        if ((float)candidate == real)
            return candidate;
    }
    char text[TV_SCALAR_TEXT_SIZE];
    print_scientific(text, real, 9);
    return g_ascii_strtod(text, NULL);
}

char *tv_write_date(char *out, int64_t days)
{
    return tv_digits_date(out, days);
}

char *tv_write_timestamp(char *out, int64_t micros)
{
    int64_t days = tv_floor_divide(micros, TV_MICROS_A_DAY);
    uint64_t in_day = (uint64_t)(micros - days * TV_MICROS_A_DAY);
    uint32_t seconds = (uint32_t)(in_day / G_USEC_PER_SEC);
    uint32_t fraction = (uint32_t)(in_day % G_USEC_PER_SEC);
    out = tv_digits_date(out, days);
    uint64_t clock =
        tv_digits_eight(seconds / 3600 * 1000000 + seconds / 60 % 60 * 1000 + seconds % 60);
    *out = 'T';
    memcpy(out + 1, &clock, sizeof clock);
    out[3] = out[6] = ':';
    if (fraction == 0)
        return out + 9;
    uint64_t places = tv_digits_eight(fraction * 100);
    out[9] = '.';
    memcpy(out + 10, &places, sizeof places);
    return out + (fraction % 1000 == 0 ? 13 : 16);
}

char *tv_write_uuid(char *out, const char *bytes)
{
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        out = tv_digits_hex(out, (uint8_t)bytes[i]);
    }
    return out;
}

static char *write_base64(char *out, const TvValue *value)
{
    int state = 0;
    int saved = 0;
    out += g_base64_encode_step((const guchar *)value->bytes, value->length, FALSE, out, &state,
                                &saved);
    return out + g_base64_encode_close(FALSE, out, &state, &saved);
}

void tv_value_append_text(TvBuffer *out, const TvValue *value)
{
    size_t room = value->kind == TV_BINARY ? (size_t)value->length / 3 * 4 : 0;
    char *at = tv_buffer_reserve(out, room + TV_SCALAR_TEXT_SIZE);
    switch (value->kind) {
    case TV_NULL:
        break;
    case TV_BOOLEAN:
        at = stpcpy(at, value->integer ? "true" : "false");
        break;
    case TV_INTEGER:
        at = tv_write_integer(at, value->integer);
        break;
    case TV_FLOAT:
        at = tv_write_float(at, value->real);
        break;
    case TV_DATE:
        at = tv_write_date(at, value->integer);
        break;
    case TV_TIMESTAMP:
        at = tv_write_timestamp(at, value->integer);
        break;
    case TV_TIMESTAMPTZ:
        at = stpcpy(tv_write_timestamp(at, value->integer), "Z");
        break;
    case TV_UUID:
        at = tv_write_uuid(at, value->bytes);
        break;
    case TV_BINARY:
        at = value->length > 0 ? write_base64(at, value) : at;
        break;
    default:
        tv_buffer_append(out, value->bytes, value->length);
        return;
    }
    tv_buffer_commit(out, at);
}

static void describe(GString *out, const TvValue *value)
{
    TvValue start = *value;
    if (tv_kind_has_bytes(start.kind))
        start.length = MIN(start.length, 8 * MOST_DESCRIBED_CHARACTERS);
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, &start);
    bool quoted = value->kind > TV_INTEGER && !tv_kind_is_number(value->kind);
    g_string_append(out, value->kind == TV_NULL ? "NULL" : quoted ? "'" : "");
    const char *at = tv_buffer_text(&text);
    const char *end = at + text.length;
    for (int shown = 0; at < end && shown < MOST_DESCRIBED_CHARACTERS; shown++) {
        gunichar character = g_utf8_get_char(at);
        if (g_unichar_iscntrl(character))
            g_string_append_printf(out, "\\x%02x", character);
        else
            g_string_append_unichar(out, character);
        at = g_utf8_next_char(at);
    }
    g_string_append_printf(out, "%s%s", at < end ? "..." : "", quoted ? "'" : "");
}

char *tv_values_describe(const TvValue *values, size_t count)
{
    GString *out = g_string_new(count == 1 ? "" : "(");
    for (size_t i = 0; i < count; i++) {
        g_string_append(out, i > 0 ? ", " : "");
        describe(out, &values[i]);
    }
    return g_string_free(g_string_append(out, count == 1 ? "" : ")"), FALSE);
}

TvValue tv_value_spell(const TvValue *value, TvArena *arena)
{
    char *start = tv_arena_alloc(arena, TV_SCALAR_TEXT_SIZE + 8);
    char *end = value->kind == TV_UUID   ? tv_write_uuid(start, value->bytes)
                : value->kind == TV_DATE ? tv_write_date(start, value->integer)
                                         : tv_write_timestamp(start, value->integer);
    if (value->kind == TV_TIMESTAMP || value->kind == TV_TIMESTAMPTZ)
        start[10] = ' ';
    return tv_bytes(TV_TEXT, start, (size_t)(end - start));
}
