/* All the rows of a stream or a query, in memory. */
#pragma once

#include "model/source.h"

/* Both append the values of all the rows to `values`, with their bytes in `arena`. */
bool tv_stream_values(TvStream *rows, GArray *values, TvArena *arena, GError **error);
bool tv_query_values(TvSource *source, const char *sql, GArray *values, TvArena *arena,
                     GError **error);
