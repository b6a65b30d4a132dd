/* Parts of the catalog, as reports and manifests give them. */
#pragma once

#include "base/json.h"
#include "model/catalog.h"

json_t *tv_column_names_json(const TvTable *table, TvColumns columns);
/* {"name", "type"} */
json_t *tv_typed_name_json(const char *name, TvType type);
/* That for each column. */
json_t *tv_columns_json(const TvTable *table);
