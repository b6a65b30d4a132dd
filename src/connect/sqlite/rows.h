/* A statement's rows as a stream. */
#pragma once

#include "connect/sqlite/snapshot.h"
#include "connect/sqlite/values.h"

/* A condition `TV_SQLITE_PUSH(a, b, ...)` takes each row where it stands, which spares SQLite a
 * return to its caller for every row. It must be the last test of a plain table's rows. */
#define TV_SQLITE_PUSH "transvase_push"
enum { TV_SQLITE_MOST_PUSHED = 100 };

typedef struct {
    TvSqliteSnapshot *snapshot; /* NULL for a connection that is no snapshot's */
    TvSqliteReader *reader;
    const TvSqliteCell *cells; /* copied */
    size_t width;
    bool pushed;
    const char *subject; /* for messages: `table "a"`; copied */
} TvSqliteRowsSpec;

/* Defines TV_SQLITE_PUSH, once for a connection. */
bool tv_sqlite_allow_pushing(sqlite3 *database, GError **error);
/* Takes over `statement`. The stream's functions take the reader's lock themselves. */
TvStream *tv_sqlite_rows_new(sqlite3_stmt *statement, const TvSqliteRowsSpec *spec);
