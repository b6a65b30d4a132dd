/* What a migration adds when several ranks carry it. All the ranks call each of these together. */
#pragma once

#include "cluster/ranks.h"
#include "connect/target.h"
#include "run/session.h"

/* `tv_session_open`, in rank 0's snapshots where a source can share one. */
bool tv_migration_open_together(TvSession *session, TvRanks *ranks, const char *const *skip,
                                GError **error);
/* After rank 0 has staged `*target`, the others join it, and give the sink of their own `*target`.
 * Rank 0 passes its sink through. */
TvSink *tv_migration_join(TvRanks *ranks, const TvPlace *place, const TvLayout *layout,
                          TvTarget **target, TvSink *staged, GError **error);
/* Ends an attempt. After TV_ERROR_RESTART, every rank knows what any has learnt. */
bool tv_migration_agree(TvSession *session, TvRanks *ranks, bool succeeded, GError **error);
