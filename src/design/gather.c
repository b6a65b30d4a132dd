/* Gathering the facts: sizes and shares from a pass over each table, and fan-outs from the keys of
 * each link. */
#include "design/extent.h"
#include "design/table_pass.h"
#include "profile/measure.h"

#include <math.h>

enum { ID_NAME = 5, HASHED_ID = 37 };
enum { WIDEST_SCALAR = 16, WORTH_A_CLOSER_LOOK = 1 << 20 };
enum { ASSUMED_ROWS = 1000, ASSUMED_FAN_OUT = 4, ASSUMED_LEVELS = 3, ASSUMED_VALUE = 12 };
#define UNTRIED_EQUALITY 0.01
#define UNTRIED_RANGE 0.05
#define UNTRIED_CONDITION 0.3

static double id_bytes(const TvFactsTable *table)
{
    TvColumns key = table->table->key;
    if (key.count == 0)
        return ID_NAME + HASHED_ID;
    if (key.count == 1)
        return ID_NAME + table->column_bytes[key.at[0]] -
               (double)(strlen(table->table->columns[key.at[0]].name) + TV_AROUND_A_NAME);
    double bytes = ID_NAME + TV_AROUND_A_DOCUMENT;
    for (unsigned i = 0; i < key.count; i++)
        bytes += table->column_bytes[key.at[i]];
    return bytes;
}

static void settle_sizes(TvFactsTable *table)
{
    double read = table->sample.count > 0 ? (double)table->sample.offered : 0;
    table->row_bytes = TV_AROUND_A_DOCUMENT;
    for (unsigned i = 0; i < table->table->column_count; i++) {
        size_t assumed = strlen(table->table->columns[i].name) + TV_AROUND_A_NAME + ASSUMED_VALUE;
        table->column_bytes[i] = read > 0 ? table->column_bytes[i] / read : (double)assumed;
        table->row_bytes += table->column_bytes[i];
    }
    table->most_row_bytes = MAX(table->most_row_bytes, table->row_bytes);
    table->most_bytes = MAX(table->most_bytes, table->rows * table->row_bytes);
    table->id_bytes = id_bytes(table);
}

static double equality_share(const TvFactsTable *table, unsigned column)
{
    TvColumns columns = {&column, 1};
    if (tv_table_is_unique(table->table, columns))
        return 1 / MAX(table->rows, 1);
    return table->sample.count > 0 ? 1 / tv_sample_distinct(&table->sample, columns)
                                   : UNTRIED_EQUALITY;
}

/* A constant that no sampled row has still stands for a rare value, and not for none. */
static double filter_share(const TvFactsTable *table, const TvFilter *filter)
{
    double guess = filter->kind == TV_FILTER_RANGE ? UNTRIED_RANGE : UNTRIED_CONDITION;
    if (filter->kind == TV_FILTER_EQUAL)
        guess = filter->values * equality_share(table, (unsigned)filter->column);
    if (filter->test == NULL || table->sample.count == 0)
        return guess;
    double unseen = 1 / (double)table->sample.count;
    double seen = filter->matches / table->rows;
    if (filter->kind == TV_FILTER_EQUAL && (seen == 0 || (seen < 4 * unseen && guess < unseen)))
        return guess;
    return MAX(seen, unseen);
}

static void settle_filters(TvFactsTable *table)
{
    for (unsigned i = 0; i < table->filters->len; i++) {
        TvFilter *filter = table->filters->pdata[i];
        double share = filter_share(table, filter);
        filter->share = MIN(share, 1);
        g_clear_pointer(&filter->test, tv_formula_free);
    }
}

/* Declaring a second link between two tables would make the user's trees ambiguous. */
static bool can_declare(const TvWay *way)
{
    for (unsigned i = 0; i < way->from->ways->len; i++) {
        const TvWay *other = way->from->ways->pdata[i];
        if (other->to == way->to && !other->is_implied)
            return false;
    }
    const TvLink *link = way->link;
    for (unsigned i = 0; i < link->columns.count; i++)
        if (link->table->columns[link->columns.at[i]].type.kind !=
            link->target->columns[link->target_columns.at[i]].type.kind)
            return false;
    return link->table != link->target ||
           !tv_columns_contain(link->columns, link->target_columns.at[0]);
}

static void apply_measure(TvWay *down, const TvLinkMeasure *measure)
{
    TvWay *up = down->back;
    double joined = (double)(measure->rows - measure->null_rows - measure->orphans);
    double parents = (double)MAX(measure->parents, 1);
    double repeats = parents / MAX(parents - (double)measure->repeated_parents, 1);
    down->reach = measure->rows > 0 ? joined / (double)measure->rows : 1;
    down->fan_out = joined * repeats / parents;
    down->most_rows = (double)measure->most_rows;
    down->most_bytes = MIN(down->most_rows * down->to->most_row_bytes, down->to->most_bytes);
    up->reach = (double)measure->used_parents * repeats / parents;
    up->fan_out = down->reach * repeats;
    up->most_rows = 1;
    up->most_bytes = up->to->most_row_bytes;
    up->can_embed = measure->repeated_parents == 0 && (!down->is_implied || can_declare(down));
    down->can_embed = up->can_embed && (tv_way_is_array(down) || measure->most_rows <= 1);
}

/* Hashes know nothing of collations, so the pairs are kept only if they agree with the count. */
static void pair_samples(TvWay *down)
{
    const TvSample *children = &down->to->sample;
    if (down->from->sample.count < down->from->sample.offered || children->count == 0 ||
        !down->can_embed)
        return;
    g_autofree int32_t *parents = tv_sample_join(children, &down->from->sample, down->link);
    double found = 0;
    for (size_t i = 0; i < children->count; i++)
        found += parents[i] >= 0;
    if (fabs(found / (double)children->count - down->reach) < 0.02)
        down->parents = g_steal_pointer(&parents);
}

static TvWay *turn_round(TvWay *down)
{
    TvLink *link = down->link;
    *link = (TvLink){link->target, link->target_columns, link->table, link->columns};
    down->goes_down = false;
    down->back->goes_down = true;
    return down->back;
}

/* Weighing each parent's rows reads the whole child, so it is done only where the bound is loose
 * and a better one might allow an embedding. */
static bool is_worth_weighing(const TvWay *down)
{
    double least_row = TV_AROUND_A_DOCUMENT + TV_AROUND_A_NAME * down->to->table->column_count;
    return down->can_embed && down->most_bytes >= WORTH_A_CLOSER_LOOK &&
           down->to->most_row_bytes >= 2 * down->to->row_bytes &&
           down->most_rows * least_row < TV_MOST_BSON_BYTES;
}

static double most_growth(const TvTable *table)
{
    for (unsigned i = 0; i < table->column_count; i++)
        if (table->columns[i].type.kind == TV_JSON)
            return TV_MOST_JSON_GROWTH;
    return 1;
}

static bool measure_way(TvWay *down, TvContext *context, GError **error)
{
    TvLinkMeasure measure = {0};
    if (!tv_measure_link(down->link, false, context, &measure, error))
        return false;
    /* With no key declared, only the rows can tell which side of a join is the parent. */
    if (down->is_implied && measure.repeated_parents > 0) {
        down = turn_round(down);
        if (!tv_measure_link(down->link, false, context, &measure, error))
            return false;
    }
    apply_measure(down, &measure);
    pair_samples(down);
    if (!is_worth_weighing(down))
        return true;
    if (!tv_measure_link(down->link, true, context, &measure, error))
        return false;
    double padding = down->most_rows * down->to->table->column_count * WIDEST_SCALAR;
    down->most_bytes =
        MIN(down->most_bytes, (double)measure.most_bytes * most_growth(down->to->table) + padding);
    return true;
}

static double assumed_rows(const TvTable *table, unsigned levels)
{
    double rows = ASSUMED_ROWS;
    for (unsigned i = 0; levels > 0 && i < table->links->len; i++) {
        const TvLink *link = table->links->pdata[i];
        double parents = link->target != table ? assumed_rows(link->target, levels - 1) : 0;
        rows =
            MAX(rows, parents * (tv_table_is_unique(table, link->columns) ? 1 : ASSUMED_FAN_OUT));
    }
    return rows;
}

static void assume_way(TvWay *down)
{
    uint64_t rows = (uint64_t)down->to->rows;
    uint64_t parents = (uint64_t)down->from->rows;
    bool is_key = tv_table_is_unique(down->from->table, down->link->target_columns);
    apply_measure(down, &(TvLinkMeasure){
                            .rows = rows,
                            .parents = parents,
                            .used_parents = MIN(rows, parents),
                            .repeated_parents = down->is_implied && !is_key,
                            .most_rows = tv_way_is_array(down) ? 2 * rows / parents + 1 : 1,
                        });
}

/* The ways down between wanted tables. */
static GPtrArray *wanted_ways(const TvFacts *facts)
{
    GPtrArray *ways = g_ptr_array_new();
    for (unsigned i = 0; i < facts->tables->len; i++) {
        const TvFactsTable *table = facts->tables->pdata[i];
        for (unsigned j = 0; table->is_wanted && j < table->ways->len; j++) {
            TvWay *way = table->ways->pdata[j];
            if (way->goes_down && way->to->is_wanted)
                g_ptr_array_add(ways, way);
        }
    }
    return ways;
}

void tv_facts_assume(TvFacts *facts)
{
    facts->is_assumed = true;
    for (unsigned i = 0; i < facts->tables->len; i++) {
        TvFactsTable *table = facts->tables->pdata[i];
        table->rows = assumed_rows(table->table, ASSUMED_LEVELS);
        settle_sizes(table);
        settle_filters(table);
    }
    g_autoptr(GPtrArray) ways = wanted_ways(facts);
    for (unsigned i = 0; i < ways->len; i++)
        assume_way(ways->pdata[i]);
}

bool tv_facts_gather(TvFacts *facts, TvContext *context, GError **error)
{
    bool has_rows = false;
    for (unsigned i = 0; i < facts->tables->len; i++) {
        TvFactsTable *table = facts->tables->pdata[i];
        table->rows = (double)table->table->estimated_rows;
        if (table->is_wanted && !tv_table_pass(table, context, error))
            return false;
        has_rows = has_rows || (table->is_wanted && table->rows > 0);
    }
    if (!has_rows) {
        tv_facts_assume(facts);
        return true;
    }
    for (unsigned i = 0; i < facts->tables->len; i++) {
        settle_sizes(facts->tables->pdata[i]);
        settle_filters(facts->tables->pdata[i]);
    }
    g_autoptr(GPtrArray) ways = wanted_ways(facts);
    for (unsigned i = 0; i < ways->len; i++)
        if (!measure_way(ways->pdata[i], context, error))
            return false;
    return true;
}
