/* A read-write connection to SQLite, PostgreSQL or MySQL, behind one table of calls.
 *
 * One thread at a time. A parameter is written `?` in every database. Names go through
 * `tv_database_quote`. While a result's rows are unfreed the connection takes no other call, so
 * whoever reads while writing opens a second one. Results, statements and loaders are freed before
 * their database. A broken constraint or an unfit value is TV_ERROR_INPUT; after any failure
 * inside a transaction, roll back. */
#pragma once

#include "connect/place.h"
#include "model/source.h"

typedef struct TvDatabaseDriver TvDatabaseDriver;
typedef struct TvStatement TvStatement;
typedef struct TvLoader TvLoader;

typedef enum {
    TV_ACCESS_READ,
    TV_ACCESS_WRITE,
    TV_ACCESS_CREATE, /* write, first making the file or the server's database if it is missing */
} TvAccess;

typedef enum {
    TV_DATABASE_UNDOES_DDL = 1 << 0,       /* otherwise CREATE, ALTER and DROP commit at once */
    TV_DATABASE_PARALLEL_WRITERS = 1 << 1, /* several connections may write at the same time */
    TV_DATABASE_EXACT_DECIMALS = 1 << 2,   /* otherwise it holds and computes 15 digits */
    TV_DATABASE_HOLDS_MISFITS = 1 << 3,    /* any column takes a value of any kind */
    TV_DATABASE_HAS_SCHEMAS = 1 << 4,
} TvDatabaseAbility;

typedef struct {
    const TvDatabaseDriver *driver;
    TvContext *context;
    char *shown; /* the place without its password */
    TvDialect dialect;
    TvDatabaseAbility abilities;
    TvAccess access;
    bool in_transaction;
    /* For the caller to set, in SQLite: values pass as they are stored, whatever their column's
     * declared type. */
    bool is_verbatim;
    uint64_t changed_rows; /* matched by the last INSERT, UPDATE or DELETE that was executed */
    unsigned unflushed_loaders;
    GStringChunk *texts;
} TvDatabase;

/* Fails unless `place` is one that holds tables. Nothing is opened. */
bool tv_database_check_place(const TvPlace *place, GError **error);
/* `place` need not outlive the call. For a database in memory, see sqlite/database.h. */
TvDatabase *tv_database_open(const TvPlace *place, TvAccess access, TvContext *context,
                             GError **error);
/* Rolls back what was not committed, and releases locks and temporary tables. */
void tv_database_free(TvDatabase *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvDatabase, tv_database_free)

static inline bool tv_database_can(const TvDatabase *database, TvDatabaseAbility ability)
{
    return (database->abilities & ability) != 0;
}

/* Statements */

/* The text lasts as long as the database. */
const char *tv_database_quote(TvDatabase *database, const char *name);

/* One statement. Any rows that it gives are dropped. With no parameters, `?` is left alone. */
bool tv_database_execute(TvDatabase *database, const char *sql, const TvValue *parameters,
                         size_t count, GError **error);
/* The same with no parameters. Only quoted names and numbers belong in the arguments. */
bool tv_database_run(TvDatabase *database, GError **error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Streams the rows. `types` is NULL, or one for each column, and its values are then converted to
 * those (TV_NULL leaves a column alone; what will not convert stays a misfit). Give them to get
 * back the kinds that were stored: MySQL has no boolean, and SQLite's expressions no type. */
bool tv_database_query(TvDatabase *database, const char *sql, const TvValue *parameters,
                       size_t count, const TvType *types, TvResult *result, GError **error);
/* The first value of the first row; 0 where that is NULL or there is none. */
bool tv_database_query_integer(TvDatabase *database, const char *sql, const TvValue *parameters,
                               size_t count, int64_t *integer, GError **error);

/* For a statement that runs many times, each time with `count` parameters. */
TvStatement *tv_database_prepare(TvDatabase *database, const char *sql, size_t count,
                                 GError **error);
bool tv_statement_execute(TvStatement *statement, const TvValue *parameters, GError **error);
/* The result is freed before the statement. */
bool tv_statement_query(TvStatement *statement, const TvValue *parameters, const TvType *types,
                        TvResult *result, GError **error);
void tv_statement_free(TvStatement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvStatement, tv_statement_free)

/* Transactions and locks */

/* With TV_ACCESS_READ the transaction reads one snapshot. Otherwise each statement sees all that
 * was committed before it, so writers that must not interleave take a lock first. */
bool tv_database_begin(TvDatabase *database, GError **error);
bool tv_database_commit(TvDatabase *database, GError **error);
/* Also gives up any load that was not flushed, so free the loaders first. */
void tv_database_rollback(TvDatabase *database);

typedef enum { TV_LOCK_WAIT, TV_LOCK_REFUSE } TvLockMode;

/* Excludes every other connection that locks `name` in this database, until it is unlocked or
 * this connection or process ends. Take it outside a transaction, and once. A wait ends when the
 * run is cancelled. A refusal is TV_ERROR_SYSTEM: "another run holds ...". */
bool tv_database_lock(TvDatabase *database, const char *name, TvLockMode mode, GError **error);
void tv_database_unlock(TvDatabase *database, const char *name);

/* Tables. Names are given unquoted, and are those of the connection's own schema. A `shape` is a
 * TvTable with a name and columns, and with `key` and `unique_keys` where it has them. */

/* With TV_DATABASE_HAS_SCHEMAS: makes an existing schema the connection's own. */
bool tv_database_use_schema(TvDatabase *database, const char *schema, GError **error);
/* The names (char *) of the lasting tables, sorted. */
GPtrArray *tv_database_list_tables(TvDatabase *database, GError **error);
/* A table or view, perhaps temporary: its columns' names and types. Sets `shape` to NULL if there
 * is none. The caller frees it. */
bool tv_database_describe(TvDatabase *database, const char *table, TvTable **shape, GError **error);

/* Whether dropping it would lose indexes, constraints, triggers or grants, or break views. */
bool tv_database_has_dependents(TvDatabase *database, const char *table, bool *any, GError **error);
/* Deletes all its rows. Fails if that would also delete or change those of another table,
 * unless `replaced` (char *) names that one: as "schema.table" outside the connection's schema. */
bool tv_database_empty_table(TvDatabase *database, const char *table, GPtrArray *replaced,
                             GError **error);
/* Fails for a table that a rollback would not restore, such as MyISAM's. */
bool tv_database_require_rollback(TvDatabase *database, const char *table, GError **error);
/* Fails for a name that the database would cut short. */
bool tv_database_check_name(const TvDatabase *database, const char *name, GError **error);

/* The SQL type that holds `type` exactly, and compares text by case and by trailing spaces.
 * `key_width` is the number of columns of the widest key that the column is in, or 0; MySQL shares
 * about 3,000 bytes among them. The text lasts as long as the database. */
const char *tv_database_column_type(TvDatabase *database, TvType type, unsigned key_width);

typedef enum {
    TV_TABLE_NEW = 0,
    TV_TABLE_IF_MISSING = 1 << 0,
    /* Private to the connection. Making and dropping one never commits a transaction. */
    TV_TABLE_TEMPORARY = 1 << 1,
} TvTableFlags;

bool tv_database_create_table(TvDatabase *database, const TvTable *shape, TvTableFlags flags,
                              GError **error);
/* The column allows NULL. */
bool tv_database_add_column(TvDatabase *database, const char *table, const TvColumn *column,
                            GError **error);
/* Converts a column that allows NULL, and its values, to `column`'s type. SQLite moves it last. */
bool tv_database_retype_column(TvDatabase *database, const char *table, const TvColumn *column,
                               GError **error);
/* An index that is not unique, unless this call has already made it. */
bool tv_database_create_index(TvDatabase *database, const TvTable *shape, TvColumns columns,
                              GError **error);
/* A missing table is no error. Of `flags`, only TV_TABLE_TEMPORARY counts. */
bool tv_database_drop_table(TvDatabase *database, const char *table, TvTableFlags flags,
                            GError **error);
/* In one step, whether or not DDL can be undone: `staged` becomes `table`, and any old `table` is
 * dropped. Joins the open transaction if there is one. */
bool tv_database_swap_table(TvDatabase *database, const char *staged, const char *table,
                            GError **error);

typedef struct {
    const char *staged;
    const char *table;
} TvTableSwap;

/* Commits the open transaction. `swaps` are for MySQL, which cannot make them inside one: they are
 * checked before the commit, and follow it in one step. */
bool tv_database_commit_and_rename(TvDatabase *database, const TvTableSwap *swaps, size_t count,
                                   GError **error);

/* Changes in bulk. `staged` is a loaded table, usually temporary, whose columns have the names of
 * some of `table`'s. Rows match on `staged->key`; an update sets the other staged columns. */
bool tv_database_update_from(TvDatabase *database, const char *table, const TvTable *staged,
                             GError **error);
bool tv_database_delete_from(TvDatabase *database, const char *table, const TvTable *staged,
                             GError **error);

/* Bulk inserts, by the fastest way that the database has */

/* Fills the columns that `shape` names, in the existing table that it names. Values are converted
 * to the table's own types, and one that would be rounded or cut is refused by name. Several
 * loaders may be open, and other calls may come between writes, but rows are sure to be in the
 * table only after `tv_loader_flush`, and a row's failure may be reported by any call up to then.
 * Load inside a transaction: outside, a part may stay. */
TvLoader *tv_database_load(TvDatabase *database, const TvTable *shape, GError **error);
/* Any number of rows, `shape->column_count` wide. They need not outlive the call. */
bool tv_loader_write(TvLoader *loader, const TvBatch *batch, GError **error);
/* More rows may follow. A commit fails while a loader holds rows that were not flushed. */
bool tv_loader_flush(TvLoader *loader, GError **error);
void tv_loader_free(TvLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvLoader, tv_loader_free)
