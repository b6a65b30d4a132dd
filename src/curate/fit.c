#include "curate/fit.h"

#include "connect/retype.h"
#include "curate/row_finder.h"
#include "curate/spelling.h"
#include "model/value_text.h"
#include "sql/formula.h"

/* A column of any type goes on holding the kind that this cell had, where it can. */
static TvKind guess_kind(const TvLoggedCell *cell, TvValue value, TvArena *arena)
{
    TvKind kind = cell->imported.kind != TV_NULL ? cell->imported.kind : TV_INTEGER;
    return value.kind == TV_TEXT && tv_value_retype(&value, kind, arena) ? kind : TV_NULL;
}

static bool convert(const TvTable *table, const TvColumn *column, TvType type, TvValue *value,
                    TvArena *arena)
{
    TvValue cast = *value;
    if (type.kind == TV_BOOLEAN && value->kind == TV_TEXT)
        return tv_value_cast(&cast, type, arena, value, NULL);
    if (tv_column_spoils(column, *value) || !tv_value_retype(value, type.kind, arena))
        return false;
    /* SQLite ignores a declared size, and a guessed one says nothing of new values. */
    if (column->declared_type == NULL || table->source->dialect == TV_DIALECT_SQLITE ||
        !tv_kind_is_number(type.kind))
        return true;
    if (!tv_value_cast(value, type, arena, &cast, NULL) || !tv_values_agree(&cast, value))
        return false;
    *value = cast;
    return true;
}

static const char *example_of(TvKind kind)
{
    static const char *const examples[TV_UUID + 1] = {
        [TV_BOOLEAN] = "true or false",
        [TV_INTEGER] = "a whole number, such as 12",
        [TV_DATE] = "a date as 2024-01-31",
        [TV_TIMESTAMP] = "a time as 2024-01-31T13:05:00",
        [TV_TIMESTAMPTZ] = "a time as 2024-01-31T13:05:00Z",
        [TV_FLOAT] = "a number, such as 12.5",
        [TV_DECIMAL] = "a number, such as 12.5",
        [TV_TIME] = "a time as 13:05:00",
        [TV_INTERVAL] = "an interval as P1DT2H",
        [TV_JSON] = "JSON text",
        [TV_BINARY] = "bytes in base64",
        [TV_UUID] = "a UUID in hexadecimal, with its dashes",
    };
    return examples[kind] != NULL ? examples[kind] : "text";
}

bool tv_cell_fit(TvJournal *journal, uint32_t cell, TvValue *value, GError **error)
{
    const TvLoggedTable *logged = tv_table_of_cell(journal, cell);
    unsigned position = (unsigned)tv_column_of_cell(journal, cell)->position;
    const TvColumn *column = &logged->table->columns[position];
    const TvValue given = *value;
    TvType type = column->type;
    if (given.kind == TV_NULL)
        return !(column->not_null || tv_columns_contain(logged->key, position)) ||
               tv_fail(error, TV_ERROR_INPUT, "the column \"%s\" of \"%s\" cannot be NULL",
                       column->name, logged->name);
    if (given.kind == TV_TEXT && !tv_is_utf8(given.bytes, given.length))
        return tv_fail(error, TV_ERROR_INPUT, "the value for \"%s\" is not UTF-8", column->name);
    if (type.kind == TV_NULL)
        type.kind = guess_kind(tv_logged_cell(journal, cell), given, &journal->arena);
    if (convert(logged->table, column, type, value, &journal->arena)) {
        *value = tv_value_copy(*value, &journal->arena);
        return true;
    }
    g_autofree char *shown = tv_values_describe(&given, 1);
    g_autofree char *name = tv_type_name((TvType){type.kind, true, type.precision, type.scale});
    tv_fail(error, TV_ERROR_INPUT, "%s does not fit the column \"%s\" of \"%s\", whose type is %s",
            shown, column->name, logged->name, name);
    if (tv_column_spoils(column, given))
        return tv_error_hint(
            error, "to keep it as it is written, add \"types: {%s.%s: text}\" to its source",
            logged->name, column->name);
    return tv_error_hint(error, "write %s%s", example_of(type.kind),
                         column->declared_type ? "" : ", or set another type under \"types\"");
}
