/* What a few look-ups tell about a table's rows. */
#pragma once

#include "connect/sqlite/scan.h"

/* Sets the estimates and the range of rowids, and decides whether each timestamp column has a
 * zone, which SQLite's declared types do not say. A table that cannot be read keeps estimates of
 * 0, and fails when it is scanned. */
void tv_sqlite_measure(sqlite3 *database, TvTable *table, TvSqliteTable *stored);
