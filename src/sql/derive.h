/* A tree's `fields` and `where`, as further columns of its table. */
#pragma once

#include "model/layout.h"

/* A TvDerive. The result has the columns of `table`, one for each of `fields`, and a boolean one if
 * there is a `where`. Expressions see only the columns of `table`, which must outlive the result.
 * On a row that `where` does not keep, the fields are NULL. */
TvTable *tv_derive_table(TvTable *table, const TvTree *tree, GError **error);
