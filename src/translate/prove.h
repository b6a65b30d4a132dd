/* Runs a query on its source and its pipeline on MongoDB, and compares the rows. */
#pragma once

#include "connect/place.h"
#include "sql/workload.h"
#include "translate/translate.h"

typedef struct {
    uint64_t rows; /* the source's */
    double source_seconds;
    double target_seconds;
    char *difference; /* the first, or why a side could not run it; NULL where it is proved */
} TvProof;

/* Runs a bound select that no one source can, and appends its values. */
typedef struct {
    void (*prepare)(TvPlan *plan); /* once, before any run */
    bool (*run)(const TvPlan *plan, GArray *values, TvArena *arena, void *data, GError **error);
} TvPlanRunner;

typedef struct TvProver TvProver;

/* Connects to the MongoDB database. These three exist only in a build with MongoDB. */
TvProver *tv_prover_new(const TvPlace *place, TvContext *context, TvPlanRunner run_elsewhere,
                        void *data, GError **error);
void tv_prover_free(TvProver *prover);

/* The query's plan has its parameters set. It fails only if a server does. */
bool tv_prove(const TvProver *prover, const TvQuery *query, const TvTranslation *translation,
              TvProof *proof, GError **error);
