/* A driver's stated lengths cannot be trusted. So rows come in blocks only where a value that
 * overflows its slot can be asked for again; otherwise each value is asked for, in pieces.
 * Text comes as UTF-16, which does not depend on the locale; so do decimals and moments, whose
 * structures in ODBC would lose digits and misfits. */
#include "connect/odbc/source.h"

#include "connect/retype.h"
#include "model/value_text.h"

enum { BATCH_BYTES = 1 << 20, FIRST_PIECE_BYTES = 4096, UTF8_A_UNIT = 3, SLOT_BYTES = 512 };

/* Where the driver puts one value of a block. */
typedef struct {
    SQLLEN length;
    union {
        int64_t integer;
        double real;
        float single;
        char bytes[SLOT_BYTES];
    };
} Slot;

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
    Slot *slots; /* row after row; NULL where nothing is bound */
    SQLULEN block_rows;
    SQLULEN next_row;
    SQLUSMALLINT statuses[TV_BATCH_ROWS];
} Rows;

static bool fetch_pieces(Rows *rows, size_t column, bool *is_null, GError **error)
{
    SQLSMALLINT type = rows->cells[column].c_type;
    size_t ending = type == SQL_C_WCHAR ? sizeof(SQLWCHAR) : type == SQL_C_CHAR;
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
static TvValue from_utf16(const void *bytes, size_t size, TvArena *arena)
{
    const SQLWCHAR *unit = bytes;
    const SQLWCHAR *end = unit + size / sizeof *unit;
    char *start = tv_arena_reserve(arena, (size_t)(end - unit) * UTF8_A_UNIT + 1);
    char *out = start;
    while (unit < end && *unit < 0x80)
        *out++ = (char)*unit++;
    bool is_ascii = unit == end;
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
    return tv_bytes(is_ascii || tv_is_utf8(start, length) ? TV_TEXT : TV_BINARY, start, length);
}

static bool is_number(const TvOdbcCell *cell)
{
    return cell->c_type != SQL_C_WCHAR && cell->c_type != SQL_C_CHAR &&
           cell->c_type != SQL_C_BINARY;
}

static TvValue decode_number(const TvOdbcCell *cell, const Slot *slot)
{
    return slot->length == SQL_NULL_DATA   ? tv_null()
           : cell->c_type == SQL_C_SBIGINT ? tv_integer(slot->integer)
           : cell->c_type == SQL_C_FLOAT   ? tv_float(tv_float_widen(slot->single))
                                           : tv_float(slot->real);
}

static TvValue decode_bytes(Rows *rows, const TvOdbcCell *cell, const char *bytes, size_t size)
{
    rows->bytes += size;
    if (cell->c_type == SQL_C_BINARY) {
        bool is_text = cell->kind == TV_TEXT && tv_is_utf8(bytes, size);
        return tv_value_copy(tv_bytes(is_text ? TV_TEXT : TV_BINARY, bytes, size), &rows->arena);
    }
    TvValue value = from_utf16(bytes, size, &rows->arena);
    if (value.kind == TV_TEXT && cell->kind != TV_TEXT)
        tv_value_retype(&value, cell->kind, &rows->arena);
    return value;
}

static bool check(const Rows *rows, SQLRETURN status, GError **error)
{
    return SQL_SUCCEEDED(status) || tv_odbc_fail(SQL_HANDLE_STMT, rows->statement, error);
}

static bool fetch_value(Rows *rows, size_t column, TvValue *value, GError **error)
{
    const TvOdbcCell *cell = &rows->cells[column];
    if (is_number(cell)) {
        Slot slot;
        if (!check(rows,
                   SQLGetData(rows->statement, (SQLUSMALLINT)(column + 1), cell->c_type, slot.bytes,
                              sizeof slot.integer, &slot.length),
                   error))
            return false;
        *value = decode_number(cell, &slot);
        return true;
    }
    bool is_null = false;
    if (!fetch_pieces(rows, column, &is_null, error))
        return false;
    if (cell->c_type == SQL_C_CHAR && !is_null) {
        rows->bytes += rows->pieces.length;
        return tv_odbc_decode_tagged(&rows->pieces, cell->kind, &rows->arena, value, error);
    }
    *value = is_null ? tv_null() : decode_bytes(rows, cell, rows->pieces.data, rows->pieces.length);
    return true;
}

/* Of the row before `next_row`. */
static bool take_value(Rows *rows, size_t column, TvValue *value, GError **error)
{
    if (rows->slots == NULL)
        return fetch_value(rows, column, value, error);
    const TvOdbcCell *cell = &rows->cells[column];
    const Slot *slot = &rows->slots[(rows->next_row - 1) * rows->batch.width + column];
    if (is_number(cell) || slot->length == SQL_NULL_DATA)
        *value = decode_number(cell, slot);
    else if ((size_t)slot->length <= SLOT_BYTES - sizeof(SQLWCHAR))
        *value = decode_bytes(rows, cell, slot->bytes, (size_t)slot->length);
    else
        return check(rows,
                     SQLSetPos(rows->statement, rows->next_row, SQL_POSITION, SQL_LOCK_NO_CHANGE),
                     error) &&
               fetch_value(rows, column, value, error);
    return true;
}

static bool fetch_block(Rows *rows, GError **error)
{
    rows->next_row = 0;
    rows->block_rows = 1;
    SQLRETURN status = SQLFetch(rows->statement);
    rows->has_ended = status == SQL_NO_DATA;
    for (size_t i = 0; status == SQL_SUCCESS_WITH_INFO && i < rows->block_rows; i++)
        if (rows->statuses[i] == SQL_ROW_ERROR)
            status = SQL_ERROR;
    return rows->has_ended || check(rows, status, error);
}

static bool rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Rows *rows = (Rows *)stream;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rows->source->lock);
    tv_arena_reset(&rows->arena);
    rows->bytes = 0;
    *batch = rows->batch;
    while (!rows->has_ended && batch->rows < TV_BATCH_ROWS && rows->bytes < BATCH_BYTES) {
        if (rows->next_row == rows->block_rows) {
            if (!fetch_block(rows, error))
                return false;
            continue;
        }
        rows->next_row++;
        TvValue *values = tv_batch_row(batch, batch->rows++);
        for (size_t i = 0; i < batch->width; i++)
            if (!take_value(rows, i, &values[i], error))
                return false;
    }
    return true;
}

static bool set_attribute(const Rows *rows, SQLINTEGER attribute, void *value, GError **error)
{
    return check(rows, SQLSetStmtAttr(rows->statement, attribute, value, 0), error);
}

static bool bind_block(Rows *rows, GError **error)
{
    size_t row_size = rows->batch.width * sizeof(Slot);
    size_t count = CLAMP(BATCH_BYTES / row_size, 1, TV_BATCH_ROWS);
    rows->slots = g_malloc_n(count, row_size);
    bool bound = set_attribute(rows, SQL_ATTR_ROW_BIND_TYPE, GSIZE_TO_POINTER(row_size), error) &&
                 set_attribute(rows, SQL_ATTR_ROW_ARRAY_SIZE, GSIZE_TO_POINTER(count), error) &&
                 set_attribute(rows, SQL_ATTR_ROWS_FETCHED_PTR, &rows->block_rows, error) &&
                 set_attribute(rows, SQL_ATTR_ROW_STATUS_PTR, rows->statuses, error);
    for (size_t i = 0; bound && i < rows->batch.width; i++)
        bound = check(rows,
                      SQLBindCol(rows->statement, (SQLUSMALLINT)(i + 1), rows->cells[i].c_type,
                                 rows->slots[i].bytes, SLOT_BYTES, &rows->slots[i].length),
                      error);
    return bound;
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
    g_free(rows->slots);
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
    g_autoptr(TvStream) rows = NULL; /* freed after the lock is let go, since that takes it */
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&source->lock);
    SQLHSTMT statement = tv_odbc_statement(source, error);
    if (statement == NULL)
        return NULL;
    rows = tv_odbc_rows(source, statement, SQLExecDirect(statement, (SQLCHAR *)sql, SQL_NTS), cells,
                        width, error);
    if (rows != NULL && source->fetches_blocks && !bind_block((Rows *)rows, error))
        return NULL;
    return g_steal_pointer(&rows);
}
