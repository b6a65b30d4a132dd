/* What the files of an embedded query share. Private to this folder. */
#pragma once

#include "connect/database.h"
#include "connect/sqlite/connection.h"
#include "transform/call_sites.h"
#include "transform/embedded.h"
#include "transform/embedded_forms.h"

typedef struct {
    unsigned column;
    TvDecimalForm form;
} TvHeldColumn;

/* Table t<n> has a column s<i> for each of `columns`. */
typedef struct {
    const TvTable *table;
    GArray *columns; /* TvHeldColumn */
    sqlite3_stmt *insert;
    sqlite3_stmt *empty;
} TvHeldTable;

struct TvEmbedded {
    const TvPlan *plan;
    TvContext *context;
    TvDatabase *database;
    sqlite3 *handle;
    sqlite3_stmt *statement;
    GPtrArray *tables; /* TvHeldTable * */
    TvCallSites sites;
    TvForms forms; /* the sites point into these */
    TvSqliteDecoder results;
    unsigned most_millions; /* of steps in a run, if that is limited */
    unsigned millions;
};

/* The plan as SQLite's SQL. Fills `tables` and `sites`. */
bool tv_embedded_print(TvEmbedded *embedded, GString *sql, GError **error);
