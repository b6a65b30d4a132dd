/* The tables of a warehouse's database: Transvase's own, and those that the pipeline declares. */
#pragma once

#include "base/json.h"
#include "connect/database.h"
#include "warehouse/etl.h"

#define TV_LOADS_TABLE "transvase_loads"
#define TV_DISCARDS_TABLE "transvase_discards"
#define TV_WAREHOUSE_LOCK "transvase_warehouse"
enum { TV_WAREHOUSE_VERSION = 1 };

/* What earlier loads noted of their declaration (declaration.h): an object, which is empty where
 * there was none. It fails for a warehouse of another version. */
json_t *tv_schema_read_memory(TvDatabase *database, GError **error);
bool tv_schema_write_memory(TvDatabase *database, const json_t *memory, GError **error);

/* Makes the tables and columns that are missing, and can be repeated. Each field takes the type
 * that its column already has. */
bool tv_schema_prepare(TvDatabase *database, TvEtl *etl, const json_t *memory, GError **error);
