/* Takes the tables that `skip` names out of a schema's trees. */
#include "model/layout_build.h"

typedef struct {
    const TvCatalog *catalog;
    const char *const *skip;
    GPtrArray *loose; /* TvTree *: what was embedded in a table that is gone */
} Pruning;

/* A wrong name is NULL here, and is reported when its tree is bound. */
static const TvTable *table_named(const Pruning *pruning, TvWord name)
{
    return name.text != NULL ? tv_catalog_find_table(pruning->catalog, name.text, NULL) : NULL;
}

static bool is_skipped(const Pruning *pruning, TvWord name)
{
    const TvTable *table = table_named(pruning, name);
    return table != NULL && table->source != NULL && tv_table_is_skipped(table, pruning->skip);
}

static void dissolve(const Pruning *pruning, TvTree *tree)
{
    while (tree->embed->len > 0)
        g_ptr_array_add(pruning->loose, g_ptr_array_steal_index(tree->embed, 0));
    tv_tree_free(tree);
}

static void prune(const Pruning *pruning, GPtrArray *trees)
{
    for (unsigned i = 0; i < trees->len;) {
        TvTree *tree = trees->pdata[i];
        if (is_skipped(pruning, tree->table) || is_skipped(pruning, tree->through)) {
            g_ptr_array_add(pruning->loose, g_ptr_array_steal_index(trees, i));
            continue;
        }
        prune(pruning, tree->embed);
        i++;
    }
}

static bool holds(const Pruning *pruning, const GPtrArray *trees, const TvTable *table)
{
    for (unsigned i = 0; i < trees->len; i++) {
        const TvTree *tree = trees->pdata[i];
        if (table_named(pruning, tree->table) == table || holds(pruning, tree->embed, table))
            return true;
    }
    return false;
}

/* It keeps its `where`, `fields` and `exclude`, so that skipping its parent lets nothing out. */
static void make_root(TvTree *tree)
{
    TvWord *words[] = {&tree->as, &tree->through, &tree->value};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        g_clear_pointer(&words[i]->text, g_free);
    g_array_set_size(tree->via, 0);
    g_array_set_size(tree->order_by, 0);
}

void tv_schema_skip(TvSchema *schema, const TvCatalog *catalog, const char *const *skip)
{
    g_autoptr(GPtrArray) loose = g_ptr_array_new();
    Pruning pruning = {catalog, skip, loose};
    prune(&pruning, schema->trees);
    for (unsigned i = 0; i < loose->len; i++) {
        TvTree *tree = loose->pdata[i];
        if (is_skipped(&pruning, tree->table) ||
            holds(&pruning, schema->trees, table_named(&pruning, tree->table))) {
            dissolve(&pruning, tree);
            continue;
        }
        prune(&pruning, tree->embed);
        make_root(tree);
        g_ptr_array_add(schema->trees, tree);
    }
}
