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

/* An index on the table of `relation`, by which rows of `other` find theirs. */
typedef struct {
    const TvRelation *relation;
    const TvRelation *other;
    unsigned table;
    GString *terms;
} TvHeldIndex;

struct TvEmbedded {
    const TvPlan *plan;
    TvContext *context;
    TvDatabase *database;
    sqlite3 *handle;
    sqlite3_stmt *statement;
    GPtrArray *tables;  /* TvHeldTable * */
    GPtrArray *indexes; /* TvHeldIndex * */
    TvCallSites sites;
    TvForms forms; /* the sites point into these */
    TvSqliteDecoder results;
    unsigned most_millions; /* of steps in a run, if that is limited */
    unsigned millions;
};

/* The plan as SQLite's SQL. Fills `tables`, `indexes` and `sites`. */
bool tv_embedded_print(TvEmbedded *embedded, GString *sql, GError **error);

GPtrArray *tv_held_indexes_new(void);
/* Adds the indexes that the joins need, and gives a table from each expression to the one in which
 * it is a term. */
GHashTable *tv_embedded_choose_indexes(TvEmbedded *embedded);
/* `sql` is the term as the query has it. */
void tv_held_index_add_term(TvHeldIndex *index, const char *sql);
/* Once the tables are full. */
void tv_embedded_create_indexes(TvEmbedded *embedded);
