#include "transform/datasets.h"

#include "base/text.h"
#include "transform/chain.h"

typedef struct {
    GPtrArray *transforms;
    const TvTransform *transform;
    const TvCatalog *catalog;
    TvContext *context;
    bool writes_rejects;
    GPtrArray *under_way; /* TvTransform *: those being bound, outermost first; shared */
    TvChain *chain;
    GError *failure; /* kept, since some look-ups first ask without wanting the reason */
} Dataset;

void tv_note_rejects(TvContext *context, const TvTransform *transform, uint64_t count,
                     bool are_written)
{
    g_autofree char *shown = tv_text_count(count);
    if (count > 0)
        tv_context_note(context, "transform \"%s\" rejected %s row%s%s%s", transform->name.text,
                        shown, count == 1 ? "" : "s", are_written ? ": see " : "",
                        are_written ? transform->rejects.text : "");
}

static TvScan *scan_dataset(const TvTable *table G_GNUC_UNUSED, void *state,
                            const TvScanRequest *request, GError **error)
{
    const Dataset *dataset = state;
    tv_note_rejects(dataset->context, dataset->transform, tv_chain_rejected(dataset->chain),
                    dataset->writes_rejects);
    return tv_table_scan(tv_chain_result(dataset->chain), request, error);
}

static bool fail_cycle(const Dataset *dataset, unsigned start, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    for (unsigned i = start; i < dataset->under_way->len; i++)
        g_string_append_printf(path, "%s -> ",
                               ((const TvTransform *)dataset->under_way->pdata[i])->name.text);
    return tv_fail_at(error, dataset->transform->name.at,
                      "transforms read one another in a cycle: %s%s", path->str,
                      dataset->transform->name.text);
}

static void build(Dataset *dataset)
{
    g_ptr_array_add(dataset->under_way, (void *)dataset->transform);
    unsigned restarts = 0;
    do {
        g_clear_pointer(&dataset->chain, tv_chain_free);
        g_clear_error(&dataset->failure);
        dataset->chain = tv_chain_new(dataset->transform, dataset->catalog, (TvChainOptions){true},
                                      dataset->context, &dataset->failure);
        if (dataset->chain != NULL && dataset->writes_rejects)
            tv_chain_write_rejects(dataset->chain, &dataset->failure);
    } while (g_error_matches(dataset->failure, TV_ERROR, TV_ERROR_RESTART) &&
             restarts++ < dataset->catalog->tables->len);
    g_ptr_array_remove(dataset->under_way, (void *)dataset->transform);
}

/* With no "key", the fields that a last reduce groups by are one. */
static void take_shape(TvTable *table, const Dataset *dataset)
{
    const TvTable *result = tv_chain_result(dataset->chain);
    for (unsigned i = 0; i < result->column_count; i++)
        tv_table_add_column(table, result->columns[i].name, result->columns[i].type);
    table->key = tv_columns_copy(result->key.at, result->key.count);
    table->estimated_rows = result->estimated_rows;
    table->estimated_bytes = result->estimated_bytes;
    const GPtrArray *steps = dataset->transform->steps;
    const TvTransformStep *last = steps->len > 0 ? steps->pdata[steps->len - 1] : NULL;
    for (unsigned i = 0; last != NULL && result->key.count == 0 && i < last->by->len; i++)
        tv_columns_add(&table->key,
                       (unsigned)tv_table_find_column(table, tv_word_at(last->by, i).text, NULL));
}

static bool describe_dataset(TvTable *table, void *state, GError **error)
{
    Dataset *dataset = state;
    unsigned start = 0;
    if (g_ptr_array_find(dataset->under_way, dataset->transform, &start))
        return fail_cycle(dataset, start, error);
    if (dataset->chain == NULL && dataset->failure == NULL) {
        build(dataset);
        if (dataset->failure == NULL)
            take_shape(table, dataset);
    }
    if (dataset->failure != NULL)
        g_propagate_error(error, g_error_copy(dataset->failure));
    return dataset->failure == NULL;
}

static void free_dataset(void *state)
{
    Dataset *dataset = state;
    g_clear_pointer(&dataset->chain, tv_chain_free);
    g_clear_error(&dataset->failure);
    g_ptr_array_unref(dataset->under_way);
    g_ptr_array_unref(dataset->transforms);
    g_free(dataset);
}

void tv_datasets_add(TvCatalog *catalog, GPtrArray *transforms, bool writes_rejects,
                     TvContext *context)
{
    g_autoptr(GPtrArray) under_way = g_ptr_array_new();
    for (unsigned i = 0; i < transforms->len; i++) {
        Dataset *dataset = g_new(Dataset, 1);
        *dataset = (Dataset){
            g_ptr_array_ref(transforms), transforms->pdata[i], catalog, context, writes_rejects,
            g_ptr_array_ref(under_way)};
        TvTable *table = tv_table_new(dataset->transform->name.text);
        table->reader = (TvReader){scan_dataset, dataset, free_dataset, describe_dataset};
        tv_catalog_add_dataset(catalog, table);
    }
}
