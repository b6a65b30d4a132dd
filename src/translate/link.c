/* Finding each row's matches. MongoDB scans a whole collection for every row unless an index
 * serves, so there are three ways here, and the cheapest is taken. */
#include "translate/flow.h"

/* Microseconds for each row, or each pair of rows. */
static const double per_lookup = 15, per_pipeline = 50, per_pair = 0.5, per_hashed = 5;
static const double most_rows_a_key = 50000;

/* What a hash join must save to be worth its stages, which also hold back the first row. */
static const double hash_setup = 50000;

typedef struct {
    TvFlow flow;
    TvFlow inner;
} Way;

TvFlow tv_enter_array(const TvFlow *flow, TvBinding element, const char **variable)
{
    TvFlow inside = *flow;
    element.path = *variable = tv_fresh_variable(flow->t);
    element.own = element.nullable = false;
    tv_flow_bind(&inside, element);
    return inside;
}

const char *tv_filter_array(TvTranslator *t, const char *array, const char *variable,
                            const char *test)
{
    if (strcmp(test, "true") == 0)
        return array;
    return tv_mql(t, "{$filter: {input: @1, as: @2, cond: @3}}", array,
                  tv_mql_string(t, variable + 1), test);
}

const char *tv_map_array(TvTranslator *t, const char *array, const char *variable,
                         const char *value)
{
    return tv_mql(t, "{$map: {input: @1, as: @2, in: @3}}", array, tv_mql_string(t, variable + 1),
                  value);
}

TvLinking tv_linking(const TvFlow *inner, TvList conditions, const char *field)
{
    TvTranslator *t = inner->t;
    TvList relations = {0};
    for (unsigned i = 0; i < inner->bindings.count; i++)
        tv_list_add(t, &relations, ((const TvBinding *)inner->bindings.at[i])->relation);
    TvLinking linking = {.field = field};
    for (unsigned i = 0; i < conditions.count; i++) {
        const TvExpr *equal = conditions.at[i];
        bool is_equality = tv_expr_is_call(equal, TV_FN_EQUAL) && !tv_has_subquery(equal);
        unsigned side = is_equality && tv_reads_any(equal->args[1], relations);
        if (is_equality && tv_reads_any(equal->args[side], relations) &&
            tv_reads_only(equal->args[side], relations) &&
            !tv_reads_any(equal->args[!side], relations)) {
            tv_list_add(t, &linking.inner, equal->args[side]);
            tv_list_add(t, &linking.outer, equal->args[!side]);
            if (side == 0)
                tv_list_add(t, &linking.swapped, equal->args[1]);
        } else {
            tv_list_add(t, &linking.conditions, equal);
        }
    }
    return linking;
}

/* The outer term is on the left. */
static TvComparison key_of(Way *way, const TvLinking *linking, unsigned i)
{
    TvTranslator *t = way->flow.t;
    TvTerm outer = tv_term(&way->flow, linking->outer.at[i]);
    TvTerm inner = tv_term(&way->inner, linking->inner.at[i]);
    outer.constant = inner.constant = NULL;
    if (!tv_list_has(linking->swapped, linking->outer.at[i]))
        return tv_comparison(t, TV_FN_EQUAL, outer, inner);
    TvComparison key = tv_comparison(t, TV_FN_EQUAL, inner, outer);
    return (TvComparison){TV_FN_EQUAL, key.right, key.left};
}

static double key_share(TvComparison key, const TvFlow *inner)
{
    double distinct = MAX(key.left.distinct, key.right.distinct);
    return 1 / MAX(1, distinct > 0 ? distinct : inner->rows / 10);
}

static void match_key(TvFlow *inner, TvFrame *frame, TvComparison key)
{
    TvTranslator *t = inner->t;
    TvTerm outer = tv_frame_pass(frame, key.left);
    tv_flow_match_expr(inner,
                       tv_comparison_test(t, (TvComparison){TV_FN_EQUAL, key.right, outer}, true));
}

static void finish_matches(TvFlow *inner, const TvLinking *linking)
{
    tv_filter_all(inner, linking->conditions);
    if (linking->tail != NULL)
        linking->tail(inner, linking->data);
    if (linking->wants_one)
        tv_flow_stage(inner, "{\"$limit\": 1}");
}

/* `join` is empty, or names a local and a foreign field. */
static void add_lookup(TvFlow *flow, const TvFlow *inner, const TvFrame *frame, const char *join,
                       const char *field)
{
    TvTranslator *t = flow->t;
    bool plain = *join != '\0' && tv_flow_stages(inner).count == 0;
    const char *rest =
        plain ? ""
              : tv_mql(t, "@1pipeline: @2, ", tv_frame_variables(frame), tv_flow_nest(flow, inner));
    tv_flow_stage(flow, tv_mql(t, "{$lookup: {from: @1, @2@3as: @4}}",
                               tv_mql_string(t, inner->collection->name), join, rest,
                               tv_mql_string(t, field)));
    flow->work += flow->rows * (plain ? per_lookup : per_pipeline);
}

void tv_look_up(TvFlow *flow, const TvFlow *inner, const TvFrame *frame, const char *field)
{
    add_lookup(flow, inner, frame, "", field);
    if (frame->values.count > 0)
        flow->work += flow->rows * tv_flow_cost(inner);
    else
        flow->fixed += tv_flow_cost(inner);
}

/* The key that the server can look for in the inner collection: an indexed one if there is any. */
static int find_probe(Way *way, const TvLinking *linking)
{
    int probe = -1;
    for (unsigned i = 0; i < linking->outer.count; i++) {
        TvComparison key = key_of(way, linking, i);
        if (key.left.path != NULL && *key.left.path != '$' && key.right.node != NULL &&
            (probe < 0 || tv_is_indexed(way->flow.t, key.right)))
            probe = (int)i;
    }
    return probe;
}

/* A $lookup on two fields. The server would join null to null, and match anywhere in an array. */
static const char *probe_by(Way *way, TvFrame *frame, TvComparison key)
{
    TvTranslator *t = way->flow.t;
    TvFlow *inner = &way->inner;
    double share = key_share(key, inner);
    const char *foreign = tv_mql_string(t, key.right.stored);
    inner->work *= share;
    inner->read *= tv_is_indexed(t, key.right) ? share : 1;
    if (key.right.node->parent != NULL || inner->mixed)
        match_key(inner, frame, key);
    else if (key.left.nullable && key.right.nullable)
        tv_list_add(t, &inner->head, tv_mql(t, "{@1: {$ne: null}}", foreign));
    return tv_mql(t, "localField: @1, foreignField: @2, ", tv_mql_string(t, key.left.path),
                  foreign);
}

/* With no probe, the server keeps the stages that read no variable from one row to the next. */
static void look_up(Way *way, const TvLinking *linking, int probe)
{
    TvFlow *flow = &way->flow;
    TvFlow *inner = &way->inner;
    TvFrame frame = {flow};
    double once = 0;
    if (probe < 0) {
        tv_flow_pack(inner);
        once = tv_flow_cost(inner);
        inner->read = inner->fixed = 0;
        inner->work = inner->rows * per_pair;
    }
    const char *join = "";
    for (unsigned i = 0; i < linking->outer.count; i++) {
        TvComparison key = key_of(way, linking, i);
        if ((int)i == probe)
            join = probe_by(way, &frame, key);
        else
            match_key(inner, &frame, key);
        inner->rows *= key_share(key, inner);
    }
    inner->frame = &frame;
    finish_matches(inner, linking);
    inner->frame = NULL;
    add_lookup(flow, inner, &frame, join, linking->field);
    flow->work += flow->rows * tv_flow_cost(inner);
    flow->fixed += once;
}

/* Whatever else the matches need, now that they are an array in the outer document. */
static void refine(Way *way, const TvLinking *linking)
{
    TvFlow *flow = &way->flow;
    TvFlow *inner = &way->inner;
    TvTranslator *t = flow->t;
    const char *field = tv_mql_string(t, linking->field);
    if (linking->tail == NULL && !tv_any_has_subquery(linking->conditions)) {
        TvFlow inside = *flow;
        const char *variable = tv_fresh_variable(t);
        tv_flow_adopt(&inside, inner, variable, false);
        tv_flow_stage(flow, tv_mql(t, "{$set: {@1: @2}}", field,
                                   tv_filter_array(t, tv_mql_path(t, linking->field), variable,
                                                   tv_test_all(&inside, linking->conditions))));
        flow->work += flow->rows * inner->rows * per_pair;
        return;
    }
    TvFrame frame = {flow};
    TvTerm rows = tv_frame_pass(
        &frame, tv_term_at(t, tv_term_new(TV_FORM_OPAQUE, NULL, false), linking->field));
    TvFlow matches = {t, &frame, inner->collection, .rows = inner->rows};
    tv_flow_adopt(&matches, inner, "", false);
    tv_flow_stage(&matches, tv_mql(t, "{$documents: @1}", rows.mql));
    finish_matches(&matches, linking);
    tv_flow_stage(flow, tv_mql(t, "{$lookup: {@1pipeline: @2, as: @3}}", tv_frame_variables(&frame),
                               tv_flow_nest(flow, &matches), field));
    flow->work += flow->rows * (2 * per_pipeline + tv_flow_cost(&matches));
    *inner = matches;
    inner->frame = NULL;
}

static const char *one_key(TvTranslator *t, TvList keys)
{
    return tv_mql(t, keys.count > 1 ? "[@1]" : "@1", tv_list_join(t, keys));
}

/* How the documents of a hash join's two sides are told apart once they are together. */
typedef struct {
    const char *is_inner;
    const char *key;
    const char *row;
} Side;

/* A table's packed columns have names that no outer document has. Other rows need a wrapper. */
static Side mark_side(TvFlow *side, TvList keys, bool key_is_field, const char *row)
{
    TvTranslator *t = side->t;
    const TvBinding *first = side->bindings.count > 0 ? side->bindings.at[0] : NULL;
    const char *key = one_key(t, keys);
    if (side->packed && first != NULL && first->relation->table != NULL && keys.count == 1 &&
        key_is_field) {
        const char *is_inner = tv_mql(t, "{$gt: [@1, null]}", key);
        return (Side){is_inner, key, tv_mql(t, "{$cond: [@1, @2, '$$REMOVE']}", is_inner, row)};
    }
    const char *marker = tv_fresh_field(t, mark_side, "joined");
    tv_flow_stage(side, tv_mql(t, "{$replaceWith: {@1: {key: @2, row: @3}}}",
                               tv_mql_string(t, marker), key, row));
    return (Side){tv_mql_path(t, marker), tv_mql_path(t, tv_path_join(t, marker, "key")),
                  tv_mql_path(t, tv_path_join(t, marker, "row"))};
}

/* Both sides go through one $group by their keys, and then each outer row is at "row". */
static void group_sides(Way *way, const TvLinking *linking)
{
    TvFlow *flow = &way->flow;
    TvFlow *inner = &way->inner;
    TvTranslator *t = flow->t;
    TvList outer_keys = {0};
    TvList inner_keys = {0};
    bool are_fields = true;
    double share = 1;
    for (unsigned i = 0; i < linking->outer.count; i++) {
        TvComparison key = key_of(way, linking, i);
        tv_list_add(t, &outer_keys, key.left.mql);
        tv_list_add(t, &inner_keys, key.right.mql);
        if (key.right.nullable)
            tv_flow_match_expr(inner, tv_mql(t, "{$gt: [%1, null]}", key.right.mql));
        are_fields &= key.right.path != NULL && *key.right.path != '$';
        share *= key_share(key, inner);
    }
    TvFlow rows = *inner;
    Side side =
        mark_side(&rows, inner_keys, are_fields,
                  linking->wants_one && linking->conditions.count == 0 ? "true" : "\"$$ROOT\"");
    TvFlow before = *flow;
    tv_flow_union(flow, &rows);
    tv_flow_stage(flow, tv_mql(t,
                               "{$group: {_id: {$ifNull: [@1, @2]}, row: {$push: {$cond: [@3,"
                               " '$$REMOVE', '$$ROOT']}}, @4: {$push: @5}}}",
                               side.key, one_key(t, outer_keys), side.is_inner,
                               tv_mql_string(t, linking->field), side.row));
    flow->rows = before.rows;
    flow->mixed = before.mixed;
    tv_flow_stage(flow, "{\"$unwind\": \"$row\"}");
    flow->work += flow->rows * per_hashed;
    flow->fixed += hash_setup + inner->rows * per_hashed;
    /* One group must fit in memory. */
    if (flow->rows * share > most_rows_a_key)
        flow->work += flow->rows * per_pipeline * 100;
    inner->rows *= share;
}

static void hash(Way *way, const TvLinking *linking)
{
    TvFlow *flow = &way->flow;
    TvTranslator *t = flow->t;
    const TvBinding *first = way->inner.bindings.count > 0 ? way->inner.bindings.at[0] : NULL;
    if (first != NULL && (first->node == NULL || first->node->children->len == 0))
        tv_flow_pack(&way->inner);
    group_sides(way, linking);
    if (linking->may_move)
        tv_flow_move(flow, "row");
    else
        tv_flow_stage(flow,
                      tv_mql(t, "{$replaceWith: {$mergeObjects: ['$row', {@1: @2}]}}",
                             tv_mql_string(t, linking->field), tv_mql_path(t, linking->field)));
    if (linking->tail != NULL || linking->conditions.count > 0)
        refine(way, linking);
}

/* Where so few rows look for matches that an index would beat reading the whole collection. */
static void advise_index(TvFlow *chosen, Way *before, const TvLinking *linking, int probe)
{
    TvTranslator *t = chosen->t;
    TvTerm key = key_of(before, linking, (unsigned)probe).right;
    double spent = tv_flow_cost(chosen) - tv_flow_cost(&before->flow);
    if (!tv_is_indexed(t, key) && chosen->collection->completes == NULL &&
        spent > hash_setup + before->flow.rows * per_pipeline)
        tv_list_add(
            t, &chosen->advice,
            tv_format(t, "index \"%s\" in \"%s\" and translate again, to spare reading it whole",
                      key.stored, before->inner.collection->name));
}

void tv_link(TvFlow *flow, TvFlow *inner, const TvLinking *linking)
{
    /* The keys' own subqueries come first, so that every way finds them done. */
    for (unsigned i = 0; i < linking->outer.count; i++) {
        tv_flow_learn(flow, linking->outer.at[i], tv_term(flow, linking->outer.at[i]));
    }
    const TvBinding *first = inner->bindings.count == 1 ? inner->bindings.at[0] : NULL;
    if (first == NULL || first->node == NULL || first->node->parent != NULL)
        tv_flow_pack(inner);
    Way ways[] = {{*flow, *inner}, {*flow, *inner}, {*flow, *inner}};
    int probe = find_probe(&ways[0], linking);
    Way *best = &ways[0];
    look_up(best, linking, probe);
    if (probe >= 0)
        look_up(&ways[1], linking, -1);
    if (probe >= 0 && tv_flow_cost(&ways[1].flow) < tv_flow_cost(&best->flow))
        best = &ways[1];
    if (linking->outer.count > 0)
        hash(&ways[2], linking);
    if (linking->outer.count > 0 && tv_flow_cost(&ways[2].flow) < tv_flow_cost(&best->flow))
        best = &ways[2];
    if (probe >= 0)
        advise_index(&best->flow, &(Way){*flow, *inner}, linking, probe);
    *flow = best->flow;
    *inner = best->inner;
}
