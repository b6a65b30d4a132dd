/* A node's rows, grouped by the hash of a key and sorted within each pile. They wait in a spill,
 * and are loaded a slice at a time. */
#pragma once

#include "base/hash.h"
#include "base/spill.h"
#include "model/value.h"

typedef enum {
    TV_ROW_KEPT,
    TV_ROW_REJECTED, /* by its own `where` */
    TV_ROW_DANGLING, /* a junction's, with no far row */
} TvRowState;

/* Followed by its order key and its packed row, and padded to a multiple of 8 bytes. */
typedef struct {
    TvHash128 key;
    uint64_t sequence : 62; /* rises in scan order, and breaks ties */
    uint64_t state : 2;
    uint32_t order_size;
    uint32_t size; /* in all */
} TvPiledRow;

typedef struct {
    const TvPiledRow *record;
    uint64_t memo; /* the reader's own; starts at 0 */
} TvEntry;

typedef struct {
    TvHash128 key;
    TvEntry *entries;
    uint32_t count;
    uint32_t marks; /* the reader's own; starts at 0 */
} TvPile;

/* One of the `count` parts of a partition. There are several only if it is too big to load. */
typedef struct {
    size_t partition;
    uint32_t number;
    uint32_t count;
} TvPileSlice;

/* `{0}` is empty. Loading again reuses the memory. */
typedef struct {
    TvPile *all;
    size_t count;
    size_t mask;
    TvBuffer records;
    TvBuffer entries;
    TvBuffer piles;
    TvBuffer slots;   /* uint32_t: a hash table of each pile's number plus one */
    TvBuffer numbers; /* uint32_t: each record's pile */
} TvPiles;

/* Adds a row to the partition of its key. `order` may be NULL. */
void tv_piled_add(TvSpill *spill, unsigned worker, TvPiledRow record, const TvBuffer *order,
                  const TvValue *row, size_t width);

static inline const char *tv_piled_values(const TvPiledRow *record)
{
    return (const char *)(record + 1) + record->order_size;
}

static inline const TvPiledRow *tv_piled_next(const TvPiledRow *record)
{
    return (const TvPiledRow *)(const void *)((const char *)record + record->size);
}

static inline bool tv_slice_holds(TvPileSlice slice, TvHash128 key)
{
    return tv_hash_partition(key.high << 32, slice.count) == slice.number;
}

bool tv_piles_load(TvPiles *piles, const TvSpill *spill, TvPileSlice slice, GError **error);
void tv_piles_clear(TvPiles *piles);
/* NULL if no row has that key. */
TvPile *tv_piles_find(const TvPiles *piles, TvHash128 key);
