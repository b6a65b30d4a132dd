#include "cluster/distribute.h"

#include "cluster/exchange.h"
#include "cluster/node_columns.h"
#include "model/key.h"

typedef struct {
    const TvPlacement *placement;
    unsigned ranks;
    const TvValue **bounds; /* for a range: rows of the sample, sorted */
    size_t bound_count;
    uint64_t dealt;
} Router;

static int compare_rows(const TvValue *left, const TvValue *right, const TvColumns *columns)
{
    int order = 0;
    for (unsigned i = 0; i < columns->count && order == 0; i++)
        order = tv_value_compare(&left[columns->at[i]], &right[columns->at[i]]);
    return order;
}

static int compare_bounds(const void *left, const void *right, void *columns)
{
    return compare_rows(*(const TvValue *const *)left, *(const TvValue *const *)right, columns);
}

static unsigned route_by_range(const Router *router, const TvValue *row)
{
    unsigned low = 0;
    for (unsigned high = router->bound_count > 0 ? router->ranks - 1 : 0; low < high;) {
        unsigned middle = (low + high + 1) / 2;
        const TvValue *first = router->bounds[middle * router->bound_count / router->ranks];
        if (compare_rows(row, first, &router->placement->columns) >= 0)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static unsigned route(Router *router, const TvValue *row)
{
    const TvPlacement *placement = router->placement;
    if (placement->kind == TV_BY_HASH)
        return tv_route_by_hash(row, placement->columns.at, placement->columns.count,
                                router->ranks);
    return placement->kind == TV_BY_RANGE ? route_by_range(router, row)
                                          : (unsigned)(router->dealt++ % router->ranks);
}

static bool deal_rows(TvExchange *exchange, const TvTable *table, const TvSpread *spread,
                      unsigned position, const TvRanks *ranks, GError **error)
{
    const TvTableFacts *facts = &spread->census->tables[position];
    g_autofree const TvValue **bounds = g_new(const TvValue *, facts->sample.rows + 1);
    Router router = {&spread->tables[position], ranks->count, bounds, facts->sample.rows};
    for (size_t i = 0; i < router.bound_count; i++)
        bounds[i] = tv_batch_row(&facts->sample, i);
    qsort_r((void *)bounds, router.bound_count, sizeof(TvValue *), compare_bounds,
            (void *)&router.placement->columns);
    tv_progress_begin(ranks->context, (uint64_t)facts->rows, "reading %s", table->name);
    TvScan *scan = tv_census_scan(table, error);
    g_autoptr(TvStream) rows = scan != NULL ? tv_scan_to_stream(scan) : NULL;
    for (TvBatch batch = {.rows = 1}; rows != NULL && batch.rows > 0;) {
        if (!tv_context_check(ranks->context, error) || !tv_stream_next(rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++)
            tv_exchange_add(exchange, tv_batch_row(&batch, i),
                            route(&router, tv_batch_row(&batch, i)));
        tv_progress_add(ranks->context, batch.rows);
    }
    return rows != NULL;
}

static bool stage_table(const TvClusterNode *node, const TvTableFacts *facts, char *name,
                        TvExchange *exchange, size_t buffer, TvTraffic *traffic, GError **error)
{
    TvDatabase *database = node->database;
    const TvTable *table = facts->table;
    TvTable shape = *table;
    shape.name = name;
    return (tv_node_create_table(database, name, facts, error) &&
            tv_database_begin(database, error) &&
            tv_exchange_load(exchange, buffer, database, &shape, traffic, error) &&
            tv_database_commit(database, error) &&
            tv_node_index_table(database, name, table, error)) ||
           tv_error_prefix(error, "could not lay out \"%s\"", table->name);
}

bool tv_distribute_stage(const TvClusterNode *node, const char *id, const TvSpread *spread,
                         const GPtrArray *tables, size_t buffer, TvBuffer *rows, GError **error)
{
    TvRanks *ranks = node->ranks;
    for (unsigned i = 0; i < spread->census->count; i++) {
        const TvTable *table = spread->census->tables[i].table;
        g_autofree char *name = tv_node_staged_name(id, i);
        g_autoptr(TvExchange) exchange = tv_exchange_new(
            ranks, table->column_count, spread->tables[i].kind == TV_BY_REPLICATING);
        TvTraffic traffic = {0};
        if ((ranks->rank == 0 && !deal_rows(exchange, tables->pdata[i], spread, i, ranks, error)) ||
            !stage_table(node, &spread->census->tables[i], name, exchange, buffer, &traffic, error))
            return false;
        tv_buffer_append(rows, &traffic.rows, sizeof traffic.rows);
    }
    return tv_ranks_pool(ranks, rows, error);
}

bool tv_distribute(TvClusterNode *node, const TvSpread *spread, const GPtrArray *tables,
                   size_t buffer, TvBuffer *rows, GError **error)
{
    g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    if (!tv_node_check_names(node, spread->census, error) ||
        !tv_ranks_share(node->ranks, &id, error))
        return false;
    if (tv_distribute_stage(node, id, spread, tables, buffer, rows, error))
        return tv_node_commit(node, id, spread, error);
    tv_node_discard(node, NULL);
    return false;
}
