#include "cluster/spread.h"

#include <math.h>

enum { MOST_REPLICATED_ROWS = 10000 };

static const char *const kind_names[] = {"hash", "range", "round_robin", "replicate", NULL};

static TvSpread *new_spread(const char *name, const TvCensus *census)
{
    TvSpread spread = {g_strdup(name), census, g_new0(TvPlacement, census->count)};
    return g_memdup2(&spread, sizeof spread);
}

void tv_spread_set(TvSpread *spread, unsigned table, TvPlacement placement)
{
    placement.columns = tv_columns_copy(placement.columns.at, placement.columns.count);
    tv_columns_clear(&spread->tables[table].columns);
    spread->tables[table] = placement;
}

static TvPlacement usual_placement(const TvTableFacts *facts)
{
    if (facts->rows <= MOST_REPLICATED_ROWS)
        return (TvPlacement){TV_BY_REPLICATING};
    return (TvPlacement){facts->table->key.count > 0 ? TV_BY_HASH : TV_BY_ROUND_ROBIN,
                         facts->table->key};
}

static bool read_columns(const TvYaml *names, const TvTable *table, TvColumns *columns,
                         GError **error)
{
    for (unsigned i = 0; i < tv_yaml_length(names); i++) {
        const TvYaml *item = tv_yaml_item(names, i);
        const char *name = "";
        int column =
            tv_yaml_text(item, &name, error) ? tv_table_find_column(table, name, error) : -1;
        if (column < 0)
            return tv_error_locate(error, item->at);
        tv_columns_add(columns, (unsigned)column);
    }
    return true;
}

static bool read_placement(const TvYaml *written, const TvTable *table, TvPlacement *placement,
                           GError **error)
{
    bool has_columns = written->kind == TV_YAML_MAP && written->count == 1;
    int kind = TV_BY_HASH;
    tv_columns_clear(&placement->columns);
    if (has_columns
            ? !tv_yaml_check_map(written, TV_KEYS("hash", "range"), error) ||
                  !read_columns(written->items[0], table, &placement->columns, error)
            : written->kind == TV_YAML_SCALAR && !tv_yaml_choice(written, kind_names, &kind, error))
        return false;
    placement->kind = tv_yaml_find(written, "range") ? TV_BY_RANGE : (TvPlacementKind)kind;
    if (placement->kind > TV_BY_RANGE || placement->columns.count > 0)
        return true;
    tv_fail_at(error, written->at, "this does not say how to lay out \"%s\"", table->name);
    return tv_error_hint(error, "write {hash: COLUMN}, {range: COLUMN}, round_robin or replicate");
}

TvSpread *tv_spread_read(const char *name, const TvYaml *written, const TvCensus *census,
                         GError **error)
{
    g_autoptr(TvSpread) spread = new_spread(name, census);
    for (unsigned i = 0; i < census->count; i++)
        tv_spread_set(spread, i, usual_placement(&census->tables[i]));
    if (!tv_yaml_check_map(written, NULL, error))
        return NULL;
    for (unsigned i = 0; written != NULL && i < written->count; i++) {
        const TvYaml *item = written->items[i];
        const TvTable *table = tv_catalog_find_table(census->catalog, item->key->text, error);
        if (table == NULL) {
            tv_error_locate(error, item->key->at);
            return NULL;
        }
        if (!read_placement(item, table, &spread->tables[tv_census_position(census, table)], error))
            return NULL;
    }
    return g_steal_pointer(&spread);
}

TvSpread *tv_spread_copy(const TvSpread *spread, const char *name)
{
    TvSpread *copy = new_spread(name, spread->census);
    for (unsigned i = 0; i < spread->census->count; i++)
        tv_spread_set(copy, i, spread->tables[i]);
    return copy;
}

void tv_spread_free(TvSpread *spread)
{
    for (unsigned i = 0; i < spread->census->count; i++)
        tv_columns_clear(&spread->tables[i].columns);
    g_free(spread->tables);
    g_free(spread->name);
    g_free(spread);
}

static json_t *placement_to_json(const TvPlacement *placement, const TvTable *table)
{
    if (placement->columns.count == 0)
        return json_string(kind_names[placement->kind]);
    g_autoptr(json_t) names = json_array();
    for (unsigned i = 0; i < placement->columns.count; i++)
        json_array_append_new(names, tv_json_text(table->columns[placement->columns.at[i]].name));
    return json_pack("{s:O}", kind_names[placement->kind],
                     placement->columns.count == 1 ? json_array_get(names, 0) : names);
}

json_t *tv_spread_to_json(const TvSpread *spread)
{
    json_t *json = json_object();
    for (unsigned i = 0; i < spread->census->count; i++) {
        const TvTable *table = spread->census->tables[i].table;
        json_object_set_new(json, table->name, placement_to_json(&spread->tables[i], table));
    }
    return json;
}

bool tv_spread_equal(const TvSpread *left, const TvSpread *right)
{
    g_autoptr(json_t) one = tv_spread_to_json(left);
    g_autoptr(json_t) other = tv_spread_to_json(right);
    return json_equal(one, other);
}

char *tv_spread_describe(const TvSpread *spread, unsigned table)
{
    const TvPlacement *placement = &spread->tables[table];
    if (placement->columns.count == 0)
        return g_strdup(kind_names[placement->kind]);
    g_autofree char *names =
        tv_table_column_names(spread->census->tables[table].table, placement->columns);
    return g_strdup_printf("%s of %s", kind_names[placement->kind], names);
}

/* The rank with the hottest value, or the one that chance gives the most of the others. */
double tv_hashed_share(double distinct, double hottest, unsigned ranks)
{
    double even = 1.0 / ranks;
    double by_chance = even + sqrt(even * (1 - even) * 1.2 * log(ranks) / MAX(distinct, 1));
    return MIN(1, MAX(hottest + (1 - hottest) * even, by_chance));
}

double tv_spread_share(const TvSpread *spread, unsigned table, unsigned ranks)
{
    const TvPlacement *placement = &spread->tables[table];
    if (placement->columns.count == 0)
        return placement->kind == TV_BY_REPLICATING ? 1 : 1.0 / ranks;
    double distinct = 1;
    double hottest = 1;
    for (unsigned i = 0; i < placement->columns.count; i++) {
        const TvColumnFacts *column =
            &spread->census->tables[table].columns[placement->columns.at[i]];
        distinct *= column->distinct;
        hottest *= column->hottest;
    }
    return placement->kind == TV_BY_HASH ? tv_hashed_share(distinct, hottest, ranks)
                                         : MAX(hottest, 1.0 / ranks);
}
