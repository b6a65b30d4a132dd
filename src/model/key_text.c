#include "model/key_text.h"

#include "model/value_text.h"

#include <math.h>

static void append_escaped(TvBuffer *out, const char *bytes, size_t length)
{
    char *at = tv_buffer_reserve(out, 2 * length);
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] == ',' || bytes[i] == '\\')
            *at++ = '\\';
        *at++ = bytes[i];
    }
    tv_buffer_commit(out, at);
}

static void append_part(TvBuffer *out, const TvValue *part)
{
    if (part->kind == TV_NULL) {
        tv_buffer_append_text(out, "\\N");
    } else if (part->kind == TV_FLOAT && isfinite(part->real)) {
        char *at = tv_buffer_reserve(out, TV_PLAIN_FLOAT_SIZE);
        tv_buffer_commit(out, tv_write_float_plain(at, part->real));
    } else if (part->kind == TV_DECIMAL && memchr(part->bytes, '.', part->length) != NULL) {
        size_t length = part->length;
        while (part->bytes[length - 1] == '0')
            length--;
        tv_buffer_append(out, part->bytes, length - (part->bytes[length - 1] == '.'));
    } else if (part->kind == TV_TEXT || part->kind == TV_JSON) {
        append_escaped(out, part->bytes, part->length);
    } else {
        tv_value_append_text(out, part);
    }
}

void tv_spell_key(TvBuffer *out, const TvValue *parts, size_t count)
{
    tv_buffer_reserve(out, 1);
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            tv_buffer_append_byte(out, ',');
        append_part(out, &parts[i]);
    }
}

const char *tv_spelled_part_end(const char *part, const char *end)
{
    while (part < end && *part != ',')
        part += *part == '\\' && part + 1 < end ? 2 : 1;
    return part;
}

GStrv tv_spelled_key_split(TvValue key)
{
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    const char *end = key.bytes + key.length;
    for (const char *at = key.bytes; at <= end; at++) {
        g_autoptr(GString) part = g_string_new(NULL);
        for (const char *stop = tv_spelled_part_end(at, end); at < stop; at++) {
            at += *at == '\\' && at + 1 < stop && at[1] != 'N';
            g_string_append_c(part, *at);
        }
        g_strv_builder_add(parts, part->str);
    }
    return g_strv_builder_end(parts);
}
