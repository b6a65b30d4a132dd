#include "format/yaml.h"

#include "model/value_text.h"

#include <math.h>

const TvYaml *tv_yaml_find(const TvYaml *map, const char *key)
{
    for (unsigned i = 0; map != NULL && map->kind == TV_YAML_MAP && i < map->count; i++)
        if (strcmp(map->items[i]->key->text, key) == 0)
            return map->items[i];
    return NULL;
}

const TvYaml *tv_yaml_get(const TvYaml *map, const char *key)
{
    const TvYaml *value = tv_yaml_find(map, key);
    return value != NULL && value->kind != TV_YAML_NULL ? value : NULL;
}

const TvYaml *tv_yaml_require(const TvYaml *map, const char *key, GError **error)
{
    const TvYaml *value = tv_yaml_find(map, key);
    if (value == NULL)
        tv_fail_at(error, map != NULL ? map->at : (TvPosition){0}, "\"%s\" is missing", key);
    else if (value->kind == TV_YAML_NULL)
        tv_fail_at(error, value->key->at, "\"%s\" has no value", key);
    return tv_yaml_get(map, key);
}

unsigned tv_yaml_length(const TvYaml *node)
{
    if (node == NULL || node->kind == TV_YAML_NULL)
        return 0;
    return node->kind == TV_YAML_LIST ? node->count : 1;
}

const TvYaml *tv_yaml_item(const TvYaml *node, unsigned position)
{
    return node->kind == TV_YAML_LIST ? node->items[position] : node;
}

/* The value is not quoted, since it might be a password. */
static bool fail_kind(const TvYaml *node, const char *wanted, GError **error)
{
    static const char *const found[] = {"is empty", "is not", "is a list", "is a map"};
    if (node->key == NULL)
        return tv_fail_at(error, node->at, "this must be %s, but it %s", wanted, found[node->kind]);
    return tv_fail_at(error, node->at, "\"%s\" must be %s, but it %s", node->key->text, wanted,
                      found[node->kind]);
}

static bool fail_key(const TvYaml *item, const char *const *keys, GError **error)
{
    tv_fail_at(error, item->key->at, "unknown key \"%s\"", item->key->text);
    if (item->kind == TV_YAML_NULL && strpbrk(item->key->text, ":()' ") != NULL)
        return tv_error_hint(error, "a colon needs a space after it, and between { and } text "
                                    "with a comma needs quotes");
    return tv_error_suggest(error, item->key->text, keys, g_strv_length((GStrv)keys));
}

bool tv_yaml_check_map(const TvYaml *node, const char *const *keys, GError **error)
{
    if (node == NULL || node->kind == TV_YAML_NULL)
        return true;
    if (node->kind != TV_YAML_MAP)
        return fail_kind(node, "a map of \"key: value\"", error);
    for (unsigned i = 0; keys != NULL && i < node->count; i++)
        if (!g_strv_contains(keys, node->items[i]->key->text))
            return fail_key(node->items[i], keys, error);
    return true;
}

bool tv_yaml_text(const TvYaml *node, const char **text, GError **error)
{
    if (node == NULL)
        return true;
    if (node->text == NULL || (node->kind == TV_YAML_NULL && node->text[0] == '\0'))
        return fail_kind(node, "text", error);
    *text = node->text;
    return true;
}

bool tv_yaml_word(const TvYaml *node, TvWord *word, GError **error)
{
    const char *text = NULL;
    if (!tv_yaml_text(node, &text, error))
        return false;
    if (text != NULL) {
        g_free(word->text);
        *word = (TvWord){g_strdup(text), node->at};
    }
    return true;
}

bool tv_yaml_boolean(const TvYaml *node, bool *truth, GError **error)
{
    if (node == NULL)
        return true;
    g_autofree char *word = g_ascii_strdown(node->text != NULL ? node->text : "", -1);
    bool yes = g_strv_contains(TV_KEYS("true", "yes", "on"), word);
    if (!yes && !g_strv_contains(TV_KEYS("false", "no", "off"), word))
        return fail_kind(node, "true or false", error);
    *truth = yes;
    return true;
}

bool tv_yaml_integer(const TvYaml *node, int64_t least, int64_t most, int64_t *integer,
                     GError **error)
{
    if (node == NULL || (node->text != NULL &&
                         g_ascii_string_to_signed(node->text, 10, least, most, integer, NULL)))
        return true;
    g_autofree char *wanted = g_strdup_printf(
        "a whole number from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, least, most);
    return fail_kind(node, wanted, error);
}

bool tv_yaml_number(const TvYaml *node, double *number, GError **error)
{
    return node == NULL ||
           (node->text != NULL && tv_read_float(node->text, strlen(node->text), number) &&
            isfinite(*number)) ||
           fail_kind(node, "a number", error);
}

bool tv_yaml_choice(const TvYaml *node, const char *const *choices, int *choice, GError **error)
{
    const char *text = NULL;
    if (!tv_yaml_text(node, &text, error))
        return false;
    return text == NULL ||
           tv_choose(node->key != NULL ? node->key->text : "this", text, choices, choice, error) ||
           tv_error_locate(error, node->at);
}

bool tv_yaml_words(const TvYaml *node, GArray *words, GError **error)
{
    for (unsigned i = 0; i < tv_yaml_length(node); i++) {
        const TvYaml *item = tv_yaml_item(node, i);
        const char *text = NULL;
        if (!tv_yaml_text(item, &text, error))
            return false;
        tv_words_add(words, text, item->at);
    }
    return true;
}

bool tv_yaml_pairs(const TvYaml *node, GArray *pairs, GError **error)
{
    if (!tv_yaml_check_map(node, NULL, error))
        return false;
    for (unsigned i = 0; node != NULL && i < node->count; i++) {
        const TvYaml *item = node->items[i];
        TvPair pair = {0};
        if (!tv_yaml_word(item, &pair.value, error))
            return node->is_flow &&
                   tv_error_hint(error, "between { and }, text with a comma needs quotes");
        pair.name = (TvWord){g_strdup(item->key->text), item->key->at};
        g_array_append_val(pairs, pair);
    }
    return true;
}
