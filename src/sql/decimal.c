/* Numbers of up to 36 digits are computed in 128 bits, and longer ones by GMP. */
#include "sql/decimal.h"

#include "model/digits.h"
#include "model/key.h"
#include "model/value_text.h"

#include <gmp.h>

enum { SHORT_DIGITS = 18, WIDE_DIGITS = 39, QUOTIENT_DIGITS = 16, MOST_QUOTIENT_PLACES = 1000 };

typedef struct {
    __int128 units;
    unsigned scale;
} Wide;

/* False past 36 digits. */
static inline bool read_wide(TvValue number, Wide *wide)
{
    *wide = (Wide){number.integer, 0};
    if (number.kind != TV_DECIMAL)
        return true;
    bool negative = *number.bytes == '-';
    const char *at = number.bytes + negative;
    const char *end = number.bytes + number.length;
    if (end - at > 2 * (ptrdiff_t)SHORT_DIGITS)
        return false;
    for (wide->units = 0; at < end;) {
        uint64_t part = 0;
        unsigned count = 0;
        for (; at < end && count < SHORT_DIGITS; at++) {
            if (*at == '.') {
                wide->scale = (unsigned)(end - at - 1);
                continue;
            }
            part = part * 10 + (uint64_t)(*at - '0');
            count++;
        }
        wide->units = wide->units * tv_powers_of_ten[count] + part;
    }
    wide->units = negative ? -wide->units : wide->units;
    return true;
}

bool tv_decimal_to_fixed(TvValue number, TvFixed *fixed)
{
    Wide wide;
    if (!read_wide(number, &wide))
        return false;
    *fixed = (TvFixed){(int64_t)wide.units, wide.scale};
    return fixed->units == wide.units && wide.scale <= SHORT_DIGITS;
}

static TvValue place_point(bool negative, const char *digits, size_t count, size_t scale,
                           TvArena *arena)
{
    char *start = tv_arena_reserve(arena, count + scale + 4);
    char *out = start;
    size_t whole = count > scale ? count - scale : 0;
    *out = '-';
    out += negative;
    *out = '0';
    out = whole > 0 ? mempcpy(out, digits, whole) : out + 1;
    if (scale > 0) {
        *out++ = '.';
        for (size_t i = count; i < scale; i++)
            *out++ = '0';
        out = mempcpy(out, digits + whole, count - whole);
    }
    tv_arena_commit(arena, out);
    return tv_bytes(TV_DECIMAL, start, (size_t)(out - start));
}

static char *write_wide(char *out, unsigned __int128 number)
{
    if (number <= UINT64_MAX)
        return tv_digits_unsigned(out, (uint64_t)number);
    uint64_t low = (uint64_t)(number % tv_powers_of_ten[16]);
    out = write_wide(out, number / tv_powers_of_ten[16]);
    out = tv_digits_padded(out, (uint32_t)(low / tv_powers_of_ten[8]));
    return tv_digits_padded(out, (uint32_t)(low % tv_powers_of_ten[8]));
}

TvValue tv_decimal_from_units(__int128 units, unsigned scale, TvArena *arena)
{
    char digits[WIDE_DIGITS + 8];
    char *end =
        write_wide(digits, units < 0 ? -(unsigned __int128)units : (unsigned __int128)units);
    return place_point(units < 0, digits, (size_t)(end - digits), scale, arena);
}

unsigned tv_decimal_scale(TvValue number)
{
    const char *point = number.kind == TV_DECIMAL ? memchr(number.bytes, '.', number.length) : NULL;
    return point ? (unsigned)(number.bytes + number.length - point - 1) : 0;
}

int tv_decimal_sign(TvValue number)
{
    if (number.kind != TV_DECIMAL)
        return (number.integer > 0) - (number.integer < 0);
    for (size_t i = 0; i < number.length; i++)
        if (number.bytes[i] > '0')
            return *number.bytes == '-' ? -1 : 1;
    return 0;
}

/* Appends zeros. It leaves a bit to spare, so that two results can be added. */
static inline bool shift(__int128 units, unsigned zeros, __int128 *result)
{
    const __int128 most = (__int128)1 << 125;
    *result = units;
    for (; zeros > 0; zeros -= MIN(zeros, SHORT_DIGITS))
        if (__builtin_mul_overflow(*result, (int64_t)tv_powers_of_ten[MIN(zeros, SHORT_DIGITS)],
                                   result))
            return false;
    return *result > -most && *result < most;
}

/* Both as counts of the finer unit, if they are short. */
static bool align(TvValue left, TvValue right, __int128 units[2], unsigned *scale)
{
    Wide one;
    Wide other;
    if (!read_wide(left, &one) || !read_wide(right, &other))
        return false;
    *scale = MAX(one.scale, other.scale);
    return shift(one.units, *scale - one.scale, &units[0]) &&
           shift(other.units, *scale - other.scale, &units[1]);
}

int tv_decimal_compare(TvValue left, TvValue right)
{
    __int128 units[2];
    unsigned scale = 0;
    if (align(left, right, units, &scale))
        return (units[0] > units[1]) - (units[0] < units[1]);
    return tv_value_compare(&left, &right);
}

/* Initialises `big` with the number's digits, followed by `zeros` more. */
static void read_big(mpz_t big, TvValue number, unsigned zeros)
{
    g_auto(TvBuffer) digits = {0};
    tv_value_append_text(&digits, &number);
    memset(tv_buffer_extend(&digits, zeros), '0', zeros);
    tv_buffer_text(&digits);
    /* GMP skips spaces. */
    mpz_init_set_str(big, g_strdelimit(digits.data, ".", ' '), 10);
}

typedef void (*BigOperation)(mpz_ptr result, mpz_srcptr left, mpz_srcptr right);

static TvValue compute_big(BigOperation operation, TvValue left, unsigned left_zeros, TvValue right,
                           unsigned right_zeros, unsigned scale, TvArena *arena)
{
    mpz_t one;
    mpz_t other;
    read_big(one, left, left_zeros);
    read_big(other, right, right_zeros);
    operation(one, one, other);
    g_autofree char *text = g_malloc(mpz_sizeinbase(one, 10) + 2);
    bool negative = *mpz_get_str(text, 10, one) == '-';
    mpz_clears(one, other, NULL);
    return place_point(negative, text + negative, strlen(text + negative), scale, arena);
}

static TvValue compute_aligned(BigOperation operation, TvValue left, TvValue right, TvArena *arena)
{
    unsigned scale = MAX(tv_decimal_scale(left), tv_decimal_scale(right));
    return compute_big(operation, left, scale - tv_decimal_scale(left), right,
                       scale - tv_decimal_scale(right), scale, arena);
}

TvValue tv_decimal_add(TvValue left, TvValue right, TvArena *arena)
{
    __int128 units[2];
    unsigned scale = 0;
    return align(left, right, units, &scale)
               ? tv_decimal_from_units(units[0] + units[1], scale, arena)
               : compute_aligned(mpz_add, left, right, arena);
}

TvValue tv_decimal_subtract(TvValue left, TvValue right, TvArena *arena)
{
    __int128 units[2];
    unsigned scale = 0;
    return align(left, right, units, &scale)
               ? tv_decimal_from_units(units[0] - units[1], scale, arena)
               : compute_aligned(mpz_sub, left, right, arena);
}

TvValue tv_decimal_modulo(TvValue left, TvValue right, TvArena *arena)
{
    __int128 units[2];
    unsigned scale = 0;
    return align(left, right, units, &scale)
               ? tv_decimal_from_units(units[0] % units[1], scale, arena)
               : compute_aligned(mpz_tdiv_r, left, right, arena);
}

TvValue tv_decimal_multiply(TvValue left, TvValue right, TvArena *arena)
{
    Wide one;
    Wide other;
    __int128 product = 0;
    if (read_wide(left, &one) && read_wide(right, &other) &&
        !__builtin_mul_overflow(one.units, other.units, &product))
        return tv_decimal_from_units(product, one.scale + other.scale, arena);
    return compute_big(mpz_mul, left, 0, right, 0, tv_decimal_scale(left) + tv_decimal_scale(right),
                       arena);
}

static void divide_half_away(mpz_ptr result, mpz_srcptr left, mpz_srcptr right)
{
    mpz_mul_2exp(result, left, 1);
    mpz_tdiv_q(result, result, right);
    (mpz_sgn(result) < 0 ? mpz_sub_ui : mpz_add_ui)(result, result, 1);
    mpz_tdiv_q_2exp(result, result, 1);
}

static __int128 divide_short(__int128 dividend, __int128 divisor, TvRounding rounding)
{
    bool small = dividend == (int64_t)dividend && divisor > 0 && divisor <= INT64_MAX;
    __int128 quotient = small ? (int64_t)dividend / (int64_t)divisor : dividend / divisor;
    __int128 rest = dividend - quotient * divisor;
    int sign = (dividend < 0) == (divisor < 0) ? 1 : -1;
    bool away = rounding == TV_ROUND_HALF_AWAY
                    ? ABS(rest) >= ABS(divisor) - ABS(rest)
                    : rest != 0 && rounding == (sign < 0 ? TV_ROUND_DOWN : TV_ROUND_UP);
    return quotient + (away ? sign : 0);
}

TvValue tv_decimal_divide_to(TvValue left, TvValue right, unsigned places, TvRounding rounding,
                             TvArena *arena)
{
    static const BigOperation divisions[] = {divide_half_away, mpz_tdiv_q, mpz_fdiv_q, mpz_cdiv_q};
    Wide one;
    Wide other;
    bool is_short = read_wide(left, &one) && read_wide(right, &other);
    int zeros =
        (int)places + (is_short ? (int)other.scale - (int)one.scale
                                : (int)tv_decimal_scale(right) - (int)tv_decimal_scale(left));
    unsigned left_zeros = (unsigned)MAX(zeros, 0);
    unsigned right_zeros = (unsigned)MAX(-zeros, 0);
    __int128 dividend = 0;
    __int128 divisor = 0;
    if (is_short && shift(one.units, left_zeros, &dividend) &&
        shift(other.units, right_zeros, &divisor))
        return tv_decimal_from_units(divide_short(dividend, divisor, rounding), places, arena);
    return compute_big(divisions[rounding], left, left_zeros, right, right_zeros, places, arena);
}

/* A number's first digit in base 10,000, and that digit's power. */
static int leading_group(TvValue number, int *power)
{
    char digits[TV_SCALAR_TEXT_SIZE];
    if (number.kind != TV_DECIMAL)
        number = tv_bytes(TV_DECIMAL, digits,
                          (size_t)(tv_write_integer(digits, number.integer) - digits));
    const char *end = number.bytes + number.length;
    unsigned scale = tv_decimal_scale(number);
    const char *point = end - scale - (scale > 0);
    const char *at = number.bytes;
    while (at < end && *at <= '0')
        at++;
    int exponent = at == end ? 0 : (int)(point - at) - (at < point);
    *power = (int)tv_floor_divide(exponent, 4);
    int group = 0;
    for (; exponent >= 4 * *power; exponent--) {
        at += at == point && at < end;
        group = group * 10 + (at < end ? *at++ - '0' : 0);
    }
    return group;
}

TvValue tv_decimal_divide(TvValue left, TvValue right, TvArena *arena)
{
    int left_power = 0;
    int right_power = 0;
    bool smaller = leading_group(left, &left_power) <= leading_group(right, &right_power);
    int places = QUOTIENT_DIGITS - 4 * (left_power - right_power - smaller);
    unsigned given = MAX(tv_decimal_scale(left), tv_decimal_scale(right));
    return tv_decimal_divide_to(
        left, right,
        (unsigned)CLAMP(places, (int)MIN(given, MOST_QUOTIENT_PLACES), MOST_QUOTIENT_PLACES),
        TV_ROUND_HALF_AWAY, arena);
}

TvValue tv_decimal_round(TvValue number, int places, TvRounding rounding, TvArena *arena)
{
    if (places >= 0 && number.kind == TV_DECIMAL && tv_decimal_scale(number) == (unsigned)places)
        return number;
    if (places >= 0)
        return tv_decimal_divide_to(number, tv_integer(1), (unsigned)places, rounding, arena);
    char *digits = memset(tv_arena_alloc(arena, (size_t)(1 - places)), '0', (size_t)(1 - places));
    *digits = '1';
    TvValue unit = tv_bytes(TV_DECIMAL, digits, (size_t)(1 - places));
    return tv_decimal_multiply(tv_decimal_divide_to(number, unit, 0, rounding, arena), unit, arena);
}
