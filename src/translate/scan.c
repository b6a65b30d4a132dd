/* The stages that read each of a table's rows once, wherever the layout keeps them. */
#include "translate/flow.h"

static const TvCollection *collection_of(TvTranslator *t, const TvNode *node)
{
    while (node->parent != NULL)
        node = node->parent;
    const GPtrArray *rooted = g_hash_table_lookup(t->roots->by_table, node->table);
    const TvCollection *const *collection = (const void *)rooted->pdata;
    while ((*collection)->root != node)
        collection++;
    return *collection;
}

/* A partial index, as every unique one is, serves only queries that name the field's type. */
bool tv_is_indexed(TvTranslator *t, TvTerm term)
{
    if (term.node == NULL)
        return false;
    const GArray *indexes = collection_of(t, term.node)->indexes;
    for (unsigned i = 0; i < indexes->len; i++) {
        const TvIndex *index = &g_array_index(indexes, TvIndex, i);
        if (!index->unique && strcmp(index->paths->pdata[0], term.stored) == 0)
            return true;
    }
    return strcmp(term.stored, "_id") == 0;
}

bool tv_rows_are_unique(TvTranslator *t, const TvTable *table, TvColumns columns)
{
    /* The primary key may be only the user's word. */
    TvTable keyless = *table;
    keyless.key = (TvColumns){0};
    if (tv_table_keeps_constraints(table) && tv_table_is_unique(&keyless, columns))
        return true;
    for (unsigned i = 0; i < table->key.count; i++)
        if (!tv_columns_contain(columns, table->key.at[i]))
            return false;
    return tv_assume_key(t, table);
}

static double count_rows(TvTranslator *t, const TvNode *node)
{
    return MAX(1, (double)tv_table_facts(t, node->table)->rows);
}

double tv_node_fanout(TvTranslator *t, const TvNode *node)
{
    return node->is_array ? count_rows(t, node) / count_rows(t, node->parent) : 1;
}

bool tv_node_has_one_parent(TvTranslator *t, const TvNode *node)
{
    return tv_rows_are_unique(t, node->parent->table, node->parent_side.columns);
}

const char *tv_copy_key(TvTranslator *t, const TvBinding *binding, TvColumns identity)
{
    const TvTable *table = binding->node->table;
    TvList keys = {0};
    for (unsigned i = 0; i < identity.count; i++) {
        const char *key = tv_binding_column(t, binding, identity.at[i]).mql;
        tv_list_add(t, &keys,
                    key ? key
                        : tv_refuse(t,
                                    "the schema leaves out column \"%s\", which tells the "
                                    "copies of \"%s\" apart",
                                    table->columns[identity.at[i]].name, table->name));
    }
    return tv_mql(t, keys.count > 1 ? "[@1]" : "@1", tv_list_join(t, keys));
}

static void keep_one_copy(TvFlow *flow, TvBinding *binding, TvColumns identity)
{
    TvTranslator *t = flow->t;
    const char *field = tv_fresh_field(t, binding->node, binding->node->table->name);
    tv_flow_stage(
        flow,
        tv_mql(t, "{$group: {_id: @1, @2}}", tv_copy_key(t, binding, identity),
               tv_mql_member(t, field, tv_mql(t, "{$first: @1}", tv_mql_path(t, binding->path)))));
    flow->work += flow->rows * 2;
    flow->rows = MIN(flow->rows, count_rows(t, binding->node));
    flow->unwound = (TvList){0};
    binding->path = field;
    binding->above = NULL;
}

/* Goes down to `node`. Its rows may be copies unless `once` is set. */
static TvBinding descend(TvFlow *flow, const TvNode *node, bool once)
{
    TvTranslator *t = flow->t;
    if (node->parent == NULL)
        return (TvBinding){.node = node, .path = "", .own = true};
    bool copied = !tv_node_has_one_parent(t, node);
    TvBinding parent = descend(flow, node->parent, once && !copied);
    if (once && copied && node->points_to_parent)
        keep_one_copy(flow, &parent, node->parent_side.columns);
    TvBinding binding = tv_binding_child(t, &parent, node);
    if (node->is_array) {
        flow->rows *= tv_node_fanout(t, node);
        tv_flow_unwind(flow, binding.path, false);
    } else if (node->parent->shape != TV_SHAPE_JUNCTION) {
        tv_flow_match(flow, tv_mql(t, "{@1: {$ne: null}}", tv_mql_string(t, binding.path)));
    }
    if (once && copied && !node->points_to_parent)
        keep_one_copy(flow, &binding, node->own_side.columns);
    return binding;
}

/* A value is held only if it is in both flows, and may be whatever it is in either. */
static void merge_bindings(TvFlow *flow, const TvFlow *other)
{
    TvTranslator *t = flow->t;
    TvList own = flow->bindings;
    flow->bindings = (TvList){0};
    for (unsigned i = 0; i < own.count; i++) {
        const TvBinding *binding = own.at[i];
        const TvBinding *second = tv_flow_binding(other, binding->relation);
        unsigned count = binding->relation->column_count;
        TvTerm *columns = tv_keep(t, binding->columns, count * sizeof *columns);
        for (unsigned j = 0; second != NULL && j < count; j++) {
            columns[j].nullable |= second->columns[j].nullable;
            columns[j].missing |= second->columns[j].missing;
            if (second->columns[j].mql == NULL)
                columns[j] = (TvTerm){0};
        }
        tv_flow_bind(flow, (TvBinding){binding->relation, columns});
    }
}

static TvFlow start_at(TvTranslator *t, TvFrame *frame, const TvRelation *relation,
                       const TvNode *node, bool once)
{
    const TvCollection *collection = collection_of(t, node);
    TvFlow flow = tv_flow_new(t, frame, collection, count_rows(t, collection->root));
    if (!tv_node_has_plain_values(t, node))
        tv_refuse(t, "the schema keeps only a bare value of \"%s\"", node->table->name);
    TvBinding binding = descend(&flow, node, once);
    binding.relation = relation;
    tv_flow_bind(&flow, binding);
    return flow;
}

TvFlow tv_scan_unattached(const TvFlow *flow, const TvRelation *relation, const TvNode *home)
{
    TvFlow strays = tv_flow_new(flow->t, flow->frame, home->unattached, 1);
    tv_flow_bind(&strays,
                 (TvBinding){relation, .node = home->unattached->root, .path = "", .own = true});
    return strays;
}

static void unite(TvFlow *flow, TvFlow *strays)
{
    tv_flow_pack(flow);
    tv_flow_pack(strays);
    if (!tv_stopped(flow->t))
        merge_bindings(flow, strays);
    tv_flow_union(flow, strays);
}

TvFlow tv_scan(TvTranslator *t, TvFrame *frame, const TvRelation *relation, const TvNode *node,
               TvFlowStep step, const void *data)
{
    bool whole = node->parent == NULL || tv_node_has_every_row(t, node);
    TvFlow flow = start_at(t, frame, relation, node, true);
    for (const TvNode *above = node; whole && above->parent != NULL; above = above->parent)
        tv_list_add(t, &flow.links, above->link);
    step(&flow, data);
    if (whole)
        return flow;
    TvFlow strays = tv_scan_unattached(&flow, relation, node);
    step(&strays, data);
    unite(&flow, &strays);
    return flow;
}

static TvBinding absent_row(TvTranslator *t, const TvRelation *relation)
{
    TvTerm *columns = tv_arena_alloc(&t->arena, relation->column_count * sizeof *columns);
    for (unsigned i = 0; i < relation->column_count; i++) {
        columns[i] = (TvTerm){0};
        if (!t->used[relation->number][i] && !tv_columns_contain(relation->table->key, i))
            continue;
        columns[i] = tv_term_as(tv_term_column(t, relation->table, i, "c", "us"), "null");
        columns[i].nullable = true;
    }
    return (TvBinding){relation, columns};
}

TvFlow tv_scan_copies(TvTranslator *t, TvFrame *frame, const TvRelation *relation,
                      const TvNode *node, const TvRelation *around, bool outer, TvFlowStep step,
                      const void *data)
{
    TvFlow flow = start_at(t, frame, relation, node, false);
    tv_flow_bind(&flow, (TvBinding){around, .node = node->parent, .path = "", .own = true});
    step(&flow, data);
    if (!outer)
        return flow;
    TvFlow strays = tv_scan_unattached(&flow, relation, node);
    tv_flow_bind(&strays, absent_row(t, around));
    step(&strays, data);
    unite(&flow, &strays);
    return flow;
}
