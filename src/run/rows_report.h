/* Rows as a command's result. */
#pragma once

#include "model/source.h"
#include "run/command.h"

/* Up to `limit` rows: as "columns" and "rows" of `object`, and but for --json as a table. */
bool tv_report_rows(TvReport *report, json_t *object, const TvResult *result, uint64_t limit,
                    const TvCall *call, GError **error);
