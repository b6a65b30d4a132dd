/* What a warehouse tells about itself: its loads, its quarantine, and its assertions. */
#pragma once

#include "base/json.h"
#include "connect/database.h"
#include "warehouse/etl.h"

/* Adds the load's row, and returns it: "load", "at", "read", "unchanged", "loaded", "quarantined"
 * and "discarded", then the "tables", each with its own counts and those of its "feeds". */
json_t *tv_audit_record(TvDatabase *database, const TvEtlRun *run, GError **error);
/* The same for every load, oldest first. */
json_t *tv_audit_loads(TvDatabase *database, GError **error);

/* The names of the assertions that fail, each with its first few rows. */
json_t *tv_audit_assertions(TvDatabase *database, const TvWarehouseSpec *spec, GError **error);

/* Visits the first `limit` rows of the star's quarantine, as objects of its columns. */
typedef void (*TvObjectVisitor)(json_t *row, void *data);
bool tv_audit_quarantine(TvDatabase *database, const TvStarSpec *star, int64_t limit,
                         TvObjectVisitor visit, void *data, GError **error);
/* Those that have this source key, or this hash. */
json_t *tv_audit_find_quarantined(TvDatabase *database, const TvStarSpec *star, TvValue key,
                                  TvValue hash, GError **error);
/* Drops such a row, and has later loads pass over it for as long as it stays the same. */
bool tv_audit_discard(TvDatabase *database, const TvStarSpec *star, const json_t *row,
                      GError **error);
/* Fills each feed's `discarded` store. */
bool tv_audit_read_discards(TvDatabase *database, TvEtlRun *run, GError **error);
