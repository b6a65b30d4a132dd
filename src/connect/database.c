#include "connect/database_driver.h"

#include "base/hash.h"
#include "config.h"
#include "connect/registry.h"
#include "connect/retype.h"
#include "model/value_text.h"
#include "sql/quote.h"

enum { FIRST_LOCK_PAUSE_MICROS = 1000, LAST_LOCK_PAUSE_MICROS = 50000 };

static const TvDatabaseDriver *const drivers[TV_PLACE_ODBC] = {
    [TV_PLACE_SQLITE] = &tv_sqlite_database_driver,
#if TV_WITH_POSTGRESQL
    [TV_PLACE_POSTGRESQL] = &tv_postgres_database_driver,
#endif
#if TV_WITH_MYSQL
    [TV_PLACE_MYSQL] = &tv_mysql_database_driver,
#endif
};

bool tv_database_check_place(const TvPlace *place, GError **error)
{
    if (place->kind >= TV_PLACE_SQLITE && place->kind <= TV_PLACE_MYSQL)
        return tv_registry_require(place->kind, error);
    tv_fail(error, TV_ERROR_INPUT, "tables cannot be written to %s", place->shown);
    return tv_error_hint(error, "name a SQLite file (.db), or a postgresql:// or mysql:// place");
}

TvDatabase *tv_database_adopt(TvDatabase *database, const TvDatabaseDriver *driver,
                              const char *shown, TvAccess access, TvContext *context)
{
    if (database != NULL)
        *database = (TvDatabase){
            .driver = driver,
            .context = context,
            .shown = g_strdup(shown),
            .dialect = driver->dialect,
            .abilities = driver->abilities,
            .access = access,
            .texts = g_string_chunk_new(1024),
        };
    return database;
}

TvDatabase *tv_database_open(const TvPlace *place, TvAccess access, TvContext *context,
                             GError **error)
{
    if (!tv_database_check_place(place, error))
        return NULL;
    const TvDatabaseDriver *driver = drivers[place->kind];
    return tv_database_adopt(driver->open(place, access, context, error), driver, place->shown,
                             access, context);
}

void tv_database_free(TvDatabase *database)
{
    g_string_chunk_free(database->texts);
    g_free(database->shown);
    database->driver->close(database);
}

const char *tv_database_quote(TvDatabase *database, const char *name)
{
    g_autofree char *quoted = tv_sql_quote_name(database->dialect, name);
    return g_string_chunk_insert_const(database->texts, quoted);
}

TvStatement *tv_database_prepare(TvDatabase *database, const char *sql, size_t count,
                                 GError **error)
{
    TvStatement *statement = database->driver->prepare(database, sql, count, error);
    if (statement != NULL)
        *statement = (TvStatement){database, count};
    return statement;
}

bool tv_statement_execute(TvStatement *statement, const TvValue *parameters, GError **error)
{
    return statement->database->driver->run(statement, parameters, NULL, error);
}

bool tv_statement_query(TvStatement *statement, const TvValue *parameters, const TvType *types,
                        TvResult *result, GError **error)
{
    if (!statement->database->driver->run(statement, parameters, result, error))
        return false;
    if (types == NULL)
        return true;
    result->rows = tv_stream_retype(result->rows, types, result->shape->column_count);
    for (unsigned i = 0; i < result->shape->column_count; i++)
        if (types[i].kind != TV_NULL)
            result->shape->columns[i].type = types[i];
    return true;
}

void tv_statement_free(TvStatement *statement)
{
    statement->database->driver->free_statement(statement);
}

bool tv_database_execute(TvDatabase *database, const char *sql, const TvValue *parameters,
                         size_t count, GError **error)
{
    if (count == 0)
        return database->driver->execute(database, sql, error);
    g_autoptr(TvStatement) statement = tv_database_prepare(database, sql, count, error);
    return statement != NULL && tv_statement_execute(statement, parameters, error);
}

bool tv_database_run(TvDatabase *database, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return database->driver->execute(database, sql, error);
}

/* The rows of a statement that was prepared only for them. */
typedef struct {
    TvStream stream;
    TvStream *rows;
    TvStatement *statement;
} Query;

static bool query_next(TvStream *stream, TvBatch *batch, GError **error)
{
    return tv_stream_next(((Query *)stream)->rows, batch, error);
}

static void query_free(TvStream *stream)
{
    Query *query = (Query *)stream;
    tv_stream_free(query->rows);
    tv_statement_free(query->statement);
    g_free(query);
}

bool tv_database_query(TvDatabase *database, const char *sql, const TvValue *parameters,
                       size_t count, const TvType *types, TvResult *result, GError **error)
{
    g_autoptr(TvStatement) statement = tv_database_prepare(database, sql, count, error);
    if (statement == NULL || !tv_statement_query(statement, parameters, types, result, error))
        return false;
    Query query = {{query_next, query_free}, result->rows, g_steal_pointer(&statement)};
    result->rows = g_memdup2(&query, sizeof query);
    return true;
}

bool tv_database_query_integer(TvDatabase *database, const char *sql, const TvValue *parameters,
                               size_t count, int64_t *integer, GError **error)
{
    g_auto(TvResult) result = {0};
    g_auto(TvArena) arena = {0};
    TvBatch batch = {0};
    TvValue value = tv_null();
    if (!tv_database_query(database, sql, parameters, count, NULL, &result, error) ||
        !tv_stream_next(result.rows, &batch, error))
        return false;
    if (batch.rows > 0 && !tv_value_convert(batch.values, TV_INTEGER, &arena, &value))
        return tv_fail(error, TV_ERROR_INPUT, "%s gave a %s where an integer should be",
                       database->shown, tv_kind_name(batch.values->kind));
    *integer = value.kind == TV_NULL ? 0 : value.integer;
    return true;
}

bool tv_database_begin(TvDatabase *database, GError **error)
{
    const TvDatabaseDriver *driver = database->driver;
    if (database->in_transaction)
        return tv_fail(error, TV_ERROR_SYSTEM, "a transaction is already open");
    database->in_transaction = driver->execute(
        database,
        database->access == TV_ACCESS_READ ? driver->begin_reading : driver->begin_writing, error);
    return database->in_transaction;
}

bool tv_database_commit(TvDatabase *database, GError **error)
{
    if (database->unflushed_loaders > 0)
        return tv_fail(error, TV_ERROR_SYSTEM, "cannot commit: a loader was not flushed");
    if (!database->driver->execute(database, "COMMIT", error))
        return tv_error_prefix(error, "could not commit to %s", database->shown);
    database->in_transaction = false;
    return true;
}

void tv_database_rollback(TvDatabase *database)
{
    if (database->driver->abandon != NULL)
        database->driver->abandon(database);
    /* It fails only where the transaction or the connection has ended already. */
    if (database->in_transaction)
        database->driver->execute(database, "ROLLBACK", NULL);
    database->in_transaction = false;
    database->unflushed_loaders = 0;
}

static uint64_t lock_number(const char *name)
{
    return tv_hash_bytes(name, strlen(name), 0);
}

/* Polling, because a wait inside the server could not be cancelled. */
bool tv_database_lock(TvDatabase *database, const char *name, TvLockMode mode, GError **error)
{
    for (gulong pause = FIRST_LOCK_PAUSE_MICROS;; pause = MIN(2 * pause, LAST_LOCK_PAUSE_MICROS)) {
        bool taken = false;
        if (!database->driver->try_lock(database, lock_number(name), &taken, error))
            return false;
        if (taken)
            return true;
        if (mode == TV_LOCK_REFUSE) {
            tv_fail(error, TV_ERROR_SYSTEM, "another run holds the lock \"%s\" of %s", name,
                    database->shown);
            return tv_error_hint(error, "try again when it has ended");
        }
        if (!tv_context_check(database->context, error))
            return false;
        g_usleep(pause);
    }
}

void tv_database_unlock(TvDatabase *database, const char *name)
{
    database->driver->unlock(database, lock_number(name));
}
