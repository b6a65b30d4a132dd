#include "base/error.h"

#include <errno.h>
#include <string.h>

#define PLACE_MARK "\n  --> "
#define HINT_MARK "\nhint: "
enum { MOST_LISTED_NAMES = 12 };

GQuark tv_error_quark(void)
{
    return g_quark_from_static_string("transvase-error");
}

#define FORMAT_ARGUMENTS(text, format)                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *(text) = g_strdup_vprintf(format, arguments);                                 \
    va_end(arguments)

bool tv_fail(GError **error, TvErrorCode code, const char *format, ...)
{
    FORMAT_ARGUMENTS(fact, format);
    g_set_error_literal(error, TV_ERROR, (int)code, fact);
    return false;
}

bool tv_fail_at(GError **error, TvPosition at, const char *format, ...)
{
    FORMAT_ARGUMENTS(fact, format);
    g_set_error_literal(error, TV_ERROR, TV_ERROR_INPUT, fact);
    return tv_error_locate(error, at);
}

bool tv_fail_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    FORMAT_ARGUMENTS(fact, format);
    return tv_fail(error, TV_ERROR_SYSTEM, "%s: %s", fact, cause);
}

bool tv_error_prefix(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(prefix, format);
    g_prefix_error(error, "%s: ", prefix);
    return false;
}

static void replace_message(GError *error, char *message)
{
    g_free(error->message);
    error->message = message;
}

bool tv_error_reword(GError **error, const char *old, const char *replacement)
{
    if (error == NULL || *error == NULL)
        return false;
    GString *message = g_string_new((*error)->message);
    g_string_replace(message, old, replacement, 0);
    replace_message(*error, g_string_free(message, FALSE));
    return false;
}

bool tv_error_locate(GError **error, TvPosition at)
{
    if (error == NULL || *error == NULL || at.file == NULL || strstr((*error)->message, PLACE_MARK))
        return false;
    const char *message = (*error)->message;
    const char *hint = strstr(message, HINT_MARK);
    GString *text = g_string_new_len(message, hint ? hint - message : -1);
    g_string_append_printf(text, PLACE_MARK "%s", at.file);
    if (at.line > 0)
        g_string_append_printf(text, ":%u", at.line);
    if (at.line > 0 && at.column > 0)
        g_string_append_printf(text, ":%u", at.column);
    g_string_append(text, hint ? hint : "");
    replace_message(*error, g_string_free(text, FALSE));
    return false;
}

bool tv_error_hint(GError **error, const char *format, ...)
{
    if (error == NULL || *error == NULL)
        return false;
    FORMAT_ARGUMENTS(hint, format);
    replace_message(*error, g_strconcat((*error)->message, HINT_MARK, hint, NULL));
    return false;
}

static size_t edit_distance(const char *from, const char *to)
{
    size_t length = strlen(to);
    g_autofree size_t *row = g_new(size_t, length + 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *from != '\0'; from++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*from) != g_ascii_tolower(to[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

bool tv_error_suggest(GError **error, const char *wrong, const char *const *names, size_t count)
{
    const char *nearest = NULL;
    size_t least = MAX(2, strlen(wrong) / 2) + 1;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(wrong, names[i]);
        if (distance < least) {
            least = distance;
            nearest = names[i];
        }
    }
    if (nearest != NULL)
        return tv_error_hint(error, "did you mean \"%s\"?", nearest);
    if (count == 0)
        return false;
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, MOST_LISTED_NAMES); i++)
        g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", names[i]);
    return tv_error_hint(error, "choose from %s%s", list->str,
                         count > MOST_LISTED_NAMES ? ", ..." : "");
}

bool tv_choose(const char *subject, const char *text, const char *const *choices, int *choice,
               GError **error)
{
    for (int i = 0; choices[i] != NULL; i++) {
        if (strcmp(choices[i], text) == 0) {
            *choice = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", (GStrv)choices);
    tv_fail(error, TV_ERROR_INPUT, "%s cannot be \"%s\"", subject, text);
    return tv_error_hint(error, "choose from %s", list);
}

GStrv tv_error_split(const GError *error)
{
    g_auto(GStrv) hints = g_strsplit(error->message, HINT_MARK, -1);
    g_auto(GStrv) located = g_strsplit(hints[0] != NULL ? hints[0] : "", PLACE_MARK, 2);
    GStrv parts = g_new0(char *, 4);
    parts[0] = g_strdup(located[0] != NULL ? located[0] : "");
    parts[1] = g_strdup(g_strv_length(located) > 1 ? located[1] : "");
    parts[2] = g_strjoinv("; ", hints + (hints[0] != NULL));
    return parts;
}
