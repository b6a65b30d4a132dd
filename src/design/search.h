/* The search for the schema that serves a workload best within a storage budget. */
#pragma once

#include "design/metrics.h"

typedef enum { TV_OBJECTIVE_COST, TV_OBJECTIVE_PATHS } TvObjective;

typedef struct {
    TvObjective objective;
    TvWeights weights;
    double max_growth; /* times the size of the flat schema; at least 1 */
} TvGoal;

/* `rivals` are TvSketch * whose indexes are still open, the flat one first. The result is within
 * the budget, and no worse than any rival that is. The same input gives the same result. */
TvSketch *tv_search(const GPtrArray *rivals, const GArray *demand, TvGoal goal);
