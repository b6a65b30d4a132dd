/* Plays one load through the real tasks, and judges it. One thread at a time. */
#pragma once

#include "check/judge.h"
#include "check/parts.h"
#include "transform/embedded.h"

/* How often rows were quarantined for one reason. */
typedef struct {
    const TvStar *star;
    TvReason reason;
    const char *subject; /* a rule, a field or NULL; the pipeline owns it */
    uint64_t count;
} TvFiring;

/* Adds to the like entry of an array of TvFiring. */
void tv_firings_add(GArray *firings, TvFiring firing);

typedef struct TvPlayer TvPlayer;
struct TvPlayer {
    TvEtlRun run;
    const TvModel *model;
    TvWorld world; /* as the last load left it */
    /* Told of each task of a load once it has run, with the rows that it took; may be NULL. */
    void (*on_task)(TvPlayer *player, const TvEtlTask *task, size_t taken);
    void *data;
    GArray *firings; /* TvFiring, over all its loads */
    uint64_t filled; /* loads after which an assertion's tables had rows */

    TvWorld other; /* for a rerun, or another order */
    TvFeedRows *feeds;
    TvFootprint *footprints; /* by task */
    GHashTable **readings;   /* by feed: a row's cells to its TvReading */
    TvEtlRun reader;         /* holds those */
    TvEmbedded **queries;    /* by assertion */
    GHashTable *passed;      /* hashes of tables for which an assertion was empty */
    GArray *held;
};

TvPlayer *tv_player_new(const TvModel *model, TvContext *context, GError **error);
void tv_player_free(TvPlayer *player);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvPlayer, tv_player_free)

/* Loads `sources` into the state `before`, and judges the part's properties. On false, the caller
 * frees the violation's text. */
bool tv_player_load(TvPlayer *player, const TvPart *part, TvEntries before, const uint8_t *sources,
                    unsigned load, TvViolation *violation);
/* The assertion's rows over `world`. Free the stream before any other call. */
TvStream *tv_player_query(TvPlayer *player, unsigned assertion, GError **error);
