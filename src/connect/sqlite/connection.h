/* Connections to SQLite files, and SQLite's errors in our words. */
#pragma once

#include "base/context.h"

#include <sqlite3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close_v2)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* A connection for one thread at a time. `path` is only ever a file's name; `flags` are
 * SQLITE_OPEN_*; `options` is NULL or a URI's query, such as "immutable=1". It waits a while for
 * other programs' locks, and stops when the run is cancelled. */
sqlite3 *tv_sqlite_connect(const char *path, int flags, const char *options, TvContext *context,
                           GError **error);
/* Reports the connection's last error, with the right code. Returns false. */
bool tv_sqlite_fail(sqlite3 *database, GError **error);
bool tv_sqlite_execute(sqlite3 *database, const char *sql, GError **error);
sqlite3_stmt *tv_sqlite_prepare(sqlite3 *database, const char *sql, GError **error);
/* For loops: true at a row, false at the end or after a failure, which sets `failed`. */
bool tv_sqlite_step(sqlite3_stmt *statement, bool *failed, GError **error);
/* The first value of the first row; 0 where there is none. */
bool tv_sqlite_read_integer(sqlite3 *database, const char *sql, int64_t *integer, GError **error);
