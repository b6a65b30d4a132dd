#include "warehouse/fit.h"

#include "connect/retype.h"
#include "model/value_text.h"

#include <math.h>

enum { DATE_LENGTH = sizeof "2024-01-31" - 1, DIGITS_OF_A_DOUBLE = 15 };
enum { MYSQL_WHOLE_DIGITS = 35, MYSQL_FRACTION_DIGITS = 30, MYSQL_KEY_CHARACTERS = 380 };

bool tv_kind_widens(TvKind old, TvKind wider)
{
    return old == TV_INTEGER ? wider == TV_DECIMAL || wider == TV_TEXT
                             : old == TV_DATE && wider == TV_TIMESTAMP;
}

static bool is_code(const TvValue *value)
{
    return value->kind == TV_TEXT && value->length > 1 &&
           (value->bytes[0] == '+' || (value->bytes[0] == '0' && g_ascii_isdigit(value->bytes[1])));
}

bool tv_fit_kind(TvValue *value, TvKind kind, TvArena *arena)
{
    return !(tv_kind_is_number(kind) && is_code(value)) && tv_value_retype(value, kind, arena);
}

bool tv_fit_field(TvValue *value, const TvEtlField *field, TvArena *arena)
{
    if (field->role == TV_ROLE_MEASURE)
        return tv_value_retype(value, field->type.kind, arena);
    if (field->role != TV_ROLE_REFERENCE && field->role != TV_ROLE_TIME)
        return tv_fit_kind(value, field->type.kind, arena);
    if (field->dimension != NULL)
        return true;
    /* These have no column to fit. A day stays one, since it lasts until its end. */
    bool is_day =
        value->kind == TV_DATE || (value->kind == TV_TEXT && value->length == DATE_LENGTH);
    return tv_value_convert(value, is_day ? TV_DATE : field->type.kind, arena, value) ||
           tv_value_convert(value, TV_TIMESTAMP, arena, value);
}

static bool fits_sqlite(const TvValue *value, TvArena *arena)
{
    TvValue number;
    if (value->kind == TV_FLOAT)
        return !isnan(value->real);
    return value->kind != TV_DECIMAL || value->length <= DIGITS_OF_A_DOUBLE ||
           tv_value_convert(value, TV_INTEGER, arena, &number) ||
           tv_value_convert(value, TV_FLOAT, arena, &number);
}

static bool fits_mysql(const TvValue *value)
{
    if (value->kind == TV_FLOAT)
        return isfinite(value->real);
    if (value->kind != TV_DECIMAL)
        return true;
    const char *end = value->bytes + value->length;
    const char *point = memchr(value->bytes, '.', value->length);
    while (point != NULL && end[-1] == '0')
        end--;
    return (point != NULL ? point : end) - value->bytes - (*value->bytes == '-') <=
               MYSQL_WHOLE_DIGITS &&
           (point == NULL || end - point - 1 <= MYSQL_FRACTION_DIGITS);
}

bool tv_fits_database(const TvValue *value, TvDialect dialect, TvArena *arena)
{
    if (dialect == TV_DIALECT_POSTGRESQL)
        return value->kind != TV_TEXT || value->length == 0 ||
               memchr(value->bytes, 0, value->length) == NULL;
    return dialect == TV_DIALECT_MYSQL ? fits_mysql(value) : fits_sqlite(value, arena);
}

bool tv_key_fits_database(const TvValue *key, TvDialect dialect, TvArena *arena)
{
    return key->kind != TV_TEXT ||
           (dialect == TV_DIALECT_MYSQL
                ? key->length <= MYSQL_KEY_CHARACTERS ||
                      g_utf8_strlen(key->bytes, key->length) <= MYSQL_KEY_CHARACTERS
                : tv_fits_database(key, dialect, arena));
}
