/* A layout's collections: the trees', the rest of the tables, and each home's unattached rows. */
#include "model/layout_build.h"
#include "model/source.h"

static const char *const format_names[] = {"jsonl", "ejson", "bson", "columns", "csv"};
static const char *const misfits_names[] = {"keep", "null", "error"};

const char *tv_format_name(TvFormat format)
{
    return format_names[format];
}

const char *tv_misfits_name(TvMisfits misfits)
{
    return misfits_names[misfits];
}

void tv_layout_note(TvLayout *layout, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!g_ptr_array_find_with_equal_func(layout->notes, note, g_str_equal, NULL))
        g_ptr_array_add(layout->notes, g_steal_pointer(&note));
}

static void free_collection(void *data)
{
    TvCollection *collection = data;
    g_free(collection->name);
    g_ptr_array_unref(collection->nodes);
    g_array_unref(collection->indexes);
    g_free(collection);
}

static TvCollection *add_collection(TvLayout *layout)
{
    TvCollection *collection = g_new0(TvCollection, 1);
    collection->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)tv_node_free);
    collection->indexes = g_array_new(FALSE, FALSE, sizeof(TvIndex));
    g_array_set_clear_func(collection->indexes, (GDestroyNotify)tv_index_clear);
    g_ptr_array_add(layout->collections, collection);
    return collection;
}

/* A table's own name, after its source's where two sources have it. */
static char *collection_name(const TvLayout *layout, const TvTable *table)
{
    if (layout->catalog->sources->len < 2 || table->source == NULL)
        return g_strdup(table->name);
    g_autofree char *full = tv_catalog_table_name(layout->catalog, table);
    if (strcmp(full, table->name) == 0)
        return g_steal_pointer(&full);
    return g_strconcat(table->source->name, "_", table->name, NULL);
}

static bool check_root(const TvTree *tree, GError **error)
{
    const char *key = tree->through.text    ? "through"
                      : tree->value.text    ? "value"
                      : tree->via->len      ? "via"
                      : tree->order_by->len ? "order_by"
                                            : NULL;
    return key == NULL ||
           tv_fail_at(error, tree->table.at,
                      "\"%s\" is for an embedded table, but \"%s\" is a collection's root", key,
                      tree->table.text);
}

typedef struct {
    TvLayout *layout;
    TvDerive derive;
    TvCollection *collection;
} Binder;

static bool bind_node(const Binder *binder, TvNode *node, const TvTree *tree, GError **error)
{
    if (tree->as.text != NULL)
        node->name = g_strdup(tree->as.text);
    else
        node->name = node->parent ? g_strdup(node->table->name)
                                  : collection_name(binder->layout, node->table);
    if (!tv_table_check_readable(node->table, error))
        return false;
    if (node->table->column_count == 0)
        return tv_fail_at(error, tree->table.at, "table \"%s\" has no columns", node->table->name);
    if (!tv_node_bind_columns(node, binder->layout->format, binder->derive, error))
        return false;
    if (node->parent != NULL)
        tv_node_bind_sides(node);
    return true;
}

static bool bind_tree(const Binder *binder, TvNode *parent, const TvTree *tree, unsigned depth,
                      GError **error)
{
    if (depth > TV_MOST_TREE_DEPTH)
        return tv_fail_at(error, tree->table.at, "a tree may be at most %d tables deep",
                          TV_MOST_TREE_DEPTH);
    if (parent == NULL && !check_root(tree, error))
        return false;
    TvNode *node = tv_node_link(binder->collection, parent, tree, binder->layout->catalog, error);
    if (node == NULL)
        return false;
    node->tree = tree;
    if (node->parent != parent && !bind_node(binder, node->parent, tree, error))
        return false;
    if (!bind_node(binder, node, tree, error))
        return false;
    if (node->parent != parent) {
        g_free(node->parent->name);
        node->parent->name = g_strdup(node->name);
    }
    for (unsigned i = 0; i < tree->embed->len; i++)
        if (!bind_tree(binder, node, tree->embed->pdata[i], depth + 1, error))
            return false;
    /* A scan needs a column, even where the document shows none. */
    if (node->reads.count == 0)
        tv_node_read(node, 0, NULL);
    return parent == NULL || tv_node_bind_order(node, error);
}

/* For the whole of `table`, or with `home` for its unattached rows. */
static TvCollection *add_flat(TvLayout *layout, TvTable *table, const TvNode *home)
{
    TvCollection *collection = add_collection(layout);
    TvNode *root = tv_node_add(collection, NULL, table);
    g_autofree char *name = collection_name(layout, table);
    root->name = g_strconcat(name, home != NULL ? "_unattached" : "", NULL);
    collection->completes = home;
    if (home != NULL)
        tv_node_bind_unattached(root, home, layout->format);
    else
        tv_node_bind_columns(root, layout->format, NULL, NULL);
    return collection;
}

/* The lowest is the home: the shallowest, and then the one that leaves the least behind. */
static uint64_t home_rank(const TvNode *node)
{
    uint64_t depth = 0;
    bool filtered = false;
    for (const TvNode *above = node; above != NULL; above = above->parent) {
        depth += above->parent != NULL && above->parent->shape != TV_SHAPE_JUNCTION;
        filtered = filtered || above->where_slot >= 0;
    }
    unsigned missing = node->table->column_count;
    for (unsigned i = 0; i < node->field_count; i++)
        missing -= node->fields[i].column < node->table->column_count;
    return depth << 33 | (uint64_t)filtered << 32 | missing;
}

static void choose_homes(TvLayout *layout)
{
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        for (unsigned j = 0; j < collection->nodes->len; j++) {
            TvNode *node = collection->nodes->pdata[j];
            TvNode *rival = g_hash_table_lookup(layout->homes, node->table);
            if (rival != NULL && home_rank(rival) <= home_rank(node))
                continue;
            if (rival != NULL)
                rival->is_home = false;
            node->is_home = true;
            g_hash_table_insert(layout->homes, node->table, node);
        }
    }
}

static void note_left_out(TvLayout *layout, const char **reasons)
{
    const GPtrArray *tables = layout->catalog->tables;
    for (unsigned i = 0; i < tables->len; i++) {
        const char *reason = reasons[i];
        if (reason == NULL)
            continue;
        g_autoptr(GString) names = g_string_new(NULL);
        for (unsigned j = i; j < tables->len; j++) {
            if (reasons[j] != reason)
                continue;
            g_autofree char *name = collection_name(layout, tables->pdata[j]);
            g_string_append_printf(names, "%s%s", j > i ? ", " : "", name);
            reasons[j] = NULL;
        }
        tv_layout_note(layout, "left out %s: %s", reason, names->str);
    }
}

/* An unreadable table may be left out, but only by the user. */
static bool check_rest_readable(const TvCatalog *catalog, const TvLayoutOptions *options,
                                GError **error)
{
    for (unsigned i = 0; i < catalog->tables->len && !options->drop_rest; i++) {
        const TvTable *table = catalog->tables->pdata[i];
        if (!tv_table_is_skipped(table, options->skip) && !tv_table_check_readable(table, error))
            return false;
    }
    return true;
}

static void add_rest(TvLayout *layout, const TvLayoutOptions *options)
{
    const GPtrArray *tables = layout->catalog->tables;
    g_autofree const char **reasons = g_new0(const char *, tables->len);
    for (unsigned i = 0; i < tables->len; i++) {
        TvTable *table = tables->pdata[i];
        if (table->source == NULL || tv_layout_home(layout, table) != NULL)
            continue;
        reasons[i] = tv_table_left_out(table, options->skip);
        if (reasons[i] == NULL && options->drop_rest)
            reasons[i] = "by \"rest: drop\"";
        if (reasons[i] != NULL)
            continue;
        TvNode *root = add_flat(layout, table, NULL)->root;
        root->is_home = true;
        g_hash_table_insert(layout->homes, table, root);
    }
    note_left_out(layout, reasons);
}

/* A column of a link is known from the row at the link's other end. */
static bool is_held(const TvNode *node, unsigned column)
{
    if (tv_node_field_of(node, column) != NULL || (node->parent == NULL && node->key_count > 0 &&
                                                   tv_columns_contain(node->table->key, column)))
        return true;
    if (node->shape == TV_SHAPE_DOCUMENT)
        return false;
    const TvNode *far = node->children->len > 0 ? node->children->pdata[0] : NULL;
    return tv_columns_contain(node->own_side.columns, column) ||
           (far != NULL && tv_columns_contain(far->parent_side.columns, column));
}

static void note_left_behind(TvLayout *layout, const TvNode *home)
{
    g_auto(TvColumns) left = {0};
    for (unsigned i = 0; i < home->table->column_count; i++)
        if (!is_held(home, i))
            tv_columns_add(&left, i);
    if (left.count == 0)
        return;
    g_autofree char *names = tv_table_column_names(home->table, left);
    tv_layout_note(layout, "columns of \"%s\" left behind: %s", home->table->name, names);
}

static void complete_homes(TvLayout *layout)
{
    for (unsigned i = 0; i < layout->schema->trees->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        for (unsigned j = 0; j < collection->nodes->len; j++) {
            TvNode *node = collection->nodes->pdata[j];
            if (node->is_home)
                note_left_behind(layout, node);
            if (!node->is_home || node->parent == NULL || layout->drop_unattached)
                continue;
            node->unattached = add_flat(layout, node->table, node);
        }
    }
}

static bool key_needs_check(const TvLayout *layout, const TvNode *root)
{
    bool sure = root->table->key_enforced && layout->misfits != TV_MISFITS_NULL;
    for (unsigned i = 0; i < root->key_count; i++)
        sure = sure && tv_column_stays_distinct(root->table, root->key[i].column);
    return root->key_count > 0 && !sure;
}

static bool finish_collections(TvLayout *layout, GError **error)
{
    for (unsigned i = 0; i < layout->collections->len; i++) {
        TvCollection *collection = layout->collections->pdata[i];
        const TvTable *table = collection->root->table;
        collection->check_key = key_needs_check(layout, collection->root);
        if (table->key.count > 0 && collection->root->key_count == 0)
            tv_layout_note(
                layout,
                "the key of \"%s\" cannot identify its documents (it repeats, is NULL or "
                "is JSON), so each gets a hash of its row instead",
                table->name);
        if (layout->format != TV_FORMAT_COLUMNS && !tv_collection_bind_indexes(collection, error))
            return false;
    }
    return true;
}

TvLayout *tv_layout_new(const TvSchema *schema, const TvCatalog *catalog,
                        const TvLayoutOptions *options, GError **error)
{
    g_autoptr(TvLayout) layout = g_new(TvLayout, 1);
    *layout = (TvLayout){
        .catalog = catalog,
        .schema = tv_schema_new(schema->name),
        .format = options->format,
        .misfits = options->misfits,
        .spreadsheet = options->spreadsheet,
        .drop_unattached = options->drop_unattached,
        .collections = g_ptr_array_new_with_free_func(free_collection),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .homes = g_hash_table_new(NULL, NULL),
    };
    for (unsigned i = 0; i < schema->trees->len; i++)
        g_ptr_array_add(layout->schema->trees, tv_tree_copy(schema->trees->pdata[i]));
    tv_schema_skip(layout->schema, catalog, options->skip);
    if (!check_rest_readable(catalog, options, error))
        return NULL;
    for (unsigned i = 0; i < layout->schema->trees->len; i++) {
        Binder binder = {layout, options->derive, add_collection(layout)};
        if (!bind_tree(&binder, NULL, layout->schema->trees->pdata[i], 1, error))
            return NULL;
    }
    choose_homes(layout);
    add_rest(layout, options);
    tv_layout_note_idle_skips(layout, options->skip);
    complete_homes(layout);
    if (!tv_layout_settle_names(layout, error) || !finish_collections(layout, error))
        return NULL;
    return g_steal_pointer(&layout);
}

void tv_layout_free(TvLayout *layout)
{
    g_hash_table_unref(layout->homes);
    g_ptr_array_unref(layout->collections);
    g_ptr_array_unref(layout->notes);
    tv_schema_free(layout->schema);
    g_free(layout);
}

const TvNode *tv_layout_home(const TvLayout *layout, const TvTable *table)
{
    return g_hash_table_lookup(layout->homes, table);
}
