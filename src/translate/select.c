/* A select's clauses, in the order in which SQL applies them, and set operations. */
#include "translate/flow.h"

static TvTerm *new_terms(TvTranslator *t, size_t count)
{
    TvTerm *terms = tv_arena_alloc(&t->arena, count * sizeof *terms);
    for (size_t i = 0; i < count; i++)
        terms[i] = tv_term_null();
    return terms;
}

static TvTerm *copy_terms(TvTranslator *t, const TvTerm *terms, size_t count)
{
    return tv_keep(t, terms, count * sizeof *terms);
}

void tv_select_pack(TvFlow *flow, const TvSelect *names)
{
    TvTranslator *t = flow->t;
    TvTerm *outputs = copy_terms(t, flow->outputs, names->outputs->len);
    TvList members = {0};
    for (unsigned i = 0; i < names->outputs->len; i++) {
        const TvOutput *output = names->outputs->pdata[i];
        const char *field = tv_fresh_field(t, output, output->name);
        tv_list_add(t, &members, tv_mql_member(t, field, tv_term_present(t, outputs[i])));
        outputs[i] = tv_term_at(t, outputs[i], field);
        outputs[i].missing = outputs[i].collation_stated = false;
    }
    tv_flow_replace(flow, members);
    flow->outputs = outputs;
}

static TvList order_by(TvTranslator *t, const TvSelect *select, const TvTerm *values)
{
    TvList order = {0};
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvSortKey *key = select->order_by->pdata[i];
        t->at = key->expr ? key->expr->at : select->at;
        tv_order_add(t, &order, key, values[i]);
    }
    return order;
}

static void keep_distinct(TvFlow *flow, TvTerm *others, size_t other_count, size_t width)
{
    flow->outputs = copy_terms(flow->t, flow->outputs, width);
    tv_group_terms(flow, flow->outputs, width, others, other_count, NULL);
    for (size_t i = 0; i < width; i++)
        tv_list_add(flow->t, &flow->ties, &flow->outputs[i]);
}

/* `values` are the outputs and then the sort keys. */
static void keep_first_of_each(TvFlow *flow, const TvSelect *select, TvTerm *values)
{
    TvTranslator *t = flow->t;
    unsigned width = select->outputs->len;
    TvTerm *keys = new_terms(t, select->distinct_on->len);
    for (unsigned i = 0; i < select->distinct_on->len; i++)
        keys[i] = tv_term(flow, select->distinct_on->pdata[i]);
    TvList order = order_by(t, select, values + width);
    TvList ties = tv_order_ties(flow);
    if (order.count + ties.count > 0)
        tv_flow_stage(flow, tv_mql(t, "{$sort: @1}", tv_order_spec(flow, order, ties)));
    tv_group_terms(flow, keys, select->distinct_on->len, values, width + select->order_by->len,
                   NULL);
}

/* The sort keys that are not outputs, and so need a place of their own under DISTINCT. */
static unsigned add_hidden_keys(TvFlow *flow, const TvSelect *select, TvTerm *terms)
{
    unsigned count = 0;
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvSortKey *key = select->order_by->pdata[i];
        if (key->output < 0)
            terms[count++] = tv_term(flow, key->expr);
    }
    return count;
}

static void list_sort_keys(const TvFlow *flow, const TvSelect *select, const TvTerm *hidden,
                           TvTerm *keys)
{
    for (unsigned i = 0; i < select->order_by->len; i++) {
        int output = ((const TvSortKey *)select->order_by->pdata[i])->output;
        keys[i] = output >= 0 ? flow->outputs[output] : *hidden++;
    }
}

void tv_select_finish(TvFlow *flow, const TvSelect *select)
{
    TvTranslator *t = flow->t;
    if (select->set_count > 0)
        tv_group_by_sets(flow, select);
    else if (select->grouped)
        tv_group(flow, select);
    tv_store_aggregates(flow, select);
    tv_filter_all(flow, tv_conjuncts(t, select->having));
    tv_windows(flow, select);
    unsigned width = select->outputs->len;
    TvTerm *values = new_terms(t, width + select->order_by->len);
    for (unsigned i = 0; i < width; i++)
        values[i] = tv_term(flow, ((const TvOutput *)select->outputs->pdata[i])->expr);
    flow->outputs = values;
    TvTerm *hidden = new_terms(t, select->order_by->len);
    unsigned hidden_count = add_hidden_keys(flow, select, hidden);
    if (select->distinct)
        keep_distinct(flow, hidden, hidden_count, width);
    list_sort_keys(flow, select, hidden, values + width);
    if (select->distinct_on->len > 0)
        keep_first_of_each(flow, select, values);
    tv_sort_and_limit(flow, select, order_by(t, select, values + width));
}

static TvFlow values_flow(TvTranslator *t, TvFrame *frame, const TvSelect *select)
{
    TvFlow flow = tv_flow_unit(t, frame);
    size_t height = select->rows->len;
    size_t width = select->outputs->len;
    TvTerm *cells = new_terms(t, width * height);
    flow.outputs = new_terms(t, width);
    for (size_t i = 0; i < width; i++) {
        for (size_t j = 0; j < height; j++)
            cells[i * height + j] = tv_term(&flow, ((GPtrArray *)select->rows->pdata[j])->pdata[i]);
        flow.outputs[i] = tv_term_at(t, tv_unify(t, cells + i * height, height),
                                     tv_format(t, "row.column%zu", i + 1));
    }
    TvList rows = {0};
    for (size_t j = 0; j < height; j++) {
        TvList members = {0};
        for (size_t i = 0; i < width; i++)
            tv_list_add(
                t, &members,
                tv_mql_member(t, tv_format(t, "column%zu", i + 1), cells[i * height + j].mql));
        tv_list_add(t, &rows, tv_mql_object(t, members));
    }
    tv_flow_stage(&flow, tv_mql(t, "{$replaceWith: {row: [@1]}}", tv_list_join(t, rows)));
    flow.rows = (double)height;
    tv_flow_unwind(&flow, "row", false);
    return flow;
}

/* Counts each row's copies on either side, and keeps as many as the operation leaves. */
static void compare_sides(TvFlow *flow, const TvSelect *select, const char *mark)
{
    TvTranslator *t = flow->t;
    TvGathering gathering = {flow};
    const char *counts[2];
    for (int side = 0; side < 2; side++)
        counts[side] = tv_gather(&gathering, "$sum",
                                 tv_term_new(TV_FORM_INTEGER,
                                             tv_mql(t, side ? "@1" : "{$cond: [@1, 0, 1]}",
                                                    tv_mql_path(t, mark)),
                                             false))
                           .mql;
    tv_group_terms(flow, flow->outputs, select->outputs->len, NULL, 0, &gathering);
    bool intersects = select->kind == TV_SELECT_INTERSECT;
    if (!select->all) {
        tv_flow_match_expr(flow,
                           tv_mql(t, intersects ? "{$and: [@1, @2]}" : "{$and: [@1, {$not: [@2]}]}",
                                  counts[0], counts[1]));
        return;
    }
    tv_flow_stage(flow, tv_mql(t,
                               intersects ? "{$set: {@3: {$range: [0, {$min: [@1, @2]}]}}}"
                                          : "{$set: {@3: {$range: [@2, @1]}}}",
                               counts[0], counts[1], tv_mql_string(t, mark)));
    tv_flow_unwind(flow, mark, false);
}

static TvFlow set_operation_flow(TvTranslator *t, TvFrame *frame, const TvSelect *select)
{
    unsigned width = select->outputs->len;
    TvFlow left = tv_select(t, frame, select->left);
    TvFlow right = tv_select(t, frame, select->right);
    left.outputs = copy_terms(t, left.outputs, width);
    right.outputs = copy_terms(t, right.outputs, width);
    TvTerm *common = new_terms(t, width);
    t->at = select->right->at;
    for (unsigned i = 0; i < width; i++) {
        TvTerm pair[] = {left.outputs[i], right.outputs[i]};
        common[i] = tv_unify(t, pair, 2);
        common[i].missing = false;
        common[i].places_lost |= pair[0].unrounded || pair[1].unrounded;
        left.outputs[i] = pair[0];
        right.outputs[i] = pair[1];
    }
    tv_select_pack(&left, select);
    tv_select_pack(&right, select);
    for (unsigned i = 0; i < width; i++)
        left.outputs[i] = tv_term_at(t, common[i], left.outputs[i].path);
    const char *mark = tv_fresh_field(t, set_operation_flow, "from_right");
    if (select->kind != TV_SELECT_UNION)
        tv_flow_stage(&right, tv_mql(t, "{$set: {@1: 1}}", tv_mql_string(t, mark)));
    tv_flow_union(&left, &right);
    if (select->kind != TV_SELECT_UNION)
        compare_sides(&left, select, mark);
    else if (!select->all)
        keep_distinct(&left, NULL, 0, width);
    return left;
}

static TvFlow compile(TvTranslator *t, TvFrame *frame, const TvSelect *select)
{
    if (select->kind == TV_SELECT_PLAIN) {
        TvFlow flow = tv_from(t, frame, select->from, tv_conjuncts(t, select->where));
        tv_select_finish(&flow, select);
        return flow;
    }
    TvFlow flow = select->kind == TV_SELECT_VALUES ? values_flow(t, frame, select)
                                                   : set_operation_flow(t, frame, select);
    TvTerm *keys = new_terms(t, select->order_by->len);
    list_sort_keys(&flow, select, NULL, keys);
    tv_sort_and_limit(&flow, select, order_by(t, select, keys));
    return flow;
}

TvFlow tv_select(TvTranslator *t, TvFrame *frame, const TvSelect *select)
{
    if (tv_stopped(t)) {
        TvFlow nothing = tv_flow_unit(t, frame);
        nothing.outputs = new_terms(t, select->outputs->len);
        return nothing;
    }
    if (select->correlated)
        return compile(t, frame, select);
    const TvFlow *known = g_hash_table_lookup(t->compiled, select);
    TvFlow flow = known ? *known : compile(t, NULL, select);
    if (known == NULL && !tv_stopped(t))
        g_hash_table_insert(t->compiled, (void *)select, tv_keep(t, &flow, sizeof flow));
    flow.frame = frame;
    return flow;
}
