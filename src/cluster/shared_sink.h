/* One staging that all the ranks of a migration write to. */
#pragma once

#include "cluster/ranks.h"
#include "model/sink.h"

/* `own` is the sink of rank 0's target, or on another rank of the target that joined it. With
 * `in_order`, a rank's documents follow those of the ranks before it, and so wait in a temporary
 * file until those are measured. */
TvSink *tv_shared_sink_new(TvRanks *ranks, TvSink *own, bool in_order);
void tv_shared_sink_free(TvSink *sink);
