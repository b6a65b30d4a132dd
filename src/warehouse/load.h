/* One load: every feed through its tasks, into the warehouse's database. */
#pragma once

#include "base/json.h"
#include "connect/database.h"
#include "warehouse/spec.h"

typedef struct {
    const TvWarehouseSpec *spec;
    const TvTable *const *tables; /* one for each of the spec's feeds */
    TvDatabase *database;         /* locked by the caller, and in no transaction */
    int64_t at;                   /* microseconds of UTC */
    bool allows_mass_delete;
    int64_t most_quarantined;
} TvWarehouseLoad;

/* Returns what audit.h describes, with the transaction still open for the caller to commit. If an
 * assertion fails, the result has it under "broken", with some of its rows, and the load is rolled
 * back, as it is after an error. */
json_t *tv_warehouse_load(const TvWarehouseLoad *load, GError **error);
