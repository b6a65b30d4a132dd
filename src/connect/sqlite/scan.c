#include "connect/sqlite/scan.h"

#include "connect/sqlite/rows.h"

enum { MOST_PART_ROWS = 16384, PART_BYTES = 4 << 20 };

typedef struct {
    TvScan scan;
    const TvSqliteTable *stored;
    char *sql;
    char *subject;
    TvSqliteCell *cells;
    size_t width;
    bool pushed;
    GArray *starts; /* int64_t: each part's first rowid; empty where the table is read whole */
} Scan;

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    TvSqliteReader *reader = tv_sqlite_snapshot_reader(scan->stored->snapshot, worker);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&reader->lock);
    reader->can_push = reader->can_push || tv_sqlite_allow_pushing(reader->database, error);
    sqlite3_stmt *statement =
        reader->can_push ? tv_sqlite_prepare(reader->database, scan->sql, error) : NULL;
    if (statement == NULL) {
        tv_error_prefix(error, "could not read %s", scan->subject);
        return NULL;
    }
    if (scan->starts->len > 0) {
        const int64_t *start = &g_array_index(scan->starts, int64_t, part);
        sqlite3_bind_int64(statement, 1, start[0]);
        sqlite3_bind_int64(statement, 2, part + 1 < base->parts ? start[1] - 1 : INT64_MAX);
    }
    return tv_sqlite_rows_new(statement,
                              &(TvSqliteRowsSpec){scan->stored->snapshot, reader, scan->cells,
                                                  scan->width, scan->pushed, scan->subject});
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    g_array_unref(scan->starts);
    g_free(scan->cells);
    g_free(scan->subject);
    g_free(scan->sql);
    g_free(scan);
}

static void split_evenly(Scan *scan, uint64_t part_rows)
{
    uint64_t first = (uint64_t)scan->stored->first_rowid;
    uint64_t span = (uint64_t)scan->stored->last_rowid - first;
    for (uint64_t part = 0; part <= span / part_rows; part++) {
        int64_t start = (int64_t)(first + part * part_rows);
        g_array_append_val(scan->starts, start);
    }
}

/* Each step starts at the last boundary, so the table is walked once. */
static bool split_by_walking(Scan *scan, const TvTable *table, uint64_t part_rows, GError **error)
{
    const char *rowid = scan->stored->rowid;
    TvSqliteReader *reader = tv_sqlite_snapshot_reader(scan->stored->snapshot, 0);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&reader->lock);
    g_autofree char *sql =
        g_strdup_printf("SELECT %s FROM %s NOT INDEXED WHERE %s >= ? LIMIT 1 OFFSET ?", rowid,
                        table->sql_name, rowid);
    g_autoptr(sqlite3_stmt) walk = tv_sqlite_prepare(reader->database, sql, error);
    bool failed = walk == NULL;
    for (int64_t start = scan->stored->first_rowid; !failed; sqlite3_reset(walk)) {
        g_array_append_val(scan->starts, start);
        sqlite3_bind_int64(walk, 1, start);
        sqlite3_bind_int64(walk, 2, (int64_t)part_rows);
        if (!tv_sqlite_step(walk, &failed, error))
            break;
        start = sqlite3_column_int64(walk, 0);
    }
    return !failed;
}

static bool split(Scan *scan, const TvTable *table, GError **error)
{
    uint64_t row_bytes = table->estimated_bytes / MAX(table->estimated_rows, 1);
    uint64_t part_rows = CLAMP(PART_BYTES / MAX(row_bytes, 1), 1, MOST_PART_ROWS);
    if (scan->stored->rowid == NULL || table->estimated_rows <= part_rows)
        return true;
    if (!scan->stored->is_dense)
        return split_by_walking(scan, table, part_rows, error);
    split_evenly(scan, part_rows);
    return true;
}

static char *write_select(const Scan *scan, const TvTable *table, const TvScanRequest *request)
{
    const TvSqliteTable *stored = scan->stored;
    g_autoptr(GString) columns = g_string_new(NULL);
    for (size_t i = 0; i < request->count; i++)
        g_string_append_printf(columns, "%s%s", i > 0 ? ", " : "",
                               (char *)stored->columns->pdata[request->columns[i].column]);
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "SELECT %s FROM %s %s WHERE 1", scan->pushed ? "1" : columns->str,
                    table->sql_name, stored->access ? stored->access : "");
    if (scan->starts->len > 0)
        g_string_append_printf(sql, " AND %s BETWEEN ? AND ?", stored->rowid);
    if (scan->pushed)
        g_string_append_printf(sql, " AND " TV_SQLITE_PUSH "(%s)", columns->str);
    return g_string_free(sql, FALSE);
}

static TvScan *scan_table(const TvTable *table, void *state, const TvScanRequest *request,
                          GError **error)
{
    const TvSqliteTable *stored = state;
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){
        .scan = {1, scan_open, scan_free},
        .stored = stored,
        .subject = g_strdup_printf("table \"%s\" of %s", table->name, table->source->shown),
        .cells = g_new(TvSqliteCell, request->count),
        .width = request->count,
        .pushed = stored->access != NULL && request->count <= TV_SQLITE_MOST_PUSHED,
        .starts = g_array_new(FALSE, FALSE, sizeof(int64_t)),
    };
    g_autoptr(TvScan) owned = &scan->scan;
    for (size_t i = 0; i < request->count; i++) {
        TvScanColumn wanted = request->columns[i];
        scan->cells[i] = wanted.compare_as
                             ? tv_sqlite_join_cell(wanted.compare_as)
                             : (TvSqliteCell){.kind = table->columns[wanted.column].type.kind};
    }
    if (!split(scan, table, error)) {
        tv_error_prefix(error, "could not read %s", scan->subject);
        return NULL;
    }
    scan->scan.parts = MAX(scan->starts->len, 1);
    scan->sql = write_select(scan, table, request);
    return g_steal_pointer(&owned);
}

static void table_free(void *state)
{
    TvSqliteTable *stored = state;
    g_ptr_array_unref(stored->columns);
    g_free(stored->access);
    g_free(stored);
}

TvSqliteTable *tv_sqlite_table_attach(TvTable *table, TvSqliteSnapshot *snapshot)
{
    TvSqliteTable *stored = g_new0(TvSqliteTable, 1);
    stored->snapshot = snapshot;
    stored->columns = g_ptr_array_new_with_free_func(g_free);
    table->reader = (TvReader){scan_table, stored, table_free};
    return stored;
}
