#include "connect/postgres/decode.h"

#include "format/json_write.h"
#include "model/digits.h"
#include "model/value_text.h"

#include <math.h>

enum {
    EPOCH_DAYS = 10957, /* the server counts from 2000-01-01 */
    DAYS_IN_400_YEARS = 146097,
    MOST_DIMENSIONS = 6,
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_NAN = 0xc000,
    NUMERIC_INFINITY = 0xd000,
};

static inline uint16_t read_16(const char *at)
{
    uint16_t bits = 0;
    memcpy(&bits, at, sizeof bits);
    return GUINT16_FROM_BE(bits);
}

static inline int32_t read_32(const char *at)
{
    uint32_t bits = 0;
    memcpy(&bits, at, sizeof bits);
    return (int32_t)GUINT32_FROM_BE(bits);
}

static inline int64_t read_64(const char *at)
{
    uint64_t bits = 0;
    memcpy(&bits, at, sizeof bits);
    return (int64_t)GUINT64_FROM_BE(bits);
}

static TvValue keep_text(TvArena *arena, TvKind kind, const char *start, const char *end)
{
    tv_arena_commit(arena, end);
    return tv_bytes(kind, start, (size_t)(end - start));
}

/* Four digits; it may overwrite four more. */
static inline char *write_group(char *out, const char *groups, int count, int place)
{
    uint32_t group = place >= 0 && place < count ? read_16(groups + 2 * (size_t)place) : 0;
    uint64_t digits = tv_digits_eight(group) >> 32;
    memcpy(out, &digits, sizeof digits);
    return out + 4;
}

/* A count, a weight, a sign and a scale, then groups of four digits. */
static TvValue decode_numeric(TvArena *arena, const char *at, size_t size)
{
    int count = (int)(size - 8) / 2;
    int weight = (int16_t)read_16(at + 2);
    unsigned sign = read_16(at + 4);
    int scale = read_16(at + 6);
    const char *groups = at + 8;
    if (sign >= NUMERIC_NAN)
        return tv_float(sign == NUMERIC_NAN        ? NAN
                        : sign == NUMERIC_INFINITY ? INFINITY
                                                   : -INFINITY);
    char *start = tv_arena_reserve(arena, (size_t)MAX(weight, 0) * 4 + (size_t)scale + 24);
    *start = '-';
    char *out = tv_digits_short(start + (sign == NUMERIC_NEGATIVE),
                                weight >= 0 && count > 0 ? read_16(groups) : 0);
    for (int place = 1; place <= weight; place++)
        out = write_group(out, groups, count, place);
    *out = '.';
    for (int done = 0; done < scale; done += 4)
        write_group(out + 1 + done, groups, count, weight + 1 + done / 4);
    return keep_text(arena, TV_DECIMAL, start, out + (scale > 0) + scale);
}

static char *write_clock(char *out, int64_t micros)
{
    char timestamp[TV_SCALAR_TEXT_SIZE];
    if (micros == TV_MICROS_A_DAY)
        return stpcpy(out, "24:00:00");
    const char *end = tv_write_timestamp(timestamp, micros);
    const char *clock = timestamp + strlen("1970-01-01T");
    while (end > clock + strlen("00:00:00") && end[-1] == '0')
        end--;
    return mempcpy(out, clock, (size_t)(end - clock));
}

static TvValue decode_time(TvArena *arena, const char *at, size_t size)
{
    char *start = tv_arena_reserve(arena, TV_SCALAR_TEXT_SIZE);
    char *out = write_clock(start, CLAMP(read_64(at), 0, TV_MICROS_A_DAY));
    if (size >= 12) {
        int64_t west = read_32(at + 8);
        *out++ = west > 0 ? '-' : '+';
        out = write_clock(out, ABS(west) * G_USEC_PER_SEC % TV_MICROS_A_DAY);
        out -= west % 60 == 0 ? strlen(":00") : 0;
    }
    return keep_text(arena, TV_TIME, start, out);
}

/* Outside our years a moment is text, as the server writes it. */
static TvValue far_moment(TvArena *arena, TvKind kind, int64_t days, int64_t clock)
{
    enum { ROOM = 64 };
    int64_t eras = tv_floor_divide(days, DAYS_IN_400_YEARS);
    TvCivilDate date = tv_civil_from_days(days - eras * DAYS_IN_400_YEARS);
    int year = date.year + (int)eras * 400;
    char *start = tv_arena_reserve(arena, ROOM);
    char *out = start + g_snprintf(start, ROOM, "%04d-%02d-%02d", year > 0 ? year : 1 - year,
                                   date.month, date.day);
    if (kind != TV_DATE)
        out = stpcpy(write_clock(stpcpy(out, " "), clock), kind == TV_TIMESTAMPTZ ? "+00" : "");
    return keep_text(arena, TV_TEXT, start, stpcpy(out, year > 0 ? "" : " BC"));
}

static inline TvValue decode_date(TvArena *arena, int32_t stored)
{
    int64_t days = (int64_t)stored + EPOCH_DAYS;
    if (G_LIKELY(days >= TV_FIRST_DAY && days <= TV_LAST_DAY))
        return tv_scalar(TV_DATE, days);
    if (stored == INT32_MAX || stored == INT32_MIN)
        return tv_text(stored > 0 ? "infinity" : "-infinity");
    return far_moment(arena, TV_DATE, days, 0);
}

static TvValue decode_timestamp(TvArena *arena, TvKind kind, int64_t stored)
{
    int64_t days = tv_floor_divide(stored, TV_MICROS_A_DAY) + EPOCH_DAYS;
    if (G_LIKELY(days >= TV_FIRST_DAY && days <= TV_LAST_DAY))
        return tv_scalar(kind, stored + EPOCH_DAYS * TV_MICROS_A_DAY);
    if (stored == INT64_MAX || stored == INT64_MIN)
        return tv_text(stored > 0 ? "infinity" : "-infinity");
    return far_moment(arena, kind, days,
                      (stored % TV_MICROS_A_DAY + TV_MICROS_A_DAY) % TV_MICROS_A_DAY);
}

static TvValue decode_float(const char *at, TvPostgresWire wire)
{
    union {
        int32_t short_bits;
        int64_t long_bits;
        float single;
        double real;
    } number;
    if (wire == TV_WIRE_FLOAT4) {
        number.short_bits = read_32(at);
        return tv_float(tv_float_widen(number.single));
    }
    number.long_bits = read_64(at);
    return tv_float(number.real);
}

static inline TvValue decode_text(const TvPostgresDecoder *decoder, TvKind kind, const char *at,
                                  size_t size)
{
    if (G_UNLIKELY(decoder->unchecked_text) && !tv_is_utf8(at, size))
        return tv_bytes(TV_BINARY, at, size);
    /* An infinite interval has no ISO form. */
    return tv_bytes(kind == TV_INTERVAL && *at != 'P' ? TV_TEXT : kind, at, size);
}

static const uint8_t least_size[TV_WIRE_BYTES + 1] = {
    [TV_WIRE_BOOLEAN] = 1, [TV_WIRE_INT2] = 2,      [TV_WIRE_INT4] = 4,    [TV_WIRE_INT8] = 8,
    [TV_WIRE_FLOAT4] = 4,  [TV_WIRE_FLOAT8] = 8,    [TV_WIRE_NUMERIC] = 8, [TV_WIRE_DATE] = 4,
    [TV_WIRE_TIME] = 8,    [TV_WIRE_TIMESTAMP] = 8, [TV_WIRE_JSONB] = 1,
};

static inline TvValue decode_scalar(TvPostgresDecoder *decoder, const TvPostgresType *type,
                                    const char *at, size_t size)
{
    switch (type->wire) {
    case TV_WIRE_TEXT:
        return decode_text(decoder, type->type.kind, at, size);
    case TV_WIRE_BOOLEAN:
        return tv_boolean(*at != 0);
    case TV_WIRE_INT2:
        return tv_integer((int16_t)read_16(at));
    case TV_WIRE_INT4:
        return tv_integer(read_32(at));
    case TV_WIRE_INT8:
        return tv_integer(read_64(at));
    case TV_WIRE_FLOAT4:
    case TV_WIRE_FLOAT8:
        return decode_float(at, type->wire);
    case TV_WIRE_NUMERIC:
        return decode_numeric(&decoder->arena, at, size);
    case TV_WIRE_DATE:
        return decode_date(&decoder->arena, read_32(at));
    case TV_WIRE_TIMESTAMP:
        return decode_timestamp(&decoder->arena, type->type.kind, read_64(at));
    case TV_WIRE_TIME:
        return decode_time(&decoder->arena, at, size);
    case TV_WIRE_JSONB: /* after a version byte */
        return decode_text(decoder, TV_JSON, at + 1, size - 1);
    default:
        return tv_bytes(type->type.kind, at, size);
    }
}

/* `shape` is a length and a lower bound for each dimension that is left. */
static const char *append_elements(TvPostgresDecoder *decoder, const TvPostgresType *element,
                                   const char *shape, int dimensions, const char *at,
                                   const char *end)
{
    if (dimensions == 0) {
        TvValue value;
        at = tv_postgres_decode(decoder, element, 1, at, end, &value);
        if (at != NULL)
            tv_json_append_value(&decoder->array, &value);
        return at;
    }
    if (read_32(shape + 4) != 1)
        tv_context_note(decoder->context, "some PostgreSQL arrays do not start at index 1: "
                                          "their elements are kept, but not their first index");
    tv_buffer_append_byte(&decoder->array, '[');
    for (int32_t i = 0; at != NULL && i < read_32(shape); i++) {
        tv_buffer_append(&decoder->array, ",", i > 0);
        at = append_elements(decoder, element, shape + 8, dimensions - 1, at, end);
    }
    tv_buffer_append_byte(&decoder->array, ']');
    return at;
}

/* The number of dimensions, a flag and the element's type; the shape; the elements. */
static bool decode_array(TvPostgresDecoder *decoder, const TvPostgresType *type, const char *at,
                         size_t size, TvValue *value)
{
    uint32_t dimensions = size >= 12 ? (uint32_t)read_32(at) : UINT32_MAX;
    size_t header = 12 + 8 * (size_t)dimensions;
    if (dimensions > MOST_DIMENSIONS || size < header)
        return false;
    TvPostgresType element = *type;
    element.is_array = false;
    TvBuffer *text = &decoder->array;
    text->length = 0;
    if (dimensions == 0)
        tv_buffer_append_text(text, "[]");
    else if (!append_elements(decoder, &element, at + 12, (int)dimensions, at + header, at + size))
        return false;
    *value =
        tv_bytes(TV_JSON, tv_arena_copy(&decoder->arena, text->data, text->length), text->length);
    return text->length <= TV_MOST_VALUE_BYTES;
}

const char *tv_postgres_decode(TvPostgresDecoder *decoder, const TvPostgresType *types,
                               size_t count, const char *at, const char *end, TvValue *values)
{
    for (size_t i = 0; i < count; i++) {
        if (end - at < 4)
            return NULL;
        int32_t size = read_32(at);
        at += 4;
        if (size < 0) {
            values[i] = tv_null();
            continue;
        }
        if (size > end - at || size < least_size[types[i].wire])
            return NULL;
        if (G_LIKELY(!types[i].is_array))
            values[i] = decode_scalar(decoder, &types[i], at, (size_t)size);
        else if (!decode_array(decoder, &types[i], at, (size_t)size, &values[i]))
            return NULL;
        at += size;
    }
    return at;
}

void tv_postgres_decoder_clear(TvPostgresDecoder *decoder)
{
    tv_arena_clear(&decoder->arena);
    tv_buffer_clear(&decoder->array);
}
