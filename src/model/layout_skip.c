/* Which tables `skip` names, and taking them out of a schema's trees. */
#include "model/layout_build.h"
#include "model/source.h"

static bool matches(const char *pattern, const char *name)
{
    g_autofree char *folded_pattern = g_utf8_casefold(pattern, -1);
    g_autofree char *folded_name = g_utf8_casefold(name, -1);
    return g_pattern_match_simple(folded_pattern, folded_name);
}

static bool is_skipped_by(const TvTable *table, const char *pattern)
{
    if (matches(pattern, table->name))
        return true;
    if (table->source == NULL || table->source->name == NULL || strchr(pattern, '.') == NULL)
        return false;
    g_autofree char *full = g_strconcat(table->source->name, ".", table->name, NULL);
    return matches(pattern, full);
}

bool tv_table_is_skipped(const TvTable *table, const char *const *skip)
{
    for (; skip != NULL && *skip != NULL; skip++)
        if (is_skipped_by(table, *skip))
            return true;
    return false;
}

const char *tv_table_left_out(const TvTable *table, const char *const *skip)
{
    if (tv_table_is_skipped(table, skip))
        return "by \"skip\"";
    if (table->is_system)
        return "as system tables";
    if (table->is_view)
        return "as views";
    return table->column_count == 0 ? "for having no columns" : NULL;
}

void tv_layout_note_idle_skips(TvLayout *layout, const char *const *skip)
{
    const GPtrArray *tables = layout->catalog->tables;
    for (; skip != NULL && *skip != NULL; skip++) {
        bool used = false;
        for (unsigned i = 0; i < tables->len && !used; i++)
            used = is_skipped_by(tables->pdata[i], *skip);
        if (!used)
            tv_layout_note(layout, "\"skip: %s\" matches no table", *skip);
    }
}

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
