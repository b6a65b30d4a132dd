/* What is particular to a read-write SQLite connection. */
#pragma once

#include "connect/database.h"
#include "connect/sqlite/connection.h"

/* An empty database in memory. Its temporary tables spill to a nameless file. */
TvDatabase *tv_sqlite_database_new(TvContext *context, GError **error);
/* For defining functions. `database` is a SQLite one, and keeps the handle. */
sqlite3 *tv_sqlite_database_handle(TvDatabase *database);
