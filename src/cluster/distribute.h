/* Building a layout: rank 0 reads the source, in one snapshot, and every rank loads its node. */
#pragma once

#include "cluster/node.h"

/* All the ranks call it. `tables` are the source's, in the order of the spread's census, and only
 * rank 0 has them. `rows` gets, for each rank in turn, its count for each table. */
bool tv_distribute(TvClusterNode *node, const TvSpread *spread, const GPtrArray *tables,
                   size_t buffer, TvBuffer *rows, GError **error);
/* Only its first step, which leaves the tables under the staged names for `id`. */
bool tv_distribute_stage(const TvClusterNode *node, const char *id, const TvSpread *spread,
                         const GPtrArray *tables, size_t buffer, TvBuffer *rows, GError **error);
