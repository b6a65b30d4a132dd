/* ROW_NUMBER, RANK and DENSE_RANK: rows are grouped by partition, and each is sorted in memory. */
#include "base/workers.h"
#include "model/key.h"
#include "model/packed_row.h"
#include "transform/stage.h"

typedef struct {
    const TvExpr *call;
    TvContext *context;
    TvScan *scan;
    TvTable *result;
} Ranking;

typedef struct {
    const char *key; /* in the window's order; the packed row follows it */
    size_t key_size;
} Entry;

/* The partition under way. */
typedef struct {
    const Ranking *ranking;
    TvStashWriter writer;
    TvValue key;
    TvBuffer entries;
    TvBuffer record;
    TvArena arena;
} Partition;

static void partition_clear(Partition *partition)
{
    tv_stash_writer_clear(&partition->writer);
    tv_buffer_clear(&partition->entries);
    tv_buffer_clear(&partition->record);
    tv_arena_clear(&partition->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Partition, partition_clear)

static int compare_entries(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const Entry *one = left;
    const Entry *other = right;
    return tv_key_compare(one->key, one->key_size, other->key, other->key_size);
}

static bool put_partition(Partition *partition, GError **error)
{
    const TvExpr *call = partition->ranking->call;
    size_t width = partition->ranking->result->column_count;
    size_t count = partition->entries.length / sizeof(Entry);
    Entry *entries = (Entry *)(void *)partition->entries.data;
    TvValue *row = tv_arena_alloc(&partition->arena, width * sizeof *row);
    g_qsort_with_data(entries, (int)count, sizeof *entries, compare_entries, NULL);
    int64_t rank = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || call->function == TV_FN_ROW_NUMBER ||
            compare_entries(&entries[i - 1], &entries[i], NULL) != 0)
            rank = call->function == TV_FN_DENSE_RANK ? rank + 1 : (int64_t)i + 1;
        tv_row_unpack(entries[i].key + entries[i].key_size, row, width);
        row[call->window->partition_by->len + call->window->order_by->len] = tv_integer(rank);
        if (!tv_stash_put(&partition->writer, row, 0, error))
            return false;
    }
    partition->entries.length = 0;
    tv_arena_reset(&partition->arena);
    return true;
}

static bool add_row(Partition *partition, const TvValue *row, size_t width, GError **error)
{
    const TvWindow *window = partition->ranking->call->window;
    const TvContext *context = partition->ranking->context;
    if (partition->entries.length > 0 && !tv_value_is_identical(partition->key, row[width]) &&
        !put_partition(partition, error))
        return false;
    if (partition->entries.length == 0)
        partition->key = tv_value_copy(row[width], &partition->arena);
    TvBuffer *record = &partition->record;
    record->length = 0;
    if (!tv_order_key_append(record, window->order_by, row + window->partition_by->len))
        return tv_fail(error, TV_ERROR_INPUT, "a window is ordered by values of several types");
    size_t key_size = record->length;
    tv_row_pack(record, row, width);
    Entry entry = {tv_arena_copy(&partition->arena, record->data, record->length), key_size};
    tv_buffer_append(&partition->entries, &entry, sizeof entry);
    return (partition->arena.size + 2 * partition->entries.length <
                context->memory / 2 / context->threads &&
            partition->entries.length / sizeof entry < INT_MAX) ||
           tv_fail(error, TV_ERROR_INPUT, "a window's partition does not fit within --memory");
}

static bool rank_part(void *data, size_t part, unsigned worker, GError **error)
{
    const Ranking *ranking = data;
    g_auto(Partition) partition = {ranking, {ranking->result, part}};
    g_autoptr(TvStream) rows = ranking->scan->open(ranking->scan, part, worker, error);
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (rows == NULL || !tv_context_check(ranking->context, error) ||
            !tv_stream_next(rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++)
            if (!add_row(&partition, tv_batch_row(&batch, i), batch.width - 1, error))
                return false;
    }
    return put_partition(&partition, error) && tv_stash_flush(&partition.writer, error);
}

TvTable *tv_rank(const TvTable *input, const TvExpr *call, TvContext *context, GError **error)
{
    g_autoptr(TvTable) sorted =
        tv_sort_flows(input, call->window->partition_by->len, context, error);
    g_autoptr(TvScan) scan = sorted != NULL ? tv_table_scan(sorted, NULL, error) : NULL;
    g_autoptr(TvTable) result = tv_stash_new(input, context);
    if (scan == NULL || !tv_workers_run(context, scan->parts, rank_part,
                                        &(Ranking){call, context, scan, result}, error))
        return NULL;
    return g_steal_pointer(&result);
}
