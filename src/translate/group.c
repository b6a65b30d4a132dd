/* Aggregates and grouping. */
#include "translate/flow.h"

static const double per_grouped_row = 1.5;

static TvTerm gather_in_place(const TvGathering *gathering, const char *accumulator, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    const char *values = tv_map_array(t, gathering->array, gathering->element, value.mql);
    if (strcmp(accumulator, "$push") == 0)
        return tv_term_as(value, values);
    return tv_term_as(
        value,
        tv_mql(t, "{@1: @2}",
               tv_mql_string(t, strcmp(accumulator, "$addToSet") == 0 ? "$setUnion" : accumulator),
               values));
}

TvTerm tv_gather(TvGathering *gathering, const char *accumulator, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    value.missing = gathering->holder != NULL;
    if (gathering->array != NULL)
        return gather_in_place(gathering, accumulator, value);
    const char *field = tv_fresh_field(t, NULL, accumulator + 1);
    tv_list_add(t, &gathering->members,
                tv_mql_member(t, field,
                              tv_mql(t, "{@1: @2@3}", tv_mql_string(t, accumulator), value.mql,
                                     gathering->window ? gathering->window : "")));
    if (gathering->holder == NULL)
        return tv_term_at(t, value, field);
    return tv_term_as(value, tv_mql(t, "{$first: @1}",
                                    tv_mql_path(t, tv_path_join(t, gathering->holder, field))));
}

static bool may_have_no_rows(const TvGathering *gathering)
{
    return gathering->holder != NULL || gathering->array != NULL || gathering->window != NULL;
}

static const char *gather_array(TvGathering *gathering, const char *accumulator, const char *value)
{
    TvTerm array = tv_gather(gathering, accumulator, tv_term_new(TV_FORM_OPAQUE, value, true));
    return tv_mql(gathering->flow->t, array.missing ? "{$ifNull: [@1, []]}" : "@1", array.mql);
}

static const char *distinct_values(TvGathering *gathering, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    const char *set = gather_array(gathering, "$addToSet", value.mql);
    return value.nullable ? tv_mql(t, "{$setDifference: [@1, [null]]}", set) : set;
}

static TvTerm count(TvGathering *gathering, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    const char *one =
        value.nullable ? tv_mql(t, "{$cond: [{$gt: [%1, null]}, 1, 0]}", value.mql) : "1";
    TvTerm total = tv_gather(gathering, "$sum", tv_term_new(TV_FORM_INTEGER, one, false));
    return total.missing
               ? tv_term_new(TV_FORM_INTEGER, tv_mql(t, "{$ifNull: [@1, 0]}", total.mql), false)
               : total;
}

/* A result has the form of its argument, but is no longer a column's value. */
static TvTerm computed(TvTerm like, TvTerm result, TvForm form)
{
    TvTerm term = tv_term_new(form, result.mql, like.nullable);
    term.path = result.path;
    term.missing = result.missing;
    term.scale = like.scale;
    term.inexact = like.inexact || form == TV_FORM_SPAN;
    return term;
}

static TvTerm accumulate(TvGathering *gathering, const TvExpr *call, const char *name, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    if (!call->distinct)
        return tv_gather(gathering, name, value);
    return tv_term_as(
        value, tv_mql(t, "{@1: @2}", tv_mql_string(t, name), distinct_values(gathering, value)));
}

/* SQLite's decimals are added as they are, so that equal sums come out equal. */
static TvTerm addend(TvTranslator *t, const TvExpr *call, TvTerm value)
{
    if (value.form == TV_FORM_SPAN ||
        (t->sqlite && value.form == TV_FORM_DECIMAL &&
         (value.computes_as == TV_FORM_REAL || call->function != TV_FN_SUM)))
        return value;
    if (call->distinct && !tv_form_is_number(value.form) && value.form > TV_FORM_BOOLEAN)
        return tv_term_refuse(t, "%s(DISTINCT ...) needs numbers", call->name);
    if (value.single && t->postgres && call->function == TV_FN_SUM)
        return tv_term_refuse(t, "PostgreSQL sums a real in 32 bits, which MongoDB cannot; "
                                 "cast it to numeric or double precision");
    TvTerm number = tv_to_number(t, value);
    if (t->sqlite && !tv_form_is_number(value.form) && value.form > TV_FORM_BOOLEAN)
        number = tv_apply(t, TV_FORM_NUMBER,
                          "{$cond: [{$regexMatch: {input: {$toString: %2}, regex:"
                          " '^\\\\s*[-+]?\\\\d+\\\\s*$'}}, %1, {$toDouble: %1}]}",
                          TV_TERMS(number, tv_to_stored(t, value)));
    return number;
}

/* MySQL rounds each quotient where it keeps totals in a table: always for a window, and for groups
 * unless it finds an index. */
static TvTerm as_added(const TvGathering *gathering, TvTerm value)
{
    if (value.unrounded && !may_have_no_rows(gathering))
        return tv_term_refuse(gathering->flow->t,
                              "the last places of a group's total of quotients depend on the "
                              "server's plan; put each quotient in ROUND()");
    return gathering->window ? tv_as_stored(value) : value;
}

static TvTerm sum(TvGathering *gathering, const TvExpr *call, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    value = as_added(gathering, value);
    int shown_places = value.unrounded ? value.scale : -1;
    value = addend(t, call, tv_unrounded(t, value));
    TvTerm total = computed(value, accumulate(gathering, call, "$sum", value), value.form);
    if (call->function == TV_FN_TOTAL)
        return tv_term_new(TV_FORM_REAL, tv_mql(t, "{$toDouble: {$ifNull: [@1, 0]}}", total.mql),
                           false);
    if (value.nullable || (may_have_no_rows(gathering) && gathering->holder == NULL))
        total = tv_term_as(
            total, tv_mql(t, "{$cond: [@1, @2, null]}", count(gathering, value).mql, total.mql));
    total.nullable |= may_have_no_rows(gathering);
    if (total.form == TV_FORM_DECIMAL && t->sqlite)
        return tv_to_real(t, total);
    if (total.form == TV_FORM_INTEGER && t->postgres && value.wide)
        return tv_to_decimal(t, total);
    return shown_places >= 0 ? tv_show_places(t, total, shown_places) : total;
}

static TvTerm average(TvGathering *gathering, const TvExpr *call, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    const TvTerm added = as_added(gathering, value);
    value = addend(t, call, tv_unrounded(t, added));
    if (value.form == TV_FORM_INTEGER && !t->sqlite)
        value = tv_to_decimal(t, value);
    TvForm form =
        value.form == TV_FORM_DECIMAL || value.form == TV_FORM_SPAN ? value.form : TV_FORM_REAL;
    TvTerm mean = computed(value, accumulate(gathering, call, "$avg", value), form);
    mean.nullable |= may_have_no_rows(gathering);
    if (form != TV_FORM_DECIMAL)
        return mean;
    mean.scale = -1;
    if (t->sqlite)
        return tv_to_real(t, mean);
    return t->mysql ? tv_mysql_average(t, mean, added.unrounded ? added : value)
                    : tv_show_places(t, mean, -1);
}

static TvTerm deviation(TvGathering *gathering, const TvExpr *call, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    TvFunction function = call->function;
    bool of_sample = function == TV_FN_STDDEV_SAMP || function == TV_FN_VAR_SAMP;
    TvTerm spread =
        accumulate(gathering, call, of_sample ? "$stdDevSamp" : "$stdDevPop", tv_to_real(t, value));
    spread = computed(spread, spread, TV_FORM_REAL);
    spread.nullable = true;
    if (function >= TV_FN_VAR_SAMP)
        spread = tv_apply(t, TV_FORM_REAL, "{$pow: [%1, 2]}", &spread, 1);
    return t->postgres && value.form != TV_FORM_REAL ? tv_to_decimal(t, spread) : spread;
}

static TvTerm member_of(TvTranslator *t, TvTerm like, TvTerm object, const char *name)
{
    like.missing = true;
    if (object.path != NULL)
        return tv_term_at(t, like, tv_path_join(t, object.path, name));
    return tv_term_as(
        like, tv_mql(t, "{$getField: {input: @1, field: @2}}", object.mql, tv_mql_string(t, name)));
}

static TvTerm extreme(TvGathering *gathering, const char *accumulator, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    TvTerm key = tv_extreme_key(t, value);
    TvTerm result = value;
    if (key.mql == value.mql) {
        result = tv_gather(gathering, accumulator, value);
    } else {
        const char *pair = tv_mql(t, "{$cond: [{$gt: [%2, null]}, {key: %1, value: %2}, null]}",
                                  key.mql, value.mql);
        result = member_of(t, value, tv_gather(gathering, accumulator, tv_term_as(value, pair)),
                           "value");
        result.representative = true;
    }
    result.nullable |= may_have_no_rows(gathering);
    result.affinity = TV_LEANS_NOWHERE;
    if (t->sqlite && result.spelling == NULL)
        result.collation = NULL, result.table = NULL;
    return result;
}

/* An array of documents, each with a `value`, in the call's order and once if it is DISTINCT. */
static const char *gather_in_order(TvGathering *gathering, const TvExpr *call, TvTerm value,
                                   TvTerm shown)
{
    TvTranslator *t = gathering->flow->t;
    TvList order = tv_order(gathering->flow, call->order_by);
    if (call->distinct && !t->sqlite)
        tv_order_add(t, &order, &(TvSortKey){.nulls_first = t->mysql}, value);
    for (unsigned i = 0; i < gathering->ties.count; i++)
        tv_list_add(t, &order, gathering->ties.at[i]);
    TvList members = {0};
    TvList directions = {0};
    tv_list_add(t, &members, tv_mql(t, "value: @1", tv_term_present(t, shown)));
    if (call->distinct)
        tv_list_add(t, &members,
                    tv_mql(t, "key: @1", tv_term_present(t, tv_equality_key(t, value))));
    for (unsigned i = 0; i < order.count; i++) {
        const TvOrderKey *key = order.at[i];
        const char *name = tv_format(t, "by%u", i);
        tv_list_add(t, &members, tv_mql_member(t, name, tv_term_present(t, key->term)));
        tv_list_add(t, &directions, tv_mql_member(t, name, key->descending ? "-1" : "1"));
    }
    const char *pieces = gather_array(gathering, "$push", tv_mql_object(t, members));
    if (order.count > 0)
        pieces = tv_mql(t, "{$sortArray: {input: @1, sortBy: @2}}", pieces,
                        tv_mql_object(t, directions));
    if (!call->distinct)
        return pieces;
    return tv_mql(t,
                  "{$reduce: {input: @1, initialValue: [], in: {$cond: [{$in: ['$$this.key',"
                  " '$$value.key']}, '$$value', {$concatArrays: ['$$value', ['$$this']]}]}}}",
                  pieces);
}

static TvTerm join_texts(TvGathering *gathering, const TvExpr *call, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    TvTerm separator = tv_term(gathering->flow, call->args[1]);
    if (tv_term_text(t, separator) == NULL)
        return tv_term_refuse(t, "%s() needs a constant separator", call->name);
    TvTerm text = tv_to_text(t, value);
    TvTerm joined = tv_term_new(
        TV_FORM_TEXT,
        tv_mql(t,
               "{$reduce: {input: @1, initialValue: null, in: {$ifNull: [{$concat: ['$$value', @2,"
               " '$$this.value']}, '$$value', '$$this.value', null]}}}",
               gather_in_order(gathering, call, value, text), separator.mql),
        true);
    tv_term_widen(t, &joined, text);
    tv_term_widen(t, &joined, separator);
    joined.separator = call->order_by->len > 0 ? NULL : tv_term_text(t, separator);
    return joined;
}

static TvTerm collect(TvGathering *gathering, const TvExpr *call, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    if (!t->postgres || call->filter != NULL ||
        (value.form != TV_FORM_TEXT && value.form != TV_FORM_INTEGER))
        return tv_refuse_call(t, call);
    const char *values = tv_mql(t, "{$map: {input: @1, in: '$$this.value'}}",
                                gather_in_order(gathering, call, value, value));
    TvTerm array = tv_term_new(TV_FORM_OPAQUE,
                               tv_mql(t, "{$cond: [{$eq: [%1, []]}, null, %1]}", values), true);
    array.obstacle = "an array can only be returned";
    array.separator = call->order_by->len > 0 ? NULL : ",";
    return array;
}

/* PostgreSQL's percentile_cont and percentile_disc, at a constant fraction. */
static TvTerm percentile(TvGathering *gathering, const TvExpr *call, TvTerm fraction)
{
    TvTranslator *t = gathering->flow->t;
    fraction = tv_to_real(t, fraction);
    if (fraction.constant == NULL || fraction.constant->real < 0 || fraction.constant->real > 1 ||
        call->order_by->len != 1 || !t->postgres)
        return tv_refuse_call(t, call);
    const TvSortKey *key = call->order_by->pdata[0];
    bool blends = tv_expr_is_named(call, "percentile_cont");
    TvTerm value = tv_term(gathering->flow, key->expr);
    value = blends ? tv_to_real(t, value) : value;
    if (tv_sort_key(t, value).mql != value.mql)
        return tv_refuse_call(t, call);
    const char *sorted = tv_mql(
        t,
        "{$sortArray: {input: {$filter: {input: @1, cond: {$gt: ['$$this', null]}}}, sortBy: @2}}",
        gather_array(gathering, "$push", value.mql), key->descending ? "-1" : "1");
    const char *pattern =
        blends
            ? "{$let: {vars: {at: {$multiply: [%2, {$max: [0, {$subtract: [{$size: %1}, 1]}]}]}},"
              " in: {$add: [{$arrayElemAt: [%1, {$floor: '$$at'}]}, {$multiply: [{$mod: ['$$at',"
              " 1]}, {$subtract: [{$arrayElemAt: [%1, {$ceil: '$$at'}]},"
              " {$arrayElemAt: [%1, {$floor: '$$at'}]}]}]}]}}}"
            : "{$arrayElemAt: [%1, {$max: [0, {$subtract: [{$ceil: {$multiply: [%2,"
              " {$size: %1}]}}, 1]}]}]}";
    value.nullable = value.missing = true;
    return tv_term_as(value, tv_mql(t, pattern, sorted, fraction.mql));
}

/* MySQL's COUNT(DISTINCT a, b) passes over rows with a NULL in either. */
static TvTerm count_distinct(TvGathering *gathering, const TvExpr *call, TvTerm value)
{
    TvTranslator *t = gathering->flow->t;
    TvTerm key = tv_equality_key(t, value);
    for (unsigned i = 1; i < call->arg_count; i++)
        key = tv_apply_guarded(
            t, TV_FORM_OPAQUE, "[%1, %2]",
            TV_TERMS(key, tv_equality_key(t, tv_term(gathering->flow, call->args[i]))));
    return tv_term_new(TV_FORM_INTEGER, tv_mql(t, "{$size: @1}", distinct_values(gathering, key)),
                       false);
}

static TvTerm argument_of(TvFlow *flow, const TvExpr *call)
{
    TvTranslator *t = flow->t;
    TvTerm value =
        call->arg_count > 0 ? tv_term(flow, call->args[0]) : tv_term_constant(t, tv_integer(1));
    if (call->filter == NULL)
        return value;
    value.nullable = true;
    return tv_term_as(
        value, tv_mql(t, "{$cond: [@1, @2, null]}", tv_test(flow, call->filter, true), value.mql));
}

static TvTerm aggregate(TvGathering *gathering, const TvExpr *call)
{
    TvTranslator *t = gathering->flow->t;
    TvTerm value = argument_of(gathering->flow, call);
    t->at = call->at;
    switch (call->function) {
    case TV_FN_COUNT:
        return call->distinct ? count_distinct(gathering, call, value) : count(gathering, value);
    case TV_FN_ARRAY_AGG:
        return collect(gathering, call, value);
    case TV_FN_SUM:
    case TV_FN_TOTAL:
        return sum(gathering, call, value);
    case TV_FN_AVG:
        return average(gathering, call, value);
    case TV_FN_MIN:
    case TV_FN_BOOL_AND:
    case TV_FN_ANY_VALUE:
        return extreme(gathering, "$min", value);
    case TV_FN_MAX:
    case TV_FN_BOOL_OR:
        return extreme(gathering, "$max", value);
    case TV_FN_STRING_AGG:
        return join_texts(gathering, call, value);
    default:
        if (tv_expr_is_named(call, "percentile_cont") || tv_expr_is_named(call, "percentile_disc"))
            return percentile(gathering, call, value);
        return call->function >= TV_FN_STDDEV_SAMP && call->function <= TV_FN_VAR_POP
                   ? deviation(gathering, call, value)
                   : tv_refuse_call(t, call);
    }
}

TvTerm tv_aggregate(TvGathering *gathering, const TvExpr *call)
{
    TvTerm result = aggregate(gathering, call);
    result.wide |= call->function <= TV_FN_SUM;
    return result;
}

void tv_group_terms(TvFlow *flow, TvTerm *keys, size_t key_count, TvTerm *others, size_t count,
                    TvGathering *gathering)
{
    TvTranslator *t = flow->t;
    TvGathering firsts = {flow, gathering ? gathering->members : (TvList){0}};
    TvList identity = {0};
    double groups = 1;
    for (size_t i = 0; i < key_count; i++) {
        TvTerm key = tv_equality_key(t, keys[i]);
        const char *name = key_count > 1 ? tv_format(t, "key%zu", i + 1) : "";
        const char *value = key_count > 1 ? tv_term_present(t, key) : key.mql;
        if (key.constant != NULL && key.form != TV_FORM_TEXT)
            value = tv_mql(t, "{$literal: @1}", value);
        tv_list_add(t, &identity, key_count > 1 ? tv_mql_member(t, name, value) : value);
        groups *= keys[i].distinct > 0 ? keys[i].distinct : MAX(1, flow->rows / 10);
        keys[i].representative |= key.mql != keys[i].mql;
        keys[i] = key.mql == keys[i].mql ? tv_term_at(t, key, tv_path_join(t, "_id", name))
                                         : tv_gather(&firsts, "$first", keys[i]);
        keys[i].missing = false;
    }
    for (size_t i = 0; i < count; i++)
        others[i] = tv_gather(&firsts, "$first", others[i]);
    const char *id = key_count == 0   ? "null"
                     : key_count == 1 ? identity.at[0]
                                      : tv_mql_object(t, identity);
    tv_flow_stage(flow,
                  tv_mql(t, "{$group: {_id: @1@2@3}}", id, firsts.members.count > 0 ? ", " : "",
                         tv_list_join(t, firsts.members)));
    tv_flow_forget(flow);
    flow->work += flow->rows * per_grouped_row;
    flow->rows = MIN(flow->rows, groups);
}

/* SQLite takes bare columns from the row of a lone MIN or MAX, and otherwise from the first. */
static const char *bare_row_rank(TvFlow *flow, const TvSelect *select, const char **accumulator)
{
    TvTranslator *t = flow->t;
    const TvExpr *leader = NULL;
    for (unsigned i = 0; t->sqlite && i < select->aggregates->len; i++) {
        const TvExpr *call = select->aggregates->pdata[i];
        leader = call->function == TV_FN_MIN || call->function == TV_FN_MAX ? call : leader;
    }
    bool greatest = leader != NULL && leader->function == TV_FN_MAX;
    *accumulator = greatest ? "$max" : "$min";
    TvList ranks = {0};
    if (leader != NULL)
        tv_list_add(t, &ranks,
                    tv_mql(t, greatest ? "%1" : "{$lte: [%1, null]}, @1",
                           tv_extreme_key(t, argument_of(flow, leader)).mql));
    TvList ties = tv_order_ties(flow);
    for (unsigned i = 0; i < ties.count; i++) {
        TvTerm tie = ((const TvOrderKey *)ties.at[i])->term;
        if (!greatest || tie.form == TV_FORM_INTEGER)
            tv_list_add(t, &ranks, tv_mql(t, greatest ? "{$subtract: [0, @1]}" : "@1", tie.mql));
    }
    return tv_mql(t, "[@1]", tv_list_join(t, ranks));
}

static bool is_fixed_by_keys(TvTranslator *t, const TvSelect *select, const TvRelation *relation)
{
    g_auto(TvColumns) grouped = {0};
    for (unsigned i = 0; i < select->group_by->len; i++) {
        const TvExpr *key = select->group_by->pdata[i];
        if (key->kind == TV_EXPR_COLUMN && key->relation == relation &&
            (tv_expr_column(key)->not_null ||
             (relation->table && tv_columns_contain(relation->table->key, key->column))))
            tv_columns_add(&grouped, key->column);
    }
    return relation->table != NULL && tv_rows_are_unique(t, relation->table, grouped);
}

static void gather_bare_columns(TvGathering *gathering, const TvSelect *select, TvFlow *after)
{
    TvFlow *flow = gathering->flow;
    TvTranslator *t = flow->t;
    TvList members = {0};
    TvList loose = {0};
    const char *accumulator = NULL;
    for (unsigned i = 0; i < select->bare_columns->len; i++) {
        const TvExpr *column = select->bare_columns->pdata[i];
        if (t->postgres || is_fixed_by_keys(t, select, column->relation)) {
            tv_flow_learn(after, column, tv_gather(gathering, "$first", tv_term(flow, column)));
            continue;
        }
        if (members.count == 0)
            tv_list_add(t, &members,
                        tv_mql(t, "rank: @1", bare_row_rank(flow, select, &accumulator)));
        tv_list_add(
            t, &members,
            tv_mql_member(t, tv_format(t, "column%u", loose.count), tv_term(flow, column).mql));
        tv_list_add(t, &loose, column);
    }
    if (loose.count == 0)
        return;
    TvTerm row = tv_gather(gathering, accumulator,
                           tv_term_new(TV_FORM_OPAQUE, tv_mql_object(t, members), true));
    for (unsigned i = 0; i < loose.count; i++) {
        TvTerm term = member_of(t, tv_term(flow, loose.at[i]), row, tv_format(t, "column%u", i));
        term.nullable |= gathering->holder != NULL;
        tv_flow_learn(after, loose.at[i], term);
    }
}

void tv_group(TvFlow *flow, const TvSelect *select)
{
    TvTranslator *t = flow->t;
    unsigned key_count = select->group_by->len;
    TvTerm *keys = tv_arena_alloc(&t->arena, key_count * sizeof *keys);
    for (unsigned i = 0; i < key_count; i++)
        keys[i] = tv_term(flow, select->group_by->pdata[i]);
    TvFlow after = {t};
    TvGathering gathering = {flow, .holder = key_count == 0 ? "all" : NULL,
                             .ties = tv_order_ties(flow)};
    for (unsigned i = 0; i < select->aggregates->len; i++)
        tv_flow_learn(&after, select->aggregates->pdata[i],
                      tv_aggregate(&gathering, select->aggregates->pdata[i]));
    gather_bare_columns(&gathering, select, &after);
    tv_group_terms(flow, keys, key_count, NULL, 0, &gathering);
    /* Of no rows $group makes none, but $facet always makes one. */
    if (key_count == 0)
        tv_flow_stage(flow, tv_mql(t, "{$facet: {all: [{$limit: 1}]}}"));
    flow->known = after.known;
    for (unsigned i = 0; i < key_count; i++) {
        tv_flow_learn(flow, select->group_by->pdata[i], keys[i]);
        tv_list_add(t, &flow->ties, tv_term_keep(t, keys[i]));
    }
}
