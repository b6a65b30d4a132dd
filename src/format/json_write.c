#include "format/json_write.h"

#include "format/eight_bytes.h"
#include "model/value_text.h"

#include <math.h>

static inline bool needs_escape(uint8_t byte)
{
    return byte < 0x20 || byte == '"' || byte == '\\';
}

static char *write_escape(char *out, uint8_t byte)
{
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    if (letters[byte] == 0)
        return tv_digits_hex(stpcpy(out, "\\u00"), byte);
    out[0] = '\\';
    out[1] = letters[byte];
    return out + 2;
}

void tv_json_append_string(TvBuffer *out, const char *text, size_t length)
{
    char *at = tv_buffer_reserve(out, length + 2);
    *at++ = '"';
    for (size_t done = 0; done < length;) {
        uint64_t word = 0;
        if (length - done >= sizeof word) {
            memcpy(&word, text + done, sizeof word);
            if (tv_eight_json_specials(word) == 0) {
                memcpy(at, &word, sizeof word);
                at += sizeof word;
                done += sizeof word;
                continue;
            }
        }
        while (done < length && !needs_escape((uint8_t)text[done]))
            *at++ = text[done++];
        if (done < length) {
            tv_buffer_commit(out, at);
            at = tv_buffer_reserve(out, length - done + 8);
            at = write_escape(at, (uint8_t)text[done++]);
        }
    }
    *at++ = '"';
    tv_buffer_commit(out, at);
}

static void append_compact(TvBuffer *out, const char *json, size_t length)
{
    char *at = tv_buffer_reserve(out, length);
    bool quoted = false;
    for (size_t i = 0; i < length; i++) {
        if (quoted || (uint8_t)json[i] > ' ')
            *at++ = json[i];
        if (json[i] == '"')
            quoted = !quoted;
        else if (json[i] == '\\')
            *at++ = json[++i];
    }
    tv_buffer_commit(out, at);
}

void tv_json_append_value(TvBuffer *out, const TvValue *value)
{
    if (value->kind == TV_NULL) {
        tv_buffer_append_text(out, "null");
    } else if (value->kind == TV_TEXT) {
        tv_json_append_string(out, value->bytes, value->length);
    } else if (value->kind == TV_JSON) {
        append_compact(out, value->bytes, value->length);
    } else if (value->kind <= TV_INTEGER || value->kind == TV_DECIMAL ||
               (value->kind == TV_FLOAT && isfinite(value->real))) {
        tv_value_append_text(out, value);
    } else {
        tv_buffer_append_byte(out, '"');
        tv_value_append_text(out, value);
        tv_buffer_append_byte(out, '"');
    }
}

void tv_json_append_object(TvBuffer *out, const TvColumn *columns, const TvValue *row, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        tv_buffer_append_byte(out, i == 0 ? '{' : ',');
        tv_json_append_string(out, columns[i].name, strlen(columns[i].name));
        tv_buffer_append_byte(out, ':');
        tv_json_append_value(out, &row[i]);
    }
    tv_buffer_append_byte(out, '}');
}
