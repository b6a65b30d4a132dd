/* Values are asked for one by one, in pieces, since a driver's stated lengths cannot be trusted.
 * Text comes as UTF-16, which does not depend on the locale; so do decimals and moments, whose
 * structures in ODBC would lose digits and misfits. */
#include "connect/odbc/source.h"

#include "connect/retype.h"
#include "model/value_text.h"

enum { BATCH_BYTES = 1 << 20, FIRST_PIECE_BYTES = 4096, UTF8_A_UNIT = 3 };

typedef struct {
    TvStream stream;
    TvOdbcSource *source;
    SQLHSTMT statement;
    TvOdbcCell *cells;
    TvBatch batch;
    TvBuffer pieces;
    TvArena arena;
    size_t bytes;
    bool has_ended;
} Rows;

static bool fetch_pieces(Rows *rows, size_t column, bool *is_null, GError **error)
{
    SQLSMALLINT type = rows->cells[column].c_type;
    size_t ending = type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : 0;
    rows->pieces.length = 0;
    for (size_t room = FIRST_PIECE_BYTES; rows->pieces.length <= TV_MOST_VALUE_BYTES; room *= 2) {
        SQLLEN left = 0;
        SQLRETURN status = SQLGetData(rows->statement, (SQLUSMALLINT)(column + 1), type,
                                      tv_buffer_reserve(&rows->pieces, room + ending),
                                      (SQLLEN)(room + ending), &left);
        *is_null = left == SQL_NULL_DATA;
        if (status == SQL_NO_DATA || (SQL_SUCCEEDED(status) && *is_null))
            return true;
        if (!SQL_SUCCEEDED(status))
            return tv_odbc_fail(SQL_HANDLE_STMT, rows->statement, error);
        bool is_last = left >= 0 && (size_t)left <= room;
        rows->pieces.length += is_last ? (size_t)left : room;
        if (is_last)
            return true;
    }
    return tv_fail(error, TV_ERROR_INPUT, "a value is longer than 1 GiB");
}

/* GLib's converter would allocate for each value, and stop at a zero. Half a surrogate pair comes
 * out as invalid UTF-8. */
static TvValue from_utf16(const TvBuffer *pieces, TvArena *arena)
{
    const SQLWCHAR *unit = (const SQLWCHAR *)pieces->data;
    const SQLWCHAR *end = unit + pieces->length / sizeof *unit;
    char *start = tv_arena_reserve(arena, (size_t)(end - unit) * UTF8_A_UNIT + 1);
    char *out = start;
    while (unit < end) {
        gunichar code = *unit++;
        if (code >> 10 == 0xd800 >> 10 && unit < end && *unit >> 10 == 0xdc00 >> 10)
            code = 0x10000 + ((code & 0x3ff) << 10 | (*unit++ & 0x3ffU));
        if (code < 0x80)
            *out++ = (char)code;
        else
            out += g_unichar_to_utf8(code, out);
    }
    tv_arena_commit(arena, out);
    size_t length = (size_t)(out - start);
    return tv_bytes(tv_is_utf8(start, length) ? TV_TEXT : TV_BINARY, start, length);
}

static bool fetch_number(Rows *rows, size_t column, TvValue *value, GError **error)
{
    SQLSMALLINT type = rows->cells[column].c_type;
    union {
        int64_t integer;
        double real;
        float single;
    } number = {0};
    SQLLEN length = 0;
    if (!SQL_SUCCEEDED(SQLGetData(rows->statement, (SQLUSMALLINT)(column + 1), type, &number,
                                  sizeof number, &length)))
        return tv_odbc_fail(SQL_HANDLE_STMT, rows->statement, error);
    *value = length == SQL_NULL_DATA ? tv_null()
             : type == SQL_C_SBIGINT ? tv_integer(number.integer)
             : type == SQL_C_FLOAT   ? tv_float(tv_float_widen(number.single))
                                     : tv_float(number.real);
    return true;
}

static bool fetch_value(Rows *rows, size_t column, TvValue *value, GError **error)
{
    const TvOdbcCell *cell = &rows->cells[column];
    bool is_null = false;
    if (cell->c_type != SQL_C_WCHAR && cell->c_type != SQL_C_BINARY)
        return fetch_number(rows, column, value, error);
    if (!fetch_pieces(rows, column, &is_null, error))
        return false;
    const TvBuffer *pieces = &rows->pieces;
    rows->bytes += pieces->length;
    if (is_null)
        *value = tv_null();
    else if (cell->c_type == SQL_C_BINARY)
        *value = tv_value_copy(tv_bytes(TV_BINARY, pieces->data, pieces->length), &rows->arena);
    else
        *value = from_utf16(pieces, &rows->arena);
    if (value->kind == TV_TEXT && cell->kind != TV_TEXT)
        tv_value_retype(value, cell->kind, &rows->arena);
    return true;
}

static bool rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Rows *rows = (Rows *)stream;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rows->source->lock);
    tv_arena_reset(&rows->arena);
    rows->bytes = 0;
    *batch = rows->batch;
    for (; !rows->has_ended && batch->rows < TV_BATCH_ROWS && rows->bytes < BATCH_BYTES;
         batch->rows++) {
        SQLRETURN status = SQLFetch(rows->statement);
        rows->has_ended = status == SQL_NO_DATA;
        if (rows->has_ended)
            break;
        if (!SQL_SUCCEEDED(status))
            return tv_odbc_fail(SQL_HANDLE_STMT, rows->statement, error);
        for (size_t i = 0; i < batch->width; i++)
            if (!fetch_value(rows, i, &tv_batch_row(batch, batch->rows)[i], error))
                return false;
    }
    return true;
}

static void rows_free(TvStream *stream)
{
    Rows *rows = (Rows *)stream;
    g_mutex_lock(&rows->source->lock);
    SQLFreeHandle(SQL_HANDLE_STMT, rows->statement);
    g_mutex_unlock(&rows->source->lock);
    tv_buffer_clear(&rows->pieces);
    tv_arena_clear(&rows->arena);
    g_free(rows->batch.values);
    g_free(rows->cells);
    g_free(rows);
}

SQLHSTMT tv_odbc_statement(TvOdbcSource *source, GError **error)
{
    SQLHSTMT statement = NULL;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, source->connection, &statement))) {
        tv_odbc_fail(SQL_HANDLE_DBC, source->connection, error);
        return NULL;
    }
    SQLSetStmtAttr(statement, SQL_ATTR_CURSOR_TYPE, GUINT_TO_POINTER(SQL_CURSOR_FORWARD_ONLY), 0);
    /* Braces in a name are not ODBC's escapes. */
    SQLSetStmtAttr(statement, SQL_ATTR_NOSCAN, GUINT_TO_POINTER(SQL_NOSCAN_ON), 0);
    return statement;
}

TvStream *tv_odbc_rows(TvOdbcSource *source, SQLHSTMT statement, SQLRETURN status,
                       const TvOdbcCell *cells, size_t width, GError **error)
{
    if (!SQL_SUCCEEDED(status) && status != SQL_NO_DATA) {
        tv_odbc_fail(SQL_HANDLE_STMT, statement, error);
        SQLFreeHandle(SQL_HANDLE_STMT, statement);
        return NULL;
    }
    Rows rows = {
        .stream = {rows_next, rows_free},
        .source = source,
        .statement = statement,
        .cells = g_memdup2(cells, width * sizeof *cells),
        .batch = {g_new(TvValue, width * TV_BATCH_ROWS), 0, width},
    };
    return g_memdup2(&rows, sizeof rows);
}

TvStream *tv_odbc_select(TvOdbcSource *source, const char *sql, const TvOdbcCell *cells,
                         size_t width, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&source->lock);
    SQLHSTMT statement = tv_odbc_statement(source, error);
    if (statement == NULL)
        return NULL;
    return tv_odbc_rows(source, statement, SQLExecDirect(statement, (SQLCHAR *)sql, SQL_NTS), cells,
                        width, error);
}
