#include "connect/files/csv_rows.h"

enum { FIRST_OVERRUN = 1024, MOST_LISTED_ROWS = 10, MOST_SEARCHED_PARTS = 64 };

#define QUOTE_HINT                                                                                 \
    "inside quotes a quote is written twice (\"5\"\" disk\"); if this file's quotes are plain "    \
    "text, use --quote none"

void tv_csv_file_divide(TvCsvFile *file)
{
    file->part_size = tv_data_file_part_size();
    file->body = MIN(file->body, file->data.size);
    file->parts = MAX(1, (file->data.size - file->body + file->part_size - 1) / file->part_size);
    file->states = g_byte_array_append(g_byte_array_new(), &(guint8){TV_CSV_AT_FIELD}, 1);
    g_mutex_init(&file->lock);
}

void tv_csv_file_clear(TvCsvFile *file)
{
    tv_data_file_clear(&file->data);
    if (file->states == NULL)
        return;
    g_byte_array_unref(file->states);
    g_mutex_clear(&file->lock);
}

static uint64_t part_offset(const TvCsvFile *file, size_t part)
{
    return file->body + (uint64_t)part * file->part_size;
}

static bool is_pending(TvCsvFile *file, size_t part, TvCsvState *state)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    *state = file->states->data[MIN(part, file->states->len - 1)];
    return part + 1 == file->states->len;
}

static void pass_part(TvCsvFile *file, size_t part, const TvBuffer *text)
{
    TvCsvState state;
    if (!is_pending(file, part, &state) || text->length == 0)
        return;
    guint8 next =
        (guint8)tv_csv_skip(state, tv_csv_syntax(&file->dialect.options), text->data, text->length);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    if (part + 1 == file->states->len)
        g_byte_array_append(file->states, &next, 1);
}

static size_t known_parts(TvCsvFile *file)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    return file->states->len;
}

/* Parts are mostly opened in order, so their states are known. If not, reading ahead of another
 * worker costs no more than waiting for it. */
static bool find_state(TvCsvRows *rows, size_t part, TvCsvState *state, GError **error)
{
    TvCsvFile *file = rows->file;
    TvBuffer *earlier = &rows->split.ends;
    for (size_t known = known_parts(file); known <= part; known = known_parts(file)) {
        earlier->length = 0;
        if (!tv_data_file_read(&file->data, part_offset(file, known - 1), file->part_size, earlier,
                               error))
            return false;
        pass_part(file, known - 1, earlier);
    }
    pass_part(file, part, &rows->text);
    is_pending(file, part, state);
    return true;
}

static void split_rest(TvCsvRows *rows, size_t from)
{
    tv_csv_split(&rows->split, tv_csv_syntax(&rows->file->dialect.options), rows->text.data, from,
                 rows->text.length);
}

static TvCsvRow row_at(const TvCsvRows *rows, size_t row)
{
    return tv_csv_row(&rows->split, rows->text.data, row);
}

/* Where a row starts, which may be the one that has not ended yet. */
static uint32_t row_start(const TvCsvRows *rows, size_t row)
{
    return tv_csv_positions(&rows->split.ends)[tv_csv_positions(&rows->split.rows)[row]] + 1U;
}

static bool check_text(const TvCsvRows *rows, uint32_t start, size_t end, GError **error)
{
    const TvDataFile *data = &rows->file->data;
    uint32_t misquote = tv_csv_next_misquote(&rows->split, start);
    if (!tv_data_file_check_text(data, rows->offset + start, rows->text.data + start, end - start,
                                 error))
        return false;
    if (misquote >= end)
        return true;
    const uint32_t *field = tv_csv_positions(&rows->split.ends);
    const uint32_t *last = field + rows->split.ends.length / sizeof *field - 1;
    while (field < last && field[1] < misquote)
        field++;
    tv_data_file_fail(data, rows->offset + (uint32_t)(*field + 1U), error,
                      "a field that starts with a quote goes on after the closing one");
    return tv_error_hint(error, QUOTE_HINT);
}

static bool fail_unended(const TvCsvRows *rows, bool too_long, GError **error)
{
    const TvDataFile *data = &rows->file->data;
    uint32_t start = row_start(rows, tv_csv_row_count(&rows->split));
    if (!too_long && !check_text(rows, row_start(rows, rows->next_row), rows->text.length, error))
        return false;
    if (too_long)
        tv_data_file_fail(data, rows->offset + start, error,
                          "the row is longer than the limit of %zu MiB", TV_MOST_ROW_BYTES >> 20);
    else
        tv_data_file_fail(data, rows->offset + start, error, "a quote is never closed");
    return rows->split.state == TV_CSV_IN_QUOTES && tv_error_hint(error, QUOTE_HINT);
}

/* Reads past the range to the end of the row that is open there. */
static bool finish_row(TvCsvRows *rows, GError **error)
{
    const TvDataFile *data = &rows->file->data;
    size_t open_row = tv_csv_row_count(&rows->split);
    size_t limit = row_start(rows, open_row) + TV_MOST_ROW_BYTES + 1;
    for (size_t step = FIRST_OVERRUN; tv_csv_row_count(&rows->split) == open_row;
         step = MIN(step * 2, 1 << 20)) {
        size_t from = rows->text.length;
        bool at_end = rows->offset + from >= data->size;
        if (from >= limit || (at_end && rows->split.state == TV_CSV_IN_QUOTES))
            return fail_unended(rows, from >= limit, error);
        if (at_end)
            tv_buffer_append_byte(&rows->text, '\n');
        else if (!tv_data_file_read(data, rows->offset + from, MIN(step, limit - from), &rows->text,
                                    error))
            return false;
        split_rest(rows, from);
    }
    rows->end_row = open_row + 1;
    return true;
}

static void leave_total_out(TvCsvRows *rows)
{
    const TvCsvFile *file = rows->file;
    size_t end = rows->end_row;
    while (file->total_row > 0 && end > rows->next_row &&
           rows->offset + row_start(rows, end - 1) >= file->total_row)
        end--;
    if (end < rows->end_row && rows->offset + row_start(rows, end) == file->total_row)
        rows->end_row = end;
}

bool tv_csv_rows_open(TvCsvRows *rows, TvCsvFile *file, size_t part, GError **error)
{
    rows->file = file;
    rows->offset = part_offset(file, part);
    rows->text.length = rows->next_row = rows->end_row = 0;
    tv_buffer_reserve(&rows->text, MIN(file->part_size, file->data.size) + FIRST_OVERRUN);
    TvCsvState state;
    if (!tv_data_file_read(&file->data, rows->offset, file->part_size, &rows->text, error) ||
        !find_state(rows, part, &state, error))
        return false;
    tv_csv_split_reset(&rows->split, state);
    split_rest(rows, 0);
    rows->next_row = part > 0;
    if (rows->next_row > tv_csv_row_count(&rows->split))
        return true;
    if (!finish_row(rows, error) ||
        !check_text(rows, row_start(rows, rows->next_row), row_start(rows, rows->end_row), error))
        return false;
    leave_total_out(rows);
    return true;
}

void tv_csv_rows_open_sample(TvCsvRows *rows, TvCsvFile *file, const char *text, size_t length)
{
    *rows = (TvCsvRows){.file = file, .offset = file->body, .lenient = true};
    tv_buffer_append(&rows->text, text, length);
    tv_csv_split_reset(&rows->split, TV_CSV_AT_FIELD);
    split_rest(rows, 0);
    rows->end_row = tv_csv_row_count(&rows->split);
    leave_total_out(rows);
}

static bool is_blank(TvCsvRow row, const TvCsvDialect *dialect)
{
    if (tv_csv_used_width(row) == 0)
        return true;
    /* One "" alone is how a single column is written empty. */
    bool blank = dialect->quotes_all && dialect->width > 1;
    for (size_t i = 0; i < row.width && blank; i++) {
        TvCsvField field = tv_csv_field(row, i);
        blank = field.length == 0 || (field.length == 2 && *field.bytes == dialect->options.quote);
    }
    return blank;
}

static bool has_spare_fields_only(TvCsvRow row, const TvCsvDialect *dialect)
{
    for (size_t i = dialect->width; i < row.width; i++) {
        TvCsvField field = tv_csv_trim(tv_csv_field(row, i));
        if (field.length != 0 && (field.length != 2 || *field.bytes != dialect->options.quote))
            return false;
    }
    return true;
}

static bool is_ragged(TvCsvRow row, const TvCsvDialect *dialect)
{
    bool pad = dialect->options.ragged == TV_RAGGED_PAD;
    if (row.width <= dialect->width)
        return row.width < dialect->width && !pad;
    return (row.width > dialect->widest && !pad) || !has_spare_fields_only(row, dialect);
}

/* Adds the ragged rows from `next_row` on to `list`, and returns how many it then has. */
static size_t list_ragged(TvCsvRows *rows, TvLineCounter *lines, size_t listed, GString *list)
{
    const TvCsvDialect *dialect = &rows->file->dialect;
    for (; rows->next_row < rows->end_row && listed <= MOST_LISTED_ROWS; rows->next_row++) {
        TvCsvRow row = row_at(rows, rows->next_row);
        if (!is_ragged(row, dialect) || is_blank(row, dialect))
            continue;
        TvPosition at =
            tv_data_file_locate(&rows->file->data, lines, rows->offset + tv_csv_row_start(row));
        if (listed++ == MOST_LISTED_ROWS)
            g_string_append(list, ", and there are more");
        else
            g_string_append_printf(list, "%s line %u has %zu", listed == 1 ? "; also" : ",",
                                   at.line, row.width);
    }
    return listed;
}

/* The row before `next_row` is ragged. */
static bool fail_ragged(TvCsvRows *rows, GError **error)
{
    TvCsvFile *file = rows->file;
    TvCsvRow row = row_at(rows, rows->next_row - 1);
    uint64_t offset = rows->offset + tv_csv_row_start(row);
    g_autoptr(GString) others = g_string_new(NULL);
    TvLineCounter lines = {0};
    size_t listed = list_ragged(rows, &lines, 0, others);
    size_t part = (rows->offset - file->body) / file->part_size + 1;
    for (size_t end = MIN(file->parts, part + MOST_SEARCHED_PARTS);
         part < end && listed <= MOST_LISTED_ROWS && tv_csv_rows_open(rows, file, part, NULL);
         part++)
        listed = list_ragged(rows, &lines, listed, others);
    tv_data_file_fail(&file->data, offset, error,
                      "the row has %zu field%s, but the header has %zu%s", row.width,
                      row.width == 1 ? "" : "s", file->dialect.width, others->str);
    return tv_error_hint(error,
                         "put quotes around values that hold the separator, or use --ragged pad "
                         "(missing fields are NULL) or --ragged skip; if the header was misread, "
                         "use --separator or --header-line");
}

/* Gives a short row new ends, after all the others, with empty fields added. */
static uint32_t pad_row(TvCsvRows *rows, size_t index)
{
    TvBuffer *ends = &rows->split.ends;
    size_t width = rows->file->dialect.width;
    uint32_t start = (uint32_t)(ends->length / sizeof start);
    uint32_t *padded = tv_buffer_extend(ends, (width + 1) * sizeof start);
    TvCsvRow row = row_at(rows, index);
    /* The empty fields must still point into the buffer. */
    memset(tv_buffer_reserve(&rows->text, width), 0, width);
    for (size_t i = 0; i <= width; i++)
        padded[i] = i <= row.width ? row.ends[i] : padded[i - 1] + 1;
    return start;
}

/* Between CR and LF there is a row too, but no line. */
static bool is_line_before(const TvCsvRows *rows, size_t index, uint64_t end)
{
    uint32_t start = row_start(rows, index);
    return rows->offset + start < end &&
           (start == 0 || rows->text.data[start - 1] == rows->file->line_end);
}

/* Databases export a lone NULL as a blank line. */
static bool is_null_row(const TvCsvRows *rows, size_t index)
{
    const TvCsvDialect *dialect = &rows->file->dialect;
    TvCsvRow row = row_at(rows, index);
    if (row.width == 1)
        return is_line_before(rows, index, rows->file->nulls_end);
    return dialect->options.blank_rows == TV_BLANKS_KEEP && !is_ragged(row, dialect);
}

static void note_blank_row(const TvCsvRows *rows, size_t index)
{
    const TvCsvFile *file = rows->file;
    if (row_at(rows, index).width > 1)
        tv_context_note(file->context,
                        "%s: rows with nothing but separators were left out; if they are NULLs, "
                        "use --blank-rows keep",
                        file->data.path);
    else if (file->dialect.width == 1 && file->nulls_end == 0 &&
             is_line_before(rows, index, file->data.size))
        tv_context_note(file->context, "%s: blank lines were left out", file->data.path);
}

/* Deals with the row before `next_row`, which may be blank or ragged. */
static bool take_odd_row(TvCsvRows *rows, size_t *count, GError **error)
{
    const TvCsvFile *file = rows->file;
    size_t index = rows->next_row - 1;
    TvCsvRow row = row_at(rows, index);
    if (is_blank(row, &file->dialect) && !is_null_row(rows, index)) {
        if (!rows->lenient)
            note_blank_row(rows, index);
    } else if (!is_ragged(row, &file->dialect)) {
        rows->rows[(*count)++] = row.width < file->dialect.width
                                     ? pad_row(rows, index)
                                     : tv_csv_positions(&rows->split.rows)[index];
    } else if (!rows->lenient) {
        if (file->dialect.options.ragged != TV_RAGGED_SKIP)
            return fail_ragged(rows, error);
        tv_context_note(file->context, "%s: rows with the wrong number of fields were left out",
                        file->data.path);
    }
    return true;
}

/* Takes rows for as long as they are as wide as the header and start with a value. */
static size_t take_plain_rows(TvCsvRows *rows, size_t count)
{
    const uint32_t *starts = tv_csv_positions(&rows->split.rows);
    const uint32_t *ends = tv_csv_positions(&rows->split.ends);
    const char *text = rows->text.data;
    size_t width = rows->file->dialect.width;
    char separator = rows->file->dialect.options.separator;
    char quote = rows->file->dialect.options.quote;
    size_t row = rows->next_row;
    for (size_t end = rows->end_row; row < end && count < TV_BATCH_ROWS; row++) {
        uint32_t start = starts[row];
        const char *first = text + (uint32_t)(ends[start] + 1U);
        if ((*first == '\n' || *first == '\r') && width > 1)
            continue;
        if (starts[row + 1] - start != width || (uint8_t)*first <= ' ' || *first == separator ||
            (*first == quote && first[1] == quote))
            break;
        rows->rows[count++] = start;
    }
    rows->next_row = row;
    return count;
}

bool tv_csv_rows_next(TvCsvRows *rows, TvCsvBatch *batch, GError **error)
{
    size_t count = 0;
    while ((count = take_plain_rows(rows, count)) < TV_BATCH_ROWS &&
           rows->next_row < rows->end_row) {
        rows->next_row++;
        if (!take_odd_row(rows, &count, error))
            return false;
    }
    *batch = (TvCsvBatch){&rows->file->dialect, rows->text.data,
                          tv_csv_positions(&rows->split.ends), rows->rows, count};
    return true;
}

void tv_csv_rows_clear(TvCsvRows *rows)
{
    tv_buffer_clear(&rows->text);
    tv_csv_split_clear(&rows->split);
}
