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
/* Casts what IN, ANY, ALL and set operations compare, so that both sides are of one kind, and
 * trims a char(n) that is taken as text. */
void tv_plan_align(TvPlan *plan);
