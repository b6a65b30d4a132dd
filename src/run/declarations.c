#include "run/declarations.h"

#include "connect/retype.h"

static TvTable *find_own_table(const TvSource *source, const char *name, GError **error)
{
    return tv_catalog_find_table(&(TvCatalog){.tables = source->tables}, name, error);
}

/* Both a table's name and a column's may hold a dot, so each dot is tried, the last first. */
static bool declare_type(const TvPair *pair, const TvSource *source, GError **error)
{
    const char *name = pair->name.text;
    TvType type = {0};
    tv_type_parse(pair->value.text, &type);
    g_autoptr(GError) first = NULL;
    for (const char *dot = strrchr(name, '.'); dot != NULL;
         dot = g_strrstr_len(name, dot - name, ".")) {
        GError **cause = first == NULL ? &first : NULL;
        g_autofree char *table_name = g_strndup(name, (size_t)(dot - name));
        TvTable *table = find_own_table(source, table_name, cause);
        int column = table != NULL ? tv_table_find_column(table, dot + 1, cause) : -1;
        if (column >= 0) {
            tv_table_retype(table, (unsigned)column, type);
            table->columns[column].is_declared = true;
            return true;
        }
    }
    g_propagate_error(error, g_steal_pointer(&first));
    return tv_error_locate(error, pair->name.at);
}

static bool find_columns(const TvTable *table, const GArray *names, TvColumns *columns,
                         GError **error)
{
    for (unsigned i = 0; i < names->len; i++) {
        const TvWord *name = &g_array_index(names, TvWord, i);
        int column = tv_table_find_column(table, name->text, error);
        if (column < 0)
            return tv_error_locate(error, name->at);
        if (tv_columns_contain(*columns, (unsigned)column))
            return tv_fail_at(error, name->at, "the column \"%s\" is named twice", name->text);
        tv_columns_add(columns, (unsigned)column);
    }
    return true;
}

static bool declare_key(const TvNamedColumns *named, const TvSource *source, GError **error)
{
    TvTable *table = find_own_table(source, named->table.text, error);
    g_auto(TvColumns) key = {0};
    if (table == NULL || !find_columns(table, named->columns, &key, error))
        return tv_error_locate(error, named->table.at);
    bool is_same = key.count == table->key.count;
    for (unsigned i = 0; is_same && i < key.count; i++)
        is_same = key.at[i] == table->key.at[i];
    if (is_same)
        return true;
    if (table->key_enforced && table->key.count > 0)
        g_array_append_val(table->unique_keys, table->key);
    else
        tv_columns_clear(&table->key);
    table->key = tv_columns_copy(key.at, key.count);
    table->key_enforced = false;
    return true;
}

bool tv_declare_columns(const TvProjectSource *declared, TvSource *source, GError **error)
{
    for (unsigned i = 0; i < declared->types->len; i++)
        if (!declare_type(&g_array_index(declared->types, TvPair, i), source, error))
            return false;
    for (unsigned i = 0; i < declared->keys->len; i++)
        if (!declare_key(&g_array_index(declared->keys, TvNamedColumns, i), source, error))
            return false;
    for (unsigned i = 0; i < declared->no_link->len; i++)
        g_ptr_array_add(source->no_link,
                        g_strdup(g_array_index(declared->no_link, TvWord, i).text));
    return true;
}

bool tv_declares_foreign_link(const TvProjectSource *declared, const TvSource *source)
{
    for (unsigned i = 0; i < declared->links->len; i++) {
        const TvNamedLink *link = &g_array_index(declared->links, TvNamedLink, i);
        if (!find_own_table(source, link->from.table.text, NULL) ||
            !find_own_table(source, link->to.table.text, NULL))
            return true;
    }
    return false;
}

static TvTable *find_end(const TvNamedColumns *named, const TvSource *source,
                         const TvCatalog *catalog, TvColumns *columns, GError **error)
{
    TvTable *table = find_own_table(source, named->table.text, NULL);
    if (table == NULL)
        table = tv_catalog_find_table(catalog, named->table.text, error);
    if (table == NULL || !find_columns(table, named->columns, columns, error))
        return NULL;
    if (columns->count == 0)
        *columns = tv_columns_copy(table->key.at, table->key.count);
    return table;
}

static bool declare_link(const TvNamedLink *named, const TvSource *source, const TvCatalog *catalog,
                         GError **error)
{
    g_auto(TvColumns) columns = {0};
    g_auto(TvColumns) target_columns = {0};
    TvTable *table = find_end(&named->from, source, catalog, &columns, error);
    TvTable *target = table ? find_end(&named->to, source, catalog, &target_columns, error) : NULL;
    if (target == NULL)
        return tv_error_locate(error, named->from.table.at);
    if (columns.count != target_columns.count) {
        tv_fail_at(error, named->from.table.at,
                   "the link from \"%s\" to \"%s\" has %u columns on one side and %u on the other",
                   table->name, target->name, columns.count, target_columns.count);
        return tv_error_hint(error, "name the same number of columns on both sides");
    }
    tv_table_add_link(table, columns, target, target_columns);
    return true;
}

static bool is_dataset(const TvProject *project, const TvSource *source, const char *name)
{
    const TvYaml *transforms = tv_project_section(project, "transforms");
    for (unsigned i = 0; transforms && transforms->kind == TV_YAML_MAP && i < transforms->count;
         i++)
        if (tv_names_alike(transforms->items[i]->key->text, name))
            return find_own_table(source, name, NULL) == NULL;
    return false;
}

bool tv_declare_links(const TvProject *project, const TvProjectSource *declared,
                      const TvSource *source, const TvCatalog *catalog, bool of_datasets,
                      GError **error)
{
    for (unsigned i = 0; i < declared->links->len; i++) {
        const TvNamedLink *link = &g_array_index(declared->links, TvNamedLink, i);
        bool has_dataset = is_dataset(project, source, link->from.table.text) ||
                           is_dataset(project, source, link->to.table.text);
        if (has_dataset == of_datasets && !declare_link(link, source, catalog, error))
            return false;
    }
    return true;
}
