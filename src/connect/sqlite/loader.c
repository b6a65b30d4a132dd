/* Bulk inserts: many rows to a statement, bound without copying. */
#include "connect/sqlite/writing.h"

#include "model/value_text.h"

#include <math.h>

enum { EXACT_DIGITS = 15, STATEMENT_VALUES = 512 };

typedef struct {
    sqlite3_stmt *one;
    sqlite3_stmt *many;
    size_t many_rows;
} Inserts;

/* Short ones are exact as doubles; SQLite's affinity makes integers of those that are whole. */
static bool as_number(const TvValue *decimal, TvArena *arena, TvValue *number)
{
    *number = tv_float(0);
    if (decimal->length <= EXACT_DIGITS && memchr(decimal->bytes, '.', decimal->length) != NULL)
        return tv_read_float(decimal->bytes, decimal->length, &number->real);
    return tv_value_convert(decimal, TV_INTEGER, arena, number) ||
           tv_value_convert(decimal, TV_FLOAT, arena, number);
}

/* A zone is written +00:00, since with "Z" a whole second would sort after its fractions. */
static TvValue spell(const TvValue *value, TvArena *arena)
{
    TvValue text = tv_value_spell(value, arena);
    if (value->kind == TV_TIMESTAMPTZ)
        text.length = (uint32_t)(stpcpy((char *)text.bytes + text.length, "+00:00") - text.bytes);
    return text;
}

bool tv_sqlite_bind_exactly(sqlite3_stmt *statement, int position, const TvValue *value,
                            TvArena *arena)
{
    TvValue plain = *value;
    if (value->kind == TV_DECIMAL && !as_number(value, arena, &plain))
        return false;
    if (tv_kind_is_moment(value->kind) || value->kind == TV_UUID)
        plain = spell(value, arena);
    const char *bytes = plain.length > 0 ? plain.bytes : "";
    switch (plain.kind) {
    case TV_NULL:
        return sqlite3_bind_null(statement, position) == SQLITE_OK;
    case TV_BOOLEAN:
    case TV_INTEGER:
        return sqlite3_bind_int64(statement, position, plain.integer) == SQLITE_OK;
    case TV_FLOAT:
        return !isnan(plain.real) &&
               sqlite3_bind_double(statement, position, plain.real) == SQLITE_OK;
    case TV_BINARY:
        return sqlite3_bind_blob64(statement, position, bytes, plain.length, SQLITE_STATIC) ==
               SQLITE_OK;
    default:
        return sqlite3_bind_text(statement, position, bytes, (int)plain.length, SQLITE_STATIC) ==
               SQLITE_OK;
    }
}

/* OR FAIL overrides a table's own OR IGNORE, and spares a journal for each statement. */
static sqlite3_stmt *prepare_insert(TvLoader *loader, size_t rows, GError **error)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT OR FAIL INTO %s VALUES ", loader->target);
    for (size_t row = 0; row < rows; row++) {
        g_string_append(sql, row > 0 ? ", (?" : "(?");
        for (size_t i = 1; i < loader->width; i++)
            g_string_append(sql, ", ?");
        g_string_append_c(sql, ')');
    }
    return tv_sqlite_prepare(((TvSqliteDatabase *)loader->database)->reader.database, sql->str,
                             error);
}

bool tv_sqlite_load(TvLoader *loader, GError **error)
{
    Inserts *inserts = g_new0(Inserts, 1);
    loader->state = inserts;
    inserts->many_rows = (size_t)1 << (g_bit_storage(STATEMENT_VALUES / loader->width) - 1);
    inserts->one = prepare_insert(loader, 1, error);
    return inserts->one != NULL;
}

/* Every column but a text one or one with no type turns text that looks like a number into one. */
static bool survives_affinity(TvLoader *loader, TvKind column_kind, const TvValue *value)
{
    double real = 0;
    if (column_kind == TV_TEXT || column_kind == TV_NULL ||
        !tv_read_float(value->bytes, value->length, &real) || !isfinite(real))
        return true;
    TvValue decimal = tv_bytes(TV_TEXT, value->bytes, value->length);
    TvValue number;
    return tv_value_convert(&decimal, TV_DECIMAL, &loader->arena, &decimal) &&
           value->kind == TV_JSON && as_number(&decimal, &loader->arena, &number);
}

static bool refuse(TvLoader *loader, size_t column, const TvValue *value, GError **error)
{
    tv_loader_refuse(loader, column, value, error);
    if (value->kind == TV_DECIMAL)
        tv_error_hint(error, "SQLite keeps 15 digits of a decimal: round it, cast it to text, or "
                             "write to PostgreSQL or MySQL");
    return false;
}

static bool insert(TvLoader *loader, sqlite3_stmt *statement, const TvValue *values, size_t rows,
                   GError **error)
{
    int position = 1;
    for (size_t row = 0; row < rows; row++) {
        for (size_t i = 0; i < loader->width; i++, values++) {
            bool is_text = values->kind == TV_TEXT || values->kind == TV_JSON;
            if ((is_text && !survives_affinity(loader, loader->columns[i].type.kind, values)) ||
                !tv_sqlite_bind_exactly(statement, position++, values, &loader->arena))
                return refuse(loader, i, values, error);
        }
    }
    bool failed = false;
    tv_sqlite_step(statement, &failed, error);
    sqlite3_reset(statement);
    return !failed;
}

bool tv_sqlite_write(TvLoader *loader, const TvBatch *batch, GError **error)
{
    Inserts *inserts = loader->state;
    if (inserts->many == NULL && batch->rows >= inserts->many_rows) {
        inserts->many = prepare_insert(loader, inserts->many_rows, error);
        if (inserts->many == NULL)
            return false;
    }
    bool done = true;
    for (size_t row = 0, rows = 0; done && row < batch->rows; row += rows) {
        bool is_many = batch->rows - row >= inserts->many_rows;
        rows = is_many ? inserts->many_rows : 1;
        done = insert(loader, is_many ? inserts->many : inserts->one, tv_batch_row(batch, row),
                      rows, error);
    }
    return done;
}

void tv_sqlite_free_loader(TvLoader *loader)
{
    Inserts *inserts = loader->state;
    sqlite3_finalize(inserts->one);
    sqlite3_finalize(inserts->many);
    g_free(inserts);
}
