/* A node's rendered rows, and their index by the key that joins them to a parent. */
#pragma once

#include "base/context.h"
#include "model/key_table.h"

#define TV_SIZE_OVERFLOWED UINT32_MAX

/* Where one embedded field's value comes from, and the bytes that it takes. */
typedef struct {
    uint32_t group;
    uint32_t size;
} TvReference;

/* A row, rendered once. Its own bytes follow a reference for each child; children's bytes are
 * copied only into the finished document. Where arrays need one, a counted sort key comes last. */
typedef struct {
    uint32_t own;
    uint32_t size; /* with all that it embeds */
    TvReference children[];
} TvRecord;

static inline const char *tv_record_bytes(const TvRecord *record, unsigned children)
{
    return (const char *)(record->children + children);
}

static inline const char *tv_record_sort_key(const TvRecord *record, unsigned children,
                                             uint32_t *length)
{
    const char *counted = tv_record_bytes(record, children) + record->own;
    memcpy(length, counted, sizeof *length);
    return counted + sizeof *length;
}

/* The rows that share a key. */
typedef struct {
    union {
        const TvRecord *record;   /* of a to-one node */
        const TvRecord **members; /* of an array, in order */
        uint64_t last_rank;       /* only while the index is built */
    };
    uint32_t size; /* the sum of the records' */
    uint32_t count;
} TvGroup;

/* One batch of rows on its way into the index. */
typedef struct TvEntries TvEntries;
struct TvEntries {
    TvEntries *next;
    size_t count;
    const char *records;
    uint32_t *offsets; /* in `records`; TV_SIZE_OVERFLOWED for a key that has no record */
    uint32_t *sizes;
    uint64_t *keys;  /* the codes' `low` */
    uint32_t *highs; /* NULL if every key is an integer */
    uint64_t *ranks; /* for an array: sorts the rows of a group, as far as 64 bits can */
    int64_t least;   /* of `keys` */
    int64_t greatest;
    uint32_t *numbers; /* scratch for a hashed index */
};

typedef enum { TV_UNREACHED, TV_BENEATH_FILTERED, TV_PLACED } TvReach;

typedef struct {
    TvKeyTable table;
    uint32_t first_group;
} TvShard;

/* Group 0 is the empty one, for a key with no rows. `{0}` is ready to be built. */
typedef struct {
    TvGroup *groups;
    _Atomic uint8_t *reach; /* TvReach, for each group */
    size_t count;
    uint64_t least;  /* where integer keys are dense: the key of group 1 */
    TvShard *shards; /* otherwise */
    size_t shard_count;
    const TvRecord **members;
    size_t member_count;
    bool has_repeats; /* a to-one node has a key with several rows */
} TvGroups;

typedef struct {
    bool is_array;
    bool has_sort_keys; /* which settle equal ranks */
    unsigned children;
} TvGroupsShape;

/* `entries` are in scan order. Sets `tied` if two rows of a group have the same rank and sort key.
 * Fails only if the run is cancelled. */
bool tv_groups_build(TvGroups *index, TvEntries *const *entries, size_t batches,
                     TvGroupsShape shape, TvContext *context, bool *tied, GError **error);
void tv_groups_clear(TvGroups *index);

/* The group of each code. Their memory is on its way to the cache when this returns. */
void tv_groups_find(const TvGroups *index, const TvCode *codes, size_t count, uint32_t *numbers);

static inline const TvRecord *const *tv_group_members(const TvGroup *group, bool is_array)
{
    return is_array ? group->members : &group->record;
}

/* Raises a group's reach, from any thread. */
static inline void tv_groups_mark(const TvGroups *index, uint32_t group, TvReach reach)
{
    if (atomic_load_explicit(&index->reach[group], memory_order_relaxed) >= reach)
        return;
    if (reach == TV_PLACED)
        atomic_store_explicit(&index->reach[group], TV_PLACED, memory_order_relaxed);
    else
        atomic_compare_exchange_strong(&index->reach[group], &(uint8_t){TV_UNREACHED},
                                       (uint8_t)reach);
}
