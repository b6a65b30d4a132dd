/* A tree's documents from the root down: rows that are embedded stay in their arrays, others are
 * fetched into one, and $filter and $map give them their shape. */
#include "translate/tree.h"

/* Microseconds. */
static const double per_element = 2, per_lookup = 15, per_key = 3, per_pair = 0.3;

/* The server hashes a smaller collection itself, for a plain $lookup at a pipeline's start. */
static const double most_hashed_rows = 10000;

/* What the branches ask of the stages at the end. */
typedef struct {
    const TvJoinBranch *around; /* whose documents hold copies of the root's rows; may be NULL */
    TvList conditions;          /* those of its link that this leaves */
    const char *gathered;       /* its document, for a $group to push */
    bool needs_fetched;         /* whether a document stays depends on rows that are fetched */
} Ending;

typedef struct {
    TvFlow *flow;  /* takes the stages, and binds each branch at its dotted path */
    TvFlow *scope; /* binds those in arrays to variables; `flow` itself outside any array */
    double each;   /* the rows of this branch in a document */
    bool required; /* a document needs one of them */
    Ending *ending;
} Place;

/* A branch, for one row of its parent. */
typedef struct {
    const char *value;
    const char *present;
} Piece;

static bool child_piece(Place place, const TvJoinBranch *child, Piece *piece);

/* The branch's document for one row, and the test of whether that row stays. */
static bool row_piece(Place place, const TvJoinBranch *branch, TvList conditions, Piece *piece)
{
    TvTranslator *t = place.flow->t;
    TvList tests = {0};
    for (unsigned i = 0; i < conditions.count; i++) {
        tv_list_add(t, &tests, tv_test(place.scope, conditions.at[i], true));
        if (place.required && tv_list_has(branch->own, conditions.at[i]))
            tv_prefilter(place.flow, conditions.at[i]);
    }
    TvList names = {0};
    TvList values = {0};
    tv_branch_show(place.scope, branch, &names, &values);
    for (unsigned i = 0; i < branch->children.count; i++) {
        const TvJoinBranch *child = branch->children.at[i];
        Piece below;
        if (!child_piece(place, child, &below))
            return false;
        tv_list_add(t, &names, child->name);
        tv_list_add(t, &values, below.value);
        if (!child->outer)
            tv_list_add(t, &tests, below.present);
    }
    place.flow->work += place.flow->rows * place.each * per_element;
    *piece = (Piece){tv_result_document(t, names, values), tv_mql_fold(t, "$and", tests, "true")};
    return true;
}

/* `rows` binds the branch at its dotted path, and `array` holds them for the present row. */
static bool array_piece(Place place, const TvJoinBranch *branch, const TvFlow *rows,
                        const char *array, TvList conditions, Piece *piece)
{
    TvTranslator *t = place.flow->t;
    const char *variable = tv_fresh_variable(t);
    TvFlow inside = *place.scope;
    tv_flow_adopt(&inside, rows, variable, false);
    place.scope = &inside;
    Piece row;
    if (!row_piece(place, branch, conditions, &row))
        return false;
    const char *kept = tv_filter_array(t, array, variable, row.present);
    const char *all = tv_map_array(t, kept, variable, row.value);
    *piece = (Piece){branch->is_array ? all : tv_mql(t, "{$ifNull: [{$first: @1}, null]}", all),
                     tv_mql(t, "{$gt: [@1, []]}", kept)};
    return true;
}

static TvList joined(TvTranslator *t, TvList first, TvList second)
{
    tv_list_merge(t, &first, second);
    return first;
}

static bool embedded_piece(Place place, const TvJoinBranch *branch, Piece *piece)
{
    TvTranslator *t = place.flow->t;
    TvList rest = branch->link;
    TvList unused = branch->link;
    TvBinding here;
    TvBinding stored;
    if (!tv_find_embedded(place.scope, branch->relation, &rest, NULL, &here) ||
        !tv_find_embedded(place.flow, branch->relation, &unused, NULL, &stored))
        return false;
    TvList conditions = joined(t, rest, branch->own);
    const char *path = tv_mql_path(t, here.path);
    if (here.node->is_array && !here.encloses) {
        TvFlow rows = {t};
        here.path = "";
        tv_flow_bind(&rows, here);
        /* The scope is taken before the flow binds the whole array. */
        TvFlow outside = *place.scope;
        place.scope = &outside;
        tv_flow_bind(place.flow, stored);
        place.each *= tv_node_fanout(t, here.node);
        return array_piece(place, branch, &rows, path, conditions, piece);
    }
    tv_flow_bind(place.flow, stored);
    if (place.scope != place.flow)
        tv_flow_bind(place.scope, here);
    Piece row;
    if (!row_piece(place, branch, conditions, &row))
        return false;
    const char *present =
        strcmp(row.present, "true") == 0 ? path : tv_mql(t, "{$and: [@1, @2]}", path, row.present);
    const char *value = tv_mql(t, branch->is_array ? "[@1]" : "@1", row.value);
    *piece = (Piece){branch->outer ? tv_mql(t, "{$cond: [@1, @2, @3]}", present, value,
                                            branch->is_array ? "[]" : "null")
                                   : value,
                     present};
    return true;
}

static void filter_step(TvFlow *flow, const void *branch)
{
    tv_filter_all(flow, ((const TvJoinBranch *)branch)->own);
}

/* Embedded rows come without the documents around them. */
static void detach_step(TvFlow *flow, const void *source)
{
    if (((const TvNode *)source)->parent != NULL)
        tv_flow_pack(flow);
}

static bool only_looks_up(const TvFlow *flow)
{
    for (unsigned i = 0; i < flow->stages.count; i++)
        if (!g_str_has_prefix(flow->stages.at[i], "{\"$lookup\""))
            return false;
    return true;
}

/* One plain $lookup fetches the candidates for all the rows of a document. */
static bool look_up_for_all(Place place, TvFlow *rows, const TvLinking *linking)
{
    TvFlow *flow = place.flow;
    TvTranslator *t = flow->t;
    TvComparison key = tv_comparison(t, TV_FN_EQUAL, tv_term(flow, linking->outer.at[0]),
                                     tv_term(rows, linking->inner.at[0]));
    if (key.left.path == NULL || key.right.node == NULL)
        return false;
    bool scans = !tv_is_indexed(t, key.right);
    bool hashed = scans && !rows->packed && rows->rows < most_hashed_rows && only_looks_up(flow);
    const char *pipeline =
        rows->packed ? tv_mql(t, "pipeline: @1, ", tv_flow_nest(flow, rows)) : "";
    tv_flow_stage(flow,
                  tv_mql(t, "{$lookup: {from: @1, localField: @2, foreignField: @3, @4as: @5}}",
                         tv_mql_string(t, rows->collection->name), tv_mql_string(t, key.left.path),
                         tv_mql_string(t, key.right.stored), pipeline,
                         tv_mql_string(t, linking->field)));
    double share = 1 / MAX(1, MAX(key.left.distinct, key.right.distinct));
    rows->rows *= share;
    double found = place.each * rows->rows;
    flow->fixed += hashed ? rows->read : 0;
    flow->work +=
        flow->rows * (per_lookup + found * (per_key + place.each * per_pair) + rows->fixed +
                      rows->work * share * place.each + (scans && !hashed ? rows->read : 0));
    return true;
}

/* Sets the linking's field to candidates, and returns in `conditions` what they must still meet. */
static bool fetch(Place place, const TvJoinBranch *branch, const TvNode *source, TvFlow *rows,
                  const char *field, TvList *conditions)
{
    TvFlow *flow = place.flow;
    TvTranslator *t = flow->t;
    TvFlow exact = *flow;
    *rows = tv_scan(t, NULL, branch->relation, source, detach_step, source);
    TvLinking linking = tv_linking(rows, branch->link, field);
    bool plain = look_up_for_all(place, rows, &linking);
    *conditions = joined(t, branch->link, branch->own);
    if (place.scope != flow)
        return plain;
    TvFlow matches = tv_scan(t, NULL, branch->relation, source, filter_step, branch);
    TvList rest = linking.conditions;
    linking.conditions = (TvList){0};
    tv_link(&exact, &matches, &linking);
    if (!plain || tv_flow_cost(&exact) < tv_flow_cost(flow)) {
        *flow = exact;
        *rows = matches;
        *conditions = rest;
    }
    return true;
}

static bool fetched_piece(Place place, const TvJoinBranch *branch, Piece *piece)
{
    TvTranslator *t = place.flow->t;
    TvList sources = tv_table_sources(t, branch->relation, branch->own);
    const char *field = tv_fresh_field(t, branch->relation, branch->name);
    TvFlow rows;
    TvList conditions;
    if (sources.count == 0 || !fetch(place, branch, sources.at[0], &rows, field, &conditions))
        return false;
    TvFlow outside = *place.scope;
    place.scope = &outside;
    place.each *= rows.rows;
    place.ending->needs_fetched |= place.required;
    tv_flow_adopt(place.flow, &rows, field, false);
    return array_piece(place, branch, &rows, tv_mql_path(t, field), conditions, piece);
}

/* Each document is one row of the branch, so its array stays empty until they are grouped. */
static bool around_piece(Place place, const TvJoinBranch *branch, Piece *piece)
{
    TvTranslator *t = place.flow->t;
    *piece = (Piece){"[]", "false"};
    if (tv_flow_binding(place.flow, branch->relation)->node == NULL)
        return true;
    Piece row;
    if (!row_piece(place, branch, joined(t, place.ending->conditions, branch->own), &row))
        return false;
    piece->present = row.present;
    place.ending->gathered =
        branch->outer && strcmp(row.present, "true") != 0
            ? tv_mql(t, "{$cond: [@1, @2, '$$REMOVE']}", row.present, row.value)
            : row.value;
    return true;
}

static bool child_piece(Place place, const TvJoinBranch *child, Piece *piece)
{
    place.required &= !child->outer;
    if (child == place.ending->around)
        return around_piece(place, child, piece);
    TvFlow before = *place.flow;
    TvFlow scope = *place.scope;
    if (embedded_piece(place, child, piece))
        return true;
    *place.scope = scope;
    *place.flow = before;
    return fetched_piece(place, child, piece);
}

typedef struct {
    const TvJoinBranch *root;
    Ending ending;
    bool *failed;
} Nesting;

/* One $group drops the copies of a root's row and gathers the rows around them. */
static const char *gather(TvFlow *flow, const TvJoinBranch *root, const Ending *ending,
                          const char *document)
{
    TvTranslator *t = flow->t;
    const TvBinding *copy = tv_flow_binding(flow, root->relation);
    tv_flow_stage(flow, tv_mql(t, "{$group: {_id: @1, row: {$first: @2}, all: {$push: @3}}}",
                               tv_copy_key(t, copy, copy->node->own_side.columns), document,
                               ending->gathered));
    flow->work += flow->rows * per_element;
    const void *name = ending->around->name;
    const void *rows = "\"$all\"";
    return tv_mql(t, "{$mergeObjects: ['$row', @1]}",
                  tv_result_document(t, (TvList){&name, 1}, (TvList){&rows, 1}));
}

static void nest_step(TvFlow *flow, const void *data)
{
    const Nesting *nesting = data;
    TvTranslator *t = flow->t;
    Ending ending = nesting->ending;
    tv_filter_all(flow, nesting->root->own);
    bool at_head = flow->stages.count == 0;
    Piece piece;
    if (!row_piece((Place){flow, flow, 1, true, &ending}, nesting->root, (TvList){0}, &piece)) {
        *nesting->failed = true;
        piece = (Piece){"{}", "true"};
    }
    if (at_head && !ending.needs_fetched && strcmp(piece.present, "true") != 0)
        tv_list_add(t, &flow->head, tv_mql(t, "{$expr: @1}", piece.present));
    else
        tv_flow_match_expr(flow, piece.present);
    if (ending.gathered != NULL)
        piece.value = gather(flow, nesting->root, &ending, piece.value);
    tv_flow_show(flow, piece.value);
}

/* `around` may be NULL. */
static void try_source(TvTranslator *t, const TvJoinBranch *root, const TvNode *source,
                       const TvJoinBranch *around, TvFlow *best)
{
    bool failed = false;
    Nesting nesting = {root, {around, around ? around->link : (TvList){0}}, &failed};
    if (around != NULL &&
        !(around->is_array &&
          tv_holds_copies(t, source, root->relation, around->relation, &nesting.ending.conditions)))
        return;
    TvFlow flow = around ? tv_scan_copies(t, NULL, root->relation, source, around->relation,
                                          around->outer, nest_step, &nesting)
                         : tv_scan(t, NULL, root->relation, source, nest_step, &nesting);
    if (!failed && t->refusal == NULL &&
        (best->t == NULL || tv_flow_burden(&flow) < tv_flow_burden(best)))
        *best = flow;
    g_clear_error(&t->refusal);
}

bool tv_nest_branches(TvTranslator *t, const TvJoinBranch *root, TvFlow *result)
{
    TvList sources = tv_table_sources(t, root->relation, root->own);
    *result = (TvFlow){0};
    for (unsigned i = 0; i < sources.count; i++) {
        try_source(t, root, sources.at[i], NULL, result);
        for (unsigned j = 0; j < root->children.count; j++)
            try_source(t, root, sources.at[i], root->children.at[j], result);
    }
    return result->t != NULL;
}
