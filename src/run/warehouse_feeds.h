/* The tables that a warehouse's feeds read, found in a session's catalog. */
#pragma once

#include "run/session.h"
#include "warehouse/spec.h"

typedef struct {
    const TvTable **tables; /* one for each of the spec's feeds, as `tv_etl_new` takes them */
    GPtrArray *results;     /* TvTable *: those that hold a query's rows */
} TvFeedTables;

/* The session is open. Queries are run now; the warehouse itself is not touched. */
bool tv_feed_tables_find(TvFeedTables *feeds, const TvWarehouseSpec *spec, TvSession *session,
                         GError **error);
void tv_feed_tables_clear(TvFeedTables *feeds);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvFeedTables, tv_feed_tables_clear)
