#include "model/catalog.h"

#include "model/source.h"

TvCatalog *tv_catalog_new(void)
{
    TvCatalog *catalog = g_new0(TvCatalog, 1);
    catalog->sources = g_ptr_array_new_with_free_func((GDestroyNotify)tv_source_free);
    catalog->datasets = g_ptr_array_new_with_free_func((GDestroyNotify)tv_table_free);
    catalog->indexed = catalog->tables = g_ptr_array_new();
    catalog->by_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    return catalog;
}

void tv_catalog_free(TvCatalog *catalog)
{
    g_hash_table_unref(catalog->by_name);
    g_ptr_array_unref(catalog->tables);
    g_ptr_array_unref(catalog->datasets);
    g_ptr_array_unref(catalog->sources);
    g_free(catalog);
}

static char *qualified_name(const TvTable *table)
{
    if (table->source == NULL || table->source->name == NULL)
        return g_strdup(table->name);
    return g_strconcat(table->source->name, ".", table->name, NULL);
}

static char *folded(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return g_utf8_casefold(valid, -1);
}

static void index_name(TvCatalog *catalog, const char *name, TvTable *table)
{
    g_autofree char *key = folded(name);
    GPtrArray *alike = g_hash_table_lookup(catalog->by_name, key);
    if (alike == NULL) {
        alike = g_ptr_array_new();
        g_hash_table_insert(catalog->by_name, g_steal_pointer(&key), alike);
    }
    g_ptr_array_add(alike, table);
}

static void add_table(TvCatalog *catalog, TvTable *table)
{
    g_ptr_array_add(catalog->tables, table);
    index_name(catalog, table->name, table);
    g_autofree char *full = qualified_name(table);
    if (strcmp(full, table->name) != 0)
        index_name(catalog, full, table);
}

/* NULL where there are none. */
static const GPtrArray *candidates_for(const TvCatalog *catalog, const char *name)
{
    if (catalog->indexed != catalog->tables)
        return catalog->tables;
    g_autofree char *key = folded(name);
    return g_hash_table_lookup(catalog->by_name, key);
}

void tv_catalog_add_source(TvCatalog *catalog, TvSource *source)
{
    g_ptr_array_add(catalog->sources, source);
    for (unsigned i = 0; i < source->tables->len; i++)
        add_table(catalog, source->tables->pdata[i]);
}

void tv_catalog_add_dataset(TvCatalog *catalog, TvTable *dataset)
{
    g_ptr_array_add(catalog->datasets, dataset);
    add_table(catalog, dataset);
}

bool tv_names_alike(const char *left, const char *right)
{
    if (g_ascii_strcasecmp(left, right) == 0)
        return true;
    if (g_str_is_ascii(left) || g_str_is_ascii(right))
        return false;
    g_autofree char *folded_left = folded(left);
    g_autofree char *folded_right = folded(right);
    return strcmp(folded_left, folded_right) == 0;
}

static bool same_name(const char *left, const char *right, bool exactly)
{
    return exactly ? strcmp(left, right) == 0 : tv_names_alike(left, right);
}

int tv_table_find_column(const TvTable *table, const char *name, GError **error)
{
    for (unsigned i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    int found = -1;
    unsigned matches = 0;
    for (unsigned i = 0; i < table->column_count; i++)
        if (tv_names_alike(table->columns[i].name, name) && matches++ == 0)
            found = (int)i;
    if (matches == 1)
        return found;
    if (error == NULL || !tv_table_check_readable(table, error))
        return -1;
    tv_fail(error, TV_ERROR_INPUT, "table \"%s\" has %s \"%s\"", table->name,
            matches == 0 ? "no column" : "several columns that differ only in case from", name);
    g_autofree const char **names = g_new(const char *, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        names[i] = table->columns[i].name;
    tv_error_suggest(error, name, names, table->column_count);
    return -1;
}

static bool answers_to(const TvTable *table, const char *name, bool qualified, bool exactly)
{
    if (!qualified)
        return same_name(table->name, name, exactly);
    if (table->source == NULL)
        return same_name(table->name, name, exactly);
    if (strchr(name, '.') == NULL)
        return false;
    g_autofree char *full = qualified_name(table);
    return same_name(full, name, exactly);
}

TvTable *tv_catalog_find_table(const TvCatalog *catalog, const char *name, GError **error)
{
    const GPtrArray *candidates = candidates_for(catalog, name);
    /* The closer match wins: exact before caseless, and a full name before a short one. */
    for (int pass = 0; candidates != NULL && pass < 4; pass++) {
        TvTable *found = NULL;
        for (unsigned i = 0; i < candidates->len; i++) {
            TvTable *table = candidates->pdata[i];
            if (!answers_to(table, name, pass % 2 == 0, pass < 2))
                continue;
            if (found != NULL) {
                g_autofree char *one = qualified_name(found);
                g_autofree char *other = qualified_name(table);
                tv_fail(error, TV_ERROR_INPUT, "several tables are called \"%s\"", name);
                tv_error_hint(error, "write \"%s\" or \"%s\"", one, other);
                return NULL;
            }
            found = table;
        }
        if (found != NULL && found->reader.describe != NULL &&
            !found->reader.describe(found, found->reader.state, error))
            return NULL;
        if (found != NULL)
            return found;
    }
    if (error == NULL)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < catalog->tables->len; i++) {
        const TvTable *table = catalog->tables->pdata[i];
        g_ptr_array_add(names, strchr(name, '.') ? qualified_name(table) : g_strdup(table->name));
    }
    tv_fail(error, TV_ERROR_INPUT, "there is no table \"%s\"", name);
    tv_error_suggest(error, name, (const char *const *)names->pdata, names->len);
    return NULL;
}

char *tv_catalog_table_name(const TvCatalog *catalog, const TvTable *table)
{
    if (tv_catalog_find_table(catalog, table->name, NULL) == table)
        return g_strdup(table->name);
    return qualified_name(table);
}
