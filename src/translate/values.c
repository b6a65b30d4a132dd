#include "translate/values.h"

bool tv_stream_values(TvStream *rows, GArray *values, TvArena *arena, GError **error)
{
    TvBatch batch = {0};
    do {
        if (!tv_stream_next(rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows * batch.width; i++) {
            TvValue value = tv_value_copy(batch.values[i], arena);
            g_array_append_val(values, value);
        }
    } while (batch.rows > 0);
    return true;
}

bool tv_query_values(TvSource *source, const char *sql, GArray *values, TvArena *arena,
                     GError **error)
{
    g_auto(TvResult) result = {0};
    return source->driver->query(source, sql, NULL, 0, &result, error) &&
           tv_stream_values(result.rows, values, arena, error);
}
