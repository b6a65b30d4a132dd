/* A collection that several processes write together. Each reads every table, and so finds the same
 * misfits and repeated keys, but keeps and renders only the rows of its own roots. The first also
 * finds the strays. */
#pragma once

#include "nest/job.h"

/* Its sum over a table is the same in every process that read the same rows, in whatever order. */
uint64_t tv_slice_digest(const TvNode *node, const TvValue *row);

/* The order of some roots that follow one another. `{0}` is that of none. */
typedef struct {
    uint64_t digest;
    uint64_t rows;
} TvRootOrder;

void tv_root_order_add(TvRootOrder *order, const TvNode *root, const TvValue *row);
/* Whether every process has its roots in this order, however its scan was cut into `parts`. */
bool tv_slice_share_order(const TvSlice *slice, const TvRootOrder *parts, size_t count,
                          bool *is_shared, GError **error);
/* Where they do not: whether the root is this process's. Roots with equal fields go to one. */
bool tv_slice_owns(const TvSlice *slice, const TvNode *root, const TvValue *row);

/* After the slice is written: checks the digests, and makes the job's counts those of the whole. */
bool tv_slice_finish(TvJob *job, uint64_t digest, GError **error);
