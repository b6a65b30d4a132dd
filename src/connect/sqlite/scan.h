/* Reading a table, in ranges of its rowids or its key. */
#pragma once

#include "connect/sqlite/snapshot.h"
#include "model/source.h"

/* How one table is stored: the state of its reader. */
typedef struct {
    TvSqliteSnapshot *snapshot;
    GPtrArray *columns; /* char *, quoted */
    /* The rowid or the column by which rows are stored in rising order; NULL where SQL has no name
     * for one. Not owned. */
    const char *leading;
    bool has_rowid;
    char *access; /* the clause that fixes the order of rows; NULL for views and modules */
    int64_t first_rowid;
    int64_t last_rowid;
    bool is_dense; /* most rowids between those two are in use */
} TvSqliteTable;

/* Makes the table's reader, which owns the result. */
TvSqliteTable *tv_sqlite_table_attach(TvTable *table, TvSqliteSnapshot *snapshot);
