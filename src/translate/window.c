/* Window functions. MongoDB ranks by one key only and has no frame of peers, so rows are first
 * numbered, and those numbers then stand for the order. */
#include "translate/flow.h"

#include "sql/interval.h"

static const char whole_partition[] = "[\"unbounded\", \"unbounded\"]";
static const char up_to_here[] = "[\"unbounded\", 0]";

/* The rows under one PARTITION BY and ORDER BY. A number's `mql` is NULL until it is needed. */
typedef struct {
    TvFlow *flow;
    const TvWindow *window;
    const char *partition; /* `"partitionBy": ..., `, or nothing */
    TvList order;
    TvTerm row;
    TvTerm rank;
    TvTerm dense_rank;
} Ordering;

static TvTerm number(const char *mql)
{
    return tv_term_new(TV_FORM_INTEGER, mql, false);
}

static TvGathering over(const Ordering *ordering, const char *unit, const char *bounds)
{
    TvTranslator *t = ordering->flow->t;
    return (TvGathering){
        ordering->flow,
        .window = unit ? tv_mql(t, ", window: {@1: @2}", tv_mql_string(t, unit), bounds) : ""};
}

static void add_stage(const Ordering *ordering, const char *sort, const TvGathering *gathering)
{
    TvTranslator *t = ordering->flow->t;
    tv_flow_stage(ordering->flow,
                  tv_mql(t, "{$setWindowFields: {@1@2output: @3}}", ordering->partition,
                         sort ? tv_mql(t, "sortBy: @1, ", sort) : "",
                         tv_mql_object(t, gathering->members)));
}

static const char *by(TvTranslator *t, TvTerm field)
{
    return tv_mql(t, "{@1: 1}", tv_mql_string(t, field.path));
}

/* Ties are broken, so that each stage sees the rows in one order. */
static const char *by_rows(Ordering *ordering)
{
    TvTranslator *t = ordering->flow->t;
    if (ordering->row.mql != NULL)
        return by(t, ordering->row);
    TvList order = ordering->order;
    TvList ties = tv_order_ties(ordering->flow);
    if (order.count + ties.count == 0)
        tv_order_add(t, &order, &(TvSortKey){0}, number("0"));
    return tv_order_spec(ordering->flow, order, ties);
}

static TvTerm row_number(Ordering *ordering)
{
    if (ordering->row.mql == NULL) {
        TvGathering gathering = over(ordering, "documents", up_to_here);
        const char *sort = by_rows(ordering);
        ordering->row = tv_gather(&gathering, "$sum", number("1"));
        add_stage(ordering, sort, &gathering);
    }
    return ordering->row;
}

static TvTerm shifted(TvGathering *gathering, TvTerm value, int64_t rows)
{
    TvTranslator *t = gathering->flow->t;
    return tv_gather(
        gathering, "$shift",
        tv_term_as(value, tv_mql(t, "{output: @1, by: @2}", value.mql, tv_mql_integer(t, rows))));
}

static void rank_rows(Ordering *ordering)
{
    TvTranslator *t = ordering->flow->t;
    if (ordering->rank.mql != NULL)
        return;
    TvGathering gathering = over(ordering, NULL, NULL);
    if (ordering->order.count == 1) {
        TvOrderKey key = *(const TvOrderKey *)ordering->order.at[0];
        key.term = key.term.missing ? tv_term_as(key.term, tv_term_present(t, key.term)) : key.term;
        const char *sort =
            tv_order_spec(ordering->flow, (TvList){(const void *[]){&key}, 1}, (TvList){0});
        ordering->rank = tv_gather(&gathering, "$rank", number("{}"));
        ordering->dense_rank = tv_gather(&gathering, "$denseRank", number("{}"));
        add_stage(ordering, sort, &gathering);
        return;
    }
    TvList values = {0};
    for (unsigned i = 0; i < ordering->order.count; i++)
        tv_list_add(t, &values, ((const TvOrderKey *)ordering->order.at[i])->term.mql);
    TvTerm keys = number(tv_mql(t, "[@1]", tv_list_join(t, values)));
    TvTerm row = row_number(ordering);
    TvTerm before = shifted(&gathering, keys, -1);
    add_stage(ordering, by(t, row), &gathering);
    const char *pattern = "{$cond: [{$eq: [@1, @2]}, 0, @3]}";
    gathering = over(ordering, "documents", up_to_here);
    ordering->rank =
        tv_gather(&gathering, "$max", number(tv_mql(t, pattern, before.mql, keys.mql, row.mql)));
    ordering->dense_rank =
        tv_gather(&gathering, "$sum", number(tv_mql(t, pattern, before.mql, keys.mql, "1")));
    add_stage(ordering, by(t, row), &gathering);
}

static TvTerm count_rows(Ordering *ordering, bool up_to_peers)
{
    TvGathering gathering = up_to_peers ? over(ordering, "range", up_to_here)
                                        : over(ordering, "documents", whole_partition);
    TvTerm count = tv_gather(&gathering, "$sum", number("1"));
    add_stage(ordering, up_to_peers ? by(ordering->flow->t, ordering->rank) : NULL, &gathering);
    return count;
}

static int64_t constant_count(TvFlow *flow, const TvExpr *expr)
{
    int64_t count = 0;
    if (!tv_term_integer(tv_term(flow, expr), &count) || count < 0 || count > INT32_MAX)
        tv_refuse(flow->t, "a window's offsets and counts must be constant whole numbers");
    return count;
}

static TvTerm ranking(Ordering *ordering, const TvExpr *call)
{
    TvTranslator *t = ordering->flow->t;
    rank_rows(ordering);
    if (call->function == TV_FN_RANK || call->function == TV_FN_DENSE_RANK)
        return call->function == TV_FN_RANK ? ordering->rank : ordering->dense_rank;
    TvTerm all = count_rows(ordering, false);
    if (call->function == TV_FN_CUME_DIST)
        return tv_apply(t, TV_FORM_REAL, "{$divide: [%1, %2]}",
                        (TvTerm[]){count_rows(ordering, true), all}, 2);
    return tv_apply(t, TV_FORM_REAL,
                    "{$divide: [{$subtract: [%1, 1]}, {$max: [{$subtract: [%2, 1]}, 1]}]}",
                    TV_TERMS(ordering->rank, all));
}

/* The first tiles take one row more than the others. */
static TvTerm tile(Ordering *ordering, const TvExpr *call)
{
    TvTranslator *t = ordering->flow->t;
    TvTerm tiles = number(tv_mql_integer(t, MAX(1, constant_count(ordering->flow, call->args[0]))));
    TvTerm row = row_number(ordering);
    TvTerm all = count_rows(ordering, false);
    return tv_apply(t, TV_FORM_INTEGER,
                    "{$let: {vars: {size: {$floor: {$divide: [%2, %3]}}, extra: {$mod: [%2, %3]}},"
                    " in: {$toLong: {$ceil: {$cond: [{$lte: [%1, {$multiply: ['$$extra', {$add:"
                    " ['$$size', 1]}]}]}, {$divide: [%1, {$add: ['$$size', 1]}]},"
                    " {$divide: [{$subtract: [%1, '$$extra']}, '$$size']}]}}}}}",
                    TV_TERMS(row, all, tiles));
}

static TvTerm neighbour(Ordering *ordering, const TvExpr *call)
{
    TvFlow *flow = ordering->flow;
    TvTranslator *t = flow->t;
    int64_t rows = call->arg_count > 1 ? constant_count(flow, call->args[1]) : 1;
    TvTerm pair[] = {tv_term(flow, call->args[0]),
                     call->arg_count > 2 ? tv_term(flow, call->args[2]) : tv_term_null()};
    pair[0] = tv_as_stored(pair[0]);
    TvTerm result = tv_unify(t, pair, 2);
    TvGathering gathering = over(ordering, NULL, NULL);
    /* In an array, a NULL of the other row differs from there being no such row. */
    bool has_default = pair[1].form != TV_FORM_NULL;
    TvTerm other =
        shifted(&gathering, has_default ? number(tv_mql(t, "[@1]", pair[0].mql)) : pair[0],
                call->function == TV_FN_LAG ? -rows : rows);
    add_stage(ordering, by_rows(ordering), &gathering);
    if (has_default)
        return tv_term_as(result,
                          tv_mql(t, "{$first: {$ifNull: [@1, [@2]]}}", other.mql, pair[1].mql));
    result.missing = true;
    return tv_term_at(t, result, other.path);
}

static const char *bound(TvFlow *flow, TvFrameBound end)
{
    if (end.kind == TV_BOUND_UNBOUNDED || end.kind == TV_BOUND_CURRENT)
        return end.kind == TV_BOUND_CURRENT ? "0" : "\"unbounded\"";
    TvTerm offset = tv_term(flow, end.offset);
    int64_t count = 0;
    TvInterval span = {0};
    if (offset.form == TV_FORM_SPAN && offset.constant != NULL &&
        tv_interval_read(offset.constant->bytes, offset.constant->length, &span))
        count = span.days * TV_MICROS_A_DAY + span.micros;
    else
        count = constant_count(flow, end.offset);
    return tv_mql_integer(flow->t, end.kind == TV_BOUND_PRECEDING ? -count : count);
}

/* The field that a RANGE or GROUPS frame measures along. */
static const char *by_range(Ordering *ordering)
{
    TvTranslator *t = ordering->flow->t;
    const TvWindow *window = ordering->window;
    if (window->unit == TV_FRAME_GROUPS || (!window->start.offset && !window->end.offset)) {
        rank_rows(ordering);
        return by(t, ordering->dense_rank);
    }
    const TvOrderKey *key = ordering->order.count == 1 ? ordering->order.at[0] : NULL;
    bool by_time = key != NULL && t->postgres && tv_form_is_moment(key->term.form);
    if (key == NULL || key->term.nullable || !(by_time || tv_form_is_number(key->term.form)))
        return tv_refuse(t,
                         "RANGE with an offset needs to be ordered by a value that is never NULL");
    TvTerm along = (by_time ? tv_to_micros : tv_to_number)(t, key->term);
    if (key->descending)
        along = tv_apply(t, along.form, "{$subtract: [0, %1]}", &along, 1);
    tv_flow_hold(ordering->flow, &along, 1);
    return by(t, along);
}

/* Among peers the order is that of the rows' numbers. */
static TvTerm nth_value(Ordering *ordering, TvGathering *gathering, const TvExpr *call)
{
    TvTranslator *t = ordering->flow->t;
    TvTerm value = tv_term(ordering->flow, call->args[0]);
    TvTerm pair = number(tv_mql(t, "{row: @1, value: @2}", row_number(ordering).mql, value.mql));
    value.nullable = value.missing = true;
    if (call->function != TV_FN_NTH_VALUE) {
        TvTerm end =
            tv_gather(gathering, call->function == TV_FN_FIRST_VALUE ? "$min" : "$max", pair);
        return tv_term_at(t, value, tv_path_join(t, end.path, "value"));
    }
    int64_t position = MAX(1, constant_count(ordering->flow, call->args[1]));
    TvTerm first =
        tv_gather(gathering, "$minN",
                  number(tv_mql(t, "{input: @1, n: @2}", pair.mql, tv_mql_integer(t, position))));
    return tv_term_as(value,
                      tv_mql(t, "{$getField: {field: 'value', input: {$arrayElemAt: [@1, @2]}}}",
                             first.mql, tv_mql_integer(t, position - 1)));
}

static TvTerm framed(Ordering *ordering, const TvExpr *call)
{
    TvFlow *flow = ordering->flow;
    TvTranslator *t = flow->t;
    const TvWindow *window = ordering->window = call->window;
    bool by_rows_alone = window->unit == TV_FRAME_ROWS;
    bool whole =
        (window->start.kind == TV_BOUND_UNBOUNDED && window->end.kind == TV_BOUND_UNBOUNDED) ||
        (ordering->order.count == 0 && window->unit == TV_FRAME_RANGE);
    TvGathering gathering =
        whole ? over(ordering, "documents", whole_partition)
              : over(ordering, by_rows_alone ? "documents" : "range",
                     tv_mql(t, "[@1, @2]", bound(flow, window->start), bound(flow, window->end)));
    if (call->function == TV_FN_STRING_AGG)
        tv_order_add(t, &gathering.ties, &(TvSortKey){0}, row_number(ordering));
    TvTerm result = call->function >= TV_FN_FIRST_VALUE && call->function <= TV_FN_NTH_VALUE
                        ? nth_value(ordering, &gathering, call)
                        : tv_aggregate(&gathering, call);
    add_stage(ordering,
              whole           ? NULL
              : by_rows_alone ? by_rows(ordering)
                              : by_range(ordering),
              &gathering);
    return result;
}

static Ordering *find_ordering(TvFlow *flow, const TvWindow *window, TvList *known)
{
    TvTranslator *t = flow->t;
    for (unsigned i = 0; i < known->count; i++) {
        Ordering *ordering = (Ordering *)known->at[i];
        TvWindow one = *ordering->window;
        one.unit = window->unit;
        one.start = window->start;
        one.end = window->end;
        if (tv_expr_equal(&(TvExpr){TV_EXPR_WINDOW, .window = &one},
                          &(TvExpr){TV_EXPR_WINDOW, .window = (TvWindow *)window}))
            return ordering;
    }
    TvList keys = {0};
    for (unsigned i = 0; i < window->partition_by->len; i++)
        tv_list_add(t, &keys,
                    tv_mql_member(
                        t, tv_format(t, "key%u", i + 1),
                        tv_term_present(
                            t, tv_equality_key(t, tv_term(flow, window->partition_by->pdata[i])))));
    Ordering ordering = {
        flow, window, keys.count > 0 ? tv_mql(t, "partitionBy: @1, ", tv_mql_object(t, keys)) : "",
        tv_order(flow, window->order_by)};
    tv_list_add(t, known, tv_keep(t, &ordering, sizeof ordering));
    return (Ordering *)known->at[known->count - 1];
}

static TvTerm window_value(Ordering *ordering, const TvExpr *call)
{
    if (call->function == TV_FN_ROW_NUMBER)
        return row_number(ordering);
    if (call->function >= TV_FN_RANK && call->function <= TV_FN_CUME_DIST)
        return ranking(ordering, call);
    if (call->function == TV_FN_NTILE)
        return tile(ordering, call);
    if (call->function == TV_FN_LAG || call->function == TV_FN_LEAD)
        return neighbour(ordering, call);
    return framed(ordering, call);
}

void tv_windows(TvFlow *flow, const TvSelect *select)
{
    TvList orderings = {0};
    for (unsigned i = 0; i < select->windows->len && !tv_stopped(flow->t); i++) {
        const TvExpr *call = select->windows->pdata[i];
        if (tv_flow_recall(flow, call) != NULL)
            continue;
        TvTerm value = window_value(find_ordering(flow, call->window, &orderings), call);
        value.affinity = TV_LEANS_NOWHERE;
        value.wide |= call->function >= TV_FN_ROW_NUMBER && call->function <= TV_FN_DENSE_RANK;
        tv_flow_learn(flow, call, tv_as_window_gives(flow->t, value));
    }
}
