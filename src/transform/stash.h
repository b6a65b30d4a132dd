/* Rows that are computed once and read many times: in memory, and past a share of the run's limit
 * in a nameless file. A stash is a table whose streams are flows. */
#pragma once

#include "base/context.h"
#include "model/catalog.h"

/* A stream that also tells where each row of its last batch came from. */
typedef struct {
    TvStream stream;
    uint64_t places[TV_BATCH_ROWS];
} TvFlow;

static inline uint64_t *tv_flow_places(TvStream *flow)
{
    return ((TvFlow *)flow)->places;
}

/* An empty stash with the name and the columns of `shape`. */
TvTable *tv_stash_new(const TvTable *shape, TvContext *context);

/* Adds rows to one part. Several may work at once, each on a part of its own. */
typedef struct {
    TvTable *stash;
    size_t part;
    TvBuffer block;
    size_t rows; /* put since its user last set this to 0 */
} TvStashWriter;

/* A size of part that is worth a worker's while. */
enum { TV_STASH_PART_ROWS = 8192 };

bool tv_stash_put(TvStashWriter *writer, const TvValue *row, uint64_t place, GError **error);
/* Needed before the writer moves to another part, and at its end. */
bool tv_stash_flush(TvStashWriter *writer, GError **error);
void tv_stash_writer_clear(TvStashWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvStashWriter, tv_stash_writer_clear)

/* Ends the writing. A column with no type takes the one that all its values share, if any. */
void tv_stash_seal(TvTable *stash);

/* Takes those types back, so that every value comes out as it went in. */
void tv_stash_unseal(TvTable *stash);

/* A sealed stash of all of `rows`. */
TvTable *tv_stash_stream(const TvTable *shape, TvStream *rows, TvContext *context, GError **error);
/* A sealed stash of a table whose streams are flows, read on all the run's threads; or, if
 * `most_rows` is not 0, of its first batches, which hold at least that many rows. */
TvTable *tv_stash_flows(const TvTable *table, uint64_t most_rows, TvContext *context,
                        GError **error);

/* The requested columns of a scan of flows that has all `width` of them. Takes over `scan`. */
TvScan *tv_flows_project(TvScan *scan, size_t width, const TvScanRequest *request);
