/* What a statement costs under a schema, by the cheapest pipeline that answers it. */
#pragma once

#include "design/demand.h"
#include "design/indexes.h"

typedef struct {
    double time; /* in microseconds; 0 where the schema leaves out one of its tables */
    double documents;
    double bytes;
    double copies; /* of rows that it writes */
    unsigned stages;
    unsigned lookups;
} TvCost;

typedef enum { TV_STEP_START, TV_STEP_EMBEDDED, TV_STEP_LOOKUP, TV_STEP_INDEX } TvStepKind;

/* Where one of the statement's uses is read, or an index that the pipeline relies on. */
typedef struct {
    TvStepKind kind;
    TvSpot *spot;
    unsigned use;
    TvIndexKey key;     /* of the index */
    const TvWay *way;   /* of the lookup; may be NULL */
    const TvSpot *from; /* where the lookup sets out */
} TvStep;

/* Appends the pipeline's steps to `steps`, an array of TvStep, unless that is NULL. */
TvCost tv_cost(const TvSketch *sketch, const TvAccess *access, GArray *steps);
/* Gives the spots the indexes that the statements in `demand` rely on. Their costs stay the same.
 */
void tv_choose_indexes(TvSketch *sketch, const GArray *demand);
