/* Memory for the records of all stores. Past `limit` it comes from a nameless file. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/error.h"

enum { TV_CHUNKS_BETWEEN_EVICTIONS = 2 };

typedef struct {
    char *start;
    size_t used;
    size_t size;
    bool is_mapped;
} TvRecordChunk;

typedef struct {
    size_t limit;
    _Atomic size_t held;
    GMutex lock;       /* guards the rest, so that each store may have a thread of its own */
    int file;          /* -1 at first */
    GPtrArray *mapped; /* the pieces of the file */
    uint64_t file_size;
    GError *error; /* the file failed */
} TvRecordPool;

TvRecordPool tv_record_pool_new(size_t limit);
/* Reports a failure of the file, after which memory was used in its place. */
bool tv_record_pool_check(TvRecordPool *pool, GError **error);
/* After every store that uses it. */
void tv_record_pool_clear(TvRecordPool *pool);

/* Gives a chunk that has its `size` that many zeros. */
void tv_record_pool_take(TvRecordPool *pool, TvRecordChunk *chunk);
void tv_record_pool_give_back(TvRecordPool *pool, const TvRecordChunk *chunk);
/* Lets go of the file's pages until they are next touched. */
void tv_record_pool_evict(TvRecordPool *pool);
