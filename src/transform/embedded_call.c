/* Our evaluator and aggregates as SQLite's functions, and values on their way there and back. */
#include <math.h>

#include "model/value_text.h"
#include "transform/aggregate.h"
#include "transform/embedding.h"

/* Below this a float keeps a quotient to six places or more. */
#define LARGEST_ROUNDED 1e9

bool tv_embedded_encode(TvValue *value, bool exact, TvArena *arena)
{
    TvKind kind = value->kind;
    if (kind == TV_DECIMAL && !exact)
        return tv_value_convert(value, TV_INTEGER, arena, value) ||
               tv_value_convert(value, TV_FLOAT, arena, value);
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
            "%s holds %s, which has more digits than SQLite can sort, group, join or pass on",
            subject, shown);
    return tv_error_hint(error, "round it to 15 digits, or cast it to text or to float");
}

static void fail(sqlite3_context *call, GError *error)
{
    TvEmbedded *embedded = ((TvCallSite *)sqlite3_user_data(call))->embedded;
    sqlite3_result_error(call, error->message, -1);
    g_clear_error(&embedded->error);
    embedded->error = error;
}

static bool encode_result(const TvCallSite *site, TvValue *value, GError **error)
{
    double real = 0;
    if (tv_embedded_encode(value, site->exact, &site->embedded->arguments.arena))
        return true;
    if (site->rounds && tv_read_float(value->bytes, value->length, &real) &&
        fabs(real) < LARGEST_ROUNDED) {
        *value = tv_float(real);
        return true;
    }
    g_autofree char *subject =
        site->expr->kind == TV_EXPR_LITERAL
            ? g_strdup("the query")
            : g_strdup_printf("the result of \"%s\"", tv_function_name(site->expr->function));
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

static const TvValue *take(const TvCallSite *site, int count, sqlite3_value **stored)
{
    TvSqliteDecoder *decoder = &site->embedded->arguments;
    tv_arena_reset(&decoder->arena);
    TvValue *values = tv_arena_alloc(&decoder->arena, (size_t)count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = tv_embedded_decode(decoder, stored[i],
                                       ((const TvExpr *)site->inputs->pdata[i])->type.kind);
    return values;
}

static void compute(sqlite3_context *call, int count, sqlite3_value **stored)
{
    const TvCallSite *site = sqlite3_user_data(call);
    GError *error = NULL;
    TvValue result;
    if (tv_formula_eval(site->formula, take(site, count, stored), &site->embedded->arguments.arena,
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
    TvArena *arena = &site->embedded->arguments.arena;
    tv_arena_reset(arena);
    give(call, tv_aggregate_result(state_of(call), site->expr, arena));
}

static void finish(sqlite3_context *call)
{
    if (((TvCallSite *)sqlite3_user_data(call))->embedded->error == NULL)
        give_so_far(call);
    tv_aggregate_clear(state_of(call));
}

bool tv_call_site_define(TvCallSite *site, unsigned number, GError **error)
{
    sqlite3 *handle = site->embedded->handle;
    g_autofree char *name = g_strdup_printf("transvase_%u", number);
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    int status = site->formula != NULL
                     ? sqlite3_create_function(handle, name, -1, flags, site, compute, NULL, NULL)
                     : sqlite3_create_window_function(handle, name, -1, flags, site, add_row,
                                                      finish, give_so_far, remove_row, NULL);
    return status == SQLITE_OK || tv_sqlite_fail(handle, error);
}
