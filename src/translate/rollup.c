/* GROUP BY ROLLUP and CUBE, as the union of one grouping for each set of keys. */
#include "translate/flow.h"

enum { MOST_KEYS = 5 };

typedef struct {
    const TvSelect *select;
    TvList fixed; /* TvExpr *: the keys of every set */
    const TvExpr *call;
    TvList values; /* TvExpr *: all that is known after the grouping */
} Rollup;

static bool is_called(const TvExpr *expr, const char *name)
{
    return tv_expr_is_call(expr, TV_FN_OTHER) && expr->name != NULL &&
           g_ascii_strcasecmp(expr->name, name) == 0;
}

/* GROUPING() has a bit for each of its arguments that is not among `keys`. */
static TvTerm grouping_bits(TvTranslator *t, const TvExpr *call, const GPtrArray *keys)
{
    int64_t bits = 0;
    for (unsigned i = 0; i < call->arg_count; i++) {
        bool kept = false;
        for (unsigned j = 0; j < keys->len; j++)
            kept = kept || tv_expr_equal(keys->pdata[j], call->args[i]);
        bits = bits * 2 + !kept;
    }
    return tv_term_constant(t, tv_integer(bits));
}

/* A bit for each key that is left out, the last key's being the lowest. */
static TvFlow group_without(TvFlow flow, const Rollup *rollup, unsigned left_out)
{
    TvTranslator *t = flow.t;
    const TvExpr *call = rollup->call;
    TvSelect set = *rollup->select;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (unsigned i = 0; i < rollup->fixed.count; i++)
        g_ptr_array_add(keys, (void *)rollup->fixed.at[i]);
    for (unsigned i = 0; i < call->arg_count; i++)
        if (!(left_out >> (call->arg_count - 1 - i) & 1))
            g_ptr_array_add(keys, call->args[i]);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    set.group_by = keys;
    set.bare_columns = none;
    tv_group(&flow, &set);
    flow.outputs = tv_arena_alloc(&t->arena, rollup->values.count * sizeof(TvTerm));
    for (unsigned i = 0; i < rollup->values.count; i++) {
        const TvTerm *known = tv_flow_recall(&flow, rollup->values.at[i]);
        flow.outputs[i] = known ? *known : tv_term_null();
        if (is_called(rollup->values.at[i], "grouping"))
            flow.outputs[i] = grouping_bits(t, rollup->values.at[i], keys);
    }
    return flow;
}

static void pack(TvFlow *flow, const Rollup *rollup, TvTerm *common)
{
    TvTranslator *t = flow->t;
    TvList members = {0};
    for (unsigned i = 0; i < rollup->values.count; i++) {
        TvTerm term = flow->outputs[i];
        tv_list_add(t, &members,
                    tv_mql_member(t, tv_format(t, "_value%u", i), tv_term_present(t, term)));
        if (common[i].mql == NULL)
            common[i] = term;
        tv_term_widen(t, &common[i], term);
        common[i].missing = false;
    }
    tv_flow_replace(flow, members);
}

static bool find_grouping(const TvExpr *expr, void *calls)
{
    if (is_called(expr, "grouping") && expr->arg_count <= MOST_KEYS)
        g_ptr_array_add(calls, (void *)expr);
    return true;
}

static void list_values(TvTranslator *t, Rollup *rollup)
{
    g_autoptr(GPtrArray) groupings = g_ptr_array_new();
    tv_select_walk_exprs(rollup->select, find_grouping, groupings);
    rollup->values = rollup->fixed;
    for (unsigned i = 0; i < rollup->call->arg_count; i++)
        tv_list_add(t, &rollup->values, rollup->call->args[i]);
    for (unsigned i = 0; i < rollup->select->aggregates->len; i++)
        tv_list_add(t, &rollup->values, rollup->select->aggregates->pdata[i]);
    for (unsigned i = 0; i < groupings->len; i++)
        tv_list_add(t, &rollup->values, groupings->pdata[i]);
}

bool tv_group_by_sets(TvFlow *flow, const TvSelect *select)
{
    TvTranslator *t = flow->t;
    Rollup rollup = {select};
    for (unsigned i = 0; i < select->group_by->len; i++) {
        const TvExpr *key = select->group_by->pdata[i];
        if (rollup.call == NULL && (is_called(key, "rollup") || is_called(key, "cube")))
            rollup.call = key;
        else
            tv_list_add(t, &rollup.fixed, key);
    }
    if (rollup.call == NULL || !t->postgres || rollup.call->arg_count > MOST_KEYS)
        return false;
    for (unsigned i = 0; i < rollup.call->arg_count; i++)
        if (rollup.call->args[i]->kind == TV_EXPR_LITERAL)
            return false;
    list_values(t, &rollup);
    size_t size = rollup.values.count * sizeof(TvTerm);
    TvTerm *common = memset(tv_arena_alloc(&t->arena, size), 0, size);
    const TvFlow rows = *flow;
    for (unsigned left_out = 0; left_out < 1U << rollup.call->arg_count;
         left_out = is_called(rollup.call, "cube") ? left_out + 1 : left_out * 2 + 1) {
        TvFlow set = group_without(rows, &rollup, left_out);
        pack(&set, &rollup, common);
        if (left_out == 0)
            *flow = set;
        else
            tv_flow_union(flow, &set);
    }
    for (unsigned i = 0; i < rollup.values.count; i++)
        tv_flow_learn(flow, rollup.values.at[i],
                      tv_term_at(t, common[i], tv_format(t, "_value%u", i)));
    return true;
}
