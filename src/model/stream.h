/* Streams of row batches, and scans: a table as streams that can be read side by side. */
#pragma once

#include "base/context.h"
#include "model/value.h"

/* The most rows in a batch. Long rows make for fewer: about a megabyte, or one row. */
enum { TV_BATCH_ROWS = 512 };

/* Row after row. The stream owns the values, and its reader may overwrite them. */
typedef struct {
    TvValue *values;
    size_t rows;
    size_t width;
} TvBatch;

static inline TvValue *tv_batch_row(const TvBatch *batch, size_t row)
{
    return batch->values + row * batch->width;
}

/* An implementation starts its own structure with one of these. */
typedef struct TvStream TvStream;
struct TvStream {
    bool (*next)(TvStream *stream, TvBatch *batch, GError **error);
    void (*free)(TvStream *stream);
};

/* Refills `batch` with the next rows; none means the end. The values last until the next call.
 * After a failure the stream can only be freed. One thread at a time. */
static inline bool tv_stream_next(TvStream *stream, TvBatch *batch, GError **error)
{
    return stream->next(stream, batch, error);
}

static inline void tv_stream_free(TvStream *stream)
{
    stream->free(stream);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvStream, tv_stream_free)

/* The parts, in order, give the rows in scan order. A part is small (a few thousand to a few
 * tens of thousands of rows) where the source can split the table; otherwise there is one.
 * `open` may be called from several threads, for any parts in any order, each at most once.
 * A source allows one open stream for each `worker`, over all its scans. */
typedef struct TvScan TvScan;
struct TvScan {
    size_t parts;
    TvStream *(*open)(TvScan *scan, size_t part, unsigned worker, GError **error);
    void (*free)(TvScan *scan);
};

static inline void tv_scan_free(TvScan *scan)
{
    scan->free(scan);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvScan, tv_scan_free)

/* All the parts in order, on worker 0. Takes over `scan`. */
TvStream *tv_scan_to_stream(TvScan *scan);

typedef bool (*TvBatchVisitor)(void *data, TvBatch *batch, size_t part, unsigned worker,
                               GError **error);

/* A scan whose batches pass through `sieve`, which may change values and drop rows. Takes over
 * `scan`. `data` is freed with `free_data`, if there is one. */
TvScan *tv_scan_sieve(TvScan *scan, TvBatchVisitor sieve, void *data, GDestroyNotify free_data);

/* Visits every batch on all the run's threads, with progress and cancellation. */
bool tv_scan_visit(TvScan *scan, TvContext *context, TvBatchVisitor visit, void *data,
                   GError **error);
/* The same in order, on one worker, from within a task. */
bool tv_scan_visit_alone(TvScan *scan, TvContext *context, unsigned worker, TvBatchVisitor visit,
                         void *data, GError **error);
