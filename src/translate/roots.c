#include "translate/roots.h"

#include "translate/flow.h"

static void add_names(GHashTable *names, const TvNode *root)
{
    for (unsigned i = 0; i < root->field_count; i++) {
        g_hash_table_add(names, root->fields[i].name);
        if (root->fields[i].micros_name != NULL)
            g_hash_table_add(names, root->fields[i].micros_name);
    }
    for (unsigned i = 0; i < root->children->len; i++)
        g_hash_table_add(names, tv_node_shown(root->children->pdata[i])->name);
}

TvRoots *tv_roots_new(const TvLayout *layout)
{
    TvRoots *roots = g_new(TvRoots, 1);
    *roots = (TvRoots){layout,
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
                       g_hash_table_new(g_str_hash, g_str_equal)};
    for (unsigned i = 0; i < layout->collections->len; i++) {
        TvCollection *collection = layout->collections->pdata[i];
        TvTable *table = collection->root->table;
        if (!g_hash_table_contains(roots->by_table, table))
            g_hash_table_insert(roots->by_table, table, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(roots->by_table, table), collection);
        add_names(roots->names, collection->root);
    }
    return roots;
}

void tv_roots_free(TvRoots *roots)
{
    g_hash_table_unref(roots->by_table);
    g_hash_table_unref(roots->names);
    g_free(roots);
}
