/* Tallies each part's rows before they are sorted, so that a few groups cost a few rows. A part
 * that does not gain by it gives what it has tallied so far, and then its other rows as they are.
 */
#include "transform/aggregate.h"
#include "transform/reduction.h"

/* A part gives up past these, or where it has had a fair trial and most rows were a new group. */
enum { MOST_GROUPS = 1 << 14, MOST_BYTES = 4 << 20, TRIAL_GROUPS = 1 << 12 };

typedef struct {
    TvScan scan;
    const TvReduction *reduction;
    TvScan *rows;
} Scan;

typedef struct {
    TvFlow flow;
    const TvReduction *reduction;
    TvStream *rows;
    TvKeyTable numbers;  /* from 1 */
    TvBuffer firsts;     /* a row for each group */
    TvBuffer places;     /* of each group's last row */
    TvBuffer aggregates; /* for each group, one for each tally */
    TvBuffer key;
    TvArena arena;
    bool has_tallied;
    size_t given;     /* groups */
    TvBatch declined; /* the first batch that was not tallied, until it is given */
} Stream;

static const TvTallied *tally_at(const TvReduction *reduction, unsigned number)
{
    return &g_array_index(reduction->tallies, TvTallied, number);
}

static TvAggregate *aggregates_of(const Stream *stream, size_t group)
{
    return (TvAggregate *)(void *)stream->aggregates.data + group * stream->reduction->tallies->len;
}

static bool can_tally(const TvReduction *reduction, const TvBatch *batch)
{
    for (unsigned i = 0; i < reduction->tallies->len; i++) {
        const TvTallied *tally = tally_at(reduction, i);
        unsigned kinds = 0;
        for (size_t row = 0; tally->call->arg_count > 0 && row < batch->rows; row++)
            kinds |= 1U << tv_batch_row(batch, row)[tally->slot + 1].kind;
        if ((kinds & ~tv_aggregate_mergeable_kinds(tally->call)) != 0)
            return false;
    }
    return true;
}

static uint32_t add_group(Stream *stream, const TvValue *row, size_t width)
{
    TvValue *first = tv_buffer_extend(&stream->firsts, width * sizeof *row);
    for (size_t i = 0; i < width; i++)
        first[i] = tv_value_copy(row[i], &stream->arena);
    size_t size = stream->reduction->tallies->len * sizeof(TvAggregate);
    memset(tv_buffer_extend(&stream->aggregates, size), 0, size);
    tv_buffer_extend(&stream->places, sizeof(uint64_t));
    return (uint32_t)stream->numbers.count;
}

static bool tally_batch(Stream *stream, const TvBatch *batch, GError **error)
{
    const TvReduction *reduction = stream->reduction;
    TvCode codes[TV_BATCH_ROWS];
    tv_key_table_reserve(&stream->numbers, batch->rows);
    tv_batch_codes(batch, reduction->key_width, &stream->numbers, &stream->key, codes);
    for (size_t i = 0; i < batch->rows; i++) {
        const TvValue *row = tv_batch_row(batch, i);
        uint32_t *known = tv_key_table_put(&stream->numbers, codes[i], tv_code_hash(codes[i]));
        if (*known == 0)
            *known = add_group(stream, row, batch->width);
        ((uint64_t *)(void *)stream->places.data)[*known - 1] = tv_flow_places(stream->rows)[i];
        TvAggregate *aggregates = aggregates_of(stream, *known - 1);
        for (unsigned j = 0; j < reduction->tallies->len; j++) {
            const TvTallied *tally = tally_at(reduction, j);
            if (tv_value_is_true(row[tally->slot]) &&
                !tv_aggregate_add(&aggregates[j], tally->call, row + tally->slot + 1, error))
                return false;
        }
    }
    return true;
}

static bool tally_part(Stream *stream, GError **error)
{
    TvBatch *batch = &stream->declined;
    stream->has_tallied = true;
    for (size_t rows = 0;; rows += batch->rows) {
        size_t groups = stream->numbers.count;
        if (!tv_context_check(stream->reduction->stage->chain->context, error) ||
            !tv_stream_next(stream->rows, batch, error))
            return false;
        if (batch->rows == 0 || groups > MOST_GROUPS ||
            (groups > TRIAL_GROUPS && groups > rows / 2) ||
            stream->arena.size + stream->firsts.length + stream->aggregates.length > MOST_BYTES ||
            !can_tally(stream->reduction, batch))
            return true;
        if (!tally_batch(stream, batch, error))
            return false;
    }
}

static void give_groups(Stream *stream, TvBatch *batch)
{
    const TvReduction *reduction = stream->reduction;
    size_t width = reduction->map->column_count;
    *batch = (TvBatch){(TvValue *)(void *)stream->firsts.data + stream->given * width,
                       MIN(stream->numbers.count - stream->given, TV_BATCH_ROWS), width};
    memcpy(stream->flow.places, stream->places.data + stream->given * sizeof(uint64_t),
           batch->rows * sizeof(uint64_t));
    for (size_t row = 0; row < batch->rows; row++, stream->given++)
        for (unsigned i = 0; i < reduction->tallies->len; i++)
            tv_aggregate_summarize(&aggregates_of(stream, stream->given)[i],
                                   tally_at(reduction, i)->call, &stream->arena,
                                   tv_batch_row(batch, row) + tally_at(reduction, i)->slot);
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    if (!stream->has_tallied && !tally_part(stream, error))
        return false;
    if (stream->given < stream->numbers.count) {
        give_groups(stream, batch);
        return true;
    }
    *batch = stream->declined;
    if (stream->declined.values == NULL && batch->rows > 0 &&
        !tv_stream_next(stream->rows, batch, error))
        return false;
    stream->declined.values = NULL;
    memcpy(stream->flow.places, tv_flow_places(stream->rows), batch->rows * sizeof(uint64_t));
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    for (size_t i = 0; i < stream->aggregates.length / sizeof(TvAggregate); i++)
        tv_aggregate_clear(aggregates_of(stream, 0) + i);
    tv_stream_free(stream->rows);
    tv_key_table_clear(&stream->numbers);
    tv_buffer_clear(&stream->firsts);
    tv_buffer_clear(&stream->places);
    tv_buffer_clear(&stream->aggregates);
    tv_buffer_clear(&stream->key);
    tv_arena_clear(&stream->arena);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream stream = {{{stream_next, stream_free}},
                     scan->reduction,
                     scan->rows->open(scan->rows, part, worker, error)};
    return stream.rows != NULL ? g_memdup2(&stream, sizeof stream) : NULL;
}

static void scan_free(TvScan *base)
{
    tv_scan_free(((Scan *)base)->rows);
    g_free(base);
}

/* A group that is rejected must name every one of its rows. */
static bool can_combine(const TvReduction *reduction)
{
    bool can = !tv_chain_has_rejects(reduction->stage->chain);
    for (unsigned i = 0; i < reduction->folds->len; i++) {
        TvFoldKind kind = g_array_index(reduction->folds, TvFold, i).kind;
        can = can && (kind == TV_FOLD_FIRST || kind == TV_FOLD_FORMULA);
    }
    for (unsigned i = 0; i < reduction->tallies->len; i++)
        can = can && tv_aggregate_mergeable_kinds(tally_at(reduction, i)->call) != 0;
    return can;
}

static TvScan *scan_combined(const TvTable *table, void *state, const TvScanRequest *request,
                             GError **error)
{
    const TvReduction *reduction = state;
    if (!can_combine(reduction))
        return tv_table_scan(reduction->map, request, error);
    TvScan *rows = tv_table_scan(reduction->map, NULL, error);
    if (rows == NULL)
        return NULL;
    Scan scan = {{rows->parts, scan_open, scan_free}, reduction, rows};
    return tv_flows_project(g_memdup2(&scan, sizeof scan), table->column_count, request);
}

TvTable *tv_reduction_combine(const TvReduction *reduction)
{
    TvTable *table = tv_shape_copy(reduction->map);
    table->reader = (TvReader){scan_combined, (void *)reduction};
    return table;
}
