/* The filter step. Its input is scanned for what the condition reads, then what was requested. */
#include "transform/stage.h"

typedef struct {
    TvStage stage;
    TvPlan *plan;
    TvFormula *condition;
    TvColumns reads;
} Filter;

typedef struct {
    TvScan scan;
    const Filter *filter;
    TvScan *rows;
} Scan;

typedef struct {
    TvFlow flow;
    const Filter *filter;
    TvStream *rows;
    unsigned worker;
    TvArena arena;
} Stream;

/* The rows that stay move to the front of the batch that was read. */
static bool sift(Stream *stream, const TvBatch *read, TvBatch *kept, GError **error)
{
    const Filter *filter = stream->filter;
    *kept = (TvBatch){read->values, 0, read->width - filter->reads.count};
    tv_arena_reset(&stream->arena);
    for (size_t row = 0; row < read->rows; row++) {
        uint64_t place = tv_flow_places(stream->rows)[row];
        const TvValue *values = tv_batch_row(read, row);
        TvValue truth = tv_null();
        if (!tv_formula_test(filter->condition, values, &stream->arena, &truth, error) &&
            !tv_stage_reject(&filter->stage, place, NULL, error)) {
            g_clear_pointer(&stream->rows, tv_stream_free);
            return tv_stage_blame(&filter->stage, place, NULL, stream->worker, error);
        }
        if (!tv_value_is_true(truth))
            continue;
        stream->flow.places[kept->rows] = place;
        memmove(tv_batch_row(kept, kept->rows++), values + filter->reads.count,
                kept->width * sizeof *values);
    }
    return true;
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    TvBatch read = {0};
    batch->rows = 0;
    do {
        if (!tv_context_check(stream->filter->stage.chain->context, error) ||
            !tv_stream_next(stream->rows, &read, error) ||
            (read.rows > 0 && !sift(stream, &read, batch, error)))
            return false;
    } while (read.rows > 0 && batch->rows == 0);
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    g_clear_pointer(&stream->rows, tv_stream_free);
    tv_arena_clear(&stream->arena);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream stream = {{{stream_next, stream_free}},
                     scan->filter,
                     scan->rows->open(scan->rows, part, worker, error),
                     worker};
    return stream.rows != NULL ? g_memdup2(&stream, sizeof stream) : NULL;
}

static void scan_free(TvScan *base)
{
    tv_scan_free(((Scan *)base)->rows);
    g_free(base);
}

static TvScan *scan_filter(const TvTable *table G_GNUC_UNUSED, void *state,
                           const TvScanRequest *request, GError **error)
{
    const Filter *filter = state;
    g_auto(TvColumns) columns = tv_columns_copy(filter->reads.at, filter->reads.count);
    for (size_t i = 0; i < request->count; i++)
        tv_columns_add(&columns, request->columns[i].column);
    TvScan *rows = tv_scan_columns(filter->stage.input, columns, error);
    return rows
               ? g_memdup2(&(Scan){{rows->parts, scan_open, scan_free}, filter, rows}, sizeof(Scan))
               : NULL;
}

static void free_filter(void *state)
{
    Filter *filter = state;
    g_clear_pointer(&filter->condition, tv_formula_free);
    g_clear_pointer(&filter->plan, tv_plan_free);
    tv_columns_clear(&filter->reads);
    g_free(filter);
}

TvTable *tv_filter_by(const TvStage *stage, const TvExpr *condition, GError **error)
{
    g_autoptr(TvTable) table = tv_shape_copy(stage->input);
    Filter *filter = g_memdup2(&(Filter){*stage}, sizeof(Filter));
    table->reader = (TvReader){scan_filter, filter, free_filter};
    filter->condition = tv_formula_reading(condition, &filter->reads, error);
    if (filter->condition == NULL || !tv_formula_check_condition(filter->condition, error))
        return NULL;
    return g_steal_pointer(&table);
}

TvTable *tv_filter_new(const TvStage *stage, GError **error)
{
    TvWord text = stage->step->text;
    g_autoptr(TvPlan) plan = tv_plan_new_expression(text.text, text.at, stage->input, error);
    TvTable *table = plan != NULL ? tv_filter_by(stage, plan->expr, error) : NULL;
    if (table != NULL)
        ((Filter *)table->reader.state)->plan = g_steal_pointer(&plan);
    return table;
}
