/* From what a person types to a value that its column can hold. */
#pragma once

#include "curate/journal.h"

/* `value` as the column's type, in the journal's arena; it is refused if anything would be lost. */
bool tv_cell_fit(TvJournal *journal, uint32_t cell, TvValue *value, GError **error);
