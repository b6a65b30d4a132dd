/* Pipelines as a script for mongosh. */
#include "base/text.h"
#include "translate/translate.h"

enum { LINE_WIDTH = 100 };

/* Extended JSON's wrappers, and the shell's functions for them. */
static const struct {
    const char *key;
    const char *function;
} wrappers[] = {
    {"$numberLong", "NumberLong"},
    {"$numberDecimal", "NumberDecimal"},
    {"$date", "ISODate"},
};

static void append_json(GString *out, const json_t *json)
{
    g_autofree char *text = tv_json_dump(json, false);
    g_string_append(out, text);
}

static void append_call(GString *out, const char *function, const json_t *first,
                        const json_t *second)
{
    g_string_append_printf(out, "%s(", function);
    append_json(out, first);
    if (second != NULL)
        append_json(g_string_append(out, ", "), second);
    g_string_append_c(out, ')');
}

static bool append_wrapped(GString *out, const json_t *json)
{
    const json_t *regex = json_object_get(json, "$regularExpression");
    const json_t *binary = json_object_get(json, "$binary");
    const json_t *millis = json_object_get(json_object_get(json, "$date"), "$numberLong");
    const json_t *real = json_object_get(json, "$numberDouble");
    if (regex != NULL) {
        append_call(out, "BSONRegExp", json_object_get(regex, "pattern"),
                    json_object_get(regex, "options"));
    } else if (binary != NULL) {
        g_autoptr(json_t) subtype = json_integer(
            g_ascii_strtoll(json_string_value(json_object_get(binary, "subType")), NULL, 16));
        append_call(out, "BinData", subtype, json_object_get(binary, "base64"));
    } else if (millis != NULL || real != NULL) {
        g_string_append_printf(out, "%s(%s)", millis ? "new Date" : "Double",
                               json_string_value(millis ? millis : real));
    } else {
        size_t i = 0;
        while (i < G_N_ELEMENTS(wrappers) && json_object_get(json, wrappers[i].key) == NULL)
            i++;
        if (i == G_N_ELEMENTS(wrappers))
            return false;
        append_call(out, wrappers[i].function, json_object_get(json, wrappers[i].key), NULL);
    }
    return true;
}

static void append_key(GString *out, const char *key)
{
    bool bare = *key != '\0' && !g_ascii_isdigit(*key) &&
                key[strspn(key, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_$")] == '\0';
    g_autoptr(json_t) quoted = tv_json_text(key);
    if (bare)
        g_string_append(out, key);
    else
        append_json(out, quoted);
    g_string_append(out, ": ");
}

static void append_value(GString *out, const json_t *json, int indent);

/* A negative `indent` keeps everything on one line. */
static void append_members(GString *out, const json_t *json, int indent)
{
    bool is_array = json_is_array(json);
    size_t count = is_array ? json_array_size(json) : json_object_size(json);
    void *member = json_object_iter((json_t *)json);
    /* A lone member opens on its parent's line. */
    bool breaks = indent >= 0 && count > 1;
    g_string_append_c(out, is_array ? '[' : '{');
    for (size_t i = 0; i < count; i++, member = json_object_iter_next((json_t *)json, member)) {
        g_string_append(out, i == 0 ? "" : breaks ? "," : ", ");
        if (breaks)
            g_string_append_printf(out, "\n%*s", indent + 2, "");
        if (!is_array)
            append_key(out, json_object_iter_key(member));
        append_value(out, is_array ? json_array_get(json, i) : json_object_iter_value(member),
                     breaks ? indent + 2 : indent);
    }
    if (breaks)
        g_string_append_printf(out, "\n%*s", indent, "");
    g_string_append_c(out, is_array ? ']' : '}');
}

static void append_value(GString *out, const json_t *json, int indent)
{
    if (!json_is_object(json) && !json_is_array(json)) {
        append_json(out, json);
        return;
    }
    if (append_wrapped(out, json))
        return;
    size_t start = out->len;
    append_members(out, json, -1);
    const char *line = memrchr(out->str, '\n', start);
    if (indent < 0 || out->str + out->len - (line ? line : out->str) <= LINE_WIDTH)
        return;
    append_members(g_string_truncate(out, start), json, indent);
}

/* $literal keeps text that starts with a dollar from being read as a field. */
static void append_parameters(GString *script, const json_t *parameters)
{
    g_string_append(script, "let: {\n");
    const char *variable = NULL;
    json_t *about = NULL;
    json_object_foreach((json_t *)parameters, variable, about)
    {
        const char *name = json_string_value(json_object_get(about, "name"));
        g_autofree char *note =
            g_strconcat(name ? name : "", name ? ": " : "",
                        json_string_value(json_object_get(about, "type")), NULL);
        g_string_append_printf(script, "  %s: {$literal: null}, ", variable);
        tv_script_append_comment(script, note);
    }
    g_string_append_c(script, '}');
}

static void append_options(GString *script, const TvTranslation *translation)
{
    if (translation->collation == NULL && translation->parameters == NULL)
        return;
    g_string_append(script, ", {");
    if (translation->collation != NULL)
        append_value(g_string_append(script, "collation: "), translation->collation, -1);
    if (translation->parameters != NULL)
        append_parameters(g_string_append(script, translation->collation ? ", " : ""),
                          translation->parameters);
    g_string_append_c(script, '}');
}

static void append_remarks(GString *script, const char *opening, const json_t *sentences)
{
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        g_autofree char *line =
            g_strconcat(opening, json_string_value(json_array_get(sentences, i)), NULL);
        tv_script_append_comment(script, line);
    }
}

void tv_script_append_query(GString *script, const TvTranslation *translation)
{
    append_remarks(script, "Assumes that ", translation->assumes);
    append_remarks(script, "Advice: ", translation->advice);
    g_autoptr(json_t) name = tv_json_text(translation->collection);
    append_call(script, "db.getCollection", name, NULL);
    g_string_append(script, ".aggregate([\n");
    for (size_t i = 0; i < json_array_size(translation->pipeline); i++) {
        append_value(g_string_append(script, "  "), json_array_get(translation->pipeline, i), 2);
        g_string_append(script, ",\n");
    }
    g_string_append_c(script, ']');
    append_options(script, translation);
    /* In a file, unlike at the prompt, a cursor that nothing reads is never run. */
    g_string_append(script, ").forEach(printjson);\n");
}

/* JavaScript also ends a line at a lone carriage return, and at U+2028 and U+2029. */
void tv_script_append_comment(GString *script, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|[\r\n\\x{2028}\\x{2029}]", valid, 0, 0);
    for (char **line = lines; *line != NULL; line++) {
        g_autofree char *printable = tv_text_printable(g_strdelimit(*line, "\t", ' '), false);
        g_string_append_printf(script, "//%s%s\n", *printable != '\0' ? " " : "", printable);
    }
}
