#include "connect/postgres/encode.h"

#include "model/digits.h"
#include "model/value_text.h"

enum {
    DAYS_TO_2000 = 10957,
    FIELD_ROOM =
        24, /* enough for a length and a fixed value, or for a numeric's head and padding */
    NUMERIC_NEGATIVE = 0x4000,
    MOST_NUMERIC_DIGITS = 16383,
    JSONB_VERSION = 1,
};

bool tv_postgres_can_encode(const TvPostgresType *type)
{
    return type->cast == NULL && !type->is_array && type->wire != TV_WIRE_TIME;
}

static inline char *put_16(char *out, uint16_t number)
{
    number = GUINT16_TO_BE(number);
    memcpy(out, &number, sizeof number);
    return out + sizeof number;
}

static inline char *put_32(char *out, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    memcpy(out, &number, sizeof number);
    return out + sizeof number;
}

static inline char *put_64(char *out, uint64_t number)
{
    number = GUINT64_TO_BE(number);
    memcpy(out, &number, sizeof number);
    return out + sizeof number;
}

/* Groups of four digits, counted from the point. The server drops zero groups at either end. */
static char *put_numeric(char *out, const char *text, size_t length)
{
    bool negative = *text == '-';
    const char *end = text + length;
    const char *point = text += negative;
    while (point < end && *point != '.')
        point++;
    size_t whole_groups = ((size_t)(point - text) + 3) / 4;
    size_t scale = point < end ? (size_t)(end - point - 1) : 0;
    size_t groups = whole_groups + (scale + 3) / 4;
    out = put_16(put_32(out, (uint32_t)(8 + 2 * groups)), (uint16_t)groups);
    out = put_16(put_16(out, (uint16_t)(whole_groups - 1)), negative ? NUMERIC_NEGATIVE : 0);
    out = put_16(out, (uint16_t)scale);
    size_t filled = 4 * whole_groups - (size_t)(point - text);
    for (unsigned group = 0; groups > 0; groups--, group = 0, filled = 0) {
        text += text == point && text < end;
        for (; filled < 4; filled++)
            group = group * 10 + (text < end ? (unsigned)(*text++ - '0') : 0);
        out = put_16(out, (uint16_t)group);
    }
    return out;
}

/* NULL if the value is out of range. */
static inline char *put_field(char *out, TvPostgresWire wire, const TvValue *value)
{
    int64_t integer = value->integer;
    union {
        float real;
        uint32_t bits;
    } single;
    switch (wire) {
    case TV_WIRE_BOOLEAN:
        out = put_32(out, 1);
        *out = (char)(integer != 0);
        return out + 1;
    case TV_WIRE_INT2:
        return integer == (int16_t)integer ? put_16(put_32(out, 2), (uint16_t)integer) : NULL;
    case TV_WIRE_INT4:
        return integer == (int32_t)integer ? put_32(put_32(out, 4), (uint32_t)integer) : NULL;
    case TV_WIRE_INT8:
    case TV_WIRE_FLOAT8:
        return put_64(put_32(out, 8), (uint64_t)integer);
    case TV_WIRE_FLOAT4:
        single.real = (float)value->real;
        return put_32(put_32(out, 4), single.bits);
    case TV_WIRE_NUMERIC:
        return value->length <= MOST_NUMERIC_DIGITS ? put_numeric(out, value->bytes, value->length)
                                                    : NULL;
    case TV_WIRE_DATE:
        return put_32(put_32(out, 4), (uint32_t)(integer - DAYS_TO_2000));
    case TV_WIRE_TIMESTAMP:
        return put_64(put_32(out, 8), (uint64_t)(integer - DAYS_TO_2000 * TV_MICROS_A_DAY));
    case TV_WIRE_JSONB:
        out = put_32(out, value->length + 1);
        *out = JSONB_VERSION;
        return mempcpy(out + 1, value->bytes, value->length);
    default:
        out = put_32(out, value->length);
        return value->length > 0 ? mempcpy(out, value->bytes, value->length) : out;
    }
}

const TvValue *tv_postgres_encode_binary(TvBuffer *out, const TvPostgresWire *wires,
                                         const TvBatch *batch)
{
    size_t room = batch->rows * (2 + batch->width * FIELD_ROOM);
    for (size_t i = 0; i < batch->rows * batch->width; i++)
        room += tv_kind_has_bytes(batch->values[i].kind) ? batch->values[i].length : 0;
    char *at = tv_buffer_reserve(out, room);
    const TvValue *value = batch->values;
    for (size_t row = 0; row < batch->rows; row++) {
        at = put_16(at, (uint16_t)batch->width);
        for (size_t i = 0; i < batch->width; i++, value++) {
            at = value->kind == TV_NULL ? put_32(at, UINT32_MAX) : put_field(at, wires[i], value);
            if (G_UNLIKELY(at == NULL))
                return value;
        }
    }
    tv_buffer_commit(out, at);
    return NULL;
}

static void append_escaped(TvBuffer *out, const TvValue *value)
{
    char *at = tv_buffer_reserve(out, 2 * (size_t)value->length + 3);
    at = stpcpy(at, value->kind == TV_BINARY ? "\\\\x" : "");
    for (size_t i = 0; i < value->length; i++) {
        char byte = value->bytes[i];
        if (value->kind == TV_BINARY)
            at = tv_digits_hex(at, (uint8_t)byte);
        else if (byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r')
            at = stpcpy(at, byte == '\\'   ? "\\\\"
                            : byte == '\t' ? "\\t"
                            : byte == '\n' ? "\\n"
                                           : "\\r");
        else
            *at++ = byte;
    }
    tv_buffer_commit(out, at);
}

void tv_postgres_encode_text(TvBuffer *out, const TvBatch *batch)
{
    const TvValue *value = batch->values;
    for (size_t row = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->width; i++, value++) {
            if (value->kind == TV_NULL)
                tv_buffer_append_text(out, "\\N");
            else if (tv_kind_has_bytes(value->kind) && value->kind != TV_UUID)
                append_escaped(out, value);
            else
                tv_value_append_text(out, value);
            tv_buffer_append_byte(out, i + 1 < batch->width ? '\t' : '\n');
        }
    }
}
