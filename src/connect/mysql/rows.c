#include "connect/mysql/rows.h"

#include "connect/retype.h"
#include "model/digits.h"
#include "model/value_text.h"

enum { FIRST_CELL_BYTES = 256, BATCH_BYTES = 1 << 20, MOST_DRAINED_ROWS = 50000 };

/* Where the library puts one column of the current row. */
typedef struct {
    enum enum_field_types wire;
    TvKind kind;
    bool is_unsigned;
    unsigned fraction_digits;
    my_bool is_null;
    unsigned long length;
    union {
        int64_t integer;
        double real;
        float single;
        MYSQL_TIME time;
    };
} Cell;

typedef struct {
    TvStream stream;
    MYSQL_STMT *statement;
    TvMysqlReading reading;
    size_t width;
    Cell *cells;
    MYSQL_BIND *binds;
    TvValue *values;
    TvArena arena;
    bool is_bound;
    bool has_ended;
} Rows;

static TvValue decode_integer(const Cell *cell, uint64_t bits, TvArena *arena)
{
    bool is_huge = cell->is_unsigned && bits > INT64_MAX;
    if (G_LIKELY(cell->kind != TV_DECIMAL && !is_huge))
        return tv_scalar(cell->kind, (int64_t)bits);
    char *start = tv_arena_alloc(arena, TV_SCALAR_TEXT_SIZE);
    return tv_bytes(TV_DECIMAL, start, (size_t)(tv_digits_unsigned(start, bits) - start));
}

static char *write_clock(char *out, const MYSQL_TIME *time, unsigned fraction_digits)
{
    out += g_snprintf(out, 20, "%s%02u:%02u:%02u", time->neg ? "-" : "", time->hour, time->minute,
                      time->second);
    if (fraction_digits == 0)
        return out;
    g_snprintf(out, 8, ".%06lu", time->second_part);
    return out + 1 + MIN(fraction_digits, 6);
}

/* A zero date, or one such as 2022-00-00, is a misfit: the text that MySQL shows. */
static TvValue decode_moment(const Cell *cell, TvArena *arena)
{
    const MYSQL_TIME *time = &cell->time;
    TvCivilDate date = {(int)time->year, (int)time->month, (int)time->day};
    if (G_LIKELY(tv_civil_is_valid(date))) {
        int64_t days = tv_days_from_civil(date);
        int64_t seconds = ((days * 24 + time->hour) * 60 + time->minute) * 60 + time->second;
        return tv_scalar(cell->kind, cell->kind == TV_DATE
                                         ? days
                                         : seconds * G_USEC_PER_SEC + (int64_t)time->second_part);
    }
    char *start = tv_arena_alloc(arena, TV_SCALAR_TEXT_SIZE);
    g_snprintf(start, 12, "%04u-%02u-%02u ", time->year, time->month, time->day);
    char *end =
        cell->kind == TV_DATE ? start + 10 : write_clock(start + 11, time, cell->fraction_digits);
    return tv_bytes(TV_TEXT, start, (size_t)(end - start));
}

/* TIME is also a duration. One that is no time of day is a misfit, such as -838:59:59. */
static TvValue decode_time(const Cell *cell, TvArena *arena)
{
    const MYSQL_TIME *time = &cell->time;
    unsigned digits = 6;
    for (unsigned long rest = time->second_part; digits > 0 && rest % 10 == 0; rest /= 10)
        digits--;
    char *start = tv_arena_alloc(arena, TV_SCALAR_TEXT_SIZE);
    return tv_bytes(time->neg || time->hour > 23 ? TV_TEXT : TV_TIME, start,
                    (size_t)(write_clock(start, time, digits) - start));
}

static TvValue decode_bytes(const Cell *cell, const char *bytes, TvArena *arena)
{
    size_t length = cell->length;
    if (cell->wire == MYSQL_TYPE_BIT) {
        uint64_t bits = 0;
        for (size_t i = 0; i < length; i++)
            bits = bits << 8 | (uint8_t)bytes[i];
        return decode_integer(cell, bits, arena);
    }
    if (cell->kind == TV_DECIMAL) {
        /* ZEROFILL pads with zeros. */
        for (; length > 1 && bytes[0] == '0' && bytes[1] != '.'; length--)
            bytes++;
        return tv_bytes(TV_DECIMAL, bytes, length);
    }
    if (cell->kind == TV_BINARY || !tv_is_utf8(bytes, length))
        return tv_bytes(TV_BINARY, bytes, length);
    TvValue value = tv_bytes(TV_TEXT, bytes, length);
    /* MariaDB's JSON is text with a check, which is lax and can be turned off. */
    if (cell->wire == MYSQL_TYPE_JSON)
        value.kind = TV_JSON;
    else if (cell->kind != TV_TEXT)
        tv_value_retype(&value, cell->kind, arena);
    return value;
}

static bool take_bytes(Rows *rows, size_t column, TvValue *value)
{
    const Cell *cell = &rows->cells[column];
    MYSQL_BIND *bind = &rows->binds[column];
    char *bytes = tv_arena_alloc(&rows->arena, cell->length + 1);
    if (G_LIKELY(cell->length <= bind->buffer_length)) {
        memcpy(bytes, bind->buffer, cell->length);
    } else {
        MYSQL_BIND whole = {
            .buffer_type = bind->buffer_type, .buffer = bytes, .buffer_length = cell->length};
        if (mysql_stmt_fetch_column(rows->statement, &whole, (unsigned)column, 0) != 0)
            return false;
    }
    *value = decode_bytes(cell, bytes, &rows->arena);
    return true;
}

static bool take_row(Rows *rows, TvValue *values, size_t *bytes)
{
    for (size_t i = 0; i < rows->width; i++) {
        const Cell *cell = &rows->cells[i];
        switch (cell->is_null ? MYSQL_TYPE_NULL : rows->binds[i].buffer_type) {
        case MYSQL_TYPE_NULL:
            values[i] = tv_null();
            break;
        case MYSQL_TYPE_LONGLONG:
            values[i] = decode_integer(cell, (uint64_t)cell->integer, &rows->arena);
            break;
        case MYSQL_TYPE_FLOAT:
            values[i] = tv_float(tv_float_widen(cell->single));
            break;
        case MYSQL_TYPE_DOUBLE:
            values[i] = tv_float(cell->real);
            break;
        case MYSQL_TYPE_DATETIME:
            values[i] = decode_moment(cell, &rows->arena);
            break;
        case MYSQL_TYPE_TIME:
            values[i] = decode_time(cell, &rows->arena);
            break;
        default:
            *bytes += cell->length;
            if (!take_bytes(rows, i, &values[i]))
                return false;
        }
    }
    return true;
}

static bool rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Rows *rows = (Rows *)stream;
    *batch = (TvBatch){rows->values, 0, rows->width};
    tv_arena_reset(&rows->arena);
    if (!rows->is_bound && mysql_stmt_bind_result(rows->statement, rows->binds))
        return tv_mysql_statement_fail(rows->statement, error);
    rows->is_bound = true;
    for (size_t bytes = 0;
         !rows->has_ended && batch->rows < TV_BATCH_ROWS && bytes < BATCH_BYTES;) {
        int status = mysql_stmt_fetch(rows->statement);
        rows->has_ended = status != 0 && status != MYSQL_DATA_TRUNCATED;
        if (status == MYSQL_NO_DATA)
            break;
        if (rows->has_ended || !take_row(rows, tv_batch_row(batch, batch->rows++), &bytes))
            return tv_mysql_statement_fail(rows->statement, error);
    }
    return true;
}

/* The connection is free only when the server has sent its last row. */
static void skip_rest(Rows *rows)
{
    for (size_t skipped = 0; !rows->has_ended; skipped++) {
        if (skipped == MOST_DRAINED_ROWS && rows->reading.interrupt != NULL)
            rows->reading.interrupt(rows->reading.data, rows->statement->mysql);
        int status = mysql_stmt_fetch(rows->statement);
        rows->has_ended = status != 0 && status != MYSQL_DATA_TRUNCATED;
    }
}

static void rows_free(TvStream *stream)
{
    Rows *rows = (Rows *)stream;
    /* A statement that is run again still points to the cells of its last stream. */
    if (!rows->is_bound)
        mysql_stmt_bind_result(rows->statement, rows->binds);
    skip_rest(rows);
    if (rows->reading.closes_statement)
        mysql_stmt_close(rows->statement);
    for (size_t i = 0; i < rows->width; i++)
        if (rows->binds[i].buffer_length > 0)
            g_free(rows->binds[i].buffer);
    tv_arena_clear(&rows->arena);
    g_free(rows->cells);
    g_free(rows->binds);
    g_free(rows->values);
    g_free(rows);
}

static enum enum_field_types buffer_type(const MYSQL_FIELD *field, TvKind kind)
{
    if (kind == TV_INTEGER && field->type != MYSQL_TYPE_BIT)
        return MYSQL_TYPE_LONGLONG;
    if (kind == TV_FLOAT || kind == TV_TIME)
        return field->type;
    return tv_kind_is_moment(kind) ? MYSQL_TYPE_DATETIME : MYSQL_TYPE_BLOB;
}

static void set_up_column(Rows *rows, size_t column, const MYSQL_FIELD *field)
{
    Cell *cell = &rows->cells[column];
    TvKind kind = tv_mysql_field_type(field).kind;
    TvKind listed = rows->reading.types != NULL ? rows->reading.types[column].kind : TV_NULL;
    bool is_refined =
        (kind == TV_INTEGER && listed == TV_DECIMAL) || (kind == TV_TEXT && listed == TV_JSON);
    *cell = (Cell){
        .wire = field->type,
        .kind = is_refined ? listed : kind,
        .is_unsigned = (field->flags & UNSIGNED_FLAG) != 0 || field->type == MYSQL_TYPE_BIT,
        .fraction_digits = field->decimals,
    };
    MYSQL_BIND *bind = &rows->binds[column];
    *bind = (MYSQL_BIND){
        .buffer_type = buffer_type(field, kind),
        .buffer = &cell->integer,
        .is_null = &cell->is_null,
        .length = &cell->length,
        .is_unsigned = cell->is_unsigned ? 1 : 0,
    };
    if (bind->buffer_type == MYSQL_TYPE_BLOB) {
        bind->buffer = g_malloc(FIRST_CELL_BYTES + 1);
        bind->buffer_length = FIRST_CELL_BYTES;
    }
}

TvStream *tv_mysql_rows(MYSQL_STMT *statement, const TvMysqlReading *reading)
{
    size_t width = mysql_stmt_field_count(statement);
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){
        .stream = {rows_next, rows_free},
        .statement = statement,
        .reading = *reading,
        .width = width,
        .cells = g_new(Cell, width),
        .binds = g_new(MYSQL_BIND, width),
        .values = g_new(TvValue, width * TV_BATCH_ROWS),
    };
    g_autoptr(MYSQL_RES) fields = mysql_stmt_result_metadata(statement);
    for (unsigned i = 0; i < width; i++)
        set_up_column(rows, i, mysql_fetch_field_direct(fields, i));
    return &rows->stream;
}
