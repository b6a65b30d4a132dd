#include "format/yaml_write.h"

#include <string.h>

enum { LONGEST_FLOW = 72 };

static bool can_be_plain(const char *text)
{
    return g_regex_match_simple("^(?!(true|false|null|yes|no|on|off|y|n)\\z)[\\pL_/]"
                                "([\\pL\\pN _./*@=<>|'()+%~-]|:(?=[\\pL\\pN/]))*+(?<! )\\z",
                                text, G_REGEX_CASELESS, 0);
}

char *tv_yaml_quote(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    if (can_be_plain(valid))
        return g_steal_pointer(&valid);
    GString *out = g_string_new("\"");
    for (const char *at = valid; *at != '\0'; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\')
            g_string_append_printf(out, "\\%c", *at);
        else if (character == '\n')
            g_string_append(out, "\\n");
        else if (character <= 0xffff && character != ' ' && !g_unichar_isalnum(character) &&
                 (!g_unichar_isgraph(character) || g_unichar_isspace(character)))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    return g_string_free(g_string_append_c(out, '"'), FALSE);
}

static void append_and_free(GString *out, char *text)
{
    g_string_append(out, text);
    g_free(text);
}

char *tv_yaml_write_flow(const json_t *json)
{
    if (json_is_string(json) && g_utf8_validate(json_string_value(json), -1, NULL))
        return tv_yaml_quote(json_string_value(json));
    if (!json_is_array(json) && !json_is_object(json))
        return tv_json_dump(json, false);
    GString *out = g_string_new(json_is_array(json) ? "[" : "{");
    for (size_t i = 0; i < json_array_size(json); i++)
        append_and_free(g_string_append(out, i > 0 ? ", " : ""),
                        tv_yaml_write_flow(json_array_get(json, i)));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)json, key, member)
    {
        append_and_free(g_string_append(out, out->len > 1 ? ", " : ""), tv_yaml_quote(key));
        append_and_free(g_string_append(out, ": "), tv_yaml_write_flow(member));
    }
    return g_string_free(g_string_append_c(out, json_is_array(json) ? ']' : '}'), FALSE);
}

static bool holds_map(const json_t *json)
{
    bool found = false;
    for (size_t i = 0; i < json_array_size(json); i++)
        found |= json_is_object(json_array_get(json, i));
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)json, key, member)
    {
        found |= json_is_object(member) || holds_map(member);
    }
    return found;
}

static bool holds_lines(const json_t *map)
{
    bool found = false;
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)map, key, member)
    {
        found |= json_is_string(member) && strchr(json_string_value(member), '\n') != NULL;
    }
    return found;
}

/* NULL for a value that deserves several lines. */
static char *one_line(const json_t *json)
{
    if (holds_map(json) || holds_lines(json))
        return NULL;
    g_autofree char *line = tv_yaml_write_flow(json);
    bool has_items = json_array_size(json) > 0 || json_object_size(json) > 0;
    return has_items && strlen(line) > LONGEST_FLOW ? NULL : g_steal_pointer(&line);
}

static void write_block(GString *out, const json_t *json, unsigned indent);

static void write_item(GString *out, const json_t *item, unsigned indent, bool is_outermost)
{
    /* An outermost map is left open, for the user to add to. */
    g_autofree char *line = is_outermost && json_object_size(item) > 0 ? NULL : one_line(item);
    size_t dash = out->len + indent;
    if (line != NULL)
        g_string_append_printf(out, "%*s%s\n", (int)indent + 2, "", line);
    else
        write_block(out, item, indent + 2);
    out->str[dash] = '-';
}

static void write_block(GString *out, const json_t *json, unsigned indent)
{
    bool is_outermost = out->len == 0;
    for (size_t i = 0; i < json_array_size(json); i++)
        write_item(out, json_array_get(json, i), indent, is_outermost);
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)json, key, member)
    {
        g_autofree char *name = tv_yaml_quote(key);
        g_autofree char *line = one_line(member);
        g_string_append_printf(out, "%*s%s:%s%s\n", (int)indent, "", name, line ? " " : "",
                               line ? line : "");
        if (line == NULL)
            write_block(out, member, indent + 2);
    }
}

char *tv_yaml_write(const json_t *json, unsigned indent)
{
    if (json_array_size(json) == 0 && json_object_size(json) == 0) {
        g_autofree char *line = tv_yaml_write_flow(json);
        return g_strdup_printf("%*s%s\n", (int)indent, "", line);
    }
    GString *out = g_string_new(NULL);
    write_block(out, json, indent);
    return g_string_free(out, FALSE);
}
