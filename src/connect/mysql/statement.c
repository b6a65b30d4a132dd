#include "connect/mysql/rows.h"

#include "model/value_text.h"

#include <math.h>

enum { BINARY_CHARSET = 63 };

MYSQL_STMT *tv_mysql_prepare(MYSQL *connection, const char *sql, size_t parameters, GError **error)
{
    g_autoptr(MYSQL_STMT) statement = mysql_stmt_init(connection);
    if (statement == NULL)
        tv_mysql_fail(connection, error);
    else if (mysql_stmt_prepare(statement, sql, strlen(sql)) != 0)
        tv_mysql_statement_fail(statement, error);
    else if (mysql_stmt_param_count(statement) != parameters)
        tv_fail(error, TV_ERROR_INPUT, "the statement takes %lu parameters, not %zu",
                mysql_stmt_param_count(statement), parameters);
    else
        return g_steal_pointer(&statement);
    return NULL;
}

static MYSQL_BIND bind_parameter(const TvValue *value, TvArena *arena)
{
    if (value->kind == TV_NULL)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_NULL};
    if (value->kind == TV_BOOLEAN || value->kind == TV_INTEGER)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_LONGLONG, .buffer = (void *)&value->integer};
    if (value->kind == TV_FLOAT)
        return (MYSQL_BIND){.buffer_type = MYSQL_TYPE_DOUBLE, .buffer = (void *)&value->real};
    bool is_spelt = tv_kind_is_moment(value->kind) || value->kind == TV_UUID;
    TvValue bytes = is_spelt ? tv_value_spell(value, arena) : *value;
    return (MYSQL_BIND){
        .buffer_type = value->kind == TV_DECIMAL  ? MYSQL_TYPE_NEWDECIMAL
                       : value->kind == TV_BINARY ? MYSQL_TYPE_BLOB
                                                  : MYSQL_TYPE_STRING,
        .buffer = (void *)(bytes.length > 0 ? bytes.bytes : ""),
        .buffer_length = bytes.length,
    };
}

bool tv_mysql_execute(MYSQL_STMT *statement, const TvValue *parameters, GError **error)
{
    size_t count = mysql_stmt_param_count(statement);
    g_autofree MYSQL_BIND *binds = g_new(MYSQL_BIND, count);
    g_auto(TvArena) arena = {0};
    for (size_t i = 0; i < count; i++) {
        if (parameters[i].kind == TV_FLOAT && !isfinite(parameters[i].real))
            return tv_fail(error, TV_ERROR_INPUT, "MySQL has no NaN or infinity");
        binds[i] = bind_parameter(&parameters[i], &arena);
    }
    if ((count > 0 && mysql_stmt_bind_param(statement, binds)) || mysql_stmt_execute(statement))
        return tv_mysql_statement_fail(statement, error);
    return true;
}

static bool has_attribute(const MYSQL_FIELD *field, enum mariadb_field_attr_t which,
                          const char *wanted)
{
    MARIADB_CONST_STRING text = {0};
    return mariadb_field_attr(&text, field, which) == 0 && text.length == strlen(wanted) &&
           memcmp(text.str, wanted, text.length) == 0;
}

static TvKind string_kind(const MYSQL_FIELD *field)
{
    if (field->type == MYSQL_TYPE_JSON ||
        has_attribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME, "json"))
        return TV_JSON;
    if (has_attribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME, "uuid"))
        return TV_UUID;
    return field->charsetnr == BINARY_CHARSET ? TV_BINARY : TV_TEXT;
}

TvType tv_mysql_field_type(const MYSQL_FIELD *field)
{
    bool is_signed = (field->flags & UNSIGNED_FLAG) == 0;
    switch (field->type) {
    case MYSQL_TYPE_NULL:
        return (TvType){TV_NULL};
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_YEAR:
        return (TvType){TV_INTEGER, .narrow = true};
    case MYSQL_TYPE_LONG:
        return (TvType){TV_INTEGER, .narrow = is_signed};
    case MYSQL_TYPE_LONGLONG:
        return (TvType){TV_INTEGER};
    case MYSQL_TYPE_BIT:
        return (TvType){field->length == 1 ? TV_BOOLEAN : TV_INTEGER,
                        .narrow = field->length > 1 && field->length < 32};
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
        return (TvType){TV_FLOAT};
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
        return (TvType){TV_DECIMAL,
                        .precision = (uint16_t)(field->length - is_signed - (field->decimals > 0)),
                        .scale = (uint16_t)field->decimals};
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
        return (TvType){TV_DATE};
    case MYSQL_TYPE_DATETIME:
        return (TvType){TV_TIMESTAMP};
    case MYSQL_TYPE_TIMESTAMP:
        return (TvType){TV_TIMESTAMPTZ};
    case MYSQL_TYPE_TIME:
        return (TvType){TV_TIME};
    default:
        return (TvType){string_kind(field)};
    }
}

TvTable *tv_mysql_shape(MYSQL_STMT *statement)
{
    TvTable *shape = tv_table_new("query");
    g_autoptr(MYSQL_RES) fields = mysql_stmt_result_metadata(statement);
    for (unsigned i = 0; fields != NULL && i < mysql_num_fields(fields); i++) {
        const MYSQL_FIELD *field = mysql_fetch_field_direct(fields, i);
        tv_table_add_column(shape, field->name, tv_mysql_field_type(field));
    }
    return shape;
}
