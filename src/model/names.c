#include "model/names.h"

#include <string.h>

/* Leaves room for a database's name, a staging prefix and a file's extension within 255 bytes. */
enum { MOST_COLLECTION_BYTES = 120 };

TvNames tv_names_new(TvNameKind kind)
{
    return (TvNames){kind, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void tv_names_clear(TvNames *names)
{
    g_clear_pointer(&names->taken, g_hash_table_unref);
}

static bool names_a_file(TvNameKind kind)
{
    return kind == TV_NAME_COLLECTION || kind == TV_NAME_FAMILY;
}

static bool is_allowed(TvNameKind kind, gunichar letter, bool first)
{
    switch (kind) {
    case TV_NAME_FIELD:
        return letter != '.' && !(first && letter == '$');
    case TV_NAME_COLLECTION:
        /* mongorestore reads "%" in a file's name as an escape. */
        return !g_unichar_iscntrl(letter) && !(first && letter == '.') &&
               (letter > 127 || strchr("/\\$%", (int)letter) == NULL);
    case TV_NAME_FAMILY:
        return g_unichar_isalnum(letter) || letter == '_' || (!first && letter == '-');
    default:
        return true;
    }
}

static bool is_reserved(TvNameKind kind, const char *name)
{
    if (kind == TV_NAME_FIELD)
        return strcmp(name, "_id") == 0;
    return kind == TV_NAME_FAMILY && strcmp(name, "rowkey") == 0;
}

static bool starts_with(const char *name, const char *prefix)
{
    return g_ascii_strncasecmp(name, prefix, strlen(prefix)) == 0;
}

static char *make_safe(TvNameKind kind, const char *wanted)
{
    g_autofree char *valid = g_utf8_make_valid(wanted, -1);
    size_t most = names_a_file(kind) ? MOST_COLLECTION_BYTES : G_MAXSIZE;
    GString *name = g_string_new(NULL);
    for (const char *at = valid; *at != '\0' && name->len < most; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        g_string_append_unichar(name, is_allowed(kind, letter, at == valid) ? letter : '_');
    }
    if (name->len == 0 || is_reserved(kind, name->str))
        g_string_append_c(name, '_');
    if (names_a_file(kind) && starts_with(name->str, "system."))
        name->str[strlen("system")] = '_';
    if (names_a_file(kind) && starts_with(name->str, "_transvase"))
        g_string_prepend_c(name, '_');
    return g_string_free(name, FALSE);
}

/* Some file systems ignore case, and how an accent is composed. */
static char *identity_of(TvNameKind kind, const char *name)
{
    if (!names_a_file(kind))
        return g_strdup(name);
    if (g_str_is_ascii(name))
        return g_ascii_strdown(name, -1);
    g_autofree char *folded = g_utf8_casefold(name, -1);
    return g_utf8_normalize(folded, -1, G_NORMALIZE_DEFAULT);
}

static bool take(TvNames *names, const char *name)
{
    return g_hash_table_add(names->taken, identity_of(names->kind, name));
}

char *tv_names_keep(TvNames *names, const char *wanted)
{
    g_autofree char *safe = make_safe(names->kind, wanted);
    return strcmp(safe, wanted) == 0 && take(names, safe) ? g_steal_pointer(&safe) : NULL;
}

char *tv_names_claim(TvNames *names, const char *wanted)
{
    g_autofree char *safe = make_safe(names->kind, wanted);
    char *name = g_strdup(safe);
    for (unsigned number = 2; !take(names, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%u", safe, number);
    }
    return name;
}
