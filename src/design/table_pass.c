#include "design/table_pass.h"

#include "base/workers.h"
#include "design/extent.h"
#include "format/bson_write.h"

enum { SAMPLED_PARTS = 24, MOST_PARTS_READ_WHOLE = 32 };
enum { MICROS_FIELD = 9, WIDEST_VALUE = 40 }; /* besides the length of its text */

typedef struct {
    TvFactsTable *table;
    TvContext *context;
    TvScan *scan;
    size_t parts;                        /* that are read */
    GMutex lock;                         /* guards the table, and the members below */
    double *lengths;                     /* of each column's text and binary values so far */
    double (*matches)[TV_SAMPLE_LEVELS]; /* for each filter, the rows that pass at each level */
    TvArena arena;
} Pass;

/* A column's values in one part. */
typedef struct {
    size_t bytes;  /* as BSON */
    size_t length; /* of text and binary ones */
} Weight;

static size_t name_bytes(const TvColumn *column)
{
    return strlen(column->name) + TV_AROUND_A_NAME;
}

static size_t encoded_bytes(const TvColumn *column, const TvValue *value, TvBuffer *scratch)
{
    TvBsonStyle style = {column->type.narrow, true, TV_MOST_DOCUMENT_LEVELS};
    scratch->length = 0;
    tv_bson_append_value(scratch, value, &style);
    bool has_micros =
        tv_kind_is_moment(value->kind) && value->kind != TV_DATE && value->integer % 1000 != 0;
    return scratch->length + (has_micros ? name_bytes(column) + MICROS_FIELD : 0);
}

/* The commonest kinds are sized without being encoded. */
static inline size_t value_bytes(const TvColumn *column, const TvValue *value, Weight *weight,
                                 TvBuffer *scratch)
{
    enum { DECIMAL_BYTES = 16, DECIMAL_DIGITS = 34 };
    if (value->kind == TV_TEXT || value->kind == TV_BINARY) {
        weight->length += value->length;
        return sizeof(int32_t) + value->length + 1;
    }
    if (value->kind == TV_INTEGER && column->type.narrow &&
        value->integer == (int32_t)value->integer)
        return sizeof(int32_t);
    if (value->kind == TV_INTEGER || value->kind == TV_FLOAT || value->kind == TV_DATE)
        return sizeof(int64_t);
    if (value->kind == TV_DECIMAL && value->length <= DECIMAL_DIGITS)
        return DECIMAL_BYTES;
    return encoded_bytes(column, value, scratch);
}

static void weigh(const TvTable *table, const TvBatch *batch, Weight *weights, size_t *row_bytes)
{
    g_auto(TvBuffer) scratch = {0};
    size_t rows = batch->rows;
    for (size_t row = 0; row < rows; row++)
        row_bytes[row] = TV_AROUND_A_DOCUMENT;
    for (unsigned i = 0; i < table->column_count; i++) {
        const TvColumn *column = &table->columns[i];
        size_t name = name_bytes(column);
        Weight weight = weights[i];
        for (size_t row = 0; row < rows; row++) {
            size_t bytes =
                name + value_bytes(column, tv_batch_row(batch, row) + i, &weight, &scratch);
            weight.bytes += bytes;
            row_bytes[row] += bytes;
        }
        weights[i] = weight;
    }
}

static void try_filters(Pass *pass, const TvValue *row, int level)
{
    const GPtrArray *filters = pass->table->filters;
    for (unsigned i = 0; i < filters->len; i++) {
        const TvFilter *filter = filters->pdata[i];
        TvValue verdict = {0};
        if (filter->test != NULL &&
            tv_formula_test(filter->test, row, &pass->arena, &verdict, NULL) &&
            tv_value_is_true(verdict))
            pass->matches[i][level]++;
    }
}

static void take_batch(Pass *pass, const TvBatch *batch, uint64_t place, Weight *weights)
{
    TvFactsTable *table = pass->table;
    size_t row_bytes[TV_BATCH_ROWS] = {0};
    weigh(table->table, batch, weights, row_bytes);
    size_t most = 0;
    g_mutex_lock(&pass->lock);
    tv_arena_reset(&pass->arena);
    for (size_t i = 0; i < batch->rows; i++) {
        most = MAX(most, row_bytes[i]);
        const TvValue *row = tv_batch_row(batch, i);
        int level = tv_sample_offer(&table->sample, place + i, row, row_bytes[i]);
        if (level >= 0)
            try_filters(pass, row, level);
    }
    table->most_row_bytes = MAX(table->most_row_bytes, (double)most);
    g_mutex_unlock(&pass->lock);
    tv_progress_add(pass->context, batch->rows);
}

static void add_weights(Pass *pass, const Weight *weights)
{
    g_mutex_lock(&pass->lock);
    for (unsigned i = 0; i < pass->table->table->column_count; i++) {
        pass->table->column_bytes[i] += (double)weights[i].bytes;
        pass->table->most_bytes += (double)weights[i].bytes;
        pass->lengths[i] += (double)weights[i].length;
    }
    g_mutex_unlock(&pass->lock);
}

/* Takes the middle part of one of `parts` equal stretches. */
static bool take_part(void *data, size_t stretch, unsigned worker, GError **error)
{
    Pass *pass = data;
    size_t part = (2 * stretch + 1) * pass->scan->parts / (2 * pass->parts);
    g_autoptr(TvStream) rows = pass->scan->open(pass->scan, part, worker, error);
    g_autofree Weight *weights = g_new0(Weight, pass->table->table->column_count);
    TvBatch batch = {0};
    for (uint64_t place = (uint64_t)part << 32;; place += batch.rows) {
        if (rows == NULL || !tv_context_check(pass->context, error) ||
            !tv_stream_next(rows, &batch, error))
            return false;
        if (batch.rows == 0)
            break;
        take_batch(pass, &batch, place, weights);
    }
    add_weights(pass, weights);
    return true;
}

/* Each row that stayed in the sample stands for several. */
static void settle(const Pass *pass)
{
    TvFactsTable *table = pass->table;
    unsigned halvings = table->sample.halvings;
    for (unsigned i = 0; i < table->filters->len; i++)
        for (unsigned level = halvings; level < TV_SAMPLE_LEVELS; level++)
            ((TvFilter *)table->filters->pdata[i])->matches +=
                pass->matches[i][level] * (double)(UINT64_C(1) << halvings);
    table->most_bytes += TV_AROUND_A_DOCUMENT * (double)table->sample.offered;
    if (pass->parts > 1)
        tv_sample_sort(&table->sample);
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
        fixed += (double)name_bytes(&table->table->columns[i]) + WIDEST_VALUE;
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
    bool is_partial = scan->parts > MOST_PARTS_READ_WHOLE && tv_extent_can_be_asked(source);
    g_autofree double *lengths = g_new0(double, source->column_count);
    g_autofree void *matches = g_new0(double, (size_t)table->filters->len *TV_SAMPLE_LEVELS);
    Pass pass = {table,
                 context,
                 scan,
                 is_partial ? SAMPLED_PARTS : scan->parts,
                 .lengths = lengths,
                 .matches = matches};
    table->sample.width = source->column_count;
    bool ok = tv_workers_run(context, pass.parts, take_part, &pass, error);
    tv_arena_clear(&pass.arena);
    settle(&pass);
    if (!ok || (is_partial && !extend(&pass, error)))
        return false;
    table->rows = (double)table->sample.offered;
    return true;
}
