/* FROM and WHERE: where to start, and in which order to join. */
#include "translate/flow.h"

enum { MOST_STARTS = 8 };

/* What a row is likely to cost in the stages still to come, in microseconds. */
static const double per_row_ahead = 10;

typedef struct {
    TvJoins joins;
    const TvJoinItem *start;
    const TvJoinItem *around; /* an outer join that the start's documents make; may be NULL */
    TvFlowStep last;          /* may be NULL */
    const void *data;
} Plan;

static void list_leaves(TvTranslator *t, const TvRelation *relation, TvList *leaves)
{
    if (relation->kind != TV_RELATION_JOIN) {
        tv_list_add(t, leaves, relation);
        return;
    }
    list_leaves(t, relation->left, leaves);
    list_leaves(t, relation->right, leaves);
}

static TvList leaves_of(TvTranslator *t, const TvRelation *relation)
{
    TvList leaves = {0};
    list_leaves(t, relation, &leaves);
    return leaves;
}

/* Whether a condition cannot hold where all the columns of `relations` are NULL. */
static bool rejects_nulls(const TvExpr *expr, TvList relations)
{
    if (expr->kind == TV_EXPR_COLUMN)
        return tv_list_has(relations, expr->relation);
    if (expr->kind != TV_EXPR_CALL)
        return false;
    TvFunction function = expr->function;
    if (function == TV_FN_NOT && tv_expr_is_call(expr->args[0], TV_FN_IS_NULL))
        return expr->args[0]->args[0]->kind == TV_EXPR_COLUMN &&
               rejects_nulls(expr->args[0]->args[0], relations);
    unsigned strict = function >= TV_FN_EQUAL && function <= TV_FN_GREATER_EQUAL ? 2
                      : function >= TV_FN_IN && function <= TV_FN_IREGEXP        ? 1
                                                                                 : 0;
    for (unsigned i = 0; i < strict; i++)
        if (expr->args[i]->kind == TV_EXPR_COLUMN && rejects_nulls(expr->args[i], relations))
            return true;
    return false;
}

static bool any_rejects_nulls(TvList conditions, TvList relations)
{
    for (unsigned i = 0; i < conditions.count; i++)
        if (rejects_nulls(conditions.at[i], relations))
            return true;
    return false;
}

static void add_item(TvTranslator *t, TvJoins *joins, TvJoinItem item)
{
    tv_list_add(t, &joins->items, tv_keep(t, &item, sizeof item));
}

/* An outer join is an inner one where a condition above it drops the rows that it adds. */
static void flatten(TvTranslator *t, const TvRelation *from, TvJoins *joins)
{
    if (from->kind != TV_RELATION_JOIN || from->join == TV_JOIN_FULL) {
        add_item(t, joins, (TvJoinItem){from});
        return;
    }
    const TvRelation *kept = from->join == TV_JOIN_RIGHT ? from->right : from->left;
    const TvRelation *other = from->join == TV_JOIN_RIGHT ? from->left : from->right;
    bool outer =
        from->join != TV_JOIN_INNER && !any_rejects_nulls(joins->conditions, leaves_of(t, other));
    if (!outer)
        tv_list_merge(t, &joins->conditions, tv_conjuncts(t, from->on));
    flatten(t, kept, joins);
    if (outer)
        add_item(t, joins, (TvJoinItem){other, true, tv_conjuncts(t, from->on)});
    else
        flatten(t, other, joins);
}

TvJoins tv_joins(TvTranslator *t, const TvRelation *from, TvList where)
{
    TvJoins joins = {.conditions = where};
    flatten(t, from, &joins);
    return joins;
}

/* Moves the conditions that read none of `absent` to the result. */
static TvList take_ready(TvTranslator *t, TvList *conditions, TvList absent)
{
    TvList ready = {0};
    TvList rest = {0};
    for (unsigned i = 0; i < conditions->count; i++)
        tv_list_add(t, tv_reads_any(conditions->at[i], absent) ? &rest : &ready, conditions->at[i]);
    *conditions = rest;
    return ready;
}

static TvList take_local(TvTranslator *t, TvList *conditions, TvList relations)
{
    TvList local = {0};
    TvList rest = {0};
    for (unsigned i = 0; i < conditions->count; i++)
        tv_list_add(t, tv_reads_only(conditions->at[i], relations) ? &local : &rest,
                    conditions->at[i]);
    *conditions = rest;
    return local;
}

static void filter_step(TvFlow *flow, const void *conditions)
{
    tv_filter_all(flow, *(const TvList *)conditions);
}

static TvFlow derived_flow(TvTranslator *t, TvFrame *frame, const TvRelation *relation)
{
    t->at = relation->at;
    if (relation->cte != NULL && relation->cte->recursive)
        return tv_recursive_rows(t, frame, relation);
    TvFlow flow = tv_select(t, frame, relation->select);
    tv_select_pack(&flow, relation->select);
    tv_derive_places(t, relation, flow.outputs);
    tv_flow_bind(&flow, (TvBinding){relation, flow.outputs});
    flow.packed = true;
    return flow;
}

static void join_flow(TvFlow *flow, TvFlow *inner, const TvRelation *relation, TvList conditions,
                      bool outer)
{
    TvTranslator *t = flow->t;
    const char *field = tv_fresh_field(t, relation, relation->alias ? relation->alias : "joined");
    TvLinking linking = tv_linking(inner, conditions, field);
    TvList afterwards = {0};
    if (!outer && linking.outer.count > 0) {
        afterwards = linking.conditions;
        linking.conditions = (TvList){0};
    }
    linking.may_move = true;
    tv_link(flow, inner, &linking);
    flow->rows = MAX(1, flow->rows * (outer ? MAX(1, inner->rows) : inner->rows));
    tv_flow_unwind(flow, field, outer);
    tv_flow_adopt(flow, inner, field, outer);
    tv_filter_all(flow, afterwards);
}

/* The left join, and then the right side's rows that nothing on the left matches. */
static TvFlow full_join(TvTranslator *t, TvFrame *frame, const TvRelation *join)
{
    TvFlow left = tv_from(t, frame, join->left, (TvList){0});
    TvFlow right = tv_from(t, frame, join->right, (TvList){0});
    TvList on = tv_conjuncts(t, join->on);
    TvFlow flow = left;
    TvFlow matches = right;
    join_flow(&flow, &matches, join, on, true);
    TvLinking linking = tv_linking(&left, on, tv_fresh_field(t, NULL, "matches"));
    linking.wants_one = true;
    tv_link(&right, &left, &linking);
    tv_flow_match(&right, tv_mql(t, "{@1: {$size: 0}}", tv_mql_string(t, linking.field)));
    tv_flow_pack(&flow);
    tv_flow_pack(&right);
    TvFlow joined = flow;
    flow.bindings = (TvList){0};
    tv_flow_adopt(&flow, &joined, "", true);
    tv_flow_union(&flow, &right);
    return flow;
}

/* The rows of an item that is not a table. */
static TvFlow item_flow(TvTranslator *t, TvFrame *frame, const TvRelation *relation, TvList local)
{
    if (relation->kind == TV_RELATION_JOIN && relation->join != TV_JOIN_FULL)
        return tv_from(t, frame, relation, local);
    TvFlow flow = relation->kind == TV_RELATION_JOIN ? full_join(t, frame, relation)
                                                     : derived_flow(t, frame, relation);
    tv_filter_all(&flow, local);
    return flow;
}

static bool join_embedded(TvFlow *flow, const TvJoinItem *item, TvList conditions, TvList later)
{
    TvTranslator *t = flow->t;
    TvBinding found;
    if (!tv_find_embedded(flow, item->relation, &conditions, item->outer ? NULL : &later, &found))
        return false;
    bool is_array = found.node->is_array && !found.encloses;
    if (item->outer && conditions.count > 0) {
        if (tv_any_has_subquery(conditions) || found.encloses)
            return false;
        const char *variable = NULL;
        TvFlow inside = tv_enter_array(flow, found, &variable);
        const char *rows =
            tv_mql(t, is_array ? "@1" : "{$cond: [@1, [@1], []]}", tv_mql_path(t, found.path));
        found.path = tv_fresh_field(t, item->relation, item->relation->alias);
        found.own = false;
        tv_flow_stage(flow,
                      tv_mql(t, "{$set: {@1: @2}}", tv_mql_string(t, found.path),
                             tv_filter_array(t, rows, variable, tv_test_all(&inside, conditions))));
        conditions = (TvList){0};
        is_array = true;
    }
    found.nullable = item->outer && !found.encloses;
    if (is_array) {
        flow->rows *= tv_node_fanout(t, found.node);
        tv_flow_unwind(flow, found.path, item->outer);
    } else if (!item->outer && !found.encloses) {
        const char *is_there = tv_mql(t, "{@1: {$ne: null}}", tv_mql_string(t, found.path));
        if (found.own && !flow->mixed && found.node->parent->parent == NULL)
            tv_list_add(t, &flow->head, is_there);
        else
            tv_flow_match(flow, is_there);
    }
    found.encloses = false;
    tv_flow_bind(flow, found);
    tv_filter_all(flow, conditions);
    return true;
}

static void join_lateral(TvFlow *flow, const TvJoinItem *item, TvList conditions)
{
    TvTranslator *t = flow->t;
    TvFrame frame = {flow};
    TvFlow inner = item_flow(t, &frame, item->relation, conditions);
    tv_flow_pack(&inner);
    const char *field = tv_fresh_field(t, item->relation, "lateral");
    tv_look_up(flow, &inner, &frame, field);
    tv_flow_unwind(flow, field, item->outer);
    tv_flow_adopt(flow, &inner, field, item->outer);
}

static bool is_lateral(TvTranslator *t, const TvRelation *relation)
{
    TvList leaves = leaves_of(t, relation);
    for (unsigned i = 0; i < leaves.count; i++)
        if (((const TvRelation *)leaves.at[i])->lateral)
            return true;
    return false;
}

static double outlook(const TvFlow *flow)
{
    return tv_flow_cost(flow) + flow->rows * per_row_ahead;
}

static void join_item(TvFlow *flow, const TvJoinItem *item, TvList conditions, TvList later)
{
    TvTranslator *t = flow->t;
    const TvRelation *relation = item->relation;
    if (join_embedded(flow, item, conditions, later))
        return;
    if (is_lateral(t, relation)) {
        join_lateral(flow, item, conditions);
        return;
    }
    TvList local = take_local(t, &conditions, leaves_of(t, relation));
    if (relation->kind != TV_RELATION_TABLE) {
        TvFlow inner = item_flow(t, flow->frame, relation, local);
        join_flow(flow, &inner, relation, conditions, item->outer);
        return;
    }
    TvList sources = tv_table_sources(t, relation, local);
    const TvFlow before = *flow;
    for (unsigned i = 0; i < sources.count; i++) {
        TvFlow trial = before;
        TvFlow inner = tv_scan(t, flow->frame, relation, sources.at[i], filter_step, &local);
        join_flow(&trial, &inner, relation, conditions, item->outer);
        if (i == 0 || outlook(&trial) < outlook(flow))
            *flow = trial;
    }
}

static TvList without(TvTranslator *t, TvList list, const void *item)
{
    TvList rest = {0};
    for (unsigned i = 0; i < list.count; i++)
        if (list.at[i] != item)
            tv_list_add(t, &rest, list.at[i]);
    return rest;
}

static TvList leaves_of_items(TvTranslator *t, TvList items)
{
    TvList leaves = {0};
    for (unsigned i = 0; i < items.count; i++)
        list_leaves(t, ((const TvJoinItem *)items.at[i])->relation, &leaves);
    return leaves;
}

/* Joins one of the items that are left, if it can come now, and takes what it uses out of `rest`.
 */
static bool try_item(TvFlow *flow, TvJoins *rest, const TvJoinItem *item, TvList all)
{
    TvTranslator *t = flow->t;
    if (item != rest->items.at[0] && is_lateral(t, item->relation))
        return false;
    rest->items = without(t, rest->items, item);
    TvList absent = leaves_of_items(t, rest->items);
    TvList waiting = item->on;
    take_ready(t, &waiting, absent);
    if (waiting.count > 0)
        return false;
    TvList ready = take_ready(t, &rest->conditions, absent);
    join_item(flow, item, item->outer ? item->on : ready, all);
    if (item->outer)
        tv_filter_all(flow, ready);
    return true;
}

/* One way may be refused, as for a table that the schema filters, where another is not. */
static bool succeeded(TvTranslator *t, GError **first)
{
    if (t->refusal == NULL)
        return true;
    if (*first == NULL)
        *first = g_steal_pointer(&t->refusal);
    g_clear_error(&t->refusal);
    return false;
}

static void join_rest(TvFlow *flow, const void *data)
{
    const Plan *plan = data;
    TvTranslator *t = flow->t;
    TvJoins rest = {without(t, plan->joins.items, plan->start), plan->joins.conditions};
    rest.items = without(t, rest.items, plan->around);
    tv_filter_all(flow, take_ready(t, &rest.conditions, leaves_of_items(t, rest.items)));
    while (rest.items.count > 0 && !tv_stopped(t)) {
        g_autoptr(GError) refusal = NULL;
        TvFlow best = {0};
        TvJoins best_rest = {0};
        for (unsigned i = 0; i < rest.items.count && (i < MOST_STARTS || best.t == NULL); i++) {
            TvFlow trial = *flow;
            TvJoins left = rest;
            if (try_item(&trial, &left, rest.items.at[i], plan->joins.conditions) &&
                succeeded(t, &refusal) && (best.t == NULL || outlook(&trial) < outlook(&best))) {
                best = trial;
                best_rest = left;
            }
        }
        if (best.t == NULL) {
            t->refusal = g_steal_pointer(&refusal);
            tv_refuse(t, "no order of these joins can be translated");
            return;
        }
        *flow = best;
        rest = best_rest;
    }
    if (plan->last != NULL)
        plan->last(flow, plan->data);
}

static void keep_cheaper(const TvFlow *flow, TvFlow *best, GError **refusal)
{
    if (succeeded(flow->t, refusal) && (best->t == NULL || tv_flow_cost(flow) < tv_flow_cost(best)))
        *best = *flow;
}

/* The start's rows may be copied into those of a table that is outer joined to it. */
static void try_copies(TvTranslator *t, TvFrame *frame, Plan plan, const TvNode *node, TvFlow *best,
                       GError **refusal)
{
    const TvRelation *relation = plan.start->relation;
    for (unsigned i = 0; i < plan.joins.items.count; i++) {
        plan.around = plan.joins.items.at[i];
        TvList on = plan.around->on;
        if (!tv_holds_copies(t, node, relation, plan.around->relation, &on) || on.count > 0)
            continue;
        TvFlow flow =
            tv_scan_copies(t, frame, relation, node, plan.around->relation, true, join_rest, &plan);
        keep_cheaper(&flow, best, refusal);
    }
}

static void try_start(TvTranslator *t, TvFrame *frame, const Plan *plan, TvFlow *best,
                      GError **refusal)
{
    const TvRelation *relation = plan->start->relation;
    bool is_table = relation->kind == TV_RELATION_TABLE;
    TvList sources = is_table ? tv_table_sources(t, relation, plan->joins.conditions) : (TvList){0};
    for (unsigned i = 0; i < (is_table ? sources.count : 1); i++) {
        TvFlow flow = is_table ? tv_scan(t, frame, relation, sources.at[i], join_rest, plan)
                               : item_flow(t, frame, relation, (TvList){0});
        if (!is_table)
            join_rest(&flow, plan);
        keep_cheaper(&flow, best, refusal);
        if (is_table)
            try_copies(t, frame, *plan, sources.at[i], best, refusal);
    }
    succeeded(t, refusal);
}

TvFlow tv_from(TvTranslator *t, TvFrame *frame, const TvRelation *from, TvList where)
{
    return tv_from_then(t, frame, from, where, NULL, NULL);
}

TvFlow tv_from_then(TvTranslator *t, TvFrame *frame, const TvRelation *from, TvList where,
                    TvFlowStep last, const void *data)
{
    if (from == NULL || tv_stopped(t)) {
        TvFlow unit = tv_flow_unit(t, frame);
        tv_filter_all(&unit, where);
        return unit;
    }
    Plan plan = {tv_joins(t, from, where)};
    TvList all = plan.joins.conditions;
    TvList nested = {0};
    plan.joins.conditions = (TvList){0};
    for (unsigned i = 0; i < all.count; i++)
        tv_list_add(t, tv_has_subquery(all.at[i]) ? &nested : &plan.joins.conditions, all.at[i]);
    plan.last = nested.count == 0 ? last : NULL;
    plan.data = data;
    g_autoptr(GError) refusal = NULL;
    TvFlow best = {0};
    for (unsigned i = 0; i < MIN(plan.joins.items.count, MOST_STARTS); i++) {
        plan.start = plan.joins.items.at[i];
        if (!plan.start->outer && (i == 0 || !is_lateral(t, plan.start->relation)))
            try_start(t, frame, &plan, &best, &refusal);
    }
    if (best.t == NULL) {
        t->refusal = g_steal_pointer(&refusal);
        return tv_flow_unit(t, frame);
    }
    tv_filter_all(&best, nested);
    if (last != NULL && plan.last == NULL)
        last(&best, data);
    return best;
}
