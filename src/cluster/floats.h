/* A server's floats on the nodes.
 *
 * A float of 32 bits is held by nodes of another kind as the double with the same shortest digits,
 * which is how it is shown. But the server widens it to meet a double, and 1.1 is
 * then 1.100000023841858. */
#pragma once

#include "cluster/census.h"

/* Rewrites a select, once, to convert its floats as the source would. Where that takes functions
 * that only SQLite nodes can be given, others refuse it. */
bool tv_floats_rewrite(TvPlan *plan, const TvCensus *census, TvDialect nodes, GError **error);
