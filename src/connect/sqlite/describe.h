/* A SQLite database's tables, keys and links. */
#pragma once

#include "connect/sqlite/snapshot.h"
#include "model/source.h"

/* Adds every table and view to `source`, each with its reader. */
bool tv_sqlite_describe(TvSource *source, TvSqliteSnapshot *snapshot, GError **error);
/* Adds a column to `shape` for each of the statement's. */
void tv_sqlite_describe_result(sqlite3_stmt *statement, TvTable *shape);
