#include "connect/sqlite/database.h"

#include "connect/sqlite/describe.h"
#include "connect/sqlite/rows.h"
#include "connect/sqlite/writing.h"
#include "model/value_text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_WAIT_MILLISECONDS = 60000 };

/* The old way of renaming leaves alone the views that name a table which was just dropped. */
static const char settings[] = "PRAGMA cache_size = -32768; PRAGMA legacy_alter_table = ON";

typedef struct {
    uint64_t number;
    int descriptor;
    char *path;
} Lock;

typedef struct {
    TvStatement statement;
    sqlite3_stmt *prepared; /* NULL once a result has taken it over */
    char *sql;
    TvArena arena;
} Statement;

sqlite3 *tv_sqlite_database_handle(TvDatabase *database)
{
    return ((TvSqliteDatabase *)database)->reader.database;
}

/* Before a commit, SQLite wants the lock only to empty its cache, and does without. The reader that
 * holds it may well be the source of the rows. */
static int wait_for_lock(void *data, int attempts)
{
    const TvSqliteDatabase *sqlite = data;
    if (sqlite->database.in_transaction && !sqlite->is_committing)
        return 0;
    g_usleep(1000);
    return attempts < LOCK_WAIT_MILLISECONDS && tv_context_check(sqlite->database.context, NULL);
}

static void release(void *data)
{
    Lock *lock = data;
    unlink(lock->path);
    close(lock->descriptor);
    g_free(lock->path);
}

static TvDatabase *connect_to(const char *path, int flags, const char *options, TvContext *context,
                              GError **error)
{
    g_autoptr(sqlite3) handle = tv_sqlite_connect(path, flags, options, context, error);
    if (handle == NULL || !tv_sqlite_execute(handle, settings, error))
        return NULL;
    TvSqliteDatabase *sqlite = g_new0(TvSqliteDatabase, 1);
    sqlite->reader.database = g_steal_pointer(&handle);
    sqlite->locks = g_array_new(FALSE, FALSE, sizeof(Lock));
    g_array_set_clear_func(sqlite->locks, release);
    sqlite3_busy_handler(sqlite->reader.database, wait_for_lock, sqlite);
    return &sqlite->database;
}

static TvDatabase *open_file(const TvPlace *place, TvAccess access, TvContext *context,
                             GError **error)
{
    /* Even a reader opens it for writing, which lets it undo what a crashed writer left. */
    int flags = SQLITE_OPEN_READWRITE | (access == TV_ACCESS_CREATE ? SQLITE_OPEN_CREATE : 0);
    if (access == TV_ACCESS_CREATE) {
        g_autofree char *folder = g_path_get_dirname(place->text);
        g_mkdir_with_parents(folder, 0777);
    }
    TvDatabase *database = connect_to(place->text, flags, NULL, context, error);
    if (database == NULL)
        tv_error_prefix(error, "could not open %s", place->shown);
    else if (access == TV_ACCESS_READ)
        tv_sqlite_execute(tv_sqlite_database_handle(database), "PRAGMA query_only = ON", NULL);
    return database;
}

TvDatabase *tv_sqlite_database_new(TvContext *context, GError **error)
{
    TvDatabase *database =
        connect_to("memory", SQLITE_OPEN_READWRITE, "mode=memory", context, error);
    return tv_database_adopt(database, &tv_sqlite_database_driver, "SQLite", TV_ACCESS_CREATE,
                             context);
}

static void close_database(TvDatabase *database)
{
    TvSqliteDatabase *sqlite = (TvSqliteDatabase *)database;
    sqlite3_close_v2(sqlite->reader.database);
    g_array_unref(sqlite->locks);
    g_free(sqlite);
}

static bool execute(TvDatabase *database, const char *sql, GError **error)
{
    sqlite3 *handle = tv_sqlite_database_handle(database);
    ((TvSqliteDatabase *)database)->is_committing = strcmp(sql, "COMMIT") == 0;
    bool done = tv_sqlite_execute(handle, sql, error);
    database->changed_rows = (uint64_t)sqlite3_changes64(handle);
    return done;
}

static TvStatement *prepare(TvDatabase *database, const char *sql, size_t count, GError **error)
{
    g_autoptr(sqlite3_stmt) prepared =
        tv_sqlite_prepare(tv_sqlite_database_handle(database), sql, error);
    if (prepared == NULL) {
        if (error != NULL && *error == NULL)
            tv_fail(error, TV_ERROR_INPUT, "the statement is empty");
        return NULL;
    }
    if ((size_t)sqlite3_bind_parameter_count(prepared) != count) {
        tv_fail(error, TV_ERROR_INPUT, "the statement takes %d parameters, not %zu",
                sqlite3_bind_parameter_count(prepared), count);
        return NULL;
    }
    Statement statement = {.prepared = g_steal_pointer(&prepared), .sql = g_strdup(sql)};
    return g_memdup2(&statement, sizeof statement);
}

static bool bind_all(Statement *statement, const TvValue *parameters, GError **error)
{
    tv_arena_reset(&statement->arena);
    for (size_t i = 0; i < statement->statement.count; i++) {
        TvValue copy = tv_value_copy(parameters[i], &statement->arena);
        if (tv_sqlite_bind_exactly(statement->prepared, (int)i + 1, &copy, &statement->arena))
            continue;
        g_autofree char *shown = tv_values_describe(&copy, 1);
        return tv_fail(error, TV_ERROR_INPUT, "SQLite cannot hold %s exactly", shown);
    }
    return true;
}

static TvResult take_rows(TvDatabase *database, sqlite3_stmt *prepared)
{
    TvTable *shape = tv_table_new("query");
    tv_sqlite_describe_result(prepared, shape);
    g_autofree TvSqliteCell *cells = g_new0(TvSqliteCell, shape->column_count);
    for (unsigned i = 0; i < shape->column_count; i++)
        cells[i].kind = database->is_verbatim ? TV_NULL : shape->columns[i].type.kind;
    TvSqliteRowsSpec spec = {
        .reader = &((TvSqliteDatabase *)database)->reader,
        .cells = cells,
        .width = shape->column_count,
        .subject = database->shown,
    };
    return (TvResult){shape, tv_sqlite_rows_new(prepared, &spec)};
}

static bool run(TvStatement *base, const TvValue *parameters, TvResult *result, GError **error)
{
    Statement *statement = (Statement *)base;
    sqlite3 *handle = tv_sqlite_database_handle(base->database);
    if (statement->prepared == NULL)
        statement->prepared = tv_sqlite_prepare(handle, statement->sql, error);
    if (statement->prepared == NULL || !bind_all(statement, parameters, error))
        return false;
    if (result != NULL && sqlite3_column_count(statement->prepared) == 0)
        return tv_fail(error, TV_ERROR_INPUT, "the statement gives no rows");
    if (result != NULL) {
        *result = take_rows(base->database, g_steal_pointer(&statement->prepared));
        return true;
    }
    bool failed = false;
    while (tv_sqlite_step(statement->prepared, &failed, error))
        continue;
    sqlite3_reset(statement->prepared);
    base->database->changed_rows = (uint64_t)sqlite3_changes64(handle);
    return !failed;
}

static void free_statement(TvStatement *base)
{
    Statement *statement = (Statement *)base;
    sqlite3_finalize(statement->prepared);
    tv_arena_clear(&statement->arena);
    g_free(statement->sql);
    g_free(statement);
}

/* A file beside the database: closing a descriptor of the database itself would drop SQLite's own
 * locks. Its last holder may have removed it since we opened it, and then we look again. */
static bool try_lock(TvDatabase *database, uint64_t number, bool *taken, GError **error)
{
    const char *file = sqlite3_db_filename(tv_sqlite_database_handle(database), "main");
    g_autofree char *path = g_strdup_printf("%s-lock-%016" PRIx64, file, number);
    for (*taken = *file == '\0'; !*taken;) {
        int descriptor = open(path, O_RDONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
        if (descriptor < 0)
            return tv_fail_errno(error, "could not create \"%s\"", path);
        if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
            bool is_held = errno == EWOULDBLOCK || tv_fail_errno(error, "could not lock %s", path);
            close(descriptor);
            return is_held;
        }
        struct stat status;
        *taken = fstat(descriptor, &status) == 0 && status.st_nlink > 0;
        Lock lock = {number, descriptor, *taken ? g_steal_pointer(&path) : NULL};
        if (*taken)
            g_array_append_val(((TvSqliteDatabase *)database)->locks, lock);
        else
            close(descriptor);
    }
    return true;
}

static void unlock(TvDatabase *database, uint64_t number)
{
    GArray *locks = ((TvSqliteDatabase *)database)->locks;
    for (unsigned i = locks->len; i-- > 0;)
        if (g_array_index(locks, Lock, i).number == number)
            g_array_remove_index_fast(locks, i);
}

static bool has_table(TvDatabase *database, const char *table, bool *found, GError **error)
{
    TvValue name = tv_text(table);
    int64_t columns = 0;
    bool done = tv_database_query_integer(database, "SELECT count(*) FROM pragma_table_info(?)",
                                          &name, 1, &columns, error);
    *found = columns > 0;
    return done;
}

static char *column_type(TvDatabase *database G_GNUC_UNUSED, TvType type,
                         unsigned key_width G_GNUC_UNUSED)
{
    /* A key of one INTEGER column is the rowid, and needs no index. */
    static const char *const names[TV_UUID + 1] = {
        [TV_NULL] = "", [TV_INTEGER] = "integer", [TV_FLOAT] = "real", [TV_BINARY] = "blob"};
    g_autofree char *name = tv_type_name(type);
    return g_ascii_strup(names[type.kind] != NULL ? names[type.kind] : name, -1);
}

const TvDatabaseDriver tv_sqlite_database_driver = {
    .dialect = TV_DIALECT_SQLITE,
    .abilities = TV_DATABASE_UNDOES_DDL | TV_DATABASE_HOLDS_MISFITS,
    .begin_reading = "BEGIN; SELECT count(*) FROM sqlite_schema",
    .begin_writing = "BEGIN IMMEDIATE",
    .list_tables = "SELECT name FROM sqlite_schema WHERE type = 'table'"
                   " AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'",
    .count_dependents = "SELECT (SELECT count(*) FROM sqlite_schema WHERE type <> 'table'"
                        " AND tbl_name = ?1 COLLATE NOCASE) +"
                        " (SELECT count(*) FROM pragma_table_info(?1)"
                        " WHERE pk > 0 OR dflt_value IS NOT NULL) +"
                        " (SELECT count(*) FROM pragma_foreign_key_list(?1))",
    .open = open_file,
    .close = close_database,
    .execute = execute,
    .prepare = prepare,
    .run = run,
    .free_statement = free_statement,
    .try_lock = try_lock,
    .unlock = unlock,
    .has_table = has_table,
    .column_type = column_type,
    .load = tv_sqlite_load,
    .write = tv_sqlite_write,
    .free_loader = tv_sqlite_free_loader,
};
