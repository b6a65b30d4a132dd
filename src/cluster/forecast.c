#include "cluster/forecast.h"

#include "cluster/floats.h"
#include "cluster/quotients.h"
#include "sql/walk.h"

#include <math.h>

/* A key is hot if its rank has this much more than an even share. */
#define UNBALANCED 1.2

static const unsigned curve_ranks[] = {1, 2, 4, 6, 8, 16, 32, 64, 128, 256, 512, 1000};

typedef struct {
    double full;
    double simple;
} Seconds;

/* MySQL's LIKE follows its column's collation, and only those that compare bytes reach other nodes.
 */
static bool heed_case(const TvExpr *expr, G_GNUC_UNUSED void *data)
{
    if (tv_expr_is_call(expr, TV_FN_LIKE) && tv_expr_contains(expr, TV_EXPR_COLUMN))
        ((TvExpr *)expr)->dialect = TV_DIALECT_POSTGRESQL;
    return true;
}

static void heed_case_in_select(const TvSelect *select, void *data)
{
    tv_select_walk_exprs(select, heed_case, data);
}

static bool can_be_planned(TvQuery *query, const TvSpread *spread, const TvModel *model)
{
    const GArray *values = query->parameters;
    if (values != NULL && !tv_plan_set_parameters(query->plan, (const void *)values->data,
                                                  values->len, &query->problem))
        return false;
    if (!tv_floats_rewrite(query->plan, spread->census, model->nodes, &query->problem))
        return false;
    bool from_mysql =
        query->plan->kind == TV_PLAN_SELECT && spread->census->dialect == TV_DIALECT_MYSQL;
    if (from_mysql && model->nodes != TV_DIALECT_MYSQL)
        tv_select_walk(query->plan->select, heed_case_in_select, NULL);
    if (from_mysql && model->nodes == TV_DIALECT_SQLITE)
        tv_quotients_rewrite(query->plan, spread->census);
    g_autoptr(TvProgram) program = tv_program_new(query->plan, spread, model, 2, &query->problem);
    return program != NULL;
}

unsigned tv_forecast_prepare(TvWorkload *workload, const TvSpread *spread, const TvModel *model)
{
    unsigned planned = 0;
    for (unsigned i = 0; i < workload->queries->len; i++) {
        TvQuery *query = workload->queries->pdata[i];
        if (query->plan != NULL && !can_be_planned(query, spread, model))
            g_clear_pointer(&query->plan, tv_plan_free);
        planned += query->plan != NULL;
    }
    return planned;
}

static json_t *describe_superstep(const TvSuperstep *step, const TvModel *model, unsigned ranks)
{
    static const char *const moves[] = {"repartition", "broadcast", "gather"};
    json_t *terms = json_object();
    for (unsigned i = 0; i < TV_TERMS; i++)
        json_object_set_new(terms, tv_terms[i].symbol, json_real(round(step->load.of[i])));
    g_autofree char *formula = tv_load_formula(&step->load, false);
    g_autofree char *simple = tv_load_formula(&step->load, true);
    return json_pack("{s:o, s:b, s:s, s:o, s:s?, s:f, s:o, s:s, s:f, s:s, s:f}", "sql",
                     tv_json_text(step->sql), "on_rank_0_only", step->on_first_only, "exchange",
                     moves[step->move], "sends", tv_json_text(step->purpose), "into", step->table,
                     "rows", round(step->rows), "terms", terms, "formula", formula,
                     "predicted_seconds", tv_model_seconds(model, &step->load, ranks),
                     "simple_formula", simple, "simple_seconds",
                     tv_model_simple_seconds(model, &step->load, ranks));
}

static Seconds seconds_of(const TvProgram *program, const TvModel *model)
{
    TvLoad load = tv_program_load(program);
    return (Seconds){tv_model_seconds(model, &load, program->ranks),
                     tv_model_simple_seconds(model, &load, program->ranks)};
}

json_t *tv_forecast_program(const TvProgram *program, const TvModel *model)
{
    json_t *steps = json_array();
    for (unsigned i = 0; i < program->supersteps->len; i++)
        json_array_append_new(
            steps, describe_superstep(&g_array_index(program->supersteps, TvSuperstep, i), model,
                                      program->ranks));
    Seconds seconds = seconds_of(program, model);
    return json_pack("{s:f, s:f, s:o}", "predicted_seconds", seconds.full, "simple_seconds",
                     seconds.simple, "supersteps", steps);
}

json_t *tv_forecast_refusal(const TvQuery *query)
{
    g_auto(GStrv) parts = tv_error_split(query->problem);
    return json_pack("{s:o}", "unsupported", tv_json_text(parts[0]));
}

static json_t *describe_query(const TvQuery *query, const TvProgram *program, const TvModel *model)
{
    if (program == NULL)
        return tv_forecast_refusal(query);
    json_t *json = tv_forecast_program(program, model);
    json_object_set_new(json, "sql", tv_json_text(query->text));
    json_object_set_new(json, "weight", json_real(query->weight));
    return json;
}

/* Also describes each query in `queries`, unless that is NULL. */
static bool total_seconds(const TvWorkload *workload, const TvSpread *spread, const TvModel *model,
                          unsigned ranks, json_t *queries, Seconds *total, GError **error)
{
    *total = (Seconds){0};
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvQuery *query = workload->queries->pdata[i];
        g_autoptr(TvProgram) program = NULL;
        if (query->plan != NULL) {
            program = tv_program_new(query->plan, spread, model, ranks, error);
            if (program == NULL)
                return false;
            Seconds seconds = seconds_of(program, model);
            total->full += query->weight * seconds.full;
            total->simple += query->weight * seconds.simple;
        }
        if (queries != NULL)
            json_object_set_new(queries, query->name, describe_query(query, program, model));
    }
    return true;
}

static json_t *describe_point(unsigned ranks, Seconds seconds, Seconds alone)
{
    return json_pack("{s:i, s:f, s:f, s:f, s:f}", "ranks", (int)ranks, "predicted_seconds",
                     seconds.full, "speed_up", seconds.full > 0 ? alone.full / seconds.full : 1,
                     "simple_seconds", seconds.simple, "simple_speed_up",
                     seconds.simple > 0 ? alone.simple / seconds.simple : 1);
}

static json_t *describe_tables(const TvSpread *spread, unsigned ranks)
{
    json_t *tables = json_object();
    for (unsigned i = 0; i < spread->census->count; i++) {
        const TvTableFacts *facts = &spread->census->tables[i];
        g_autofree char *placement = tv_spread_describe(spread, i);
        json_object_set_new(
            tables, facts->table->name,
            json_pack("{s:o, s:I, s:I}", "placement", tv_json_text(placement), "rows",
                      (json_int_t)facts->rows, "rows_on_fullest_rank",
                      (json_int_t)ceil(facts->rows * tv_spread_share(spread, i, ranks))));
    }
    return tables;
}

static json_t *find_hot_keys(const TvSpread *spread, unsigned ranks)
{
    json_t *keys = json_array();
    for (unsigned i = 0; i < spread->census->count; i++) {
        const TvTableFacts *facts = &spread->census->tables[i];
        TvColumns columns = spread->tables[i].columns;
        if (columns.count != 1 || facts->rows < 100.0 * ranks)
            continue;
        const TvColumnFacts *column = &facts->columns[columns.at[0]];
        double load = tv_spread_share(spread, i, ranks) * ranks;
        if (load > UNBALANCED && column->hottest * ranks > UNBALANCED - 1)
            json_array_append_new(
                keys, json_pack("{s:s, s:s, s:s, s:f, s:f}", "table", facts->table->name, "column",
                                facts->table->columns[columns.at[0]].name, "value", column->hot,
                                "part_of_rows", column->hottest, "times_even_share", load));
    }
    return keys;
}

json_t *tv_forecast(const TvWorkload *workload, const TvSpread *spread, const TvModel *model,
                    unsigned ranks, GError **error)
{
    g_autoptr(json_t) queries = json_object();
    g_autoptr(json_t) curve = json_array();
    Seconds alone;
    Seconds seconds;
    if (!total_seconds(workload, spread, model, 1, NULL, &alone, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(curve_ranks); i++) {
        if (!total_seconds(workload, spread, model, curve_ranks[i], NULL, &seconds, error))
            return NULL;
        json_array_append_new(curve, describe_point(curve_ranks[i], seconds, alone));
    }
    if (!total_seconds(workload, spread, model, ranks, queries, &seconds, error))
        return NULL;
    json_t *forecast = describe_point(ranks, seconds, alone);
    json_object_update_new(
        forecast, json_pack("{s:o, s:o, s:o, s:O, s:O}", "layout", tv_spread_to_json(spread),
                            "tables", describe_tables(spread, ranks), "hot_keys",
                            find_hot_keys(spread, ranks), "queries", queries, "curve", curve));
    return forecast;
}
