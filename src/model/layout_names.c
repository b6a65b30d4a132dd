/* Settling the names of a layout's collections, fields and families. */
#include "model/layout_build.h"
#include "model/names.h"

/* A name that is to be replaced, in place, by a safe one. */
typedef struct {
    char **name;
    const char *what;
    const TvTable *of; /* for the note; without it the change is not noted */
} Request;

static GArray *requests_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Request));
}

static void request(GArray *requests, char **name, const char *what, const TvTable *of)
{
    g_array_append_vals(requests, &(Request){name, what, of}, 1);
}

static void grant(TvLayout *layout, TvNames *names, const GArray *requests)
{
    g_autofree char **kept = g_new(char *, requests->len);
    for (unsigned i = 0; i < requests->len; i++)
        kept[i] = tv_names_keep(names, *g_array_index(requests, Request, i).name);
    for (unsigned i = 0; i < requests->len; i++) {
        Request asked = g_array_index(requests, Request, i);
        g_autofree char *wanted = *asked.name;
        *asked.name = kept[i] != NULL ? kept[i] : tv_names_claim(names, wanted);
        if (kept[i] == NULL && asked.of != NULL)
            tv_layout_note(layout, "the %s \"%s\" of table \"%s\" is named \"%s\" in the target",
                           asked.what, wanted, asked.of->name, *asked.name);
    }
}

static void name_micros(TvLayout *layout, TvNames *names, TvField *fields, unsigned count,
                        const TvTable *of)
{
    if (layout->format != TV_FORMAT_EJSON && layout->format != TV_FORMAT_BSON)
        return;
    g_autoptr(GArray) requests = requests_new();
    for (TvField *field = fields; field < fields + count; field++) {
        if (field->type.kind != TV_TIMESTAMP && field->type.kind != TV_TIMESTAMPTZ)
            continue;
        field->micros_name = g_strconcat(field->name, "_us", NULL);
        request(requests, &field->micros_name, "microseconds field", of);
    }
    grant(layout, names, requests);
}

static TvNameKind field_kind(const TvLayout *layout)
{
    return layout->format == TV_FORMAT_COLUMNS ? TV_NAME_QUALIFIER : TV_NAME_FIELD;
}

static void name_key(TvLayout *layout, TvNode *node)
{
    g_auto(TvNames) names = tv_names_new(field_kind(layout));
    g_autoptr(GArray) requests = requests_new();
    for (unsigned i = 0; i < node->key_count; i++)
        request(requests, &node->key[i].name, "key", NULL);
    grant(layout, &names, requests);
    name_micros(layout, &names, node->key, node->key_count, NULL);
}

/* The node whose tree says what `node` is called. */
static TvNode *shown(TvNode *node)
{
    return node->shape == TV_SHAPE_JUNCTION ? node->children->pdata[0] : node;
}

static const TvWord *as_of(TvNode *node)
{
    const TvTree *tree = shown(node)->tree;
    return tree != NULL && tree->as.text != NULL ? &tree->as : NULL;
}

static bool is_used_in(TvNode *parent, const TvNode *child, const char *name)
{
    for (unsigned i = 0; i < parent->field_count; i++)
        if (strcmp(parent->fields[i].name, name) == 0)
            return true;
    for (unsigned i = 0; parent->children->pdata[i] != child; i++) {
        const TvWord *as = as_of(parent->children->pdata[i]);
        if (as != NULL && strcmp(as->text, name) == 0)
            return true;
    }
    return false;
}

/* A name that the user chose is never changed to make room for another. */
static bool check_chosen_fields(TvNode *node, GError **error)
{
    for (unsigned i = 0; i < node->children->len; i++) {
        const TvWord *as = as_of(node->children->pdata[i]);
        if (as != NULL && is_used_in(node, node->children->pdata[i], as->text)) {
            tv_fail_at(error, as->at, "\"%s\" already has a field \"%s\"", node->table->name,
                       as->text);
            return tv_error_hint(error,
                                 "choose another name, or rename or exclude the other field");
        }
    }
    return true;
}

/* Chosen names come first, so that it is a default one that gives way. */
static void request_nodes(GArray *requests, const GPtrArray *nodes, const char *what)
{
    for (int chosen = 1; chosen >= 0; chosen--)
        for (unsigned i = 0; i < nodes->len; i++) {
            TvNode *node = nodes->pdata[i];
            if ((as_of(node) != NULL) == chosen)
                request(requests, &node->name, what, shown(node)->table);
        }
}

static bool name_document(TvLayout *layout, TvNode *node, GError **error)
{
    bool holds_children = layout->format != TV_FORMAT_COLUMNS;
    if (holds_children && !check_chosen_fields(node, error))
        return false;
    g_auto(TvNames) names = tv_names_new(field_kind(layout));
    g_autoptr(GArray) requests = requests_new();
    for (unsigned i = 0; i < node->field_count; i++)
        request(requests, &node->fields[i].name, "column", node->table);
    if (holds_children)
        request_nodes(requests, node->children, "embedded field");
    grant(layout, &names, requests);
    if (node->shape == TV_SHAPE_DOCUMENT)
        name_micros(layout, &names, node->fields, node->field_count, node->table);
    return true;
}

static void rename_node(TvNode *node, const char *name)
{
    g_free(node->name);
    node->name = g_strdup(name);
}

static void name_families(TvLayout *layout, TvCollection *collection)
{
    g_auto(TvNames) names = tv_names_new(TV_NAME_FAMILY);
    g_free(tv_names_claim(&names, collection->name));
    g_autoptr(GPtrArray) embedded = g_ptr_array_new();
    g_autoptr(GArray) junctions = requests_new();
    for (unsigned i = 1; i < collection->nodes->len; i++) {
        TvNode *node = collection->nodes->pdata[i];
        if (node->shape != TV_SHAPE_JUNCTION) {
            g_ptr_array_add(embedded, node);
            continue;
        }
        rename_node(node, node->table->name);
        request(junctions, &node->name, "family", node->table);
    }
    g_autoptr(GArray) requests = requests_new();
    request_nodes(requests, embedded, "family");
    grant(layout, &names, requests);
    grant(layout, &names, junctions);
}

static bool name_nodes(TvLayout *layout, TvCollection *collection, GError **error)
{
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        TvNode *node = collection->nodes->pdata[i];
        if (node->key_count > 0)
            name_key(layout, node);
        if (node->shape != TV_SHAPE_JUNCTION && !name_document(layout, node, error))
            return false;
        if (node->shape == TV_SHAPE_JUNCTION && layout->format != TV_FORMAT_COLUMNS)
            rename_node(shown(node), node->name);
    }
    if (layout->format == TV_FORMAT_COLUMNS)
        name_families(layout, collection);
    return true;
}

static bool check_chosen_collections(const GPtrArray *roots, GError **error)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < roots->len; i++) {
        const TvWord *as = as_of(roots->pdata[i]);
        if (as != NULL && !g_hash_table_add(chosen, as->text))
            return tv_fail_at(error, as->at, "two collections are called \"%s\"", as->text);
    }
    return true;
}

static bool name_collections(TvLayout *layout, GError **error)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    g_autoptr(GArray) unattached = requests_new();
    for (unsigned i = 0; i < layout->collections->len; i++) {
        TvCollection *collection = layout->collections->pdata[i];
        if (collection->completes == NULL)
            g_ptr_array_add(roots, collection->root);
        else
            request(unattached, &collection->root->name, "collection", collection->root->table);
    }
    if (!check_chosen_collections(roots, error))
        return false;
    g_auto(TvNames) names =
        tv_names_new(layout->format == TV_FORMAT_COLUMNS ? TV_NAME_FAMILY : TV_NAME_COLLECTION);
    g_autoptr(GArray) requests = requests_new();
    request_nodes(requests, roots, "collection");
    grant(layout, &names, requests);
    grant(layout, &names, unattached);
    return true;
}

bool tv_layout_settle_names(TvLayout *layout, GError **error)
{
    if (!name_collections(layout, error))
        return false;
    for (unsigned i = 0; i < layout->collections->len; i++) {
        TvCollection *collection = layout->collections->pdata[i];
        collection->name = g_strdup(collection->root->name);
        if (!name_nodes(layout, collection, error))
            return false;
    }
    return true;
}
