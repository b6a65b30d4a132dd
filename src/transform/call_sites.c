#include "transform/call_sites.h"

#include <math.h>

#include "connect/sqlite/connection.h"
#include "model/key.h"
#include "model/value_text.h"
#include "sql/decimal.h"
#include "sql/interval.h"
#include "transform/aggregate.h"

static bool make_number(TvValue *decimal, TvArena *arena)
{
    return tv_value_convert(decimal, TV_INTEGER, arena, decimal) ||
           tv_value_convert(decimal, TV_FLOAT, arena, decimal);
}

static void drop_last_zeros(TvValue *decimal)
{
    if (memchr(decimal->bytes, '.', decimal->length) == NULL)
        return;
    while (decimal->bytes[decimal->length - 1] == '0')
        decimal->length--;
    decimal->length -= decimal->bytes[decimal->length - 1] == '.';
}

bool tv_embedded_encode(TvValue *value, TvDecimalForm form, TvArena *arena)
{
    TvKind kind = value->kind;
    if (kind == TV_DECIMAL && form == TV_FORM_NUMBER)
        return make_number(value, arena);
    if (kind == TV_DECIMAL && form == TV_FORM_ROUNDED && tv_decimal_scale(*value) == 0 &&
        tv_value_convert(value, TV_INTEGER, arena, value))
        return true;
    if (kind == TV_DECIMAL && (form == TV_FORM_FLOAT || form == TV_FORM_ROUNDED))
        return tv_value_cast(value, (TvType){TV_FLOAT}, arena, value, NULL);
    if (kind == TV_DECIMAL && form == TV_FORM_EQUATED) {
        if (make_number(value, arena))
            return true;
        drop_last_zeros(value);
    }
    if (form == TV_FORM_ORDERED && tv_kind_is_number(kind) &&
        tv_value_convert(value, TV_DECIMAL, arena, value))
        kind = TV_DECIMAL;
    if (kind == TV_FLOAT && isnan(value->real))
        *value = tv_text("NaN");
    else if (tv_kind_is_moment(kind) || kind == TV_UUID)
        *value = tv_value_spell(value, arena);
    else if (kind == TV_BOOLEAN)
        value->kind = TV_INTEGER;
    else if (tv_kind_has_bytes(kind) && kind != TV_BINARY)
        value->kind = TV_TEXT;
    /* Unlike "Z", this sorts before a fraction. */
    if (kind == TV_TIMESTAMPTZ) {
        char *text = tv_arena_alloc(arena, value->length + sizeof "+00:00");
        memcpy(mempcpy(text, value->bytes, value->length), "+00:00", sizeof "+00:00");
        *value = tv_text(text);
    }
    return true;
}

TvValue tv_embedded_decode(TvSqliteDecoder *decoder, sqlite3_value *stored, TvKind kind)
{
    TvValue value;
    tv_sqlite_decode(decoder, &(TvSqliteCell){kind}, &stored, 1, &value);
    if (value.kind != kind && (kind == TV_FLOAT || tv_kind_is_moment(kind) ||
                               (kind == TV_TEXT && tv_kind_is_number(value.kind))))
        tv_value_convert(&value, kind, &decoder->arena, &value);
    return value;
}

bool tv_embedded_refuse(const TvValue *value, const char *subject, GError **error)
{
    g_autofree char *shown = tv_values_describe(value, 1);
    tv_fail(error, TV_ERROR_INPUT,
            "%s holds %s, which has more digits than SQLite can compute with", subject, shown);
    return tv_error_hint(error, "round it to 15 digits, or cast it to text or to float");
}

static void fail(sqlite3_context *call, GError *error)
{
    TvCallSites *sites = ((TvCallSite *)sqlite3_user_data(call))->sites;
    sqlite3_result_error(call, error->message, -1);
    g_clear_error(&sites->error);
    sites->error = error;
}

static bool encode_result(const TvCallSite *site, TvValue *value, GError **error)
{
    if (tv_embedded_encode(value, site->form, &site->sites->arguments.arena))
        return true;
    g_autofree char *subject =
        site->expr->kind == TV_EXPR_CALL || site->expr->kind == TV_EXPR_AGGREGATE
            ? g_strdup_printf("the result of \"%s\"", tv_function_name(site->expr->function))
            : g_strdup("the query");
    tv_embedded_refuse(value, subject, error);
    return tv_error_locate(error, site->expr->at);
}

static void give(sqlite3_context *call, TvValue value)
{
    GError *error = NULL;
    if (!encode_result(sqlite3_user_data(call), &value, &error))
        fail(call, error);
    else if (value.kind == TV_INTEGER)
        sqlite3_result_int64(call, value.integer);
    else if (value.kind == TV_FLOAT)
        sqlite3_result_double(call, value.real);
    else if (value.kind == TV_TEXT)
        sqlite3_result_text(call, value.length ? value.bytes : "", (int)value.length,
                            SQLITE_TRANSIENT);
    else if (value.kind == TV_BINARY)
        sqlite3_result_blob(call, value.length ? value.bytes : "", (int)value.length,
                            SQLITE_TRANSIENT);
}

static unsigned places_of(const TvExpr *expr)
{
    if (expr == NULL || expr->type.kind != TV_DECIMAL)
        return 0;
    if (expr->kind == TV_EXPR_LITERAL)
        return tv_decimal_scale(expr->value);
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table == NULL)
        return places_of(
            ((const TvOutput *)expr->relation->select->outputs->pdata[expr->column])->expr);
    switch (expr->function) {
    case TV_FN_ADD:
    case TV_FN_SUBTRACT:
        return MAX(places_of(expr->args[0]), places_of(expr->args[1]));
    case TV_FN_MULTIPLY:
        return places_of(expr->args[0]) + places_of(expr->args[1]);
    case TV_FN_SUM:
    case TV_FN_MIN:
    case TV_FN_MAX:
        return places_of(expr->args[0]);
    default:
        return expr->kind == TV_EXPR_COLUMN || expr->function == TV_FN_CAST ? expr->type.scale : 0;
    }
}

static void pad(TvValue *decimal, unsigned places, TvArena *arena)
{
    if (tv_decimal_scale(*decimal) < places)
        *decimal = tv_decimal_round(*decimal, (int)places, TV_ROUND_TO_ZERO, arena);
}

void tv_embedded_restore_places(TvValue *value, const TvExpr *expr, TvArena *arena)
{
    if (value->kind == TV_DECIMAL)
        pad(value, places_of(expr), arena);
}

/* SQLite's arithmetic takes text for the number that it starts with, and keeps floats floats. */
static TvValue take_as_sqlite_does(TvSqliteDecoder *decoder, sqlite3_value *stored)
{
    int class = sqlite3_value_numeric_type(stored);
    if (class == SQLITE_TEXT || class == SQLITE_BLOB)
        return tv_float(sqlite3_value_double(stored));
    TvValue value = tv_embedded_decode(decoder, stored, TV_DECIMAL);
    if (class == SQLITE_FLOAT && value.kind == TV_DECIMAL)
        pad(&value, 1, &decoder->arena);
    return value;
}

static const TvValue *take(const TvCallSite *site, int count, sqlite3_value **stored)
{
    TvSqliteDecoder *decoder = &site->sites->arguments;
    tv_arena_reset(&decoder->arena);
    TvValue *values = tv_arena_alloc(&decoder->arena, (size_t)count * sizeof *values);
    for (int i = 0; i < count; i++) {
        const TvExpr *input = site->inputs->pdata[i];
        bool rounds = site->form == TV_FORM_ROUNDED;
        values[i] = rounds ? take_as_sqlite_does(decoder, stored[i])
                           : tv_embedded_decode(decoder, stored[i], input->type.kind);
        if (site->sites->restores_places)
            tv_embedded_restore_places(&values[i], input, &decoder->arena);
    }
    return values;
}

static void compute(sqlite3_context *call, int count, sqlite3_value **stored)
{
    const TvCallSite *site = sqlite3_user_data(call);
    GError *error = NULL;
    TvValue result;
    if (tv_formula_eval(site->formula, take(site, count, stored), &site->sites->arguments.arena,
                        &result, &error))
        give(call, result);
    else
        fail(call, error);
}

static TvAggregate *state_of(sqlite3_context *call)
{
    TvAggregate *aggregate = sqlite3_aggregate_context(call, sizeof *aggregate);
    if (aggregate == NULL)
        g_error("could not allocate %zu bytes", sizeof *aggregate);
    return aggregate;
}

static void add_row(sqlite3_context *call, int count, sqlite3_value **stored)
{
    const TvCallSite *site = sqlite3_user_data(call);
    GError *error = NULL;
    if (tv_aggregate_add(state_of(call), site->expr, take(site, count, stored), &error))
        return;
    tv_error_locate(&error, site->expr->at);
    fail(call, error);
}

static void remove_row(sqlite3_context *call, int count, sqlite3_value **stored)
{
    const TvCallSite *site = sqlite3_user_data(call);
    GError *error = NULL;
    if (!tv_aggregate_remove(state_of(call), site->expr, take(site, count, stored), &error))
        fail(call, error);
}

static void give_so_far(sqlite3_context *call)
{
    const TvCallSite *site = sqlite3_user_data(call);
    TvArena *arena = &site->sites->arguments.arena;
    tv_arena_reset(arena);
    give(call, tv_aggregate_result(state_of(call), site->expr, arena));
}

static void finish(sqlite3_context *call)
{
    if (((TvCallSite *)sqlite3_user_data(call))->sites->error == NULL)
        give_so_far(call);
    tv_aggregate_clear(state_of(call));
}

static bool define_site(TvCallSite *site, unsigned number, GError **error)
{
    sqlite3 *handle = site->sites->arguments.database;
    g_autofree char *name = g_strdup_printf("transvase_%u", number);
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int status = site->formula != NULL
                     ? sqlite3_create_function(handle, name, -1, flags, site, compute, NULL, NULL)
                     : sqlite3_create_window_function(handle, name, -1, flags, site, add_row,
                                                      finish, give_so_far, remove_row, NULL);
    return status == SQLITE_OK || tv_sqlite_fail(handle, error);
}

/* A misfit sorts after the numbers, as it does in SQLite. */
static int compare_decimals(void *data G_GNUC_UNUSED, int left_size, const void *left,
                            int right_size, const void *right)
{
    TvValue one = tv_bytes(TV_DECIMAL, left, (size_t)left_size);
    TvValue other = tv_bytes(TV_DECIMAL, right, (size_t)right_size);
    bool is_number = tv_is_decimal(left, one.length);
    if (is_number != tv_is_decimal(right, other.length))
        return is_number ? -1 : 1;
    return is_number ? tv_decimal_compare(one, other)
                     : tv_key_compare(left, one.length, right, other.length);
}

static int compare_intervals(void *data G_GNUC_UNUSED, int left_size, const void *left,
                             int right_size, const void *right)
{
    return tv_interval_compare(tv_bytes(TV_INTERVAL, left, (size_t)left_size),
                               tv_bytes(TV_INTERVAL, right, (size_t)right_size));
}

static int compare_json(void *data G_GNUC_UNUSED, int left_size, const void *left, int right_size,
                        const void *right)
{
    g_auto(TvBuffer) one = {0};
    g_auto(TvBuffer) other = {0};
    tv_append_json_key(&one, left, (size_t)left_size);
    tv_append_json_key(&other, right, (size_t)right_size);
    return tv_key_compare(one.data, one.length, other.data, other.length);
}

/* Before 3.42 a join's Bloom filter hashes text by its length, and so drops rows that a collation
 * makes equal. No pragma turns it off. */
static void avoid_bloom_filters(sqlite3 *handle)
{
    enum { MENDED_IN = 3042000, BLOOM_FILTER = 0x80000 };
    if (sqlite3_libversion_number() < MENDED_IN)
        sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, handle, BLOOM_FILTER);
}

bool tv_call_sites_define(TvCallSites *sites, sqlite3 *handle, GError **error)
{
    sites->arguments.database = handle;
    avoid_bloom_filters(handle);
    for (unsigned i = 0; i < sites->list->len; i++)
        if (!define_site(sites->list->pdata[i], i, error))
            return false;
    return (sqlite3_create_collation(handle, TV_DECIMAL_COLLATION, SQLITE_UTF8, NULL,
                                     compare_decimals) == SQLITE_OK &&
            sqlite3_create_collation(handle, TV_INTERVAL_COLLATION, SQLITE_UTF8, NULL,
                                     compare_intervals) == SQLITE_OK &&
            sqlite3_create_collation(handle, TV_JSON_COLLATION, SQLITE_UTF8, NULL, compare_json) ==
                SQLITE_OK) ||
           tv_sqlite_fail(handle, error);
}

bool tv_call_sites_explain(TvCallSites *sites, GError **error)
{
    if (sites->error != NULL) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&sites->error));
    }
    return false;
}

static void free_site(void *data)
{
    TvCallSite *site = data;
    g_clear_pointer(&site->formula, tv_formula_free);
    g_ptr_array_unref(site->inputs);
    g_free(site);
}

TvCallSites tv_call_sites_new(void)
{
    return (TvCallSites){g_ptr_array_new_with_free_func(free_site)};
}

void tv_call_sites_clear(TvCallSites *sites)
{
    tv_sqlite_decoder_clear(&sites->arguments);
    g_ptr_array_unref(sites->list);
    g_clear_error(&sites->error);
}
