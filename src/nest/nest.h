/* The nesting engine: a layout's tables in, its documents out. */
#pragma once

#include "model/sink.h"

typedef struct {
    uint64_t documents;
    uint64_t bytes;
} TvCollectionCount;

/* At a table's home. `read` is the sum of the rows placed, unattached and filtered. */
typedef struct {
    const TvTable *table;
    uint64_t read;
    uint64_t unattached;
    uint64_t filtered;
} TvTableCount;

typedef struct {
    GArray *collections; /* TvCollectionCount, for each of the layout's collections */
    GArray *tables;      /* TvTableCount, for each home */
    /* From a column of a node's `rows` (const TvColumn *) to a mask, with the bit 1 << kind for
     * each kind that was written in place of the column's own. */
    GHashTable *odd_kinds;
} TvNestCounts;

void tv_nest_counts_clear(TvNestCounts *counts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvNestCounts, tv_nest_counts_clear)

/* Writes every collection of `layout` to `sink`, and notes misfits in `context`. The same scan
 * order gives the same bytes at any thread count and memory limit. A root key that proves
 * unusable sets the table's `key_refuted` and fails with TV_ERROR_RESTART. */
bool tv_nest(const TvLayout *layout, TvSink *sink, TvContext *context, TvNestCounts *counts,
             GError **error);
