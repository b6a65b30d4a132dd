/* Types that the user sets, over any driver. */
#pragma once

#include "model/catalog.h"

/* From now on the column's values are converted to `type`. One that would lose anything stays as
 * it is, and so is a misfit. */
void tv_table_retype(TvTable *table, unsigned column, TvType type);
/* The same for a stream, which it takes over. TV_NULL leaves a column alone. */
TvStream *tv_stream_retype(TvStream *rows, const TvType *types, size_t width);
/* `tv_value_convert` in place, which also checks text to make it JSON. */
bool tv_value_retype(TvValue *value, TvKind kind, TvArena *arena);
