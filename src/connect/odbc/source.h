/* What the files of the ODBC source share. */
#pragma once

#include "model/source.h"

#include <sql.h>
#include <sqlext.h>

/* A type that the driver would give in some other form. */
typedef struct {
    const char *name; /* a pattern, in small letters */
    TvKind kind;
    const char *spell; /* SQL for its value as text. @ is the column. */
} TvOdbcType;

typedef enum { TV_ODBC_PRIMARY_KEY, TV_ODBC_UNIQUE_KEYS, TV_ODBC_LINKS } TvOdbcConstraint;

/* What we know of one database's driver, so that it loses nothing. Any member may be NULL. */
typedef struct {
    const char *settings; /* a statement for the session */
    const char *begin; /* starts the transaction, where the driver's own would stop it streaming */
    const char *first_read; /* the statement that takes the snapshot */
    const char *own_rows;   /* before a table's name: leaves out the rows of its heirs */
    /* SQL for the whole of a value as text, where the driver would change it. @ is the column. */
    const char
        *spell_tagged; /* for every value, which is then fetched as SQL_C_CHAR: see tagged.c */
    const char *spell_moment;
    const char *spell_utf8;  /* text as bytes, where the driver would stop at a zero */
    const TvOdbcType *types; /* up to one with no name */
    const char *list_sizes;  /* SQL for each table's catalog, schema, name and likely rows */
    /* SQL for the catalog, schema, table, name and base type of each column that has one. */
    const char *list_base_types;
    /* SQL for what SQLPrimaryKeys, SQLStatistics and SQLForeignKeys give, but for all tables. */
    const char *list_constraints[TV_ODBC_LINKS + 1];
    bool lists_all_databases;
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
    const char *spell; /* may be NULL */
} TvOdbcCell;

/* By SQL_DBMS_NAME. */
const TvOdbcQuirks *tv_odbc_quirks(const char *product);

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

/* A value as `spell_tagged` has spelt it, for a column of `kind`. It may change `tagged`. */
bool tv_odbc_decode_tagged(TvBuffer *tagged, TvKind kind, TvArena *arena, TvValue *value,
                           GError **error);

/* Adds the tables, with their keys and links. A table's reader has a GArray of TvOdbcCell. */
bool tv_odbc_describe(TvOdbcSource *source, GError **error);
TvScan *tv_odbc_scan(const TvTable *table, void *cells, const TvScanRequest *request,
                     GError **error);
