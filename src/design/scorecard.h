/* Everything that is measured of one schema under one workload. It reads no rows. */
#pragma once

#include "design/cost.h"
#include "design/metrics.h"

typedef struct {
    const TvAccess *access;
    TvMetrics metrics; /* zero for a write */
    TvCost cost;
    GArray *steps;   /* TvStep */
    bool by_row_key; /* in column families it starts with a get or a range of keys, not a scan */
} TvQueryScore;

typedef struct {
    const TvSketch *sketch;
    GArray *queries; /* TvQueryScore, for each statement of the demand */
    /* Weighted means over the reads; but `req_colls` is their number over the sum of theirs. */
    double paths;
    double dir_edge;
    double all_edge;
    double req_colls;
    double families;
    double by_row_key;
    double time; /* the weighted mean over all the statements, in microseconds */
    double largest;
    unsigned depth;
    unsigned references; /* links between its tables that no tree follows */
} TvScorecard;

/* `sketch` and `demand` must outlive it. */
TvScorecard *tv_scorecard_new(const TvSketch *sketch, const GArray *demand, TvWeights weights);
void tv_scorecard_free(TvScorecard *card);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvScorecard, tv_scorecard_free)

/* The first of a statement's tables that the schema leaves out, or NULL. */
const TvFactsTable *tv_missing_table(const TvSketch *sketch, const TvAccess *access);
/* "root", "sub-document" or "array". */
const char *tv_spot_place(const TvSpot *spot);
