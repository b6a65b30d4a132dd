/* Types that the user sets, over any driver. */
#pragma once

#include "model/catalog.h"

/* From now on the column's values are converted to `type`. One that would lose anything stays as
 * it is, and so is a misfit. */
void tv_table_retype(TvTable *table, unsigned column, TvType type);
