#include "sql/key_query.h"

#include "model/value_text.h"
#include "sql/quote.h"

/* Whether the database takes any value of the column's kind as one of its own type. */
static bool takes_literals(const TvColumn *column, TvDialect dialect)
{
    const char *type = column->declared_type != NULL ? column->declared_type : "";
    if (column->is_declared || column->type.kind != TV_TEXT)
        return !column->is_declared &&
               (column->type.kind == TV_INTEGER ||
                (column->type.kind == TV_UUID && dialect == TV_DIALECT_POSTGRESQL));
    if (dialect == TV_DIALECT_MYSQL)
        return column->collation != NULL && g_str_has_prefix(column->collation, "utf8mb4");
    return column->collation == NULL &&
           (dialect == TV_DIALECT_SQLITE || strcmp(type, "text") == 0 ||
            g_str_has_prefix(type, "character varying"));
}

static bool can_ask(const TvTable *table, const TvScanRequest *request, unsigned column)
{
    for (size_t i = 0; i < request->count; i++)
        if (request->columns[i].compare_as != NULL)
            return false;
    return table->source != NULL && (table->source->driver->abilities & TV_CAN_QUERY) &&
           !table->is_overlaid && table->fault == NULL &&
           takes_literals(&table->columns[column], table->source->dialect);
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
                         const TvValue *keys, size_t count, TvResult *result, GError **error)
{
    if (!can_ask(table, request, column))
        return true;
    g_autoptr(GString) sql = start_query(table, request);
    tv_sql_append_name(sql, table->source->dialect, table->columns[column].name);
    for (size_t i = 0; i < count; i++) {
        if (keys[i].kind != table->columns[column].type.kind ||
            (keys[i].kind == TV_TEXT && !tv_is_utf8(keys[i].bytes, keys[i].length)))
            return true;
        tv_sql_append_value(g_string_append(sql, i > 0 ? "," : " IN ("), table->source->dialect,
                            &keys[i]);
    }
    g_string_append_c(sql, ')');
    if (!table->source->driver->query(table->source, sql->str, NULL, 0, result, error))
        return false;
    for (size_t i = 0; result->shape != NULL && i < request->count; i++)
        if (result->shape->columns[i].type.kind !=
            table->columns[request->columns[i].column].type.kind)
            tv_result_clear(result);
    return true;
}
