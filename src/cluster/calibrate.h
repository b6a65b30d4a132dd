/* Measuring the model's prices on the cluster itself. */
#pragma once

#include "cluster/cost.h"
#include "cluster/node.h"

/* All the ranks call it. It times g and l directly, and fits the other prices to the times of a
 * set of queries over made-up tables with `rows` for each rank, which it then removes. */
bool tv_calibrate(TvClusterNode *node, uint64_t rows, TvModel *model, GError **error);
