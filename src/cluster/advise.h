/* The search for the layouts under which a workload is predicted to run fastest. */
#pragma once

#include "cluster/program.h"
#include "sql/workload.h"

/* `starts` (TvSpread *) are searched from, as is the usual layout. Only queries with a plan count,
 * and each of those must be one that can be planned. Returns up to `count` TvSpread *, the best
 * first, all called "advised". */
GPtrArray *tv_advise(const TvWorkload *workload, const TvCensus *census, const GPtrArray *starts,
                     const TvModel *model, unsigned ranks, unsigned count);
