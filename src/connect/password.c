#include "connect/password.h"

#include "connect/place.h"

#include <string.h>

#define SECRET_NAME "[\\w.-]*(?:password|passwd|pwd|secret|token)[\\w.-]*\\s*=\\s*"
#define HOST "(?:\\[[^]@]*\\]|[^:/?@,\\[]*)(?::(?:[0-9]+|\\$\\{\\w+\\}|\\{\\w+\\}))?"

static GMutex lock;
static GPtrArray *known; /* char *, the longest first; kept for the life of the process */

/* Whether the text is hosts, a path and options, where an @ can only be in an option's value. */
static bool is_address(const char *text)
{
    return g_regex_match_simple("^" HOST "(?:," HOST ")*(?:/[^?@]*)?(?:\\?[\\w.-]+=.*)?\\z", text,
                                G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

bool tv_url_find_login(const char *text, TvSpan *login)
{
    const char *start = strstr(text, "://");
    if (start == NULL || is_address(start += 3))
        return false;
    const char *end = strchr(start, '@');
    if (end == NULL)
        return false;
    while (!is_address(end + 1) && strchr(end + 1, '@') != NULL)
        end = strchr(end + 1, '@');
    *login = (TvSpan){(size_t)(start - text), (size_t)(end - text)};
    return true;
}

static void find_named(const char *text, size_t from, const char *pattern, GArray *spans)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match_full(regex, text, -1, (int)from, 0, &match, NULL);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        int start = 0;
        int end = 0;
        g_match_info_fetch_pos(match, 1, &start, &end);
        TvSpan span = {(size_t)start, (size_t)end};
        g_array_append_val(spans, span);
    }
}

GArray *tv_passwords_find(const char *text)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(TvSpan));
    if (g_ascii_strncasecmp(text, "odbc:", 5) == 0 || strstr(text, "://") == NULL) {
        find_named(text, 0, "(?<=^|[;: ])" SECRET_NAME "((?:\\{(?:[^}]|\\}\\})*+|[^;])[^;]*)",
                   spans);
        /* A URL whose "://" is mistyped or missing. */
        if (spans->len == 0 && g_ascii_strncasecmp(text, "odbc:", 5) != 0)
            find_named(text, 0, "^(?:[\\w+]+(?::/+|/{2,}))?[^:/@\\s]+:(\\S+)@[\\w\\[]", spans);
        return spans;
    }
    TvSpan login = {0};
    if (tv_url_find_login(text, &login)) {
        const char *colon = memchr(text + login.start, ':', login.end - login.start);
        TvSpan password = {colon != NULL ? (size_t)(colon + 1 - text) : login.end, login.end};
        if (password.start < password.end)
            g_array_append_val(spans, password);
    }
    /* An & that no "name=" follows is taken to be in the password. */
    find_named(text, login.end,
               "[?&;](?:" SECRET_NAME "|authMechanismProperties=)((?:[^&]|&(?![\\w.-]+=))++)",
               spans);
    return spans;
}

char *tv_passwords_hide(const char *text)
{
    g_autoptr(GArray) spans = tv_passwords_find(text);
    GString *hidden = g_string_new(text);
    for (unsigned i = spans->len; i-- > 0;) {
        TvSpan span = g_array_index(spans, TvSpan, i);
        g_string_erase(hidden, (gssize)span.start, (gssize)(span.end - span.start));
        g_string_insert(hidden, (gssize)span.start, "***");
    }
    return g_string_free(hidden, FALSE);
}

static gboolean hide_match(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
    g_autofree char *place = g_match_info_fetch(match, 0);
    g_autofree char *hidden = tv_passwords_hide(place);
    g_string_append(out, hidden);
    return FALSE;
}

char *tv_passwords_hide_within(const char *text)
{
    if (strchr(text, ':') == NULL)
        return g_strdup(text);
    g_autoptr(GRegex) place =
        g_regex_new("://\\S+|odbc:.+", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(place, text, -1, 0, 0, hide_match, NULL, NULL);
}

static int longest_first(const void *left, const void *right)
{
    return (int)strlen(*(char *const *)right) - (int)strlen(*(char *const *)left);
}

static void remember(char *password)
{
    g_mutex_lock(&lock);
    if (known == NULL)
        known = g_ptr_array_new();
    if (password == NULL || password[0] == '\0' || g_str_has_prefix(password, "${") ||
        g_ptr_array_find_with_equal_func(known, password, g_str_equal, NULL))
        g_free(password);
    else
        g_ptr_array_add(known, password);
    g_ptr_array_sort(known, longest_first);
    g_mutex_unlock(&lock);
}

static char *without_braces(const char *password)
{
    GString *bare = g_string_new_len(password + 1, (gssize)strlen(password) - 2);
    g_string_replace(bare, "}}", "}", 0);
    return g_string_free(bare, FALSE);
}

void tv_passwords_remember(const char *text)
{
    g_autoptr(GArray) spans = tv_passwords_find(text);
    for (unsigned i = 0; i < spans->len; i++) {
        TvSpan span = g_array_index(spans, TvSpan, i);
        char *password = g_strndup(text + span.start, span.end - span.start);
        if (password[0] == '{' && g_str_has_suffix(password, "}"))
            remember(without_braces(password));
        remember(g_uri_unescape_string(password, NULL));
        remember(password);
    }
}

/* A short password is hidden only where it stands alone, or "a" would ruin every message. */
static void scrub(GString *message, const char *password)
{
    enum { SHORTEST_DISTINCTIVE = 8 };
    size_t length = strlen(password);
    for (const char *at = message->str; (at = strstr(at, password)) != NULL; at++) {
        gssize start = at - message->str;
        bool in_word = (start > 0 && g_ascii_isalnum(at[-1])) || g_ascii_isalnum(at[length]);
        if (in_word && length < SHORTEST_DISTINCTIVE)
            continue;
        g_string_insert(g_string_erase(message, start, (gssize)length), start, "***");
        at = message->str + start + 2;
    }
}

/* A place that was mistyped, or put where none belongs, is quoted without ever being read. */
static void remember_quoted_places(const char *message)
{
    g_auto(GStrv) words = g_strsplit_set(message, " \"\n", -1);
    for (GStrv word = words; *word != NULL; word++)
        if (strstr(*word, "://") != NULL || strstr(*word, "odbc:") != NULL)
            tv_passwords_remember(*word);
}

char *tv_scrub_passwords(const char *message)
{
    remember_quoted_places(message);
    GString *scrubbed = g_string_new(message);
    g_mutex_lock(&lock);
    for (unsigned i = 0; known != NULL && i < known->len; i++)
        scrub(scrubbed, known->pdata[i]);
    g_mutex_unlock(&lock);
    return g_string_free(scrubbed, FALSE);
}
