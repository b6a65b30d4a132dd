#include "transform/aggregate.h"

#include <math.h>

#include "format/json_write.h"
#include "model/key.h"
#include "model/packed_row.h"
#include "sql/decimal.h"
#include "sql/formula.h"
#include "sql/interval.h"

typedef struct {
    TvValue order;
    TvValue value;
    TvValue separator;
} Item;

GPtrArray *tv_aggregate_inputs(const TvExpr *call)
{
    GPtrArray *inputs = g_ptr_array_new();
    for (unsigned i = 0; i < call->arg_count; i++)
        g_ptr_array_add(inputs, call->args[i]);
    for (unsigned i = 0; call->order_by != NULL && i < call->order_by->len; i++)
        g_ptr_array_add(inputs, ((const TvSortKey *)call->order_by->pdata[i])->expr);
    return inputs;
}

enum { MYSQL_EXTRA_PLACES = 4 };

void tv_append_json_key(TvBuffer *key, const char *json, size_t length)
{
    bool in_string = false;
    for (size_t at = 0, next = 1; at < length; at = next++) {
        size_t end = next;
        in_string ^= json[at] == '"';
        if (in_string && json[at] == '\\' && next < length) {
            end = ++next;
        } else if (!in_string && g_ascii_isspace(json[at])) {
            end = at;
        } else if (!in_string && json[at] == '.') {
            for (end = at; next < length && g_ascii_isdigit(json[next]); next++)
                end = json[next] == '0' ? end : next + 1;
        }
        tv_buffer_append(key, json + at, end - at);
    }
}

static bool is_repeat(TvAggregate *aggregate, const TvExpr *call, const TvValue *value)
{
    /* Past what `chosen` holds, its room is free. */
    TvBuffer *room = &aggregate->chosen;
    size_t held = room->length;
    TvValue key = tv_value_as_key(*value);
    if (key.kind == TV_JSON && call->dialect != TV_DIALECT_SQLITE)
        tv_append_json_key(room, key.bytes, key.length);
    else
        tv_key_append(room, &key);
    TvCode code = tv_code_of_key(&(TvBuffer){room->data + held, room->length - held});
    room->length = held;
    tv_key_table_reserve(&aggregate->seen, 1);
    uint32_t *seen = tv_key_table_put(&aggregate->seen, code, tv_code_hash(code));
    bool was_seen = *seen != 0;
    *seen = 1;
    return was_seen;
}

static bool add_item(TvAggregate *aggregate, const TvExpr *call, const TvValue *inputs,
                     GError **error)
{
    TvArena *arena = &aggregate->arena;
    TvBuffer *key = &aggregate->chosen;
    key->length = 0;
    for (unsigned i = 0; call->order_by != NULL && i < call->order_by->len; i++) {
        const TvSortKey *sort = call->order_by->pdata[i];
        TvValue value = tv_value_as_key(inputs[call->arg_count + i]);
        tv_key_append_ordered(key, &value, sort->descending, !sort->nulls_first);
    }
    Item item = {tv_value_copy(tv_bytes(TV_BINARY, key->data, key->length), arena),
                 tv_value_copy(inputs[0], arena)};
    if (call->function == TV_FN_STRING_AGG) {
        item.separator = tv_value_copy(inputs[1], arena);
        if (!tv_value_cast(&item.value, (TvType){TV_TEXT}, arena, &item.value, error) ||
            !tv_value_cast(&item.separator, (TvType){TV_TEXT}, arena, &item.separator, error))
            return false;
    }
    tv_buffer_append(&aggregate->items, &item, sizeof item);
    return true;
}

static void choose(TvAggregate *aggregate, TvFunction function, const TvValue *value)
{
    if (aggregate->count > 1) {
        TvValue chosen;
        tv_row_unpack(aggregate->chosen.data, &chosen, 1);
        int order = function == TV_FN_ANY_VALUE ? 0
                    : value->kind == TV_INTERVAL && chosen.kind == TV_INTERVAL
                        ? tv_interval_compare(*value, chosen)
                        : tv_value_compare(value, &chosen);
        if (function == TV_FN_MIN || function == TV_FN_BOOL_AND ? order >= 0 : order <= 0)
            return;
    }
    aggregate->chosen.length = 0;
    tv_row_pack(&aggregate->chosen, value, 1);
}

static bool is_sum(TvFunction function)
{
    return function >= TV_FN_SUM && function <= TV_FN_AVG;
}

static bool is_spread(TvFunction function)
{
    return function >= TV_FN_STDDEV_SAMP && function <= TV_FN_VAR_POP;
}

static bool is_list(TvFunction function)
{
    return function == TV_FN_STRING_AGG || function == TV_FN_ARRAY_AGG;
}

/* Welford's method. `count` already has the change, which `sign` tells. */
static bool move_spread(TvAggregate *aggregate, const TvValue *value, int sign, GError **error)
{
    TvValue real;
    tv_arena_reset(&aggregate->arena);
    if (!tv_value_cast(value, (TvType){TV_FLOAT}, &aggregate->arena, &real, error))
        return false;
    double before = real.real - aggregate->mean;
    bool any = aggregate->count > 0;
    aggregate->mean = any ? aggregate->mean + sign * before / (double)aggregate->count : 0;
    aggregate->squares =
        any ? aggregate->squares + sign * before * (real.real - aggregate->mean) : 0;
    return true;
}

static bool is_skipped(const TvExpr *call, const TvValue *inputs)
{
    return call->arg_count > 0 && inputs->kind == TV_NULL && call->function != TV_FN_ARRAY_AGG;
}

bool tv_aggregate_add(TvAggregate *aggregate, const TvExpr *call, const TvValue *inputs,
                      GError **error)
{
    if (is_skipped(call, inputs) || (call->distinct && is_repeat(aggregate, call, inputs)))
        return true;
    aggregate->count++;
    if (is_sum(call->function))
        return tv_sum_add(&aggregate->sum, inputs, error);
    if (is_spread(call->function))
        return move_spread(aggregate, inputs, 1, error);
    if (is_list(call->function))
        return add_item(aggregate, call, inputs, error);
    if (call->function != TV_FN_COUNT)
        choose(aggregate, call->function, inputs);
    return true;
}

bool tv_aggregate_remove(TvAggregate *aggregate, const TvExpr *call, const TvValue *inputs,
                         GError **error)
{
    if (is_skipped(call, inputs))
        return true;
    aggregate->count--;
    if (is_spread(call->function))
        return move_spread(aggregate, inputs, -1, error);
    if (!is_sum(call->function))
        return true;
    TvValue negated = tv_float(-inputs->real);
    tv_arena_reset(&aggregate->arena);
    if (inputs->kind != TV_FLOAT) {
        if (!tv_value_cast(inputs, (TvType){TV_DECIMAL}, &aggregate->arena, &negated, error))
            return false;
        negated = tv_decimal_subtract(tv_integer(0), negated, &aggregate->arena);
    }
    TvKind kind = aggregate->sum.kind;
    bool added = tv_sum_add(&aggregate->sum, &negated, error);
    aggregate->sum.kind = kind;
    aggregate->sum.count = aggregate->count;
    return added;
}

static int compare_items(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    TvValue one = ((const Item *)left)->order;
    TvValue other = ((const Item *)right)->order;
    return tv_key_compare(one.bytes, one.length, other.bytes, other.length);
}

static TvValue join_items(TvAggregate *aggregate, bool as_json, TvArena *arena)
{
    Item *items =
        (Item *)(void *)(aggregate->items.data + aggregate->items.length) - aggregate->count;
    if (items->order.length > 0)
        g_qsort_with_data(items, (int)aggregate->count, sizeof *items, compare_items, NULL);
    g_auto(TvBuffer) text = {0};
    for (size_t i = 0; i < aggregate->count; i++) {
        if (as_json) {
            tv_buffer_append_byte(&text, i == 0 ? '[' : ',');
            tv_json_append_value(&text, &items[i].value);
            continue;
        }
        if (i > 0 && items[i].separator.kind != TV_NULL)
            tv_buffer_append(&text, items[i].separator.bytes, items[i].separator.length);
        tv_buffer_append(&text, items[i].value.bytes, items[i].value.length);
    }
    tv_buffer_append_text(&text, as_json ? "]" : "");
    return tv_value_copy(tv_bytes(as_json ? TV_JSON : TV_TEXT, text.data, text.length), arena);
}

static TvValue spread(const TvAggregate *aggregate, TvFunction function)
{
    uint64_t degrees =
        aggregate->count - (function == TV_FN_STDDEV_SAMP || function == TV_FN_VAR_SAMP);
    if (degrees == 0)
        return tv_null();
    double variance = MAX(aggregate->squares, 0) / (double)degrees;
    return tv_float(function <= TV_FN_STDDEV_POP ? sqrt(variance) : variance);
}

static TvValue average(const TvSum *sum, TvDialect dialect, TvArena *arena)
{
    if (dialect != TV_DIALECT_MYSQL || sum->kind == TV_FLOAT)
        return tv_sum_average(sum, arena);
    TvValue total = tv_sum_total(sum, arena);
    return tv_decimal_divide_to(total, tv_integer((int64_t)sum->count),
                                tv_decimal_scale(total) + MYSQL_EXTRA_PLACES, TV_ROUND_HALF_AWAY,
                                arena);
}

TvValue tv_aggregate_result(TvAggregate *aggregate, const TvExpr *call, TvArena *arena)
{
    TvFunction function = call->function;
    TvValue result = function == TV_FN_TOTAL ? tv_float(0) : tv_null();
    if (function == TV_FN_COUNT)
        return tv_integer((int64_t)aggregate->count);
    if (aggregate->count == 0)
        return result;
    if (is_list(function))
        return join_items(aggregate, function == TV_FN_ARRAY_AGG, arena);
    if (is_sum(function))
        result = function == TV_FN_AVG ? average(&aggregate->sum, call->dialect, arena)
                                       : tv_sum_total(&aggregate->sum, arena);
    else if (is_spread(function))
        result = spread(aggregate, function);
    else
        tv_row_unpack(aggregate->chosen.data, &result, 1);
    if (tv_kind_is_number(result.kind) && call->type.kind > TV_INTEGER)
        tv_value_cast(&result, (TvType){call->type.kind}, arena, &result, NULL);
    return tv_value_copy(result, arena);
}

/* The order of its terms would show in a sum of floats. */
unsigned tv_aggregate_mergeable_kinds(const TvExpr *call)
{
    if (call->distinct || is_spread(call->function) || is_list(call->function))
        return 0;
    return is_sum(call->function) ? 1U << TV_NULL | 1U << TV_INTEGER | 1U << TV_DECIMAL : ~0U;
}

void tv_aggregate_summarize(const TvAggregate *aggregate, const TvExpr *call, TvArena *arena,
                            TvValue *summary)
{
    summary[0] = tv_integer((int64_t)aggregate->count);
    if (call->arg_count > 0)
        summary[1] = tv_sum_total(&aggregate->sum, arena);
    if (aggregate->chosen.length > 0)
        tv_row_unpack(aggregate->chosen.data, &summary[1], 1);
}

void tv_aggregate_merge(TvAggregate *aggregate, const TvExpr *call, const TvValue *summary)
{
    uint64_t count = (uint64_t)summary[0].integer;
    if (count > 0 && call->function != TV_FN_COUNT) {
        tv_aggregate_add(aggregate, call, &summary[1], NULL);
        count--;
    }
    aggregate->count += count;
    aggregate->sum.count = is_sum(call->function) ? aggregate->count : 0;
}

void tv_aggregate_reset(TvAggregate *aggregate)
{
    tv_sum_clear(&aggregate->sum);
    tv_buffer_release(&aggregate->chosen);
    tv_buffer_release(&aggregate->items);
    tv_arena_reset(&aggregate->arena);
    if (aggregate->seen.count > 0)
        tv_key_table_clear(&aggregate->seen);
    aggregate->count = 0;
    aggregate->mean = aggregate->squares = 0;
}

void tv_aggregate_clear(TvAggregate *aggregate)
{
    tv_sum_clear(&aggregate->sum);
    tv_buffer_clear(&aggregate->chosen);
    tv_buffer_clear(&aggregate->items);
    tv_arena_clear(&aggregate->arena);
    tv_key_table_clear(&aggregate->seen);
    *aggregate = (TvAggregate){0};
}
