/* The state of a walk, with a level for each node. Only the walk's own files include this. */
#pragma once

#include "verify/piles.h"
#include "verify/walk.h"

/* A parent's row, waiting for the rows that have its key. */
typedef struct {
    TvHash128 key;
    uint64_t root;
    uint64_t path; /* or TV_FILTERED_PATH, for a row that is left out with all beneath it */
} TvOpening;

#define TV_FILTERED_PATH UINT64_MAX

/* What a worker reuses. */
typedef struct {
    TvPiles piles;
    TvBuffer block;
    TvBuffer key;
    TvBuffer order;
    TvValue *row;
    TvValue *flat_row;
    uint64_t sequence;
    char apart[64]; /* so that two never write to one cache line */
} TvWalker;

typedef struct TvLevel TvLevel;

typedef struct {
    TvContext *context;
    bool in_families;
    TvCopyVisitor visit;
    void *data;
    TvLevel *levels; /* by node number */
    TvWalker *walkers;
    size_t spill_memory;
} TvWalk;

struct TvLevel {
    TvWalk *walk;
    const TvCollection *collection;
    const TvNode *node;
    GArray *reads;        /* TvScanColumn: the node's, then any more that an unattached row needs */
    TvLevel *unattached;  /* the root of that collection, or NULL */
    unsigned *flat_slots; /* for each of that root's slots, its place in `reads` */
    bool leads_home;      /* it, or a level beneath it, has `unattached` */
    size_t partitions;
    TvSpill *rows;      /* by their key to the parent; at a root with no key, by their hash */
    TvSpill *openings;  /* TvOpening, partitioned as `rows` */
    TvSpill *junctions; /* a junction's rows by their key to the far row, partitioned as its */
    TvSpill *family;    /* in column families, a keyed node's copies by their root */
};

static inline TvLevel *tv_level_child(const TvLevel *level, unsigned child)
{
    return &level->walk->levels[((const TvNode *)level->node->children->pdata[child])->number];
}

TvWalk *tv_walk_new(const TvLayout *layout, const TvCollection *collection, TvContext *context);
void tv_walk_free(TvWalk *walk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvWalk, tv_walk_free)

TvSpill *tv_level_new_spill(const TvLevel *level);
TvSpill *tv_level_new_family_spill(const TvLevel *level);
/* False if the row joins nothing. */
bool tv_level_key(const TvJoinSide *side, const TvValue *row, TvWalker *walker, TvHash128 *key);

/* Called with a slice of rows loaded into the worker's piles. */
typedef bool (*TvPileTask)(TvLevel *level, TvPileSlice slice, unsigned worker, GError **error);

/* Ends the writing of `rows`, and runs `task` on each of its slices. */
bool tv_level_each_slice(TvLevel *level, TvSpill *rows, TvPileTask task, GError **error);
