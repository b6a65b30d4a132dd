/* One state of a SQLite file, seen through a connection for each worker. */
#pragma once

#include "connect/sqlite/connection.h"

typedef struct TvSqliteSnapshot TvSqliteSnapshot;

/* Workers that could not get the same state on a connection of their own share the first, so
 * hold `lock` while using `database` or its statements. */
typedef struct {
    GMutex lock;
    sqlite3 *database;
    bool can_push; /* see rows.h */
} TvSqliteReader;

TvSqliteSnapshot *tv_sqlite_snapshot_new(const char *path, TvContext *context, GError **error);
void tv_sqlite_snapshot_free(TvSqliteSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSqliteSnapshot, tv_sqlite_snapshot_free)

/* Called by that worker, or for worker 0 by any thread. */
TvSqliteReader *tv_sqlite_snapshot_reader(TvSqliteSnapshot *snapshot, unsigned worker);
/* Fails if rows read so far may not be the snapshot's: a file that we cannot lock has changed. */
bool tv_sqlite_snapshot_check(const TvSqliteSnapshot *snapshot, GError **error);
