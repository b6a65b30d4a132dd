#include "format/schema_text.h"

#include "format/yaml_write.h"
#include "model/layout.h"

static bool read_index(const TvYaml *node, GArray *indexes, GError **error)
{
    TvIndexSpec empty = {tv_words_new(), false};
    g_array_append_val(indexes, empty);
    TvIndexSpec *index = &g_array_index(indexes, TvIndexSpec, indexes->len - 1);
    const TvYaml *columns = node;
    if (node->kind == TV_YAML_MAP) {
        if (!tv_yaml_check_map(node, TV_KEYS("columns", "unique"), error) ||
            !tv_yaml_boolean(tv_yaml_get(node, "unique"), &index->unique, error))
            return false;
        columns = tv_yaml_get(node, "columns");
    }
    return tv_yaml_words(columns, index->columns, error) &&
           (index->columns->len > 0 || tv_fail_at(error, node->at, "an index needs \"columns\""));
}

/* One text may list several, as SQL does: "placed desc, id". */
static bool read_order(const TvYaml *node, GArray *order_by, GError **error)
{
    if (node == NULL || node->kind != TV_YAML_SCALAR)
        return tv_yaml_words(node, order_by, error);
    g_auto(GStrv) terms = g_strsplit(node->text, ",", -1);
    for (GStrv term = terms; *term != NULL; term++)
        tv_words_add(order_by, g_strstrip(*term), node->at);
    return true;
}

static bool read_members(const TvYaml *node, TvTree *tree, GError **error)
{
    const char *const *keys = TV_KEYS("table", "as", "via", "through", "value", "where", "order_by",
                                      "fields", "rename", "exclude", "indexes", "embed");
    return tv_yaml_check_map(node, keys, error) && tv_yaml_require(node, "table", error) &&
           tv_yaml_word(tv_yaml_get(node, "table"), &tree->table, error) &&
           tv_yaml_word(tv_yaml_get(node, "as"), &tree->as, error) &&
           tv_yaml_word(tv_yaml_get(node, "through"), &tree->through, error) &&
           tv_yaml_word(tv_yaml_get(node, "value"), &tree->value, error) &&
           tv_yaml_word(tv_yaml_get(node, "where"), &tree->where, error) &&
           tv_yaml_words(tv_yaml_get(node, "via"), tree->via, error) &&
           read_order(tv_yaml_get(node, "order_by"), tree->order_by, error) &&
           tv_yaml_words(tv_yaml_get(node, "exclude"), tree->exclude, error) &&
           tv_yaml_pairs(tv_yaml_get(node, "fields"), tree->fields, error) &&
           tv_yaml_pairs(tv_yaml_get(node, "rename"), tree->rename, error);
}

static bool read_trees(const TvYaml *list, GPtrArray *trees, unsigned depth, GError **error);

static bool read_tree(const TvYaml *node, TvTree *tree, unsigned depth, GError **error)
{
    if (depth > TV_MOST_TREE_DEPTH)
        return tv_fail_at(error, node->at, "the tree is deeper than the limit of %d tables",
                          TV_MOST_TREE_DEPTH);
    if (node->kind == TV_YAML_SCALAR)
        return tv_yaml_word(node, &tree->table, error);
    if (!read_members(node, tree, error))
        return false;
    const TvYaml *indexes = tv_yaml_get(node, "indexes");
    for (unsigned i = 0; i < tv_yaml_length(indexes); i++)
        if (!read_index(tv_yaml_item(indexes, i), tree->indexes, error))
            return false;
    return read_trees(tv_yaml_get(node, "embed"), tree->embed, depth + 1, error);
}

static bool read_trees(const TvYaml *list, GPtrArray *trees, unsigned depth, GError **error)
{
    for (unsigned i = 0; i < tv_yaml_length(list); i++) {
        TvTree *tree = tv_tree_new(NULL);
        g_ptr_array_add(trees, tree);
        if (!read_tree(tv_yaml_item(list, i), tree, depth, error))
            return false;
    }
    return true;
}

TvSchema *tv_schema_from_yaml(const char *name, const TvYaml *trees, GError **error)
{
    g_autoptr(TvSchema) schema = tv_schema_new(name);
    return read_trees(trees, schema->trees, 1, error) ? g_steal_pointer(&schema) : NULL;
}

TvSchema *tv_schema_from_json(const char *name, const json_t *trees, const char *file,
                              GError **error)
{
    g_autoptr(TvYaml) nodes = tv_yaml_from_json(trees, (TvPosition){g_intern_string(file)});
    return tv_schema_from_yaml(name, nodes, error);
}

json_t *tv_words_to_json(const GArray *words)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < words->len; i++)
        json_array_append_new(list, tv_json_text(g_array_index(words, TvWord, i).text));
    return list;
}

static json_t *pairs_to_json(const GArray *pairs)
{
    json_t *map = json_object();
    for (unsigned i = 0; i < pairs->len; i++) {
        const TvPair *pair = &g_array_index(pairs, TvPair, i);
        json_object_set_new(map, pair->name.text, tv_json_text(pair->value.text));
    }
    return map;
}

static json_t *indexes_to_json(const GArray *indexes)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < indexes->len; i++) {
        const TvIndexSpec *index = &g_array_index(indexes, TvIndexSpec, i);
        json_t *columns = tv_words_to_json(index->columns);
        json_array_append_new(
            list, index->unique ? json_pack("{sosb}", "columns", columns, "unique", 1) : columns);
    }
    return list;
}

static json_t *trees_to_json(const GPtrArray *trees)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < trees->len; i++)
        json_array_append_new(list, tv_tree_to_json(trees->pdata[i]));
    return list;
}

static void set_unless_empty(json_t *map, const char *key, json_t *value)
{
    if (json_is_string(value) || json_array_size(value) > 0 || json_object_size(value) > 0)
        json_object_set(map, key, value);
    json_decref(value);
}

json_t *tv_tree_to_json(const TvTree *tree)
{
    json_t *map = json_object();
    set_unless_empty(map, "table", tv_json_text(tree->table.text));
    set_unless_empty(map, "through", tv_json_text(tree->through.text));
    set_unless_empty(map, "value", tv_json_text(tree->value.text));
    set_unless_empty(map, "as", tv_json_text(tree->as.text));
    set_unless_empty(map, "via", tv_words_to_json(tree->via));
    set_unless_empty(map, "where", tv_json_text(tree->where.text));
    set_unless_empty(map, "order_by", tv_words_to_json(tree->order_by));
    set_unless_empty(map, "fields", pairs_to_json(tree->fields));
    set_unless_empty(map, "rename", pairs_to_json(tree->rename));
    set_unless_empty(map, "exclude", tv_words_to_json(tree->exclude));
    set_unless_empty(map, "indexes", indexes_to_json(tree->indexes));
    set_unless_empty(map, "embed", trees_to_json(tree->embed));
    return map;
}

json_t *tv_schema_to_json(const TvSchema *schema)
{
    return trees_to_json(schema->trees);
}

char *tv_schema_to_yaml(const TvSchema *schema, unsigned indent)
{
    g_autoptr(json_t) trees = tv_schema_to_json(schema);
    return tv_yaml_write(trees, indent);
}
