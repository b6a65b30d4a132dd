/* An external sort by groups. Each task takes a range of the table's parts, and cuts it into runs
 * that fit its share of memory. A run finds its groups by hashing, and sorts only their keys. */
#include <stdlib.h>

#include "base/workers.h"
#include "model/packed_row.h"
#include "sql/interval.h"
#include "transform/runs.h"

enum { LEAST_RUN_BYTES = 1 << 20, MOST_RUN_BYTES = 16 << 20, TASKS_A_THREAD = 3 };
enum { PAGE_BYTES = 32 << 10 };

typedef struct {
    uint64_t start; /* the key's first bytes, which settle most comparisons */
    const char *key;
    uint32_t key_size;
    uint32_t number;
} Group;

typedef struct {
    TvKeyTable numbers; /* from 1 */
    TvBuffer groups;    /* Group */
    TvBuffer sizes;     /* size_t: of each group's records */
    TvBuffer records;   /* in the order read, each after its group's number */
    TvBuffer sorted;
    TvBuffer key;
    TvArena keys;
} OpenRun;

typedef struct {
    TvScan *scan;
    TvContext *context;
    unsigned key_width;
    size_t run_bytes;
    size_t tasks;
    OpenRun *open_runs; /* one for each worker */
    GPtrArray **runs;   /* those of each task */
    TvTable *pages;
    atomic_size_t page_count;
} Sorter;

static int compare_groups(const void *left, const void *right)
{
    const Group *one = left;
    const Group *other = right;
    if (one->start != other->start)
        return one->start < other->start ? -1 : 1;
    return tv_key_compare(one->key, one->key_size, other->key, other->key_size);
}

/* Moves the records to `sorted`, and turns each group's size into where it ends there. */
static void gather(OpenRun *run, Group *groups, size_t count)
{
    size_t *ends = (size_t *)(void *)run->sizes.data;
    qsort(groups, count, sizeof *groups, compare_groups);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = ends[groups[i].number];
        ends[groups[i].number] = total;
        total += size;
    }
    char *sorted = tv_buffer_reserve(&run->sorted, total);
    for (const char *at = run->records.data; at < run->records.data + run->records.length;) {
        uint32_t number = 0;
        memcpy(&number, at, sizeof number);
        size_t size = tv_run_record_size(at + sizeof number);
        memcpy(sorted + ends[number], at + sizeof number, size);
        ends[number] += size;
        at += sizeof number + size;
    }
}

/* The whole records from `at` on that fill a page, or all of them. */
static TvValue cut_chunk(const char *at, const char *end)
{
    const char *cut = end - at <= PAGE_BYTES ? end : at;
    while (cut < end && cut - at < PAGE_BYTES)
        cut += tv_run_record_size(cut);
    return tv_bytes(TV_BINARY, at, (size_t)(cut - at));
}

static bool write_pages(Sorter *sorter, const OpenRun *run, GArray *pages, GError **error)
{
    const Group *groups = (const void *)run->groups.data;
    const size_t *ends = (const void *)run->sizes.data;
    const char *at = run->sorted.data;
    g_auto(TvStashWriter) writer = {sorter->pages};
    size_t filled = PAGE_BYTES;
    for (size_t i = 0; i < run->numbers.count;) {
        const char *end = run->sorted.data + ends[groups[i].number];
        TvValue chunk[] = {tv_bytes(TV_BINARY, groups[i].key, groups[i].key_size),
                           cut_chunk(at, end)};
        if (filled >= PAGE_BYTES) {
            if (!tv_stash_flush(&writer, error))
                return false;
            writer.part = sorter->page_count++;
            tv_run_add_page(pages, chunk[0], writer.part);
            filled = 0;
        }
        if (!tv_stash_put(&writer, chunk, 0, error))
            return false;
        filled += chunk[0].length + chunk[1].length;
        at += chunk[1].length;
        i += at == end;
    }
    return tv_stash_flush(&writer, error);
}

static bool close_run(Sorter *sorter, OpenRun *run, size_t task, GError **error)
{
    if (run->numbers.count == 0)
        return true;
    GArray *pages = tv_run_new();
    g_ptr_array_add(sorter->runs[task], pages);
    gather(run, (Group *)(void *)run->groups.data, run->numbers.count);
    bool written = write_pages(sorter, run, pages, error);
    memset(run->numbers.slots, 0, tv_key_table_size(&run->numbers));
    run->numbers.count = run->groups.length = run->sizes.length = run->records.length = 0;
    tv_arena_reset(&run->keys);
    return written;
}

static uint32_t add_group(OpenRun *run, const TvValue *row, unsigned key_width)
{
    run->key.length = 0;
    for (unsigned i = 0; i < key_width; i++) {
        TvValue value = tv_value_as_key(row[i]);
        tv_key_append(&run->key, &value);
    }
    Group group = {0, tv_arena_copy(&run->keys, run->key.data, run->key.length),
                   (uint32_t)run->key.length, (uint32_t)run->numbers.count - 1};
    memcpy(&group.start, group.key, MIN(group.key_size, sizeof group.start));
    group.start = GUINT64_FROM_BE(group.start);
    tv_buffer_append(&run->groups, &group, sizeof group);
    tv_buffer_append(&run->sizes, &(size_t){0}, sizeof(size_t));
    return group.number + 1;
}

static bool add_rows(OpenRun *run, const TvBatch *batch, const uint64_t *places, unsigned key_width,
                     GError **error)
{
    TvCode codes[TV_BATCH_ROWS];
    tv_key_table_reserve(&run->numbers, batch->rows);
    tv_batch_codes(batch, key_width, &run->numbers, &run->key, codes);
    for (size_t i = 0; i < batch->rows; i++) {
        uint32_t *known = tv_key_table_put(&run->numbers, codes[i], tv_code_hash(codes[i]));
        if (*known == 0)
            *known = add_group(run, tv_batch_row(batch, i), key_width);
        uint32_t number = *known - 1;
        tv_buffer_append(&run->records, &number, sizeof number);
        size_t start = run->records.length;
        tv_buffer_extend(&run->records, sizeof(TvRunHeader));
        tv_row_pack(&run->records, tv_batch_row(batch, i), batch->width);
        size_t size = run->records.length - start;
        if (G_UNLIKELY(size > INT32_MAX))
            return tv_fail(error, TV_ERROR_INPUT, "a row of over 2 GiB cannot be grouped");
        memcpy(run->records.data + start, &(TvRunHeader){(uint32_t)size, places[i]},
               sizeof(TvRunHeader));
        ((size_t *)(void *)run->sizes.data)[number] += size;
    }
    return true;
}

static size_t held_bytes(const OpenRun *run)
{
    return 2 * run->records.length + 3 * run->groups.length + run->keys.size;
}

static bool read_part(Sorter *sorter, OpenRun *run, size_t task, TvStream *flow, GError **error)
{
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_context_check(sorter->context, error) || !tv_stream_next(flow, &batch, error) ||
            !add_rows(run, &batch, tv_flow_places(flow), sorter->key_width, error) ||
            (held_bytes(run) >= sorter->run_bytes && !close_run(sorter, run, task, error)))
            return false;
        tv_progress_add(sorter->context, batch.rows);
    }
    return true;
}

static bool read_range(void *data, size_t task, unsigned worker, GError **error)
{
    Sorter *sorter = data;
    TvScan *scan = sorter->scan;
    /* A copy, since the workers' runs lie side by side in the cache. */
    OpenRun run = sorter->open_runs[worker];
    bool done = true;
    for (size_t part = task * scan->parts / sorter->tasks;
         done && part < (task + 1) * scan->parts / sorter->tasks; part++) {
        g_autoptr(TvStream) flow = scan->open(scan, part, worker, error);
        done = flow != NULL && read_part(sorter, &run, task, flow, error);
    }
    done = done && close_run(sorter, &run, task, error);
    sorter->open_runs[worker] = run;
    return done;
}

static void clear_run(OpenRun *run)
{
    tv_key_table_clear(&run->numbers);
    tv_buffer_clear(&run->groups);
    tv_buffer_clear(&run->sizes);
    tv_buffer_clear(&run->records);
    tv_buffer_clear(&run->sorted);
    tv_buffer_clear(&run->key);
    tv_arena_clear(&run->keys);
}

/* Adds them to `runs`, in the order of their rows. */
static bool make_runs(Sorter *sorter, GPtrArray *runs, GError **error)
{
    TvContext *context = sorter->context;
    g_autofree OpenRun *open_runs = sorter->open_runs = g_new0(OpenRun, context->threads);
    g_autofree GPtrArray **by_task = sorter->runs = g_new(GPtrArray *, sorter->tasks);
    for (size_t i = 0; i < sorter->tasks; i++)
        by_task[i] = g_ptr_array_new();
    bool made = tv_workers_run(context, sorter->tasks, read_range, sorter, error);
    for (size_t i = 0; i < sorter->tasks; i++)
        g_ptr_array_extend_and_steal(runs, by_task[i]);
    for (unsigned i = 0; i < context->threads; i++)
        clear_run(&open_runs[i]);
    return made;
}

TvTable *tv_sort_flows(const TvTable *table, unsigned key_width, TvContext *context, GError **error)
{
    g_autoptr(TvScan) scan = tv_table_scan(table, NULL, error);
    if (scan == NULL)
        return NULL;
    g_autoptr(TvTable) chunks = tv_table_new(table->name);
    tv_table_add_column(chunks, "key", (TvType){TV_BINARY});
    tv_table_add_column(chunks, "records", (TvType){TV_BINARY});
    g_autoptr(TvTable) pages = tv_stash_new(chunks, context);
    g_autoptr(GPtrArray) runs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    Sorter sorter = {scan,
                     context,
                     key_width,
                     CLAMP(context->memory / 3 / context->threads, LEAST_RUN_BYTES, MOST_RUN_BYTES),
                     MIN(scan->parts, (size_t)context->threads * TASKS_A_THREAD),
                     .pages = pages};
    tv_progress_begin(context, table->estimated_rows, "grouping %s", table->name);
    if (!make_runs(&sorter, runs, error))
        return NULL;
    return tv_runs_merge(table, g_steal_pointer(&pages), g_steal_pointer(&runs));
}
