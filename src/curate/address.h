/* From what a person types to rows and cells. Each error offers the nearest right thing. */
#pragma once

#include "curate/corrections.h"

/* A table of a source; views and datasets are refused. */
TvTable *tv_address_table(const TvCorrections *corrections, const char *name, GError **error);
/* The logged table for `table`; 0 on failure. Its rows are told apart as the log already does, or
 * by its key, its match's `by`, a column "id", or the columns that `key` (perhaps NULL) names. */
uint32_t tv_address_logged_table(TvCorrections *corrections, TvTable *table, const char *key,
                                 GError **error);

/* The row that a KEY names by its imported key, whether or not it exists; 0 on failure. A key that
 * names other columns is looked for at once, if `may_search`. */
uint32_t tv_address_row(TvCorrections *corrections, TvTable *table, const char *text,
                        bool may_search, GError **error);
/* Refreshes the corrections. A cell whose key was typed as its file writes it moves to that row. */
bool tv_address_look_up(TvCorrections *corrections, uint32_t *const *cells, size_t count,
                        GError **error);
/* After that, with the whole log read: each cell whose row is missing moves to the one row that was
 * corrected to its key, if any. It spares `tv_address_confirm` a search for each. */
bool tv_address_follow_keys(TvCorrections *corrections, uint32_t *const *cells, size_t count,
                            GError **error);
/* Then: makes sure that the corrected table has the row. Where it has a row that was
 * corrected to this key instead, `cell` moves there, and the corrections are refreshed. */
bool tv_address_confirm(TvCorrections *corrections, uint32_t *cell, GError **error);
/* The one row whose corrected `columns` hold `values`; 0 on failure. */
uint32_t tv_address_search(TvCorrections *corrections, uint32_t table, TvColumns columns,
                           const TvValue *values, GError **error);

/* Splits "COLUMN=VALUE"; -1 on failure. */
int tv_address_assignment(const TvTable *table, const char *text, const char **value,
                          GError **error);

/* The KEY that names a row of `table` again. The caller frees it, and the next. */
char *tv_address_key_text(const TvLoggedTable *table, TvValue key);
/* "shop.book 12 title" */
char *tv_address_cell_text(const TvJournal *journal, uint32_t cell);
