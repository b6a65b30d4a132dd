/* The keyed state, through which tasks see and change everything. A load backs it with the
 * warehouse's database, and a check with arrays. One thread at a time. */
#pragma once

#include "model/catalog.h"

typedef struct TvFeed TvFeed;
typedef struct TvStar TvStar;

typedef enum {
    TV_STORE_KEPT,    /* rows by key, which last from load to load */
    TV_STORE_SCRATCH, /* the same, but empty when a load starts */
    TV_STORE_QUEUE,   /* rows on their way to the one task that takes them */
    TV_STORE_TABLE,   /* a table that users see: a bag of rows, which tasks write but never read */
} TvStoreKind;

typedef struct {
    unsigned number; /* its position in the pipeline's `stores` */
    TvStoreKind kind;
    TvTable *shape;     /* its name and columns; a table's `key` says which rows a write matches */
    const TvFeed *feed; /* NULL where it belongs to no one feed */
    const TvStar *star; /* NULL for the calendar and its days */
} TvEtlStore;

/* A row is marked once it has been put or visited in this load. Marks end with the load. */
typedef enum { TV_ROW_ABSENT, TV_ROW_UNMARKED, TV_ROW_MARKED } TvPresence;

/* It may put or remove the row that it is given, but no other of that store. */
typedef bool (*TvRowVisitor)(void *data, TvValue key, const TvValue *row, GError **error);

/* An implementation starts its own structure with one of these. A key is an integer or text, and
 * equals only one of the same kind and bytes. A row is as wide as its store's shape. All that is
 * given is copied, and may borrow from the row that it replaces. What is read lasts until that
 * very row is put or removed. */
typedef struct TvEtlState TvEtlState;
struct TvEtlState {
    /* Kept and scratch stores. `row` is left alone where the key is absent. */
    TvPresence (*get)(TvEtlState *state, const TvEtlStore *store, TvValue key, TvValue *row);
    /* `get`, and then marks the row if there is one. */
    TvPresence (*visit)(TvEtlState *state, const TvEtlStore *store, TvValue key, TvValue *row);
    void (*put)(TvEtlState *state, const TvEtlStore *store, TvValue key, const TvValue *row);
    void (*remove)(TvEtlState *state, const TvEtlStore *store, TvValue key);
    /* Any repeatable order will do: it decides only which surrogate key an entity gets. */
    bool (*walk)(TvEtlState *state, const TvEtlStore *store, bool only_unmarked,
                 TvRowVisitor visitor, void *data, GError **error);
    /* A hint that keys[0], keys[stride], ... are about to be read. Some may be NULL values. */
    void (*expect)(TvEtlState *state, const TvEtlStore *store, const TvValue *keys, size_t stride,
                   size_t count);

    /* Queues. The state may copy the rows for later, or have them taken at once, which may
     * overwrite them: the outcome is the same. */
    bool (*emit)(TvEtlState *state, const TvEtlStore *queue, TvBatch *rows, GError **error);

    /* Tables. The last three match the one row, if any, that has `row`'s values in the key, and
     * read no other values of `row` than they need. No row is matched in the load that inserts
     * it. */
    void (*insert)(TvEtlState *state, const TvEtlStore *table, const TvValue *row);
    /* `columns` belongs to the pipeline. */
    void (*amend)(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                  const TvColumns *columns);
    void (*erase)(TvEtlState *state, const TvEtlStore *table, const TvValue *row);
    /* Before any `amend` of it: copies the stored row to `history`, which is as wide, but with the
     * last value of `row` in the last column. */
    void (*archive)(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                    const TvEtlStore *history);
};
