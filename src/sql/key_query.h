/* Asking a table's own database for the rows with some keys, in place of a scan. */
#pragma once

#include "model/source.h"

/* The `request`'s columns of the rows whose `column` is one of `keys`, which are at least one.
 * A collation may add others. `result` stays empty where only a scan is sure to give the right
 * values. As worker 0. */
bool tv_table_query_keys(const TvTable *table, const TvScanRequest *request, unsigned column,
                         const TvValue *keys, size_t count, TvResult *result, GError **error);
