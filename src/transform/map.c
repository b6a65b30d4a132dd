/* The map step: one row to one. Every column is computed whichever are requested, so the same rows
 * fail for every reader. */
#include "transform/stage.h"

/* How one column of the result is made. */
typedef struct {
    TvFormula *formula;
    int slot; /* in the input's rows; -1 for the result of a formula or a function */
    TvType cast;
    unsigned ready; /* a bit for each kind of value that needs no look */
} Cell;

typedef struct {
    TvUserFunction *function;
    TvColumns slots;
    unsigned first_output;
} Call;

typedef struct {
    TvStage stage;
    const TvTable *table;
    TvColumns reads;
    GArray *cells;
    GArray *calls;
    GPtrArray *plans;
} Map;

typedef struct {
    TvScan scan;
    const Map *map;
    TvScan *rows;
    GAsyncQueue *idle; /* TvValue *: batches, kept because fresh memory is slow to touch */
} Scan;

typedef struct {
    TvFlow flow;
    const Scan *scan;
    TvStream *rows;
    unsigned worker;
    TvValue *values;
    TvArena arena;
    bool is_broken;
    TvFolder *folders[];
} Stream;

/* For a value of the cast's own kind, the usual ways in which it already fits. */
static inline bool fits(const TvValue *value, TvType cast)
{
    if (cast.kind == TV_INTEGER)
        return value->integer == (int32_t)value->integer;
    return value->length > cast.scale && value->length <= cast.precision &&
           (cast.scale > 0 ? value->bytes[value->length - cast.scale - 1] == '.'
                           : memchr(value->bytes, '.', value->length) == NULL);
}

/* These two return the column that failed, or -1. */
static int run_cells(Stream *stream, const TvValue *in, TvValue *out, GError **error)
{
    const GArray *cells = stream->scan->map->cells;
    const Cell *cell = &g_array_index(cells, Cell, 0);
    for (unsigned i = 0, count = cells->len; i < count; i++, cell++, out++) {
        if (cell->slot >= 0)
            *out = in[cell->slot];
        else if (cell->formula && !tv_formula_eval(cell->formula, in, &stream->arena, out, error))
            return (int)i;
        if (G_LIKELY(cell->ready >> out->kind & 1) ||
            (out->kind == cell->cast.kind && fits(out, cell->cast)))
            continue;
        if (!tv_cast_exactly(out, cell->cast, &stream->arena, error))
            return (int)i;
    }
    return -1;
}

static int run_calls(Stream *stream, const TvValue *in, TvValue *out, GError **error)
{
    const GArray *calls = stream->scan->map->calls;
    for (unsigned i = 0; i < calls->len; i++) {
        const Call *call = &g_array_index(calls, Call, i);
        TvFolder *folder = stream->folders[i];
        TvValue *inputs = tv_arena_alloc(&stream->arena, call->slots.count * sizeof *inputs);
        for (unsigned j = 0; j < call->slots.count; j++)
            inputs[j] = in[call->slots.at[j]];
        if (folder->fold(folder, inputs, true, error) &&
            folder->finish(folder, inputs, out + call->first_output, &stream->arena, error))
            continue;
        stream->is_broken = folder->is_broken;
        tv_user_function_blame(call->function, inputs, error);
        return (int)call->first_output;
    }
    return -1;
}

static bool map_batch(Stream *stream, const TvBatch *read, TvBatch *batch, GError **error)
{
    const Map *map = stream->scan->map;
    for (size_t row = 0; row < read->rows; row++) {
        uint64_t place = tv_flow_places(stream->rows)[row];
        TvValue *out = tv_batch_row(batch, batch->rows);
        int failed = run_calls(stream, tv_batch_row(read, row), out, error);
        if (failed < 0)
            failed = run_cells(stream, tv_batch_row(read, row), out, error);
        if (G_LIKELY(failed < 0)) {
            stream->flow.places[batch->rows++] = place;
            continue;
        }
        const char *field = map->table->columns[failed].name;
        if (stream->is_broken || !tv_stage_reject(&map->stage, place, field, error)) {
            g_clear_pointer(&stream->rows, tv_stream_free);
            return tv_stage_blame(&map->stage, place, field, stream->worker, error);
        }
    }
    return true;
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    TvBatch read = {0};
    *batch = (TvBatch){stream->values, 0, stream->scan->map->cells->len};
    do {
        tv_arena_reset(&stream->arena);
        if (!tv_stream_next(stream->rows, &read, error) || !map_batch(stream, &read, batch, error))
            return false;
    } while (read.rows > 0 && batch->rows == 0);
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    for (unsigned i = 0; i < stream->scan->map->calls->len && stream->folders[i] != NULL; i++)
        stream->folders[i]->free(stream->folders[i]);
    g_clear_pointer(&stream->rows, tv_stream_free);
    g_async_queue_push(stream->scan->idle, stream->values);
    tv_arena_clear(&stream->arena);
    g_free(stream);
}

/* Each part has fresh functions, so nothing that they keep depends on which thread ran what. */
static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    const Map *map = scan->map;
    Stream *stream = g_malloc0(sizeof *stream + map->calls->len * sizeof(TvFolder *));
    *stream = (Stream){{{stream_next, stream_free}},
                       scan,
                       .worker = worker,
                       .values = g_async_queue_try_pop(scan->idle)};
    g_autoptr(TvStream) opened = &stream->flow.stream;
    if (stream->values == NULL)
        stream->values = g_new(TvValue, (size_t)TV_BATCH_ROWS * map->cells->len);
    for (unsigned i = 0; i < map->calls->len; i++) {
        const TvUserFunction *function = g_array_index(map->calls, Call, i).function;
        stream->folders[i] = function->start(function, error);
        if (stream->folders[i] == NULL)
            return NULL;
    }
    stream->rows = scan->rows->open(scan->rows, part, worker, error);
    return stream->rows != NULL ? g_steal_pointer(&opened) : NULL;
}

static void scan_free(TvScan *base)
{
    tv_scan_free(((Scan *)base)->rows);
    g_async_queue_unref(((Scan *)base)->idle);
    g_free(base);
}

static TvScan *scan_map(const TvTable *table, void *state, const TvScanRequest *request,
                        GError **error)
{
    const Map *map = state;
    TvScan *rows = tv_scan_columns(map->stage.input, map->reads, error);
    if (rows == NULL)
        return NULL;
    Scan scan = {{rows->parts, scan_open, scan_free}, map, rows, g_async_queue_new_full(g_free)};
    return tv_flows_project(g_memdup2(&scan, sizeof scan), table->column_count, request);
}

static void clear_cell(void *cell)
{
    g_clear_pointer(&((Cell *)cell)->formula, tv_formula_free);
}

static void clear_call(void *call)
{
    tv_user_function_free(((Call *)call)->function);
    tv_columns_clear(&((Call *)call)->slots);
}

static void free_map(void *state)
{
    Map *map = state;
    g_array_unref(map->cells);
    g_array_unref(map->calls);
    g_ptr_array_unref(map->plans);
    tv_columns_clear(&map->reads);
    g_free(map);
}

TvTable *tv_map_new(const TvStage *stage)
{
    TvTable *table = tv_table_new(stage->chain->transform->name.text);
    table->estimated_rows = stage->input->estimated_rows;
    table->estimated_bytes = stage->input->estimated_bytes;
    Map *map = g_new(Map, 1);
    *map = (Map){*stage, table, .cells = g_array_new(FALSE, FALSE, sizeof(Cell)),
                 .calls = g_array_new(FALSE, FALSE, sizeof(Call)),
                 .plans = g_ptr_array_new_with_free_func((GDestroyNotify)tv_plan_free)};
    g_array_set_clear_func(map->cells, clear_cell);
    g_array_set_clear_func(map->calls, clear_call);
    table->reader = (TvReader){scan_map, map, free_map};
    return table;
}

static unsigned add_read(TvColumns *reads, unsigned column)
{
    for (unsigned i = 0; i < reads->count; i++)
        if (reads->at[i] == column)
            return i;
    tv_columns_add(reads, column);
    return reads->count - 1;
}

static int slot_of(const TvExpr *expr, void *reads)
{
    return expr->kind == TV_EXPR_COLUMN ? (int)add_read(reads, expr->column) : -1;
}

TvFormula *tv_formula_reading(const TvExpr *expr, TvColumns *reads, GError **error)
{
    return tv_formula_compile(expr, slot_of, reads, error);
}

static void add_cell(TvTable *table, const char *name, Cell cell, TvType own_type)
{
    TvType cast = cell.cast;
    bool is_bounded = cast.narrow || cast.precision > 0;
    cell.ready = cast.kind == TV_NULL ? ~0U : 1U << TV_NULL | (is_bounded ? 0 : 1U << cast.kind);
    g_array_append_val(((Map *)table->reader.state)->cells, cell);
    tv_table_add_column(table, name, cast.kind == TV_NULL ? own_type : cast);
}

void tv_map_add_column(TvTable *map, const char *name, unsigned column, TvType cast)
{
    Map *state = map->reader.state;
    add_cell(map, name, (Cell){NULL, (int)add_read(&state->reads, column), cast},
             state->stage.input->columns[column].type);
}

bool tv_map_add_expr(TvTable *map, const char *name, const TvExpr *expr, TvType cast,
                     GError **error)
{
    Map *state = map->reader.state;
    if (expr->kind == TV_EXPR_COLUMN) {
        add_cell(map, name, (Cell){NULL, (int)add_read(&state->reads, expr->column), cast},
                 expr->type.kind == TV_TEXT ? (TvType){TV_TEXT} : expr->type);
        return true;
    }
    TvFormula *formula = tv_formula_reading(expr, &state->reads, error);
    if (formula != NULL)
        add_cell(map, name, (Cell){formula, -1, cast}, tv_formula_type(formula));
    return formula != NULL;
}

void tv_map_add_function(TvTable *map, TvUserFunction *function, const TvType *casts)
{
    Map *state = map->reader.state;
    Call call = {function, .first_output = map->column_count};
    for (unsigned i = 0; i < function->columns.count; i++)
        tv_columns_add(&call.slots, add_read(&state->reads, function->columns.at[i]));
    g_array_append_val(state->calls, call);
    for (unsigned i = 0; i < function->mapping->to->len; i++)
        add_cell(map, tv_word_at(function->mapping->to, i).text, (Cell){NULL, -1, casts[i]},
                 (TvType){TV_NULL});
}

void tv_map_keep_plan(TvTable *map, TvPlan *plan)
{
    g_ptr_array_add(((Map *)map->reader.state)->plans, plan);
}
