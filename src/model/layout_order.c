/* The order of an array's elements. */
#include "model/layout_build.h"

static void add_slot(TvNode *node, TvOrdering by)
{
    for (unsigned i = 0; i < node->order_count; i++)
        if (node->order[i].slot == by.slot)
            return;
    node->order = g_renew(TvOrdering, node->order, node->order_count + 1);
    node->order[node->order_count++] = by;
}

static void add_column(TvNode *node, unsigned column)
{
    add_slot(node, (TvOrdering){.slot = tv_node_read(node, column, NULL)});
}

static void add_columns(TvNode *node, TvColumns columns)
{
    for (unsigned i = 0; i < columns.count; i++)
        add_column(node, columns.at[i]);
}

/* Enough that rows which still tie give the same bytes. */
static void break_ties(TvNode *node)
{
    const TvTable *table = node->table;
    add_columns(node, table->key);
    for (unsigned i = 0; table->key.count == 0 && i < table->column_count; i++)
        add_column(node, i);
    for (unsigned slot = 0; !table->key_enforced && slot < node->reads.count; slot++)
        add_slot(node, (TvOrdering){.slot = slot});
}

static bool drop_last_word(char *text, const char *word)
{
    size_t length = strlen(text);
    size_t tail = strlen(word);
    if (length <= tail || !g_ascii_isspace(text[length - tail - 1]) ||
        g_ascii_strcasecmp(text + length - tail, word) != 0)
        return false;
    text[length - tail] = '\0';
    g_strchomp(text);
    return true;
}

/* Leaves only the column's name in `text`. NULL is the least value unless the text says where. */
static TvOrdering take_direction(char *text)
{
    g_autofree char *shorter = g_strdup(text);
    bool last = drop_last_word(shorter, "last");
    bool placed = (last || drop_last_word(shorter, "first")) && drop_last_word(shorter, "nulls");
    if (placed)
        text[strlen(shorter)] = '\0';
    bool descending = !drop_last_word(text, "asc") && drop_last_word(text, "desc");
    return (TvOrdering){.descending = descending, .nulls_last = placed ? last : descending};
}

static TvNode *junction_of(const TvNode *node)
{
    return node->parent->shape == TV_SHAPE_JUNCTION ? node->parent : NULL;
}

static bool add_term(TvNode *node, char *term, GError **error)
{
    TvNode *junction = junction_of(node);
    TvOrdering by = {0};
    if (tv_node_find_column(node, term, NULL) < 0)
        by = take_direction(g_strstrip(term));
    if (junction != NULL && tv_node_find_column(node, term, NULL) < 0 &&
        tv_node_find_column(junction, term, NULL) >= 0)
        node = junction;
    int column = tv_node_find_column(node, term, error);
    if (column < 0)
        return false;
    if (junction != NULL && node != junction && junction->order_count > 0)
        return tv_fail(error, TV_ERROR_INPUT,
                       "in \"order_by\", the columns of \"%s\" must come before those of \"%s\"",
                       node->table->name, junction->table->name);
    by.slot = tv_node_read(node, (unsigned)column, NULL);
    add_slot(node, by);
    return true;
}

static bool add_terms(TvNode *node, TvWord word, GError **error)
{
    bool is_one_name = tv_node_find_column(node, word.text, NULL) >= 0;
    g_auto(GStrv) terms = g_strsplit(word.text, ",", is_one_name ? 1 : 0);
    for (char **term = terms; *term != NULL; term++)
        if (!add_term(node, *term, error))
            return tv_error_locate(error, word.at);
    return true;
}

/* Whether a junction's own columns hold its far row's key, so that it can be sorted alone. */
static bool holds_far_key(const TvNode *far)
{
    TvColumns key = far->table->key;
    const TvJoinSide *side = &far->parent_side;
    if (key.count != side->columns.count)
        return false;
    for (unsigned i = 0; i < key.count; i++)
        if (far->own_side.columns.at[i] != key.at[i] || side->convert_to[i] != TV_NULL ||
            far->table->columns[key.at[i]].collation != NULL)
            return false;
    return true;
}

static void order_junction(TvNode *junction, TvNode *far)
{
    if (junction->order_count == 0 && !holds_far_key(far))
        break_ties(far);
    add_columns(junction, far->parent_side.columns);
    break_ties(junction);
}

bool tv_node_bind_order(TvNode *node, GError **error)
{
    TvNode *junction = junction_of(node);
    for (unsigned i = 0; i < node->tree->order_by->len; i++)
        if (!add_terms(node, g_array_index(node->tree->order_by, TvWord, i), error))
            return false;
    if (junction != NULL)
        order_junction(junction, node);
    else if (node->is_array)
        break_ties(node);
    else
        node->order_count = 0;
    return true;
}
