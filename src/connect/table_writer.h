/* Writes tables of a database, all or nothing. */
#pragma once

#include "connect/place.h"
#include "model/catalog.h"

typedef enum { TV_WRITE_CREATE, TV_WRITE_APPEND, TV_WRITE_REPLACE } TvWriteMode;

typedef struct TvTableWriter TvTableWriter;

/* Is told of a row of the last batch of `rows`, with the reason. It clears that to go on. */
typedef bool (*TvRefusalVisitor)(void *data, TvStream *rows, size_t row, GError **error);

typedef struct {
    const TvPlace *place;
    const char *table; /* "schema.table" where the database has schemas */
    TvWriteMode mode;  /* CREATE refuses a table that exists; the others make a missing one */
    /* NULL, or a writer of the same SQLite file that has all its rows and outlives this one. What
     * this one commits then becomes part of that one's commit. */
    TvTableWriter *within;
    /* If set, a row that the table refuses is left out and reported here. */
    TvRefusalVisitor refused;
    void *data;
} TvTableTarget;

/* `shape` gives the columns, and the key of a new table; neither argument need outlive the call.
 * A second writer of the same table is refused. */
TvTableWriter *tv_table_writer_open(const TvTableTarget *target, const TvTable *shape,
                                    TvContext *context, GError **error);
/* Reads `scan` on all the run's threads, with progress, and adds the count to `rows`. Where only
 * one connection writes, as in SQLite and in any append, the rows go in scan order. */
bool tv_table_writer_write(TvTableWriter *writer, TvScan *scan, uint64_t *rows, GError **error);
/* Close the sources first: a snapshot of the same database would hold the commit up. */
bool tv_table_writer_commit(TvTableWriter *writer, GError **error);
/* Without a commit, the database is left as it was. */
void tv_table_writer_free(TvTableWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTableWriter, tv_table_writer_free)

typedef struct {
    const TvTable *table; /* its key is kept only if it is enforced */
    uint64_t rows;        /* that were written */
} TvTableLoad;

/* Copies tables under their own names, and commits them together. Every name is checked before a
 * row is read. List a table after those that it links to. */
bool tv_table_write_all(const TvPlace *place, TvWriteMode mode, TvTableLoad *loads, size_t count,
                        TvContext *context, GError **error);
