#include "design/naming.h"

#include "model/names.h"

static const char *first_column(const TvWay *way)
{
    return way->link->table->columns[way->link->columns.at[0]].name;
}

/* Where the table's name would not tell which link is meant, the link's column does. */
static char *field_name(const TvSpot *spot, TvNames *names)
{
    const char *table = spot->table->table->name;
    bool is_unclear = spot->table == spot->parent->table;
    for (const TvSpot *other = spot->parent->first_child; other != NULL;
         other = other->next_sibling)
        is_unclear = is_unclear || (other != spot && other->table == spot->table);
    char *name = is_unclear ? NULL : tv_names_keep(names, table);
    g_autofree char *longer = spot->way->goes_down
                                  ? g_strconcat(table, "_by_", first_column(spot->way), NULL)
                                  : g_strconcat(first_column(spot->way), "_", table, NULL);
    return name != NULL ? name : tv_names_claim(names, longer);
}

static void follow(TvTree *tree, const TvWay *way, GPtrArray *new_links)
{
    TvLink *link = way->link;
    if (!way->is_implied) {
        tv_tree_follow(tree, link, way->goes_down);
        return;
    }
    if (!g_ptr_array_find(new_links, link, NULL))
        g_ptr_array_add(new_links, link);
    for (unsigned i = 0; i < link->columns.count; i++) {
        g_autofree char *word = g_strconcat(way->goes_down ? "" : "parent.",
                                            link->table->columns[link->columns.at[i]].name, NULL);
        tv_words_add(tree->via, word, (TvPosition){0});
    }
}

static TvTree *make_tree(TvSpot *spot, GPtrArray *new_links)
{
    const TvTable *table = spot->table->table;
    TvTree *tree = tv_tree_new(spot->table->name);
    if (spot->name != NULL && strcmp(spot->name, table->name) != 0)
        tree->as.text = g_strdup(spot->name);
    if (spot->way != NULL)
        follow(tree, spot->way, new_links);
    for (unsigned i = 0; i < spot->index_count; i++) {
        TvIndexSpec index = {tv_words_new()};
        for (unsigned j = 0; j < spot->indexes[i].count; j++)
            tv_words_add(index.columns, table->columns[spot->indexes[i].columns[j]].name,
                         (TvPosition){0});
        g_array_append_val(tree->indexes, index);
    }
    g_auto(TvNames) names = tv_names_new(TV_NAME_FIELD);
    for (unsigned i = 0; spot->first_child != NULL && i < table->column_count; i++)
        g_free(tv_names_keep(&names, table->columns[i].name));
    for (TvSpot *child = spot->first_child; child != NULL; child = child->next_sibling) {
        child->name = field_name(child, &names);
        g_ptr_array_add(tree->embed, make_tree(child, new_links));
    }
    return tree;
}

/* A table's second collection is named after what sets it apart. */
static char *second_name(const TvSpot *root, TvNames *names)
{
    const char *table = root->table->table->name;
    g_autofree char *wanted =
        root->first_child != NULL
            ? g_strconcat(table, "_with_", root->first_child->table->table->name, NULL)
            : g_strdup(table);
    return tv_names_claim(names, wanted);
}

TvSchema *tv_sketch_to_schema(TvSketch *sketch, const char *name, GPtrArray *new_links)
{
    g_auto(TvNames) names = tv_names_new(TV_NAME_COLLECTION);
    for (unsigned i = 0; i < sketch->facts->tables->len; i++)
        g_free(tv_names_keep(&names,
                             ((const TvFactsTable *)sketch->facts->tables->pdata[i])->table->name));
    TvSchema *schema = tv_schema_new(name);
    for (unsigned i = 0; i < sketch->outlines->len; i++) {
        TvSpot *root = ((TvOutline *)sketch->outlines->pdata[i])->root;
        if (sketch->homes[root->table->number] != root)
            root->name = second_name(root, &names);
        g_ptr_array_add(schema->trees, make_tree(root, new_links));
    }
    return schema;
}
