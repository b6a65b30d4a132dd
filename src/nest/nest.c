#include "nest/nest.h"

#include "nest/audit.h"
#include "nest/deal.h"
#include "nest/load.h"
#include "nest/root_ids.h"
#include "nest/roots.h"
#include "nest/slice.h"
#include "nest/strays.h"

/* The rows of the tables themselves; for an unattached collection, the strays of `home`. */
typedef struct {
    TvInputs inputs;
    const TvJob *job;
    const TvJob *home_job;
    const TvStep *home;
} Tables;

static TvScan *scan_table(TvInputs *inputs, TvStep *step, GError **error)
{
    const Tables *tables = (Tables *)inputs;
    const TvNode *node = step->node;
    tv_progress_begin(tables->job->context, node->table->estimated_rows, "%s %s",
                      node->parent ? "reading" : "writing",
                      node->parent ? node->table->name : node->name);
    TvScan *scan = tables->home
                       ? tv_strays_scan(tables->home_job, tables->home, &node->reads, error)
                       : tv_table_scan(node->rows, &node->reads, error);
    return scan ? tv_audit_scan(scan, tables->job, step) : NULL;
}

static bool refuse_lone_root(TvJob *job, TvInputs *share, GError **error)
{
    g_autoptr(TvStream) rows = tv_scan_to_stream(share->scan(share, job->steps, error));
    TvBatch batch = {0};
    if (!tv_stream_next(rows, &batch, error))
        return false;
    g_autofree char *key = tv_row_describe(job->steps->node, batch.values);
    tv_fail(error, TV_ERROR_INPUT, "the document of \"%s\" with %s does not fit in this --memory",
            job->collection->name, key);
    return tv_error_hint(
        error, "raise --memory, or move its largest array out to a collection of its own");
}

static bool write_rows(TvJob *job, TvInputs *inputs, GError **error)
{
    /* The rest of the limit is for the readers, the writers and the roots in flight. */
    size_t budget =
        inputs->roots == 1 ? 2 * tv_job_indivisible_memory(job) : job->context->memory / 4 * 3;
    bool fits = false;
    tv_job_unload(job);
    if (!tv_load_children(job, inputs, budget, &fits, error))
        return false;
    if (fits)
        return tv_write_roots(job, inputs, error);
    tv_job_unload(job);
    if (inputs->roots == 1)
        return refuse_lone_root(job, inputs, error);
    if (job->strays == NULL)
        job->strays = tv_strays_new(job);
    g_autoptr(TvDeal) deal = tv_deal_new(job, inputs, error);
    if (deal == NULL)
        return false;
    for (size_t i = 0; i < tv_deal_shares(deal); i++) {
        tv_progress_begin(job->context, 0, "writing %s, share %zu of %zu", job->collection->name,
                          i + 1, tv_deal_shares(deal));
        if (!write_rows(job, tv_deal_share(deal, i), error))
            return false;
    }
    tv_job_unload(job);
    return true;
}

static bool write_slice(TvJob *job, TvInputs *inputs, GError **error)
{
    uint64_t digest = 0;
    job->strays = tv_strays_new(job);
    g_autoptr(TvDeal) deal = tv_deal_slice(job, inputs, &digest, error);
    TvInputs *own = deal != NULL ? tv_deal_share(deal, TV_OWN_SHARE) : NULL;
    if (own == NULL || (own->roots > 0 && !write_rows(job, own, error)))
        return false;
    tv_job_unload(job);
    return tv_slice_finish(job, digest, error);
}

static bool write_collection(TvJob *job, Tables *tables, TvNestCounts *counts, GError **error)
{
    tables->inputs.scan = scan_table;
    tables->job = job;
    if ((job->collection->completes == NULL && !tv_job_begin(job, error)) ||
        !tv_root_ids_begin(job, &tables->inputs, error) ||
        !(job->sink->slice ? write_slice : write_rows)(job, &tables->inputs, error) ||
        !tv_root_ids_finish(job, error) || (job->begun && !job->sink->end(job->sink, error)))
        return false;
    tv_audit_add_odd_kinds(job, counts->odd_kinds);
    unsigned position = 0;
    g_ptr_array_find(job->layout->collections, job->collection, &position);
    g_array_index(counts->collections, TvCollectionCount, position) =
        (TvCollectionCount){job->documents, job->bytes};
    return true;
}

static bool count_batch(void *count, TvBatch *batch, size_t part G_GNUC_UNUSED,
                        unsigned worker G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    atomic_fetch_add((_Atomic uint64_t *)count, batch->rows);
    return true;
}

static bool gather_strays(const TvJob *job, const TvStep *home, TvNestCounts *counts,
                          uint64_t *found, GError **error)
{
    if (home->node->unattached != NULL) {
        g_autoptr(TvJob) flat =
            tv_job_new(job->layout, home->node->unattached,
                       job->sink->slice ? job->sink->slice->own : job->sink, job->context);
        bool written =
            write_collection(flat, &(Tables){.home_job = job, .home = home}, counts, error);
        *found = flat->documents;
        return written;
    }
    _Atomic uint64_t count = 0;
    g_autoptr(TvScan) scan = tv_strays_scan(job, home, &(TvScanRequest){0}, error);
    bool counted =
        scan != NULL && tv_scan_visit(scan, job->context, count_batch, (void *)&count, error);
    *found = count;
    return counted;
}

static bool account_for_home(const TvJob *job, TvStep *home, TvNestCounts *counts, GError **error)
{
    TvTableCount count = {.table = home->node->table, .read = home->read};
    uint64_t placed = job->documents;
    if (home->node->parent != NULL && tv_strays_suspected(job, home, &placed) &&
        !gather_strays(job, home, counts, &count.unattached, error))
        return false;
    count.filtered = placed == UINT64_MAX ? home->rejected + home->beneath_filtered
                                          : count.read - placed - count.unattached;
    g_array_append_val(counts->tables, count);
    return true;
}

static bool nest_tree(TvJob *job, TvNestCounts *counts, GError **error)
{
    if (!write_collection(job, &(Tables){0}, counts, error))
        return false;
    if (job->sink->slice != NULL && job->sink->slice->position > 0)
        return true;
    tv_audit_note_misfits(job);
    tv_strays_settle(job);
    for (TvStep *step = job->steps; step < job->steps + job->step_count; step++)
        if (step->node->is_home && !account_for_home(job, step, counts, error))
            return false;
    return true;
}

bool tv_nest(const TvLayout *layout, TvSink *sink, TvContext *context, TvNestCounts *counts,
             GError **error)
{
    tv_nest_counts_clear(counts);
    counts->collections = g_array_new(FALSE, TRUE, sizeof(TvCollectionCount));
    counts->tables = g_array_new(FALSE, TRUE, sizeof(TvTableCount));
    counts->odd_kinds = g_hash_table_new(NULL, NULL);
    g_array_set_size(counts->collections, layout->collections->len);
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        if (collection->completes != NULL)
            continue;
        g_autoptr(TvJob) job = tv_job_new(layout, collection, sink, context);
        if (!nest_tree(job, counts, error))
            return false;
    }
    return true;
}

void tv_nest_counts_clear(TvNestCounts *counts)
{
    g_clear_pointer(&counts->collections, g_array_unref);
    g_clear_pointer(&counts->tables, g_array_unref);
    g_clear_pointer(&counts->odd_kinds, g_hash_table_unref);
}
