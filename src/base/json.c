#include "base/json.h"

#include <string.h>

/* No UTF-8 text has this byte, so no ordinary string can pass for raw JSON. */
#define RAW_MARK '\xff'

json_t *tv_json_raw(const char *text, size_t length)
{
    g_autofree char *marked = g_malloc(length + 1);
    marked[0] = RAW_MARK;
    memcpy(marked + 1, text, length);
    return json_stringn_nocheck(marked, length + 1);
}

json_t *tv_json_text(const char *text)
{
    if (text == NULL)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

json_t *tv_json_count(uint64_t count)
{
    if (count <= INT64_MAX)
        return json_integer((json_int_t)count);
    g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, count);
    return tv_json_raw(digits, strlen(digits));
}

static int append_piece(const char *piece, size_t size, void *out)
{
    g_string_append_len(out, piece, (gssize)size);
    return 0;
}

/* Most names and values need no escape, and jansson is slow to start on each. */
static bool dump_plain_text(GString *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~' || text[i] == '"' || text[i] == '\\')
            return false;
    g_string_append_c(out, '"');
    g_string_append_len(out, text, (gssize)length);
    g_string_append_c(out, '"');
    return true;
}

static void dump_scalar(GString *out, const json_t *json)
{
    const char *text = json_string_value(json);
    if (text != NULL && text[0] == RAW_MARK) {
        g_string_append_len(out, text + 1, (gssize)json_string_length(json) - 1);
        return;
    }
    if (text != NULL && dump_plain_text(out, text, json_string_length(json)))
        return;
    size_t flags = JSON_ENCODE_ANY;
    if (json_is_real(json)) {
        /* jansson's 17 digits would write 0.7 as 0.69999999999999996. */
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(digits, sizeof digits, "%.15g", json_real_value(json));
        if (g_ascii_strtod(digits, NULL) == json_real_value(json))
            flags |= JSON_REAL_PRECISION(15);
    }
    json_dump_callback(json, append_piece, out, flags);
}

/* A negative `depth` keeps everything on one line. */
static void break_line(GString *out, int depth)
{
    if (depth >= 0)
        g_string_append_printf(out, "\n%*s", 2 * depth, "");
}

static void begin_member(GString *out, size_t position, int depth)
{
    if (position > 0)
        g_string_append(out, depth < 0 ? ", " : ",");
    break_line(out, depth);
}

static void dump_name(GString *out, const char *name)
{
    if (dump_plain_text(out, name, strlen(name)))
        return;
    g_autoptr(json_t) valid = tv_json_text(name);
    dump_scalar(out, valid);
}

static void dump(GString *out, const json_t *json, int depth)
{
    if (!json_is_object(json) && !json_is_array(json)) {
        dump_scalar(out, json);
        return;
    }
    int inner = depth < 0 ? depth : depth + 1;
    size_t count = 0;
    g_string_append_c(out, json_is_object(json) ? '{' : '[');
    for (; count < json_array_size(json); count++) {
        begin_member(out, count, inner);
        dump(out, json_array_get(json, count), inner);
    }
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)json, key, member)
    {
        begin_member(out, count++, inner);
        dump_name(out, key);
        g_string_append(out, ": ");
        dump(out, member, inner);
    }
    if (count > 0)
        break_line(out, depth);
    g_string_append_c(out, json_is_object(json) ? '}' : ']');
}

char *tv_json_dump(const json_t *json, bool indented)
{
    GString *out = g_string_new(NULL);
    dump(out, json, indented ? 0 : -1);
    return g_string_free(out, FALSE);
}
