/* Mean fan-outs go wrong where rows differ: the one clerk with a photograph may serve most sales.
 * So copies are counted row by row over the samples, wherever those can be joined. */
#include "design/route.h"

static const int32_t *parents_of(const TvWay *way)
{
    return way->goes_down ? way->parents : way->back->parents;
}

static double rows_for_one(const TvFactsTable *table)
{
    return table->rows / (double)MAX(table->sample.count, 1);
}

/* For each sampled row, how many copies it has. The caller frees them. */
static double *count_copies(const TvRoute *route)
{
    const TvWay *way = route->way;
    size_t count = route->table->sample.count;
    double *copies = g_new0(double, count + 1);
    if (way == NULL || parents_of(way) == NULL) {
        for (size_t i = 0; i < count; i++)
            copies[i] = route->copies / route->table->rows;
        return copies;
    }
    const int32_t *parents = parents_of(way);
    g_autofree double *before = count_copies(route->before);
    for (size_t i = 0; way->goes_down && i < count; i++)
        copies[i] = parents[i] >= 0 ? before[parents[i]] : 0;
    double scale = rows_for_one(way->from);
    for (size_t i = 0; !way->goes_down && i < way->from->sample.count; i++)
        if (parents[i] >= 0)
            copies[parents[i]] += before[i] * scale;
    return copies;
}

static bool is_exact(const TvRoute *route)
{
    return route->table->sample.halvings == 0 &&
           (route->way == NULL || (parents_of(route->way) != NULL && is_exact(route->before)));
}

static void count_over_samples(TvRoute *route)
{
    const TvSample *sample = &route->table->sample;
    g_autofree double *copies = count_copies(route);
    double scale = rows_for_one(route->table);
    double reached = 0;
    route->copies = route->bytes = 0;
    for (size_t i = 0; i < sample->count; i++) {
        route->copies += copies[i] * scale;
        route->bytes += copies[i] * scale * tv_sample_bytes(sample, i);
        reached += copies[i] > 0;
    }
    if (is_exact(route) && sample->count > 0)
        route->reach = reached / (double)sample->count;
}

static void estimate(TvRoute *route)
{
    const TvWay *way = route->way;
    route->copies = way != NULL ? route->before->copies * way->fan_out : route->table->rows;
    route->bytes = route->copies * route->table->row_bytes;
    route->reach = way != NULL ? route->before->reach * way->reach : 1;
    if (way != NULL && parents_of(way) != NULL)
        count_over_samples(route);
}

static unsigned hash_route(const void *data)
{
    const TvRoute *route = data;
    return g_direct_hash(route->before) * 31 + g_direct_hash(route->way) + route->table->number;
}

static gboolean same_route(const void *left, const void *right)
{
    const TvRoute *one = left;
    const TvRoute *other = right;
    return one->before == other->before && one->way == other->way && one->table == other->table;
}

static const TvRoute *find_route(TvFacts *facts, TvRoute wanted)
{
    if (facts->routes == NULL)
        facts->routes = g_hash_table_new_full(hash_route, same_route, g_free, NULL);
    TvRoute *route = g_hash_table_lookup(facts->routes, &wanted);
    if (route == NULL) {
        route = g_memdup2(&wanted, sizeof wanted);
        estimate(route);
        g_hash_table_add(facts->routes, route);
    }
    return route;
}

const TvRoute *tv_route_start(TvFacts *facts, const TvFactsTable *table)
{
    return find_route(facts, (TvRoute){.table = table});
}

const TvRoute *tv_route_follow(TvFacts *facts, const TvRoute *before, const TvWay *way)
{
    return find_route(facts, (TvRoute){before, way, way->to});
}
