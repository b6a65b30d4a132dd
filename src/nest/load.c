#include "nest/load.h"

#include "model/identity.h"
#include "model/key.h"
#include "nest/render.h"
#include "nest/strays.h"

/* What a row costs besides its record: its entry, its place in a group, and the group. */
enum { INDEX_BYTES_A_ROW = 64 };

/* The domain of the error that stops a scan early; it never leaves this file. */
#define OVERFLOW (g_quark_from_static_string("transvase-overflow"))

typedef struct {
    TvJob *job;
    TvStep *step;
    size_t budget;
    TvEntries **latest;   /* for each part, its batches from last to first */
    TvArena *scratch;     /* for each worker */
    atomic_bool unranked; /* a rank was not the integer that was expected */
} Load;

static TvEntries *new_entries(const Load *load, size_t rows, TvArena *arena)
{
    TvEntries *entries = tv_arena_alloc(arena, sizeof *entries);
    *entries = (TvEntries){.least = INT64_MAX, .greatest = INT64_MIN};
    entries->offsets = tv_arena_alloc(arena, rows * sizeof *entries->offsets);
    entries->sizes = tv_arena_alloc(arena, rows * sizeof *entries->sizes);
    entries->keys = tv_arena_alloc(arena, rows * sizeof *entries->keys);
    if (load->step->node->is_array)
        entries->ranks = tv_arena_alloc(arena, rows * sizeof *entries->ranks);
    return entries;
}

static void add_key(TvEntries *entries, TvCode code, size_t rows, TvArena *arena)
{
    if (G_UNLIKELY(code.high != 0) && entries->highs == NULL)
        entries->highs =
            memset(tv_arena_alloc(arena, rows * sizeof code.high), 0, rows * sizeof code.high);
    if (entries->highs != NULL)
        entries->highs[entries->count] = code.high;
    entries->least = MIN(entries->least, (int64_t)code.low);
    entries->greatest = MAX(entries->greatest, (int64_t)code.low);
    entries->keys[entries->count++] = code.low;
}

/* Appends the sort key to the record where one is needed. */
static uint64_t rank_row(Load *load, const TvValue *row, const uint32_t *far_group,
                         TvBuffer *records)
{
    const TvStep *step = load->step;
    if (step->sorting.is_one_integer) {
        const TvValue *rank = &row[step->sorting.terms->slot];
        if (G_UNLIKELY(rank->kind != TV_INTEGER))
            load->unranked = true;
        return (uint64_t)rank->integer ^ UINT64_C(1) << 63;
    }
    tv_buffer_extend(records, sizeof(uint32_t));
    size_t start = records->length;
    if (tv_node_sorts_by_far_row(step->node)) {
        const TvStep *far = step->children[0];
        uint32_t far_length = 0;
        const char *far_key =
            tv_record_sort_key(far->index.groups[*far_group].record, far->child_count, &far_length);
        tv_buffer_append(records, far_key, far_length);
    }
    tv_order_key(step->sorting.terms, step->sorting.count, row, records);
    uint32_t length = (uint32_t)(records->length - start);
    memcpy(records->data + start - sizeof length, &length, sizeof length);
    return tv_rank_of(records->data + start, length, 0);
}

static bool leads_nowhere(const TvStep *step, const TvBench *bench, size_t row)
{
    return step->node->shape == TV_SHAPE_JUNCTION &&
           step->children[0]->index.groups[bench->numbers[row]].count == 0;
}

static bool load_batch(void *data, TvBatch *batch, size_t part, unsigned worker, GError **error)
{
    Load *load = data;
    TvJob *job = load->job;
    const TvStep *step = load->step;
    TvBench *bench = &job->benches[worker];
    if (!tv_render_probe(step, batch, bench, error))
        return false;
    const TvCode *codes = tv_join_codes(&step->node->own_side, batch, bench);
    TvEntries *entries = new_entries(load, batch->rows, &load->scratch[worker]);
    bench->records.length = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (codes[i].high == TV_CODE_NONE || !tv_row_is_kept(step->node, row))
            continue;
        size_t at = entries->count;
        add_key(entries, codes[i], batch->rows, &load->scratch[worker]);
        if (leads_nowhere(step, bench, i)) {
            entries->offsets[at] = TV_SIZE_OVERFLOWED;
            if (job->strays != NULL && !tv_strays_add_junction(job, step, row, error))
                return false;
            continue;
        }
        size_t offset = tv_render_record(job, step, batch, i, bench);
        if (bench->records.length >= TV_SIZE_OVERFLOWED) {
            g_autofree char *key = tv_row_describe(step->node, row);
            return tv_fail(error, TV_ERROR_INPUT, "the row of \"%s\" with %s takes over 4 GiB",
                           step->node->table->name, key);
        }
        entries->offsets[at] = (uint32_t)offset;
        entries->sizes[at] = ((const TvRecord *)(void *)(bench->records.data + offset))->size;
        if (step->node->is_array)
            entries->ranks[at] = rank_row(load, row, &bench->numbers[i], &bench->records);
        else if (step->node->order_count > 0)
            rank_row(load, row, NULL, &bench->records);
    }
    if (entries->count == 0)
        return true;
    size_t cost = bench->records.length + entries->count * INDEX_BYTES_A_ROW;
    if (atomic_fetch_add(&job->held, cost) + cost > load->budget) {
        g_set_error_literal(error, OVERFLOW, 0, "the rows do not fit in memory");
        return false;
    }
    char *records = tv_arena_alloc(&step->arenas[worker], bench->records.length);
    tv_buffer_drain(&bench->records, records);
    entries->records = records;
    entries->next = load->latest[part];
    load->latest[part] = entries;
    return true;
}

static bool index_rows(Load *load, size_t parts, bool *tied, GError **error)
{
    size_t batches = 0;
    for (size_t part = 0; part < parts; part++)
        for (const TvEntries *entries = load->latest[part]; entries != NULL;
             entries = entries->next)
            batches++;
    g_autofree TvEntries **ordered = g_new(TvEntries *, batches);
    for (size_t part = parts, at = batches; part-- > 0;)
        for (TvEntries *entries = load->latest[part]; entries != NULL; entries = entries->next)
            ordered[--at] = entries;
    TvStep *step = load->step;
    TvGroupsShape shape = {step->node->is_array, !step->sorting.is_one_integer, step->child_count};
    return tv_groups_build(&step->index, ordered, batches, shape, load->job->context, tied, error);
}

static bool load_rows(Load *load, TvInputs *inputs, bool *tied, GError **error)
{
    g_autoptr(TvScan) scan = inputs->scan(inputs, load->step, error);
    if (scan == NULL)
        return false;
    TvContext *context = load->job->context;
    g_autofree TvEntries **latest = g_new0(TvEntries *, scan->parts);
    g_autofree TvArena *scratch = g_new0(TvArena, context->threads);
    load->latest = latest;
    load->scratch = scratch;
    bool loaded = tv_scan_visit(scan, context, load_batch, load, error) &&
                  index_rows(load, scan->parts, tied, error);
    for (unsigned i = 0; i < context->threads; i++)
        tv_arena_clear(&scratch[i]);
    return loaded;
}

static bool load_step(TvJob *job, TvStep *step, TvInputs *inputs, size_t budget, bool *fits,
                      GError **error)
{
    size_t held_before = job->held;
    Load load = {.job = job, .step = step, .budget = budget};
    bool tied = false;
    g_autoptr(GError) failure = NULL;
    if (!load_rows(&load, inputs, &tied, &failure)) {
        *fits = failure->domain != OVERFLOW;
        if (*fits)
            g_propagate_error(error, g_steal_pointer(&failure));
        return !*fits;
    }
    if (step->sorting.is_whole || (!tied && !load.unranked))
        return true;
    /* The key did not order the arrays after all, so read the rows again with whole sort keys. */
    step->sorting = tv_whole_sorting(step->node);
    job->held = held_before;
    tv_step_unload(step, job->context->threads);
    return load_step(job, step, inputs, budget, fits, error);
}

bool tv_load_children(TvJob *job, TvInputs *inputs, size_t budget, bool *fits, GError **error)
{
    *fits = true;
    for (unsigned i = job->step_count - 1; i > 0 && *fits; i--)
        if (!load_step(job, &job->steps[i], inputs, budget, fits, error))
            return false;
    return true;
}
