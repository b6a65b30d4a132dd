/* The start of a run of steps: a table whose rows are given their places. */
#include "transform/stage.h"

typedef struct {
    TvScan scan;
    TvScan *rows;
} Scan;

typedef struct {
    TvFlow flow;
    TvStream *rows;
    uint64_t next_place;
} Stream;

TvTable *tv_shape_copy(const TvTable *table)
{
    TvTable *copy = tv_table_new(table->name);
    for (unsigned i = 0; i < table->column_count; i++)
        tv_table_add_column(copy, table->columns[i].name, table->columns[i].type);
    copy->estimated_rows = table->estimated_rows;
    copy->estimated_bytes = table->estimated_bytes;
    return copy;
}

TvScan *tv_scan_columns(const TvTable *table, TvColumns columns, GError **error)
{
    size_t count = MAX(columns.count, 1);
    g_autofree TvScanColumn *wanted = g_new0(TvScanColumn, count);
    for (unsigned i = 0; i < columns.count; i++)
        wanted[i].column = columns.at[i];
    return tv_table_scan(table, &(TvScanRequest){wanted, count}, error);
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    if (!tv_stream_next(stream->rows, batch, error))
        return false;
    for (size_t row = 0; row < batch->rows; row++)
        stream->flow.places[row] = stream->next_place++;
    return true;
}

static void stream_free(TvStream *base)
{
    tv_stream_free(((Stream *)base)->rows);
    g_free(base);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    TvScan *rows = ((Scan *)base)->rows;
    Stream stream = {{{stream_next, stream_free}},
                     rows->open(rows, part, worker, error),
                     (uint64_t)part << TV_PLACE_ROW_BITS};
    return stream.rows != NULL ? g_memdup2(&stream, sizeof stream) : NULL;
}

static void scan_free(TvScan *base)
{
    tv_scan_free(((Scan *)base)->rows);
    g_free(base);
}

static TvScan *scan_origin(const TvTable *table G_GNUC_UNUSED, void *origin,
                           const TvScanRequest *request, GError **error)
{
    g_auto(TvColumns) columns = {0};
    for (size_t i = 0; i < request->count; i++)
        tv_columns_add(&columns, request->columns[i].column);
    TvScan *rows = tv_scan_columns(origin, columns, error);
    return rows ? g_memdup2(&(Scan){{rows->parts, scan_open, scan_free}, rows}, sizeof(Scan))
                : NULL;
}

TvTable *tv_origin_new(const TvTable *origin)
{
    TvTable *table = tv_shape_copy(origin);
    table->reader = (TvReader){scan_origin, (void *)origin};
    return table;
}
