#include "project/warehouse_spec.h"

#define DEFAULT_WAREHOUSE "warehouse.db"

static TvWord word_of(const TvYaml *scalar)
{
    return (TvWord){g_strdup(scalar->text), scalar->at};
}

static void add_pair(GArray *pairs, const TvYaml *name, const char *text, TvPosition at)
{
    TvPair pair = {word_of(name), {g_strdup(text), at}};
    g_array_append_val(pairs, pair);
}

/* A map whose values may be lists: a name is added once for each item. */
static bool read_listed_pairs(const TvYaml *map, GArray *pairs, GError **error)
{
    if (!tv_yaml_check_map(map, NULL, error))
        return false;
    for (unsigned i = 0; map != NULL && i < map->count; i++) {
        const TvYaml *value = map->items[i];
        if (value->kind == TV_YAML_NULL && (value->text == NULL || *value->text == '\0'))
            return tv_fail_at(error, value->key->at, "\"%s\" has no value", value->key->text) ||
                   (map->is_flow &&
                    tv_error_hint(error, "between { and }, text with a comma needs quotes"));
        if (value->kind == TV_YAML_NULL)
            add_pair(pairs, value->key, "NULL", value->at);
        for (unsigned j = 0; j < tv_yaml_length(value); j++) {
            const char *text = NULL;
            if (!tv_yaml_text(tv_yaml_item(value, j), &text, error))
                return false;
            add_pair(pairs, value->key, text, tv_yaml_item(value, j)->at);
        }
    }
    return true;
}

static bool read_feed(const TvYaml *node, TvFeedSpec *feed, GError **error)
{
    feed->at = node->at;
    if (node->kind == TV_YAML_SCALAR)
        return tv_yaml_word(node, &feed->table, error);
    if (!tv_yaml_check_map(
            node, TV_KEYS("name", "table", "source", "query", "key", "changed_at", "fields"),
            error) ||
        !tv_yaml_word(tv_yaml_get(node, "name"), &feed->name, error) ||
        !tv_yaml_word(tv_yaml_get(node, "table"), &feed->table, error) ||
        !tv_yaml_word(tv_yaml_get(node, "source"), &feed->source, error) ||
        !tv_yaml_word(tv_yaml_get(node, "query"), &feed->query, error) ||
        !tv_yaml_words(tv_yaml_get(node, "key"), feed->key, error) ||
        !tv_yaml_word(tv_yaml_get(node, "changed_at"), &feed->changed_at, error) ||
        !read_listed_pairs(tv_yaml_get(node, "fields"), feed->fields, error))
        return false;
    bool has_table = feed->table.text != NULL;
    return (has_table != (feed->query.text != NULL) && has_table != (feed->source.text != NULL)) ||
           tv_fail_at(error, node->at, "a feed has a \"table\", or a \"source\" and a \"query\"");
}

/* What dimensions and facts share. */
static bool read_feeds_and_screen(const TvYaml *node, TvWarehouseSpec *spec, TvStarSpec *star,
                                  GError **error)
{
    const TvYaml *from = tv_yaml_require(node, "from", error);
    if (from == NULL)
        return false;
    if (tv_yaml_length(from) == 0)
        return tv_fail_at(error, from->at, "\"from\" lists no feed");
    for (unsigned i = 0; i < tv_yaml_length(from); i++) {
        TvFeedSpec *feed = tv_warehouse_spec_add_feed(spec, star);
        if (!read_feed(tv_yaml_item(from, i), feed, error))
            return false;
        if (star->is_fact && feed->changed_at.text != NULL)
            return tv_fail_at(error, feed->changed_at.at,
                              "only a dimension's feed has \"changed_at\"");
    }
    return tv_yaml_words(tv_yaml_get(node, "require"), star->require, error) &&
           tv_yaml_pairs(tv_yaml_get(node, "clean"), star->clean, error) &&
           tv_yaml_pairs(tv_yaml_get(node, "rules"), star->rules, error);
}

/* A plain list gives each the type 1. */
static bool read_attributes(const TvYaml *node, GArray *attributes, GError **error)
{
    bool is_map = node != NULL && node->kind == TV_YAML_MAP;
    for (unsigned i = 0; i < (is_map ? node->count : tv_yaml_length(node)); i++) {
        const TvYaml *item = is_map ? node->items[i] : tv_yaml_item(node, i);
        const char *name = NULL;
        int64_t type = 1;
        if (is_map ? !tv_yaml_integer(item, 1, 4, &type, error) : !tv_yaml_text(item, &name, error))
            return false;
        add_pair(attributes, is_map ? item->key : item, (char[]){(char)('0' + type), 0}, item->at);
    }
    return true;
}

static bool read_dimension(const TvYaml *node, TvStarSpec *star, GError **error)
{
    if (tv_names_alike(star->name.text, "date"))
        return tv_fail_at(error, star->name.at, "the dimension \"date\" is built in");
    if (!tv_yaml_check_map(node,
                           TV_KEYS("identity", "attributes", "require", "defaults", "clean",
                                   "rules", "prefer", "from"),
                           error) ||
        !tv_yaml_words(tv_yaml_get(node, "identity"), star->identity, error))
        return false;
    if (star->identity->len == 0) {
        tv_fail_at(error, star->name.at, "dimension \"%s\" has no \"identity\"", star->name.text);
        return tv_error_hint(error, "name the fields that are equal for the same entity");
    }
    return read_attributes(tv_yaml_get(node, "attributes"), star->attributes, error) &&
           tv_yaml_pairs(tv_yaml_get(node, "defaults"), star->defaults, error) &&
           read_listed_pairs(tv_yaml_get(node, "prefer"), star->prefer, error);
}

static bool read_reference(const TvYaml *node, TvReferenceSpec *reference, GError **error)
{
    reference->name = word_of(node->key);
    if (node->kind != TV_YAML_MAP)
        return tv_yaml_word(node, &reference->dimension, error);
    int by = 0;
    if (!tv_yaml_check_map(node, TV_KEYS("dimension", "keys_of", "by"), error) ||
        !tv_yaml_require(node, "dimension", error) ||
        !tv_yaml_word(tv_yaml_get(node, "dimension"), &reference->dimension, error) ||
        !tv_yaml_word(tv_yaml_get(node, "keys_of"), &reference->keys_of, error) ||
        !tv_yaml_choice(tv_yaml_get(node, "by"), TV_KEYS("key", "identity"), &by, error))
        return false;
    reference->by_identity = by == 1;
    return !reference->by_identity || reference->keys_of.text == NULL ||
           tv_fail_at(error, node->at, "a reference goes by \"keys_of\" or by identity, not both");
}

static bool read_fact(const TvYaml *node, TvStarSpec *star, GError **error)
{
    int on_change = 0;
    int on_delete = 0;
    const TvYaml *references = tv_yaml_get(node, "references");
    if (!tv_yaml_check_map(node,
                           TV_KEYS("references", "measures", "keep", "as_of", "require", "clean",
                                   "rules", "on_change", "on_delete", "from"),
                           error) ||
        !tv_yaml_check_map(references, NULL, error) ||
        !tv_yaml_words(tv_yaml_get(node, "keep"), star->keep, error) ||
        !tv_yaml_words(tv_yaml_get(node, "measures"), star->measures, error) ||
        !tv_yaml_word(tv_yaml_get(node, "as_of"), &star->as_of, error) ||
        !tv_yaml_choice(tv_yaml_get(node, "on_change"), TV_KEYS("update", "history", "quarantine"),
                        &on_change, error) ||
        !tv_yaml_choice(tv_yaml_get(node, "on_delete"), TV_KEYS("keep", "remove"), &on_delete,
                        error))
        return false;
    star->on_change = (TvOnChange)on_change;
    star->removes_deleted = on_delete == 1;
    for (unsigned i = 0; references != NULL && i < references->count; i++)
        if (!read_reference(references->items[i], tv_star_spec_add_reference(star), error))
            return false;
    return true;
}

static bool read_stars(const TvYaml *map, bool are_facts, TvWarehouseSpec *spec, GError **error)
{
    if (!tv_yaml_check_map(map, NULL, error))
        return false;
    for (unsigned i = 0; map != NULL && i < map->count; i++) {
        const TvYaml *node = map->items[i];
        TvStarSpec *star = tv_warehouse_spec_add_star(spec, are_facts);
        star->name = word_of(node->key);
        if (!(are_facts ? read_fact : read_dimension)(node, star, error) ||
            !read_feeds_and_screen(node, spec, star, error))
            return false;
    }
    return true;
}

TvWarehouseSpec *tv_project_warehouse(const TvProject *project, GError **error)
{
    const TvYaml *section = tv_project_section(project, "warehouse");
    if (section == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "the project has no \"warehouse\" section");
        tv_error_hint(error, "declare \"dimensions\" and \"facts\" there: see docs/warehouse.md");
        return NULL;
    }
    g_autoptr(TvWarehouseSpec) spec = tv_warehouse_spec_new();
    spec->to = (TvWord){g_strdup(DEFAULT_WAREHOUSE), section->at};
    if (!tv_yaml_check_map(section, TV_KEYS("to", "dimensions", "facts", "assert"), error) ||
        !tv_yaml_word(tv_yaml_get(section, "to"), &spec->to, error) ||
        !read_stars(tv_yaml_get(section, "dimensions"), false, spec, error) ||
        !read_stars(tv_yaml_get(section, "facts"), true, spec, error) ||
        !tv_yaml_pairs(tv_yaml_get(section, "assert"), spec->assertions, error))
        return NULL;
    if (spec->stars->len > 0)
        return g_steal_pointer(&spec);
    tv_fail_at(error, section->at, "the warehouse has no \"dimensions\" and no \"facts\"");
    return NULL;
}
