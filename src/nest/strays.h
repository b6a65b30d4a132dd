/* The rows of a home that no written root reaches: counted, and found again by a second scan. */
#pragma once

#include "nest/job.h"

/* Once a collection is on disk, no index tells which rows were reached, so the keys of the others
 * are remembered here. Both additions may come from any thread. */
TvStrays *tv_strays_new(const TvJob *job);
void tv_strays_free(TvStrays *strays);
bool tv_strays_add(const TvJob *job, const TvStep *step, const TvCode *codes, size_t count,
                   GError **error);
/* A junction row under a written root, whose far row is missing. */
bool tv_strays_add_junction(const TvJob *job, const TvStep *step, const TvValue *row,
                            GError **error);

/* Adds the junction rows that the other slices found. */
bool tv_strays_pool(const TvJob *job, const TvStep *step, const TvSlice *slice, GError **error);

/* After the roots are written: follows the filters down the tree. */
void tv_strays_settle(TvJob *job);
/* Whether a home may have any, and the rows that it placed; UINT64_MAX where that is unknown. */
bool tv_strays_suspected(const TvJob *job, TvStep *home, uint64_t *placed);
/* The stray rows of `home` in scan order. A row starts with the columns of `reads`. */
TvScan *tv_strays_scan(const TvJob *job, const TvStep *home, const TvScanRequest *reads,
                       GError **error);
