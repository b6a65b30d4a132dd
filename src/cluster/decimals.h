/* SQLite keeps a decimal as a float. These functions add, multiply and sum the decimals that the
 * floats stand for, so that a result has no stray digits and does not depend on the layout. */
#pragma once

#include "connect/database.h"
#include "sql/plan.h"

/* `database` is a SQLite one. */
bool tv_decimals_define(TvDatabase *database, GError **error);
/* The name of the function that stands in for `expr`'s, or NULL where SQLite's own will do. */
const char *tv_decimals_function(const TvExpr *expr);
