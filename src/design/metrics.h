/* Kuszera's query-based metrics: how closely a schema's trees match a query's. */
#pragma once

#include "design/demand.h"
#include "design/sketch.h"
#include "design/weights.h"

typedef struct {
    double path;
    double sub_path;
    double ind_path;
    double paths; /* the three above, weighted, and divided by their depths */
    double dir_edge;
    double all_edge;
    unsigned req_colls; /* 0 where the schema leaves out one of the query's tables */
    /* In column families: the greatest share of its tables that one HBase table holds. */
    double families;
} TvMetrics;

TvMetrics tv_metrics(const TvSketch *sketch, const TvAccess *access, TvWeights weights);
