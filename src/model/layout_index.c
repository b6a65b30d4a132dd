/* A collection's indexes: those that its tree asks for, and the source's unique ones. */
#include "model/layout_build.h"
#include "model/source.h"

/* MongoDB's limits, less the index on _id. */
enum { MOST_INDEXES = 63, MOST_INDEX_PATHS = 32 };

void tv_index_clear(TvIndex *index)
{
    g_clear_pointer(&index->paths, g_ptr_array_unref);
    g_clear_pointer(&index->types, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvIndex, tv_index_clear)

static TvIndex index_new(unsigned paths, bool unique)
{
    return (TvIndex){g_ptr_array_new_with_free_func(g_free), unique, g_new0(TvType, paths)};
}

char *tv_field_path(const TvNode *node, const TvField *field)
{
    bool is_named = field != NULL && node->shape != TV_SHAPE_VALUE;
    GString *path = g_string_new(is_named ? field->name : NULL);
    for (; node->parent != NULL; node = node->parent) {
        if (node->shape == TV_SHAPE_JUNCTION)
            continue;
        g_string_prepend(path, path->len > 0 ? "." : "");
        g_string_prepend(path, node->name);
    }
    return g_string_free(path, FALSE);
}

static void add_path(TvIndex *index, const TvNode *node, const TvField *field)
{
    index->types[index->paths->len] = field->type;
    g_ptr_array_add(index->paths, tv_field_path(node, field));
}

static bool same_paths(const TvIndex *left, const TvIndex *right)
{
    for (unsigned i = 0; i < MIN(left->paths->len, right->paths->len); i++)
        if (strcmp(left->paths->pdata[i], right->paths->pdata[i]) != 0)
            return false;
    return left->paths->len == right->paths->len;
}

/* Takes the contents of `index`, unless the collection has one on the same paths. */
static void keep_index(TvCollection *collection, TvIndex *index)
{
    for (unsigned i = 0; i < collection->indexes->len; i++) {
        TvIndex *known = &g_array_index(collection->indexes, TvIndex, i);
        if (same_paths(known, index)) {
            known->unique = known->unique || index->unique;
            return;
        }
    }
    g_array_append_val(collection->indexes, *index);
    *index = (TvIndex){0};
}

static const TvField *find_field(const TvNode *node, const char *name)
{
    for (unsigned i = 0; i < node->field_count; i++)
        if (strcmp(node->fields[i].name, name) == 0)
            return &node->fields[i];
    int column = tv_node_find_column(node, name, NULL);
    return column < 0 ? NULL : tv_node_field_of(node, (unsigned)column);
}

/* Follows a dotted path from `*node`, and leaves there the node of the field that it ends at. */
static const TvField *follow_path(const TvNode **node, const char *path)
{
    const TvField *field = find_field(*node, path);
    size_t length = strcspn(path, ".");
    const GPtrArray *children = (*node)->children;
    for (unsigned i = 0; field == NULL && i < children->len; i++) {
        const TvNode *child = children->pdata[i];
        if (child->shape == TV_SHAPE_JUNCTION)
            child = child->children->pdata[0];
        if (strlen(child->name) != length || g_ascii_strncasecmp(child->name, path, length) != 0)
            continue;
        if (child->shape == TV_SHAPE_VALUE)
            field = path[length] == '\0' ? child->fields : NULL;
        else if (path[length] == '.')
            field = follow_path(&child, path + length + 1);
        if (field != NULL)
            *node = child;
    }
    return field;
}

static bool fail_no_field(const TvNode *node, TvWord path, GError **error)
{
    tv_fail_at(error, path.at, "cannot index \"%s\": \"%s\" has no such field", path.text,
               node->name);
    g_autofree const char **names = g_new(const char *, node->field_count);
    for (unsigned i = 0; i < node->field_count; i++)
        names[i] = node->fields[i].name;
    return tv_error_suggest(error, path.text, names, node->field_count);
}

static const TvNode *innermost_array(const TvNode *node)
{
    while (node != NULL && !node->is_array)
        node = node->parent;
    return node;
}

static bool is_within(const TvNode *node, const TvNode *ancestor)
{
    while (node != NULL && node != ancestor)
        node = node->parent;
    return node == ancestor;
}

static bool bind_index(TvCollection *collection, const TvNode *node, const TvIndexSpec *spec,
                       GError **error)
{
    if (spec->columns->len == 0 || spec->columns->len > MOST_INDEX_PATHS)
        return tv_fail_at(error, node->tree->table.at, "an index needs from 1 to %d fields",
                          MOST_INDEX_PATHS);
    g_auto(TvIndex) index = index_new(spec->columns->len, spec->unique);
    const TvNode *deepest = NULL;
    for (unsigned i = 0; i < spec->columns->len; i++) {
        TvWord path = g_array_index(spec->columns, TvWord, i);
        const TvNode *holder = node;
        const TvField *field = follow_path(&holder, path.text);
        if (field == NULL)
            return fail_no_field(node, path, error);
        const TvNode *array = innermost_array(holder);
        if (is_within(array, deepest))
            deepest = array;
        else if (!is_within(deepest, array))
            return tv_fail_at(error, path.at,
                              "one index cannot cover both arrays \"%s\" and \"%s\"", deepest->name,
                              array->name);
        add_path(&index, holder, field);
    }
    keep_index(collection, &index);
    return true;
}

bool tv_table_keeps_constraints(const TvTable *table)
{
    return table->source != NULL && !table->is_overlaid && !table->is_view &&
           table->source->driver->abilities & TV_CAN_QUERY;
}

bool tv_column_stays_distinct(const TvTable *table, unsigned column)
{
    TvKind kind = table->columns[column].type.kind;
    if (table->source == NULL || table->is_overlaid)
        return false;
    /* SQLite may hold one value in several spellings, or text beside the same bytes as a blob. */
    if (table->source->dialect == TV_DIALECT_SQLITE)
        return kind == TV_INTEGER;
    return kind == TV_INTEGER || kind == TV_TEXT || kind == TV_BINARY || kind == TV_UUID ||
           kind == TV_DATE || kind == TV_BOOLEAN;
}

/* A partial index takes only values of its field's type, so text is safe from any database. A
 * file's schema promises nothing, and a BSON date drops microseconds. */
static bool stays_unique(const TvTable *table, unsigned column)
{
    TvKind kind = table->columns[column].type.kind;
    if (!tv_table_keeps_constraints(table))
        return false;
    return tv_column_stays_distinct(table, column) || kind == TV_TEXT ||
           (table->source->dialect != TV_DIALECT_SQLITE && tv_kind_is_number(kind));
}

static void add_source_index(TvCollection *collection, TvColumns key)
{
    const TvNode *root = collection->root;
    g_auto(TvIndex) index = index_new(key.count, true);
    for (unsigned i = 0; i < key.count; i++) {
        const TvField *field = tv_node_field_of(root, key.at[i]);
        if (field == NULL || field->type.kind == TV_JSON)
            return;
        index.unique = index.unique && stays_unique(root->table, key.at[i]);
        add_path(&index, root, field);
    }
    if (key.count <= MOST_INDEX_PATHS && collection->indexes->len < MOST_INDEXES)
        keep_index(collection, &index);
}

/* Whatever finds a row at its home must also look among the unattached rows. */
static void add_home_indexes(TvCollection *collection, const TvNode *home)
{
    const TvNode *root = collection->root;
    for (unsigned i = 0; home->tree != NULL && i < home->tree->indexes->len; i++) {
        const GArray *names = g_array_index(home->tree->indexes, TvIndexSpec, i).columns;
        const TvField *own = find_field(home, g_array_index(names, TvWord, 0).text);
        const TvField *field = own != NULL ? tv_node_field_of(root, own->column) : NULL;
        if (field == NULL)
            continue;
        g_auto(TvIndex) index = index_new(1, false);
        add_path(&index, root, field);
        keep_index(collection, &index);
    }
}

bool tv_collection_bind_indexes(TvCollection *collection, GError **error)
{
    if (collection->completes != NULL)
        add_home_indexes(collection, collection->completes);
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        const TvNode *node = collection->nodes->pdata[i];
        for (unsigned j = 0; node->tree != NULL && j < node->tree->indexes->len; j++)
            if (!bind_index(collection, node, &g_array_index(node->tree->indexes, TvIndexSpec, j),
                            error))
                return false;
    }
    if (collection->indexes->len > MOST_INDEXES)
        return tv_fail_at(error, collection->root->tree->table.at,
                          "\"%s\" has over %d indexes, which is MongoDB's limit", collection->name,
                          MOST_INDEXES);
    const GArray *keys = collection->root->table->unique_keys;
    for (unsigned i = 0; i < keys->len; i++)
        add_source_index(collection, g_array_index(keys, TvColumns, i));
    return true;
}
