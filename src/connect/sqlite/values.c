#include "connect/sqlite/values.h"

#include "format/json_syntax.h"
#include "model/value_text.h"

#include <math.h>

/* SQLite's own rules first, in its order; then names that it leaves numeric. */
static const struct {
    const char *part;
    TvKind kind;
    TvSqliteAffinity affinity;
} name_parts[] = {
    {"int", TV_INTEGER, TV_AFFINITY_NUMERIC},
    {"char", TV_TEXT, TV_AFFINITY_TEXT},
    {"clob", TV_TEXT, TV_AFFINITY_TEXT},
    {"text", TV_TEXT, TV_AFFINITY_TEXT},
    {"blob", TV_BINARY, TV_AFFINITY_NONE},
    {"real", TV_FLOAT, TV_AFFINITY_NUMERIC},
    {"floa", TV_FLOAT, TV_AFFINITY_NUMERIC},
    {"doub", TV_FLOAT, TV_AFFINITY_NUMERIC},
    {"decimal", TV_DECIMAL, TV_AFFINITY_NUMERIC},
    {"numeric", TV_DECIMAL, TV_AFFINITY_NUMERIC},
    {"money", TV_DECIMAL, TV_AFFINITY_NUMERIC},
    {"datetime", TV_TIMESTAMP, TV_AFFINITY_NUMERIC},
    {"timestamp", TV_TIMESTAMP, TV_AFFINITY_NUMERIC},
    {"", TV_NULL, TV_AFFINITY_NUMERIC},
};

static size_t find_name_part(const char *declared)
{
    g_autofree char *lower = g_ascii_strdown(declared, -1);
    size_t found = 0;
    while (strstr(lower, name_parts[found].part) == NULL)
        found++;
    return found;
}

TvType tv_sqlite_type(const char *declared)
{
    TvType type = {.kind = TV_NULL};
    if (declared == NULL || *declared == '\0')
        return type;
    TvKind by_part = name_parts[find_name_part(declared)].kind;
    if (!tv_type_parse(declared, &type) || (by_part == TV_INTEGER && type.kind == TV_DECIMAL))
        return (TvType){.kind = by_part};
    /* Even a TINYINT holds 64 bits. */
    type.narrow = false;
    return type;
}

TvSqliteCell tv_sqlite_join_cell(const TvColumn *target)
{
    const char *collation = target->collation ? target->collation : "";
    bool typed = target->declared_type != NULL && *target->declared_type != '\0' &&
                 g_ascii_strcasecmp(target->declared_type, "any") != 0;
    return (TvSqliteCell){
        .kind = target->type.kind,
        .affinity =
            typed ? name_parts[find_name_part(target->declared_type)].affinity : TV_AFFINITY_NONE,
        .fold_case = g_ascii_strcasecmp(collation, "NOCASE") == 0,
        .trim_spaces = g_ascii_strcasecmp(collation, "RTRIM") == 0,
    };
}

static TvValue decode_number(TvValue number, TvKind kind, TvArena *arena)
{
    if (kind == TV_BOOLEAN && number.kind == TV_INTEGER && (uint64_t)number.integer <= 1)
        return tv_boolean(number.integer == 1);
    /* JSON columns have numeric affinity, so a bare JSON number is stored as a number. */
    if ((kind != TV_DECIMAL && kind != TV_JSON) ||
        (number.kind == TV_FLOAT && !isfinite(number.real)))
        return number;
    char *start = tv_arena_reserve(arena, TV_PLAIN_FLOAT_SIZE);
    char *end = number.kind == TV_INTEGER ? tv_write_integer(start, number.integer)
                : kind == TV_JSON         ? tv_write_float(start, number.real)
                                          : tv_write_float_plain(start, number.real);
    tv_arena_commit(arena, end);
    return tv_bytes(kind, start, (size_t)(end - start));
}

static bool read_moment(const char *text, size_t length, TvKind kind, TvValue *moment)
{
    bool zoned = false;
    *moment = tv_scalar(kind, 0);
    if (kind == TV_DATE && length == 10)
        return tv_read_date(text, length, &moment->integer);
    if (!tv_read_timestamp(text, length, &moment->integer, &zoned) ||
        zoned != (kind == TV_TIMESTAMPTZ) ||
        (kind == TV_DATE && moment->integer % TV_MICROS_A_DAY != 0))
        return false;
    moment->integer /= kind == TV_DATE ? TV_MICROS_A_DAY : 1;
    return true;
}

static TvValue text_to_kind(TvSqliteDecoder *decoder, TvValue text, TvKind kind)
{
    TvValue value = text;
    if (kind == TV_TIME || kind == TV_INTERVAL || kind == TV_UUID)
        tv_value_convert(&text, kind, &decoder->arena, &value);
    else if ((kind == TV_JSON && tv_json_is_valid(text.bytes, text.length)) ||
             (kind == TV_DECIMAL && tv_is_decimal(text.bytes, text.length)))
        value.kind = kind;
    return value;
}

static TvValue decode_text(TvSqliteDecoder *decoder, const TvSqliteCell *cell,
                           sqlite3_value *stored)
{
    const char *text = (const char *)sqlite3_value_text(stored);
    size_t length = (size_t)sqlite3_value_bytes(stored);
    TvValue moment;
    if (text == NULL)
        g_error("could not allocate %zu bytes", length);
    if (tv_kind_is_moment(cell->kind) && read_moment(text, length, cell->kind, &moment))
        return moment;
    while (cell->trim_spaces && length > 0 && text[length - 1] == ' ')
        length--;
    char *copy = tv_arena_copy(&decoder->arena, text, length);
    decoder->bytes += length;
    for (size_t i = 0; cell->fold_case && i < length; i++)
        copy[i] = g_ascii_tolower(copy[i]);
    if (!tv_is_utf8(text, length))
        return tv_bytes(TV_BINARY, copy, length);
    TvValue value = tv_bytes(TV_TEXT, copy, length);
    return cell->kind == TV_TEXT ? value : text_to_kind(decoder, value, cell->kind);
}

static TvValue decode_blob(TvSqliteDecoder *decoder, TvKind kind, sqlite3_value *stored)
{
    const void *bytes = sqlite3_value_blob(stored);
    size_t length = (size_t)sqlite3_value_bytes(stored);
    decoder->bytes += length;
    return tv_bytes(kind == TV_UUID && length == 16 ? TV_UUID : TV_BINARY,
                    tv_arena_copy(&decoder->arena, bytes, length), length);
}

static inline int storage_class(sqlite3_value *stored, TvSqliteAffinity affinity)
{
    if (G_UNLIKELY(affinity == TV_AFFINITY_NUMERIC))
        return sqlite3_value_numeric_type(stored);
    int class = sqlite3_value_type(stored);
    bool becomes_text =
        affinity == TV_AFFINITY_TEXT && (class == SQLITE_INTEGER || class == SQLITE_FLOAT);
    return becomes_text ? SQLITE_TEXT : class;
}

void tv_sqlite_decode(TvSqliteDecoder *decoder, const TvSqliteCell *cells, sqlite3_value **stored,
                      size_t count, TvValue *values)
{
    for (size_t i = 0; i < count; i++) {
        TvKind kind = cells[i].kind;
        int class = storage_class(stored[i], cells[i].affinity);
        if (class == SQLITE_INTEGER) {
            TvValue integer = tv_integer(sqlite3_value_int64(stored[i]));
            values[i] =
                kind == TV_INTEGER ? integer : decode_number(integer, kind, &decoder->arena);
        } else if (class == SQLITE_TEXT) {
            values[i] = decode_text(decoder, &cells[i], stored[i]);
        } else if (class == SQLITE_FLOAT) {
            values[i] =
                decode_number(tv_float(sqlite3_value_double(stored[i])), kind, &decoder->arena);
        } else {
            values[i] = class == SQLITE_BLOB ? decode_blob(decoder, kind, stored[i]) : tv_null();
        }
    }
}

void tv_sqlite_decoder_clear(TvSqliteDecoder *decoder)
{
    tv_arena_clear(&decoder->arena);
}

static int bind_as_text(sqlite3_stmt *statement, int position, const TvValue *value)
{
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, value);
    if (value->kind == TV_TIMESTAMP || value->kind == TV_TIMESTAMPTZ)
        text.data[strlen("2000-01-01")] = ' ';
    return sqlite3_bind_text(statement, position, tv_buffer_text(&text), (int)text.length,
                             SQLITE_TRANSIENT);
}

static int bind(sqlite3_stmt *statement, int position, const TvValue *value)
{
    int64_t integer = 0;
    double real = 0;
    switch (value->kind) {
    case TV_NULL:
        return sqlite3_bind_null(statement, position);
    case TV_BOOLEAN:
    case TV_INTEGER:
        return sqlite3_bind_int64(statement, position, value->integer);
    case TV_FLOAT:
        return sqlite3_bind_double(statement, position, value->real);
    case TV_DECIMAL:
        if (tv_read_integer(value->bytes, value->length, &integer))
            return sqlite3_bind_int64(statement, position, integer);
        tv_read_float(value->bytes, value->length, &real);
        return sqlite3_bind_double(statement, position, real);
    case TV_BINARY:
        return sqlite3_bind_blob(statement, position, value->length > 0 ? value->bytes : "",
                                 (int)value->length, SQLITE_TRANSIENT);
    default:
        return bind_as_text(statement, position, value);
    }
}

bool tv_sqlite_bind(sqlite3_stmt *statement, int position, const TvValue *value, GError **error)
{
    return bind(statement, position, value) == SQLITE_OK ||
           tv_sqlite_fail(sqlite3_db_handle(statement), error);
}
