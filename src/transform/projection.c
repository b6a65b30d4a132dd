/* Some columns of a scan that can only give them all. */
#include "transform/stash.h"

typedef struct {
    TvScan scan;
    TvScan *whole;
    TvColumns columns;
} Scan;

typedef struct {
    TvFlow flow;
    TvStream *whole;
    TvColumns columns; /* borrowed */
    TvBuffer values;
} Stream;

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    TvBatch read = {0};
    if (!tv_stream_next(stream->whole, &read, error))
        return false;
    size_t width = stream->columns.count;
    TvValue *out = (void *)tv_buffer_reserve(&stream->values, read.rows * width * sizeof *out);
    *batch = (TvBatch){out, read.rows, width};
    for (size_t row = 0; row < read.rows; row++)
        for (size_t i = 0; i < width; i++)
            *out++ = tv_batch_row(&read, row)[stream->columns.at[i]];
    memcpy(stream->flow.places, tv_flow_places(stream->whole), read.rows * sizeof(uint64_t));
    return true;
}

static void stream_free(TvStream *base)
{
    tv_stream_free(((Stream *)base)->whole);
    tv_buffer_clear(&((Stream *)base)->values);
    g_free(base);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream stream = {{{stream_next, stream_free}},
                     scan->whole->open(scan->whole, part, worker, error),
                     scan->columns};
    return stream.whole != NULL ? g_memdup2(&stream, sizeof stream) : NULL;
}

static void scan_free(TvScan *base)
{
    tv_scan_free(((Scan *)base)->whole);
    tv_columns_clear(&((Scan *)base)->columns);
    g_free(base);
}

TvScan *tv_flows_project(TvScan *scan, size_t width, const TvScanRequest *request)
{
    bool is_whole = request->count == width;
    for (size_t i = 0; is_whole && i < width; i++)
        is_whole = request->columns[i].column == i;
    if (is_whole)
        return scan;
    Scan projected = {{scan->parts, scan_open, scan_free}, scan};
    for (size_t i = 0; i < request->count; i++)
        tv_columns_add(&projected.columns, request->columns[i].column);
    return g_memdup2(&projected, sizeof projected);
}
