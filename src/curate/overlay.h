/* A table's corrected rows: the source's stream, with the outcome of the log laid over it. */
#pragma once

#include "curate/resolve.h"

/* From now on the catalog's table gives corrected rows, and promises no more than they keep.
 * False, with nothing changed, where no row differs. Both arguments must outlive every scan. */
bool tv_overlay_install(const TvJournal *journal, const TvOutcome *outcome, uint32_t table);

/* `key` is the row's imported key, spelled. Neither it nor `values` outlives the call. */
typedef void (*TvCorrectedRowVisitor)(void *data, TvValue key, const TvValue *values);

/* Visits the corrected values of `columns` in every row, in order, on this thread. For a table with
 * no overlay installed. The visitor may add rows and cells to the journal. */
bool tv_overlay_visit(const TvJournal *journal, const TvOutcome *outcome, uint32_t table,
                      TvColumns columns, TvCorrectedRowVisitor visit, void *data, GError **error);
