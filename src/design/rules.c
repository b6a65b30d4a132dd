#include "design/rules.h"

#include "design/default_schema.h"

/* A join is frequent from this share of the most frequent one's weight. */
#define FREQUENT_SHARE 0.1

/* Whether a rule embeds along `way` at `spot`. */
typedef bool (*Rule)(const TvSpot *spot, const TvWay *way, const void *data);

static bool is_declared(const TvWay *way)
{
    return !way->is_implied && way->to->is_migrated;
}

static unsigned count_ways(const TvFactsTable *table, bool down)
{
    unsigned count = 0;
    for (unsigned i = 0; i < table->ways->len; i++) {
        const TvWay *way = table->ways->pdata[i];
        count += is_declared(way) && way->goes_down == down;
    }
    return count;
}

static void grow_breadth_first(TvSketch *sketch, const TvFactsTable *root, Rule rule,
                               const void *data)
{
    TvOutline *outline = tv_outline_new(sketch->facts, root);
    for (unsigned i = 0; i < outline->spots->len; i++) {
        TvSpot *spot = outline->spots->pdata[i];
        for (unsigned j = 0; j < spot->table->ways->len; j++) {
            const TvWay *way = spot->table->ways->pdata[j];
            if (is_declared(way) && rule(spot, way, data))
                tv_spot_embed(sketch->facts, spot, way);
        }
    }
    tv_sketch_add(sketch, outline);
}

static TvSketch *finish(TvSketch *sketch)
{
    tv_sketch_add_rest(sketch);
    return sketch;
}

TvSketch *tv_rule_flat(const TvRuleInput *input)
{
    return finish(tv_sketch_new(input->facts));
}

static bool is_detail(const TvFactsTable *table)
{
    unsigned parents = count_ways(table, false);
    return count_ways(table, true) == 0 && (parents == 1 || parents == 2);
}

static bool leads_to_detail(G_GNUC_UNUSED const TvSpot *spot, const TvWay *way,
                            G_GNUC_UNUSED const void *data)
{
    return is_detail(way->to);
}

TvSketch *tv_rule_stanescu(const TvRuleInput *input)
{
    TvSketch *sketch = tv_sketch_new(input->facts);
    for (unsigned i = 0; i < input->facts->tables->len; i++) {
        const TvFactsTable *table = input->facts->tables->pdata[i];
        if (table->is_migrated && !is_detail(table))
            grow_breadth_first(sketch, table, leads_to_detail, NULL);
    }
    return finish(sketch);
}

static bool is_at_or_above(const TvSpot *spot, const TvFactsTable *table)
{
    while (spot != NULL && spot->table != table)
        spot = spot->parent;
    return spot != NULL;
}

static bool leads_up(const TvSpot *spot, const TvWay *way, G_GNUC_UNUSED const void *data)
{
    return !way->goes_down && !is_at_or_above(spot, way->to);
}

TvSketch *tv_rule_zhao(const TvRuleInput *input)
{
    TvSketch *sketch = tv_sketch_new(input->facts);
    for (unsigned i = 0; i < input->facts->tables->len; i++) {
        const TvFactsTable *table = input->facts->tables->pdata[i];
        if (table->is_migrated && count_ways(table, true) == 0)
            grow_breadth_first(sketch, table, leads_up, NULL);
    }
    return finish(sketch);
}

static bool leads_somewhere_new(const TvSpot *spot, const TvWay *way,
                                G_GNUC_UNUSED const void *data)
{
    const GPtrArray *spots = spot->outline->spots;
    for (unsigned i = 0; i < spots->len; i++)
        if (((const TvSpot *)spots->pdata[i])->table == way->to)
            return false;
    return true;
}

/* The tables at which queries start at least as often as is usual among such tables. */
static GPtrArray *find_focus(const TvRuleInput *input)
{
    const GPtrArray *tables = input->facts->tables;
    g_autofree double *starts = g_new0(double, tables->len);
    double total = 0;
    unsigned count = 0;
    for (unsigned i = 0; i < input->demand->len; i++) {
        const TvAccess *access = &g_array_index(input->demand, TvAccess, i);
        if (access->written != NULL || access->query->weight == 0)
            continue;
        count += starts[access->uses[0].table->number] == 0;
        starts[access->uses[0].table->number] += access->query->weight;
        total += access->query->weight;
    }
    GPtrArray *focus = g_ptr_array_new();
    for (unsigned i = 0; i < tables->len; i++)
        if (starts[i] > 0 && starts[i] * count >= total * (1 - FLT_EPSILON))
            g_ptr_array_add(focus, tables->pdata[i]);
    return focus;
}

TvSketch *tv_rule_karnitis(const TvRuleInput *input)
{
    g_autoptr(GPtrArray) found = find_focus(input);
    const GPtrArray *focus = input->focus->len > 0 ? input->focus : found;
    TvSketch *sketch = tv_sketch_new(input->facts);
    for (unsigned i = 0; i < focus->len; i++)
        if (((const TvFactsTable *)focus->pdata[i])->is_migrated)
            grow_breadth_first(sketch, focus->pdata[i], leads_somewhere_new, NULL);
    return finish(sketch);
}

/* For each table: the way down from the parent that it is most often joined to. */
typedef struct {
    const TvWay *way;
    double joins;
    double writes;
} Habit;

/* From each way down that the workload follows, in either direction, to a double: its weight. */
static GHashTable *weigh_joins(const GArray *demand)
{
    GHashTable *weights = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = 0; i < demand->len; i++) {
        const TvAccess *access = &g_array_index(demand, TvAccess, i);
        for (const TvUse *use = access->uses; use < access->uses + access->use_count; use++) {
            if (use->way == NULL)
                continue;
            const TvWay *down = use->way->goes_down ? use->way : use->way->back;
            if (!g_hash_table_contains(weights, down))
                g_hash_table_insert(weights, (void *)down, g_new0(double, 1));
            *(double *)g_hash_table_lookup(weights, down) += access->query->weight;
        }
    }
    return weights;
}

static double join_weight(GHashTable *weights, const TvWay *way)
{
    const double *weight = g_hash_table_lookup(weights, way->goes_down ? way : way->back);
    return weight != NULL ? *weight : 0;
}

static void read_joins(const TvRuleInput *input, GHashTable *weights, Habit *habits)
{
    const GPtrArray *tables = input->facts->tables;
    double most = 0;
    for (unsigned i = 0; i < tables->len; i++) {
        const GPtrArray *ways = ((const TvFactsTable *)tables->pdata[i])->ways;
        for (unsigned j = 0; j < ways->len; j++) {
            const TvWay *up = ways->pdata[j];
            double joins = !up->goes_down && is_declared(up) ? join_weight(weights, up) : 0;
            if (joins > habits[i].joins && up->to != up->from)
                habits[i] = (Habit){up->back, joins};
        }
        most = MAX(most, habits[i].joins);
    }
    for (unsigned i = 0; i < tables->len; i++)
        if (habits[i].joins < most * FREQUENT_SHARE)
            habits[i].way = NULL;
}

static Habit *find_habits(const TvRuleInput *input)
{
    Habit *habits = g_new0(Habit, input->facts->tables->len);
    g_autoptr(GHashTable) weights = weigh_joins(input->demand);
    if (input->frequent_joins->len == 0)
        read_joins(input, weights, habits);
    for (unsigned i = 0; i < input->frequent_joins->len; i++) {
        const TvWay *way = input->frequent_joins->pdata[i];
        habits[way->to->number] = (Habit){way, join_weight(weights, way)};
    }
    for (unsigned i = 0; i < input->demand->len; i++) {
        const TvAccess *access = &g_array_index(input->demand, TvAccess, i);
        if (access->written != NULL)
            habits[access->written->number].writes += access->query->weight;
    }
    for (Habit *habit = habits; habit < habits + input->facts->tables->len; habit++)
        if (habit->way != NULL &&
            (habit->writes > habit->joins || habit->way->most_rows > TV_MOST_EMBEDDED_ROWS))
            habit->way = NULL;
    return habits;
}

static bool is_habit(const TvSpot *spot, const TvWay *way, const void *habits)
{
    return ((const Habit *)habits)[way->to->number].way == way && !is_at_or_above(spot, way->to);
}

TvSketch *tv_rule_jia(const TvRuleInput *input)
{
    g_autofree Habit *habits = find_habits(input);
    TvSketch *sketch = tv_sketch_new(input->facts);
    for (unsigned i = 0; i < input->facts->tables->len; i++) {
        const TvFactsTable *table = input->facts->tables->pdata[i];
        if (table->is_migrated && habits[i].way == NULL)
            grow_breadth_first(sketch, table, is_habit, habits);
    }
    return finish(sketch);
}
