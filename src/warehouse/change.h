/* What tasks hand to one another and keep: source keys, changes, snapshots and versions. */
#pragma once

#include "warehouse/etl.h"

/* Values as one key of the state. Spelling does not count: 1, 1.0 and '1' give the integer 1.
 * Anything else is text, with commas between several values and \N for NULL; a backslash keeps a
 * value from being read as either. `at` is NULL for the first `count` values. */
TvValue tv_source_key(TvEtlRun *run, const TvValue *row, const unsigned *at, unsigned count);
/* The key as the `source_key` column holds it. */
TvValue tv_source_key_text(TvEtlRun *run, TvValue key);
/* A hash of the values, whatever their spelling. It is stored. */
uint64_t tv_row_digest(TvEtlRun *run, const TvValue *row, unsigned count);

typedef enum {
    TV_STANDING_LOADED = 1 << 0, /* the warehouse took a row with this key, at some time */
    TV_STANDING_LIVE = 1 << 1,   /* and that is not gone or retired */
    TV_STANDING_STALE = 1 << 2,  /* it was taken under an earlier declaration */
    /* Only in a change. */
    TV_STANDING_EDITED = 1 << 3,     /* the row differs from the one that was taken */
    TV_STANDING_VANISHED = 1 << 4,   /* it comes from quarantine, and its source has it no more */
    TV_STANDING_SAME_LINKS = 1 << 5, /* a fact whose references and date are those it had */
} TvStanding;

/* The row that the warehouse last took for a source key: the first value of a snapshot's row, as
 * binary. A dimension's has a second, the identity that the key maps to, or NULL. A quarantined row
 * is never entered, so each load tries it again. */
typedef struct {
    uint64_t digest;
    uint64_t links : 56; /* a digest of a fact's references and date */
    uint64_t standing : 8;
} TvSnapshotEntry;

static inline TvSnapshotEntry tv_snapshot_entry(const TvValue *row)
{
    TvSnapshotEntry entry;
    memcpy(&entry, row->bytes, sizeof entry);
    return entry;
}

static inline void tv_snapshot_put(TvEtlRun *run, const TvFeed *feed, TvValue key,
                                   TvSnapshotEntry entry, TvValue identity)
{
    TvValue row[] = {tv_bytes(TV_BINARY, &entry, sizeof entry), identity};
    run->state->put(run->state, feed->snapshot, key, row);
}

/* A change is a row: these values, the feed's row as it was read, then the star's fields, which
 * screening fills. Resolving turns a fact's references into surrogate keys. */
enum {
    TV_CHANGE_KEY,
    TV_CHANGE_DIGEST,   /* NULL for a delete, whose row and fields are NULL too */
    TV_CHANGE_STANDING, /* TvStanding, before the change */
    TV_CHANGE_LINKS,    /* the entry's, and after resolving the row's own */
    TV_CHANGE_ROW,
};

static inline bool tv_change_is_delete(const TvValue *change)
{
    return change[TV_CHANGE_DIGEST].kind == TV_NULL;
}

static inline bool tv_change_is(const TvValue *change, TvStanding standing)
{
    return (change[TV_CHANGE_STANDING].integer & standing) != 0;
}

static inline TvValue *tv_change_fields(const TvFeed *feed, const TvValue *change)
{
    return (TvValue *)change + TV_CHANGE_ROW + feed->reads.count;
}

/* One row of a dimension's table. A dimension that is not versioned has one for each entity. */
typedef struct {
    int64_t surrogate;
    int64_t from;
} TvVersion;

static inline size_t tv_version_count(TvValue versions)
{
    return versions.length / sizeof(TvVersion);
}

static inline TvVersion tv_version_at(TvValue versions, size_t position)
{
    TvVersion version;
    memcpy(&version, versions.bytes + position * sizeof version, sizeof version);
    return version;
}

/* The columns of quarantine_<name>, and the first of fact_<name>. */
enum {
    TV_COLUMN_FEED,
    TV_COLUMN_SOURCE_KEY,
    TV_COLUMN_REASON,
    TV_COLUMN_SINCE,
    TV_COLUMN_SOURCE_ROW, /* the columns that were read, as a JSON object */
    TV_COLUMN_FIX_TABLE,  /* where `curate` would correct it; NULL for a query, a view or a dataset
                           */
    TV_COLUMN_FIX_KEY,
    TV_COLUMN_FIX_COLUMN,
    TV_COLUMN_ROW_HASH,
    TV_QUARANTINE_WIDTH,
};

/* A row of a feed's `held` store: these values, then the feed's row. */
enum { TV_HELD_KEY, TV_HELD_REASON, TV_HELD_TEXT, TV_HELD_ROW };
