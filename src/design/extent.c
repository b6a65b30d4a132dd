#include "design/extent.h"

#include "sql/quote.h"

bool tv_extent_can_be_asked(const TvTable *table)
{
    return table->source != NULL && table->sql_name != NULL && !table->is_overlaid &&
           table->source->driver->abilities & TV_CAN_QUERY &&
           table->source->dialect != TV_DIALECT_SQLITE;
}

/* Other kinds have a bounded size, and count as 0. */
static void append_length(GString *sql, TvDialect dialect, const TvColumn *column)
{
    TvKind kind = column->type.kind;
    if (kind != TV_TEXT && kind != TV_JSON && kind != TV_BINARY) {
        g_string_append(sql, "0");
        return;
    }
    g_autofree char *name = tv_sql_quote_name(dialect, column->name);
    g_string_append(sql, "coalesce(octet_length(");
    if (kind == TV_BINARY && dialect == TV_DIALECT_MYSQL)
        g_string_append(sql, name);
    else if (dialect == TV_DIALECT_MYSQL)
        g_string_append_printf(sql, "convert(%s using utf8mb4)", name);
    else
        g_string_append_printf(sql, "%s::%s", name, kind == TV_BINARY ? "bytea" : "text");
    g_string_append(sql, "), 0)");
    if (kind == TV_JSON)
        g_string_append_printf(sql, " * %d.0", TV_MOST_JSON_GROWTH);
}

static char *extent_query(const TvTable *table)
{
    TvDialect dialect = table->source->dialect;
    const char *integer = dialect == TV_DIALECT_MYSQL ? "signed" : "bigint";
    GString *sql = g_string_new("SELECT count(*), cast(coalesce(max(0.0");
    for (unsigned i = 0; i < table->column_count; i++)
        append_length(g_string_append(sql, " + "), dialect, &table->columns[i]);
    for (unsigned i = 0; i < table->column_count; i++) {
        g_string_append_printf(sql, "), 0) AS %s), cast(coalesce(sum(", integer);
        append_length(sql, dialect, &table->columns[i]);
    }
    g_string_append_printf(sql, "), 0) AS %s) FROM %s", integer, table->sql_name);
    return g_string_free(sql, FALSE);
}

bool tv_extent_ask(const TvTable *table, TvExtent *extent, GError **error)
{
    g_autofree char *sql = extent_query(table);
    g_auto(TvResult) result = {0};
    if (!table->source->driver->query(table->source, sql, NULL, 0, &result, error))
        return false;
    for (TvBatch batch = {0}; tv_stream_next(result.rows, &batch, error);) {
        if (batch.rows == 0)
            return true;
        extent->rows = (double)batch.values[0].integer;
        extent->most_length = (double)batch.values[1].integer;
        for (unsigned i = 0; i < table->column_count; i++)
            extent->lengths[i] = (double)batch.values[2 + i].integer;
    }
    return false;
}
