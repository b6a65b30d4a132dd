/* The values that a "-- params:" line gives. Private to this folder. */
#pragma once

#include "sql/plan.h"

/* `text` is constants with commas between them, each perhaps after "name =". The result is an
 * array of TvValue in the order of the plan's parameters, with their bytes in `arena`. */
GArray *tv_parameters_read(const char *text, const TvPlan *plan, const TvCatalog *catalog,
                           TvArena *arena, GError **error);
