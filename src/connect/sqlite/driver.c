#include "connect/sqlite/driver.h"

#include "connect/sqlite/describe.h"
#include "connect/sqlite/rows.h"

typedef struct {
    TvSource source;
    TvSqliteSnapshot *snapshot;
} Source;

static TvSource *sqlite_open(const TvSourceSpec *spec, TvContext *context, GError **error)
{
    Source *file = g_new0(Source, 1);
    tv_source_init(&file->source, &tv_sqlite_driver, spec, context);
    g_autoptr(TvSource) source = &file->source;
    source->dialect = TV_DIALECT_SQLITE;
    file->snapshot = tv_sqlite_snapshot_new(spec->place, context, error);
    if (file->snapshot == NULL || !tv_sqlite_describe(source, file->snapshot, error)) {
        tv_error_prefix(error, "could not open %s", spec->shown);
        return NULL;
    }
    return g_steal_pointer(&source);
}

/* Anything but one statement that gives rows could end the snapshot. */
static sqlite3_stmt *prepare_query(sqlite3 *database, const char *sql, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    g_autoptr(sqlite3_stmt) second = NULL;
    const char *rest = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, &rest) != SQLITE_OK ||
        sqlite3_prepare_v2(database, rest, -1, &second, NULL) != SQLITE_OK) {
        tv_sqlite_fail(database, error);
        return NULL;
    }
    if (second != NULL || sqlite3_column_count(statement) == 0 ||
        !sqlite3_stmt_readonly(statement)) {
        tv_fail(error, TV_ERROR_INPUT, "a query must be one statement that only reads");
        return NULL;
    }
    return g_steal_pointer(&statement);
}

static bool bind_all(sqlite3_stmt *statement, const TvValue *parameters, size_t count,
                     GError **error)
{
    if ((size_t)sqlite3_bind_parameter_count(statement) != count)
        return tv_fail(error, TV_ERROR_INPUT, "it takes %d parameters, not %zu",
                       sqlite3_bind_parameter_count(statement), count);
    for (size_t i = 0; i < count; i++)
        if (!tv_sqlite_bind(statement, (int)i + 1, &parameters[i], error))
            return false;
    return true;
}

static bool sqlite_query(TvSource *source, const char *sql, const TvValue *parameters, size_t count,
                         TvResult *result, GError **error)
{
    TvSqliteSnapshot *snapshot = ((Source *)source)->snapshot;
    TvSqliteReader *reader = tv_sqlite_snapshot_reader(snapshot, 0);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&reader->lock);
    g_autofree char *subject = g_strdup_printf("a query's rows from %s", source->shown);
    g_autoptr(sqlite3_stmt) statement = prepare_query(reader->database, sql, error);
    if (statement == NULL || !bind_all(statement, parameters, count, error))
        return tv_error_prefix(error, "could not query %s", source->shown);

    TvTable *shape = tv_table_new("query");
    tv_sqlite_describe_result(statement, shape);
    g_autofree TvSqliteCell *cells = g_new0(TvSqliteCell, shape->column_count);
    for (unsigned i = 0; i < shape->column_count; i++)
        cells[i].kind = shape->columns[i].type.kind;
    TvSqliteRowsSpec spec = {snapshot, reader, cells, shape->column_count, false, subject};
    *result = (TvResult){shape, tv_sqlite_rows_new(g_steal_pointer(&statement), &spec)};
    return true;
}

static bool sqlite_join_key(TvSource *source, const TvColumn *column G_GNUC_UNUSED,
                            const TvColumn *compare_as, TvValue *value, TvArena *arena,
                            GError **error)
{
    TvSqliteSnapshot *snapshot = ((Source *)source)->snapshot;
    TvSqliteReader *reader = tv_sqlite_snapshot_reader(snapshot, 0);
    TvSqliteCell cell = tv_sqlite_join_cell(compare_as);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&reader->lock);
    g_autoptr(sqlite3_stmt) statement = tv_sqlite_prepare(reader->database, "SELECT ?", error);
    if (statement == NULL || !bind_all(statement, value, 1, error))
        return false;
    TvSqliteRowsSpec spec = {snapshot, reader, &cell, 1, false, source->shown};
    g_auto(TvResult) result = {.rows = tv_sqlite_rows_new(g_steal_pointer(&statement), &spec)};
    g_clear_pointer(&locked, g_mutex_locker_free);
    return tv_result_first_value(&result, arena, value, error);
}

static void sqlite_close(TvSource *source)
{
    Source *file = (Source *)source;
    g_clear_pointer(&file->snapshot, tv_sqlite_snapshot_free);
    g_free(file);
}

const TvDriver tv_sqlite_driver = {
    .scheme = "sqlite",
    .abilities = TV_CAN_SPLIT_SCANS | TV_CAN_QUERY,
    .open = sqlite_open,
    .query = sqlite_query,
    .join_key = sqlite_join_key,
    .close = sqlite_close,
};
