/* What the files of the read-write SQLite connection share. */
#pragma once

#include "connect/database_driver.h"
#include "connect/sqlite/snapshot.h"

typedef struct {
    TvDatabase database;
    TvSqliteReader reader;
    GArray *locks;
    bool is_committing;
} TvSqliteDatabase;

/* Binds without copying: the value and `arena` must last until the statement has run. False means
 * that SQLite would not keep the value exactly. */
bool tv_sqlite_bind_exactly(sqlite3_stmt *statement, int position, const TvValue *value,
                            TvArena *arena);

bool tv_sqlite_load(TvLoader *loader, GError **error);
bool tv_sqlite_write(TvLoader *loader, const TvBatch *batch, GError **error);
void tv_sqlite_free_loader(TvLoader *loader);
