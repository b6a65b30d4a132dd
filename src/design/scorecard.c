#include "design/scorecard.h"

const TvFactsTable *tv_missing_table(const TvSketch *sketch, const TvAccess *access)
{
    for (unsigned i = 0; i < access->use_count; i++)
        if (sketch->homes[access->uses[i].table->number] == NULL)
            return access->uses[i].table;
    return access->written && !sketch->homes[access->written->number] ? access->written : NULL;
}

const char *tv_spot_place(const TvSpot *spot)
{
    if (spot->parent == NULL)
        return "root";
    return spot->in_array ? "array" : "sub-document";
}

static bool has_key_filter(const TvUse *use)
{
    TvColumns key = use->table->table->key;
    for (unsigned i = 0; key.count > 0 && i < use->filters->len; i++) {
        const TvFilter *filter = use->filters->pdata[i];
        if (filter->kind != TV_FILTER_OTHER && filter->column == (int)key.at[0])
            return true;
    }
    return false;
}

static bool starts_by_row_key(const TvSketch *sketch, const TvAccess *access)
{
    for (const TvUse *use = access->uses; use < access->uses + access->use_count; use++) {
        const TvSpot *home = sketch->homes[use->table->number];
        if (use->can_start && home != NULL && home->parent == NULL && has_key_filter(use))
            return true;
    }
    return false;
}

static TvQueryScore score_query(const TvSketch *sketch, const TvAccess *access, TvWeights weights)
{
    TvQueryScore score = {access, .steps = g_array_new(FALSE, FALSE, sizeof(TvStep))};
    score.cost = tv_cost(sketch, access, score.steps);
    score.by_row_key = starts_by_row_key(sketch, access);
    if (access->written == NULL)
        score.metrics = tv_metrics(sketch, access, weights);
    return score;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* A read that cannot be answered lowers `req_colls` by its share of the reads. */
static void average(TvScorecard *card)
{
    double all_weight = 0;
    double read_weight = 0;
    double reads = 0;
    double answered = 0;
    double collections = 0;
    for (unsigned i = 0; i < card->queries->len; i++) {
        const TvQueryScore *score = &g_array_index(card->queries, TvQueryScore, i);
        double weight = score->access->query->weight;
        all_weight += weight;
        card->time += weight * score->cost.time;
        if (score->access->written != NULL)
            continue;
        read_weight += weight;
        reads++;
        answered += score->metrics.req_colls > 0;
        collections += score->metrics.req_colls;
        card->paths += weight * score->metrics.paths;
        card->dir_edge += weight * score->metrics.dir_edge;
        card->all_edge += weight * score->metrics.all_edge;
        card->families += weight * score->metrics.families;
        card->by_row_key += weight * score->by_row_key;
    }
    double *means[] = {&card->paths, &card->dir_edge, &card->all_edge, &card->families,
                       &card->by_row_key};
    for (size_t i = 0; i < G_N_ELEMENTS(means); i++)
        *means[i] = ratio(*means[i], read_weight);
    card->time = ratio(card->time, all_weight);
    card->req_colls = ratio(answered, collections) * ratio(answered, reads);
}

static bool is_followed(const TvSketch *sketch, const TvWay *way)
{
    const GPtrArray *places = sketch->places[way->to->number];
    for (unsigned i = 0; i < places->len; i++)
        if (((const TvSpot *)places->pdata[i])->way == way)
            return true;
    return false;
}

static void measure_structure(TvScorecard *card, const TvFactsTable *table)
{
    const TvSketch *sketch = card->sketch;
    const GPtrArray *places = sketch->places[table->number];
    for (unsigned i = 0; i < places->len; i++) {
        const TvSpot *spot = places->pdata[i];
        card->depth = MAX(card->depth, spot->depth);
        card->largest = MAX(card->largest, spot->outline->largest);
    }
    for (unsigned i = 0; places->len > 0 && i < table->ways->len; i++) {
        const TvWay *way = table->ways->pdata[i];
        card->references += way->goes_down && !way->is_implied && sketch->homes[way->to->number] &&
                            !is_followed(sketch, way) && !is_followed(sketch, way->back);
    }
}

static void clear_query(void *data)
{
    g_array_unref(((TvQueryScore *)data)->steps);
}

TvScorecard *tv_scorecard_new(const TvSketch *sketch, const GArray *demand, TvWeights weights)
{
    TvScorecard *card = g_new(TvScorecard, 1);
    *card = (TvScorecard){sketch, g_array_new(FALSE, FALSE, sizeof(TvQueryScore))};
    g_array_set_clear_func(card->queries, clear_query);
    for (unsigned i = 0; i < demand->len; i++) {
        TvQueryScore score = score_query(sketch, &g_array_index(demand, TvAccess, i), weights);
        g_array_append_val(card->queries, score);
    }
    average(card);
    for (unsigned i = 0; i < sketch->facts->tables->len; i++)
        measure_structure(card, sketch->facts->tables->pdata[i]);
    return card;
}

void tv_scorecard_free(TvScorecard *card)
{
    g_array_unref(card->queries);
    g_free(card);
}
