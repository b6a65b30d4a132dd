#include "sql/quote.h"

#include "model/value_text.h"

#include <math.h>

static void append_quoted(GString *out, char quote, const char *text, size_t length)
{
    g_string_append_c(out, quote);
    for (size_t i = 0; i < length; i++) {
        if (text[i] == quote)
            g_string_append_c(out, quote);
        g_string_append_c(out, text[i]);
    }
    g_string_append_c(out, quote);
}

void tv_sql_append_name(GString *out, TvDialect dialect, const char *name)
{
    append_quoted(out, dialect == TV_DIALECT_MYSQL ? '`' : '"', name, strlen(name));
}

char *tv_sql_quote_name(TvDialect dialect, const char *name)
{
    GString *out = g_string_new(NULL);
    tv_sql_append_name(out, dialect, name);
    return g_string_free(out, FALSE);
}

static void append_hex(GString *out, const char *before, const char *bytes, size_t length,
                       const char *after)
{
    g_string_append(out, before);
    for (size_t i = 0; i < length; i++)
        g_string_append_printf(out, "%02x", (uint8_t)bytes[i]);
    g_string_append(out, after);
}

/* A backslash means different things under different session settings, and a zero byte would end
 * the statement, so text with either goes as hexadecimal. */
static void append_text(GString *out, TvDialect dialect, const char *text, size_t length)
{
    bool plain = memchr(text, '\0', length) == NULL &&
                 (dialect == TV_DIALECT_SQLITE || memchr(text, '\\', length) == NULL);
    if (plain)
        append_quoted(out, '\'', text, length);
    else if (dialect == TV_DIALECT_POSTGRESQL)
        append_hex(out, "convert_from(decode('", text, length, "', 'hex'), 'UTF8')");
    else if (dialect == TV_DIALECT_MYSQL)
        append_hex(out, "_utf8mb4 X'", text, length, "'");
    else
        append_hex(out, "(X'", text, length, "' || '')");
}

static void append_float(GString *out, TvDialect dialect, double real, const char *text)
{
    if (dialect == TV_DIALECT_POSTGRESQL)
        g_string_append_printf(out, "'%s'::float8", text);
    else if (isnan(real))
        g_string_append(out, "NULL");
    else if (isinf(real))
        g_string_append(out, real > 0 ? "9e999" : "(-9e999)");
    else
        g_string_append_printf(out, *text == '-' ? "(%s%s)" : "%s%s", text,
                               dialect == TV_DIALECT_MYSQL && !strchr(text, 'e') ? "e0" : "");
}

static void append_moment(GString *out, TvDialect dialect, TvKind kind, char *text)
{
    g_strdelimit(text, "T", ' ');
    if (dialect != TV_DIALECT_POSTGRESQL)
        text[strcspn(text, "Z")] = '\0';
    if (dialect != TV_DIALECT_SQLITE)
        g_string_append(out, kind == TV_DATE ? "DATE "
                             : kind == TV_TIMESTAMP || dialect == TV_DIALECT_MYSQL
                                 ? "TIMESTAMP "
                                 : "TIMESTAMPTZ ");
    append_quoted(out, '\'', text, strlen(text));
}

void tv_sql_append_value(GString *out, TvDialect dialect, const TvValue *value)
{
    bool postgres = dialect == TV_DIALECT_POSTGRESQL;
    g_auto(TvBuffer) buffer = {0};
    tv_value_append_text(&buffer, value);
    const char *text = tv_buffer_text(&buffer);
    if (value->kind == TV_NULL) {
        g_string_append(out, "NULL");
    } else if (value->kind == TV_BOOLEAN) {
        g_string_append(out, postgres ? text : value->integer ? "1" : "0");
    } else if (value->kind == TV_FLOAT) {
        append_float(out, dialect, value->real, text);
    } else if (tv_kind_is_number(value->kind)) {
        g_string_append_printf(out, *text == '-' ? "(%s)" : "%s", text);
    } else if (tv_kind_is_moment(value->kind)) {
        append_moment(out, dialect, value->kind, buffer.data);
    } else if (value->kind == TV_BINARY) {
        append_hex(out, postgres ? "decode('" : "X'", value->bytes, value->length,
                   postgres ? "', 'hex')" : "'");
    } else {
        append_text(out, dialect, text, buffer.length);
        if (postgres && value->kind != TV_TEXT)
            g_string_append_printf(out, "::%s",
                                   value->kind == TV_JSON ? "jsonb" : tv_kind_name(value->kind));
    }
}
