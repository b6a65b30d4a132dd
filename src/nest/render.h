/* Rows to records. */
#pragma once

#include "nest/job.h"

/* Finds each row's group in each child. Children of rows that `where` rejects are marked so. */
bool tv_render_probe(const TvStep *step, const TvBatch *batch, TvBench *bench, GError **error);

/* Appends the record of the batch's row `row` to `bench->records`, after a probe, and returns its
 * offset there. Bytes may be appended to it until the next record starts. */
size_t tv_render_record(const TvJob *job, const TvStep *step, const TvBatch *batch, size_t row,
                        TvBench *bench);

/* Stands in for a made-up `_id` until the root's turn comes. */
#define TV_BLANK_ID "00000000000000000000000000000000"

/* Where the characters of a made-up `_id` lie in a root's own bytes. */
size_t tv_render_hashed_id_offset(TvFormat format);

/* The value to write for a cell, by the policy for misfits. */
static inline const TvValue *tv_cell_value(const TvJob *job, const TvCell *cell, const TvValue *row)
{
    static const TvValue null = {.kind = TV_NULL};
    const TvValue *value = &row[cell->field->slot];
    TvKind kind = cell->field->type.kind;
    return job->layout->misfits == TV_MISFITS_NULL && value->kind != kind && kind != TV_NULL
               ? &null
               : value;
}
