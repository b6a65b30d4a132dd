/* Keys in files. One other row can give a column another type, and so make the date 31.01.2024 a
 * text, or the text 2.0 a number. A row is then found again by how its file writes the key. */
#pragma once

#include "curate/journal.h"

/* Adds reads (TvScanColumn) of the key as it is written, and gives their slots: none where the
 * table is in no file. */
TvColumns tv_reads_add_written(GArray *reads, const TvLoggedTable *table);
/* Whether a file may write the table's key in several ways. Integers have few, and are left out. */
bool tv_key_has_spellings(const TvLoggedTable *table);
/* So that reading a table that links to this one cannot change the key's types later. */
bool tv_settle_linked_keys(const TvLoggedTable *table, GError **error);

/* Each cell whose row was looked up and not found moves to the row that is written
 * with that key, if there is one. The new cells are looked up. */
bool tv_respell_cells(TvJournal *journal, uint32_t *const *cells, size_t count, TvContext *context,
                      GError **error);
/* The same for the cells of the operations, which must have been looked up. */
bool tv_respell_operations(TvJournal *journal, TvContext *context, GError **error);
