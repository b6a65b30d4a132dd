#include "model/catalog.h"

TvColumns tv_columns_copy(const unsigned *at, unsigned count)
{
    return (TvColumns){g_memdup2(at, count * sizeof *at), count};
}

void tv_columns_add(TvColumns *columns, unsigned column)
{
    columns->at = g_renew(unsigned, columns->at, columns->count + 1);
    columns->at[columns->count++] = column;
}

bool tv_columns_contain(TvColumns columns, unsigned column)
{
    for (unsigned i = 0; i < columns.count; i++)
        if (columns.at[i] == column)
            return true;
    return false;
}

void tv_columns_clear(TvColumns *columns)
{
    g_free(columns->at);
    *columns = (TvColumns){0};
}

static void free_link(void *data)
{
    TvLink *link = data;
    tv_columns_clear(&link->columns);
    tv_columns_clear(&link->target_columns);
    g_free(link);
}

TvTable *tv_table_new(const char *name)
{
    TvTable *table = g_new0(TvTable, 1);
    table->name = g_strdup(name);
    table->unique_keys = g_array_new(FALSE, FALSE, sizeof(TvColumns));
    g_array_set_clear_func(table->unique_keys, (GDestroyNotify)tv_columns_clear);
    table->links = g_ptr_array_new_with_free_func(free_link);
    table->referrers = g_ptr_array_new();
    return table;
}

void tv_table_free(TvTable *table)
{
    if (table->reader.free_state != NULL)
        table->reader.free_state(table->reader.state);
    for (unsigned i = 0; i < table->column_count; i++) {
        g_free(table->columns[i].name);
        g_free(table->columns[i].declared_type);
        g_free(table->columns[i].collation);
    }
    g_free(table->columns);
    tv_columns_clear(&table->key);
    g_array_unref(table->unique_keys);
    g_ptr_array_unref(table->links);
    g_ptr_array_unref(table->referrers);
    g_clear_error(&table->fault);
    g_free(table->sql_name);
    g_free(table->name);
    g_free(table);
}

TvColumn *tv_table_add_column(TvTable *table, const char *name, TvType type)
{
    table->columns = g_renew(TvColumn, table->columns, table->column_count + 1);
    TvColumn *column = &table->columns[table->column_count++];
    *column = (TvColumn){.name = g_strdup(name), .type = type};
    return column;
}

static bool link_has_pairs(const TvLink *link, TvColumns columns, TvColumns target_columns)
{
    unsigned found = 0;
    for (unsigned i = 0; i < columns.count; i++)
        for (unsigned j = 0; j < link->columns.count; j++)
            found += link->columns.at[j] == columns.at[i] &&
                     link->target_columns.at[j] == target_columns.at[i];
    return found == columns.count && found == link->columns.count;
}

TvLink *tv_table_add_link(TvTable *table, TvColumns columns, TvTable *target,
                          TvColumns target_columns)
{
    for (unsigned i = 0; i < table->links->len; i++) {
        TvLink *known = table->links->pdata[i];
        if (known->target == target && link_has_pairs(known, columns, target_columns))
            return known;
    }
    TvLink *link = g_new0(TvLink, 1);
    link->table = table;
    link->columns = tv_columns_copy(columns.at, columns.count);
    link->target = target;
    link->target_columns = tv_columns_copy(target_columns.at, target_columns.count);
    g_ptr_array_add(table->links, link);
    g_ptr_array_add(target->referrers, link);
    return link;
}

static bool covers(TvColumns columns, TvColumns key)
{
    for (unsigned i = 0; i < key.count; i++)
        if (!tv_columns_contain(columns, key.at[i]))
            return false;
    return key.count > 0;
}

bool tv_table_is_unique(const TvTable *table, TvColumns columns)
{
    for (unsigned i = 0; i < table->unique_keys->len; i++)
        if (covers(columns, g_array_index(table->unique_keys, TvColumns, i)))
            return true;
    return covers(columns, table->key);
}

char *tv_table_column_names(const TvTable *table, TvColumns columns)
{
    GString *names = g_string_new(NULL);
    for (unsigned i = 0; i < columns.count; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "",
                               table->columns[columns.at[i]].name);
    return g_string_free(names, FALSE);
}

bool tv_table_check_readable(const TvTable *table, GError **error)
{
    if (table->fault != NULL)
        g_propagate_error(error, g_error_copy(table->fault));
    return table->fault == NULL;
}

TvScan *tv_table_scan(const TvTable *table, const TvScanRequest *request, GError **error)
{
    if (!tv_table_check_readable(table, error))
        return NULL;
    if (request != NULL)
        return table->reader.scan(table, table->reader.state, request, error);
    g_autofree TvScanColumn *columns = g_new0(TvScanColumn, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        columns[i].column = i;
    return tv_table_scan(table, &(TvScanRequest){columns, table->column_count}, error);
}
