/* A worker renders a part's roots, which gives their documents' sizes. Only taking an offset
 * happens in turn; the long work of copying and writing does not wait for anyone. */
#include "nest/roots.h"

#include "base/text.h"
#include "base/workers.h"
#include "model/identity.h"
#include "nest/columns.h"
#include "nest/expand.h"
#include "nest/render.h"
#include "nest/root_ids.h"

#define LARGEST_SLAB ((size_t)32 << 20)
/* Documents are put together this many bytes at a time, so that their holes stay in the cache. */
#define EXPANDED_AT_ONCE ((size_t)192 << 10)

typedef struct {
    TvJob *job;
    TvScan *scan;
    TvTurns turns;
    size_t most_bytes; /* of a document */
} Roots;

/* Rendered roots that wait to be written. Their records are in the worker's bench. */
typedef struct {
    size_t part;
    unsigned worker;
    bool has_turn;
    bool abandoned;
    TvBuffer records; /* size_t offsets, and TvRecord * once the bench no longer grows */
    TvBuffer hashes;
    uint64_t bytes;
} Slab;

static void clear_slab(Slab *slab)
{
    tv_buffer_clear(&slab->records);
    tv_buffer_clear(&slab->hashes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Slab, clear_slab)

static bool is_for_mongodb(const TvJob *job)
{
    return job->layout->format == TV_FORMAT_BSON || job->layout->format == TV_FORMAT_EJSON;
}

/* The child that takes the most bytes; -1 if the row's own columns take more than its children. */
static int heaviest_child(const TvStep *step, const TvRecord *record)
{
    if (step->child_count == 0 || record->own > record->size / 2)
        return -1;
    unsigned heaviest = 0;
    for (unsigned i = 1; i < step->child_count; i++)
        if (record->children[i].size > record->children[heaviest].size)
            heaviest = i;
    return (int)heaviest;
}

/* Names the array that weighs the most, if it is not the row's own columns that do. */
static void hint_at_heaviest(const TvJob *job, const TvRecord *record, GError **error)
{
    const char *opening = is_for_mongodb(job) ? "" : "raise --memory, or ";
    const TvStep *step = job->steps;
    g_autoptr(GString) path = g_string_new(NULL);
    for (int i; (i = heaviest_child(step, record)) >= 0;) {
        const TvGroup *group = &step->children[i]->index.groups[record->children[i].group];
        if (group->count == 0)
            break;
        step = step->children[i];
        if (step->node->parent->shape != TV_SHAPE_JUNCTION)
            g_string_append_printf(path, "%s%s", path->len > 0 ? "." : "", step->node->name);
        if (step->node->is_array) {
            tv_error_hint(
                error, "%smove the array \"%s\" (%u rows of \"%s\") out to a collection of its own",
                opening, path->str, group->count, step->node->table->name);
            return;
        }
        record = group->record;
    }
    tv_error_hint(error, "%sleave the long column of \"%s\" out with \"exclude\"", opening,
                  step->node->table->name);
}

static bool fail_too_large(const Roots *roots, const TvValue *row, const TvRecord *record,
                           GError **error)
{
    const TvJob *job = roots->job;
    g_autofree char *key = tv_row_describe(job->steps->node, row);
    g_autofree char *size = tv_text_size(record->size);
    g_autofree char *limit = tv_text_size(roots->most_bytes);
    tv_fail(error, TV_ERROR_INPUT, "the document of \"%s\" with %s takes %s%s, and %s %s",
            job->collection->name, key, record->size == TV_SIZE_OVERFLOWED ? "over " : "", size,
            is_for_mongodb(job) ? "MongoDB's limit is" : "under this --memory the limit is", limit);
    hint_at_heaviest(job, record, error);
    return false;
}

static bool render_batch(const Roots *roots, const TvBatch *batch, Slab *slab, GError **error)
{
    const TvJob *job = roots->job;
    const TvStep *root = job->steps;
    TvBench *bench = &job->benches[slab->worker];
    if (!tv_render_probe(root, batch, bench, error) ||
        !tv_root_ids_check(job, batch, slab->worker, error))
        return false;
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        if (!tv_row_is_kept(root->node, row))
            continue;
        if (root->node->key_count == 0)
            *(TvHash128 *)tv_buffer_extend(&slab->hashes, sizeof(TvHash128)) =
                tv_row_hash(root->node, row, &bench->key);
        size_t offset = tv_render_record(job, root, batch, i, bench);
        const TvRecord *record = (const void *)(bench->records.data + offset);
        if (G_UNLIKELY(record->size > roots->most_bytes))
            return fail_too_large(roots, row, record, error);
        if (job->layout->format == TV_FORMAT_COLUMNS &&
            !tv_columns_finish_root(job, row, offset, bench, error))
            return false;
        slab->bytes += ((const TvRecord *)(void *)(bench->records.data + offset))->size;
        tv_buffer_append(&slab->records, &offset, sizeof offset);
    }
    return true;
}

static bool write_documents(TvJob *job, const TvRecord *const *records, size_t count,
                            uint64_t offset, unsigned worker, GError **error)
{
    TvBench *bench = &job->benches[worker];
    for (size_t done = 0; done < count;) {
        size_t first = done;
        TvBuffer *out = tv_outbox_buffer(&bench->outbox);
        out->length = 0;
        while (done < count &&
               (done == first || out->length + records[done]->size <= job->sink->chunk_size)) {
            size_t room = MIN(EXPANDED_AT_ONCE, job->sink->chunk_size - out->length);
            size_t size = records[done]->size;
            size_t end = done + 1;
            for (; end < count && size + records[end]->size <= room; end++)
                size += records[end]->size;
            tv_expand(job, records + done, end - done, tv_buffer_extend(out, size), bench);
            done = end;
        }
        TvChunk chunk = {out->data, out->length, done - first, offset};
        offset += chunk.size;
        if (!tv_context_check(job->context, error) ||
            !tv_outbox_send(&bench->outbox, chunk, job->sink, &job->writing, worker, error))
            return false;
    }
    return true;
}

static bool write_slab(Roots *roots, Slab *slab, bool ends_part, GError **error)
{
    TvJob *job = roots->job;
    TvBench *bench = &job->benches[slab->worker];
    size_t count = slab->records.length / sizeof(size_t);
    TvRecord **records = (void *)slab->records.data;
    for (size_t i = 0; i < count; i++) {
        size_t offset = 0;
        memcpy(&offset, &records[i], sizeof offset);
        records[i] = (void *)(bench->records.data + offset);
    }
    slab->abandoned = !slab->has_turn && !tv_turns_wait(&roots->turns, slab->part);
    if (slab->abandoned)
        return true;
    slab->has_turn = true;
    if (count > 0 && !tv_job_begin(job, error))
        return false;
    if (slab->hashes.length > 0)
        tv_root_ids_assign(job, (const void *)slab->hashes.data, records, count);
    uint64_t offset = job->bytes;
    job->bytes += slab->bytes;
    job->documents += count;
    if (ends_part)
        tv_turns_pass(&roots->turns);

    bool written =
        write_documents(job, (const TvRecord *const *)records, count, offset, slab->worker, error);
    slab->bytes = slab->records.length = slab->hashes.length = bench->records.length = 0;
    return written;
}

static bool write_part(Roots *roots, size_t part, unsigned worker, GError **error)
{
    TvContext *context = roots->job->context;
    TvBench *bench = &roots->job->benches[worker];
    size_t slab_size = MIN(LARGEST_SLAB, context->memory / 16 / context->threads);
    g_autoptr(TvStream) stream = roots->scan->open(roots->scan, part, worker, error);
    if (stream == NULL)
        return false;
    g_auto(Slab) slab = {.part = part, .worker = worker};
    bench->records.length = 0;
    while (!slab.abandoned) {
        TvBatch batch = {0};
        if (!tv_context_check(context, error) || !tv_stream_next(stream, &batch, error))
            return false;
        if (batch.rows == 0) {
            g_clear_pointer(&stream, tv_stream_free);
            return write_slab(roots, &slab, true, error);
        }
        tv_progress_add(context, batch.rows);
        /* Only now has the reader let go of its copies of the last batch's values. */
        if (bench->records.length >= slab_size && !write_slab(roots, &slab, false, error))
            return false;
        if (!slab.abandoned && !render_batch(roots, &batch, &slab, error))
            return false;
    }
    return true;
}

static bool run_part(void *data, size_t part, unsigned worker, GError **error)
{
    Roots *roots = data;
    if (write_part(roots, part, worker, error))
        return true;
    tv_turns_abandon(&roots->turns);
    return false;
}

bool tv_write_roots(TvJob *job, TvInputs *inputs, GError **error)
{
    g_autoptr(TvScan) scan = inputs->scan(inputs, job->steps, error);
    if (scan == NULL)
        return false;
    Roots roots = {.job = job, .scan = scan, .most_bytes = TV_MOST_BSON_BYTES};
    /* A line of column families is copied once more than a document is. */
    size_t copies = job->layout->format == TV_FORMAT_COLUMNS ? 2 : 1;
    if (!is_for_mongodb(job))
        roots.most_bytes = MIN(tv_job_indivisible_memory(job) / copies, TV_SIZE_OVERFLOWED - 1);
    bool written = tv_workers_run(job->context, scan->parts, run_part, &roots, error);
    for (unsigned i = 0; written && i < job->context->threads; i++)
        written = tv_outbox_flush(&job->benches[i].outbox, job->sink, i, error);
    return written;
}
