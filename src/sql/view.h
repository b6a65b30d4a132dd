/* The SELECT behind a view. */
#pragma once

#include "model/source.h"
#include "sql/workload.h"

/* `definition` stays NULL where the source does not tell. The caller frees it. */
bool tv_view_read_definition(const TvTable *view, char **definition, GError **error);

/* Whether a schema stores the view's rows. */
typedef bool (*TvViewIsStored)(const TvTable *view, const void *data);

/* Binds the query anew, with each other view that it reads replaced by its SELECT. Where one cannot
 * be read, the query is left with a `problem`; `error` is only for a source that fails. */
bool tv_query_expand_views(TvQuery *query, const TvCatalog *catalog, TvViewIsStored is_stored,
                           const void *data, GError **error);
