#include "connect/place.h"

#include "connect/password.h"

#include <string.h>

static const struct {
    const char *prefix;
    TvPlaceKind kind;
} schemes[] = {
    {"postgresql://", TV_PLACE_POSTGRESQL},
    {"postgres://", TV_PLACE_POSTGRESQL},
    {"mysql://", TV_PLACE_MYSQL},
    {"mariadb://", TV_PLACE_MYSQL},
    {"odbc:", TV_PLACE_ODBC},
    {"mongodb://", TV_PLACE_MONGODB},
    {"mongodb+srv://", TV_PLACE_MONGODB},
    {"hbase+http://", TV_PLACE_HBASE},
    {"hbase+https://", TV_PLACE_HBASE},
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* An escape that is already there is kept, so a password works whether it is escaped or not. */
static void append_escaped(GString *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool is_escape = text[i] == '%' && i + 2 < length && g_ascii_isxdigit(text[i + 1]) &&
                         g_ascii_isxdigit(text[i + 2]);
        if (is_escape || g_ascii_isalnum(text[i]) || strchr("-._~", text[i]) != NULL)
            g_string_append_c(out, text[i]);
        else
            g_string_append_printf(out, "%%%02X", (unsigned char)text[i]);
    }
}

/* A variable that stands for a password stays one password, whatever characters it has. */
static void append_variable(GString *out, const char *value, const char *rest)
{
    bool in_login = matches("://[^/@]*:\\z", out->str) && rest[0] == '@';
    if (in_login || matches("://.*[?&]\\w*password=\\z", out->str)) {
        append_escaped(out, value, strlen(value));
    } else if (matches("^odbc:(.*;)? *(pwd|password)=\\z", out->str) && strpbrk(value, ";{}") &&
               !matches("^\\{.*\\}\\z", value)) {
        g_autoptr(GString) doubled = g_string_new(value);
        g_string_replace(doubled, "}", "}}", 0);
        g_string_append_printf(out, "{%s}", doubled->str);
    } else {
        g_string_append(out, value);
    }
}

static size_t variable_length(const char *text)
{
    if (!g_str_has_prefix(text, "${"))
        return 0;
    size_t length = strspn(text + 2, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    return text[2 + length] == '}' ? length : 0;
}

static char *expand(const char *written, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    while (*written != '\0') {
        size_t length = variable_length(written);
        if (length == 0) {
            g_string_append_c(out, *written++);
            continue;
        }
        g_autofree char *name = g_strndup(written + 2, length);
        const char *value = g_getenv(name);
        if (value == NULL) {
            tv_fail(error, TV_ERROR_INPUT, "the environment variable %s is not set", name);
            tv_error_hint(error, "set it first: export %s=...", name);
            return NULL;
        }
        written += length + 3;
        append_variable(out, value, written);
    }
    return g_strdup(out->str);
}

static char *escape_login(const char *url)
{
    TvSpan login;
    if (!tv_url_find_login(url, &login))
        return g_strdup(url);
    GString *out = g_string_new_len(url, (gssize)login.start);
    size_t colon = MIN(login.start + strcspn(url + login.start, ":"), login.end);
    append_escaped(out, url + login.start, colon - login.start);
    if (colon < login.end)
        append_escaped(g_string_append_c(out, ':'), url + colon + 1, login.end - colon - 1);
    return g_string_free(g_string_append(out, url + login.end), FALSE);
}

static bool fail_scheme(const char *text, GError **error)
{
    g_autofree char *scheme = g_strndup(text, (size_t)(strstr(text, "://") - text) + 3);
    const char *prefixes[G_N_ELEMENTS(schemes)];
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++)
        prefixes[i] = schemes[i].prefix;
    tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not a known kind of place", scheme);
    if (g_str_has_prefix(scheme, "sqlite") || g_str_has_prefix(scheme, "file"))
        return tv_error_hint(error, "write a file as its path, such as shop.db");
    if (g_str_has_prefix(scheme, "jdbc:"))
        return tv_error_hint(error, "leave out \"jdbc:\"");
    return tv_error_suggest(error, scheme, prefixes, G_N_ELEMENTS(prefixes));
}

static void read_path(TvPlace *place, const char *path, const char *folder)
{
    place->text = folder == NULL || g_path_is_absolute(path) ? g_strdup(path)
                                                             : g_build_filename(folder, path, NULL);
    bool is_sqlite = matches("\\.(db|db3|sqlite|sqlite3)\\z", path) &&
                     !g_file_test(place->text, G_FILE_TEST_IS_DIR);
    place->kind = is_sqlite ? TV_PLACE_SQLITE : TV_PLACE_FILES;
}

static bool read_text(TvPlace *place, char *text, const char *folder, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(schemes); i++) {
        size_t length = strlen(schemes[i].prefix);
        if (g_ascii_strncasecmp(text, schemes[i].prefix, length) != 0)
            continue;
        memcpy(text, schemes[i].prefix, length);
        place->kind = schemes[i].kind;
        place->text = place->kind == TV_PLACE_ODBC ? g_strdup(text) : escape_login(text);
        return true;
    }
    if (matches("^[a-z][a-z0-9+.:-]*://", text))
        return fail_scheme(text, error);
    if (text[0] == '\0')
        return tv_fail(error, TV_ERROR_INPUT, "a place cannot be empty");
    read_path(place, text, folder);
    return true;
}

TvPlace *tv_place_new(const char *written, const char *folder, GError **error)
{
    g_autofree char *text = expand(written, error);
    if (text == NULL)
        return NULL;
    tv_passwords_remember(text);
    g_autoptr(TvPlace) place = g_new0(TvPlace, 1);
    if (!read_text(place, text, folder, error))
        return NULL;
    tv_passwords_remember(place->text);
    place->shown = tv_passwords_hide(place->text);
    return g_steal_pointer(&place);
}

void tv_place_free(TvPlace *place)
{
    g_free(place->text);
    g_free(place->shown);
    g_free(place);
}

bool tv_place_is_path(const TvPlace *place)
{
    return place->kind == TV_PLACE_FILES || place->kind == TV_PLACE_SQLITE;
}

bool tv_check_folder_name(const char *path, const char *shown, GError **error)
{
    return g_file_test(path, G_FILE_TEST_EXISTS) ||
           !g_regex_match_simple("[^/]\\.(e?json|jsonl|ndjson|bson|csv|tsv|txt|sql|xml|xlsx?|ods|"
                                 "parquet|avro|duckdb|zip|gz|bz2|xz|zst)\\z",
                                 path, G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
           tv_fail(error, TV_ERROR_INPUT, "%s is named like a file, but would be a folder", shown);
}

const char *tv_place_kind_name(TvPlaceKind kind)
{
    static const char *const names[] = {"files", "SQLite",  "PostgreSQL", "MySQL",
                                        "ODBC",  "MongoDB", "HBase"};
    return names[kind];
}

char *tv_place_short_name(const TvPlace *place)
{
    const char *pattern = "^[^/]*//[^/?]*/([^?]+)";
    if (tv_place_is_path(place))
        pattern = "([^/.]+)[^/]*\\z";
    else if (place->kind == TV_PLACE_ODBC)
        pattern = "[:;] *(?:dsn|database)=(?:[^;]*/)?([^;.]+)";
    g_autofree char *text = tv_place_is_path(place) ? g_canonicalize_filename(place->text, NULL)
                                                    : g_strdup(place->shown);
    g_auto(GStrv) parts = g_regex_split_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 2)
        return g_strdup("source");
    g_autofree char *valid = g_utf8_make_valid(parts[1], -1);
    char *name = g_str_to_ascii(valid, "C");
    return g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
}

char *tv_place_for_file(const char *written, const char *variable)
{
    g_autoptr(GArray) spans = tv_passwords_find(written);
    GString *out = g_string_new(NULL);
    size_t done = 0;
    unsigned replaced = 0;
    for (unsigned i = 0; i < spans->len; i++) {
        TvSpan span = g_array_index(spans, TvSpan, i);
        size_t length = variable_length(written + span.start);
        if (length > 0 && span.start + length + 3 == span.end)
            continue;
        g_string_append_len(out, written + done, (gssize)(span.start - done));
        if (++replaced == 1)
            g_string_append_printf(out, "${%s}", variable);
        else
            g_string_append_printf(out, "${%s_%u}", variable, replaced);
        done = span.end;
    }
    return g_string_free(g_string_append(out, written + done), FALSE);
}
