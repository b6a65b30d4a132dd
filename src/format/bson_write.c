#include "format/bson_write.h"

#include "format/json_nested.h"
#include "format/json_write.h"
#include "model/digits.h"
#include "model/value_text.h"

enum { DECIMAL_DIGITS = 34, DECIMAL_BIAS = 6176, DECIMAL_MOST_EXPONENT = 6111, UUID_SUBTYPE = 4 };

bool tv_decimal128_encode(const char *text, size_t length, char bytes[16])
{
    __extension__ unsigned __int128 coefficient = 0;
    bool negative = *text == '-';
    bool in_fraction = false;
    int digits = 0;
    int64_t exponent = 0;
    for (size_t i = negative; i < length; i++) {
        if (text[i] == '.') {
            in_fraction = true;
        } else if (digits < DECIMAL_DIGITS) {
            coefficient = coefficient * 10 + (unsigned)(text[i] - '0');
            digits += coefficient != 0;
            exponent -= in_fraction;
        } else if (text[i] == '0') {
            exponent += !in_fraction;
        } else {
            return false;
        }
    }
    if (exponent < -DECIMAL_BIAS || exponent > DECIMAL_MOST_EXPONENT)
        return false;
    uint64_t halves[2] = {(uint64_t)coefficient, (uint64_t)(coefficient >> 64)};
    halves[1] |= (uint64_t)(exponent + DECIMAL_BIAS) << 49 | (uint64_t)negative << 63;
    memcpy(bytes, halves, sizeof halves);
    return true;
}

static int64_t milliseconds(const TvValue *moment)
{
    return moment->kind == TV_DATE ? moment->integer * (TV_MICROS_A_DAY / 1000)
                                   : tv_floor_divide(moment->integer, 1000);
}

/* The type of a value other than JSON. A decimal's bytes are left in `decimal`. */
static inline TvBsonType choose_type(const TvValue *value, TvBsonStyle *style, char decimal[16])
{
    switch (value->kind) {
    case TV_NULL:
        return TV_BSON_NULL;
    case TV_BOOLEAN:
        return TV_BSON_BOOLEAN;
    case TV_INTEGER:
        return style->narrow && value->integer == (int32_t)value->integer ? TV_BSON_INT32
                                                                          : TV_BSON_INT64;
    case TV_FLOAT:
        return TV_BSON_DOUBLE;
    case TV_DATE:
        return TV_BSON_DATE;
    case TV_BINARY:
    case TV_UUID:
        return TV_BSON_BINARY;
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        if (style->micros_apart || value->integer % 1000 == 0)
            return TV_BSON_DATE;
        break;
    case TV_DECIMAL:
        if (tv_decimal128_encode(value->bytes, value->length, decimal))
            return TV_BSON_DECIMAL;
        break;
    case TV_JSON:
        break;
    default:
        return TV_BSON_STRING;
    }
    style->fell_back = true;
    return TV_BSON_STRING;
}

static void append_int32(TvBuffer *out, int32_t number)
{
    tv_buffer_append(out, &number, sizeof number);
}

static void append_string(TvBuffer *out, const TvValue *value)
{
    size_t start = out->length;
    append_int32(out, 0);
    if (tv_kind_has_bytes(value->kind))
        tv_buffer_append(out, value->bytes, value->length);
    else
        tv_value_append_text(out, value);
    tv_buffer_append_byte(out, 0);
    int32_t length = (int32_t)(out->length - start - sizeof length);
    memcpy(out->data + start, &length, sizeof length);
}

TvBsonType tv_bson_append_value(TvBuffer *out, const TvValue *value, TvBsonStyle *style)
{
    TvBsonType type = TV_BSON_NULL;
    if (value->kind == TV_JSON && tv_json_nest(out, value, style->levels, false, &type))
        return type;
    char decimal[16];
    type = choose_type(value, style, decimal);
    switch (type) {
    case TV_BSON_BOOLEAN:
        tv_buffer_append_byte(out, (char)(value->integer != 0));
        break;
    case TV_BSON_INT32:
        append_int32(out, (int32_t)value->integer);
        break;
    case TV_BSON_INT64:
    case TV_BSON_DOUBLE:
        tv_buffer_append(out, &value->integer, sizeof value->integer);
        break;
    case TV_BSON_DATE:
        tv_buffer_append(out, &(int64_t){milliseconds(value)}, sizeof(int64_t));
        break;
    case TV_BSON_DECIMAL:
        tv_buffer_append(out, decimal, sizeof decimal);
        break;
    case TV_BSON_STRING:
        append_string(out, value);
        break;
    case TV_BSON_BINARY:
        append_int32(out, (int32_t)value->length);
        tv_buffer_append_byte(out, value->kind == TV_UUID ? UUID_SUBTYPE : 0);
        tv_buffer_append(out, value->bytes, value->length);
        break;
    default:
        break;
    }
    return type;
}

static inline void append_wrapped(TvBuffer *out, const char *before, TvValue value,
                                  const char *after)
{
    tv_buffer_append_text(out, before);
    tv_value_append_text(out, &value);
    tv_buffer_append_text(out, after);
}

/* Parsers limit a decimal's text, so zeros that only place the digits become an exponent. */
static void append_ejson_decimal(TvBuffer *out, const TvValue *value, const char bytes[16])
{
    if (value->length <= DECIMAL_DIGITS) {
        append_wrapped(out, "{\"$numberDecimal\":\"", *value, "\"}");
        return;
    }
    uint64_t high = 0;
    memcpy(&high, bytes + sizeof high, sizeof high);
    tv_buffer_append_text(out, high >> 63 ? "{\"$numberDecimal\":\"-" : "{\"$numberDecimal\":\"");
    int digits = 0;
    for (uint32_t i = 0; i < value->length && digits < DECIMAL_DIGITS; i++) {
        if (g_ascii_isdigit(value->bytes[i]) && (digits > 0 || value->bytes[i] != '0')) {
            tv_buffer_append_byte(out, value->bytes[i]);
            digits++;
        }
    }
    int64_t exponent = (int64_t)(high >> 49 & 0x3fff) - DECIMAL_BIAS;
    append_wrapped(out, digits > 0 ? "E" : "0E", tv_integer(exponent), "\"}");
}

static void append_ejson_date(TvBuffer *out, int64_t millis)
{
    if (millis >= 0)
        append_wrapped(out, "{\"$date\":\"", tv_scalar(TV_TIMESTAMPTZ, millis * 1000), "\"}");
    else
        append_wrapped(out, "{\"$date\":{\"$numberLong\":\"", tv_integer(millis), "\"}}");
}

void tv_ejson_append_value(TvBuffer *out, const TvValue *value, TvBsonStyle *style)
{
    TvBsonType type = TV_BSON_NULL;
    if (value->kind == TV_JSON && tv_json_nest(out, value, style->levels, true, &type))
        return;
    char decimal[16];
    type = choose_type(value, style, decimal);
    switch (type) {
    case TV_BSON_INT64:
        append_wrapped(out, "{\"$numberLong\":\"", *value, "\"}");
        break;
    case TV_BSON_DOUBLE:
        append_wrapped(out, "{\"$numberDouble\":\"", *value, "\"}");
        break;
    case TV_BSON_DECIMAL:
        append_ejson_decimal(out, value, decimal);
        break;
    case TV_BSON_DATE:
        append_ejson_date(out, milliseconds(value));
        break;
    case TV_BSON_BINARY:
        append_wrapped(
            out, "{\"$binary\":{\"base64\":\"", tv_bytes(TV_BINARY, value->bytes, value->length),
            value->kind == TV_UUID ? "\",\"subType\":\"04\"}}" : "\",\"subType\":\"00\"}}");
        break;
    default:
        if (tv_kind_has_bytes(value->kind))
            tv_json_append_string(out, value->bytes, value->length);
        else
            tv_json_append_value(out, value);
    }
}
