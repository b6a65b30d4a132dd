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

/* NULL where there is no such clause. */
static TvTerm row_count(TvTranslator *t, const TvExpr *clause)
{
    if (clause == NULL)
        return tv_term_null();
    TvFlow nowhere = tv_flow_unit(t, NULL);
    TvTerm term = tv_term(&nowhere, clause);
    int64_t count = 0;
    bool known = tv_term_integer(term, &count);
    if (term.form == TV_FORM_NULL || (count < 0 && t->sqlite))
        return tv_term_null();
    if (known ? count < 0
              : term.form != TV_FORM_INTEGER || tv_has_subquery(clause) ||
                    !tv_expr_contains(clause, TV_EXPR_PARAMETER))
        return tv_term_refuse(t,
                              "LIMIT and OFFSET need a count of rows: a constant or a parameter");
    return term;
}

/* A NULL, or a negative count in SQLite, counts as `absent`. */
static const char *checked_count(TvTranslator *t, TvTerm count, const char *absent)
{
    if (count.form == TV_FORM_NULL || count.constant != NULL)
        return count.constant ? count.mql : absent;
    if (!t->sqlite)
        absent = tv_mql(t, "{$cond: [{$lte: [@1, null]}, @2, @3]}", count.mql, absent,
                        tv_mql_trap(t, "LIMIT or OFFSET is negative"));
    return tv_mql(t, "{$cond: [{$gte: [%1, 0]}, %1, @2]}", count.mql, absent);
}

/* $skip and $limit take no variable, so the rows are numbered. */
static void keep_numbered(TvFlow *flow, TvList order, TvTerm offset, TvTerm limit)
{
    TvTranslator *t = flow->t;
    TvList ties = tv_order_ties(flow);
    if (order.count + ties.count == 0)
        add_key(t, &order, tv_term_new(TV_FORM_INTEGER, "0", false), false);
    const char *spec = tv_order_spec(flow, order, ties);
    const char *place = tv_fresh_field(t, NULL, "place");
    const char *name = tv_mql_string(t, place);
    tv_flow_stage(flow, tv_mql(t,
                               "{$setWindowFields: {sortBy: @1, output: {@2: {$sum: 1, window:"
                               " {documents: ['unbounded', 0]}}}}}",
                               spec, name));
    tv_flow_match_expr(flow, tv_mql(t, "{$and: [{$gt: [@1, %2]}, {$lte: [@1, {$add: [%2, @3]}]}]}",
                                    tv_mql_path(t, place), checked_count(t, offset, "0"),
                                    checked_count(t, limit, tv_mql_integer(t, INT64_MAX / 2))));
    if (order.count > 0)
        tv_flow_stage(flow, tv_mql(t, "{$sort: {@1: 1}}", name));
    tv_list_add(t, &flow->advice,
                "$skip and $limit take no variable, so every matching row is read and numbered; a "
                "\"-- params:\" line gives those stages, for the application to fill in");
}

void tv_sort_and_limit(TvFlow *flow, const TvSelect *select, TvList order)
{
    TvTranslator *t = flow->t;
    TvTerm most = row_count(t, select->limit);
    TvTerm skipped = row_count(t, select->offset);
    int64_t limit = 0;
    int64_t offset = 0;
    bool limited = tv_term_integer(most, &limit);
    bool offset_known = tv_term_integer(skipped, &offset) || skipped.form == TV_FORM_NULL;
    if (!offset_known || (!limited && most.form != TV_FORM_NULL)) {
        keep_numbered(flow, order, skipped, most);
        return;
    }
    /* Which rows a subquery keeps decides the answer, so it is not left to chance. */
    bool chooses = select != t->plan->select && (limited || offset > 0 || order.count > 0);
    TvList ties = chooses ? tv_order_ties(flow) : (TvList){0};
    if (order.count + ties.count > 0)
        tv_flow_stage(flow, tv_mql(t, "{$sort: @1}", tv_order_spec(flow, order, ties)));
    if (offset > 0)
        tv_flow_stage(flow, tv_mql(t, "{$skip: @1}", tv_mql_integer(t, offset)));
    if (limited && limit == 0)
        tv_flow_match_expr(flow, "false");
    else if (limited && limit < INT64_MAX / 2)
        tv_flow_stage(flow, tv_mql(t, "{$limit: @1}", tv_mql_integer(t, limit)));
    if (limited)
        flow->rows = MAX(1, MIN(flow->rows, (double)limit));
}
