#include "design/facts.h"

static void free_way(void *data)
{
    TvWay *way = data;
    if (way->is_implied && way->goes_down) {
        tv_columns_clear(&way->link->columns);
        tv_columns_clear(&way->link->target_columns);
        g_free(way->link);
    }
    g_free(way->parents);
    g_free(way);
}

static void free_filter(void *data)
{
    TvFilter *filter = data;
    g_clear_pointer(&filter->test, tv_formula_free);
    g_free(filter->where);
    g_free(filter);
}

static void free_table(void *data)
{
    TvFactsTable *table = data;
    tv_sample_clear(&table->sample);
    g_ptr_array_unref(table->ways);
    g_ptr_array_unref(table->filters);
    g_free(table->column_bytes);
    g_free(table->name);
    g_free(table);
}

static void add_table(TvFacts *facts, TvTable *table, const char *const *skip)
{
    TvFactsTable *added = g_new(TvFactsTable, 1);
    bool is_migrated = table->source != NULL && tv_table_left_out(table, skip) == NULL;
    *added = (TvFactsTable){
        .table = table,
        .name = tv_catalog_table_name(facts->catalog, table),
        .number = facts->tables->len,
        .is_migrated = is_migrated,
        .is_wanted = is_migrated,
        .ways = g_ptr_array_new_with_free_func(free_way),
        .filters = g_ptr_array_new_with_free_func(free_filter),
        .column_bytes = g_new0(double, table->column_count),
    };
    g_ptr_array_add(facts->tables, added);
    g_hash_table_insert(facts->by_table, table, added);
}

/* Returns the way up. */
static TvWay *add_ways(TvFactsTable *child, TvFactsTable *parent, TvLink *link, bool is_implied)
{
    TvWay *up = g_new(TvWay, 1);
    TvWay *down = g_new(TvWay, 1);
    *up = (TvWay){child, parent, down, link, false, is_implied, .fan_out = 1, .reach = 1};
    *down = (TvWay){parent, child, up, link, true, is_implied, .fan_out = 1, .reach = 1};
    g_ptr_array_add(parent->ways, down);
    g_ptr_array_add(child->ways, up);
    return up;
}

TvFacts *tv_facts_new(const TvCatalog *catalog, const char *const *skip)
{
    TvFacts *facts = g_new(TvFacts, 1);
    *facts = (TvFacts){catalog, g_ptr_array_new_with_free_func(free_table),
                       g_hash_table_new(NULL, NULL)};
    for (unsigned i = 0; i < catalog->tables->len; i++)
        add_table(facts, catalog->tables->pdata[i], skip);
    for (unsigned i = 0; i < facts->tables->len; i++) {
        TvFactsTable *child = facts->tables->pdata[i];
        for (unsigned j = 0; j < child->table->links->len; j++) {
            TvLink *link = child->table->links->pdata[j];
            add_ways(child, tv_facts_table(facts, link->target), link, false);
        }
    }
    return facts;
}

void tv_facts_free(TvFacts *facts)
{
    g_clear_pointer(&facts->routes, g_hash_table_unref);
    g_hash_table_unref(facts->by_table);
    g_ptr_array_unref(facts->tables);
    g_free(facts);
}

TvFactsTable *tv_facts_table(const TvFacts *facts, const TvTable *table)
{
    return g_hash_table_lookup(facts->by_table, table);
}

TvWay *tv_facts_way(const TvFacts *facts, const TvLink *link, bool goes_down)
{
    const GPtrArray *ways = tv_facts_table(facts, link->table)->ways;
    for (unsigned i = 0; i < ways->len; i++) {
        TvWay *way = ways->pdata[i];
        if (way->link == link && !way->goes_down)
            return goes_down ? way->back : way;
    }
    return NULL;
}

static bool is_among(const TvWay *way, TvColumns from, TvColumns to)
{
    TvColumns own_from = tv_way_from_columns(way);
    TvColumns own_to = tv_way_to_columns(way);
    for (unsigned i = 0; i < own_from.count; i++) {
        bool found = false;
        for (unsigned j = 0; j < from.count; j++)
            found = found || (from.at[j] == own_from.at[i] && to.at[j] == own_to.at[i]);
        if (!found)
            return false;
    }
    return true;
}

static TvWay *imply_link(TvFactsTable *child, TvColumns columns, TvFactsTable *parent,
                         TvColumns parent_columns)
{
    TvLink *link = g_new(TvLink, 1);
    *link = (TvLink){child->table, tv_columns_copy(columns.at, columns.count), parent->table,
                     tv_columns_copy(parent_columns.at, parent_columns.count)};
    return add_ways(child, parent, link, true);
}

TvWay *tv_facts_join(TvFactsTable *from, TvColumns from_columns, TvFactsTable *to,
                     TvColumns to_columns)
{
    TvWay *best = NULL;
    for (unsigned i = 0; i < from->ways->len; i++) {
        TvWay *way = from->ways->pdata[i];
        if (way->to == to && is_among(way, from_columns, to_columns) &&
            (best == NULL || way->link->columns.count > best->link->columns.count))
            best = way;
    }
    if (best != NULL)
        return best;
    if (tv_table_is_unique(to->table, to_columns) && !tv_table_is_unique(from->table, from_columns))
        return imply_link(from, from_columns, to, to_columns);
    return imply_link(to, to_columns, from, from_columns)->back;
}

TvFilter *tv_facts_add_filter(TvFactsTable *table, TvFilter filter)
{
    filter.share = 1;
    TvFilter *added = g_memdup2(&filter, sizeof filter);
    g_ptr_array_add(table->filters, added);
    return added;
}

void tv_facts_want_layout(TvFacts *facts, const TvLayout *layout)
{
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const GPtrArray *nodes = ((const TvCollection *)layout->collections->pdata[i])->nodes;
        for (unsigned j = 0; j < nodes->len; j++) {
            const TvNode *node = nodes->pdata[j];
            TvFactsTable *table = tv_facts_table(facts, node->table);
            table->is_wanted = true;
            if (node->where_slot < 0)
                continue;
            TvWord where = node->tree->where;
            tv_facts_add_filter(
                table, (TvFilter){TV_FILTER_OTHER, -1, .where = g_strdup(where.text),
                                  .test = tv_formula_new(where.text, where.at, node->table, NULL)});
        }
    }
}

double tv_facts_where_share(const TvFactsTable *table, const char *where)
{
    for (unsigned i = 0; i < table->filters->len; i++) {
        const TvFilter *filter = table->filters->pdata[i];
        if (g_strcmp0(filter->where, where) == 0)
            return filter->share;
    }
    return 1;
}
