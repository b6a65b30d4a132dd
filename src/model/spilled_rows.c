#include "model/spilled_rows.h"

#include "model/packed_row.h"

typedef struct {
    TvScan scan;
    const TvSpill *spill;
    GArray *runs;
    size_t width;
} SpilledScan;

typedef struct {
    TvStream stream;
    TvBuffer block;
    size_t done; /* bytes */
    size_t rows_left;
    size_t width;
    TvValue values[];
} SpilledStream;

static bool spilled_next(TvStream *stream, TvBatch *batch, GError **error G_GNUC_UNUSED)
{
    SpilledStream *spilled = (SpilledStream *)stream;
    const char *at = spilled->block.data + spilled->done;
    const char *end = spilled->block.data + spilled->block.length;
    size_t most = MIN(spilled->rows_left, TV_BATCH_ROWS);
    size_t rows = 0;
    for (; rows < most && at < end; rows++)
        at = tv_row_unpack(at, spilled->values + rows * spilled->width, spilled->width);
    spilled->done = (size_t)(at - spilled->block.data);
    spilled->rows_left -= rows;
    *batch = (TvBatch){spilled->values, rows, spilled->width};
    return true;
}

static void spilled_stream_free(TvStream *stream)
{
    tv_buffer_clear(&((SpilledStream *)stream)->block);
    g_free(stream);
}

static TvStream *spilled_open(TvScan *scan, size_t part, unsigned worker G_GNUC_UNUSED,
                              GError **error)
{
    const SpilledScan *spilled = (SpilledScan *)scan;
    const TvSpilledRun *run = &g_array_index(spilled->runs, TvSpilledRun, part);
    SpilledStream *stream =
        g_malloc(sizeof *stream + TV_BATCH_ROWS * spilled->width * sizeof(TvValue));
    *stream = (SpilledStream){.stream = {spilled_next, spilled_stream_free},
                              .rows_left = run->rows,
                              .width = spilled->width};
    if (!tv_spill_read_block(spilled->spill, run->partition, run->block, &stream->block, error)) {
        spilled_stream_free(&stream->stream);
        return NULL;
    }
    const char *at = stream->block.data;
    for (size_t i = 0; i < run->skip; i++)
        at = tv_row_unpack(at, stream->values, stream->width);
    stream->done = (size_t)(at - stream->block.data);
    return &stream->stream;
}

static void spilled_scan_free(TvScan *scan)
{
    g_array_unref(((SpilledScan *)scan)->runs);
    g_free(scan);
}

TvScan *tv_spilled_runs_scan(const TvSpill *spill, GArray *runs, size_t width)
{
    SpilledScan *scan = g_new(SpilledScan, 1);
    *scan = (SpilledScan){{runs->len, spilled_open, spilled_scan_free}, spill, runs, width};
    return &scan->scan;
}

TvScan *tv_spilled_partition_scan(const TvSpill *spill, size_t partition, size_t width)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(TvSpilledRun));
    for (size_t block = 0; block < tv_spill_blocks(spill, partition); block++) {
        TvSpilledRun run = {partition, block, 0, SIZE_MAX};
        g_array_append_val(runs, run);
    }
    return tv_spilled_runs_scan(spill, runs, width);
}
