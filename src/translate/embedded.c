/* Joins that the documents have made already. */
#include "translate/flow.h"

static bool is_column(const TvExpr *expr, const TvRelation *relation, unsigned column)
{
    return expr->kind == TV_EXPR_COLUMN && expr->relation == relation && expr->column == column;
}

bool tv_take_link(TvTranslator *t, const TvNode *node, const TvRelation *parent,
                  const TvRelation *child, TvList *conditions)
{
    if (parent->table != node->parent->table || child->table != node->table ||
        node->own_side.no_link != NULL || node->parent_side.no_link != NULL)
        return false;
    TvList rest = *conditions;
    for (unsigned i = 0; i < node->own_side.columns.count; i++) {
        unsigned own = node->own_side.columns.at[i];
        unsigned other = node->parent_side.columns.at[i];
        TvList kept = {0};
        for (unsigned j = 0; j < rest.count; j++) {
            const TvExpr *equal = rest.at[j];
            unsigned side = tv_expr_is_equijoin(equal) && equal->args[1]->relation == child;
            if (!tv_expr_is_equijoin(equal) || !is_column(equal->args[side], child, own) ||
                !is_column(equal->args[!side], parent, other))
                tv_list_add(t, &kept, equal);
        }
        const char *collation = child->columns[own].collation;
        bool one_rule = collation != NULL && child->table->source == parent->table->source &&
                        g_strcmp0(collation, parent->columns[other].collation) == 0;
        if (kept.count == rest.count ||
            !(one_rule || tv_are_stored_alike(t, child->table, own, parent->table, other)))
            return false;
        rest = kept;
    }
    *conditions = rest;
    return true;
}

bool tv_holds_copies(TvTranslator *t, const TvNode *node, const TvRelation *relation,
                     const TvRelation *around, TvList *conditions)
{
    return node->parent != NULL && node->parent->parent == NULL && !node->points_to_parent &&
           !node->is_array && node->shape == TV_SHAPE_DOCUMENT &&
           node->parent->table == around->table && tv_node_holds(t, node->parent, around, true) &&
           tv_take_link(t, node, around, relation, conditions);
}

/* A junction's array lacks the rows that lead nowhere, so the query must drop those too. */
static bool drops_dead_ends(TvTranslator *t, const TvNode *junction, const TvRelation *relation,
                            TvList later)
{
    const GPtrArray *relations = relation->owner->relations;
    for (unsigned i = 0; tv_node_shown(junction)->where_slot < 0 && i < relations->len; i++)
        if (tv_take_link(t, tv_node_shown(junction), relation, relations->pdata[i], &later))
            return true;
    return false;
}

static bool can_embed(const TvFlow *flow, const TvBinding *child, const TvRelation *relation,
                      const TvList *later)
{
    TvTranslator *t = flow->t;
    const TvNode *node = child->node;
    if (node->table != relation->table || node->where_slot >= 0 ||
        (node->is_array && tv_list_has_text(flow->unwound, child->path)) ||
        !tv_node_holds(t, node, relation, false) || !tv_node_has_plain_values(t, node))
        return false;
    if (node->shape == TV_SHAPE_DOCUMENT)
        return true;
    return later != NULL &&
           (node->shape == TV_SHAPE_VALUE || drops_dead_ends(t, node, relation, *later));
}

static bool find_near(const TvFlow *flow, const TvBinding *bound, const TvRelation *relation,
                      TvList *conditions, const TvList *later, TvBinding *found)
{
    TvTranslator *t = flow->t;
    const TvNode *node = bound->node;
    for (unsigned i = 0; i < node->children->len; i++) {
        *found = tv_binding_child(t, bound, node->children->pdata[i]);
        found->relation = relation;
        if (can_embed(flow, found, relation, later) &&
            tv_take_link(t, found->node, bound->relation, relation, conditions))
            return true;
    }
    if (bound->above == NULL || bound->nullable || node->parent->table != relation->table ||
        !tv_node_has_one_parent(t, node) || !tv_node_holds(t, node->parent, relation, false) ||
        !tv_take_link(t, node, relation, bound->relation, conditions))
        return false;
    *found = *bound->above;
    found->relation = relation;
    found->encloses = true;
    return true;
}

bool tv_find_embedded(const TvFlow *flow, const TvRelation *relation, TvList *conditions,
                      const TvList *later, TvBinding *found)
{
    for (unsigned i = 0; relation->table != NULL && i < flow->bindings.count; i++) {
        const TvBinding *bound = flow->bindings.at[i];
        if (bound->node != NULL && find_near(flow, bound, relation, conditions, later, found))
            return true;
    }
    return false;
}
