/* Works from the root down. Each dealt row asks, by key, for its children to be dealt to the same
 * shares. Rows travel packed, which is several times smaller than rendered. */
#include "nest/deal.h"

#include "base/workers.h"
#include "model/packed_row.h"
#include "model/spilled_rows.h"
#include "nest/requests.h"
#include "nest/root_ids.h"
#include "nest/slice.h"
#include "nest/strays.h"

/* A request's value has a bit for each share that wants the key, and one for filtered rows. */
enum { MOST_SHARES = 31, SLICE_SHARES = 3 };
#define FILTERED_BIT (UINT32_C(1) << MOST_SHARES)
#define ROOT_BLOCK ((size_t)128 << 10)

typedef struct {
    _Alignas(64) TvBuffer rows;
    size_t part;
    size_t count;
} RootBlock;

struct TvDeal {
    TvInputs inputs;
    TvJob *job;
    size_t shares;
    size_t current;
    TvSpill **rows; /* for each node: by share, but the root's by the part that was scanned */
    TvRequests **requests; /* for each node, until it is dealt */
    GArray **root_runs;    /* TvSpilledRun, for each part */
    size_t root_parts;
    RootBlock *open_blocks; /* for each worker */
    uint64_t roots;
    const TvSlice *slice; /* then the shares are the roots before it, its own, and those after */
    _Atomic uint64_t digest;
    TvRootOrder *orders; /* for each part */
    bool is_by_hash;     /* the slices have the roots in other orders, so none come "before" */
    uint64_t own_roots;
};

static size_t spill_memory(const TvJob *job)
{
    return job->context->memory / 4 / job->step_count;
}

static bool request_children(TvDeal *deal, const TvStep *step, const TvBatch *batch,
                             const uint32_t *wanted, unsigned worker, GError **error)
{
    for (unsigned i = 0; i < step->child_count; i++)
        if (!tv_requests_add(deal->requests[step->children[i]->node->number], batch, wanted, worker,
                             error))
            return false;
    return true;
}

static void flush_roots(TvDeal *deal, RootBlock *block)
{
    if (block->count == 0)
        return;
    GArray *runs = deal->root_runs[block->part];
    TvSpilledRun run = {block->part, runs->len, 0, block->count};
    g_array_append_val(runs, run);
    tv_spill_flush(deal->rows[0], block->part, &block->rows);
    block->count = 0;
}

/* The first slice follows the others' rows too, to tell them from strays. */
static bool follows_all(const TvDeal *deal)
{
    return deal->slice == NULL || deal->slice->position == 0;
}

static void digest_rows(TvDeal *deal, const TvNode *node, const TvBatch *batch, TvRootOrder *order)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (!tv_row_is_kept(node, row))
            continue;
        digest += tv_slice_digest(node, row);
        if (order != NULL)
            tv_root_order_add(order, node, row);
    }
    deal->digest += digest;
}

static bool spool_roots(void *data, TvBatch *batch, size_t part, unsigned worker, GError **error)
{
    TvDeal *deal = data;
    const TvStep *root = deal->job->steps;
    RootBlock *block = &deal->open_blocks[worker];
    if (block->part != part || block->rows.length >= ROOT_BLOCK)
        flush_roots(deal, block);
    block->part = part;
    if (deal->slice != NULL && !tv_root_ids_check(deal->job, batch, worker, error))
        return false;
    if (deal->slice != NULL)
        digest_rows(deal, root->node, batch, &deal->orders[part]);
    uint32_t wanted[TV_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows; i++) {
        wanted[i] = tv_row_is_kept(root->node, tv_batch_row(batch, i)) ? 0 : FILTERED_BIT;
        if (wanted[i] == 0)
            tv_row_pack(&block->rows, tv_batch_row(batch, i), batch->width);
        block->count += wanted[i] == 0;
    }
    return tv_spill_check(deal->rows[0], error) &&
           (root->node->where_slot < 0 || !follows_all(deal) ||
            request_children(deal, root, batch, wanted, worker, error));
}

static bool read_roots(TvDeal *deal, TvInputs *inputs, GError **error)
{
    TvContext *context = deal->job->context;
    g_autoptr(TvScan) scan = inputs->scan(inputs, deal->job->steps, error);
    if (scan == NULL)
        return false;
    deal->root_parts = scan->parts;
    deal->orders = g_new0(TvRootOrder, scan->parts + 1);
    deal->root_runs = g_new(GArray *, scan->parts);
    for (size_t i = 0; i < scan->parts; i++)
        deal->root_runs[i] = g_array_new(FALSE, FALSE, sizeof(TvSpilledRun));
    deal->rows[0] = tv_spill_new(context, MAX(scan->parts, 1), context->memory);
    deal->open_blocks = g_aligned_alloc0(context->threads, sizeof(RootBlock), _Alignof(RootBlock));
    bool read = tv_scan_visit(scan, context, spool_roots, deal, error);
    for (unsigned i = 0; i < context->threads; i++) {
        flush_roots(deal, &deal->open_blocks[i]);
        tv_buffer_clear(&deal->open_blocks[i].rows);
    }
    g_aligned_free(g_steal_pointer(&deal->open_blocks));
    for (size_t part = 0; part < deal->root_parts; part++)
        for (unsigned i = 0; i < deal->root_runs[part]->len; i++)
            deal->roots += g_array_index(deal->root_runs[part], TvSpilledRun, i).rows;
    deal->shares = deal->slice != NULL ? SLICE_SHARES : MIN(deal->roots, MOST_SHARES);
    return read && (deal->slice == NULL || tv_root_ids_finish(deal->job, error)) &&
           tv_spill_finish(deal->rows[0], error);
}

static uint64_t first_root(const TvDeal *deal, size_t share)
{
    if (deal->slice == NULL || share == 0 || share == SLICE_SHARES)
        return deal->roots * share / deal->shares;
    return deal->roots * (deal->slice->position + share - TV_OWN_SHARE) / deal->slice->count;
}

static TvScan *scan_run(const TvDeal *deal, uint64_t first, uint64_t end)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(TvSpilledRun));
    uint64_t at = 0;
    for (size_t part = 0; part < deal->root_parts; part++) {
        for (unsigned i = 0; i < deal->root_runs[part]->len; i++) {
            TvSpilledRun run = g_array_index(deal->root_runs[part], TvSpilledRun, i);
            uint64_t from = MAX(at, first);
            run.skip = from - at;
            at += run.rows;
            run.rows = MIN(at, end) - from;
            if (from < MIN(at, end))
                g_array_append_val(runs, run);
        }
    }
    return tv_spilled_runs_scan(deal->rows[0], runs, deal->job->steps->node->reads.count);
}

typedef struct {
    TvDeal *deal;
    size_t share;
} Share;

static bool keep_by_hash(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED,
                         unsigned worker G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    const Share *share = data;
    const TvBatch all = *batch;
    batch->rows = 0;
    for (size_t i = 0; i < all.rows; i++)
        if (tv_slice_owns(share->deal->slice, share->deal->job->steps->node,
                          tv_batch_row(&all, i)) == (share->share == TV_OWN_SHARE))
            memmove(tv_batch_row(batch, batch->rows++), tv_batch_row(&all, i),
                    all.width * sizeof(TvValue));
    return true;
}

static TvScan *scan_roots(TvDeal *deal, size_t share)
{
    if (!deal->is_by_hash)
        return scan_run(deal, first_root(deal, share), first_root(deal, share + 1));
    return tv_scan_sieve(scan_run(deal, 0, share < TV_OWN_SHARE ? 0 : deal->roots), keep_by_hash,
                         g_memdup2(&(Share){deal, share}, sizeof(Share)), g_free);
}

static bool request_for_roots(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED,
                              unsigned worker, GError **error)
{
    const Share *asking = data;
    TvDeal *deal = asking->deal;
    uint32_t wanted[TV_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows; i++)
        wanted[i] = UINT32_C(1) << asking->share;
    const TvNode *root = deal->job->steps->node;
    if (deal->slice != NULL && asking->share == TV_OWN_SHARE)
        deal->own_roots += batch->rows;
    if (deal->slice != NULL && asking->share < TV_OWN_SHARE && root->key_count == 0)
        tv_root_ids_skip(deal->job, batch, worker);
    return request_children(deal, deal->job->steps, batch, wanted, worker, error);
}

static bool request_for_share(void *data, size_t share, unsigned worker, GError **error)
{
    TvDeal *deal = data;
    bool numbers_rows = share < TV_OWN_SHARE && deal->job->steps->node->key_count == 0;
    if (!follows_all(deal) && share != TV_OWN_SHARE && !numbers_rows)
        return true;
    g_autoptr(TvScan) roots = scan_roots(deal, share);
    Share asking = {deal, share};
    return tv_scan_visit_alone(roots, deal->job->context, worker, request_for_roots, &asking,
                               error);
}

static void add_to_shares(TvSpill *shares, uint32_t bits, const TvValue *row, size_t width,
                          TvBench *bench, unsigned worker)
{
    if (bits == 0)
        return;
    if ((bits & (bits - 1)) == 0) {
        tv_row_pack(tv_spill_buffer(shares, worker, (size_t)__builtin_ctz(bits)), row, width);
        return;
    }
    bench->records.length = 0;
    tv_row_pack(&bench->records, row, width);
    for (; bits != 0; bits &= bits - 1)
        tv_buffer_append(tv_spill_buffer(shares, worker, (size_t)__builtin_ctz(bits)),
                         bench->records.data, bench->records.length);
}

typedef struct {
    TvDeal *deal;
    TvStep *step;
} Dealing;

static bool deal_batch(void *data, const TvBatch *batch, uint32_t *wanted, unsigned worker,
                       GError **error)
{
    TvDeal *deal = ((Dealing *)data)->deal;
    TvStep *step = ((Dealing *)data)->step;
    TvBench *bench = &deal->job->benches[worker];
    TvSpill *shares = deal->rows[step->node->number];
    if (deal->slice != NULL)
        digest_rows(deal, step->node, batch, NULL);
    uint32_t kept = deal->slice != NULL ? UINT32_C(1) << TV_OWN_SHARE : ~FILTERED_BIT;
    size_t strays = 0;
    size_t beneath_filtered = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (!tv_row_is_kept(step->node, row)) {
            wanted[i] = follows_all(deal) ? FILTERED_BIT : 0;
            continue;
        }
        beneath_filtered += wanted[i] == FILTERED_BIT;
        if (wanted[i] == 0 && follows_all(deal))
            bench->codes[strays++] = (TvCode){bench->codes[i].low, bench->codes[i].high, 1};
        add_to_shares(shares, wanted[i] & kept, row, batch->width, bench, worker);
    }
    step->beneath_filtered += beneath_filtered;
    return tv_spill_check(shares, error) &&
           tv_strays_add(deal->job, step, bench->codes, strays, error) &&
           request_children(deal, step, batch, wanted, worker, error);
}

static bool deal_step(TvDeal *deal, TvStep *step, TvInputs *inputs, GError **error)
{
    unsigned number = step->node->number;
    g_autoptr(TvRequests) requests = g_steal_pointer(&deal->requests[number]);
    deal->rows[number] = tv_spill_new(deal->job->context, MOST_SHARES, spill_memory(deal->job));
    g_autoptr(TvScan) scan = inputs->scan(inputs, step, error);
    return scan != NULL &&
           tv_requests_answer(requests, scan, deal_batch, &(Dealing){deal, step}, error) &&
           tv_spill_finish(deal->rows[number], error);
}

static TvScan *scan_share(TvInputs *inputs, TvStep *step, GError **error G_GNUC_UNUSED)
{
    TvDeal *deal = (TvDeal *)inputs;
    if (step->node->parent == NULL)
        return scan_roots(deal, deal->current);
    return tv_spilled_partition_scan(deal->rows[step->node->number], deal->current,
                                     step->node->reads.count);
}

static TvDeal *deal_all(TvJob *job, TvInputs *inputs, const TvSlice *slice, GError **error)
{
    g_autoptr(TvDeal) deal = g_new(TvDeal, 1);
    *deal = (TvDeal){.inputs.scan = scan_share, .job = job, .slice = slice};
    deal->rows = g_new0(TvSpill *, job->step_count);
    deal->requests = g_new0(TvRequests *, job->step_count);
    for (unsigned i = 1; i < job->step_count; i++)
        deal->requests[i] = tv_requests_new(job, job->steps[i].node, spill_memory(job));
    bool is_in_order = true;
    if (!read_roots(deal, inputs, error) ||
        (slice != NULL &&
         !tv_slice_share_order(slice, deal->orders, deal->root_parts, &is_in_order, error)))
        return NULL;
    deal->is_by_hash = !is_in_order;
    tv_progress_begin(job->context, deal->roots, "dividing %s", job->collection->name);
    if (!tv_workers_run(job->context, deal->shares, request_for_share, deal, error))
        return NULL;
    for (unsigned i = 1; i < job->step_count; i++)
        if (!deal_step(deal, &job->steps[i], inputs, error))
            return NULL;
    return g_steal_pointer(&deal);
}

TvDeal *tv_deal_new(TvJob *job, TvInputs *inputs, GError **error)
{
    return deal_all(job, inputs, NULL, error);
}

TvDeal *tv_deal_slice(TvJob *job, TvInputs *inputs, uint64_t *digest, GError **error)
{
    TvDeal *deal = deal_all(job, inputs, job->sink->slice, error);
    *digest = deal != NULL ? deal->digest : 0;
    return deal;
}

void tv_deal_free(TvDeal *deal)
{
    for (unsigned i = 0; i < deal->job->step_count; i++) {
        g_clear_pointer(&deal->rows[i], tv_spill_free);
        g_clear_pointer(&deal->requests[i], tv_requests_free);
    }
    for (size_t i = 0; i < deal->root_parts; i++)
        g_array_unref(deal->root_runs[i]);
    g_free(deal->root_runs);
    g_free(deal->orders);
    g_free(deal->rows);
    g_free(deal->requests);
    g_free(deal);
}

size_t tv_deal_shares(const TvDeal *deal)
{
    return deal->shares;
}

TvInputs *tv_deal_share(TvDeal *deal, size_t share)
{
    deal->current = share;
    deal->inputs.roots = deal->slice != NULL
                             ? deal->own_roots
                             : first_root(deal, share + 1) - first_root(deal, share);
    return &deal->inputs;
}
