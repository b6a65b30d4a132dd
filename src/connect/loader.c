/* What all bulk inserts share: each value is made to fit its column exactly, or is refused. */
#include "connect/database_driver.h"

#include "connect/retype.h"
#include "format/json_syntax.h"
#include "model/value_text.h"

#include <math.h>

static bool find_columns(TvLoader *loader, const TvTable *shape, GError **error)
{
    g_autoptr(TvTable) stored = NULL;
    g_autoptr(TvTable) chosen = tv_table_new(shape->name);
    if (!tv_database_describe(loader->database, shape->name, &stored, error))
        return false;
    if (stored == NULL)
        return tv_fail(error, TV_ERROR_INPUT, "%s has no table \"%s\"", loader->database->shown,
                       shape->name);
    for (unsigned i = 0; i < shape->column_count; i++) {
        int found = tv_table_find_column(stored, shape->columns[i].name, error);
        if (found < 0)
            return false;
        const TvColumn *column = &stored->columns[found];
        tv_table_add_column(chosen, column->name, column->type);
        loader->columns[loader->width++] = (TvLoadColumn){
            .name = g_strdup(column->name),
            .declared_type = column->declared_type != NULL ? g_strdup(column->declared_type)
                                                           : tv_type_name(column->type),
            .type = loader->database->is_verbatim ? (TvType){0} : column->type,
            /* SQLite would make up a number for a NULL key. */
            .not_null = tv_columns_contain(shape->key, i),
            .fraction_digits = G_MAXUINT,
        };
    }
    g_autoptr(GString) names = g_string_new(NULL);
    tv_database_append_names(loader->database, names, chosen, NULL);
    const char *table = tv_database_quote(loader->database, shape->name);
    loader->target = g_strdup_printf("%s (%s)", table, names->str);
    loader->select = g_strdup_printf("SELECT %s FROM %s LIMIT 0", names->str, table);
    return true;
}

TvLoader *tv_database_load(TvDatabase *database, const TvTable *shape, GError **error)
{
    g_autoptr(TvLoader) loader = g_new(TvLoader, 1);
    *loader = (TvLoader){
        .database = database,
        .table = g_strdup(shape->name),
        .columns = g_new(TvLoadColumn, shape->column_count),
        .row_copies = g_new(TvValue, (size_t)shape->column_count * TV_BATCH_ROWS),
    };
    if (!find_columns(loader, shape, error) || !database->driver->load(loader, error))
        return NULL;
    return g_steal_pointer(&loader);
}

bool tv_loader_refuse(const TvLoader *loader, size_t column, const TvValue *value, GError **error)
{
    g_autofree char *shown = tv_values_describe(value, 1);
    return tv_fail(error, TV_ERROR_INPUT, "column \"%s\" (%s) cannot hold %s%s",
                   loader->columns[column].name, loader->columns[column].declared_type, shown,
                   value->kind == TV_NULL ? "" : " exactly");
}

/* Whether only zeros follow the first `kept` digits after the point. */
static inline bool fraction_fits(const char *text, size_t length, unsigned kept)
{
    if (G_LIKELY(length > kept && text[length - kept - 1] == '.'))
        return true;
    const char *point = memchr(text, '.', length);
    size_t at = point != NULL ? (size_t)(point - text) + 1 : length;
    for (unsigned place = 0; at < length && g_ascii_isdigit(text[at]); at++, place++)
        if (place >= kept && text[at] != '0')
            return false;
    return true;
}

static bool float_fits(const TvLoadColumn *column, double real)
{
    if (!isfinite(real))
        return true;
    if (column->is_single && (double)(float)real != real && tv_float_widen((float)real) != real)
        return false;
    char text[TV_PLAIN_FLOAT_SIZE];
    return column->fraction_digits == G_MAXUINT ||
           fraction_fits(text, (size_t)(tv_write_float_plain(text, real) - text),
                         column->fraction_digits);
}

static bool moment_fits(const TvLoadColumn *column, int64_t micros)
{
    static const int64_t ticks[] = {1000000, 100000, 10000, 1000, 100, 10};
    return column->fraction_digits >= G_N_ELEMENTS(ticks) ||
           micros % ticks[column->fraction_digits] == 0;
}

static bool has_zone(const TvValue *time)
{
    for (size_t i = 0; i < time->length; i++)
        if (!g_ascii_isdigit(time->bytes[i]) && time->bytes[i] != ':' && time->bytes[i] != '.')
            return true;
    return false;
}

static bool number_fits(const char *start, const char *end, TvArena *arena)
{
    TvValue number = tv_bytes(TV_TEXT, start, (size_t)(end - start));
    return tv_read_integer(start, number.length, &(int64_t){0}) ||
           (tv_value_convert(&number, TV_DECIMAL, arena, &number) &&
            tv_value_convert(&number, TV_FLOAT, arena, &number));
}

static bool json_fits(const TvValue *json, TvArena *arena)
{
    for (const char *at = json->bytes, *end = at + json->length; at < end;) {
        const char *start = at;
        bool is_number = *at == '-' || g_ascii_isdigit(*at);
        if (!is_number && *at != '"')
            at++;
        else if (tv_json_skip_value(&at, end) != NULL ||
                 (is_number && !number_fits(start, at, arena)))
            return false;
    }
    return true;
}

/* For a value of the column's own kind. What a database refuses aloud is left to it. */
static inline bool fits(const TvLoadColumn *column, const TvValue *value, TvArena *arena)
{
    switch (value->kind) {
    case TV_JSON:
        return !column->rounds_json || json_fits(value, arena);
    case TV_FLOAT:
        return float_fits(column, value->real);
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ:
        return moment_fits(column, value->integer);
    case TV_TIME:
        return !(column->drops_zone && has_zone(value)) &&
               fraction_fits(value->bytes, value->length, column->fraction_digits);
    case TV_DECIMAL:
    case TV_INTERVAL:
        return column->fraction_digits == G_MAXUINT ||
               fraction_fits(value->bytes, value->length, column->fraction_digits);
    default:
        return true;
    }
}

static bool convert(TvLoader *loader, const TvLoadColumn *column, TvValue *value)
{
    TvKind kind = column->type.kind;
    if (kind == TV_BINARY && value->kind != TV_BINARY && tv_kind_has_bytes(value->kind)) {
        value->kind = TV_BINARY;
        return true;
    }
    /* Base64 in a text column could not be told from text. */
    if (value->kind == TV_BINARY && kind != TV_NULL)
        return false;
    if (kind == TV_JSON && (tv_kind_is_number(value->kind) || value->kind == TV_BOOLEAN))
        tv_value_retype(value, TV_TEXT, &loader->arena);
    return tv_value_retype(value, kind, &loader->arena);
}

/* Changes only a copy of the rows, which is made when the first value needs it. */
static bool conform(TvLoader *loader, TvBatch *batch, GError **error)
{
    bool holds_misfits = tv_database_can(loader->database, TV_DATABASE_HOLDS_MISFITS);
    for (size_t row = 0, at = 0; row < batch->rows; row++) {
        for (size_t i = 0; i < batch->width; i++, at++) {
            const TvLoadColumn *column = &loader->columns[i];
            const TvValue *value = &batch->values[at];
            if (G_LIKELY(value->kind == column->type.kind || value->kind == TV_NULL ||
                         column->type.kind == TV_NULL)) {
                if (value->kind == TV_NULL ? column->not_null
                                           : !fits(column, value, &loader->arena))
                    return tv_loader_refuse(loader, i, value, error);
                continue;
            }
            if (batch->values != loader->row_copies)
                batch->values = memcpy(loader->row_copies, batch->values,
                                       batch->rows * batch->width * sizeof(TvValue));
            TvValue *copy = &batch->values[at];
            if (convert(loader, column, copy) ? !fits(column, copy, &loader->arena)
                                              : !holds_misfits)
                return tv_loader_refuse(loader, i, copy, error);
        }
    }
    return true;
}

bool tv_loader_write(TvLoader *loader, const TvBatch *batch, GError **error)
{
    TvDatabase *database = loader->database;
    if (batch->rows > 0 && !loader->is_unflushed) {
        loader->is_unflushed = true;
        database->unflushed_loaders++;
    }
    for (size_t row = 0; row < batch->rows; row += TV_BATCH_ROWS) {
        TvBatch slice = {tv_batch_row(batch, row), MIN(TV_BATCH_ROWS, batch->rows - row),
                         batch->width};
        tv_arena_reset(&loader->arena);
        if (!conform(loader, &slice, error) || !database->driver->write(loader, &slice, error))
            return tv_error_prefix(error, "could not write table \"%s\"", loader->table);
    }
    return true;
}

bool tv_loader_flush(TvLoader *loader, GError **error)
{
    TvDatabase *database = loader->database;
    if (database->driver->flush != NULL && !database->driver->flush(loader, error))
        return tv_error_prefix(error, "could not write table \"%s\"", loader->table);
    if (loader->is_unflushed && database->unflushed_loaders > 0)
        database->unflushed_loaders--;
    loader->is_unflushed = false;
    return true;
}

void tv_loader_free(TvLoader *loader)
{
    if (loader->state != NULL)
        loader->database->driver->free_loader(loader);
    for (size_t i = 0; i < loader->width; i++) {
        g_free(loader->columns[i].name);
        g_free(loader->columns[i].declared_type);
    }
    tv_arena_clear(&loader->arena);
    g_free(loader->columns);
    g_free(loader->row_copies);
    g_free(loader->table);
    g_free(loader->target);
    g_free(loader->select);
    g_free(loader);
}
