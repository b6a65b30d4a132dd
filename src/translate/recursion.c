/* WITH RECURSIVE. A pipeline has no loop, so one document carries the rows found so far and those
 * of the last round, for a fixed number of rounds. If rows are still coming then, it stops with an
 * error. */
#include "translate/flow.h"

enum { MOST_TABLE_ROUNDS = 24, MOST_SERIES_ROUNDS = 10000, MOST_RETYPINGS = 3 };

struct TvRecursion {
    const TvCte *cte;
    const char *variable; /* the array of the last round's rows */
    TvTerm *columns;
};

static TvFlow rows_of_array(TvFlow flow, const char *array)
{
    tv_flow_stage(&flow, tv_mql(flow.t, "{$replaceWith: {row: @1}}", array));
    tv_flow_unwind(&flow, "row", false);
    tv_flow_stage(&flow, "{\"$replaceWith\": \"$row\"}");
    return flow;
}

/* A step that reads only the last round can be an expression, and so can take many more. */
static bool is_series(const TvSelect *step)
{
    bool nests = step->where != NULL && tv_has_subquery(step->where);
    for (unsigned i = 0; i < step->outputs->len; i++)
        nests = nests || tv_has_subquery(((const TvOutput *)step->outputs->pdata[i])->expr);
    return !nests && step->relations->len == 1 && step->from->cte != NULL && !step->distinct;
}

static TvFlow step_flow(TvTranslator *t, const TvRecursion *recursion, const char *element,
                        const char **test)
{
    const TvSelect *step = recursion->cte->select->right;
    TvList where = tv_conjuncts(t, step->where);
    TvFlow flow = tv_flow_unit(t, NULL);
    if (is_series(step)) {
        TvFlow last = {t};
        tv_flow_bind(&last, (TvBinding){step->from, recursion->columns});
        tv_flow_adopt(&flow, &last, element, false);
        *test = tv_test_all(&flow, where);
    } else {
        const TvRecursion *outer = t->recursion;
        t->recursion = recursion;
        flow = tv_from(t, NULL, step->from, where);
        t->recursion = outer;
    }
    tv_select_finish(&flow, step);
    return flow;
}

/* Gives both sides' outputs one form, and returns whether the step was made for that. */
static bool settle(TvTranslator *t, TvRecursion *recursion, TvFlow *first, TvFlow *step)
{
    bool settled = true;
    for (unsigned i = 0; i < recursion->cte->select->outputs->len; i++) {
        TvTerm pair[] = {first->outputs[i], step->outputs[i]};
        TvTerm common = tv_unify(t, pair, 2);
        TvTerm *column = &recursion->columns[i];
        settled = settled && common.form == column->form && common.scale == column->scale &&
                  g_strcmp0(common.letters, column->letters) == 0;
        first->outputs[i] = pair[0];
        step->outputs[i] = pair[1];
        *column = tv_term_at(t, common, column->path);
        column->nullable = true;
        column->missing = column->folded = column->whole_seconds = false;
        if (!recursion->cte->select->all && tv_equality_key(t, *column).mql != column->mql)
            tv_refuse(t, "a recursive UNION of text under a collation cannot be translated");
    }
    return settled;
}

static const char *row_of(const TvFlow *flow, const TvRecursion *recursion)
{
    TvList members = {0};
    for (unsigned i = 0; i < recursion->cte->select->outputs->len; i++)
        tv_list_add(flow->t, &members,
                    tv_mql_member(flow->t, recursion->columns[i].path,
                                  tv_term_present(flow->t, flow->outputs[i])));
    return tv_mql_object(flow->t, members);
}

static const char *next_state(TvTranslator *t, const TvSelect *select, const char *found,
                              const char *rows)
{
    if (!select->all)
        rows = tv_mql(t, "{$setDifference: [@1, @2]}", rows, found);
    return tv_mql(t, "{found: {$concatArrays: [@1, %2]}, last: %2}", found, rows);
}

static void add_rounds(TvFlow *flow, TvFlow *step, const TvRecursion *recursion,
                       const char *element, const char *test)
{
    TvTranslator *t = flow->t;
    const TvSelect *select = recursion->cte->select;
    if (is_series(select->right)) {
        const char *rows = tv_map_array(t, tv_filter_array(t, "\"$$value.last\"", element, test),
                                        element, row_of(step, recursion));
        tv_flow_stage(
            flow,
            tv_mql(t,
                   "{$replaceWith: {$reduce: {input: {$range: [0, @1]}, initialValue: '$$ROOT',"
                   " in: {$cond: [{$eq: ['$$value.last', []]}, '$$value', @2]}}}}",
                   tv_mql_integer(t, MOST_SERIES_ROUNDS),
                   next_state(t, select, "\"$$value.found\"", rows)));
        return;
    }
    tv_flow_stage(step, tv_mql(t, "{$replaceWith: @1}", row_of(step, recursion)));
    const char *round =
        tv_mql(t, "{$lookup: {from: @1, let: {@2}, pipeline: @3, as: 'last'}}",
               tv_mql_string(t, step->collection->name),
               tv_mql_member(t, recursion->variable + 1, "\"$last\""), tv_flow_nest(flow, step));
    for (int i = 0; i < MOST_TABLE_ROUNDS; i++) {
        tv_flow_stage(flow, round);
        tv_flow_stage(flow, tv_mql(t, "{$replaceWith: @1}",
                                   next_state(t, select, "\"$found\"", "\"$last\"")));
        flow->fixed += tv_flow_cost(step);
    }
}

static bool is_translatable(TvTranslator *t, const TvSelect *select)
{
    if (select->correlated || select->right->kind != TV_SELECT_PLAIN || select->right->grouped ||
        select->right->windows->len > 0 || select->order_by->len > 0 || select->limit != NULL ||
        select->offset != NULL)
        tv_refuse(t,
                  "WITH RECURSIVE needs one plain select after its UNION, with no order or limit");
    return !tv_stopped(t);
}

static TvFlow all_rounds(TvTranslator *t, const TvCte *cte)
{
    const TvSelect *select = cte->select;
    TvFlow flow = tv_select(t, NULL, select->left);
    TvFlow packed = flow;
    tv_select_pack(&packed, select);
    TvRecursion recursion = {cte, tv_fresh_variable(t), packed.outputs};
    const char *element = tv_fresh_variable(t);
    const char *test = NULL;
    size_t size = select->outputs->len * sizeof(TvTerm);
    flow.outputs = tv_keep(t, flow.outputs, size);
    TvFlow step = flow;
    step.outputs = tv_keep(t, flow.outputs, size);
    settle(t, &recursion, &flow, &step);
    bool settled = false;
    for (int i = 0; i < MOST_RETYPINGS && !settled && !tv_stopped(t); i++) {
        step = step_flow(t, &recursion, element, &test);
        settled = settle(t, &recursion, &flow, &step);
    }
    if (!settled)
        tv_refuse(t, "the columns of this recursive query change their types from round to round");
    if (tv_stopped(t))
        return packed;
    tv_flow_stage(&flow,
                  tv_mql(t, "{$facet: {last: [{$replaceWith: @1}]}}", row_of(&flow, &recursion)));
    tv_flow_stage(&flow, tv_mql(t, "{$replaceWith: @1}", next_state(t, select, "[]", "\"$last\"")));
    add_rounds(&flow, &step, &recursion, element, test);
    flow = rows_of_array(
        flow, tv_mql(t, "{$cond: [{$eq: ['$last', []]}, '$found', @1]}",
                     tv_mql_trap(t, "WITH RECURSIVE needs more rounds than this pipeline has")));
    tv_flow_forget(&flow);
    flow.rows *= MOST_TABLE_ROUNDS;
    flow.outputs = recursion.columns;
    return flow;
}

TvFlow tv_recursive_rows(TvTranslator *t, TvFrame *frame, const TvRelation *relation)
{
    const TvRecursion *recursion = t->recursion;
    TvFlow flow = tv_flow_unit(t, frame);
    if (recursion != NULL && recursion->cte == relation->cte) {
        flow = rows_of_array(flow, tv_mql_path(t, recursion->variable));
        flow.outputs = recursion->columns;
        flow.rows = MOST_TABLE_ROUNDS;
    } else if (is_translatable(t, relation->select)) {
        flow = all_rounds(t, relation->cte);
        flow.frame = frame;
    } else {
        return flow;
    }
    tv_flow_bind(&flow, (TvBinding){relation, flow.outputs});
    flow.packed = true;
    return flow;
}
