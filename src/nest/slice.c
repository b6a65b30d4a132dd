#include "nest/slice.h"

#include "base/hash.h"
#include "nest/strays.h"

typedef struct {
    uint64_t digest;
    uint64_t documents;
    uint64_t bytes;
} Totals;

#define ODD UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t mix(uint64_t digest, const TvValue *value)
{
    uint64_t word = tv_kind_has_bytes(value->kind) ? tv_hash_bytes(value->bytes, value->length, 0)
                    : value->kind != TV_NULL       ? (uint64_t)value->integer
                                                   : 0;
    digest = ((digest + value->kind) ^ word) * ODD;
    return digest ^ digest >> 32;
}

/* A computed field may be the time of day. */
static bool is_stored(const TvNode *node, size_t slot)
{
    return node->reads.columns[slot].column < node->table->column_count;
}

uint64_t tv_slice_digest(const TvNode *node, const TvValue *row)
{
    uint64_t digest = node->number;
    for (size_t slot = 0; slot < node->reads.count; slot++)
        if (node->rows == node->table || is_stored(node, slot))
            digest = mix(digest, &row[slot]);
    return tv_hash_integer(digest);
}

void tv_root_order_add(TvRootOrder *order, const TvNode *root, const TvValue *row)
{
    uint64_t digest = 0;
    for (size_t slot = 0; slot < root->reads.count; slot++)
        digest = mix(digest, &row[slot]);
    *order = (TvRootOrder){order->digest * ODD + tv_hash_integer(digest), order->rows + 1};
}

bool tv_slice_share_order(const TvSlice *slice, const TvRootOrder *parts, size_t count,
                          bool *is_shared, GError **error)
{
    uint64_t digest = 0;
    for (const TvRootOrder *part = parts; part < parts + count; part++) {
        /* A part's digest is a polynomial in ODD, which moves up by the rows that follow it. */
        for (uint64_t power = ODD, rows = part->rows; rows > 0; power *= power, rows /= 2)
            digest *= rows % 2 == 1 ? power : 1;
        digest += part->digest;
    }
    g_auto(TvBuffer) all = {0};
    tv_buffer_append(&all, &digest, sizeof digest);
    if (!slice->pool(slice->data, &all, error))
        return false;
    *is_shared = memcmp(all.data, all.data + sizeof digest, all.length - sizeof digest) == 0;
    return true;
}

bool tv_slice_owns(const TvSlice *slice, const TvNode *root, const TvValue *row)
{
    uint64_t digest = 0;
    for (const TvField *field = root->fields; field < root->fields + root->field_count; field++)
        if (is_stored(root, field->slot))
            digest = mix(digest, &row[field->slot]);
    return tv_hash_partition(tv_hash_integer(digest), slice->count) == slice->position;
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
