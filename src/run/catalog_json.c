#include "run/catalog_json.h"

json_t *tv_column_names_json(const TvTable *table, TvColumns columns)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < columns.count; i++)
        json_array_append_new(names, tv_json_text(table->columns[columns.at[i]].name));
    return names;
}

json_t *tv_typed_name_json(const char *name, TvType type)
{
    g_autofree char *type_name = tv_type_name(type);
    return json_pack("{soss}", "name", tv_json_text(name), "type", type_name);
}

json_t *tv_columns_json(const TvTable *table)
{
    json_t *columns = json_array();
    for (unsigned i = 0; i < table->column_count; i++)
        json_array_append_new(columns,
                              tv_typed_name_json(table->columns[i].name, table->columns[i].type));
    return columns;
}
