/* ORDER BY, LIMIT and OFFSET. */
#include "translate/flow.h"

enum { MOST_SORT_KEYS = 32, MOST_TIES = 6 };

static void add_key(TvTranslator *t, TvList *order, TvTerm term, bool descending)
{
    tv_list_add(t, order, tv_keep(t, &(TvOrderKey){term, descending}, sizeof(TvOrderKey)));
}

/* To MongoDB null is the least value; another place for it takes a key of its own. */
void tv_order_add(TvTranslator *t, TvList *order, const TvSortKey *key, TvTerm value)
{
    TvTerm term = tv_sort_key(t, value);
    if (value.nullable && key->nulls_first == key->descending)
        add_key(t, order,
                tv_term_new(TV_FORM_BOOLEAN, tv_mql(t, "{$lte: [%1, null]}", value.mql), false),
                key->descending);
    add_key(t, order, term, key->descending);
}

TvList tv_order(TvFlow *flow, const GPtrArray *keys)
{
    TvList order = {0};
    for (unsigned i = 0; keys != NULL && i < keys->len; i++) {
        const TvSortKey *key = keys->pdata[i];
        tv_order_add(flow->t, &order, key, tv_term(flow, key->expr));
    }
    return order;
}

static void add_tie(TvTranslator *t, TvList *ties, TvTerm term)
{
    if (term.path != NULL && *term.path != '$' && term.form < TV_FORM_BYTES &&
        ties->count < MOST_TIES)
        add_key(t, ties, term, false);
}

TvList tv_order_ties(const TvFlow *flow)
{
    TvTranslator *t = flow->t;
    TvList ties = {0};
    for (unsigned i = 0; i < flow->ties.count; i++)
        add_tie(t, &ties, *(const TvTerm *)flow->ties.at[i]);
    for (unsigned i = 0; i < t->plan->relations->len; i++) {
        const TvRelation *relation = t->plan->relations->pdata[i];
        const TvBinding *binding = tv_flow_binding(flow, relation);
        if (binding == NULL)
            continue;
        const TvTable *table = relation->table;
        for (unsigned j = 0; j < (table ? table->key.count : relation->column_count); j++)
            add_tie(t, &ties, tv_binding_column(t, binding, table ? table->key.at[j] : j));
    }
    return ties;
}

const char *tv_order_spec(TvFlow *flow, TvList order, TvList ties)
{
    TvTranslator *t = flow->t;
    if (order.count > MOST_SORT_KEYS)
        return tv_refuse(t, "MongoDB sorts by at most %d keys", MOST_SORT_KEYS);
    for (unsigned i = 0; i < ties.count && order.count < MOST_SORT_KEYS; i++)
        tv_list_add(t, &order, ties.at[i]);
    TvTerm terms[MOST_SORT_KEYS];
    for (unsigned i = 0; i < order.count; i++)
        terms[i] = ((const TvOrderKey *)order.at[i])->term;
    tv_flow_hold(flow, terms, order.count);
    TvList paths = {0};
    TvList members = {0};
    for (unsigned i = 0; i < order.count; i++) {
        if (tv_list_has_text(paths, terms[i].path))
            continue;
        tv_list_add(t, &paths, terms[i].path);
        tv_list_add(t, &members,
                    tv_mql_member(t, terms[i].path,
                                  ((const TvOrderKey *)order.at[i])->descending ? "-1" : "1"));
    }
    return tv_mql_object(t, members);
}

bool tv_row_count(TvTranslator *t, const TvExpr *clause, int64_t *count)
{
    if (clause == NULL)
        return false;
    TvFlow nowhere = tv_flow_unit(t, NULL);
    if (!tv_term_integer(tv_term(&nowhere, clause), count) || (*count < 0 && !t->sqlite))
        tv_refuse(t, "LIMIT and OFFSET need a constant count of rows%s",
                  clause->kind == TV_EXPR_PARAMETER ? ", such as a \"-- params:\" line gives" : "");
    return *count >= 0;
}

void tv_sort_and_limit(TvFlow *flow, const TvSelect *select, TvList order)
{
    TvTranslator *t = flow->t;
    int64_t limit = 0;
    int64_t offset = 0;
    bool limited = tv_row_count(t, select->limit, &limit);
    bool skips = tv_row_count(t, select->offset, &offset) && offset > 0;
    /* Which rows a subquery keeps decides the answer, so it is not left to chance. */
    bool chooses = select != t->plan->select && (limited || skips || order.count > 0);
    TvList ties = chooses ? tv_order_ties(flow) : (TvList){0};
    if (order.count + ties.count > 0)
        tv_flow_stage(flow, tv_mql(t, "{$sort: @1}", tv_order_spec(flow, order, ties)));
    if (skips)
        tv_flow_stage(flow, tv_mql(t, "{$skip: @1}", tv_mql_integer(t, offset)));
    if (limited && limit == 0)
        tv_flow_match_expr(flow, "false");
    else if (limited && limit < INT64_MAX / 2)
        tv_flow_stage(flow, tv_mql(t, "{$limit: @1}", tv_mql_integer(t, limit)));
    if (limited)
        flow->rows = MAX(1, MIN(flow->rows, (double)limit));
}
