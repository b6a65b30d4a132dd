/* An external sort: each worker sorts runs that fit its share of memory, and those are merged. */
#include <stdlib.h>

#include "base/workers.h"
#include "model/key.h"
#include "model/packed_row.h"
#include "transform/stage.h"

enum { LEAST_RUN_BYTES = 1 << 20, MOST_RUN_BYTES = 32 << 20 };

typedef struct {
    const char *key; /* the packed row follows it */
    size_t key_size;
    uint64_t place;
} Entry;

typedef struct {
    TvArena arena;
    TvBuffer entries;
    TvBuffer record;
    size_t bytes;
} Run;

typedef struct {
    TvScan *scan;
    TvContext *context;
    unsigned key_width;
    size_t run_bytes;
    Run *open_runs; /* one for each worker */
    TvTable *runs;  /* a part for each */
    atomic_size_t run_count;
} Sorter;

/* The row of one run that is next to be merged. */
typedef struct {
    TvStream *flow;
    TvBatch batch;
    size_t row;
    Entry entry;
} Cursor;

static int compare_entries(const void *left, const void *right)
{
    const Entry *one = left;
    const Entry *other = right;
    int order = tv_key_compare(one->key, one->key_size, other->key, other->key_size);
    return order != 0 ? order : (one->place > other->place) - (one->place < other->place);
}

static bool close_run(void *data, size_t owner, unsigned worker G_GNUC_UNUSED, GError **error)
{
    Sorter *sorter = data;
    Run *run = &sorter->open_runs[owner];
    size_t count = run->entries.length / sizeof(Entry);
    if (count == 0)
        return true;
    Entry *entries = (Entry *)(void *)run->entries.data;
    qsort(entries, count, sizeof *entries, compare_entries);
    size_t width = sorter->runs->column_count - 1;
    g_autofree TvValue *row = g_new(TvValue, width + 1);
    g_auto(TvStashWriter) writer = {sorter->runs, sorter->run_count++};
    for (const Entry *entry = entries; entry < entries + count; entry++) {
        tv_row_unpack(entry->key + entry->key_size, row, width);
        row[width] = tv_bytes(TV_BINARY, entry->key, entry->key_size);
        if (!tv_stash_put(&writer, row, entry->place, error))
            return false;
    }
    tv_arena_reset(&run->arena);
    run->entries.length = run->bytes = 0;
    return tv_stash_flush(&writer, error);
}

static void add_row(Run *run, const TvValue *row, size_t width, unsigned key_width, uint64_t place)
{
    run->record.length = 0;
    for (unsigned i = 0; i < key_width; i++)
        tv_key_append(&run->record, &row[i]);
    size_t key_size = run->record.length;
    tv_row_pack(&run->record, row, width);
    Entry entry = {tv_arena_copy(&run->arena, run->record.data, run->record.length), key_size,
                   place};
    tv_buffer_append(&run->entries, &entry, sizeof entry);
    run->bytes += run->record.length + 2 * sizeof entry;
}

static bool read_part(void *data, size_t part, unsigned worker, GError **error)
{
    Sorter *sorter = data;
    Run *run = &sorter->open_runs[worker];
    g_autoptr(TvStream) flow = sorter->scan->open(sorter->scan, part, worker, error);
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (flow == NULL || !tv_context_check(sorter->context, error) ||
            !tv_stream_next(flow, &batch, error))
            return false;
        for (size_t row = 0; row < batch.rows; row++)
            add_row(run, tv_batch_row(&batch, row), batch.width, sorter->key_width,
                    tv_flow_places(flow)[row]);
        tv_progress_add(sorter->context, batch.rows);
        if (run->bytes >= sorter->run_bytes && !close_run(sorter, worker, worker, error))
            return false;
    }
    return true;
}

static bool make_runs(Sorter *sorter, GError **error)
{
    TvContext *context = sorter->context;
    g_autofree Run *runs = sorter->open_runs = g_new0(Run, context->threads);
    bool made = tv_workers_run(context, sorter->scan->parts, read_part, sorter, error) &&
                tv_workers_run(context, context->threads, close_run, sorter, error);
    for (unsigned i = 0; i < context->threads; i++) {
        tv_arena_clear(&runs[i].arena);
        tv_buffer_clear(&runs[i].entries);
        tv_buffer_clear(&runs[i].record);
    }
    return made;
}

static void free_cursor(void *data)
{
    Cursor *cursor = data;
    tv_stream_free(cursor->flow);
    g_free(cursor);
}

/* An empty batch marks the end of the run. */
static bool advance(Cursor *cursor, TvContext *context, GError **error)
{
    if (++cursor->row >= cursor->batch.rows) {
        cursor->row = 0;
        if (!tv_context_check(context, error) ||
            !tv_stream_next(cursor->flow, &cursor->batch, error))
            return false;
    }
    if (cursor->batch.rows > 0) {
        TvValue key = tv_batch_row(&cursor->batch, cursor->row)[cursor->batch.width - 1];
        cursor->entry = (Entry){key.bytes, key.length, tv_flow_places(cursor->flow)[cursor->row]};
    }
    return true;
}

static bool is_before(const GPtrArray *heap, size_t one, size_t other)
{
    return one < heap->len && compare_entries(&((const Cursor *)heap->pdata[one])->entry,
                                              &((const Cursor *)heap->pdata[other])->entry) < 0;
}

static void sift_down(GPtrArray *heap, size_t at)
{
    for (;;) {
        size_t child = 2 * at + 1 + is_before(heap, 2 * at + 2, 2 * at + 1);
        if (!is_before(heap, child, at))
            return;
        void *moved = heap->pdata[at];
        heap->pdata[at] = heap->pdata[child];
        heap->pdata[child] = moved;
        at = child;
    }
}

/* Once a part is full, it ends where the key next changes. */
static bool put_sorted(TvStashWriter *writer, const Cursor *cursor, TvBuffer *last_key,
                       GError **error)
{
    Entry entry = cursor->entry;
    if (writer->rows >= TV_STASH_PART_ROWS &&
        tv_key_compare(entry.key, entry.key_size, last_key->data, last_key->length) != 0) {
        if (!tv_stash_flush(writer, error))
            return false;
        writer->part++;
        writer->rows = 0;
    }
    if (writer->rows + 1 == TV_STASH_PART_ROWS) {
        last_key->length = 0;
        tv_buffer_append(last_key, entry.key, entry.key_size);
    }
    return tv_stash_put(writer, tv_batch_row(&cursor->batch, cursor->row), entry.place, error);
}

static bool merge(const Sorter *sorter, TvTable *sorted, GError **error)
{
    g_autoptr(TvScan) scan = tv_table_scan(sorter->runs, NULL, error);
    g_autoptr(GPtrArray) heap = g_ptr_array_new_with_free_func(free_cursor);
    for (size_t run = 0; run < sorter->run_count; run++) {
        Cursor cursor = {scan->open(scan, run, 0, error)};
        g_ptr_array_add(heap, g_memdup2(&cursor, sizeof cursor));
        if (!advance(heap->pdata[run], sorter->context, error))
            return false;
    }
    for (size_t at = heap->len; at-- > 0;)
        sift_down(heap, at);
    g_auto(TvStashWriter) writer = {sorted};
    g_auto(TvBuffer) last_key = {0};
    while (heap->len > 0) {
        Cursor *least = heap->pdata[0];
        if (!put_sorted(&writer, least, &last_key, error) ||
            !advance(least, sorter->context, error))
            return false;
        if (least->batch.rows == 0)
            g_ptr_array_remove_index_fast(heap, 0);
        sift_down(heap, 0);
    }
    return tv_stash_flush(&writer, error);
}

TvTable *tv_sort_flows(const TvTable *table, unsigned key_width, TvContext *context, GError **error)
{
    g_autoptr(TvTable) shape = tv_shape_copy(table);
    tv_table_add_column(shape, "key", (TvType){TV_BINARY});
    g_autoptr(TvTable) runs = tv_stash_new(shape, context);
    g_autoptr(TvTable) sorted = tv_stash_new(shape, context);
    g_autoptr(TvScan) scan = tv_table_scan(table, NULL, error);
    Sorter sorter = {scan, context, key_width,
                     CLAMP(context->memory / 3 / context->threads, LEAST_RUN_BYTES, MOST_RUN_BYTES),
                     .runs = runs};
    tv_progress_begin(context, table->estimated_rows, "grouping %s", table->name);
    if (scan == NULL || !make_runs(&sorter, error) || !merge(&sorter, sorted, error))
        return NULL;
    return g_steal_pointer(&sorted);
}
