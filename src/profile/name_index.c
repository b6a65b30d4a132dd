#include "profile/name_index.h"

/* Each map leads from a text to a GArray of positions. */
struct TvNameIndex {
    const GPtrArray *namings;
    GHashTable *by_ending;    /* what one of a column's stems may be, to point to the table */
    GHashTable *by_alias;     /* what a column's whole stem may be, likewise */
    GHashTable *by_column;    /* without case */
    GHashTable *by_composite; /* the last column of a key of several, without case */
};

static GHashTable *new_map(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
}

static GArray *new_positions(void)
{
    return g_array_new(FALSE, FALSE, sizeof(unsigned));
}

static void enter(GHashTable *map, const char *text, unsigned table)
{
    if (!g_hash_table_contains(map, text))
        g_hash_table_insert(map, g_strdup(text), new_positions());
    g_array_append_val(g_hash_table_lookup(map, text), table);
}

static char *without_case(const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return g_utf8_casefold(valid, -1);
}

static void enter_column(GHashTable *map, const TvNaming *naming, unsigned column, unsigned table)
{
    g_autofree char *name = without_case(naming->table->columns[column].name);
    enter(map, name, table);
}

TvNameIndex *tv_name_index_new(const GPtrArray *namings)
{
    TvNameIndex *index = g_new(TvNameIndex, 1);
    *index = (TvNameIndex){namings, new_map(), new_map(), new_map(), new_map()};
    for (unsigned i = 0; i < namings->len; i++) {
        const TvNaming *naming = namings->pdata[i];
        g_auto(GStrv) endings = tv_name_endings(&naming->name);
        for (GStrv ending = endings; *ending != NULL; ending++)
            enter(index->by_ending, *ending, i);
        g_auto(GStrv) aliases = tv_name_aliases(&naming->name);
        for (GStrv alias = aliases; *alias != NULL; alias++)
            enter(index->by_alias, *alias, i);
        for (unsigned column = 0; column < naming->table->column_count; column++)
            enter_column(index->by_column, naming, column, i);
    }
    return index;
}

void tv_name_index_free(TvNameIndex *index)
{
    g_hash_table_unref(index->by_ending);
    g_hash_table_unref(index->by_alias);
    g_hash_table_unref(index->by_column);
    g_hash_table_unref(index->by_composite);
    g_free(index);
}

void tv_name_index_add_key(TvNameIndex *index, unsigned table, TvColumns key)
{
    const TvNaming *naming = index->namings->pdata[table];
    if (key.count == 1)
        enter(index->by_alias, naming->columns[key.at[0]].stems[0], table);
    else if (key.count > 1)
        enter_column(index->by_composite, naming, key.at[key.count - 1], table);
}

static void collect(GArray *found, GHashTable *map, const char *text)
{
    const GArray *tables = g_hash_table_lookup(map, text);
    if (tables != NULL)
        g_array_append_vals(found, tables->data, tables->len);
}

static int compare_positions(const void *left, const void *right)
{
    return (int)*(const unsigned *)left - (int)*(const unsigned *)right;
}

static GArray *each_once(GArray *found)
{
    g_array_sort(found, compare_positions);
    unsigned *at = (unsigned *)(void *)found->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < found->len; i++)
        if (kept == 0 || at[i] != at[kept - 1])
            at[kept++] = at[i];
    return g_array_set_size(found, kept);
}

GArray *tv_name_index_targets(const TvNameIndex *index, unsigned own, const TvName *column)
{
    GArray *found = g_array_append_val(new_positions(), own);
    if (tv_name_is_bare(column))
        return found;
    collect(found, index->by_alias, column->stems[0]);
    for (GStrv stem = column->stems; *stem != NULL; stem++)
        collect(found, index->by_ending, *stem);
    return each_once(found);
}

GArray *tv_name_index_composites(const TvNameIndex *index, const TvTable *table)
{
    GArray *found = new_positions();
    for (unsigned i = 0; i < table->column_count; i++) {
        g_autofree char *name = without_case(table->columns[i].name);
        collect(found, index->by_composite, name);
    }
    return each_once(found);
}

bool tv_name_index_is_elsewhere(const TvNameIndex *index, const TvTable *own, const char *column)
{
    g_autofree char *name = without_case(column);
    const GArray *tables = g_hash_table_lookup(index->by_column, name);
    for (unsigned i = 0; tables != NULL && i < tables->len; i++) {
        const TvNaming *other = index->namings->pdata[g_array_index(tables, unsigned, i)];
        if (other->table != own && tv_table_find_column(other->table, column, NULL) >= 0)
            return true;
    }
    return false;
}
