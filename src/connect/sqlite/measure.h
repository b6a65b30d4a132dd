/* What a few look-ups tell about a table's rows. */
#pragma once

#include "connect/sqlite/scan.h"

/* Sets the estimates and the range of rowids. A table that cannot be read keeps estimates of 0,
 * and fails when it is scanned. */
void tv_sqlite_measure(sqlite3 *database, TvTable *table, TvSqliteTable *stored);
/* Declared types do not say whether timestamps have a zone, so the column's first one decides. */
TvKind tv_sqlite_timestamp_kind(sqlite3 *database, const char *table, const char *column,
                                TvKind declared);
