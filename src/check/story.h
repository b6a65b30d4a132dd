/* Histories played once more, and told as JSON. docs/check.md describes the members. */
#pragma once

#include "check/search.h"

/* Drops the given rows that a counterexample can do without. */
void tv_history_trim(TvHistory *history, TvPlayer *player, unsigned property);
/* Whether its load 0 matters: it has rows, or is the only load. */
bool tv_history_has_opening(const TvHistory *history, const TvModel *model);

/* A step for each load: its changes, its tasks and the tables after it. The last one tells what
 * was violated, if anything. */
json_t *tv_history_tell(const TvHistory *history, TvPlayer *player);
/* The one step of a run of every task, over a plain row in each source table. */
json_t *tv_whole_run_tell(TvPlayer *player);
