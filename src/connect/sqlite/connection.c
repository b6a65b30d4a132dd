#include "connect/sqlite/connection.h"

enum { LOCK_WAIT_MILLISECONDS = 10000, STEPS_BETWEEN_CHECKS = 100000 };

static int is_cancelled(void *context)
{
    return !tv_context_check(context, NULL);
}

/* A busy writer leaves only short gaps, so look often. */
static int wait_for_lock(void *context, int attempts)
{
    g_usleep(1000);
    return attempts < LOCK_WAIT_MILLISECONDS && !is_cancelled(context);
}

/* Counting allocations takes one lock for all threads. Where the host program has started SQLite
 * already, this is refused, which costs only speed. */
static void *stop_counting_memory(void *unused G_GNUC_UNUSED)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    return NULL;
}

sqlite3 *tv_sqlite_connect(const char *path, int flags, const char *options, TvContext *context,
                           GError **error)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, stop_counting_memory, NULL);
    g_autofree char *escaped = g_uri_escape_string(path, "/", FALSE);
    g_autofree char *uri = g_strconcat(*path == '/' ? "file://" : "file:./", escaped, "?",
                                       options ? options : "", NULL);
    g_autoptr(sqlite3) database = NULL;
    if (sqlite3_open_v2(uri, &database, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL) !=
        SQLITE_OK) {
        tv_sqlite_fail(database, error);
        return NULL;
    }
    sqlite3_busy_handler(database, wait_for_lock, context);
    sqlite3_progress_handler(database, STEPS_BETWEEN_CHECKS, is_cancelled, context);
    return g_steal_pointer(&database);
}

bool tv_sqlite_fail(sqlite3 *database, GError **error)
{
    g_autofree char *message = g_utf8_make_valid(sqlite3_errmsg(database), -1);
    if (sqlite3_extended_errcode(database) == SQLITE_READONLY_ROLLBACK) {
        tv_fail(error, TV_ERROR_INPUT, "a program that was writing to the database crashed");
        return tv_error_hint(error, "open it once with that program or with sqlite3, to repair it");
    }
    switch (sqlite3_errcode(database)) {
    case SQLITE_INTERRUPT:
        return tv_fail(error, TV_ERROR_CANCELLED, "interrupted");
    case SQLITE_NOTADB:
        return tv_fail(error, TV_ERROR_INPUT, "the file is not a SQLite database, or is encrypted");
    case SQLITE_CANTOPEN:
        return tv_fail(error, TV_ERROR_INPUT, "%s",
                       sqlite3_system_errno(database) ? g_strerror(sqlite3_system_errno(database))
                                                      : message);
    case SQLITE_BUSY:
        tv_fail(error, TV_ERROR_SYSTEM, "%s", message);
        return tv_error_hint(error, "another program is using it; try again when that has ended");
    case SQLITE_CORRUPT:
        tv_fail(error, TV_ERROR_INPUT, "%s", message);
        return tv_error_hint(error, "sqlite3's \".recover\" can copy what is left to a new file");
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_RANGE:
    case SQLITE_TOOBIG:
        return tv_fail(error, TV_ERROR_INPUT, "%s", message);
    default:
        return tv_fail(error, TV_ERROR_SYSTEM, "%s", message);
    }
}

bool tv_sqlite_execute(sqlite3 *database, const char *sql, GError **error)
{
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ||
           tv_sqlite_fail(database, error);
}

sqlite3_stmt *tv_sqlite_prepare(sqlite3 *database, const char *sql, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        tv_sqlite_fail(database, error);
    return statement;
}

bool tv_sqlite_step(sqlite3_stmt *statement, bool *failed, GError **error)
{
    int status = sqlite3_step(statement);
    if (status == SQLITE_ROW || status == SQLITE_DONE)
        return status == SQLITE_ROW;
    *failed = true;
    return tv_sqlite_fail(sqlite3_db_handle(statement), error);
}

bool tv_sqlite_read_integer(sqlite3 *database, const char *sql, int64_t *integer, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = tv_sqlite_prepare(database, sql, error);
    bool failed = statement == NULL;
    *integer = 0;
    if (!failed && tv_sqlite_step(statement, &failed, error))
        *integer = sqlite3_column_int64(statement, 0);
    return !failed;
}
