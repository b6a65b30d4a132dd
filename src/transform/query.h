/* The rows of a SELECT over a catalog. It runs inside the source where all its tables are of one
 * database and none is overlaid, and otherwise over the tables' readers (shortcuts.h, then
 * embedded.h), as does arithmetic on a SQLite file's decimals. It is in the dialect of that one
 * database, overlaid or not, and otherwise in PostgreSQL's. Anything that writes is refused. */
#pragma once

#include "model/source.h"

typedef struct {
    const char *text;
    TvPosition at; /* where `text` starts, for messages */
    const TvCatalog *catalog;
    TvSource *source; /* if not NULL, the query sees only this source's tables */
    TvContext *context;
    uint64_t most_rows; /* if not 0, no more rows than this will be read */
} TvSqlQuery;

/* Streams the rows, as worker 0; free them before reading the source in any other way. A column's
 * type may be TV_NULL, and two may have one name. It never asks for a restart, but may settle the
 * types of tables that it reads. */
bool tv_sql_query_run(const TvSqlQuery *query, TvResult *result, GError **error);
/* Runs it now and keeps the rows, as a table that can be scanned in parallel and repeatedly, with
 * no source. Its columns have distinct names, and a type wherever their values agree. */
TvTable *tv_sql_query_table(const TvSqlQuery *query, const char *name, GError **error);
