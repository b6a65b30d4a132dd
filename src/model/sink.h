/* Where finished documents go, and where they are read back from. */
#pragma once

#include "model/layout.h"

/* Whole documents of one collection: BSON end to end, or JSON with a line end after each. */
typedef struct {
    const char *bytes;
    size_t size;
    size_t documents;
    uint64_t offset; /* of `bytes` in the whole collection, in scan order */
} TvChunk;

/* An implementation starts its own structure with one of these. Collections are written one
 * after another. A collection's chunks come from several workers at once, in any order, and
 * leave no gap. An unattached collection with no documents is never begun. */
typedef struct TvSink TvSink;
typedef struct TvSlice TvSlice;
struct TvSink {
    size_t chunk_size;     /* the size that suits it; one long document may exceed it */
    bool writes_in_series; /* two writes at once are no quicker than one after the other */
    bool (*begin)(TvSink *sink, const TvCollection *collection, GError **error);
    bool (*write)(TvSink *sink, const TvChunk *chunk, unsigned worker, GError **error);
    bool (*end)(TvSink *sink, GError **error);
    const TvSlice *slice; /* NULL unless several processes write to it together */
};

/* One process's place among several. They all begin and end every collection but the unattached,
 * and each writes a run of its roots, with offsets that start at 0. */
struct TvSlice {
    unsigned position;
    unsigned count;
    TvSink *own; /* where the first process alone writes the unattached collections */
    /* They all call it, and each one's `bytes` become those of all, in their order. */
    bool (*pool)(void *data, TvBuffer *bytes, GError **error);
    void *data;
};

typedef bool (*TvChunkVisitor)(void *data, const TvChunk *chunk, unsigned worker, GError **error);

/* A target's collections, staged or swapped in. An implementation starts with one of these. */
typedef struct TvShelf TvShelf;
struct TvShelf {
    /* Visits all of a collection, on the run's threads and in any order. `documents` and `offset`
     * may be 0, and each chunk of CSV starts with the file's first line.
     * The bytes are as stored, so perhaps malformed, and TV_BUFFER_SLACK readable bytes
     * follow them. A collection that does not exist sets `found` to false. */
    bool (*read)(TvShelf *shelf, const char *collection, TvChunkVisitor visit, void *data,
                 bool *found, GError **error);
};
