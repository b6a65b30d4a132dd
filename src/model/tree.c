#include "model/tree.h"

static void clear_word(void *word)
{
    g_free(((TvWord *)word)->text);
}

static void clear_pair(void *data)
{
    TvPair *pair = data;
    clear_word(&pair->name);
    clear_word(&pair->value);
}

static void clear_index(void *index)
{
    g_array_unref(((TvIndexSpec *)index)->columns);
}

static GArray *array_of(unsigned size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, size);
    g_array_set_clear_func(array, clear);
    return array;
}

GArray *tv_words_new(void)
{
    return array_of(sizeof(TvWord), clear_word);
}

GArray *tv_pairs_new(void)
{
    return array_of(sizeof(TvPair), clear_pair);
}

void tv_words_add(GArray *words, const char *text, TvPosition at)
{
    TvWord word = {g_strdup(text), at};
    g_array_append_val(words, word);
}

TvTree *tv_tree_new(const char *table)
{
    TvTree *tree = g_new0(TvTree, 1);
    tree->table.text = g_strdup(table);
    tree->via = tv_words_new();
    tree->order_by = tv_words_new();
    tree->exclude = tv_words_new();
    tree->fields = tv_pairs_new();
    tree->rename = tv_pairs_new();
    tree->indexes = array_of(sizeof(TvIndexSpec), clear_index);
    tree->embed = g_ptr_array_new_with_free_func((GDestroyNotify)tv_tree_free);
    return tree;
}

static TvWord copy_word(TvWord word)
{
    return (TvWord){g_strdup(word.text), word.at};
}

static void copy_words(GArray *to, const GArray *from)
{
    for (unsigned i = 0; i < from->len; i++)
        tv_words_add(to, g_array_index(from, TvWord, i).text, g_array_index(from, TvWord, i).at);
}

static void copy_pairs(GArray *to, const GArray *from)
{
    for (unsigned i = 0; i < from->len; i++) {
        const TvPair *pair = &g_array_index(from, TvPair, i);
        TvPair copy = {copy_word(pair->name), copy_word(pair->value)};
        g_array_append_val(to, copy);
    }
}

TvTree *tv_tree_copy(const TvTree *tree)
{
    TvTree *copy = tv_tree_new(NULL);
    copy->table = copy_word(tree->table);
    copy->as = copy_word(tree->as);
    copy->through = copy_word(tree->through);
    copy->value = copy_word(tree->value);
    copy->where = copy_word(tree->where);
    copy_words(copy->via, tree->via);
    copy_words(copy->order_by, tree->order_by);
    copy_words(copy->exclude, tree->exclude);
    copy_pairs(copy->fields, tree->fields);
    copy_pairs(copy->rename, tree->rename);
    for (unsigned i = 0; i < tree->indexes->len; i++) {
        const TvIndexSpec *index = &g_array_index(tree->indexes, TvIndexSpec, i);
        TvIndexSpec same = {tv_words_new(), index->unique};
        copy_words(same.columns, index->columns);
        g_array_append_val(copy->indexes, same);
    }
    for (unsigned i = 0; i < tree->embed->len; i++)
        g_ptr_array_add(copy->embed, tv_tree_copy(tree->embed->pdata[i]));
    return copy;
}

void tv_tree_free(TvTree *tree)
{
    TvWord *words[] = {&tree->table, &tree->as, &tree->through, &tree->value, &tree->where};
    GArray *arrays[] = {tree->via,    tree->order_by, tree->exclude,
                        tree->fields, tree->rename,   tree->indexes};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        clear_word(words[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(tree->embed);
    g_free(tree);
}

TvSchema *tv_schema_new(const char *name)
{
    TvSchema *schema = g_new0(TvSchema, 1);
    schema->name = g_strdup(name);
    schema->trees = g_ptr_array_new_with_free_func((GDestroyNotify)tv_tree_free);
    return schema;
}

void tv_schema_free(TvSchema *schema)
{
    g_ptr_array_unref(schema->trees);
    g_free(schema->name);
    g_free(schema);
}
