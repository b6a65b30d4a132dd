/* A view is computed inside its source, which knows nothing of corrections. */
#pragma once

#include "model/source.h"

/* Runs a view's SELECT over the catalog, and keeps the rows. */
typedef TvTable *(*TvViewExpander)(const TvTable *view, const char *select,
                                   const TvCatalog *catalog, GError **error);

/* Marks each view that may read one of the `corrected` tables (TvTable *) as overlaid. It is
 * expanded when it is first read; where it cannot be, the error names it and the table. */
bool tv_views_correct(const TvCatalog *catalog, const GPtrArray *corrected, TvViewExpander expand,
                      GError **error);
