/* A bound SELECT, run by a private SQLite over rows that the caller supplies. SQLite joins, groups
 * and sorts; our evaluator computes, so functions mean what they do elsewhere and decimals are
 * exact. One that SQLite must itself compute with, and cannot hold, is refused by name.
 * One thread at a time. */
#pragma once

#include "base/context.h"
#include "sql/plan.h"

typedef struct TvEmbedded TvEmbedded;

/* Writes out what the plan's dialect converts unasked: the kinds that IN, ANY, ALL and set
 * operations compare, and the padding of a char(n). Once for each plan, before it is run here. */
void tv_plan_align(TvPlan *plan);

/* `plan` is aligned, and outlives it. Its tables need only names and columns, and start empty. */
TvEmbedded *tv_embedded_new(const TvPlan *plan, TvContext *context, GError **error);
void tv_embedded_free(TvEmbedded *embedded);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvEmbedded, tv_embedded_free)

/* Fills every table from its own reader, with only the columns that the query uses. */
bool tv_embedded_load(TvEmbedded *embedded, GError **error);
/* Or by hand: the rows have all the columns of `table`, and are ignored if it is not read. */
bool tv_embedded_insert(TvEmbedded *embedded, const TvTable *table, const TvBatch *rows,
                        GError **error);
/* Empties every table, for other rows. */
bool tv_embedded_empty(TvEmbedded *embedded, GError **error);

/* From now on a run fails once it has taken this many million of SQLite's steps. */
void tv_embedded_limit(TvEmbedded *embedded, unsigned millions);

/* The rows, as the plan's outputs. The statement is prepared only once, so this is cheap to call
 * again. Free the stream before any other call. */
TvStream *tv_embedded_run(TvEmbedded *embedded);
