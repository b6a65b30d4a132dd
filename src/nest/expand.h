/* Records to finished documents. */
#pragma once

#include "nest/job.h"

/* Writes the documents of `count` roots end to end at `out`, and marks their groups as placed. */
void tv_expand(const TvJob *job, const TvRecord *const *roots, size_t count, char *out,
               TvBench *bench);
