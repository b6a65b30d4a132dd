#include "connect/sqlite/measure.h"

#include "base/hash.h"
#include "model/value_text.h"
#include "sql/quote.h"

enum { SMALL_SPAN = 16384, PROBES = 32, SAMPLE_ROWS = 64, SAMPLE_BYTES = 1 << 20 };

static bool read_rowid_range(sqlite3 *database, const TvTable *table, TvSqliteTable *stored)
{
    g_autofree char *sql =
        g_strdup_printf("SELECT (SELECT min(%s) FROM %s), (SELECT max(%s) FROM %s)",
                        stored->leading, table->sql_name, stored->leading, table->sql_name);
    g_autoptr(sqlite3_stmt) range = tv_sqlite_prepare(database, sql, NULL);
    if (sqlite3_step(range) != SQLITE_ROW)
        return false;
    stored->first_rowid = sqlite3_column_int64(range, 0);
    stored->last_rowid = sqlite3_column_int64(range, 1);
    return true;
}

/* Counting reads every page, so where scattered rowids are mostly in use, trust their range. */
static void estimate_from_rowids(sqlite3 *database, TvTable *table, TvSqliteTable *stored)
{
    uint64_t span = (uint64_t)stored->last_rowid - (uint64_t)stored->first_rowid;
    if (span < SMALL_SPAN)
        return;
    g_autofree char *sql =
        g_strdup_printf("SELECT 1 FROM %s WHERE %s = ?", table->sql_name, stored->leading);
    g_autoptr(sqlite3_stmt) probe = tv_sqlite_prepare(database, sql, NULL);
    unsigned found = 0;
    for (uint64_t i = 1; probe != NULL && i <= PROBES; i++, sqlite3_reset(probe)) {
        sqlite3_bind_int64(probe, 1,
                           (int64_t)((uint64_t)stored->first_rowid + tv_hash_integer(i) % span));
        found += sqlite3_step(probe) == SQLITE_ROW;
    }
    stored->is_dense = found >= PROBES / 2 && span < UINT64_C(1) << 40;
    if (stored->is_dense)
        table->estimated_rows = (span + 1) * found / PROBES;
}

static uint64_t row_size(sqlite3_stmt *row)
{
    uint64_t size = 0;
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        int class = sqlite3_column_type(row, i);
        bool has_bytes = class == SQLITE_TEXT || class == SQLITE_BLOB;
        size += has_bytes ? (uint64_t)sqlite3_column_bytes(row, i) + 1 : sizeof(int64_t);
    }
    return size;
}

static uint64_t sample_row_size(sqlite3 *database, const TvTable *table)
{
    g_autofree char *sql = g_strconcat("SELECT * FROM ", table->sql_name, NULL);
    g_autoptr(sqlite3_stmt) sample = tv_sqlite_prepare(database, sql, NULL);
    uint64_t rows = 0;
    uint64_t bytes = 0;
    for (; rows < SAMPLE_ROWS && bytes < SAMPLE_BYTES && sqlite3_step(sample) == SQLITE_ROW; rows++)
        bytes += row_size(sample);
    return bytes / MAX(rows, 1);
}

void tv_sqlite_measure(sqlite3 *database, TvTable *table, TvSqliteTable *stored)
{
    if (stored->has_rowid && stored->leading != NULL && read_rowid_range(database, table, stored))
        estimate_from_rowids(database, table, stored);
    if (!stored->is_dense) {
        /* An index may need a collation that only its application has. */
        g_autofree char *sql =
            g_strdup_printf("SELECT count(*) FROM %s NOT INDEXED", table->sql_name);
        int64_t count = 0;
        tv_sqlite_read_integer(database, sql, &count, NULL);
        table->estimated_rows = (uint64_t)count;
    }
    /* One long value in the sample must not be taken for the size of every row. A number counts
     * as 8 bytes, and may be stored in one. */
    int64_t file_size = INT64_MAX / 2;
    tv_sqlite_read_integer(database,
                           "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
                           &file_size, NULL);
    uint64_t most = (uint64_t)file_size + table->estimated_rows * table->column_count * 8;
    uint64_t sampled = table->estimated_rows * sample_row_size(database, table);
    table->estimated_bytes = MIN(sampled, most);
}

TvKind tv_sqlite_timestamp_kind(sqlite3 *database, const char *table, const char *column,
                                TvKind declared)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    tv_sql_append_name(sql, TV_DIALECT_SQLITE, column);
    tv_sql_append_name(g_string_append(sql, " FROM "), TV_DIALECT_SQLITE, table);
    g_string_append(sql, " NOT INDEXED LIMIT 4096");
    g_autoptr(sqlite3_stmt) sample = tv_sqlite_prepare(database, sql->str, NULL);
    while (sqlite3_step(sample) == SQLITE_ROW) {
        const char *text = (const char *)sqlite3_column_text(sample, 0);
        int64_t micros = 0;
        bool zoned = false;
        if (text != NULL && tv_read_timestamp(text, strlen(text), &micros, &zoned))
            return zoned ? TV_TIMESTAMPTZ : TV_TIMESTAMP;
    }
    return declared;
}
