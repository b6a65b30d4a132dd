/* The table of calls behind which each kind of target stands. target.c decides their order.
 *
 * A store holds named entries (files, collections or tables): those that are swapped in, and those
 * that are staged. The new manifest is staged last. Renaming it to be the journal is the commit
 * point, and renaming the journal to be the manifest ends the swap. */
#pragma once

#include "connect/target.h"

typedef enum { TV_RECORD_STAGED, TV_RECORD_JOURNAL, TV_RECORD_MANIFEST } TvRecord;

typedef enum {
    TV_ENTRY_ABSENT,
    TV_ENTRY_PRESENT,
    TV_ENTRY_IMMOVABLE, /* a rename cannot replace it: a folder, a view, a sharded collection */
} TvEntryState;

typedef struct TvStoreDriver TvStoreDriver;

/* A driver starts its own structure with one of these. */
typedef struct {
    const TvStoreDriver *driver;
    TvContext *context;
    char *shown;
    TvTargetMode mode;
    bool validators;
    bool is_staging;
    TvFormat format; /* of the data being staged, or else of the manifest's */
    char run[12];    /* tells this run's staging and lock from any other's */
} TvStore;

struct TvStoreDriver {
    size_t size; /* of the driver's structure, which starts zeroed */
    size_t chunk_size;
    bool writes_in_series;
    const char *entry_kind; /* for messages: "file" */

    /* Connects and, for writing, locks. `close` follows whether or not it succeeds. */
    bool (*open)(TvStore *store, const char *place, GError **error);
    void (*close)(TvStore *store);

    /* Appends the names (char *) of the entries that a collection takes. */
    void (*name_entries)(TvStore *store, const char *collection, bool has_schema, GPtrArray *names);
    bool (*look)(TvStore *store, const char *entry, TvEntryState *state, GError **error);
    /* The text of the journal or the manifest, or NULL. Once a writer has been told that there is
     * no journal, nothing staged before then can become one. */
    bool (*load)(TvStore *store, TvRecord record, char **text, GError **error);
    /* As TvShelf's `read`, for the staged collections while `is_staging`. */
    bool (*read)(TvStore *store, const char *collection, TvChunkVisitor visit, void *data,
                 bool *found, GError **error);

    /* Removes whatever any run has staged. */
    bool (*discard)(TvStore *store, GError **error);
    /* As TvSink's. `end`, and `complete` below, are NULL where there is nothing to do. */
    bool (*begin)(TvStore *store, const TvCollection *collection, GError **error);
    bool (*write)(TvStore *store, const TvChunk *chunk, unsigned worker, GError **error);
    bool (*end)(TvStore *store, GError **error);
    /* Gives a staged collection its indexes and its validator, {"$jsonSchema": ...} or NULL. */
    bool (*complete)(TvStore *store, const TvCollection *collection, const json_t *validator,
                     GError **error);
    /* Stages the manifest, and makes all that is staged durable. */
    bool (*seal)(TvStore *store, const char *manifest, GError **error);

    /* A store that cannot rename has none of the calls below. It writes in place, never over
     * anything, and `seal` is its commit point. */

    /* Renames a record to be the next. What came before is durable first, and then so is this. */
    bool (*advance)(TvStore *store, TvRecord record, GError **error);
    /* Both succeed where they have been done before. `run` is the one that staged the entry. */
    bool (*promote)(TvStore *store, const char *run, const char *entry, GError **error);
    bool (*remove)(TvStore *store, const char *entry, GError **error);
};

extern const TvStoreDriver tv_folder_store;
extern const TvStoreDriver tv_mongodb_store;
extern const TvStoreDriver tv_hbase_store;

/* Refuses the second of two runs on one target. */
bool tv_store_fail_busy(const TvStore *store, GError **error);
