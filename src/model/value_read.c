#include "model/value_text.h"

#include "model/calendar.h"
#include "model/digits.h"
#include "model/key.h"
#include "model/power_of_ten.h"

#include <math.h>

static inline bool is_digit(char character)
{
    return (unsigned)(character - '0') < 10;
}

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static const char *skip_sign(const char *at, const char *end)
{
    return at + (at < end && (*at == '-' || *at == '+'));
}

bool tv_read_integer(const char *text, size_t length, int64_t *integer)
{
    const char *end = text + length;
    const char *at = skip_sign(text, end);
    if (at == end)
        return false;
    /* Counting downwards reaches the least integer too. */
    int64_t negated = 0;
    for (; at < end; at++)
        if (!is_digit(*at) || __builtin_mul_overflow(negated, 10, &negated) ||
            __builtin_sub_overflow(negated, *at - '0', &negated))
            return false;
    if (*text != '-' && negated == INT64_MIN)
        return false;
    *integer = *text == '-' ? negated : -negated;
    return true;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && g_ascii_strncasecmp(text, word, length) == 0;
}

/* A number as it is spelt: -12.50e3. */
typedef struct {
    bool negative;
    const char *whole;
    size_t whole_length;
    const char *fraction;
    size_t fraction_length;
    int64_t exponent;
} Numeral;

static bool split_numeral(const char *text, size_t length, Numeral *numeral)
{
    const char *end = text + length;
    const char *whole = skip_sign(text, end);
    const char *point = skip_digits(whole, end);
    const char *fraction = point + (point < end && *point == '.');
    const char *rest = skip_digits(fraction, end);
    *numeral = (Numeral){whole > text && *text == '-', whole, (size_t)(point - whole), fraction,
                         (size_t)(rest - fraction),    0};
    if (numeral->whole_length + numeral->fraction_length == 0)
        return false;
    return rest == end || ((*rest == 'e' || *rest == 'E') &&
                           tv_read_integer(rest + 1, (size_t)(end - rest - 1), &numeral->exponent));
}

static char numeral_digit(const Numeral *numeral, int64_t place)
{
    int64_t in_fraction = place - (int64_t)numeral->whole_length;
    if (place < 0 || in_fraction >= (int64_t)numeral->fraction_length)
        return '0';
    return *(in_fraction < 0 ? &numeral->whole[place] : &numeral->fraction[in_fraction]);
}

static bool gather_digits(const char *text, size_t length, uint64_t *digits)
{
    uint64_t gathered = *digits;
    for (size_t i = 0; i < length; i++) {
        if (gathered >= tv_powers_of_ten[18])
            return false;
        gathered = gathered * 10 + (uint64_t)(text[i] - '0');
    }
    *digits = gathered;
    return true;
}

/* Gives up on over 19 digits, at the ends of the range, and where rounding is too close to call. */
static bool float_by_arithmetic(const Numeral *numeral, double *real)
{
    uint64_t digits = 0;
    int64_t power = 0;
    if (__builtin_sub_overflow(numeral->exponent, numeral->fraction_length, &power) ||
        power < -300 || power > 280 ||
        !gather_digits(numeral->whole, numeral->whole_length, &digits) ||
        !gather_digits(numeral->fraction, numeral->fraction_length, &digits))
        return false;
    uint64_t bits = 0;
    if (digits != 0) {
        int exponent = 0;
        int zeros = __builtin_clzll(digits);
        TvWide scaled = tv_scale_by_ten(digits << zeros, (int)power, &exponent);
        int dropped = 74 + (int)(scaled >> 127);
        TvWide half = (TvWide)1 << (dropped - 1);
        TvWide rest = scaled & (2 * half - 1);
        if (rest <= half && rest + 2 >= half)
            return false;
        /* The leading bit, and any carry out of the significand, add to the exponent. */
        bits = ((uint64_t)(exponent - zeros + dropped + 1074) << 52) +
               (uint64_t)(scaled >> dropped) + (rest > half);
    }
    bits |= (uint64_t)numeral->negative << 63;
    memcpy(real, &bits, sizeof bits);
    return true;
}

bool tv_read_float(const char *text, size_t length, double *real)
{
    Numeral numeral;
    if (!split_numeral(text, length, &numeral)) {
        size_t rest = length - (size_t)(numeral.whole - text);
        bool infinite =
            is_word(numeral.whole, rest, "inf") || is_word(numeral.whole, rest, "infinity");
        *real = !infinite ? NAN : numeral.negative ? -INFINITY : INFINITY;
        return infinite || is_word(text, length, "nan");
    }
    if (float_by_arithmetic(&numeral, real))
        return true;
    char small[TV_SCALAR_TEXT_SIZE] = {0};
    g_autofree char *large = length >= sizeof small ? g_strndup(text, length) : NULL;
    *real = g_ascii_strtod(large ? large : memcpy(small, text, length), NULL);
    return isfinite(*real);
}

bool tv_is_decimal(const char *text, size_t length)
{
    const char *end = text + length;
    const char *whole = text + (length > 0 && *text == '-');
    const char *point = skip_digits(whole, end);
    if (point == whole || (*whole == '0' && point - whole > 1))
        return false;
    return point == end || (*point == '.' && point + 1 < end && skip_digits(point + 1, end) == end);
}

/* The two digits at `text`, or a number that no field of a date or a time allows. */
static inline int two_digits(const char *text)
{
    return is_digit(text[0]) && is_digit(text[1]) ? (text[0] - '0') * 10 + text[1] - '0' : 10000;
}

bool tv_read_date(const char *text, size_t length, int64_t *days)
{
    if (length != 10 || text[4] != '-' || text[7] != '-')
        return false;
    TvCivilDate date = {two_digits(text) * 100 + two_digits(text + 2), two_digits(text + 5),
                        two_digits(text + 8)};
    if (!tv_civil_is_valid(date))
        return false;
    *days = tv_days_from_civil(date);
    return true;
}

/* Reads 10:00, 10:00:00 or 10:00:00.5, and returns what follows, or NULL. */
static const char *read_clock(const char *at, const char *end, int64_t *micros)
{
    if (end - at < 5 || at[2] != ':' || two_digits(at) > 23 || two_digits(at + 3) > 59)
        return NULL;
    *micros = (two_digits(at) * INT64_C(60) + two_digits(at + 3)) * 60 * G_USEC_PER_SEC;
    at += 5;
    if (end - at < 3 || *at != ':' || two_digits(at + 1) > 59)
        return at;
    *micros += (int64_t)two_digits(at + 1) * G_USEC_PER_SEC;
    at += 3;
    if (end - at < 2 || *at != '.' || !is_digit(at[1]))
        return at;
    int64_t unit = G_USEC_PER_SEC;
    for (at++; at < end && is_digit(*at); at++) {
        unit /= 10;
        if (unit == 0 && *at != '0')
            return NULL;
        *micros += (*at - '0') * unit;
    }
    return at;
}

static bool read_zone(const char *at, const char *end, int64_t *offset)
{
    at += *at == ' ';
    size_t length = (size_t)(end - at);
    if (is_word(at, length, "z") || is_word(at, length, "utc"))
        return true;
    if ((length != 3 && length != 5 && (length != 6 || at[3] != ':')) || (*at != '+' && *at != '-'))
        return false;
    int hours = two_digits(at + 1);
    int minutes = length > 3 ? two_digits(end - 2) : 0;
    *offset = (hours * INT64_C(60) + minutes) * 60 * G_USEC_PER_SEC * (*at == '-' ? -1 : 1);
    return hours < 24 && minutes < 60;
}

bool tv_read_timestamp(const char *text, size_t length, int64_t *micros, bool *zoned)
{
    const char *end = text + length;
    int64_t days = 0;
    int64_t clock = 0;
    int64_t offset = 0;
    if (length < 10 || !tv_read_date(text, 10, &days))
        return false;
    const char *rest = end;
    if (length > 10)
        rest = text[10] == 'T' || text[10] == ' ' ? read_clock(text + 11, end, &clock) : NULL;
    if (rest == NULL || (rest < end && !read_zone(rest, end, &offset)))
        return false;
    *zoned = rest < end;
    *micros = days * TV_MICROS_A_DAY + clock - offset;
    return *micros >= TV_FIRST_DAY * TV_MICROS_A_DAY &&
           *micros < (TV_LAST_DAY + 1) * TV_MICROS_A_DAY;
}

bool tv_is_utf8(const char *text, size_t length)
{
    const char *end = text + length;
    for (uint64_t word = 0; end - text >= 8; text += 8) {
        memcpy(&word, text, sizeof word);
        if (word & UINT64_C(0x8080808080808080))
            break;
    }
    while (text < end && (uint8_t)*text < 0x80)
        text++;
    /* GLib stops at a zero byte, which is valid here. */
    while (text < end && !g_utf8_validate_len(text, (size_t)(end - text), &text))
        if (*text++ != '\0')
            return false;
    return true;
}

enum { MOST_DECIMAL_EXPONENT = 10000 };

static bool text_to_decimal(const char *text, size_t length, TvArena *arena, TvValue *result)
{
    Numeral numeral;
    *result = tv_bytes(TV_DECIMAL, text, length);
    if (tv_is_decimal(text, length))
        return true;
    if (!split_numeral(text, length, &numeral) || numeral.exponent > MOST_DECIMAL_EXPONENT ||
        numeral.exponent < -MOST_DECIMAL_EXPONENT)
        return false;
    int64_t point = (int64_t)numeral.whole_length + numeral.exponent;
    int64_t count = (int64_t)(numeral.whole_length + numeral.fraction_length);
    char *start = tv_arena_alloc(arena, length + (size_t)ABS(numeral.exponent) + 4);
    char *out = stpcpy(start, numeral.negative ? "-" : "");
    int64_t place = MIN(0, point - 1);
    while (place < point - 1 && numeral_digit(&numeral, place) == '0')
        place++;
    for (; place < MAX(point, count); place++) {
        if (place == point)
            *out++ = '.';
        *out++ = numeral_digit(&numeral, place);
    }
    *result = tv_bytes(TV_DECIMAL, start, (size_t)(out - start));
    return true;
}

static bool text_to_integer(const char *text, size_t length, TvValue *result)
{
    const char *point = memchr(text, '.', length);
    for (const char *at = point ? point + 1 : text + length; at < text + length; at++)
        if (*at != '0')
            return false;
    *result = tv_integer(0);
    return tv_read_integer(text, point ? (size_t)(point - text) : length, &result->integer);
}

static bool text_to_boolean(const char *text, size_t length, TvValue *result)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "0", "1"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        *result = tv_boolean(i % 2 == 1);
        if (is_word(text, length, words[i]))
            return true;
    }
    return false;
}

static bool text_to_uuid(const char *text, size_t length, TvArena *arena, TvValue *result)
{
    if (length != 36)
        return false;
    char *bytes = tv_arena_alloc(arena, 16);
    for (int i = 0; i < 16; i++, text += 2) {
        if ((i == 4 || i == 6 || i == 8 || i == 10) && *text++ != '-')
            return false;
        if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
            return false;
        bytes[i] = (char)(((text[0] & 15) + (text[0] >> 6) * 9) << 4 |
                          ((text[1] & 15) + (text[1] >> 6) * 9));
    }
    *result = tv_bytes(TV_UUID, bytes, 16);
    return true;
}

static bool text_to_binary(const char *text, size_t length, TvArena *arena, TvValue *result)
{
    int state = 0;
    guint saved = 0;
    guchar *bytes = tv_arena_alloc(arena, length / 4 * 3 + 3);
    *result = tv_bytes(TV_BINARY, bytes, g_base64_decode_step(text, length, bytes, &state, &saved));
    /* The decoder skips what it does not know, so only a round trip shows that it was base64. */
    g_auto(TvBuffer) again = {0};
    tv_value_append_text(&again, result);
    return again.length == length && memcmp(again.data, text, length) == 0;
}

static bool text_to_time(const char *text, size_t length, TvValue *result)
{
    int64_t unused = 0;
    const char *rest = read_clock(text, text + length, &unused);
    *result = tv_bytes(TV_TIME, text, length);
    return rest != NULL && (rest == text + length || read_zone(rest, text + length, &unused));
}

static bool to_moment(int64_t micros, TvKind kind, TvValue *result)
{
    *result = tv_scalar(kind, kind == TV_DATE ? micros / TV_MICROS_A_DAY : micros);
    return kind != TV_DATE || micros % TV_MICROS_A_DAY == 0;
}

static bool from_text(const char *text, size_t length, TvKind kind, TvArena *arena, TvValue *result)
{
    int64_t micros = 0;
    bool zoned = false;
    switch (kind) {
    case TV_BOOLEAN:
        return text_to_boolean(text, length, result);
    case TV_INTEGER:
        return text_to_integer(text, length, result);
    case TV_DECIMAL:
        return text_to_decimal(text, length, arena, result);
    case TV_UUID:
        return text_to_uuid(text, length, arena, result);
    case TV_BINARY:
        return text_to_binary(text, length, arena, result);
    case TV_TIME:
        return text_to_time(text, length, result);
    case TV_FLOAT:
        *result = tv_float(0);
        return tv_read_float(text, length, &result->real);
    case TV_DATE:
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        return tv_read_timestamp(text, length, &micros, &zoned) && to_moment(micros, kind, result);
    case TV_INTERVAL:
        *result = tv_bytes(kind, text, length);
        return length > 2 && *text == 'P';
    case TV_TEXT:
        *result = tv_bytes(kind, text, length);
        return true;
    default:
        return false;
    }
}

static TvValue as_text(const TvValue *value, TvKind wanted, TvArena *arena)
{
    if (tv_kind_has_bytes(value->kind) && value->kind < TV_BINARY)
        return *value;
    if (value->kind == TV_BOOLEAN && wanted != TV_TEXT)
        return tv_text(value->integer ? "1" : "0");
    if (value->kind == TV_INTEGER ||
        (value->kind == TV_FLOAT && wanted != TV_TEXT && isfinite(value->real))) {
        char *start = tv_arena_reserve(arena, TV_PLAIN_FLOAT_SIZE);
        char *end = value->kind == TV_INTEGER ? tv_write_integer(start, value->integer)
                                              : tv_write_float_plain(start, value->real);
        tv_arena_commit(arena, end);
        return tv_bytes(TV_TEXT, start, (size_t)(end - start));
    }
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, value);
    return tv_bytes(TV_TEXT, tv_arena_copy(arena, text.data, text.length), text.length);
}

bool tv_value_convert(const TvValue *value, TvKind kind, TvArena *arena, TvValue *result)
{
    TvValue converted = *value;
    bool done = true;
    if (value->kind == kind || value->kind == TV_NULL || kind == TV_NULL) {
        converted = *value;
    } else if (tv_kind_is_moment(value->kind) && tv_kind_is_moment(kind)) {
        done = to_moment(value->integer * (value->kind == TV_DATE ? TV_MICROS_A_DAY : 1), kind,
                         &converted);
    } else if ((value->kind == TV_BINARY && kind != TV_TEXT) ||
               (kind == TV_BINARY && value->kind != TV_TEXT)) {
        done = false;
    } else {
        TvValue text = as_text(value, kind, arena);
        done = from_text(text.length > 0 ? text.bytes : "", text.length, kind, arena, &converted);
    }
    /* A number with more digits than a double holds would be rounded. */
    if (done && kind == TV_FLOAT && tv_kind_is_number(value->kind))
        done = tv_value_compare(value, &converted) == 0;
    if (done)
        *result = converted;
    return done;
}
