/* What our own steps do of a query before SQLite sees it: filters, hash joins and groups, on all
 * the run's threads. Private to this folder. */
#pragma once

#include "transform/stage.h"

/* Computes those parts now, and rewrites `plan` to read their rows, which `chain` keeps. Where that
 * leaves SQLite nothing to do, `*result` is the query's rows, or at least `most_rows` of them if
 * that is not 0; otherwise NULL.
 *
 * After a failure the plan is of no use. An input error may be only ours: a join that does not fit
 * in memory, or a value that SQLite would have compared by its own rules, or never looked at. */
bool tv_shortcuts_take(TvPlan *plan, TvChain *chain, uint64_t most_rows, const TvTable **result,
                       GError **error);

/* Spares the reading of columns that a derived table shows, but that nothing uses. */
void tv_plan_prune(TvPlan *plan);
/* Part of `tv_plan_align`: pads and trims each char(n) where PostgreSQL does. */
void tv_plan_pad(TvPlan *plan);
/* Whether it compares an untyped column with one of decimals or floats. SQLite then reads text as a
 * number, but only beside the table's own column, so no shortcut may be taken. */
bool tv_plan_needs_affinities(const TvPlan *plan);

static inline bool tv_function_compares(TvFunction function)
{
    return (function >= TV_FN_EQUAL && function <= TV_FN_IS_DISTINCT) || function == TV_FN_IN ||
           function == TV_FN_BETWEEN;
}
