/* Bulk inserts: long INSERT statements, each built while the server runs the one before. LOAD DATA
 * LOCAL would turn errors into warnings, and most servers forbid it. */
#include "connect/mysql/writing.h"

#include "model/digits.h"
#include "model/value_text.h"

#include <math.h>

enum { STATEMENT_BYTES = 256 << 10, FLOATING_POINT = 31 };

typedef struct {
    TvBuffer sql;
    size_t head; /* the length of the statement with no rows */
} Insert;

bool tv_mysql_load(TvLoader *loader, GError **error)
{
    TvMysqlDatabase *mysql = (TvMysqlDatabase *)loader->database;
    g_autoptr(MYSQL_RES) fields = tv_mysql_look_up(mysql->connection, loader->select, error);
    if (fields == NULL)
        return false;
    for (unsigned i = 0; i < loader->width; i++) {
        const MYSQL_FIELD *field = mysql_fetch_field_direct(fields, i);
        loader->columns[i].is_single = field->type == MYSQL_TYPE_FLOAT;
        loader->columns[i].rounds_json = field->type == MYSQL_TYPE_JSON;
        loader->columns[i].drops_zone = true;
        if (field->decimals < FLOATING_POINT || field->type == MYSQL_TYPE_NEWDECIMAL)
            loader->columns[i].fraction_digits = field->decimals;
    }
    Insert *insert = g_new0(Insert, 1);
    g_autofree char *head = g_strdup_printf("INSERT INTO %s VALUES ", loader->target);
    tv_buffer_append_text(&insert->sql, head);
    insert->head = insert->sql.length;
    loader->state = insert;
    return true;
}

/* The session's sql_mode is ours, so a backslash escapes; no UTF-8 character hides one. */
static void append_string(TvBuffer *sql, const TvValue *value)
{
    char *out = tv_buffer_reserve(sql, 2 * (size_t)value->length + sizeof "_binary''");
    out = stpcpy(out, value->kind == TV_BINARY ? "_binary'" : "'");
    for (size_t i = 0; i < value->length; i++) {
        char byte = value->bytes[i];
        *out = '\\';
        out += byte == '\\' || byte == '\'';
        *out++ = byte;
    }
    *out++ = '\'';
    tv_buffer_commit(sql, out);
}

static void append_value(TvLoader *loader, TvBuffer *sql, const TvValue *value)
{
    char *out = tv_buffer_reserve(sql, TV_SCALAR_TEXT_SIZE);
    if (value->kind == TV_NULL) {
        tv_buffer_append_text(sql, "NULL");
    } else if (value->kind == TV_INTEGER || value->kind == TV_BOOLEAN) {
        tv_buffer_commit(sql, tv_digits_signed(out, value->integer));
    } else if (value->kind == TV_FLOAT) {
        tv_buffer_commit(sql, tv_write_float(out, value->real));
    } else if (tv_kind_is_moment(value->kind) || value->kind == TV_UUID) {
        TvValue text = tv_value_spell(value, &loader->arena);
        append_string(sql, &text);
    } else if (value->kind == TV_DECIMAL) {
        tv_buffer_append(sql, value->bytes, value->length);
    } else {
        append_string(sql, value);
    }
}

/* Sends the rows before `end`, and keeps the one that may follow. */
static bool send_rows(TvLoader *loader, size_t end, GError **error)
{
    TvMysqlDatabase *mysql = (TvMysqlDatabase *)loader->database;
    Insert *insert = loader->state;
    if (end == insert->head)
        return true;
    if (end > mysql->most_statement_bytes) {
        tv_fail(error, TV_ERROR_INPUT, "a row takes %zu bytes, and the server accepts %zu", end,
                mysql->most_statement_bytes);
        return tv_error_hint(error, "raise its max_allowed_packet");
    }
    if (!tv_mysql_settle(mysql, error))
        return false;
    /* Each row ends with a comma. */
    if (mysql_send_query(mysql->connection, insert->sql.data, end - 1) != 0)
        return tv_mysql_fail(mysql->connection, error);
    mysql->is_inserting = true;
    memmove(insert->sql.data + insert->head, insert->sql.data + end, insert->sql.length - end);
    insert->sql.length -= end - insert->head;
    return true;
}

bool tv_mysql_write(TvLoader *loader, const TvBatch *batch, GError **error)
{
    TvBuffer *sql = &((Insert *)loader->state)->sql;
    size_t most = MIN(STATEMENT_BYTES, ((TvMysqlDatabase *)loader->database)->most_statement_bytes);
    for (size_t row = 0; row < batch->rows; row++) {
        const TvValue *values = tv_batch_row(batch, row);
        size_t start = sql->length;
        for (size_t i = 0; i < batch->width; i++) {
            if (values[i].kind == TV_FLOAT && !isfinite(values[i].real))
                return tv_loader_refuse(loader, i, &values[i], error);
            tv_buffer_append_byte(sql, i > 0 ? ',' : '(');
            append_value(loader, sql, &values[i]);
        }
        tv_buffer_append(sql, "),", 2);
        if (sql->length > most && !send_rows(loader, start, error))
            return false;
    }
    return true;
}

bool tv_mysql_flush(TvLoader *loader, GError **error)
{
    return send_rows(loader, ((Insert *)loader->state)->sql.length, error) &&
           tv_mysql_settle((TvMysqlDatabase *)loader->database, error);
}

void tv_mysql_free_loader(TvLoader *loader)
{
    Insert *insert = loader->state;
    tv_buffer_clear(&insert->sql);
    g_free(insert);
}
