/* MySQL's quotients and averages, which are computed with more places than they show. */
#pragma once

#include "cluster/census.h"
#include "sql/plan.h"

/* Rewrites a select so that the evaluator keeps those places just where the source does. */
void tv_quotients_rewrite(TvPlan *plan, const TvCensus *census);
