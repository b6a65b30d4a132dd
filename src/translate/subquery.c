/* Subqueries. One that is tied to its outer row only in WHERE is also tried as a join, which reads
 * its tables once, and one over an embedded array needs no stage at all. */
#include "translate/flow.h"

/* A select's WHERE, parted by whether the outer row matters. */
typedef struct {
    TvList own; /* its relations */
    TvList local;
    TvList tied;
} Parts;

static bool from_is_closed(const TvRelation *from, TvList own)
{
    if (from->kind != TV_RELATION_JOIN)
        return from->kind == TV_RELATION_TABLE || !from->select->correlated;
    return (from->on == NULL || tv_reads_only(from->on, own)) && from_is_closed(from->left, own) &&
           from_is_closed(from->right, own);
}

static bool take_apart(TvTranslator *t, const TvSelect *select, Parts *parts)
{
    *parts = (Parts){0};
    if (select->kind != TV_SELECT_PLAIN || select->from == NULL)
        return false;
    parts->own = tv_list_of(t, select->relations);
    for (unsigned i = 0; i < select->ctes->len; i++)
        if (((const TvCte *)select->ctes->pdata[i])->select->correlated)
            return false;
    TvList where = tv_conjuncts(t, select->where);
    for (unsigned i = 0; i < where.count; i++)
        tv_list_add(t, tv_reads_only(where.at[i], parts->own) ? &parts->local : &parts->tied,
                    where.at[i]);
    return from_is_closed(select->from, parts->own);
}

static bool keeps_its_rows(const TvSelect *select)
{
    return !select->grouped && select->limit == NULL && select->offset == NULL &&
           select->windows->len == 0 && select->distinct_on->len == 0;
}

static bool is_one_total(const TvSelect *select, const Parts *parts)
{
    for (unsigned i = 0; i < select->aggregates->len; i++)
        if (!tv_reads_only(select->aggregates->pdata[i], parts->own) ||
            tv_has_subquery(select->aggregates->pdata[i]))
            return false;
    return select->grouped && select->group_by->len + select->set_count == 0 &&
           select->having == NULL && select->bare_columns->len == 0 && select->windows->len == 0 &&
           select->limit == NULL && select->offset == NULL;
}

static const TvExpr *output_of(const TvSelect *select, unsigned i)
{
    return ((const TvOutput *)select->outputs->pdata[i])->expr;
}

static void keep_cheaper(TvFlow *best, const TvFlow *trial, TvTerm **columns, TvTerm *others)
{
    if (tv_flow_cost(trial) < tv_flow_cost(best)) {
        *best = *trial;
        *columns = others;
    }
}

/* The embedded rows that the select's FROM and WHERE give, as an expression; or NULL. */
static const char *embedded_rows(const TvFlow *flow, const TvSelect *select, TvFlow *inside,
                                 const char **variable)
{
    TvTranslator *t = flow->t;
    TvList where = tv_conjuncts(t, select->where);
    TvBinding found;
    if (tv_any_has_subquery(where) || !tv_find_embedded(flow, select->from, &where, NULL, &found) ||
        !found.node->is_array || found.encloses)
        return NULL;
    *inside = tv_enter_array(flow, found, variable);
    return tv_filter_array(t, tv_mql(t, "{$ifNull: [@1, []]}", tv_mql_path(t, found.path)),
                           *variable, tv_test_all(inside, where));
}

typedef struct {
    const TvSelect *select;
    bool first_only;
} Wanted;

static void pack_wanted(TvFlow *rows, const Wanted *wanted)
{
    if (wanted->first_only)
        tv_flow_stage(rows, "{\"$limit\": 1}");
    /* The first field holds the places that a quotient hides, and its term says so. */
    bool hides_places =
        !tv_stopped(rows->t) && rows->outputs[0].unrounded && !rows->outputs[0].places_lost;
    if (hides_places)
        rows->outputs[0] = tv_unrounded(rows->t, rows->outputs[0]);
    tv_select_pack(rows, wanted->select);
    if (hides_places)
        rows->outputs[0].unrounded = rows->outputs[0].mql;
}

static void finish_wanted(TvFlow *rows, const void *data)
{
    const Wanted *wanted = data;
    tv_select_finish(rows, wanted->select);
    pack_wanted(rows, wanted);
}

/* Sets `field` to the array of the select's rows, and returns their columns. */
static TvTerm *fetch_rows(TvFlow *flow, const TvSelect *select, bool first_only, const char *field)
{
    TvTranslator *t = flow->t;
    Wanted wanted = {select, first_only};
    TvFlow joined = *flow;
    TvFrame frame = {flow};
    TvFlow rows = tv_select(t, &frame, select);
    pack_wanted(&rows, &wanted);
    tv_look_up(flow, &rows, &frame, field);
    Parts parts;
    if (select->correlated && take_apart(t, select, &parts) && !tv_stopped(t)) {
        TvFlow inner = tv_from(t, NULL, select->from, parts.local);
        TvLinking linking = tv_linking(&inner, parts.tied, field);
        linking.tail = finish_wanted;
        linking.data = &wanted;
        tv_link(&joined, &inner, &linking);
        keep_cheaper(flow, &joined, &rows.outputs, inner.outputs);
    }
    return rows.outputs;
}

/* Groups the inner rows by their keys once, and joins each outer row to its group. */
static bool total_by_join(TvFlow *flow, const TvSelect *select, const Parts *parts, TvTerm *value)
{
    TvTranslator *t = flow->t;
    TvFlow inner = tv_from(t, NULL, select->from, parts->local);
    TvLinking linking = tv_linking(&inner, parts->tied, tv_fresh_field(t, NULL, "total"));
    if (linking.conditions.count > 0 || linking.outer.count == 0)
        return false;
    TvTerm *keys = tv_arena_alloc(&t->arena, linking.inner.count * sizeof *keys);
    for (unsigned i = 0; i < linking.inner.count; i++) {
        keys[i] = tv_term(&inner, linking.inner.at[i]);
        /* Values that group apart must not be equal in the join. */
        TvTerm outer = tv_term(flow, linking.outer.at[i]);
        if (outer.form != keys[i].form || outer.form == TV_FORM_ANY || outer.collation_stated ||
            outer.affinity != keys[i].affinity ||
            g_strcmp0(outer.collation, keys[i].collation) != 0)
            return false;
    }
    TvFlow totals = *flow;
    TvGathering gathering = {&inner, .holder = linking.field, .ties = tv_order_ties(&inner)};
    for (unsigned i = 0; i < select->aggregates->len; i++)
        tv_flow_learn(&totals, select->aggregates->pdata[i],
                      tv_aggregate(&gathering, select->aggregates->pdata[i]));
    tv_group_terms(&inner, keys, linking.inner.count, NULL, 0, &gathering);
    for (unsigned i = 0; i < linking.inner.count; i++)
        tv_flow_learn(&inner, linking.inner.at[i], keys[i]);
    inner.packed = true;
    TvList known = flow->known;
    tv_link(&totals, &inner, &linking);
    *value = tv_term(&totals, output_of(select, 0));
    *flow = totals;
    flow->known = known;
    return true;
}

static bool total_in_place(TvFlow *flow, const TvSelect *select, TvTerm *value)
{
    TvFlow inside;
    TvGathering gathering = {&inside};
    gathering.array = embedded_rows(flow, select, &inside, &gathering.element);
    if (gathering.array == NULL || tv_has_subquery(output_of(select, 0)))
        return false;
    TvFlow totals = *flow;
    for (unsigned i = 0; i < select->aggregates->len; i++)
        tv_flow_learn(&totals, select->aggregates->pdata[i],
                      tv_aggregate(&gathering, select->aggregates->pdata[i]));
    *value = tv_term(&totals, output_of(select, 0));
    return true;
}

static TvTerm scalar_value(TvFlow *flow, const TvSelect *select)
{
    TvTranslator *t = flow->t;
    Parts parts;
    TvTerm total;
    bool is_total =
        select->correlated && take_apart(t, select, &parts) && is_one_total(select, &parts);
    if (is_total && total_in_place(flow, select, &total))
        return total;
    TvFlow joined = *flow;
    const char *field = tv_fresh_field(t, NULL, "found");
    const TvTerm *columns = fetch_rows(flow, select, true, field);
    if (tv_stopped(t))
        return tv_term_null();
    if (is_total && total_by_join(&joined, select, &parts, &total) &&
        tv_flow_cost(&joined) < tv_flow_cost(flow)) {
        *flow = joined;
        return total;
    }
    TvTerm value =
        tv_term_as(columns[0], tv_mql(t, "{$ifNull: [{$first: @1}, null]}",
                                      tv_mql_path(t, tv_path_join(t, field, columns[0].path))));
    value.nullable = true;
    value.missing = false;
    value.places_lost = columns[0].places_lost;
    return columns[0].unrounded ? tv_show_places(t, value, value.scale) : value;
}

/* Whether the flow outside binds all that `expr` reads, and so can compute it once for all our
 * rows. */
static bool belongs_outside(const TvFlow *flow, const TvExpr *expr)
{
    g_autoptr(GPtrArray) read = tv_expr_relations(expr);
    for (unsigned i = 0; flow->frame != NULL && i < read->len; i++)
        if (tv_flow_binding(flow->frame->outer, read->pdata[i]) == NULL)
            return false;
    return flow->frame != NULL && read->len > 0;
}

TvTerm tv_subquery_value(TvFlow *flow, const TvExpr *expr)
{
    if (belongs_outside(flow, expr))
        return tv_frame_pass(flow->frame, tv_term(flow->frame->outer, expr));
    TvTerm value = scalar_value(flow, expr->select);
    if (flow->t->sqlite && value.spelling == NULL) {
        value.collation = NULL;
        value.table = NULL;
    }
    tv_flow_learn(flow, expr, value);
    return value;
}

static const char *has_rows(TvTranslator *t, const char *array)
{
    return tv_mql(t, "{$gt: [{$size: @1}, 0]}", array);
}

/* The values that IN looks for: one, or those of a row. */
static TvList sought_of(TvTranslator *t, const TvExpr *expr)
{
    TvList sought = {0};
    for (unsigned i = 0; expr->arg_count > 0 && i < expr->select->outputs->len; i++)
        tv_list_add(t, &sought,
                    tv_expr_is_call(expr->args[0], TV_FN_ROW) ? expr->args[0]->args[i]
                                                              : expr->args[0]);
    return sought;
}

/* EXISTS, or IN, as a join that only asks whether there is a match. NULL if it cannot be one. */
static const char *semi_join(TvFlow *flow, const TvExpr *expr)
{
    TvTranslator *t = flow->t;
    const TvSelect *select = expr->select;
    TvList sought = sought_of(t, expr);
    Parts parts;
    bool plain = take_apart(t, select, &parts) && keeps_its_rows(select);
    for (unsigned i = 0; plain && i < sought.count; i++)
        plain = tv_reads_only(output_of(select, i), parts.own) &&
                !tv_has_subquery(output_of(select, i));
    if (!plain && (select->correlated || sought.count == 0))
        return NULL;
    TvFlow inner = plain ? tv_from(t, NULL, select->from, parts.local) : tv_select(t, NULL, select);
    if (!plain)
        tv_select_pack(&inner, select);
    TvLinking linking =
        tv_linking(&inner, plain ? parts.tied : (TvList){0}, tv_fresh_field(t, NULL, "found"));
    for (unsigned i = 0; i < sought.count; i++) {
        const TvExpr *column = output_of(select, i);
        if (!plain) {
            /* A set operation's outputs have no expressions, so each gets one to be known by. */
            TvExpr unused = {TV_EXPR_PARAMETER, .parameter = t->plan->parameters->len + i};
            column = tv_keep(t, &unused, sizeof unused);
            tv_flow_learn(&inner, column, inner.outputs[i]);
        }
        tv_list_add(t, &linking.outer, sought.at[i]);
        tv_list_add(t, &linking.inner, column);
    }
    linking.wants_one = true;
    tv_link(flow, &inner, &linking);
    return has_rows(t, tv_mql_path(t, linking.field));
}

static const char *exists(TvFlow *flow, const TvExpr *expr)
{
    TvTranslator *t = flow->t;
    const TvSelect *select = expr->select;
    bool plain = select->kind == TV_SELECT_PLAIN && select->from != NULL && keeps_its_rows(select);
    const char *field = tv_fresh_field(t, NULL, "found");
    if (!plain) {
        fetch_rows(flow, select, true, field);
        return has_rows(t, tv_mql_path(t, field));
    }
    TvFlow inside;
    const char *variable = NULL;
    const char *embedded = embedded_rows(flow, select, &inside, &variable);
    if (embedded != NULL)
        return has_rows(t, embedded);
    TvFlow joined = *flow;
    const char *by_join = select->correlated ? semi_join(&joined, expr) : NULL;
    TvFrame frame = {flow};
    TvFlow rows = tv_from(t, &frame, select->from, tv_conjuncts(t, select->where));
    tv_flow_stage(&rows, "{\"$limit\": 1}");
    tv_look_up(flow, &rows, &frame, field);
    if (by_join == NULL || tv_flow_cost(flow) < tv_flow_cost(&joined))
        return has_rows(t, tv_mql_path(t, field));
    *flow = joined;
    return by_join;
}

/* Compares with every row of the select. It serves for any operator, and for NULLs anywhere. */
static const char *test_each(TvFlow *flow, const TvExpr *expr, bool wanted)
{
    TvTranslator *t = flow->t;
    TvList sought = sought_of(t, expr);
    const char *field = tv_fresh_field(t, NULL, "found");
    const TvTerm *columns = fetch_rows(flow, expr->select, false, field);
    const char *variable = tv_fresh_variable(t);
    TvList tests = {0};
    for (unsigned i = 0; i < sought.count && !tv_stopped(t); i++) {
        TvTerm value = tv_as_compared(t, tv_term(flow, sought.at[i]));
        TvTerm column = tv_as_compared(
            t, tv_unrounded_at(t, columns[i], tv_path_join(t, variable, columns[i].path)));
        tv_list_add(t, &tests,
                    tv_comparison_test(t, tv_comparison(t, expr->function, value, column), wanted));
    }
    return tv_mql(t,
                  (expr->kind == TV_EXPR_ANY) == wanted ? "{$anyElementTrue: [@1]}"
                                                        : "{$allElementsTrue: [@1]}",
                  tv_map_array(t, tv_mql_path(t, field), variable,
                               tv_mql_fold(t, wanted ? "$and" : "$or", tests, "false")));
}

/* With no match, IN is false if there are no rows, or else if neither side has a NULL. */
static const char *surely_absent(TvFlow *flow, const TvExpr *expr, const char *found)
{
    TvTranslator *t = flow->t;
    TvTerm sought = tv_term(flow, expr->args[0]);
    TvFlow rows = tv_select(t, NULL, expr->select);
    if (!sought.nullable && !rows.outputs[0].nullable)
        return tv_mql(t, "{$not: [@1]}", found);
    const char *field = tv_fresh_field(t, NULL, "nulls");
    tv_flow_stage(&rows, tv_mql(t, "{$group: {_id: {$lte: [@1, null]}}}", rows.outputs[0].mql));
    tv_look_up(flow, &rows, &(TvFrame){flow}, field);
    return tv_mql(t,
                  "{$or: [{$eq: [@2, []]}, {$and: [{$not: [@1]}, {$eq: [@2, [false]]},"
                  " {$gt: [@3, null]}]}]}",
                  found, tv_mql_path(t, tv_path_join(t, field, "_id")), sought.mql);
}

const char *tv_subquery_test(TvFlow *flow, const TvExpr *expr, bool wanted)
{
    TvTranslator *t = flow->t;
    if (expr->kind == TV_EXPR_EXISTS) {
        TvTerm truth = tv_term_new(TV_FORM_BOOLEAN, exists(flow, expr), false);
        tv_flow_learn(flow, expr, truth);
        return tv_truth_test(t, truth, wanted);
    }
    /* "<> ALL" is NOT IN. */
    bool negated = expr->kind == TV_EXPR_ALL;
    bool is_in = expr->function == (negated ? TV_FN_NOT_EQUAL : TV_FN_EQUAL);
    if (is_in && t->mysql && !tv_expr_is_call(expr->args[0], TV_FN_ROW) &&
        tv_term(flow, expr->args[0]).unrounded)
        return tv_term_refuse(t, "whether a quotient is among a subquery's rows depends on the "
                                 "server's plan; put it in ROUND()")
            .mql;
    bool wants_match = wanted != negated;
    bool joins =
        is_in && (wants_match || (!expr->select->correlated && expr->select->outputs->len == 1));
    const char *found = joins ? semi_join(flow, expr) : NULL;
    if (found == NULL)
        return test_each(flow, expr, wanted);
    return wants_match ? found : surely_absent(flow, expr, found);
}
