/* Narrows the tables that a name could refer to, so that not every pair of tables is compared.
 * Each result is an array of positions among the namings, in order, which the caller frees. It
 * holds all the tables that fit, and perhaps some others. */
#pragma once

#include "profile/naming.h"

typedef struct TvNameIndex TvNameIndex;

/* `namings` are TvNaming *. */
TvNameIndex *tv_name_index_new(const GPtrArray *namings);
void tv_name_index_free(TvNameIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvNameIndex, tv_name_index_free)
void tv_name_index_add_key(TvNameIndex *index, unsigned table, TvColumns key);

/* `own`, the tables that its column is named after, and those whose key has the column's stem. */
GArray *tv_name_index_targets(const TvNameIndex *index, unsigned own, const TvName *column);
/* The tables whose key of several columns `table` may repeat. */
GArray *tv_name_index_composites(const TvNameIndex *index, const TvTable *table);
/* Whether a table besides `own` has a column of that name. */
bool tv_name_index_is_elsewhere(const TvNameIndex *index, const TvTable *own, const char *column);
