/* Small integers, the commonest keys, index an array. The others are spilled by their hash, and
 * so are the rows if those keys do not fit in memory together. */
#include "nest/requests.h"

#include "base/workers.h"
#include "model/packed_row.h"
#include "model/spilled_rows.h"
#include "nest/code_spill.h"

struct TvRequests {
    const TvJob *job;
    const TvNode *child;
    _Atomic uint32_t *direct;
    size_t direct_count;
    TvSpill *codes;
    TvKeyTable *tables; /* for each partition of `codes` */
    atomic_size_t tables_size;
    TvSpill *partitioned_rows;
    TvAnswer answer;
    void *data;
};

TvRequests *tv_requests_new(const TvJob *job, const TvNode *child, size_t memory)
{
    TvRequests *requests = g_new(TvRequests, 1);
    *requests = (TvRequests){.job = job, .child = child};
    uint64_t likely_keys = 2 * child->link->target->estimated_rows;
    requests->direct_count = MIN(likely_keys, memory / 2 / sizeof *requests->direct);
    size_t direct_size = requests->direct_count * sizeof *requests->direct;
    requests->direct = tv_pages_new(direct_size);
    requests->codes = tv_code_spill_new(job->context, memory - direct_size);
    requests->tables = g_new0(TvKeyTable, requests->codes->partitions);
    return requests;
}

static void clear_tables(const TvRequests *requests)
{
    for (size_t i = 0; i < requests->codes->partitions; i++)
        tv_key_table_clear(&requests->tables[i]);
}

void tv_requests_free(TvRequests *requests)
{
    clear_tables(requests);
    g_free(requests->tables);
    tv_pages_free((void *)requests->direct, requests->direct_count * sizeof *requests->direct);
    g_clear_pointer(&requests->partitioned_rows, tv_spill_free);
    tv_spill_free(requests->codes);
    g_free(requests);
}

static bool is_direct(const TvRequests *requests, TvCode code)
{
    return code.high == 0 && code.low < requests->direct_count;
}

bool tv_requests_add(TvRequests *requests, const TvBatch *batch, const uint32_t *bits,
                     unsigned worker, GError **error)
{
    const TvCode *codes =
        tv_join_codes(&requests->child->parent_side, batch, &requests->job->benches[worker]);
    for (size_t i = 0; i < batch->rows; i++)
        if (is_direct(requests, codes[i]))
            __builtin_prefetch((const void *)&requests->direct[codes[i].low], 1);
    TvCode last = {0};
    for (size_t i = 0; i < batch->rows; i++) {
        TvCode code = {codes[i].low, codes[i].high, bits[i]};
        if (code.value == 0 || code.high == TV_CODE_NONE || memcmp(&code, &last, sizeof code) == 0)
            continue;
        if (is_direct(requests, code))
            atomic_fetch_or_explicit(&requests->direct[code.low], code.value, memory_order_relaxed);
        else
            tv_code_spill_add(requests->codes, worker, code);
        last = code;
    }
    return tv_spill_check(requests->codes, error);
}

static bool tabulate(const TvRequests *requests, size_t partition, GError **error)
{
    g_auto(TvBuffer) block = {0};
    for (size_t i = 0; i < tv_spill_blocks(requests->codes, partition); i++) {
        block.length = 0;
        if (!tv_spill_read_block(requests->codes, partition, i, &block, error))
            return false;
        tv_key_table_merge(&requests->tables[partition], (const void *)block.data,
                           block.length / sizeof(TvCode));
    }
    return true;
}

static bool tables_fit(const TvRequests *requests)
{
    return requests->tables_size <= requests->job->context->memory / 2;
}

static bool tabulate_while_it_fits(void *data, size_t partition, unsigned worker G_GNUC_UNUSED,
                                   GError **error)
{
    TvRequests *requests = data;
    if (tables_fit(requests) && !tabulate(requests, partition, error))
        return false;
    requests->tables_size += tv_key_table_size(&requests->tables[partition]);
    return true;
}

static const TvKeyTable *table_of(const TvRequests *requests, uint64_t hash)
{
    return &requests->tables[tv_hash_partition(hash, requests->codes->partitions)];
}

static const TvCode *own_codes(const TvRequests *requests, const TvBatch *batch, unsigned worker)
{
    return tv_join_codes(&requests->child->own_side, batch, &requests->job->benches[worker]);
}

static bool answer_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                         GError **error)
{
    const TvRequests *requests = data;
    const TvCode *codes = own_codes(requests, batch, worker);
    for (size_t i = 0; i < batch->rows; i++) {
        uint64_t hash = tv_code_hash(codes[i]);
        if (!is_direct(requests, codes[i]))
            TV_KEY_TABLE_PREFETCH(table_of(requests, hash), hash);
    }
    uint32_t bits[TV_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows; i++) {
        uint64_t hash = tv_code_hash(codes[i]);
        bits[i] = is_direct(requests, codes[i])
                      ? atomic_load_explicit(&requests->direct[codes[i].low], memory_order_relaxed)
                      : tv_key_table_get(table_of(requests, hash), codes[i], hash);
    }
    return requests->answer(requests->data, batch, bits, worker, error);
}

static bool partition_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                            GError **error)
{
    const TvRequests *requests = data;
    TvSpill *rows = requests->partitioned_rows;
    const TvCode *codes = own_codes(requests, batch, worker);
    for (size_t i = 0; i < batch->rows; i++) {
        size_t partition = tv_hash_partition(tv_code_hash(codes[i]), rows->partitions);
        tv_row_pack(tv_spill_buffer(rows, worker, partition), tv_batch_row(batch, i), batch->width);
    }
    return tv_spill_check(rows, error);
}

static bool answer_partition(void *data, size_t partition, unsigned worker, GError **error)
{
    TvRequests *requests = data;
    g_autoptr(TvScan) rows = tv_spilled_partition_scan(requests->partitioned_rows, partition,
                                                       requests->child->reads.count);
    bool answered =
        tabulate(requests, partition, error) &&
        tv_scan_visit_alone(rows, requests->job->context, worker, answer_batch, requests, error);
    tv_key_table_clear(&requests->tables[partition]);
    return answered;
}

bool tv_requests_answer(TvRequests *requests, TvScan *rows, TvAnswer answer, void *data,
                        GError **error)
{
    TvContext *context = requests->job->context;
    size_t partitions = requests->codes->partitions;
    requests->answer = answer;
    requests->data = data;
    if (!tv_spill_finish(requests->codes, error) ||
        !tv_workers_run(context, partitions, tabulate_while_it_fits, requests, error))
        return false;
    if (tables_fit(requests))
        return tv_scan_visit(rows, context, answer_batch, requests, error);
    clear_tables(requests);
    requests->partitioned_rows = tv_spill_new(context, partitions, context->memory / 4);
    return tv_scan_visit(rows, context, partition_batch, requests, error) &&
           tv_spill_finish(requests->partitioned_rows, error) &&
           tv_workers_run(context, partitions, answer_partition, requests, error);
}
