#include "nest/job.h"

#include "format/json_write.h"
#include "model/identity.h"
#include "model/join_codes.h"
#include "model/value_text.h"
#include "nest/root_ids.h"
#include "nest/strays.h"

#include <stdlib.h>

#define LEAST_INDIVISIBLE_MEMORY ((size_t)32 << 20)
enum { MOST_DESCRIBED_VALUES = 3 };

static TvLabel make_label(TvFormat format, const char *name, bool first)
{
    TvBuffer bytes = {0};
    if (format == TV_FORMAT_BSON) {
        tv_buffer_append_byte(&bytes, 0);
        tv_buffer_append(&bytes, name, strlen(name) + 1);
    } else {
        tv_buffer_append_text(&bytes, first ? "" : ",");
        tv_json_append_string(&bytes, name, strlen(name));
        tv_buffer_append_byte(&bytes, ':');
    }
    return (TvLabel){bytes.data, bytes.length};
}

static TvCell *make_cells(TvFormat format, const TvField *fields, unsigned count, bool first,
                          size_t *room)
{
    TvCell *cells = g_new0(TvCell, count);
    for (unsigned i = 0; i < count; i++) {
        cells[i] =
            (TvCell){.field = &fields[i], .slot = fields[i].slot, .kind = fields[i].type.kind};
        cells[i].label =
            make_label(format, fields[i].name, (first && i == 0) || format == TV_FORMAT_COLUMNS);
        if (fields[i].micros_name != NULL)
            cells[i].micros_label = make_label(format, fields[i].micros_name, false);
        *room += cells[i].label.length + TV_SCALAR_TEXT_SIZE;
    }
    return cells;
}

static void free_cells(TvCell *cells, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        g_free(cells[i].label.bytes);
        g_free(cells[i].micros_label.bytes);
    }
    g_free(cells);
}

static bool is_same_throughout_an_array(const TvNode *node, unsigned slot)
{
    const TvJoinSide *side = &node->own_side;
    for (unsigned i = 0; i < side->slots.count; i++)
        if (side->slots.at[i] == slot && side->convert_to[i] == TV_NULL)
            return true;
    return false;
}

/* Leaves out the link's columns at the start, and whatever follows a key. */
static TvSorting shortest_sorting(const TvNode *node)
{
    if (!node->is_array)
        return tv_whole_sorting(node);
    const TvOrdering *first = node->order;
    const TvOrdering *end = node->order + node->order_count;
    while (first < end && is_same_throughout_an_array(node, first->slot))
        first++;
    g_auto(TvColumns) columns =
        tv_columns_copy(node->own_side.columns.at, node->own_side.columns.count);
    for (const TvOrdering *term = first; term < end; term++) {
        unsigned column = node->reads.columns[term->slot].column;
        tv_columns_add(&columns, column);
        if (!tv_table_is_unique(node->table, columns))
            continue;
        return (TvSorting){first, (unsigned)(term + 1 - first),
                           .is_one_integer = term == first && !term->descending &&
                                             !tv_node_sorts_by_far_row(node) &&
                                             node->rows->columns[column].type.kind == TV_INTEGER};
    }
    return (TvSorting){first, (unsigned)(end - first), .is_whole = true};
}

static void prepare_step(TvJob *job, TvStep *step, const TvNode *node)
{
    TvFormat format = job->layout->format;
    const TvNode *parent = node->parent;
    step->node = node;
    step->child_count = node->children->len;
    step->children = g_new(TvStep *, step->child_count);
    for (unsigned i = 0; i < step->child_count; i++)
        step->children[i] = &job->steps[((const TvNode *)node->children->pdata[i])->number];
    step->cells = make_cells(format, node->fields, node->field_count, parent != NULL, &step->room);
    step->key_cells = make_cells(format, node->key, node->key_count, true, &step->room);
    step->sorting = shortest_sorting(node);
    step->arenas = g_new0(TvArena, job->context->threads);
    step->level = 1;
    if (node->shape == TV_SHAPE_DOCUMENT)
        step->frame = parent == NULL && format != TV_FORMAT_BSON ? strlen("}\n") : 1;

    bool first =
        parent && parent->parent && parent->field_count == 0 && parent->children->pdata[0] == node;
    if (format == TV_FORMAT_COLUMNS)
        step->label = make_label(format, node->name, false);
    else
        step->label = make_label(format, parent ? node->name : "_id", first || parent == NULL);
    step->room += step->label.length;
    if (parent == NULL && tv_id_is_bare(node)) {
        g_free(step->key_cells->label.bytes);
        step->key_cells->label = make_label(format, "_id", true);
    }
    if (parent == NULL)
        return;
    TvStep *above = &job->steps[parent->number];
    step->level = above->level + node->is_array + (node->shape == TV_SHAPE_DOCUMENT);
    if (parent->shape == TV_SHAPE_DOCUMENT)
        above->frame += step->label.length;
}

TvJob *tv_job_new(const TvLayout *layout, const TvCollection *collection, TvSink *sink,
                  TvContext *context)
{
    TvJob *job = g_new(TvJob, 1);
    *job = (TvJob){.layout = layout,
                   .collection = collection,
                   .context = context,
                   .sink = sink,

                   .step_count = collection->nodes->len};
    job->steps = g_new0(TvStep, job->step_count);
    for (unsigned i = 0; i < job->step_count; i++)
        prepare_step(job, &job->steps[i], collection->nodes->pdata[i]);
    job->benches = g_aligned_alloc0(context->threads, sizeof(TvBench), _Alignof(TvBench));
    for (unsigned i = 0; i < context->threads; i++) {
        job->benches[i].holes = g_new0(TvBuffer, job->step_count);
        job->benches[i].numbers = g_new(uint32_t, (size_t)job->step_count * TV_BATCH_ROWS);
    }
    return job;
}

void tv_step_unload(TvStep *step, unsigned threads)
{
    tv_groups_clear(&step->index);
    for (unsigned i = 0; i < threads; i++)
        tv_arena_clear(&step->arenas[i]);
}

void tv_job_unload(TvJob *job)
{
    for (unsigned i = 0; i < job->step_count; i++)
        tv_step_unload(&job->steps[i], job->context->threads);
    for (unsigned i = 0; i < job->context->threads; i++)
        tv_buffer_release(&job->benches[i].records);
    job->held = 0;
}

static void clear_bench(TvBench *bench, unsigned steps)
{
    for (unsigned i = 0; i < steps; i++)
        tv_buffer_clear(&bench->holes[i]);
    tv_buffer_clear(&bench->key);
    tv_buffer_clear(&bench->records);
    tv_outbox_clear(&bench->outbox);
    tv_buffer_clear(&bench->members);
    tv_key_table_clear(&bench->seen);
    g_free(bench->holes);
    g_free(bench->numbers);
}

void tv_job_free(TvJob *job)
{
    tv_job_unload(job);
    g_clear_pointer(&job->ids, tv_root_ids_free);
    g_clear_pointer(&job->strays, tv_strays_free);
    for (TvStep *step = job->steps; step < job->steps + job->step_count; step++) {
        free_cells(step->cells, step->node->field_count);
        free_cells(step->key_cells, step->node->key_count);
        g_free(step->label.bytes);
        g_free(step->children);
        g_free(step->arenas);
    }
    for (unsigned i = 0; i < job->context->threads; i++)
        clear_bench(&job->benches[i], job->step_count);
    g_aligned_free(job->benches);

    g_free(job->steps);
    g_free(job);
}

bool tv_job_begin(TvJob *job, GError **error)
{
    job->begun = job->begun || job->sink->begin(job->sink, job->collection, error);
    return job->begun;
}

size_t tv_job_indivisible_memory(const TvJob *job)
{
    return MAX(job->context->memory / 2, LEAST_INDIVISIBLE_MEMORY);
}

const TvCode *tv_join_codes(const TvJoinSide *side, const TvBatch *batch, TvBench *bench)
{
    tv_batch_join_codes(batch, side, &bench->key, bench->codes);
    return bench->codes;
}

char *tv_row_describe(const TvNode *node, const TvValue *row)
{
    GString *text = g_string_new(NULL);
    unsigned shown = 0;
    for (unsigned slot = 0; slot < node->reads.count; slot++) {
        const TvScanColumn *read = &node->reads.columns[slot];
        bool in_key = tv_columns_contain(node->table->key, read->column);
        if (read->compare_as != NULL ||
            (node->table->key.count > 0 ? !in_key : shown >= MOST_DESCRIBED_VALUES))
            continue;
        g_autofree char *value = tv_values_describe(&row[slot], 1);
        g_string_append_printf(text, "%s%s = %s", shown++ > 0 ? ", " : "",
                               node->rows->columns[read->column].name, value);
    }
    return g_string_free(shown > 0 ? text : g_string_append(text, "an excluded key"), FALSE);
}

bool tv_refute_key(const TvNode *node, GError **error)
{
    __atomic_store_n(&node->table->key_refuted, true, __ATOMIC_RELAXED);
    return tv_fail(error, TV_ERROR_RESTART, "the key of \"%s\" repeats or is NULL",
                   node->table->name);
}
