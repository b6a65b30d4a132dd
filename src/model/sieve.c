#include "model/stream.h"

typedef struct {
    TvScan scan;
    TvScan *inner;
    TvBatchVisitor sieve;
    void *data;
    GDestroyNotify free_data;
} SievedScan;

typedef struct {
    TvStream stream;
    TvStream *inner;
    const SievedScan *scan;
    size_t part;
    unsigned worker;
} SievedStream;

static bool sieved_next(TvStream *stream, TvBatch *batch, GError **error)
{
    const SievedStream *sieved = (SievedStream *)stream;
    do {
        if (!tv_stream_next(sieved->inner, batch, error))
            return false;
        if (batch->rows == 0)
            return true;
        if (!sieved->scan->sieve(sieved->scan->data, batch, sieved->part, sieved->worker, error))
            return false;
    } while (batch->rows == 0);
    return true;
}

static void sieved_stream_free(TvStream *stream)
{
    tv_stream_free(((SievedStream *)stream)->inner);
    g_free(stream);
}

static TvStream *sieved_open(TvScan *scan, size_t part, unsigned worker, GError **error)
{
    const SievedScan *sieved = (SievedScan *)scan;
    TvStream *inner = sieved->inner->open(sieved->inner, part, worker, error);
    if (inner == NULL)
        return NULL;
    SievedStream *stream = g_new(SievedStream, 1);
    *stream = (SievedStream){{sieved_next, sieved_stream_free}, inner, sieved, part, worker};
    return &stream->stream;
}

static void sieved_scan_free(TvScan *scan)
{
    SievedScan *sieved = (SievedScan *)scan;
    tv_scan_free(sieved->inner);
    if (sieved->free_data != NULL)
        sieved->free_data(sieved->data);
    g_free(sieved);
}

TvScan *tv_scan_sieve(TvScan *scan, TvBatchVisitor sieve, void *data, GDestroyNotify free_data)
{
    SievedScan *sieved = g_new(SievedScan, 1);
    *sieved =
        (SievedScan){{scan->parts, sieved_open, sieved_scan_free}, scan, sieve, data, free_data};
    return &sieved->scan;
}
