#include "sql/key_query.h"

#include "sql/quote.h"

/* An integer means the same to every database, whatever its collations. */
static bool can_ask(const TvTable *table, const TvScanRequest *request, unsigned column)
{
    for (size_t i = 0; i < request->count; i++)
        if (request->columns[i].compare_as != NULL)
            return false;
    return table->source != NULL && (table->source->driver->abilities & TV_CAN_QUERY) &&
           !table->is_overlaid && table->fault == NULL &&
           table->columns[column].type.kind == TV_INTEGER;
}

static GString *start_query(const TvTable *table, const TvScanRequest *request)
{
    TvDialect dialect = table->source->dialect;
    GString *sql = g_string_new("SELECT ");
    for (size_t i = 0; i < request->count; i++)
        tv_sql_append_name(g_string_append(sql, i > 0 ? ", " : ""), dialect,
                           table->columns[request->columns[i].column].name);
    g_string_append_printf(sql, " FROM %s WHERE ", table->sql_name);
    if (dialect != TV_DIALECT_POSTGRESQL || table->is_view)
        return sql;
    /* As in a scan, partitions count, but tables that only inherit do not. */
    TvValue name = tv_text(table->sql_name);
    g_string_append(sql, "(pg_catalog.pg_partition_root(tableoid) IS NOT NULL OR tableoid = ");
    tv_sql_append_value(sql, dialect, &name);
    return g_string_append(sql, "::regclass) AND ");
}

bool tv_table_query_keys(const TvTable *table, const TvScanRequest *request, unsigned column,
                         const int64_t *keys, size_t count, TvResult *result, GError **error)
{
    if (!can_ask(table, request, column))
        return true;
    g_autoptr(GString) sql = start_query(table, request);
    tv_sql_append_name(sql, table->source->dialect, table->columns[column].name);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(sql, "%s%" G_GINT64_FORMAT, i > 0 ? "," : " IN (", keys[i]);
    g_string_append_c(sql, ')');
    if (!table->source->driver->query(table->source, sql->str, NULL, 0, result, error))
        return false;
    for (size_t i = 0; result->shape != NULL && i < request->count; i++)
        if (result->shape->columns[i].type.kind !=
            table->columns[request->columns[i].column].type.kind)
            tv_result_clear(result);
    return true;
}
