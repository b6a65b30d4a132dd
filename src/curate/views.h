/* A view is computed inside its source, which knows nothing of corrections. */
#pragma once

#include "model/source.h"

/* Marks each view that may read one of the `corrected` tables (TvTable *) as overlaid, and makes
 * reading it an error that names both. */
bool tv_views_guard(const TvCatalog *catalog, const GPtrArray *corrected, GError **error);
