#include "translate/flow.h"

/* Microseconds. */
static const double stage_setup = 20, stage_per_row = 0.5, read_per_node = 0.4;

/* Below this, being short matters more than being quick. */
static const double unnoticed = 50000;

typedef struct {
    const TvExpr *expr;
    TvTerm term;
} Known;

TvFlow tv_flow_new(TvTranslator *t, TvFrame *frame, const TvCollection *collection, double rows)
{
    return (TvFlow){t, frame, collection, .rows = rows,
                    .read = rows * read_per_node * collection->nodes->len};
}

TvFlow tv_flow_unit(TvTranslator *t, TvFrame *frame)
{
    TvFlow flow = tv_flow_new(t, frame, t->layout->collections->pdata[0], 1);
    tv_flow_stage(&flow, "{\"$limit\": 1}");
    tv_flow_stage(&flow, tv_mql(t, "{$facet: {none: [{$count: 'none'}]}}"));
    return flow;
}

double tv_flow_cost(const TvFlow *flow)
{
    return flow->read + flow->work + flow->fixed;
}

double tv_flow_burden(const TvFlow *flow)
{
    return (tv_flow_cost(flow) + unnoticed) * tv_flow_stages(flow).count;
}

static void add_match(TvTranslator *t, TvList *stages, TvList conditions)
{
    if (conditions.count > 0)
        tv_list_add(t, stages, tv_mql(t, "{$match: @1}", tv_mql_fold(t, "$and", conditions, "")));
}

void tv_flow_stage(TvFlow *flow, const char *stage)
{
    add_match(flow->t, &flow->stages, flow->pending);
    tv_list_add(flow->t, &flow->stages, stage);
    flow->pending = (TvList){0};
    flow->work += flow->rows * stage_per_row;
    flow->fixed += stage_setup;
    flow->packed = false;
}

void tv_flow_match(TvFlow *flow, const char *condition)
{
    tv_list_add(flow->t, flow->stages.count > 0 ? &flow->pending : &flow->head, condition);
}

void tv_flow_match_expr(TvFlow *flow, const char *test)
{
    if (strcmp(test, "true") != 0)
        tv_flow_match(flow, tv_mql(flow->t, "{$expr: @1}", test));
}

void tv_flow_unwind(TvFlow *flow, const char *path, bool keep_empty)
{
    TvTranslator *t = flow->t;
    tv_flow_stage(flow,
                  tv_mql(t,
                         keep_empty ? "{$unwind: {path: @1, preserveNullAndEmptyArrays: true}}"
                                    : "{$unwind: @1}",
                         tv_mql_path(t, path)));
    tv_list_add(t, &flow->unwound, path);
}

void tv_flow_forget(TvFlow *flow)
{
    flow->bindings = flow->known = flow->unwound = flow->ties = (TvList){0};
}

void tv_flow_show(TvFlow *flow, const char *document)
{
    tv_flow_stage(flow, tv_mql(flow->t, "{$replaceWith: @1}", document));
    tv_flow_forget(flow);
    flow->packed = true;
}

void tv_flow_replace(TvFlow *flow, TvList members)
{
    tv_flow_show(flow, tv_mql_object(flow->t, members));
}

void tv_flow_union(TvFlow *flow, const TvFlow *other)
{
    TvTranslator *t = flow->t;
    tv_flow_stage(flow,
                  tv_mql(t, "{$unionWith: {coll: @1, pipeline: @2}}",
                         tv_mql_string(t, other->collection->name), tv_flow_nest(flow, other)));
    flow->mixed = true;
    flow->rows += other->rows;
    flow->fixed += tv_flow_cost(other);
    flow->packed = true;
}

void tv_flow_hold(TvFlow *flow, TvTerm *terms, size_t count)
{
    TvTranslator *t = flow->t;
    TvList members = {0};
    for (size_t i = 0; i < count; i++) {
        /* JavaScript would move a name that is a number to the front of its object. */
        if (terms[i].path != NULL && *terms[i].path != '$' && !g_ascii_isdigit(*terms[i].path))
            continue;
        const char *field = tv_fresh_field(t, NULL, "key");
        tv_list_add(t, &members, tv_mql_member(t, field, terms[i].mql));
        terms[i] = tv_term_at(t, terms[i], field);
    }
    if (members.count > 0)
        tv_flow_stage(flow, tv_mql(t, "{$set: @1}", tv_mql_object(t, members)));
}

TvList tv_flow_stages(const TvFlow *flow)
{
    TvList stages = {0};
    add_match(flow->t, &stages, flow->head);
    for (unsigned i = 0; i < flow->stages.count; i++)
        tv_list_add(flow->t, &stages, flow->stages.at[i]);
    add_match(flow->t, &stages, flow->pending);
    return stages;
}

const char *tv_flow_pipeline(const TvFlow *flow)
{
    return tv_mql(flow->t, "[@1]", tv_list_join(flow->t, tv_flow_stages(flow)));
}

const char *tv_flow_nest(TvFlow *flow, const TvFlow *inner)
{
    tv_list_merge(flow->t, &flow->links, inner->links);
    tv_list_merge(flow->t, &flow->advice, inner->advice);
    return tv_flow_pipeline(inner);
}

void tv_flow_learn(TvFlow *flow, const TvExpr *expr, TvTerm term)
{
    tv_list_add(flow->t, &flow->known, tv_keep(flow->t, &(Known){expr, term}, sizeof(Known)));
}

const TvTerm *tv_flow_recall(const TvFlow *flow, const TvExpr *expr)
{
    for (unsigned i = flow->known.count; i > 0; i--) {
        const Known *known = flow->known.at[i - 1];
        if (known->expr == expr || tv_expr_equal(known->expr, expr))
            return &known->term;
    }
    return NULL;
}

void tv_flow_bind(TvFlow *flow, TvBinding binding)
{
    tv_list_add(flow->t, &flow->bindings, tv_keep(flow->t, &binding, sizeof binding));
    flow->packed = false;
}

const TvBinding *tv_flow_binding(const TvFlow *flow, const TvRelation *relation)
{
    for (unsigned i = flow->bindings.count; i > 0; i--)
        if (((const TvBinding *)flow->bindings.at[i - 1])->relation == relation)
            return flow->bindings.at[i - 1];
    return NULL;
}

static TvTerm *no_columns(TvTranslator *t, const TvRelation *relation)
{
    size_t size = relation->column_count * sizeof(TvTerm);
    return memset(tv_arena_alloc(&t->arena, size), 0, size);
}

static const TvTerm *pack_columns(TvTranslator *t, const TvBinding *binding, TvList *members)
{
    const TvRelation *relation = binding->relation;
    const bool *used = t->used[relation->number];
    TvTerm *columns = no_columns(t, relation);
    for (unsigned i = 0; i < relation->column_count; i++) {
        bool breaks_ties = relation->table != NULL && tv_columns_contain(relation->table->key, i);
        TvTerm term = used[i] || breaks_ties ? tv_binding_column(t, binding, i) : (TvTerm){0};
        if (term.mql == NULL)
            continue;
        const char *field = tv_fresh_field(
            t, &used[i], tv_format(t, "%s_%s", relation->alias, relation->columns[i].name));
        tv_list_add(t, members, tv_mql_member(t, field, term.mql));
        columns[i] = tv_term_at(t, term, field);
        columns[i].node = term.node;
        columns[i].stored = term.stored;
    }
    return columns;
}

void tv_flow_pack(TvFlow *flow)
{
    if (flow->packed)
        return;
    TvList members = {0};
    TvFlow packed = {flow->t};
    for (unsigned i = 0; i < flow->bindings.count; i++) {
        const TvBinding *binding = flow->bindings.at[i];
        tv_flow_bind(&packed,
                     (TvBinding){binding->relation, pack_columns(flow->t, binding, &members)});
    }
    tv_flow_replace(flow, members);
    flow->bindings = packed.bindings;
}

static const TvTerm *move_columns(TvTranslator *t, const TvBinding *binding, const char *path,
                                  bool nullable)
{
    TvTerm *columns = no_columns(t, binding->relation);
    for (unsigned i = 0; i < binding->relation->column_count; i++) {
        if (g_strcmp0(binding->columns[i].mql, "null") == 0)
            columns[i] = binding->columns[i];
        if (binding->columns[i].path == NULL)
            continue;
        columns[i] =
            tv_term_at(t, binding->columns[i], tv_path_join(t, path, binding->columns[i].path));
        columns[i].nullable |= nullable;
        columns[i].missing |= nullable;
    }
    return columns;
}

void tv_flow_adopt(TvFlow *flow, const TvFlow *inner, const char *path, bool nullable)
{
    TvTranslator *t = flow->t;
    for (unsigned i = 0; i < inner->bindings.count; i++) {
        TvBinding binding = *(const TvBinding *)inner->bindings.at[i];
        if (binding.columns != NULL)
            binding.columns = move_columns(t, &binding, path, nullable);
        else
            binding.path = tv_path_join(t, path, binding.path);
        binding.own = false;
        binding.nullable |= nullable;
        tv_flow_bind(flow, binding);
    }
}

static const TvBinding *move_binding(TvTranslator *t, const TvBinding *binding, const char *path)
{
    if (binding == NULL)
        return NULL;
    TvBinding moved = *binding;
    if (binding->columns != NULL)
        moved.columns = move_columns(t, binding, path, false);
    else
        moved.path = tv_path_join(t, path, binding->path);
    moved.above = move_binding(t, binding->above, path);
    moved.own = false;
    return tv_keep(t, &moved, sizeof moved);
}

void tv_flow_move(TvFlow *flow, const char *path)
{
    TvTranslator *t = flow->t;
    TvFlow before = *flow;
    tv_flow_forget(flow);
    for (unsigned i = 0; i < before.bindings.count; i++)
        tv_list_add(t, &flow->bindings, move_binding(t, before.bindings.at[i], path));
    for (unsigned i = 0; i < before.unwound.count; i++)
        tv_list_add(t, &flow->unwound, tv_path_join(t, path, before.unwound.at[i]));
}

TvTerm tv_frame_pass(TvFrame *frame, TvTerm term)
{
    TvTranslator *t = frame->outer->t;
    if (term.constant != NULL || term.form == TV_FORM_NULL || (term.path && *term.path == '$'))
        return term;
    const char *value = tv_term_present(t, term);
    unsigned i = 0;
    while (i < frame->values.count && strcmp(frame->values.at[i], value) != 0)
        i++;
    if (i == frame->values.count) {
        tv_list_add(t, &frame->values, value);
        tv_list_add(t, &frame->names, tv_fresh_variable(t));
    }
    term.missing = false;
    return tv_term_at(t, term, frame->names.at[i]);
}

const char *tv_frame_variables(const TvFrame *frame)
{
    TvTranslator *t = frame->outer->t;
    TvList members = {0};
    for (unsigned i = 0; i < frame->values.count; i++)
        tv_list_add(t, &members,
                    tv_mql_member(t, (const char *)frame->names.at[i] + 1, frame->values.at[i]));
    return members.count > 0 ? tv_mql(t, "let: @1, ", tv_mql_object(t, members)) : "";
}
