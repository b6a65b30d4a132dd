#include "design/default_schema.h"

#include "base/text.h"
#include "profile/measure.h"

/* For all of a parent's arrays together. The sizes are rough, and BSON is larger than JSON. */
enum { MOST_PARENT_BYTES = TV_MOST_BSON_BYTES / 4 };

typedef struct {
    TvTree *tree;
    uint64_t embedded_bytes;
    bool is_embedded;
} Candidate;

typedef struct {
    GHashTable *candidates; /* TvTable * to Candidate *, for each table that is migrated */
    TvContext *context;
} Designer;

static Candidate *candidate_of(const Designer *designer, const TvTable *table)
{
    return g_hash_table_lookup(designer->candidates, table);
}

static bool is_referenced(const Designer *designer, const TvTable *table)
{
    for (unsigned i = 0; i < table->referrers->len; i++)
        if (candidate_of(designer, ((const TvLink *)table->referrers->pdata[i])->table) != NULL)
            return true;
    return false;
}

static bool leads_key(const TvLink *link)
{
    TvColumns key = link->table->key;
    for (unsigned i = 0; i < link->columns.count; i++)
        if (i >= key.count || !tv_columns_contain(link->columns, key.at[i]))
            return false;
    return true;
}

static bool is_not_null(const TvLink *link)
{
    for (unsigned i = 0; i < link->columns.count; i++)
        if (!link->table->columns[link->columns.at[i]].not_null)
            return false;
    return true;
}

/* Of several links that lead the key, the longest reaches the nearest parent. */
static const TvLink *owning_link(const Designer *designer, const TvTable *table)
{
    const TvLink *owner = NULL;
    for (unsigned i = 0; i < table->links->len; i++) {
        const TvLink *link = table->links->pdata[i];
        if (candidate_of(designer, link->target) == NULL)
            continue;
        if (table->links->len == 1 && is_not_null(link))
            return link;
        if (leads_key(link) && (owner == NULL || link->columns.count > owner->columns.count))
            owner = link;
    }
    return owner;
}

/* Why the link's rows are better left outside, or NULL. The caller frees it. */
static char *obstacle(const TvLink *link, const TvLinkMeasure *measure, const Candidate *parent)
{
    if (measure->repeated_parents > 0 ||
        (measure->most_rows > 1 && tv_table_is_unique(link->table, link->columns)))
        return g_strdup("a key that should be unique is repeated");
    if (measure->most_rows > TV_MOST_EMBEDDED_ROWS) {
        g_autofree char *rows = tv_text_count(measure->most_rows);
        return g_strdup_printf("one parent has %s of its rows", rows);
    }
    if (measure->most_bytes > TV_MOST_EMBEDDED_BYTES ||
        measure->most_bytes + parent->embedded_bytes > MOST_PARENT_BYTES) {
        g_autofree char *size = tv_text_size(measure->most_bytes);
        return g_strdup_printf("one parent has %s of its rows", size);
    }
    return NULL;
}

/* A type that proves wrong is none of those that the links before this one were measured by. */
static bool measure_link(const TvLink *link, TvContext *context, TvLinkMeasure *measure,
                         GError **error)
{
    for (;;) {
        g_autoptr(GError) cause = NULL;
        if (tv_measure_link(link, true, context, measure, &cause))
            return true;
        if (!g_error_matches(cause, TV_ERROR, TV_ERROR_RESTART)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
}

static bool try_embedding(const Designer *designer, const TvTable *table, GError **error)
{
    const TvLink *link = is_referenced(designer, table) ? NULL : owning_link(designer, table);
    if (link == NULL)
        return true;
    TvLinkMeasure measure = {0};
    if (!measure_link(link, designer->context, &measure, error))
        return false;
    Candidate *parent = candidate_of(designer, link->target);
    g_autofree char *reason = obstacle(link, &measure, parent);
    if (reason != NULL) {
        tv_context_note(designer->context, "\"%s\" is not embedded in \"%s\": %s", table->name,
                        link->target->name, reason);
        return true;
    }
    Candidate *child = candidate_of(designer, table);
    child->is_embedded = true;
    parent->embedded_bytes += measure.most_bytes;
    tv_tree_follow(child->tree, link, true);
    g_ptr_array_add(parent->tree->embed, tv_tree_copy(child->tree));
    return true;
}

static void free_candidate(void *data)
{
    Candidate *candidate = data;
    tv_tree_free(candidate->tree);
    g_free(candidate);
}

static GHashTable *find_candidates(const TvCatalog *catalog, const char *const *skip)
{
    GHashTable *candidates = g_hash_table_new_full(NULL, NULL, NULL, free_candidate);
    for (unsigned i = 0; i < catalog->tables->len; i++) {
        TvTable *table = catalog->tables->pdata[i];
        if (table->source == NULL || tv_table_left_out(table, skip) != NULL)
            continue;
        g_autofree char *name = tv_catalog_table_name(catalog, table);
        Candidate *candidate = g_new0(Candidate, 1);
        candidate->tree = tv_tree_new(name);
        g_hash_table_insert(candidates, table, candidate);
    }
    return candidates;
}

TvSchema *tv_default_schema(const TvCatalog *catalog, const char *const *skip, TvContext *context,
                            GError **error)
{
    g_autoptr(GHashTable) candidates = find_candidates(catalog, skip);
    Designer designer = {candidates, context};
    for (unsigned i = 0; i < catalog->tables->len; i++) {
        const TvTable *table = catalog->tables->pdata[i];
        if (candidate_of(&designer, table) != NULL && !try_embedding(&designer, table, error))
            return NULL;
    }
    TvSchema *schema = tv_schema_new("default");
    for (unsigned i = 0; i < catalog->tables->len; i++) {
        const Candidate *candidate = candidate_of(&designer, catalog->tables->pdata[i]);
        if (candidate != NULL && !candidate->is_embedded)
            g_ptr_array_add(schema->trees, tv_tree_copy(candidate->tree));
    }
    return schema;
}
