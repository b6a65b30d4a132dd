/* Predictions, as the JSON that reports and the page are made from. No rows move. */
#pragma once

#include "cluster/program.h"
#include "sql/workload.h"

/* Fills in the queries' parameters. One that cannot be planned loses its plan, and gets a problem.
 * Returns how many keep theirs. */
unsigned tv_forecast_prepare(TvWorkload *workload, const TvSpread *spread, const TvModel *model);

/* "unsupported", for a query with a problem. */
json_t *tv_forecast_refusal(const TvQuery *query);
/* "predicted_seconds", "simple_seconds" and "supersteps". */
json_t *tv_forecast_program(const TvProgram *program, const TvModel *model);
/* "layout", "tables", "hot_keys", "queries", their weighted "predicted_seconds" and
 * "simple_seconds", "speed_up" over one database, and the "curve" of it up to 1,000 ranks. */
json_t *tv_forecast(const TvWorkload *workload, const TvSpread *spread, const TvModel *model,
                    unsigned ranks, GError **error);
