#include "nest/slice.h"

#include "model/packed_row.h"
#include "nest/strays.h"

typedef struct {
    uint64_t digest;
    uint64_t documents;
    uint64_t bytes;
} Totals;

/* A computed field is left out, since it may be the time of day. */
uint64_t tv_slice_digest(const TvNode *node, const TvValue *row, uint64_t seed, TvBuffer *scratch)
{
    scratch->length = 0;
    if (node->rows == node->table)
        tv_row_pack(scratch, row, node->reads.count);
    for (size_t slot = 0; node->rows != node->table && slot < node->reads.count; slot++)
        if (node->reads.columns[slot].column < node->table->column_count)
            tv_row_pack(scratch, &row[slot], 1);
    return tv_hash_bytes(scratch->data, scratch->length, seed);
}

static bool add_totals(TvJob *job, const TvSlice *slice, uint64_t digest, GError **error)
{
    g_auto(TvBuffer) bytes = {0};
    tv_buffer_append(&bytes, &(Totals){digest, job->documents, job->bytes}, sizeof(Totals));
    if (!slice->pool(slice->data, &bytes, error))
        return false;
    const Totals *all = (const void *)bytes.data;
    job->documents = job->bytes = 0;
    for (unsigned i = 0; i < slice->count; i++) {
        if (all[i].digest != digest) {
            tv_fail(error, TV_ERROR_SYSTEM, "the ranks read different rows for \"%s\"",
                    job->collection->name);
            return tv_error_hint(error, "the source changed as they started, and cannot share a "
                                        "snapshot: pause its writers, or migrate without -n");
        }
        job->documents += all[i].documents;
        job->bytes += all[i].bytes;
    }
    return true;
}

static bool share_fall_backs(const TvStep *step, const TvSlice *slice, GError **error)
{
    g_auto(TvBuffer) bytes = {0};
    unsigned count = step->node->field_count;
    for (unsigned i = 0; i < count; i++)
        tv_buffer_append_byte(&bytes, (char)step->cells[i].fell_back);
    if (!slice->pool(slice->data, &bytes, error))
        return false;
    for (size_t i = 0; count > 0 && i < bytes.length; i++)
        if (bytes.data[i] != 0)
            step->cells[i % count].fell_back = true;
    return true;
}

bool tv_slice_finish(TvJob *job, uint64_t digest, GError **error)
{
    const TvSlice *slice = job->sink->slice;
    for (const TvStep *step = job->steps; step < job->steps + job->step_count; step++)
        if (!share_fall_backs(step, slice, error) ||
            (step->node->shape == TV_SHAPE_JUNCTION && !tv_strays_pool(job, step, slice, error)))
            return false;
    return add_totals(job, slice, digest, error);
}
