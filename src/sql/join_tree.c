#include "sql/join_tree.h"

#include "sql/walk.h"

typedef struct {
    unsigned ends[2]; /* positions in the select's `relations` */
    TvExpr *condition;
} Edge;

typedef struct {
    const TvSelect *select;
    GArray *edges;
    bool *joined; /* for each pair of relations: an edge between them stands */
    bool *placed;
    GArray *tree;
} Grower;

static void add_edge(const TvSelect *select, TvExpr *condition, GArray *edges)
{
    g_autoptr(GPtrArray) named = tv_expr_relations(condition);
    Edge edge = {.condition = condition};
    if (named->len == 2 && g_ptr_array_find(select->relations, named->pdata[0], &edge.ends[0]) &&
        g_ptr_array_find(select->relations, named->pdata[1], &edge.ends[1]))
        g_array_append_val(edges, edge);
}

static GArray *find_edges(const TvSelect *select)
{
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(Edge));
    g_autoptr(GPtrArray) conjuncts = tv_select_conjuncts(select);
    for (int equality = 1; equality >= 0; equality--)
        for (unsigned i = 0; i < conjuncts->len; i++)
            if (tv_expr_is_call(conjuncts->pdata[i], TV_FN_EQUAL) == equality)
                add_edge(select, conjuncts->pdata[i], edges);
    return edges;
}

static void break_cycles(const Grower *grower)
{
    size_t count = grower->select->relations->len;
    g_autofree unsigned *groups = g_new(unsigned, count);
    for (unsigned i = 0; i < count; i++)
        groups[i] = i;
    for (unsigned i = 0; i < grower->edges->len; i++) {
        const unsigned *ends = g_array_index(grower->edges, Edge, i).ends;
        unsigned absorbed = groups[ends[1]];
        if (absorbed == groups[ends[0]])
            continue;
        for (unsigned j = 0; j < count; j++)
            groups[j] = groups[j] == absorbed ? groups[ends[0]] : groups[j];
        grower->joined[ends[0] * count + ends[1]] = true;
        grower->joined[ends[1] * count + ends[0]] = true;
    }
}

static void grow(const Grower *grower, unsigned relation, unsigned above, int parent)
{
    const GPtrArray *relations = grower->select->relations;
    TvJoinNode node = {relations->pdata[relation], parent, g_ptr_array_new()};
    for (unsigned i = 0; parent >= 0 && i < grower->edges->len; i++) {
        const Edge *edge = &g_array_index(grower->edges, Edge, i);
        if (MIN(edge->ends[0], edge->ends[1]) == MIN(relation, above) &&
            MAX(edge->ends[0], edge->ends[1]) == MAX(relation, above))
            g_ptr_array_add(node.conditions, edge->condition);
    }
    int position = (int)grower->tree->len;
    g_array_append_val(grower->tree, node);
    grower->placed[relation] = true;
    for (unsigned i = 0; i < relations->len; i++)
        if (!grower->placed[i] && grower->joined[(size_t)relation * relations->len + i])
            grow(grower, i, relation, position);
}

static unsigned find_root(const TvSelect *select)
{
    const TvRelation *root = select->from;
    while (root->kind == TV_RELATION_JOIN)
        root = root->join == TV_JOIN_RIGHT ? root->right : root->left;
    unsigned position = 0;
    g_ptr_array_find(select->relations, root, &position);
    return position;
}

static void clear_node(void *data)
{
    g_ptr_array_unref(((TvJoinNode *)data)->conditions);
}

GArray *tv_join_tree(const TvSelect *select)
{
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(TvJoinNode));
    g_array_set_clear_func(tree, clear_node);
    size_t count = select->relations->len;
    if (count == 0)
        return tree;
    g_autoptr(GArray) edges = find_edges(select);
    g_autofree bool *joined = g_new0(bool, count *count);
    g_autofree bool *placed = g_new0(bool, count);
    Grower grower = {select, edges, joined, placed, tree};
    break_cycles(&grower);
    grow(&grower, find_root(select), 0, -1);
    for (unsigned i = 0; i < count; i++)
        if (!placed[i])
            grow(&grower, i, 0, -1);
    return tree;
}
