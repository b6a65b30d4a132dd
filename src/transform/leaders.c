/* Drops rows that cannot be among the first few of an order, so that little is left to sort. */
#include "model/key.h"
#include "transform/stage.h"

/* What one worker has seen. */
typedef struct {
    GArray *best; /* TvValue: keys, in `arena` */
    TvArena arena;
    TvValue bound; /* enough rows come no later than this; NULL at first */
    TvBuffer keys; /* of one batch */
} Race;

typedef struct {
    const TvTable *input;
    const GPtrArray *order;
    unsigned count;
    unsigned threads;
    Race races[];
} Leaders;

static int compare_keys(const void *left, const void *right)
{
    return tv_value_compare(left, right);
}

static void tighten(Race *race, unsigned count)
{
    g_auto(TvArena) old = race->arena;
    race->arena = (TvArena){0};
    g_array_sort(race->best, compare_keys);
    g_array_set_size(race->best, count);
    for (unsigned i = 0; i < count; i++) {
        TvValue *key = &g_array_index(race->best, TvValue, i);
        race->bound = *key = tv_value_copy(*key, &race->arena);
    }
}

static TvValue key_at(const Race *race, const size_t *starts, size_t row)
{
    return tv_bytes(TV_BINARY, race->keys.data + starts[row], starts[row + 1] - starts[row]);
}

static int compare_with_bound(const Race *race, TvValue key)
{
    return race->bound.kind == TV_NULL ? -1 : compare_keys(&key, &race->bound);
}

static bool sieve(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                  GError **error G_GNUC_UNUSED)
{
    Leaders *leaders = data;
    Race race = leaders->races[worker];
    size_t starts[TV_BATCH_ROWS + 1] = {0};
    race.keys.length = 0;
    tv_buffer_reserve(&race.keys, 1);
    for (size_t i = 0; i < batch->rows; i++) {
        /* With an empty key, the row always stays. */
        if (!tv_order_key_append(&race.keys, leaders->order, tv_batch_row(batch, i)))
            race.keys.length = starts[i];
        starts[i + 1] = race.keys.length;
        TvValue key = key_at(&race, starts, i);
        if (key.length > 0 && compare_with_bound(&race, key) < 0)
            g_array_append_vals(race.best, (TvValue[]){tv_value_copy(key, &race.arena)}, 1);
    }
    if (race.best->len >= 2 * leaders->count)
        tighten(&race, leaders->count);
    size_t kept = 0;
    for (size_t i = 0; i < batch->rows; i++)
        if (compare_with_bound(&race, key_at(&race, starts, i)) <= 0)
            memmove(tv_batch_row(batch, kept++), tv_batch_row(batch, i),
                    batch->width * sizeof(TvValue));
    batch->rows = kept;
    leaders->races[worker] = race;
    return true;
}

static TvScan *scan_leaders(const TvTable *table G_GNUC_UNUSED, void *state,
                            const TvScanRequest *request, GError **error)
{
    TvScan *rows = tv_table_scan(((Leaders *)state)->input, request, error);
    return rows != NULL ? tv_scan_sieve(rows, sieve, state, NULL) : NULL;
}

static void free_leaders(void *state)
{
    Leaders *leaders = state;
    for (Race *race = leaders->races; race < leaders->races + leaders->threads; race++) {
        g_array_unref(race->best);
        tv_arena_clear(&race->arena);
        tv_buffer_clear(&race->keys);
    }
    g_free(leaders);
}

TvTable *tv_leaders_new(const TvTable *input, const GPtrArray *order, unsigned count,
                        TvContext *context)
{
    Leaders *leaders = g_malloc(sizeof *leaders + context->threads * sizeof(Race));
    *leaders = (Leaders){input, order, count, context->threads};
    for (unsigned i = 0; i < context->threads; i++)
        leaders->races[i] = (Race){g_array_new(FALSE, FALSE, sizeof(TvValue))};
    TvTable *table = tv_shape_copy(input);
    table->reader = (TvReader){scan_leaders, leaders, free_leaders};
    return table;
}
