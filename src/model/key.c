#include "model/key.h"

#include "model/digits.h"
#include "model/value_text.h"

#include <math.h>

/* A value's first byte. Neither these nor their inverses are ever renumbered: keys are stored. */
enum {
    TAG_NULL = 0x00,
    TAG_MINUS_INFINITY = 0x10,
    TAG_NEGATIVE = 0x11,
    TAG_POSITIVE = 0x12,
    TAG_INFINITY = 0x13,
    TAG_NAN = 0x14,
    TAG_MOMENT = 0x20,
    TAG_TEXT = 0x30,
    TAG_BINARY = 0x40,
    TAG_NULL_LAST = 0xff,
};
/* In place of a byte count, for a whole part of more digits than 64 bits always hold. */
enum { LONG_WHOLE = 9, MOST_SHORT_DIGITS = 19 };

static void invert(char *from, const char *end)
{
    for (; from < end; from++)
        *from = (char)~*from;
}

static char *write_big_endian(char *out, uint64_t number, unsigned bytes)
{
    uint64_t swapped = GUINT64_TO_BE(number << ((64 - 8 * bytes) & 63));
    memcpy(out, &swapped, sizeof swapped);
    return out + bytes;
}

static char *write_whole(char *out, uint64_t whole)
{
    unsigned bytes = whole == 0 ? 0 : 8 - (unsigned)__builtin_clzll(whole) / 8;
    *out = (char)bytes;
    return write_big_endian(out + 1, whole, bytes);
}

/* A number is its sign, its whole part, the digits of its fraction, and a zero byte. */
static void end_number(TvBuffer *key, char *end, bool negative)
{
    char *start = key->data + key->length;
    *end++ = 0;
    *start = (char)(negative ? TAG_NEGATIVE : TAG_POSITIVE);
    if (negative)
        invert(start + 1, end);
    tv_buffer_commit(key, end);
}

static void append_integer(TvBuffer *key, int64_t integer)
{
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    end_number(key, write_whole(tv_buffer_reserve(key, 16) + 1, magnitude), integer < 0);
}

static void append_decimal(TvBuffer *key, const char *text, size_t length)
{
    const char *end = text + length;
    bool negative = *text == '-';
    text += negative;
    const char *point = memchr(text, '.', (size_t)(end - text));
    const char *fraction = point ? point + 1 : end;
    size_t digits = (size_t)((point ? point : end) - text);
    while (end > fraction && end[-1] == '0')
        end--;

    char *out = tv_buffer_reserve(key, length + 16) + 1;
    if (digits <= MOST_SHORT_DIGITS) {
        uint64_t whole = 0;
        for (size_t i = 0; i < digits; i++)
            whole = whole * 10 + (uint64_t)(text[i] - '0');
        negative = negative && (whole > 0 || end > fraction);
        out = write_whole(out, whole);
    } else {
        *out = LONG_WHOLE;
        out = mempcpy(write_big_endian(out + 1, digits, 4), text, digits);
    }
    end_number(key, mempcpy(out, fraction, (size_t)(end - fraction)), negative);
}

static void append_float(TvBuffer *key, double real)
{
    char text[TV_PLAIN_FLOAT_SIZE];
    if (isfinite(real))
        append_decimal(key, text, (size_t)(tv_write_float_plain(text, real) - text));
    else if (isnan(real))
        tv_buffer_append_byte(key, TAG_NAN);
    else
        tv_buffer_append_byte(key, (char)(real < 0 ? TAG_MINUS_INFINITY : TAG_INFINITY));
}

static void append_moment(TvBuffer *key, int64_t micros)
{
    char *out = tv_buffer_extend(key, 9);
    *out = TAG_MOMENT;
    write_big_endian(out + 1, (uint64_t)micros ^ UINT64_C(1) << 63, 8);
}

/* The end is 00 00, so a zero byte inside becomes 00 01. */
static void append_bytes(TvBuffer *key, char tag, const char *bytes, size_t length)
{
    tv_buffer_append_byte(key, tag);
    for (const char *zero = NULL; length > 0 && (zero = memchr(bytes, 0, length)) != NULL;) {
        size_t taken = (size_t)(zero + 1 - bytes);
        tv_buffer_append(key, bytes, taken);
        tv_buffer_append_byte(key, 1);
        bytes += taken;
        length -= taken;
    }
    tv_buffer_append(key, bytes, length);
    memset(tv_buffer_extend(key, 2), 0, 2);
}

void tv_key_append(TvBuffer *key, const TvValue *value)
{
    switch (value->kind) {
    case TV_NULL:
        tv_buffer_append_byte(key, TAG_NULL);
        break;
    case TV_BOOLEAN:
    case TV_INTEGER:
        append_integer(key, value->integer);
        break;
    case TV_DECIMAL:
        append_decimal(key, value->bytes, value->length);
        break;
    case TV_FLOAT:
        append_float(key, value->real);
        break;
    case TV_DATE:
        append_moment(key, value->integer * TV_MICROS_A_DAY);
        break;
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        append_moment(key, value->integer);
        break;
    case TV_BINARY:
    case TV_UUID:
        append_bytes(key, TAG_BINARY, value->bytes, value->length);
        break;
    default:
        append_bytes(key, TAG_TEXT, value->bytes, value->length);
        break;
    }
}

void tv_key_append_ordered(TvBuffer *key, const TvValue *value, bool descending, bool nulls_last)
{
    if (value->kind == TV_NULL) {
        tv_buffer_append_byte(key, (char)(nulls_last ? TAG_NULL_LAST : TAG_NULL));
        return;
    }
    size_t start = key->length;
    tv_key_append(key, value);
    if (descending)
        invert(key->data + start, key->data + key->length);
}

bool tv_key_read_integer(const char *key, size_t size, int64_t *integer)
{
    if (size < 3 || size > 11 || (*key != TAG_POSITIVE && *key != TAG_NEGATIVE))
        return false;
    bool negative = *key == TAG_NEGATIVE;
    uint8_t flip = negative ? 0xff : 0;
    if (((uint8_t)key[1] ^ flip) != size - 3)
        return false;
    uint64_t magnitude = 0;
    for (size_t i = 2; i < size - 1; i++)
        magnitude = magnitude << 8 | ((uint8_t)key[i] ^ flip);
    *integer = (int64_t)(negative ? -magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + negative;
}

int tv_value_compare(const TvValue *left, const TvValue *right)
{
    if (left->kind == right->kind) {
        if (left->kind == TV_NULL)
            return 0;
        if (left->kind < TV_FLOAT)
            return (left->integer > right->integer) - (left->integer < right->integer);
        if (left->kind > TV_DECIMAL)
            return tv_key_compare(left->bytes, left->length, right->bytes, right->length);
        if (left->kind == TV_FLOAT && !isunordered(left->real, right->real))
            return (left->real > right->real) - (left->real < right->real);
    }
    /* Short keys, which are nearly all, fit on the stack and never grow. */
    enum { SHORT_VALUE = 128 };
    char space[2 * TV_PLAIN_FLOAT_SIZE + 4 * SHORT_VALUE + TV_BUFFER_SLACK];
    bool is_short = (!tv_kind_has_bytes(left->kind) || left->length < SHORT_VALUE) &&
                    (!tv_kind_has_bytes(right->kind) || right->length < SHORT_VALUE);
    TvBuffer on_stack = {.data = space, .capacity = sizeof space - TV_BUFFER_SLACK};
    g_auto(TvBuffer) on_heap = {0};
    TvBuffer *keys = is_short ? &on_stack : &on_heap;
    tv_key_append(keys, left);
    size_t split = keys->length;
    tv_key_append(keys, right);
    return tv_key_compare(keys->data, split, keys->data + split, keys->length - split);
}
