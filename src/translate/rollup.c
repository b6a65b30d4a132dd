/* ROLLUP, CUBE and GROUPING SETS, as the union of one grouping for each set of keys. */
#include "translate/flow.h"

enum { MOST_GROUPING_BITS = 31 };

static bool is_kept(const GPtrArray *keys, const TvExpr *key)
{
    for (unsigned i = 0; i < keys->len; i++)
        if (tv_expr_equal(keys->pdata[i], key))
            return true;
    return false;
}

/* GROUPING() has a bit for each of its arguments that is not among `keys`. */
static TvTerm grouping_bits(TvTranslator *t, const TvExpr *call, const GPtrArray *keys)
{
    int64_t bits = 0;
    for (unsigned i = 0; i < call->arg_count; i++)
        bits = bits * 2 + !is_kept(keys, call->args[i]);
    return tv_term_constant(t, tv_integer(bits));
}

static const char *value_path(TvTranslator *t, unsigned position)
{
    return tv_format(t, "_value%u", position);
}

/* MySQL 9 gives a grand total of no rows, as the standard has it; MySQL 8 and MariaDB do not. */
static bool totals_no_rows(TvTranslator *t)
{
    return tv_ask_mysql(t, "SELECT 1 FROM (SELECT 1 AS a) AS t WHERE a < 0 GROUP BY a WITH ROLLUP",
                        false);
}

/* Leaves each of `values` in a field, and widens `common` to hold it. */
static TvFlow group_by_set(TvFlow flow, const TvSelect *select, unsigned number, TvList values,
                           TvTerm *common)
{
    TvTranslator *t = flow.t;
    g_autoptr(GPtrArray) keys = tv_select_set_keys(select, number);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    TvSelect set = *select;
    set.group_by = keys;
    set.bare_columns = none;
    tv_group(&flow, &set);
    if (keys->len == 0 && select->with_rollup && !totals_no_rows(t))
        tv_flow_match(&flow, tv_mql(t, "{all: {$ne: []}}"));
    TvList members = {0};
    for (unsigned i = 0; i < values.count; i++) {
        const TvTerm *known = tv_flow_recall(&flow, values.at[i]);
        TvTerm term = tv_expr_is_named(values.at[i], "grouping")
                          ? grouping_bits(t, values.at[i], keys)
                      : known ? *known
                              : tv_term_null();
        tv_list_add(t, &members,
                    tv_mql_member(t, value_path(t, i),
                                  term.unrounded ? term.unrounded : tv_term_present(t, term)));
        TvTerm before = common[i];
        common[i] = before.form == TV_FORM_NULL ? term : before;
        tv_term_widen(t, &common[i], before.form == TV_FORM_NULL ? before : term);
        common[i].missing = false;
    }
    tv_flow_replace(&flow, members);
    return flow;
}

static bool find_grouping(const TvExpr *expr, void *calls)
{
    if (tv_expr_is_named(expr, "grouping") && expr->arg_count <= MOST_GROUPING_BITS)
        g_ptr_array_add(calls, (void *)expr);
    return true;
}

/* All that is known after the grouping. For MySQL it starts with what orders the rows: for each
 * key, whether a row is a total over it, and then the key. */
static TvList list_values(TvTranslator *t, const TvSelect *select)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (unsigned i = 0; i < select->group_by->len; i++) {
        TvExpr total = {TV_EXPR_CALL, .function = TV_FN_OTHER, .name = "grouping",
                        .args = (TvExpr **)&select->group_by->pdata[i], .arg_count = 1};
        if (select->with_rollup)
            g_ptr_array_add(all, tv_keep(t, &total, sizeof total));
        g_ptr_array_add(all, select->group_by->pdata[i]);
    }
    g_ptr_array_extend(all, select->aggregates, NULL, NULL);
    tv_select_walk_exprs(select, find_grouping, all);
    return tv_list_of(t, all);
}

/* MariaDB takes no ORDER BY with a rollup, so reports count on each total following its rows. */
static void sort_as_mysql(TvFlow *flow, const TvSelect *select, TvList values)
{
    TvTranslator *t = flow->t;
    TvList order = {0};
    for (unsigned i = 0; i < 2 * select->group_by->len; i++)
        tv_order_add(t, &order, &(TvSortKey){.nulls_first = true}, tv_term(flow, values.at[i]));
    tv_flow_stage(flow, tv_mql(t, "{$sort: @1}", tv_order_spec(flow, order, (TvList){0})));
}

void tv_group_by_sets(TvFlow *flow, const TvSelect *select)
{
    TvTranslator *t = flow->t;
    for (unsigned i = 0; i < select->group_by->len; i++)
        if (((const TvExpr *)select->group_by->pdata[i])->kind == TV_EXPR_LITERAL)
            tv_refuse(t, "a constant cannot be the key of a grouping set");
    TvList values = list_values(t, select);
    size_t size = values.count * sizeof(TvTerm);
    TvTerm *common = memset(tv_arena_alloc(&t->arena, size), 0, size);
    const TvFlow rows = *flow;
    *flow = group_by_set(rows, select, select->set_count - 1, values, common);
    for (unsigned i = select->set_count - 1; i-- > 0;) {
        TvFlow set = group_by_set(rows, select, i, values, common);
        tv_flow_union(flow, &set);
    }
    for (unsigned i = 0; i < values.count; i++)
        tv_flow_learn(flow, values.at[i], tv_unrounded_at(t, common[i], value_path(t, i)));
    if (select->with_rollup && select->order_by->len == 0)
        sort_as_mysql(flow, select, values);
}
