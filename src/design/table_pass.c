#include "design/table_pass.h"

#include "design/extent.h"
#include "format/bson_write.h"

enum { SAMPLED_PARTS = 24, MOST_PARTS_READ_WHOLE = 32 };
enum { MICROS_FIELD = 9, WIDEST_VALUE = 40 }; /* besides the length of its text */

typedef struct {
    TvFactsTable *table;
    size_t *name_bytes;
    double *lengths; /* of each column's text and binary values so far */
    TvBuffer scratch;
    TvArena arena;
} Pass;

static size_t field_bytes(Pass *pass, unsigned column, const TvValue *value)
{
    size_t name = pass->name_bytes[column];
    if (value->kind == TV_TEXT || value->kind == TV_BINARY) {
        pass->lengths[column] += (double)value->length;
        return name + sizeof(int32_t) + value->length + 1;
    }
    TvBsonStyle style = {pass->table->table->columns[column].type.narrow, true,
                         TV_MOST_DOCUMENT_LEVELS};
    pass->scratch.length = 0;
    tv_bson_append_value(&pass->scratch, value, &style);
    bool has_micros =
        tv_kind_is_moment(value->kind) && value->kind != TV_DATE && value->integer % 1000 != 0;
    return name + pass->scratch.length + (has_micros ? name + MICROS_FIELD : 0);
}

static void take_row(Pass *pass, const TvValue *row)
{
    TvFactsTable *table = pass->table;
    size_t bytes = TV_AROUND_A_DOCUMENT;
    for (unsigned i = 0; i < table->table->column_count; i++) {
        size_t field = field_bytes(pass, i, &row[i]);
        table->column_bytes[i] += (double)field;
        bytes += field;
    }
    table->most_row_bytes = MAX(table->most_row_bytes, (double)bytes);
    table->most_bytes += (double)bytes;
    double stands_for = tv_sample_offer(&table->sample, row, bytes);
    for (unsigned i = 0; stands_for > 0 && i < table->filters->len; i++) {
        TvFilter *filter = table->filters->pdata[i];
        TvValue verdict = {0};
        if (filter->test != NULL &&
            tv_formula_test(filter->test, row, &pass->arena, &verdict, NULL) &&
            tv_value_is_true(verdict))
            filter->matches += stands_for;
    }
}

static bool take_rows(Pass *pass, TvStream *rows, TvContext *context, GError **error)
{
    for (TvBatch batch = {0};;) {
        if (!tv_context_check(context, error) || !tv_stream_next(rows, &batch, error))
            return false;
        if (batch.rows == 0)
            return true;
        tv_arena_reset(&pass->arena);
        for (size_t i = 0; i < batch.rows; i++)
            take_row(pass, tv_batch_row(&batch, i));
        tv_progress_add(context, batch.rows);
    }
}

/* Takes the middle part of each of `count` equal stretches. */
static bool take_parts(Pass *pass, TvScan *scan, size_t count, TvContext *context, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(TvStream) rows =
            scan->open(scan, (2 * i + 1) * scan->parts / (2 * count), 0, error);
        if (rows == NULL || !take_rows(pass, rows, context, error))
            return false;
    }
    return true;
}

/* Makes the parts that were read stand for the whole table. */
static bool extend(const Pass *pass, GError **error)
{
    TvFactsTable *table = pass->table;
    g_autofree double *lengths = g_new0(double, table->table->column_count);
    TvExtent extent = {.lengths = lengths};
    if (!tv_extent_ask(table->table, &extent, error))
        return false;
    double scale = extent.rows / (double)MAX(table->sample.offered, 1);
    double fixed = TV_AROUND_A_DOCUMENT;
    double all_length = 0;
    for (unsigned i = 0; i < table->table->column_count; i++) {
        table->column_bytes[i] *= scale;
        if (table->table->columns[i].type.kind != TV_JSON && lengths[i] > 0)
            table->column_bytes[i] += lengths[i] - pass->lengths[i] * scale;
        all_length += lengths[i];
        fixed += (double)pass->name_bytes[i] + WIDEST_VALUE;
    }
    for (unsigned i = 0; i < table->filters->len; i++)
        ((TvFilter *)table->filters->pdata[i])->matches *= scale;
    table->most_row_bytes = MAX(table->most_row_bytes, fixed + extent.most_length);
    table->most_bytes = fixed * extent.rows + all_length;
    table->sample.offered = (uint64_t)extent.rows;
    return true;
}

bool tv_table_pass(TvFactsTable *table, TvContext *context, GError **error)
{
    const TvTable *source = table->table;
    tv_progress_begin(context, source->estimated_rows, "measuring %s", source->name);
    g_autoptr(TvScan) scan = tv_table_scan(source, NULL, error);
    if (scan == NULL)
        return false;
    g_autofree size_t *name_bytes = g_new(size_t, source->column_count);
    for (unsigned i = 0; i < source->column_count; i++)
        name_bytes[i] = strlen(source->columns[i].name) + TV_AROUND_A_NAME;
    g_autofree double *lengths = g_new0(double, source->column_count);
    Pass pass = {table, name_bytes, lengths};
    table->sample.width = source->column_count;
    bool is_partial = scan->parts > MOST_PARTS_READ_WHOLE && tv_extent_can_be_asked(source);
    bool ok = take_parts(&pass, scan, is_partial ? SAMPLED_PARTS : scan->parts, context, error) &&
              (!is_partial || extend(&pass, error));
    tv_buffer_clear(&pass.scratch);
    tv_arena_clear(&pass.arena);
    table->rows = (double)table->sample.offered;
    return ok;
}
