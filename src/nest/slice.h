/* A collection that several processes write together. Each reads every table, and so finds the same
 * strays, misfits and repeated keys, but keeps and renders only the rows of its own run of roots.
 */
#pragma once

#include "nest/job.h"

/* For a row that is dealt; `seed` tells rows apart whose order matters. Their sum is the same in
 * every process that read the same rows. */
uint64_t tv_slice_digest(const TvNode *node, const TvValue *row, uint64_t seed, TvBuffer *scratch);
/* After the slice is written: checks the digests, and makes the job's counts those of the whole. */
bool tv_slice_finish(TvJob *job, uint64_t digest, GError **error);
