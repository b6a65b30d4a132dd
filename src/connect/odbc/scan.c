#include "connect/odbc/source.h"

#include "connect/held_rows.h"

typedef struct {
    TvScan scan;
    const TvTable *table;
    char *sql;
    TvOdbcCell *cells;
    size_t width;
} Scan;

static TvStream *scan_open(TvScan *base, size_t part G_GNUC_UNUSED, unsigned worker G_GNUC_UNUSED,
                           GError **error)
{
    const Scan *scan = (Scan *)base;
    TvOdbcSource *source = (TvOdbcSource *)scan->table->source;
    TvContext *context = source->source.context;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) turn = g_mutex_locker_new(&source->turn);
    TvStream *rows = tv_odbc_select(source, scan->sql, scan->cells, scan->width, error);
    if (rows != NULL && source->one_result_at_a_time && context->threads > 1)
        rows = tv_hold_rows(rows, context, error);
    if (rows == NULL)
        tv_error_prefix(error, "could not read table \"%s\"", scan->table->name);
    return rows;
}

static void scan_free(TvScan *base)
{
    Scan *scan = (Scan *)base;
    g_free(scan->sql);
    g_free(scan->cells);
    g_free(scan);
}

static void append_column(const TvOdbcSource *source, GString *sql, const char *name,
                          const char *pattern)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    tv_odbc_append_name(source, quoted, name);
    g_auto(GStrv) around = g_strsplit(pattern != NULL ? pattern : "@", "@", -1);
    g_autofree char *read = g_strjoinv(quoted->str, around);
    g_string_append(sql, read);
}

/* In the order of the primary key, where there is one, so that two scans agree. */
TvScan *tv_odbc_scan(const TvTable *table, void *cells, const TvScanRequest *request,
                     GError **error G_GNUC_UNUSED)
{
    const TvOdbcSource *source = (TvOdbcSource *)table->source;
    Scan scan = {{1, scan_open, scan_free},
                 table,
                 .cells = g_new(TvOdbcCell, request->count),
                 .width = request->count};
    GString *sql = g_string_new("SELECT ");
    for (size_t i = 0; i < request->count; i++) {
        unsigned column = request->columns[i].column;
        scan.cells[i] = g_array_index((GArray *)cells, TvOdbcCell, column);
        append_column(source, g_string_append(sql, i > 0 ? ", " : ""), table->columns[column].name,
                      scan.cells[i].spell);
    }
    const char *own_rows = table->is_view ? NULL : source->quirks->own_rows;
    g_string_append_printf(sql, " FROM %s%s t", own_rows ? own_rows : "", table->sql_name);
    for (unsigned i = 0; i < table->key.count; i++)
        tv_odbc_append_name(source, g_string_append(sql, i > 0 ? ", t." : " ORDER BY t."),
                            table->columns[table->key.at[i]].name);
    scan.sql = g_string_free(sql, FALSE);
    return g_memdup2(&scan, sizeof scan);
}
