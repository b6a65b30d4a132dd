#include "warehouse/tasks.h"

enum { WALKED_AT_ONCE = 64 };

typedef struct {
    TvRowsVisitor visitor;
    void *data;
    TvBuffer values;
    size_t width;
} Walk;

static bool hand_over(Walk *walk, GError **error)
{
    TvBatch rows = {(TvValue *)(void *)walk->values.data,
                    walk->values.length / sizeof(TvValue) / walk->width, walk->width};
    walk->values.length = 0;
    return rows.rows == 0 || walk->visitor(walk->data, &rows, error);
}

static bool add_row(void *data, TvValue key, const TvValue *row, GError **error)
{
    Walk *walk = data;
    TvValue *added = tv_buffer_extend(&walk->values, walk->width * sizeof key);
    added[0] = key;
    memcpy(added + 1, row, (walk->width - 1) * sizeof key);
    return walk->values.length < WALKED_AT_ONCE * walk->width * sizeof key ||
           hand_over(walk, error);
}

bool tv_etl_walk_batches(TvEtlRun *run, const TvEtlStore *store, TvRowsVisitor visitor, void *data,
                         GError **error)
{
    Walk walk = {visitor, data, .width = 1 + store->shape->column_count};
    bool walked = run->state->walk(run->state, store, false, add_row, &walk, error) &&
                  hand_over(&walk, error);
    tv_buffer_clear(&walk.values);
    return walked;
}
