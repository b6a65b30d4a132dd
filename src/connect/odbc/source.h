/* What the files of the ODBC source share. */
#pragma once

#include "model/source.h"

#include <sql.h>
#include <sqlext.h>

/* What we know of one database's driver, so that it loses nothing. Any member may be NULL. */
typedef struct {
    const char *product; /* the start of SQL_DBMS_NAME */
    const char *begin; /* starts the transaction, where the driver's own would stop it streaming */
    const char *first_read; /* the statement that takes the snapshot */
    const char *own_rows;   /* before a table's name: leaves out the rows of its heirs */
    /* SQL for the whole of a value as text, where the driver would change it. @ is the column. */
    const char *spell_float;
    const char *spell_moment;
    const char *list_sizes; /* SQL for each table's catalog, schema, name and likely rows */
    bool counts_cheaply;
    bool types_by_name; /* the driver's own guess from a declared type is poor */
    bool repeatable_read_is_snapshot;
} TvOdbcQuirks;

/* One connection, in one transaction. */
typedef struct {
    TvSource source;
    SQLHENV environment;
    SQLHDBC connection;
    GMutex lock; /* around each use of the connection, once the source is open */
    GMutex turn; /* held while a result is taken off a connection that carries only one */
    const TvOdbcQuirks *quirks;
    char quote[4];
    bool one_result_at_a_time;
    bool fetches_blocks;
} TvOdbcSource;

/* How a column is fetched, and what it becomes. */
typedef struct {
    SQLSMALLINT c_type;
    TvKind kind;
} TvOdbcCell;

/* Sets `error` from the handle's diagnostics, and returns false. */
bool tv_odbc_fail(SQLSMALLINT handle_type, SQLHANDLE handle, GError **error);
void tv_odbc_append_name(const TvOdbcSource *source, GString *sql, const char *name);

SQLHSTMT tv_odbc_statement(TvOdbcSource *source, GError **error);
/* Takes over a statement on which a call has just returned `status`, and gives its first `width`
 * columns. `cells` is copied. */
TvStream *tv_odbc_rows(TvOdbcSource *source, SQLHSTMT statement, SQLRETURN status,
                       const TvOdbcCell *cells, size_t width, GError **error);
TvStream *tv_odbc_select(TvOdbcSource *source, const char *sql, const TvOdbcCell *cells,
                         size_t width, GError **error);

/* Adds the tables, with their keys and links. A table's reader has a GArray of TvOdbcCell. */
bool tv_odbc_describe(TvOdbcSource *source, GError **error);
TvScan *tv_odbc_scan(const TvTable *table, void *cells, const TvScanRequest *request,
                     GError **error);
