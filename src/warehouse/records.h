/* One keyed store as packed records with a hash index. The records are also its stored form, so
 * reading it back is a copy and saving it is an append. */
#pragma once

#include "warehouse/record_pool.h"
#include "warehouse/state.h"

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
    /* A source tends to keep its order, so the record after the last one found is tried first. */
    char *guess;     /* may be NULL */
    unsigned trust;  /* how many more times it may be wrong */
    size_t guessed;  /* since the last `tv_records_expect` */
    size_t searched; /* likewise */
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
void tv_records_expect(TvRecords *records, const TvValue *keys, size_t stride, size_t count);

/* Adds a block that `tv_records_save` made; later records replace earlier ones. The store can be
 * used again after `tv_records_index`. */
void tv_records_add_block(TvRecords *records, const char *block, size_t size);
void tv_records_index(TvRecords *records);

typedef bool (*TvBlockWriter)(void *data, const char *block, size_t size, GError **error);
/* Gives blocks of about a megabyte: of what has changed, or else of every row. */
bool tv_records_save(const TvRecords *records, bool only_changed, TvBlockWriter write, void *data,
                     GError **error);
