/* Works from the root down. Each dealt row asks, by key, for its children to be dealt to the same
 * shares. Rows travel packed, which is several times smaller than rendered. */
#include "nest/deal.h"

#include "base/workers.h"
#include "model/packed_row.h"
#include "model/spilled_rows.h"
#include "nest/code_spill.h"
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
    TvSpill **rows;     /* for each node: by share, but the root's by the part that was scanned */
    TvSpill **requests; /* for each node, until it is dealt */
    GArray **root_runs; /* TvSpilledRun, for each part */
    size_t root_parts;
    RootBlock *open_blocks; /* for each worker */
    uint64_t roots;
    const TvSlice *slice; /* then the shares are the roots before it, its own, and those after */
    uint64_t digested[SLICE_SHARES];
    _Atomic uint64_t digest;
};

static size_t spill_memory(const TvJob *job)
{
    return job->context->memory / 4 / job->step_count;
}

static bool request_children(TvDeal *deal, const TvStep *step, const TvBatch *batch,
                             const uint32_t *wanted, unsigned worker, GError **error)
{
    for (unsigned i = 0; i < step->child_count; i++) {
        const TvNode *child = step->children[i]->node;
        TvSpill *requests = deal->requests[child->number];
        const TvCode *codes =
            tv_join_codes(&child->parent_side, batch, &deal->job->benches[worker]);
        for (size_t row = 0; row < batch->rows; row++)
            if (wanted[row] != 0 && codes[row].high != TV_CODE_NONE)
                tv_code_spill_add(requests, worker,
                                  (TvCode){codes[row].low, codes[row].high, wanted[row]});
        if (!tv_spill_check(requests, error))
            return false;
    }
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
    uint32_t wanted[TV_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows; i++) {
        wanted[i] = tv_row_is_kept(root->node, tv_batch_row(batch, i)) ? 0 : FILTERED_BIT;
        if (wanted[i] == 0)
            tv_row_pack(&block->rows, tv_batch_row(batch, i), batch->width);
        block->count += wanted[i] == 0;
    }
    return tv_spill_check(deal->rows[0], error) &&
           (root->node->where_slot < 0 ||
            request_children(deal, root, batch, wanted, worker, error));
}

static bool read_roots(TvDeal *deal, TvInputs *inputs, GError **error)
{
    TvContext *context = deal->job->context;
    g_autoptr(TvScan) scan = inputs->scan(inputs, deal->job->steps, error);
    if (scan == NULL)
        return false;
    deal->root_parts = scan->parts;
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

static TvScan *scan_roots(const TvDeal *deal, size_t share)
{
    uint64_t first = first_root(deal, share);
    uint64_t end = first_root(deal, share + 1);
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

/* Visits a whole scan on one worker. Takes over `scan`. */
static bool visit_alone(TvScan *scan, TvBatchVisitor visit, void *data, size_t part,
                        unsigned worker, GError **error)
{
    g_autoptr(TvStream) stream = tv_scan_to_stream(scan);
    TvBatch batch = {0};
    while (tv_stream_next(stream, &batch, error)) {
        if (batch.rows == 0)
            return true;
        if (!visit(data, &batch, part, worker, error))
            break;
    }
    return false;
}

/* Only the order of the roots matters, since they are divided by it. */
static void digest_rows(TvDeal *deal, const TvNode *node, const TvBatch *batch, uint64_t seed,
                        unsigned worker)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < batch->rows; i++)
        digest += tv_slice_digest(node, tv_batch_row(batch, i), node->parent ? seed : seed + i,
                                  &deal->job->benches[worker].key);
    deal->digest += digest;
}

static bool request_for_roots(void *data, TvBatch *batch, size_t share, unsigned worker,
                              GError **error)
{
    TvDeal *deal = data;
    uint32_t wanted[TV_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows; i++)
        wanted[i] = UINT32_C(1) << share;
    const TvNode *root = deal->job->steps->node;
    if (deal->slice != NULL) {
        digest_rows(deal, root, batch, first_root(deal, share) + deal->digested[share], worker);
        deal->digested[share] += batch->rows;
        if (share < TV_OWN_SHARE && root->key_count == 0)
            tv_root_ids_skip(deal->job, batch, worker);
    }
    return request_children(deal, deal->job->steps, batch, wanted, worker, error);
}

static bool request_for_share(void *deal, size_t share, unsigned worker, GError **error)
{
    return visit_alone(scan_roots(deal, share), request_for_roots, deal, share, worker, error);
}

/* One node's rows being matched with the requests for them. */
typedef struct {
    TvDeal *deal;
    TvStep *step;
    TvSpill *requests;
    TvKeyTable *wanted; /* for each partition of the requests */
    atomic_size_t wanted_size;
    TvSpill *partitioned; /* the rows, where the requests do not fit in memory together */
} Match;

static bool tabulate(const Match *match, size_t partition, GError **error)
{
    g_auto(TvBuffer) block = {0};
    for (size_t i = 0; i < tv_spill_blocks(match->requests, partition); i++) {
        block.length = 0;
        if (!tv_spill_read_block(match->requests, partition, i, &block, error))
            return false;
        tv_key_table_merge(&match->wanted[partition], (const void *)block.data,
                           block.length / sizeof(TvCode));
    }
    return true;
}

static bool tables_fit(const Match *match)
{
    return match->wanted_size <= match->deal->job->context->memory / 2;
}

static bool tabulate_while_it_fits(void *data, size_t partition, unsigned worker G_GNUC_UNUSED,
                                   GError **error)
{
    Match *match = data;
    if (tables_fit(match) && !tabulate(match, partition, error))
        return false;
    match->wanted_size += tv_key_table_size(&match->wanted[partition]);
    return true;
}

static void look_up(const Match *match, const TvCode *codes, size_t count, uint32_t *wanted)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = tv_code_hash(codes[i]);
        TV_KEY_TABLE_PREFETCH(&match->wanted[tv_hash_partition(hash, match->requests->partitions)],
                              hash);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = tv_code_hash(codes[i]);
        wanted[i] = tv_key_table_get(
            &match->wanted[tv_hash_partition(hash, match->requests->partitions)], codes[i], hash);
    }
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

static bool deal_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                       GError **error)
{
    const Match *match = data;
    TvDeal *deal = match->deal;
    TvStep *step = match->step;
    TvBench *bench = &deal->job->benches[worker];
    TvSpill *shares = deal->rows[step->node->number];
    uint32_t wanted[TV_BATCH_ROWS];
    look_up(match, tv_join_codes(&step->node->own_side, batch, bench), batch->rows, wanted);
    if (deal->slice != NULL)
        digest_rows(deal, step->node, batch, step->node->number, worker);
    uint32_t kept = deal->slice != NULL ? UINT32_C(1) << TV_OWN_SHARE : ~FILTERED_BIT;
    size_t strays = 0;
    size_t beneath_filtered = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (!tv_row_is_kept(step->node, row)) {
            wanted[i] = FILTERED_BIT;
            continue;
        }
        beneath_filtered += wanted[i] == FILTERED_BIT;
        if (wanted[i] == 0)
            bench->codes[strays++] = (TvCode){bench->codes[i].low, bench->codes[i].high, 1};
        add_to_shares(shares, wanted[i] & kept, row, batch->width, bench, worker);
    }
    step->beneath_filtered += beneath_filtered;
    return tv_spill_check(shares, error) &&
           tv_strays_add(deal->job, step, bench->codes, strays, error) &&
           request_children(deal, step, batch, wanted, worker, error);
}

static bool partition_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                            GError **error)
{
    const Match *match = data;
    const TvCode *codes =
        tv_join_codes(&match->step->node->own_side, batch, &match->deal->job->benches[worker]);
    for (size_t i = 0; i < batch->rows; i++) {
        size_t partition = tv_hash_partition(tv_code_hash(codes[i]), match->requests->partitions);
        tv_row_pack(tv_spill_buffer(match->partitioned, worker, partition), tv_batch_row(batch, i),
                    batch->width);
    }
    return tv_spill_check(match->partitioned, error);
}

static bool deal_partition(void *data, size_t partition, unsigned worker, GError **error)
{
    Match *match = data;
    size_t width = match->step->node->reads.count;
    bool dealt = tabulate(match, partition, error) &&
                 visit_alone(tv_spilled_partition_scan(match->partitioned, partition, width),
                             deal_batch, match, 0, worker, error);
    tv_key_table_clear(&match->wanted[partition]);
    return dealt;
}

static void clear_tables(const Match *match)
{
    for (size_t i = 0; i < match->requests->partitions; i++)
        tv_key_table_clear(&match->wanted[i]);
}

static bool match_rows(Match *match, TvInputs *inputs, GError **error)
{
    TvContext *context = match->deal->job->context;
    size_t partitions = match->requests->partitions;
    if (!tv_spill_finish(match->requests, error) ||
        !tv_workers_run(context, partitions, tabulate_while_it_fits, match, error))
        return false;
    g_autoptr(TvScan) scan = inputs->scan(inputs, match->step, error);
    if (scan == NULL)
        return false;
    if (tables_fit(match))
        return tv_scan_visit(scan, context, deal_batch, match, error);
    clear_tables(match);
    g_autoptr(TvSpill) partitioned = tv_spill_new(context, partitions, context->memory / 4);
    match->partitioned = partitioned;
    return tv_scan_visit(scan, context, partition_batch, match, error) &&
           tv_spill_finish(partitioned, error) &&
           tv_workers_run(context, partitions, deal_partition, match, error);
}

static bool deal_step(TvDeal *deal, TvStep *step, TvInputs *inputs, GError **error)
{
    unsigned number = step->node->number;
    g_autoptr(TvSpill) requests = g_steal_pointer(&deal->requests[number]);
    g_autofree TvKeyTable *wanted = g_new0(TvKeyTable, requests->partitions);
    Match match = {.deal = deal, .step = step, .requests = requests, .wanted = wanted};
    deal->rows[number] = tv_spill_new(deal->job->context, MOST_SHARES, spill_memory(deal->job));
    bool dealt = match_rows(&match, inputs, error) && tv_spill_finish(deal->rows[number], error);
    clear_tables(&match);
    return dealt;
}

static TvScan *scan_share(TvInputs *inputs, TvStep *step, GError **error G_GNUC_UNUSED)
{
    const TvDeal *deal = (TvDeal *)inputs;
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
    deal->requests = g_new0(TvSpill *, job->step_count);
    for (unsigned i = 1; i < job->step_count; i++)
        deal->requests[i] = tv_code_spill_new(job->context, spill_memory(job));
    if (!read_roots(deal, inputs, error) ||
        !tv_workers_run(job->context, deal->shares, request_for_share, deal, error))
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
        g_clear_pointer(&deal->requests[i], tv_spill_free);
    }
    for (size_t i = 0; i < deal->root_parts; i++)
        g_array_unref(deal->root_runs[i]);
    g_free(deal->root_runs);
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
    deal->inputs.roots = first_root(deal, share + 1) - first_root(deal, share);
    return &deal->inputs;
}
