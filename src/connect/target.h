/* Where documents are kept: a folder, a MongoDB database or an HBase namespace.
 *
 * A run that writes calls `open`, `stage`, writes to the sink, perhaps reads the staged shelf, and
 * calls `commit`. Freeing the target before that discards the staging and leaves the old data
 * whole. One thread at a time, except for what model/sink.h allows. */
#pragma once

#include "base/context.h"
#include "base/json.h"
#include "connect/place.h"
#include "model/sink.h"

/* The target's own files and collections start with this, so no collection's name may. */
#define TV_TARGET_RESERVED "_transvase"

typedef struct TvTarget TvTarget;

typedef enum {
    TV_TARGET_READ,
    TV_TARGET_WRITE,
    /* Adds documents to collections that another process has begun, in a folder or in MongoDB, and
     * does nothing else. That process is told how many by a chunk with no bytes. */
    TV_TARGET_JOIN,
} TvTargetMode;

typedef struct {
    const TvPlace *place;
    TvTargetMode mode;
    bool replace;    /* the run may replace the names that it writes, and the old manifest's */
    bool validators; /* in MongoDB and in `bson`, each $jsonSchema also becomes the validator */
    const char *run; /* for TV_TARGET_JOIN: that process's `tv_target_run` */
} TvTargetSpec;

/* The format that `place` takes: bson for MongoDB, columns for HBase, and for a folder the one
 * named by `asked`, or jsonl where that is NULL. Connects to nothing. */
bool tv_target_format(const TvPlace *place, const char *asked, TvFormat *format, GError **error);

/* For writing, it takes the target's lock until it is freed, finishes a run that stopped after
 * its commit point, and clears away one that stopped before. For reading, it changes nothing, and
 * fails if there is no manifest or a swap is unfinished. `spec` need not outlive the call. */
TvTarget *tv_target_open(const TvTargetSpec *spec, TvContext *context, GError **error);
void tv_target_free(TvTarget *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTarget, tv_target_free)

const char *tv_target_run(const TvTarget *target);

/* Refuses, without `replace`, a target that has a manifest or one of the layout's names. Then
 * gives the sink for an empty staging, which the target owns. After TV_ERROR_RESTART call it
 * again, with the new layout: what was staged is discarded. `layout` must last until `commit`. */
TvSink *tv_target_stage(TvTarget *target, const TvLayout *layout, GError **error);

/* Builds the indexes, makes the staging durable and swaps it in. `manifest` is an object, stored
 * with one more member, "stored", which is the target's own. `schemas` is NULL, or an object from
 * a collection's name to its $jsonSchema (the schema itself, with no wrapper). Both are borrowed.
 */
bool tv_target_commit(TvTarget *target, const json_t *manifest, const json_t *schemas,
                      GError **error);

/* The staged collections between `stage` and `commit`, and otherwise those that are swapped in.
 * The target owns it. */
TvShelf *tv_target_shelf(TvTarget *target);

/* The manifest of the data that is swapped in, or NULL where there is none. Borrowed. */
const json_t *tv_target_manifest(const TvTarget *target);
