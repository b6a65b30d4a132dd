/* Rows that were packed into a spill, read back as a scan. */
#pragma once

#include "base/spill.h"
#include "model/stream.h"

/* A run of rows in one block. */
typedef struct {
    size_t partition;
    size_t block;
    size_t skip;
    size_t rows; /* SIZE_MAX for all the rest */
} TvSpilledRun;

/* Each run is a part. `spill` is finished, and outlives the scan; `runs` is taken over. */
TvScan *tv_spilled_runs_scan(const TvSpill *spill, GArray *runs, size_t width);
TvScan *tv_spilled_partition_scan(const TvSpill *spill, size_t partition, size_t width);
