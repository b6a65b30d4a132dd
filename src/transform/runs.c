/* Merges sorted runs. Each part is a range of keys, which it looks up in every run. */
#include "transform/runs.h"

#include "model/packed_row.h"

/* A part reads half a page of each run in vain, so it takes several for each. */
enum { PAGES_A_RUN = 4, LEAST_PAGES = 8, BATCH_BYTES = 1 << 20 };
enum { KEY, RECORDS };

typedef struct {
    TvValue first_key; /* owned */
    size_t part;
} Page;

typedef struct {
    TvTable *pages;
    TvScan *reader; /* of those */
    GPtrArray *runs;
    GArray *bounds; /* TvValue: the first key of each part after the first */
    size_t width;
} Runs;

typedef struct {
    TvScan scan;
    const Runs *runs;
} Scan;

/* The chunk of one run that is next to be merged. */
typedef struct {
    unsigned run;
    unsigned next_page;
    TvStream *page;
    TvBatch chunks;
    size_t row;
    const TvValue *chunk; /* NULL at the end */
} Cursor;

typedef struct {
    TvFlow flow;
    const Runs *runs;
    const TvValue *end_key; /* NULL in the last part */
    GPtrArray *heap;
    TvValue *values;
    TvArena arena; /* the chunks of this batch */
    TvValue key;
    const char *at; /* the records of the last chunk that are still to come */
    const char *end;
} Stream;

static void clear_page(void *page)
{
    g_free((char *)((Page *)page)->first_key.bytes);
}

GArray *tv_run_new(void)
{
    GArray *run = g_array_new(FALSE, FALSE, sizeof(Page));
    g_array_set_clear_func(run, clear_page);
    return run;
}

void tv_run_add_page(GArray *run, TvValue first_key, size_t part)
{
    first_key.bytes = g_memdup2(first_key.bytes, first_key.length);
    g_array_append_val(run, ((Page){first_key, part}));
}

static int compare_keys(const void *left, const void *right)
{
    const TvValue *one = left;
    const TvValue *other = right;
    return tv_key_compare(one->bytes, one->length, other->bytes, other->length);
}

static void free_cursor(void *data)
{
    g_clear_pointer(&((Cursor *)data)->page, tv_stream_free);
    g_free(data);
}

static bool advance(const Stream *stream, Cursor *cursor, GError **error)
{
    const GArray *run = stream->runs->runs->pdata[cursor->run];
    TvScan *reader = stream->runs->reader;
    cursor->chunk = NULL;
    for (cursor->row++; cursor->row >= cursor->chunks.rows; cursor->row = 0) {
        if (cursor->chunks.rows == 0) {
            if (cursor->next_page == run->len)
                return true;
            g_clear_pointer(&cursor->page, tv_stream_free);
            cursor->page =
                reader->open(reader, g_array_index(run, Page, cursor->next_page++).part, 0, error);
        }
        if (cursor->page == NULL || !tv_stream_next(cursor->page, &cursor->chunks, error))
            return false;
    }
    const TvValue *chunk = tv_batch_row(&cursor->chunks, cursor->row);
    if (stream->end_key == NULL || compare_keys(&chunk[KEY], stream->end_key) < 0)
        cursor->chunk = chunk;
    return true;
}

/* Moves to the first chunk from `key` on, which may be NULL. */
static bool seek(const Stream *stream, Cursor *cursor, const TvValue *key, GError **error)
{
    const GArray *run = stream->runs->runs->pdata[cursor->run];
    for (unsigned end = run->len; key != NULL && cursor->next_page + 1 < end;) {
        unsigned middle = (cursor->next_page + end) / 2;
        if (compare_keys(&g_array_index(run, Page, middle).first_key, key) < 0)
            cursor->next_page = middle;
        else
            end = middle;
    }
    do {
        if (!advance(stream, cursor, error))
            return false;
    } while (key != NULL && cursor->chunk != NULL && compare_keys(&cursor->chunk[KEY], key) < 0);
    return true;
}

static bool is_before(const GPtrArray *heap, size_t first, size_t second)
{
    if (first >= heap->len)
        return false;
    const Cursor *one = heap->pdata[first];
    const Cursor *other = heap->pdata[second];
    int order = compare_keys(&one->chunk[KEY], &other->chunk[KEY]);
    return order != 0 ? order < 0 : one->run < other->run;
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

static bool take_chunk(Stream *stream, GError **error)
{
    Cursor *least = stream->heap->pdata[0];
    TvValue records = tv_value_copy(least->chunk[RECORDS], &stream->arena);
    stream->key = tv_value_copy(least->chunk[KEY], &stream->arena);
    stream->at = records.bytes;
    stream->end = records.bytes + records.length;
    if (!advance(stream, least, error))
        return false;
    if (least->chunk == NULL)
        g_ptr_array_remove_index_fast(stream->heap, 0);
    sift_down(stream->heap, 0);
    return true;
}

static void unpack_records(Stream *stream, TvBatch *batch)
{
    for (; stream->at != stream->end && batch->rows < TV_BATCH_ROWS; batch->rows++) {
        TvValue *row = tv_batch_row(batch, batch->rows);
        stream->flow.places[batch->rows] = ((const TvRunHeader *)stream->at)->place;
        stream->at = tv_row_unpack(stream->at + sizeof(TvRunHeader), row, batch->width - 1);
        row[batch->width - 1] = stream->key;
    }
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    *batch = (TvBatch){stream->values, 0, stream->runs->width};
    unpack_records(stream, batch);
    if (batch->rows > 0)
        return true;
    tv_arena_reset(&stream->arena);
    for (size_t bytes = 0;
         stream->heap->len > 0 && batch->rows < TV_BATCH_ROWS && bytes < BATCH_BYTES;) {
        if (!take_chunk(stream, error))
            return false;
        bytes += (size_t)(stream->end - stream->at);
        unpack_records(stream, batch);
    }
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    g_ptr_array_unref(stream->heap);
    tv_arena_clear(&stream->arena);
    g_free(stream->values);
    g_free(stream);
}

static const TvValue *bound_at(const Runs *runs, size_t part)
{
    return part > 0 && part <= runs->bounds->len ? &g_array_index(runs->bounds, TvValue, part - 1)
                                                 : NULL;
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker G_GNUC_UNUSED, GError **error)
{
    const Runs *runs = ((Scan *)base)->runs;
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){{{stream_next, stream_free}},
                       runs,
                       bound_at(runs, part + 1),
                       g_ptr_array_new_with_free_func(free_cursor),
                       g_new(TvValue, TV_BATCH_ROWS * runs->width)};
    g_autoptr(TvStream) opened = &stream->flow.stream;
    for (unsigned run = 0; run < runs->runs->len; run++) {
        Cursor *cursor = g_memdup2(&(Cursor){run}, sizeof(Cursor));
        g_ptr_array_add(stream->heap, cursor);
        if (!seek(stream, cursor, bound_at(runs, part), error))
            return NULL;
        if (cursor->chunk == NULL)
            g_ptr_array_remove_index(stream->heap, stream->heap->len - 1);
    }
    for (size_t at = stream->heap->len; at-- > 0;)
        sift_down(stream->heap, at);
    return g_steal_pointer(&opened);
}

static void scan_free(TvScan *scan)
{
    g_free(scan);
}

static TvScan *scan_runs(const TvTable *table, void *state, const TvScanRequest *request,
                         GError **error)
{
    Runs *runs = state;
    if (runs->reader == NULL)
        runs->reader = tv_table_scan(runs->pages, NULL, error);
    if (runs->reader == NULL)
        return NULL;
    Scan scan = {{runs->bounds->len + 1, scan_open, scan_free}, runs};
    return tv_flows_project(g_memdup2(&scan, sizeof scan), table->column_count, request);
}

static void free_runs(void *state)
{
    Runs *runs = state;
    g_clear_pointer(&runs->reader, tv_scan_free);
    tv_table_free(runs->pages);
    g_ptr_array_unref(runs->runs);
    g_array_unref(runs->bounds);
    g_free(runs);
}

static GArray *choose_bounds(const GPtrArray *runs)
{
    GArray *keys = g_array_new(FALSE, FALSE, sizeof(TvValue));
    for (unsigned i = 0; i < runs->len; i++) {
        const GArray *run = runs->pdata[i];
        for (unsigned j = 0; j < run->len; j++)
            g_array_append_val(keys, g_array_index(run, Page, j).first_key);
    }
    g_array_sort(keys, compare_keys);
    TvValue *all = (TvValue *)(void *)keys->data;
    unsigned step = MAX(PAGES_A_RUN * runs->len, LEAST_PAGES);
    unsigned count = 0;
    for (unsigned i = step; i < keys->len; i += step)
        if (compare_keys(&all[i], &all[i - step]) > 0)
            all[count++] = all[i];
    return g_array_set_size(keys, count);
}

TvTable *tv_runs_merge(const TvTable *shape, TvTable *pages, GPtrArray *runs)
{
    TvTable *table = tv_shape_copy(shape);
    tv_table_add_column(table, "key", (TvType){TV_BINARY});
    Runs state = {pages, NULL, runs, choose_bounds(runs), table->column_count};
    table->reader = (TvReader){scan_runs, g_memdup2(&state, sizeof state), free_runs};
    return table;
}
