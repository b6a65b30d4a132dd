/* What a node reads of its table, and which fields it makes of it. */
#include "model/layout_build.h"

TvNode *tv_node_add(TvCollection *collection, TvNode *parent, TvTable *table)
{
    TvNode *node = g_new0(TvNode, 1);
    node->table = node->rows = table;
    node->number = collection->nodes->len;
    node->parent = parent;
    node->children = g_ptr_array_new();
    node->where_slot = -1;
    g_ptr_array_add(collection->nodes, node);
    if (parent != NULL)
        g_ptr_array_add(parent->children, node);
    else
        collection->root = node;
    return node;
}

static void free_fields(TvField *fields, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        g_free(fields[i].name);
        g_free(fields[i].micros_name);
    }
    g_free(fields);
}

void tv_node_free(TvNode *node)
{
    if (node->tree != NULL && node->rows != node->table)
        tv_table_free(node->rows);
    g_free(node->name);
    g_ptr_array_unref(node->children);
    g_free((void *)node->reads.columns);
    free_fields(node->fields, node->field_count);
    free_fields(node->key, node->key_count);
    tv_join_side_clear(&node->own_side);
    tv_join_side_clear(&node->parent_side);
    g_free(node->order);
    g_free(node);
}

unsigned tv_node_read(TvNode *node, unsigned column, const TvColumn *compare_as)
{
    TvScanRequest *reads = &node->reads;
    for (unsigned slot = 0; slot < reads->count; slot++)
        if (reads->columns[slot].column == column && reads->columns[slot].compare_as == compare_as)
            return slot;
    TvScanColumn *columns = g_renew(TvScanColumn, (void *)reads->columns, reads->count + 1);
    columns[reads->count] = (TvScanColumn){column, compare_as};
    reads->columns = columns;
    return (unsigned)reads->count++;
}

const TvField *tv_node_field_of(const TvNode *node, unsigned column)
{
    for (unsigned i = 0; i < node->field_count; i++)
        if (node->fields[i].column == column)
            return &node->fields[i];
    return NULL;
}

static const TvPair *pair_at(const GArray *pairs, unsigned i)
{
    return &g_array_index(pairs, TvPair, i);
}

int tv_node_find_column(const TvNode *node, const char *name, GError **error)
{
    const TvTree *tree = node->tree;
    for (unsigned i = 0; tree != NULL && i < tree->fields->len; i++)
        if (strcmp(pair_at(tree->fields, i)->name.text, name) == 0)
            return (int)(node->table->column_count + i);
    if (tree != NULL && tv_table_find_column(node->table, name, NULL) < 0)
        for (unsigned i = 0; i < tree->rename->len; i++)
            if (strcmp(pair_at(tree->rename, i)->value.text, name) == 0)
                return tv_table_find_column(node->table, pair_at(tree->rename, i)->name.text,
                                            error);
    return tv_table_find_column(node->table, name, error);
}

static TvField make_field(TvNode *node, unsigned column, const char *name)
{
    return (TvField){
        .name = g_strdup(name),
        .column = column,
        .slot = tv_node_read(node, column, NULL),
        .type = node->rows->columns[column].type,
    };
}

/* What stands at one position of a document. Without a name, nothing does. */
typedef struct {
    const char *name;
    unsigned column;
    bool renamed;
} Place;

static Place *find_place(Place *places, const TvTable *table, TvWord name, GError **error)
{
    int column = tv_table_find_column(table, name.text, error);
    if (column < 0)
        tv_error_locate(error, name.at);
    return column < 0 ? NULL : &places[column];
}

static bool apply_exclude(const TvNode *node, Place *places, GError **error)
{
    for (unsigned i = 0; i < node->tree->exclude->len; i++) {
        TvWord name = g_array_index(node->tree->exclude, TvWord, i);
        Place *place = find_place(places, node->table, name, error);
        if (place == NULL)
            return false;
        place->name = NULL;
    }
    return true;
}

static bool apply_rename(const TvNode *node, Place *places, GError **error)
{
    for (unsigned i = 0; i < node->tree->rename->len; i++) {
        const TvPair *rename = pair_at(node->tree->rename, i);
        Place *place = find_place(places, node->table, rename->name, error);
        if (place == NULL)
            return false;
        if (place->name == NULL || place->renamed)
            return tv_fail_at(error, rename->name.at, "column \"%s\" is renamed, and also %s",
                              rename->name.text, place->renamed ? "renamed again" : "excluded");
        *place = (Place){rename->value.text, place->column, true};
    }
    return true;
}

/* A computed field takes the position of a column that still has the same name. */
static void apply_fields(const TvNode *node, Place *places)
{
    unsigned width = node->table->column_count;
    for (unsigned i = 0; i < node->tree->fields->len; i++) {
        const char *name = pair_at(node->tree->fields, i)->name.text;
        int column = tv_table_find_column(node->table, name, NULL);
        bool replaces = column >= 0 && places[column].name != NULL && !places[column].renamed &&
                        places[column].column < width;
        if (replaces)
            places[column].column = width + i;
        else
            places[width + i] = (Place){name, width + i};
    }
}

static bool check_renames(const TvTree *tree, const Place *places, unsigned count, GError **error)
{
    for (unsigned i = 0; i < tree->rename->len; i++) {
        TvWord name = pair_at(tree->rename, i)->value;
        unsigned uses = 0;
        for (unsigned j = 0; j < count; j++)
            uses += g_strcmp0(places[j].name, name.text) == 0;
        if (uses > 1) {
            tv_fail_at(error, name.at, "two fields of \"%s\" would be called \"%s\"",
                       tree->table.text, name.text);
            return tv_error_hint(error, "rename or exclude the other one");
        }
    }
    return true;
}

static bool bind_fields(TvNode *node, GError **error)
{
    const TvTree *tree = node->tree;
    unsigned count = node->table->column_count + (tree ? tree->fields->len : 0);
    g_autofree Place *places = g_new0(Place, count);
    for (unsigned i = 0; i < node->table->column_count; i++)
        places[i] = (Place){node->table->columns[i].name, i};
    if (tree != NULL) {
        if (!apply_exclude(node, places, error) || !apply_rename(node, places, error))
            return false;
        apply_fields(node, places);
        if (!check_renames(tree, places, count, error))
            return false;
    }
    node->fields = g_new(TvField, count);
    for (unsigned i = 0; i < count; i++)
        if (places[i].name != NULL)
            node->fields[node->field_count++] = make_field(node, places[i].column, places[i].name);
    return true;
}

static bool bind_value(TvNode *node, GError **error)
{
    const TvTree *tree = node->tree;
    if (tree->embed->len > 0 || tree->exclude->len > 0 || tree->rename->len > 0)
        return tv_fail_at(error, tree->value.at,
                          "\"value\" gives bare values, so it cannot stand with \"embed\", "
                          "\"exclude\" or \"rename\"");
    int column = tv_node_find_column(node, tree->value.text, error);
    if (column < 0)
        return tv_error_locate(error, tree->value.at);
    node->shape = TV_SHAPE_VALUE;
    node->fields = g_new(TvField, 1);
    node->fields[node->field_count++] =
        make_field(node, (unsigned)column, node->rows->columns[column].name);
    return true;
}

static bool has_usable_key(const TvTable *table)
{
    /* An _id cannot be an array. */
    for (unsigned i = 0; i < table->key.count; i++)
        if (table->columns[table->key.at[i]].type.kind == TV_JSON)
            return false;
    return table->key.count > 0 && !table->key_refuted;
}

static void bind_key(TvNode *node)
{
    TvColumns key = node->table->key;
    node->key = g_new(TvField, key.count);
    for (unsigned i = 0; i < key.count; i++)
        node->key[node->key_count++] =
            make_field(node, key.at[i], node->table->columns[key.at[i]].name);
}

static bool derive_rows(TvNode *node, TvDerive derive, GError **error)
{
    const TvTree *tree = node->tree;
    if (tree == NULL || (tree->fields->len == 0 && tree->where.text == NULL))
        return true;
    g_assert(derive != NULL);
    TvTable *rows = derive(node->table, tree, error);
    if (rows == NULL)
        return tv_error_locate(error, tree->table.at);
    node->rows = rows;
    return true;
}

bool tv_node_bind_columns(TvNode *node, TvFormat format, TvDerive derive, GError **error)
{
    const TvTree *tree = node->tree;
    if (!derive_rows(node, derive, error))
        return false;
    if (tree != NULL && tree->value.text != NULL) {
        if (!bind_value(node, error))
            return false;
    } else if (node->shape == TV_SHAPE_DOCUMENT && !bind_fields(node, error)) {
        return false;
    }
    if ((node->parent == NULL || format == TV_FORMAT_COLUMNS) && has_usable_key(node->table))
        bind_key(node);
    if (tree != NULL && tree->where.text != NULL)
        node->where_slot =
            (int)tv_node_read(node, node->table->column_count + tree->fields->len, NULL);
    return true;
}

/* Without these, nothing would tell which row a stray is, or which rows it belongs with. */
static bool places_a_row(const TvNode *home, unsigned column)
{
    bool places = tv_columns_contain(home->table->key, column) ||
                  tv_columns_contain(home->own_side.columns, column);
    for (unsigned i = 0; i < home->children->len && !places; i++) {
        const TvNode *child = home->children->pdata[i];
        places = tv_columns_contain(child->parent_side.columns, column);
    }
    return places;
}

static bool hides_a_column(const TvNode *home)
{
    for (unsigned i = 0; home->shape == TV_SHAPE_DOCUMENT && i < home->table->column_count; i++)
        if (tv_node_field_of(home, i) == NULL && !places_a_row(home, i))
            return true;
    return false;
}

void tv_node_bind_unattached(TvNode *node, const TvNode *home, TvFormat format)
{
    if (!hides_a_column(home)) {
        tv_node_bind_columns(node, format, NULL, NULL);
        return;
    }
    const TvTable *table = node->table;
    node->rows = home->rows;
    node->fields = g_new(TvField, home->field_count + table->column_count);
    for (unsigned i = 0; i < home->field_count; i++)
        node->fields[node->field_count++] =
            make_field(node, home->fields[i].column, home->fields[i].name);
    for (unsigned i = 0; i < table->column_count; i++)
        if (tv_node_field_of(home, i) == NULL && places_a_row(home, i))
            node->fields[node->field_count++] = make_field(node, i, table->columns[i].name);
    if (has_usable_key(table))
        bind_key(node);
}
