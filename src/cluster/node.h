/* A rank's own database, and the record of the layout that it holds.
 *
 * A layout is staged under other names on every node. Marking it as committed on node 0 is the
 * commit point; each node then swaps it in, or does so when it is next opened. */
#pragma once

#include "cluster/ranks.h"
#include "cluster/spread.h"
#include "connect/database.h"

typedef struct {
    TvRanks *ranks;
    TvDatabase *database;
    json_t *record; /* of the tables that are swapped in; NULL where there are none */
} TvClusterNode;

/* All the ranks call each of these together. */

/* Makes the database if it is missing, and locks it against other writers. */
TvClusterNode *tv_node_create(TvRanks *ranks, const TvPlace *place, GError **error);
/* Fails unless the nodes hold one layout, for this many ranks. */
TvClusterNode *tv_node_open(TvRanks *ranks, const TvPlace *place, GError **error);
/* Fails if another layout has been committed since the node was opened. */
bool tv_node_check_unchanged(const TvClusterNode *node, GError **error);
/* Makes the staged tables the layout. */
bool tv_node_commit(TvClusterNode *node, const char *id, const TvSpread *spread, GError **error);

/* These are a rank's own. */

void tv_cluster_node_free(TvClusterNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvClusterNode, tv_cluster_node_free)

/* The name under which the census's table at `position` is staged. The caller frees it. */
char *tv_node_staged_name(const char *id, unsigned position);
/* Fails if the layout would replace a table that no layout made. */
bool tv_node_check_names(const TvClusterNode *node, const TvCensus *census, GError **error);
/* Removes whatever is staged and not committed. */
bool tv_node_discard(TvClusterNode *node, GError **error);

/* What the record says. The spread is over that census. */
TvCensus *tv_node_census(const TvClusterNode *node, GError **error);
TvSpread *tv_node_spread(const TvClusterNode *node, const TvCensus *census, GError **error);
