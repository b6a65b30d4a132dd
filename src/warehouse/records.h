/* One keyed store as packed records with a hash index. The records are also its stored form, so
 * reading it back is a copy and saving it is an append. */
#pragma once

#include "warehouse/state.h"

/* Memory for the records of all stores. Past `limit` it comes from a nameless file. */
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

typedef struct {
    TvRecordPool *pool;
    size_t width;
    GArray *chunks;
    uint64_t *slots;
    size_t capacity;
    size_t keys;    /* with those that were removed */
    size_t live;    /* rows */
    size_t stored;  /* records that were added from blocks */
    size_t changed; /* rows put or removed since, with repeats counted once */
    TvBuffer packed;
} TvRecords;

TvRecords tv_records_new(TvRecordPool *pool, size_t width);
void tv_records_clear(TvRecords *records);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvRecords, tv_records_clear)

/* These do what state.h says. */
TvPresence tv_records_get(TvRecords *records, TvValue key, TvValue *row, bool marks);
void tv_records_put(TvRecords *records, TvValue key, const TvValue *row);
void tv_records_remove(TvRecords *records, TvValue key);
bool tv_records_walk(TvRecords *records, bool only_unmarked, TvRowVisitor visitor, void *data,
                     GError **error);
void tv_records_expect(const TvRecords *records, const TvValue *keys, size_t stride, size_t count);

/* Adds a block that `tv_records_save` made; later records replace earlier ones. The store can be
 * used again after `tv_records_index`. */
void tv_records_add_block(TvRecords *records, const char *block, size_t size);
void tv_records_index(TvRecords *records);

typedef bool (*TvBlockWriter)(void *data, const char *block, size_t size, GError **error);
/* Gives blocks of about a megabyte: of what has changed, or else of every row. */
bool tv_records_save(const TvRecords *records, bool only_changed, TvBlockWriter write, void *data,
                     GError **error);
