#include "nest/audit.h"

#include "model/value_text.h"

typedef struct {
    const TvJob *job;
    TvStep *step;
} Audit;

static bool fail_misfit(const TvNode *node, const TvField *field, const TvValue *row,
                        GError **error)
{
    g_autofree char *key = tv_row_describe(node, row);
    g_autofree char *value = tv_values_describe(&row[field->slot], 1);
    tv_fail(error, TV_ERROR_INPUT, "%s.%s is of type %s, but holds %s in the row with %s",
            node->table->name, node->rows->columns[field->column].name,
            tv_kind_name(field->type.kind), value, key);
    return tv_error_hint(error, "correct the value, or set \"misfits\" to \"keep\" or \"null\"");
}

static bool audit_cell(const Audit *audit, TvCell *cell, const TvBatch *batch, GError **error)
{
    const TvField *field = cell->field;
    unsigned fitting =
        field->type.kind == TV_NULL ? UINT_MAX : 1U << field->type.kind | 1U << TV_NULL;
    const TvValue *value = batch->values + field->slot;
    uint64_t misfits = 0;
    unsigned kinds = 0;
    for (size_t i = 0, width = batch->width, rows = batch->rows; i < rows; i++, value += width) {
        if (G_LIKELY(fitting >> value->kind & 1) ||
            !tv_row_is_kept(audit->step->node, value - field->slot))
            continue;
        if (audit->job->layout->misfits == TV_MISFITS_ERROR)
            return fail_misfit(audit->step->node, field, value - field->slot, error);
        misfits++;
        kinds |= 1U << value->kind;
    }
    if (misfits > 0) {
        cell->misfits += misfits;
        cell->misfit_kinds |= kinds;
    }
    return true;
}

static bool audit_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED,
                        unsigned worker G_GNUC_UNUSED, GError **error)
{
    const Audit *audit = data;
    TvStep *step = audit->step;
    uint64_t rejected = 0;
    for (size_t i = 0; step->node->where_slot >= 0 && i < batch->rows; i++)
        rejected += !tv_row_is_kept(step->node, tv_batch_row(batch, i));
    step->read += batch->rows;
    step->rejected += rejected;
    for (unsigned i = 0; i < step->node->field_count; i++)
        if (!audit_cell(audit, &step->cells[i], batch, error))
            return false;
    return true;
}

TvScan *tv_audit_scan(TvScan *scan, const TvJob *job, TvStep *step)
{
    step->read = 0;
    step->rejected = 0;
    for (unsigned i = 0; i < step->node->field_count; i++)
        step->cells[i].misfits = 0;
    return tv_scan_sieve(scan, audit_batch, g_memdup2(&(Audit){job, step}, sizeof(Audit)), g_free);
}

void tv_audit_note_misfits(const TvJob *job)
{
    for (const TvStep *step = job->steps; step < job->steps + job->step_count; step++) {
        for (const TvCell *cell = step->cells; cell < step->cells + step->node->field_count;
             cell++) {
            uint64_t count = cell->misfits;
            if (count == 0)
                continue;
            tv_context_note(
                job->context, "%s.%s: %" G_GUINT64_FORMAT " %s not fit the type %s, and %s %s",
                step->node->table->name, step->node->rows->columns[cell->field->column].name, count,
                count == 1 ? "value does" : "values do", tv_kind_name(cell->field->type.kind),
                count == 1 ? "is" : "are",
                job->layout->misfits == TV_MISFITS_NULL ? "written as null" : "kept as stored");
        }
    }
}

void tv_audit_add_odd_kinds(const TvJob *job, GHashTable *odd_kinds)
{
    for (const TvStep *step = job->steps; step < job->steps + job->step_count; step++) {
        for (unsigned i = 0; i < step->node->field_count; i++) {
            const TvCell *cell = &step->cells[i];
            TvColumn *column = &step->node->rows->columns[cell->field->column];
            unsigned kinds = GPOINTER_TO_UINT(g_hash_table_lookup(odd_kinds, column));
            kinds |= job->layout->misfits == TV_MISFITS_KEEP ? cell->misfit_kinds : 0;
            kinds |= cell->fell_back ? 1U << TV_TEXT : 0;
            g_hash_table_insert(odd_kinds, column, GUINT_TO_POINTER(kinds));
        }
    }
}
