#include "format/csv_convert.h"

#include "format/csv_vector.h"
#include "format/eight_bytes.h"
#include "format/json_syntax.h"
#include "model/stream.h"
#include "model/value_text.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

bool tv_csv_cell(const TvCsvDialect *dialect, TvCsvField field, bool is_text, TvArena *arena,
                 TvCsvField *cell)
{
    const TvCsvOptions *options = &dialect->options;
    if (options->padded && field.length > 0 && *field.bytes == ' ') {
        TvCsvField trimmed = tv_csv_trim(field);
        bool is_quoted = trimmed.length > 0 && *trimmed.bytes == options->quote;
        field = is_quoted ? trimmed : (TvCsvField){field.bytes + 1, field.length - 1};
    }
    bool quoted = field.length >= 2 && *field.bytes == options->quote &&
                  field.bytes[field.length - 1] == options->quote;
    *cell = quoted ? tv_csv_unquote(field, options->quote, arena) : field;
    if (cell->length == 0)
        return quoted && (is_text || !dialect->quotes_all);
    return options->null_text == NULL || (quoted && !dialect->quotes_all) ||
           strlen(options->null_text) != cell->length ||
           memcmp(options->null_text, cell->bytes, cell->length) != 0;
}

static bool suits_reading(const TvCsvNumber *number, const TvCsvReading *reading)
{
    if (reading->decimal == 0 && (number->has_fraction || number->grouping == ','))
        return false;
    if (reading->declared)
        return true;
    bool whole = !number->has_fraction && memchr(number->plain, 'e', number->length) == NULL;
    return !number->like_code &&
           (reading->type.kind != TV_INTEGER || (whole && number->grouping != ' '));
}

static bool read_number(TvCsvField cell, const TvCsvReading *reading, TvArena *arena,
                        TvValue *value)
{
    TvKind kind = reading->type.kind;
    TvCsvNumber number;
    TvValue text = tv_bytes(TV_TEXT, cell.bytes, cell.length);
    if (tv_csv_read_number(cell, reading->decimal == ',' ? ',' : '.', &number)) {
        if (!suits_reading(&number, reading))
            return false;
        text = tv_bytes(TV_TEXT, tv_arena_copy(arena, number.plain, number.length), number.length);
    } else if (!reading->declared || (reading->decimal == ',' && kind != TV_FLOAT)) {
        return false;
    }
    if (!tv_value_convert(&text, kind, arena, value))
        return false;
    if (kind != TV_INTEGER)
        return true;
    return (!reading->type.narrow || value->integer == (int32_t)value->integer) &&
           (reading->declared || value->integer != 0 || *text.bytes != '-');
}

static bool read_moment(TvCsvField cell, const TvCsvReading *reading, bool order_given,
                        TvValue *value)
{
    TvKind kind = reading->type.kind;
    TvCsvMoment moment;
    if (!tv_csv_read_moment(cell, reading->date_order, &moment))
        return false;
    if (!reading->declared &&
        (moment.zoned != (kind == TV_TIMESTAMPTZ) || (kind == TV_DATE && moment.has_clock) ||
         (moment.short_year && !order_given)))
        return false;
    *value = tv_scalar(kind, kind == TV_DATE ? moment.micros / TV_MICROS_A_DAY : moment.micros);
    return kind != TV_DATE || moment.micros % TV_MICROS_A_DAY == 0;
}

/* PostgreSQL writes \x00ff, and MySQL 0x00ff. */
static bool read_hexadecimal(TvCsvField cell, TvArena *arena, TvValue *value)
{
    if (cell.length < 2 || cell.length % 2 != 0 || cell.bytes[1] != 'x' ||
        (*cell.bytes != '\\' && *cell.bytes != '0'))
        return false;
    char *bytes = tv_arena_alloc(arena, cell.length / 2);
    for (size_t i = 2; i < cell.length; i += 2) {
        int high = g_ascii_xdigit_value(cell.bytes[i]);
        int low = g_ascii_xdigit_value(cell.bytes[i + 1]);
        if (high < 0 || low < 0)
            return false;
        bytes[i / 2 - 1] = (char)(high << 4 | low);
    }
    *value = tv_bytes(TV_BINARY, bytes, cell.length / 2 - 1);
    return true;
}

static bool read_typed(const TvCsvDialect *dialect, TvCsvField cell, const TvCsvReading *reading,
                       TvArena *arena, TvValue *value)
{
    TvKind kind = reading->type.kind;
    if (tv_kind_is_number(kind))
        return read_number(cell, reading, arena, value);
    if (tv_kind_is_moment(kind))
        return read_moment(cell, reading, dialect->options.date_order != TV_ORDER_UNKNOWN, value);
    if (kind == TV_JSON) {
        *value = tv_bytes(TV_JSON, cell.bytes, cell.length);
        return tv_json_is_valid(cell.bytes, cell.length);
    }
    if (kind == TV_BINARY && read_hexadecimal(cell, arena, value))
        return true;
    TvValue text = tv_bytes(TV_TEXT, cell.bytes, cell.length);
    /* Unless it is declared, only "true" and "false" are boolean, and no shorter word. */
    return (reading->declared || cell.length >= 4) && tv_value_convert(&text, kind, arena, value);
}

/* Any field in any spelling. The loops below come here only for what is not plain. */
__attribute__((noinline)) static bool read_any(const TvCsvDialect *dialect, TvCsvField field,
                                               const TvCsvReading *reading, TvArena *arena,
                                               TvValue *value)
{
    bool is_text = reading->type.kind == TV_TEXT;
    TvCsvField cell;
    if (!tv_csv_cell(dialect, field, is_text, arena, &cell)) {
        *value = tv_null();
        return true;
    }
    if (!is_text && read_typed(dialect, tv_csv_trim(cell), reading, arena, value))
        return true;
    *value = tv_bytes(TV_TEXT, cell.bytes, cell.length);
    return is_text && !reading->empty;
}

typedef bool (*PlainReader)(TvCsvField field, char quote, TvValue *value);

ALWAYS_INLINE bool plain_integer(TvCsvField field, G_GNUC_UNUSED char quote, TvValue *value)
{
    if (field.length - 1 >= 8)
        return false;
    uint64_t digits = tv_eight_digits(field.bytes, field.length);
    *value = tv_integer((int64_t)tv_eight_number(digits));
    return (tv_eight_non_digits(digits) | ((*field.bytes == '0') & (field.length > 1))) == 0;
}

/* Negative, or more than eight digits. */
static bool longer_integer(TvCsvField field, bool narrow, TvValue *value)
{
    size_t sign = *field.bytes == '-';
    *value = tv_integer(0);
    return field.length > sign && (unsigned)(field.bytes[sign] - '1') < 9 &&
           tv_read_integer(field.bytes, field.length, &value->integer) &&
           (!narrow || value->integer == (int32_t)value->integer);
}

ALWAYS_INLINE bool plain_decimal(TvCsvField field, G_GNUC_UNUSED char quote, TvValue *value)
{
    *value = tv_bytes(TV_DECIMAL, field.bytes, field.length);
    if (field.length - 1 < 8) {
        uint64_t digits = tv_eight_digits(field.bytes, field.length);
        uint64_t others = tv_eight_non_digits(digits);
        /* One byte is no digit, it is a point, and it is not the last. */
        bool pointed = (others & (others - 1)) == 0 && (int64_t)others >= 0 &&
                       (digits & (others >> 7) * 0xff) == (others >> 7) * ('.' ^ '0');
        if (pointed & (*field.bytes != '.') & ((*field.bytes != '0') | (field.bytes[1] == '.')))
            return true;
    }
    return tv_is_decimal(field.bytes, field.length);
}

ALWAYS_INLINE bool plain_date(TvCsvField field, G_GNUC_UNUSED char quote, TvValue *value)
{
    uint64_t head = tv_eight_at(field.bytes);
    uint16_t tail = 0;
    memcpy(&tail, field.bytes + 8, sizeof tail);
    uint64_t digits =
        ((head & 0xffffffff) | (head >> 40 & 0xffff) << 32 | (uint64_t)tail << 48) ^ TV_EIGHT_ZEROS;
    if (field.length != 10 || (head >> 32 & 0xff0000ff) != 0x2d00002d ||
        tv_eight_non_digits(digits) != 0)
        return false;
    uint64_t pairs = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    TvCivilDate date = {(int)((pairs & 0xff) * 100 + (pairs >> 16 & 0xff)),
                        (int)(pairs >> 32 & 0xff), (int)(pairs >> 48)};
    /* Looked up, since a branch on the month cannot be predicted. Leap days go the long way. */
    static const uint8_t month_lengths[100] = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    *value = tv_scalar(TV_DATE, tv_days_from_civil(date));
    return (unsigned)(date.day - 1) < month_lengths[date.month];
}

ALWAYS_INLINE bool plain_text(TvCsvField field, char quote, TvValue *value)
{
    *value = tv_bytes(TV_TEXT, field.bytes, field.length);
    return (field.length != 0) & (*field.bytes != quote);
}

ALWAYS_INLINE bool nothing_plain(G_GNUC_UNUSED TvCsvField field, G_GNUC_UNUSED char quote,
                                 G_GNUC_UNUSED TvValue *value)
{
    return false;
}

/* The second try: NULL, and a plain value in quotes. */
ALWAYS_INLINE bool nearly_plain(TvCsvField field, char quote, const TvCsvReading *reading,
                                PlainReader plain, TvValue *value)
{
    *value = tv_null();
    if (field.length == 0)
        return true;
    if (plain == plain_text || plain == nothing_plain)
        return false;
    if (*field.bytes == quote && field.length > 2) {
        field = (TvCsvField){field.bytes + 1, field.length - 2};
        if (plain(field, quote, value))
            return true;
    }
    return plain == plain_integer && longer_integer(field, reading->type.narrow, value);
}

/* The rows to convert: those in `list`, or without one all from `first`. */
typedef struct {
    TvCsvBatch batch;
    size_t column;
    const uint16_t *list;
    size_t first;
    size_t end;
} Work;

ALWAYS_INLINE size_t convert_rows(Work work, const TvCsvReading *reading, TvArena *arena,
                                  TvValue *values, size_t stride, PlainReader plain)
{
    char quote = work.batch.dialect->options.quote;
    bool listed = (plain == plain_integer || plain == plain_date) && work.list != NULL;
    for (size_t i = work.first; i < work.end; i++) {
        size_t row = listed ? work.list[i] : i;
        TvValue *value = values + row * stride;
        TvCsvField field = tv_csv_batch_field(&work.batch, row, work.column);
        if (G_UNLIKELY(!plain(field, quote, value)) &&
            !nearly_plain(field, quote, reading, plain, value) &&
            !read_any(work.batch.dialect, field, reading, arena, value))
            return row;
    }
    return work.batch.count;
}

/* The kind whose plain spelling may be taken at face value, or TV_NULL. */
static TvKind plain_kind(const TvCsvDialect *dialect, const TvCsvReading *reading)
{
    const char *null_text = dialect->options.null_text;
    TvKind kind = reading->type.kind;
    bool point =
        reading->decimal == '.' || (reading->decimal == 0 && dialect->options.separator == ',');
    if (reading->empty || dialect->options.padded || (kind == TV_DECIMAL && !point))
        return TV_NULL;
    if (null_text != NULL && (kind == TV_TEXT || g_ascii_isdigit(*null_text) || *null_text == '-'))
        return TV_NULL;
    return kind;
}

size_t tv_csv_convert(const TvCsvBatch *batch, size_t column, size_t first,
                      const TvCsvReading *reading, TvArena *arena, TvValue *values, size_t stride)
{
    TvKind kind = plain_kind(batch->dialect, reading);
    uint16_t rest[TV_BATCH_ROWS];
    size_t count = 0;
    Work work = {*batch, column, NULL, first, batch->count};
    if (first == 0 && !batch->dialect->quotes_all &&
        tv_csv_convert_vector(batch, column, kind, values, stride, rest, &count))
        work = (Work){*batch, column, rest, 0, count};
    switch (kind) {
    case TV_INTEGER:
        return convert_rows(work, reading, arena, values, stride, plain_integer);
    case TV_DECIMAL:
        return convert_rows(work, reading, arena, values, stride, plain_decimal);
    case TV_DATE:
        return convert_rows(work, reading, arena, values, stride, plain_date);
    case TV_TEXT:
        return convert_rows(work, reading, arena, values, stride, plain_text);
    default:
        return convert_rows(work, reading, arena, values, stride, nothing_plain);
    }
}
