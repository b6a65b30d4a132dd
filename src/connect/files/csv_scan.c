#include "connect/files/csv_table.h"

#include "connect/files/files.h"

const TvColumn tv_files_as_written = {.type.kind = TV_TEXT};

/* The types are copied, so that a scan keeps to them while another settles the table's. */
typedef struct {
    unsigned column;
    TvCsvEvidence evidence;
    TvCsvReading reading;
} Column;

typedef struct Scan Scan;

/* One for each worker, kept from part to part for the sake of its memory. */
typedef struct {
    TvStream stream;
    Scan *scan;
    TvCsvRows rows;
    TvArena arena;
    TvValue *values;
} Stream;

struct Scan {
    TvScan scan;
    TvCsvTable *csv;
    bool settled;
    Column *columns;
    size_t width;
    GAsyncQueue *idle; /* Stream * */
};

/* Whether a cell that did not convert means that the guess was wrong. If not, it is a misfit. */
static bool is_miss(Stream *stream, const Column *column, const TvValue *value)
{
    TvCsvEvidence evidence = column->evidence;
    if (stream->scan->settled)
        return false;
    return !column->reading.declared ||
           tv_csv_observe(&evidence, (TvCsvField){value->bytes, value->length},
                          &stream->scan->csv->file.dialect.options);
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    const Scan *scan = stream->scan;
    TvCsvBatch rows;
    if (!tv_csv_rows_next(&stream->rows, &rows, error))
        return false;
    tv_arena_reset(&stream->arena);
    *batch = (TvBatch){stream->values, rows.count, scan->width};
    for (size_t i = 0; i < scan->width; i++) {
        const Column *column = &scan->columns[i];
        for (size_t row = 0; row < rows.count; row++) {
            row = tv_csv_convert(&rows, column->column, row, &column->reading, &stream->arena,
                                 stream->values + i, scan->width);
            if (row < rows.count && is_miss(stream, column, tv_batch_row(batch, row) + i))
                return tv_file_table_restart(&scan->csv->base, error);
        }
    }
    return true;
}

static void stream_release(TvStream *base)
{
    Stream *stream = (Stream *)base;
    tv_buffer_release(&stream->rows.text);
    g_async_queue_push(stream->scan->idle, stream);
}

static void stream_destroy(void *data)
{
    Stream *stream = data;
    tv_csv_rows_clear(&stream->rows);
    tv_arena_clear(&stream->arena);
    g_free(stream->values);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, G_GNUC_UNUSED unsigned worker, GError **error)
{
    Scan *scan = (Scan *)base;
    Stream *stream = g_async_queue_try_pop(scan->idle);
    if (stream == NULL) {
        stream = g_new0(Stream, 1);
        stream->stream = (TvStream){stream_next, stream_release};
        stream->scan = scan;
        stream->values = g_new(TvValue, TV_BATCH_ROWS * scan->width);
    }
    if (tv_csv_rows_open(&stream->rows, &scan->csv->file, part, error))
        return &stream->stream;
    stream_release(&stream->stream);
    return NULL;
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    g_async_queue_unref(scan->idle);
    g_free(scan->columns);
    g_free(scan);
}

static void note_total(const TvCsvTable *csv, const TvTable *table)
{
    if (csv->file.total_row > 0)
        tv_context_note(csv->file.context,
                        "%s: the last row is a total, and was left out; --type %s.%s=text keeps it",
                        csv->file.data.path, table->name, table->columns[0].name);
    if (csv->keeps_total)
        tv_context_note(csv->file.context,
                        "%s: the last row looks like a total, but is kept as data",
                        csv->file.data.path);
}

TvScan *tv_csv_scan(const TvTable *table, void *state, const TvScanRequest *request, GError **error)
{
    TvCsvTable *csv = state;
    g_autoptr(GMutexLocker) locker = tv_file_table_lock(&csv->base);
    note_total(csv, table);
    g_autofree Column *columns = g_new(Column, request->count);
    for (size_t i = 0; i < request->count; i++) {
        unsigned column = request->columns[i].column;
        columns[i] = (Column){column, csv->evidence[column], csv->readings[column]};
        if (request->columns[i].compare_as == &tv_files_as_written)
            columns[i].reading = (TvCsvReading){.type.kind = TV_TEXT};
        if (csv->spoilers[column] != NULL)
            tv_context_note(
                csv->file.context, "%s: the column \"%s\" is read as text, since it holds %s",
                csv->file.data.path, csv->base.table->columns[column].name, csv->spoilers[column]);
        TvCsvDoubt doubt = columns[i].reading.doubt;
        if (doubt != TV_CSV_SURE && !tv_csv_fail_doubt(csv, column, doubt, error))
            return NULL;
    }
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){
        .scan = {csv->file.parts, scan_open, scan_free},
        .csv = csv,
        .settled = csv->base.settled,
        .columns = g_steal_pointer(&columns),
        .width = request->count,
        .idle = g_async_queue_new_full(stream_destroy),
    };
    return &scan->scan;
}
