#include "connect/sqlite/scan.h"

#include "connect/sqlite/rows.h"

enum { MOST_PART_ROWS = 16384, PART_BYTES = 4 << 20 };

/* Where a part begins, in the order of the table's leading column. */
typedef struct {
    sqlite3_value *value; /* owned; NULL where `rowid` stands for it */
    int64_t rowid;
} Start;

typedef struct {
    TvScan scan;
    const TvSqliteTable *stored;
    char *sql;      /* for a part that has a start and an end */
    char *last_sql; /* for the last or only part */
    char *subject;
    TvSqliteCell *cells;
    size_t width;
    bool pushed;
    GArray *starts; /* Start; empty where the table is read whole */
} Scan;

static void clear_start(void *start)
{
    sqlite3_value_free(((Start *)start)->value);
}

static void bind_start(sqlite3_stmt *statement, int position, const Scan *scan, size_t part)
{
    if (part >= scan->starts->len)
        return;
    const Start *start = &g_array_index(scan->starts, Start, part);
    if (start->value != NULL)
        sqlite3_bind_value(statement, position, start->value);
    else
        sqlite3_bind_int64(statement, position, start->rowid);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    TvSqliteReader *reader = tv_sqlite_snapshot_reader(scan->stored->snapshot, worker);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&reader->lock);
    reader->can_push = reader->can_push || tv_sqlite_allow_pushing(reader->database, error);
    const char *sql = part + 1 < base->parts ? scan->sql : scan->last_sql;
    sqlite3_stmt *statement =
        reader->can_push ? tv_sqlite_prepare(reader->database, sql, error) : NULL;
    if (statement == NULL) {
        tv_error_prefix(error, "could not read %s", scan->subject);
        return NULL;
    }
    bind_start(statement, 1, scan, part);
    bind_start(statement, 2, scan, part + 1);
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
    g_free(scan->last_sql);
    g_free(scan);
}

static void split_evenly(Scan *scan, uint64_t part_rows)
{
    uint64_t first = (uint64_t)scan->stored->first_rowid;
    uint64_t span = (uint64_t)scan->stored->last_rowid - first;
    for (uint64_t part = 0; part <= span / part_rows; part++) {
        Start start = {.rowid = (int64_t)(first + part * part_rows)};
        g_array_append_val(scan->starts, start);
    }
}

/* Each step starts at the last boundary, so the table is walked once. */
static bool split_by_walking(Scan *scan, const TvTable *table, uint64_t part_rows, GError **error)
{
    const char *leading = scan->stored->leading;
    TvSqliteReader *reader = tv_sqlite_snapshot_reader(scan->stored->snapshot, 0);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&reader->lock);
    g_autofree char *least = g_strdup_printf("SELECT min(%s) FROM %s", leading, table->sql_name);
    g_autofree char *later =
        g_strdup_printf("SELECT %s FROM %s %s WHERE %s > ? LIMIT 1 OFFSET %" G_GUINT64_FORMAT,
                        leading, table->sql_name, scan->stored->access, leading, part_rows - 1);
    g_autoptr(sqlite3_stmt) first = tv_sqlite_prepare(reader->database, least, error);
    g_autoptr(sqlite3_stmt) next = first ? tv_sqlite_prepare(reader->database, later, error) : NULL;
    bool failed = next == NULL;
    for (sqlite3_stmt *row = first; !failed && tv_sqlite_step(row, &failed, error); row = next) {
        Start start = {.value = sqlite3_value_dup(sqlite3_column_value(row, 0))};
        g_array_append_val(scan->starts, start);
        sqlite3_reset(next);
        sqlite3_bind_value(next, 1, start.value);
    }
    return !failed;
}

static bool split(Scan *scan, const TvTable *table, GError **error)
{
    uint64_t row_bytes = table->estimated_bytes / MAX(table->estimated_rows, 1);
    uint64_t part_rows = CLAMP(PART_BYTES / MAX(row_bytes, 1), 1, MOST_PART_ROWS);
    if (scan->stored->leading == NULL || table->estimated_rows <= part_rows)
        return true;
    if (!scan->stored->is_dense)
        return split_by_walking(scan, table, part_rows, error);
    split_evenly(scan, part_rows);
    return true;
}

static char *write_select(const Scan *scan, const TvTable *table, const TvScanRequest *request,
                          bool has_end)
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
        g_string_append_printf(sql, " AND %s >= ?", stored->leading);
    if (scan->starts->len > 0 && has_end)
        g_string_append_printf(sql, " AND %s < ?", stored->leading);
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
        .starts = g_array_new(FALSE, FALSE, sizeof(Start)),
    };
    g_array_set_clear_func(scan->starts, clear_start);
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
    scan->sql = write_select(scan, table, request, true);
    scan->last_sql = write_select(scan, table, request, false);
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
