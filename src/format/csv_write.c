#include "format/csv_write.h"

#include "model/digits.h"
#include "model/value_text.h"

/* Every separator that a reader may guess is quoted, whichever this file has. */
static const bool is_special[256] = {['"'] = true,  [','] = true,  [';'] = true, ['|'] = true,
                                     ['\t'] = true, ['\n'] = true, ['\r'] = true};

static inline bool starts_formula(const TvValue *text)
{
    return text->length > 0 && text->bytes[0] != '\0' && strchr("=+-@\t\r", text->bytes[0]);
}

static inline char *put_text(char *out, const TvValue *text, bool is_guarded)
{
    const char *bytes = text->bytes;
    size_t length = text->length;
    bool quoted = length == 0 || is_guarded;
    for (size_t i = 0; i < length; i++) {
        out[i] = bytes[i];
        quoted |= is_special[(uint8_t)bytes[i]];
    }
    if (!quoted && bytes[0] != ' ' && bytes[length - 1] != ' ')
        return out + length;
    *out++ = '"';
    *out = '\'';
    out += is_guarded;
    for (size_t i = 0; i < length; i++) {
        char byte = *out++ = bytes[i];
        if (G_UNLIKELY(byte == '"'))
            *out++ = '"';
    }
    *out = '"';
    return out + 1;
}

static inline char *put_value(TvBuffer *out, char *at, const TvValue *value, bool spreadsheet)
{
    switch (value->kind) {
    case TV_NULL:
        return at;
    case TV_INTEGER:
        return tv_digits_signed(at, value->integer);
    case TV_DATE:
        return tv_digits_date(at, value->integer);
    case TV_DECIMAL:
        return mempcpy(at, value->bytes, value->length);
    case TV_TEXT:
        return put_text(at, value, spreadsheet && starts_formula(value));
    case TV_JSON:
        return put_text(at, value, false);
    default:
        if (value->kind == TV_BINARY && value->length == 0)
            return put_text(at, value, false);
        *at = '\'';
        /* Base64 starts with "+" for these bytes. */
        at += spreadsheet && value->kind == TV_BINARY && (uint8_t)value->bytes[0] >> 2 == 62;
        tv_buffer_commit(out, at);
        tv_value_append_text(out, value);
        return out->data + out->length;
    }
}

void tv_csv_append_rows(TvBuffer *out, const TvBatch *rows, char separator, bool spreadsheet)
{
    for (size_t row = 0; row < rows->rows; row++) {
        const TvValue *values = tv_batch_row(rows, row);
        size_t room = (rows->width + 1) * TV_SCALAR_TEXT_SIZE;
        for (size_t i = 0; i < rows->width; i++)
            room += tv_kind_has_bytes(values[i].kind) ? 2 * (size_t)values[i].length : 0;
        char *at = tv_buffer_reserve(out, room);
        for (size_t i = 0; i < rows->width; i++) {
            at = put_value(out, at, &values[i], spreadsheet);
            *at++ = separator;
        }
        at[-1] = '\n';
        tv_buffer_commit(out, at);
    }
}
