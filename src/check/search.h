/* Explores every history within a scope, fewest changes first, on all the run's threads. The result
 * does not depend on their number, unless a limit cuts the search short. */
#pragma once

#include "check/player.h"

/* The sources as each load found them, from load 0 on. */
typedef struct {
    const TvPart *part;
    unsigned last_load;
    uint8_t *sources; /* one `sources_size` after another */
} TvHistory;

typedef enum { TV_VERDICT_HOLDS, TV_VERDICT_INCOMPLETE, TV_VERDICT_COUNTEREXAMPLE } TvCheckVerdict;

typedef struct {
    TvCheckVerdict verdict;
    int changes; /* a counterexample's; otherwise the most with which it is known to hold, or -1 */
    unsigned cells;
    TvHistory history; /* a counterexample, with the fewest changes, then cells, then loads */
} TvFinding;

typedef struct {
    uint64_t histories;
    uint64_t states; /* distinct ones */
    uint64_t filled; /* histories that put rows in the tables that its assertion reads */
} TvPartCounts;

typedef struct {
    bool built_in; /* whether to judge the built-in properties too */
    bool reduce;   /* cones of influence, symmetry, and no state explored twice */
    double seconds;
} TvSearchOptions;

typedef struct {
    const TvModel *model;
    GPtrArray *parts;     /* TvPart * */
    TvPartCounts *counts; /* by part */
    TvFinding *findings;  /* by property, then by assertion */
    GArray *firings;      /* TvFiring */
    const char *limit;    /* "time" or "memory" where one was reached, or NULL */
} TvSearchOutcome;

TvSearchOutcome *tv_search_histories(const TvModel *model, TvSearchOptions options,
                                     TvContext *context, GError **error);
void tv_search_outcome_free(TvSearchOutcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSearchOutcome, tv_search_outcome_free)
