#include "project/source_spec.h"

static void clear_columns(void *data)
{
    TvNamedColumns *named = data;
    g_free(named->table.text);
    g_clear_pointer(&named->columns, g_array_unref);
}

static void clear_link(void *data)
{
    TvNamedLink *link = data;
    clear_columns(&link->from);
    clear_columns(&link->to);
}

TvProjectSource *tv_project_source_new(const char *name)
{
    TvProjectSource *source = g_new0(TvProjectSource, 1);
    source->name = g_strdup(name);
    source->keys = g_array_new(FALSE, TRUE, sizeof(TvNamedColumns));
    g_array_set_clear_func(source->keys, clear_columns);
    source->links = g_array_new(FALSE, TRUE, sizeof(TvNamedLink));
    g_array_set_clear_func(source->links, clear_link);
    source->types = tv_pairs_new();
    source->no_link = tv_words_new();
    source->csv = tv_pairs_new();
    return source;
}

void tv_project_source_free(TvProjectSource *source)
{
    GArray *arrays[] = {source->keys, source->links, source->types, source->no_link, source->csv};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_free(source->place.text);
    g_free(source->name);
    g_free(source);
}

/* A new last element, all zeros. */
static void *grow(GArray *array)
{
    g_array_set_size(array, array->len + 1);
    return array->data + (size_t)(array->len - 1) * g_array_get_element_size(array);
}

/* Reads up to a bracket, a comma or an arrow. Double quotes let a name hold those. */
static char *take_name(const char **text)
{
    GString *name = g_string_new(NULL);
    const char *at = *text + strspn(*text, " \t");
    size_t kept = 0;
    for (bool quoted = false; *at != '\0'; at++) {
        if (!quoted && (strchr("(),", *at) != NULL || g_str_has_prefix(at, "->")))
            break;
        if (*at == '"' && !(quoted && at[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        at += *at == '"';
        g_string_append_c(name, *at);
        if (quoted || !g_ascii_isspace(*at))
            kept = name->len;
    }
    *text = at;
    return g_string_free(g_string_truncate(name, kept), FALSE);
}

static bool take_columns(const char **text, TvPosition at, TvNamedColumns *named)
{
    *named = (TvNamedColumns){{take_name(text), at}, tv_words_new()};
    if (**text != '(')
        return named->table.text[0] != '\0';
    do {
        ++*text;
        g_autofree char *column = take_name(text);
        tv_words_add(named->columns, column, at);
    } while (**text == ',');
    if (**text != ')')
        return false;
    *text += 1 + strspn(*text + 1, " \t\n");
    return true;
}

bool tv_project_source_add_key(TvProjectSource *source, TvWord text, GError **error)
{
    TvNamedColumns *key = grow(source->keys);
    const char *rest = text.text;
    if (take_columns(&rest, text.at, key) && *rest == '\0' && key->columns->len > 0)
        return true;
    tv_fail_at(error, text.at, "cannot read the key \"%s\"", text.text);
    return tv_error_hint(error, "write it as \"table(column, ...)\"");
}

static bool take_link(const char *text, TvPosition at, TvNamedLink *link)
{
    if (!take_columns(&text, at, &link->from) || !g_str_has_prefix(text, "->"))
        return false;
    text += 2;
    return take_columns(&text, at, &link->to) && *text == '\0' && link->from.columns->len > 0;
}

bool tv_project_source_add_link(TvProjectSource *source, TvWord text, GError **error)
{
    if (take_link(text.text, text.at, grow(source->links)))
        return true;
    tv_fail_at(error, text.at, "cannot read the link \"%s\"", text.text);
    return tv_error_hint(error, "write it in quotes, as \"child(a, b) -> parent(a, b)\"");
}

bool tv_project_source_add_type(TvProjectSource *source, TvWord column, TvWord type, GError **error)
{
    TvType parsed;
    if (strchr(column.text, '.') == NULL)
        return tv_fail_at(error, column.at, "\"%s\" must be written as table.column", column.text);
    if (!tv_type_parse(type.text, &parsed)) {
        const char *names[TV_UUID];
        for (TvKind kind = TV_BOOLEAN; kind <= TV_UUID; kind++)
            names[kind - TV_BOOLEAN] = tv_kind_name(kind);
        tv_fail_at(error, type.at, "unknown type \"%s\"", type.text);
        return tv_error_suggest(error, type.text, names, G_N_ELEMENTS(names));
    }
    *(TvPair *)grow(source->types) =
        (TvPair){{g_strdup(column.text), column.at}, {g_strdup(type.text), type.at}};
    return true;
}

static bool read_keys(TvProjectSource *source, const TvYaml *keys, GError **error)
{
    if (!tv_yaml_check_map(keys, NULL, error))
        return false;
    for (unsigned i = 0; keys != NULL && i < keys->count; i++) {
        const TvYaml *item = keys->items[i];
        TvNamedColumns *key = grow(source->keys);
        *key = (TvNamedColumns){{g_strdup(item->key->text), item->key->at}, tv_words_new()};
        if (!tv_yaml_words(item, key->columns, error))
            return false;
        if (key->columns->len == 0)
            return tv_fail_at(error, item->at, "the key of \"%s\" has no columns", item->key->text);
    }
    return true;
}

static bool read_links(TvProjectSource *source, const TvYaml *node, GError **error)
{
    g_autoptr(GArray) links = tv_words_new();
    bool ok = tv_yaml_words(node, links, error);
    for (unsigned i = 0; ok && i < links->len; i++)
        ok = tv_project_source_add_link(source, g_array_index(links, TvWord, i), error);
    return ok;
}

static bool read_types(TvProjectSource *source, const TvYaml *node, GError **error)
{
    g_autoptr(GArray) types = tv_pairs_new();
    bool ok = tv_yaml_pairs(node, types, error);
    for (unsigned i = 0; ok && i < types->len; i++) {
        const TvPair *pair = &g_array_index(types, TvPair, i);
        ok = tv_project_source_add_type(source, pair->name, pair->value, error);
    }
    return ok;
}

bool tv_project_source_read(TvProjectSource *source, const TvYaml *node, GError **error)
{
    if (node->kind != TV_YAML_MAP)
        return tv_yaml_word(node, &source->place, error);
    const char *const *keys =
        TV_KEYS("at", "keys", "links", "types", "no_link", "csv", "no_lock", "infer_links");
    return tv_yaml_check_map(node, keys, error) && tv_yaml_require(node, "at", error) &&
           tv_yaml_word(tv_yaml_get(node, "at"), &source->place, error) &&
           read_keys(source, tv_yaml_get(node, "keys"), error) &&
           read_links(source, tv_yaml_get(node, "links"), error) &&
           read_types(source, tv_yaml_get(node, "types"), error) &&
           tv_yaml_words(tv_yaml_get(node, "no_link"), source->no_link, error) &&
           tv_yaml_pairs(tv_yaml_get(node, "csv"), source->csv, error) &&
           tv_yaml_boolean(tv_yaml_get(node, "no_lock"), &source->no_lock, error) &&
           tv_yaml_boolean(tv_yaml_get(node, "infer_links"), &source->infer_links, error);
}
