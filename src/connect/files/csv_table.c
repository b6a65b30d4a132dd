#include "connect/files/csv_table.h"

#include "connect/files/csv_foot.h"
#include "model/value_text.h"

enum { SAMPLE_SIZE = 16 << 10, SAMPLE_LINES = 64, LARGEST_SAMPLE = 16 << 20 };

static void free_table(void *state)
{
    TvCsvTable *csv = state;
    tv_csv_file_clear(&csv->file);
    tv_buffer_clear(&csv->sample);
    for (unsigned i = 0; csv->spoilers != NULL && i < csv->base.table->column_count; i++)
        g_free(csv->spoilers[i]);
    g_free(csv->spoilers);
    g_free(csv->evidence);
    g_free(csv->readings);
    g_free(csv);
}

static bool has_lines(const TvBuffer *text, size_t wanted)
{
    for (size_t i = 1; i < text->length && wanted > 0; i++)
        wanted -= (text->data[i] == '\n' || text->data[i] == '\r') && text->data[i - 1] != '\r' &&
                  text->data[i - 1] != '\n';
    return wanted == 0;
}

static bool read_sample(TvCsvTable *csv, int header_line, GError **error)
{
    const TvDataFile *data = &csv->file.data;
    TvBuffer *sample = &csv->sample;
    do {
        if (!tv_data_file_read(data, sample->length, MAX(SAMPLE_SIZE, sample->length), sample,
                               error))
            return false;
    } while (sample->length < MIN(data->size, LARGEST_SAMPLE) &&
             !has_lines(sample, (size_t)MAX(header_line, 0) + SAMPLE_LINES));
    if (sample->length == data->size)
        tv_buffer_append_byte(sample, '\n');
    return true;
}

static bool check_head(const TvCsvTable *csv, const TvCsvHead *head, GError **error)
{
    const TvDataFile *data = &csv->file.data;
    const char *header = csv->sample.data + head->header;
    if (!tv_data_file_check_text(data, head->header, header, head->body - head->header, error))
        return false;
    if (memchr(header, '\0', head->body - head->header) != NULL) {
        tv_data_file_fail(data, head->header, error,
                          "the header has a zero byte, so it is not text");
        return tv_error_hint(error, "if the file is UTF-16, use --encoding utf-16le or utf-16be");
    }
    if (head->header_misquoted) {
        tv_data_file_fail(data, head->header, error, "the header has a quote out of place");
        return tv_error_hint(error, "if the file's quotes are plain text, use --quote none");
    }
    if (head->names->len > TV_MOST_FILE_COLUMNS ||
        (head->names->len == 0 && csv->sample.length < data->size))
        return tv_data_file_fail(data, head->header, error,
                                 "the header is over the limit of %d columns or %d MiB",
                                 TV_MOST_FILE_COLUMNS, LARGEST_SAMPLE >> 20);
    if (head->names->len == 0 && head->dialect.options.header_line > 1)
        return tv_fail(error, TV_ERROR_INPUT, "%s has no header on line %d or after it", data->path,
                       head->dialect.options.header_line);
    if (!head->header_is_data)
        return true;
    TvPosition at = tv_data_file_locate(data, &(TvLineCounter){0}, head->header);
    tv_data_file_fail(data, head->header, error, "this looks like a row of data, not a header");
    return tv_error_hint(error,
                         "use --header-line 0 if the file has no header, or --header-line %u if "
                         "these are the columns' names",
                         at.line);
}

static bool open_table(TvTable *table, const char *path, const TvCsvOptions *options,
                       GError **error)
{
    TvCsvTable *csv = g_new0(TvCsvTable, 1);
    csv->base = (TvFileTable){&tv_csv_kind, table};
    table->reader = (TvReader){tv_csv_scan, csv, free_table};
    TvCsvFile *file = &csv->file;
    if (!tv_data_file_open(&file->data, path, options->encoding, error) ||
        !read_sample(csv, options->header_line, error))
        return false;
    g_auto(TvCsvHead) head = {0};
    tv_csv_read_head(csv->sample.data, csv->sample.length, options, &head);
    if (!check_head(csv, &head, error))
        return false;
    if (head.has_title)
        csv->base.header_line =
            tv_data_file_locate(&file->data, &(TvLineCounter){0}, head.header).line;
    file->dialect = head.dialect;
    file->context = table->source->context;
    file->body = head.names->len > 0 ? head.body : file->data.size;
    tv_csv_find_line_end(file, &csv->sample);
    tv_csv_file_divide(file);
    for (unsigned i = 0; i < head.names->len; i++)
        tv_table_add_column(table, head.names->pdata[i], (TvType){TV_NULL});
    return true;
}

static void blame(TvCsvTable *csv, unsigned column, TvCsvField cell)
{
    g_autofree char *text = g_utf8_make_valid(cell.bytes, (gssize)cell.length);
    TvValue value = tv_text(text);
    if (csv->spoilers[column] == NULL)
        csv->spoilers[column] = tv_values_describe(&value, 1);
}

static void observe_cell(TvCsvTable *csv, unsigned column, TvCsvField cell)
{
    const TvCsvOptions *options = &csv->file.dialect.options;
    TvCsvReading *reading = &csv->readings[column];
    bool was_typed = reading->type.kind != TV_TEXT && reading->type.kind != TV_NULL;
    if (!tv_csv_observe(&csv->evidence[column], cell, options))
        return;
    tv_csv_decide(&csv->evidence[column], 1, options, reading);
    if (was_typed && reading->type.kind == TV_TEXT && !reading->borrowed)
        blame(csv, column, cell);
}

/* Where the first row already made a column text, whether all the others have a type. */
static void blame_first_row(TvCsvTable *csv, const TvCsvBatch *batch, unsigned column,
                            TvArena *arena)
{
    const TvCsvOptions *options = &csv->file.dialect.options;
    TvCsvEvidence others = {0};
    TvCsvReading reading = {.empty = true, .type.kind = TV_TEXT};
    TvCsvField cell;
    for (size_t row = 1; row < batch->count && (reading.empty || reading.type.kind != TV_TEXT);
         row++)
        if (tv_csv_cell(batch->dialect, tv_csv_batch_field(batch, row, column), false, arena,
                        &cell) &&
            tv_csv_observe(&others, cell, options))
            tv_csv_decide(&others, 1, options, &reading);
    if (reading.type.kind != TV_TEXT &&
        tv_csv_cell(batch->dialect, tv_csv_batch_field(batch, 0, column), false, arena, &cell))
        blame(csv, column, cell);
}

static void observe_column(TvCsvTable *csv, const TvCsvBatch *batch, unsigned column,
                           TvArena *arena)
{
    const TvCsvReading *reading = &csv->readings[column];
    TvValue unused;
    for (size_t row = 0; row < batch->count; row++) {
        /* Converting is much the quicker. */
        if (reading->covers)
            row = tv_csv_convert(batch, column, row, reading, arena, &unused, 0);
        TvCsvField cell;
        if (row < batch->count &&
            tv_csv_cell(batch->dialect, tv_csv_batch_field(batch, row, column), false, arena,
                        &cell))
            observe_cell(csv, column, cell);
    }
}

static bool observe_rows(TvCsvTable *csv, TvCsvRows *rows, uint64_t *count, GError **error)
{
    g_auto(TvArena) arena = {0};
    for (TvCsvBatch batch; tv_csv_rows_next(rows, &batch, error); tv_arena_reset(&arena)) {
        if (batch.count == 0)
            return tv_context_check(csv->file.context, error);
        for (unsigned i = 0; i < csv->base.table->column_count; i++) {
            const TvCsvReading *reading = &csv->readings[i];
            observe_column(csv, &batch, i, &arena);
            if (*count == 0 && reading->type.kind == TV_TEXT && reading->covers &&
                !reading->declared && csv->spoilers[i] == NULL && rows->lenient)
                blame_first_row(csv, &batch, i, &arena);
        }
        *count += batch.count;
    }
    return false;
}

static void decide(TvCsvTable *csv)
{
    TvTable *table = csv->base.table;
    tv_csv_decide(csv->evidence, table->column_count, &csv->file.dialect.options, csv->readings);
    for (unsigned i = 0; i < table->column_count; i++) {
        TvType *type = &table->columns[i].type;
        TvType decided = csv->readings[i].type;
        /* Other threads may be reading the types that stay. */
        if (type->kind != decided.kind || type->narrow != decided.narrow)
            *type = decided;
    }
}

/* Among text, "Total" may be a name like any other. Returns whether that gives the file a row. */
static bool keep_total_among_text(TvCsvTable *csv)
{
    if (csv->file.total_row == 0 || csv->readings[0].type.kind != TV_TEXT)
        return false;
    csv->file.total_row = 0;
    csv->keeps_total = true;
    return true;
}

static bool settle(TvFileTable *base, GError **error)
{
    TvCsvTable *csv = (TvCsvTable *)base;
    g_auto(TvCsvRows) rows = {0};
    uint64_t count = 0;
    for (size_t part = 0; part < csv->file.parts && !base->settled; part++)
        if (!tv_csv_rows_open(&rows, &csv->file, part, error) ||
            !observe_rows(csv, &rows, &count, error)) {
            decide(csv);
            return false;
        }
    decide(csv);
    if (keep_total_among_text(csv))
        return settle(base, error);
    base->settled = true;
    return true;
}

static bool observe_sample(TvCsvTable *csv, uint64_t *count, GError **error)
{
    TvCsvFile *file = &csv->file;
    g_auto(TvCsvRows) rows = {0};
    tv_csv_rows_open_sample(&rows, file, csv->sample.data + file->body,
                            csv->sample.length - file->body);
    *count = 0;
    if (!observe_rows(csv, &rows, count, error))
        return false;
    decide(csv);
    return !keep_total_among_text(csv) || observe_sample(csv, count, error);
}

/* A table whose columns are all declared came from a database, where a row may be all NULL. */
static bool allows_null_rows(const TvTable *table)
{
    for (unsigned i = 0; i < table->column_count; i++)
        if (table->columns[i].declared_type == NULL || table->columns[i].not_null)
            return false;
    return true;
}

static bool guess(TvFileTable *base, GError **error)
{
    TvCsvTable *csv = (TvCsvTable *)base;
    TvTable *table = base->table;
    TvCsvFile *file = &csv->file;
    file->dialect.width = table->column_count;
    if (file->dialect.options.blank_rows == TV_BLANKS_UNKNOWN && allows_null_rows(table))
        file->dialect.options.blank_rows = TV_BLANKS_KEEP;
    csv->evidence = g_new0(TvCsvEvidence, table->column_count);
    csv->spoilers = g_new0(char *, table->column_count);
    csv->readings = g_new0(TvCsvReading, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        csv->evidence[i].declared = table->columns[i].type;

    size_t sampled = csv->sample.length - file->body;
    uint64_t count = 0;
    if (!tv_csv_read_foot(file, !table->columns[0].not_null, error) ||
        !observe_sample(csv, &count, error))
        return false;
    tv_buffer_clear(&csv->sample);
    uint64_t size = file->data.size - file->body;
    base->settled = sampled > size;
    table->estimated_bytes = size;
    table->estimated_rows =
        base->settled ? count
                      : (uint64_t)((double)MAX(count, 1) * (double)size / (double)MAX(sampled, 1));
    /* A fault in the file is for its scan to report: the run may not need this table. */
    for (unsigned i = 0; i < table->column_count; i++)
        if (csv->readings[i].borrowed)
            return settle(base, NULL) || tv_context_check(file->context, error);
    return true;
}

const TvFileKind tv_csv_kind = {open_table, guess, settle};

static TvCsvTable *find_csv(const TvFilesSource *source, const TvTable *table)
{
    TvFileTable *file = tv_file_table_find(source, table);
    return file != NULL && file->kind == &tv_csv_kind ? (TvCsvTable *)file : NULL;
}

static bool match_link(const TvFilesSource *source, const TvLink *link)
{
    TvCsvTable *near = find_csv(source, link->table);
    TvCsvTable *far = find_csv(source, link->target);
    bool changed = false;
    for (unsigned i = 0; near != NULL && far != NULL && i < link->columns.count; i++) {
        TvCsvEvidence *one = &near->evidence[link->columns.at[i]];
        TvCsvEvidence *other = &far->evidence[link->target_columns.at[i]];
        changed |= tv_csv_evidence_merge(one, other);
        changed |= tv_csv_evidence_merge(other, one);
    }
    if (changed) {
        decide(near);
        decide(far);
    }
    return changed;
}

void tv_csv_match_link_types(TvFilesSource *source)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (unsigned i = 0; i < source->source.tables->len; i++) {
            const TvTable *table = source->source.tables->pdata[i];
            for (unsigned j = 0; j < table->links->len; j++)
                changed |= match_link(source, table->links->pdata[j]);
        }
    }
}

static bool fail_doubtful_cell(const TvCsvTable *csv, unsigned column, TvCsvDoubt doubt,
                               TvCsvField cell, uint64_t offset, GError **error)
{
    const TvTable *table = csv->base.table;
    const char *name = table->columns[column].name;
    bool is_date = doubt == TV_CSV_WHICH_ORDER;
    tv_data_file_fail(
        &csv->file.data, offset, error,
        "\"%.*s\" in column \"%s\" is ambiguous: nothing in the file tells whether %s",
        (int)cell.length, cell.bytes, name,
        is_date ? "the day or the month comes first"
                : "it has a decimal mark or a thousands separator");
    return tv_error_hint(error, "use %s, or keep the text with --type %s.%s=text",
                         is_date ? "--date-order dmy or --date-order mdy"
                                 : "--decimal point or --decimal comma",
                         table->name, name);
}

bool tv_csv_fail_doubt(TvCsvTable *csv, unsigned column, TvCsvDoubt doubt, GError **error)
{
    g_auto(TvCsvRows) rows = {0};
    g_auto(TvArena) arena = {0};
    TvCsvBatch batch = {0};
    for (size_t part = 0; batch.count > 0 || part < csv->file.parts; tv_arena_reset(&arena)) {
        if ((batch.count == 0 && !tv_csv_rows_open(&rows, &csv->file, part++, error)) ||
            !tv_csv_rows_next(&rows, &batch, error))
            return false;
        for (size_t row = 0; row < batch.count; row++) {
            TvCsvField field = tv_csv_batch_field(&batch, row, column);
            TvCsvField cell;
            if (tv_csv_cell(batch.dialect, field, false, &arena, &cell) &&
                tv_csv_is_doubtful(cell, doubt))
                return fail_doubtful_cell(csv, column, doubt, cell,
                                          rows.offset + (uint64_t)(field.bytes - batch.text),
                                          error);
        }
    }
    /* The doubt came along a link, and this end has no value that it touches. */
    return true;
}
