#include "cluster/calibrate.h"

#include "cluster/distribute.h"
#include "cluster/execute.h"
#include "cluster/trial_tables.h"

#include <math.h>

/* How strongly a price that the queries leave open is drawn to its usual size. */
#define PULL 0.003

enum { BARRIERS = 100, SWAPS = 6, ROUNDS = 2, FITTING_PASSES = 2000 };

typedef struct {
    TvLoad load;
    double seconds;
} Trial;

/* $0 to $3 are the tables of trial_tables.h. */
static const char *const queries[] = {
    "SELECT count(*) FROM $1",
    "SELECT sum(v) FROM $0",
    "SELECT sum(v), max(big), min(mid), sum(few), max(run) FROM $0",
    "SELECT count(*) FROM $0 WHERE v * 3 + few > mid - 7 AND few <> 3",
    "SELECT max(word) FROM $0 WHERE v < 50",
    "SELECT big, mid, v FROM $0 WHERE few < 15",
    "SELECT word, run FROM $0 WHERE few < 5",
    "SELECT few, count(*) FROM $0 GROUP BY few",
    "SELECT mid, sum(v), max(few) FROM $0 GROUP BY mid",
    "SELECT max(n) FROM (SELECT big, sum(v) AS n FROM $0 GROUP BY big) AS g",
    "SELECT max(n) FROM (SELECT run, sum(v) AS n FROM $0 GROUP BY run) AS g",
    "SELECT word, avg(v) FROM $0 WHERE few < 25 GROUP BY word",
    "SELECT few, v, count(*) FROM $0 WHERE mid < 1000 GROUP BY few, v",
    "SELECT DISTINCT mid FROM $0",
    "SELECT big, v FROM $0 ORDER BY big DESC, v LIMIT 20",
    "SELECT id, ref FROM $3 ORDER BY ref",
    "SELECT sum(s.grade) FROM $0 f JOIN $1 s ON f.mid = s.id",
    "SELECT sum(k.grade) FROM $0 f JOIN $2 k ON f.big = k.id",
    "SELECT sum(k.grade + f.v) FROM $0 f JOIN $2 k ON f.run = k.id",
    "SELECT sum(u.grade) FROM $0 f JOIN $3 u ON f.big = u.ref WHERE f.few < 20",
    "SELECT count(*) FROM $0 f JOIN $1 s ON f.mid = s.ref",
    "SELECT count(u.grade) FROM $2 k LEFT JOIN $3 u ON k.id = u.id",
    "SELECT s.grade, sum(f.v) FROM $0 f JOIN $1 s ON f.mid = s.id WHERE s.grade < 5 GROUP BY 1",
};

static bool time_swaps(TvRanks *ranks, size_t size, unsigned count, double *seconds, GError **error)
{
    g_auto(TvParcels) out = tv_parcels_new(ranks);
    g_auto(TvParcels) in = tv_parcels_new(ranks);
    memset(tv_buffer_extend(&out.bytes, size * ranks->count), 1, size * ranks->count);
    for (unsigned i = 0; i < ranks->count; i++)
        out.sizes[i] = (int)size;
    *seconds = INFINITY;
    for (unsigned round = 0; round <= ROUNDS; round++) {
        int64_t started = g_get_monotonic_time();
        for (unsigned i = 0; i < count; i++)
            if (!tv_ranks_swap(ranks, &out, &in, &(bool){false}, error))
                return false;
        *seconds =
            MIN(*seconds, (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC / count);
    }
    return tv_ranks_most(ranks, seconds, 1, error);
}

static bool time_network(TvRanks *ranks, TvModel *model, GError **error)
{
    size_t size = MAX(model->buffer, (size_t)1 << 20) / ranks->count;
    double *barrier = &model->prices[TV_TERM_BARRIER];
    double full = 0;
    if (!time_swaps(ranks, 0, BARRIERS, barrier, error) ||
        !time_swaps(ranks, size, SWAPS, &full, error))
        return false;
    model->prices[TV_TERM_SEND] =
        MAX(full - *barrier, full / 10) / ((double)size * (ranks->count - 1) / 8);
    model->ranks = ranks->count;
    return true;
}

static bool try_query(const TvClusterNode *node, const TvSpread *spread, const TvModel *model,
                      const char *query, Trial *trial, GError **error)
{
    g_autoptr(GString) text = g_string_new(query);
    for (unsigned i = 0; i < spread->census->count; i++)
        g_string_replace(text, (char[]){'$', (char)('0' + i), 0},
                         spread->census->tables[i].table->name, 0);
    g_autoptr(TvPlan) plan =
        tv_plan_new(text->str, (TvPosition){0}, model->nodes, spread->census->catalog, error);
    g_autoptr(TvProgram) program =
        plan ? tv_program_new(plan, spread, model, node->ranks->count, error) : NULL;
    g_auto(TvAnswer) answer = {0};
    if (program == NULL ||
        !tv_execute(node->ranks, node->database, program, model->buffer, &answer, error) ||
        !tv_ranks_most(node->ranks, &answer.seconds, 1, error))
        return false;
    trial->load = tv_program_load(program);
    trial->seconds = trial->seconds > 0 ? MIN(trial->seconds, answer.seconds) : answer.seconds;
    return true;
}

/* The one factor on some of the prices that fits best, as the mean of the ratios' logarithms. */
static double mean_ratio(const Trial *trials, const TvModel *model, unsigned ranks,
                         double (*predict)(const TvModel *, const TvLoad *, unsigned))
{
    double sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++)
        sum += log(trials[i].seconds / predict(model, &trials[i].load, ranks));
    return exp(sum / (double)G_N_ELEMENTS(queries));
}

/* Least squares on the relative errors, a price at a time, with none below zero. */
static void fit(const Trial *trials, TvModel *model, unsigned ranks)
{
    model->simple_d *= mean_ratio(trials, model, ranks, tv_model_simple_seconds);
    double scale = mean_ratio(trials, model, ranks, tv_model_seconds);
    for (unsigned pass = 0; pass < FITTING_PASSES * TV_TERM_SEND; pass++) {
        unsigned term = pass % TV_TERM_SEND;
        double usual = tv_terms[term].usual * scale;
        double slope = PULL * (usual - model->prices[term]) / (usual * usual);
        double curve = PULL / (usual * usual);
        for (const Trial *trial = trials; trial < trials + G_N_ELEMENTS(queries); trial++) {
            double weight = trial->load.of[term] / trial->seconds;
            slope += weight * (1 - tv_model_seconds(model, &trial->load, ranks) / trial->seconds);
            curve += weight * weight;
        }
        model->prices[term] = MAX(usual / 20, model->prices[term] + slope / curve);
    }
}

static bool try_queries(const TvClusterNode *node, uint64_t rows, TvModel *model, GError **error)
{
    TvRanks *ranks = node->ranks;
    g_autoptr(TvSource) source = tv_trial_source(rows * ranks->count, model->nodes, ranks->context);
    g_autoptr(TvCensus) census = tv_census_take(source, source->tables, ranks->count, error);
    g_autoptr(TvSpread) spread = census ? tv_spread_read("trial", NULL, census, error) : NULL;
    if (spread == NULL)
        return false;
    tv_trial_lay_out(spread);
    g_auto(TvBuffer) counts = {0};
    if (!tv_distribute_stage(node, TV_TRIAL_ID, spread, source->tables, model->buffer, &counts,
                             error))
        return false;
    Trial trials[G_N_ELEMENTS(queries)] = {0};
    tv_progress_begin(ranks->context, 0, "timing queries");
    for (size_t i = 0; i < ROUNDS * G_N_ELEMENTS(queries); i++) {
        size_t query = i % G_N_ELEMENTS(queries);
        if (!try_query(node, spread, model, queries[query], &trials[query], error))
            return false;
    }
    fit(trials, model, ranks->count);
    return true;
}

bool tv_calibrate(TvClusterNode *node, uint64_t rows, TvModel *model, GError **error)
{
    model->is_calibrated = (node->ranks->count == 1 || time_network(node->ranks, model, error)) &&
                           try_queries(node, rows, model, error);
    return tv_node_discard(node, model->is_calibrated ? error : NULL) && model->is_calibrated;
}
