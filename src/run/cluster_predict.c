/* transvase cluster predict and advise, which start no ranks and move no rows. */
#include "cluster/advise.h"
#include "cluster/forecast.h"
#include "model/value_text.h"
#include "project/edit.h"
#include "run/cluster_setting.h"

#define MOST_ROWS 1e15
#define MODEL_OPTIONS                                                                              \
    TV_QUERIES_OPTION,                                                                             \
        {"network", "KIND", "g and l grow with the ranks: linear (default) or log"},               \
        {"set", "NAME=SECONDS", "suppose a parameter, such as g=2e-8", .repeats = true},           \
    {                                                                                              \
        "rows", "TABLE=N", "suppose a table's size", .repeats = true                               \
    }

enum { USUAL_RANKS = 4, ADVISED_LAYOUTS = 3 };

static const char *text_at(const json_t *object, const char *member)
{
    return json_string_value(json_object_get(object, member));
}

static double number_at(const json_t *object, const char *member)
{
    return json_number_value(json_object_get(object, member));
}

static bool suppose_rows(TvCensus *census, const char *setting, GError **error)
{
    const char *equals = strrchr(setting, '=');
    double rows = 0;
    if (equals == NULL || !tv_read_float(equals + 1, strlen(equals + 1), &rows) ||
        !(rows >= 0 && rows <= MOST_ROWS))
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not TABLE=N, such as sales=1e9", setting);
    g_autofree char *name = g_strndup(setting, (size_t)(equals - setting));
    const TvTable *table = tv_catalog_find_table(census->catalog, name, error);
    if (table != NULL)
        tv_census_resize(census, tv_census_position(census, table), rows);
    return table != NULL;
}

static bool start(TvClusterSetting *setting, const TvCall *call, unsigned *ranks, GError **error)
{
    int64_t count = USUAL_RANKS;
    int network = TV_NETWORK_LINEAR;
    if (!tv_cluster_setting_init(setting, call, error) ||
        !tv_cluster_read_calibration(setting, NULL, error))
        return false;
    count = setting->model.is_calibrated ? setting->model.ranks : count;
    if (!tv_call_integer(call, "ranks", 1, TV_MOST_RANKS, &count, error) ||
        !tv_call_choice(call, "network", tv_network_names, &network, error))
        return false;
    *ranks = (unsigned)count;
    setting->model.network = (TvNetwork)network;
    /* Supposed prices are those of the supposed cluster. */
    if (!setting->model.is_calibrated && tv_call_option(call, "set") != NULL)
        setting->model.ranks = *ranks;
    for (const char *const *each = tv_call_values(call, "set"); *each != NULL; each++)
        if (!tv_model_set(&setting->model, *each, error))
            return false;
    if (!tv_cluster_take_census(setting, 1, error))
        return false;
    for (const char *const *each = tv_call_values(call, "rows"); *each != NULL; each++)
        if (!suppose_rows(setting->census, *each, error))
            return false;
    return true;
}

static TvReport *new_report(const TvClusterSetting *setting, unsigned ranks)
{
    TvReport *report = tv_report_new();
    json_t *model = tv_model_to_json(&setting->model);
    json_t *units = json_object();
    for (unsigned i = 0; i < TV_TERMS; i++)
        json_object_set_new(units, tv_terms[i].symbol, json_string(tv_terms[i].unit));
    json_object_set_new(model, "units", units);
    tv_report_set(report, "ranks", json_integer(ranks));
    tv_report_set(report, "model", model);
    if (!setting->model.is_calibrated)
        tv_context_note(setting->call->context,
                        "the parameters are defaults, for SQLite nodes on a gigabit network: "
                        "\"transvase cluster calibrate\" measures this cluster's");
    return report;
}

static void add_seconds(TvGrid *grid, const json_t *object, const char *member)
{
    g_autofree char *text = tv_cluster_seconds_text(object, member);
    tv_grid_add(grid, "%s", text);
}

static void show_curve(TvReport *report, const char *name, const json_t *forecast)
{
    const json_t *curve = json_object_get(forecast, "curve");
    tv_report_heading(report, "Predicted speed-up of \"%s\" over one database", name);
    TvGrid *grid = tv_report_table(report, ">ranks", ">time", ">speed-up", ">simple model", NULL);
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *point = json_array_get(curve, i);
        tv_grid_add_count(grid, (uint64_t)number_at(point, "ranks"));
        add_seconds(grid, point, "predicted_seconds");
        tv_grid_add(grid, "%.1f", number_at(point, "speed_up"));
        tv_grid_add(grid, "%.1f", number_at(point, "simple_speed_up"));
    }
}

static void note_hot_keys(TvContext *context, const char *name, const json_t *forecast)
{
    const json_t *keys = json_object_get(forecast, "hot_keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        tv_context_note(
            context,
            "a hot key unbalances \"%s\": %s.%s is %s in %.0f%% of the rows, so one rank "
            "gets %.1f times an even share",
            name, text_at(key, "table"), text_at(key, "column"), text_at(key, "value"),
            100 * number_at(key, "part_of_rows"), number_at(key, "times_even_share"));
    }
}

static void show_supersteps(TvReport *report, const char *name, const json_t *query)
{
    const json_t *steps = json_object_get(query, "supersteps");
    if (steps == NULL)
        return;
    g_autofree char *total = tv_cluster_seconds_text(query, "predicted_seconds");
    TvBranch *root = tv_report_tree(report, "%s: %s", name, total);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        g_autofree char *seconds = tv_cluster_seconds_text(step, "predicted_seconds");
        g_autofree char *simple = tv_cluster_seconds_text(step, "simple_seconds");
        TvBranch *branch =
            tv_branch_add(root, "superstep %zu sends %s", i + 1, text_at(step, "sends"));
        tv_branch_add(branch, "%s", text_at(step, "sql"));
        tv_branch_add(branch, "%s = %s", seconds, text_at(step, "formula"));
        tv_branch_add(branch, "simple model: %s = %s", simple, text_at(step, "simple_formula"));
    }
}

static TvReport *predict(const TvCall *call, GError **error)
{
    g_auto(TvClusterSetting) setting = {0};
    unsigned ranks = 0;
    if (!start(&setting, call, &ranks, error))
        return NULL;
    setting.spread =
        tv_cluster_layout(&setting.spec, tv_call_option(call, "layout"), setting.census, error);
    if (setting.spread == NULL || !tv_cluster_read_queries(&setting, error))
        return NULL;
    g_autoptr(json_t) forecast =
        tv_forecast(setting.workload, setting.spread, &setting.model, ranks, error);
    if (forecast == NULL)
        return NULL;
    TvReport *report = new_report(&setting, ranks);
    tv_report_set(report, "name", tv_json_text(setting.spread->name));
    json_object_update(report->result, forecast);
    tv_report_heading(report, "Predicted for \"%s\" on %u rank%s", setting.spread->name, ranks,
                      ranks == 1 ? "" : "s");
    const char *name = NULL;
    json_t *query = NULL;
    json_object_foreach(json_object_get(forecast, "queries"), name, query)
        show_supersteps(report, name, query);
    show_curve(report, setting.spread->name, forecast);
    note_hot_keys(call->context, setting.spread->name, forecast);
    return report;
}

static bool read_own_layouts(const TvClusterSetting *setting, GPtrArray *spreads, GError **error)
{
    const TvYaml *layouts = setting->spec.layouts;
    for (unsigned i = 0; layouts != NULL && i < layouts->count; i++) {
        TvSpread *spread =
            tv_cluster_layout(&setting->spec, layouts->items[i]->key->text, setting->census, error);
        if (spread == NULL)
            return false;
        g_ptr_array_add(spreads, spread);
    }
    return true;
}

static gboolean are_equal(const void *left, const void *right)
{
    return tv_spread_equal(left, right);
}

/* Advice that the user already has keeps the user's name. */
static void add_advice(const TvClusterSetting *setting, unsigned ranks, GPtrArray *spreads)
{
    g_autoptr(GPtrArray) advice = tv_advise(setting->workload, setting->census, spreads,
                                            &setting->model, ranks, ADVISED_LAYOUTS);
    for (unsigned i = 0, number = 0; i < advice->len; i++) {
        if (g_ptr_array_find_with_equal_func(spreads, advice->pdata[i], are_equal, NULL))
            continue;
        g_autofree char *name = NULL;
        do {
            g_free(name);
            name = ++number == 1 ? g_strdup("advised") : g_strdup_printf("advised_%u", number);
        } while (tv_yaml_find(setting->spec.layouts, name) != NULL);
        g_ptr_array_add(spreads, tv_spread_copy(advice->pdata[i], name));
    }
}

static int compare_forecasts(const void *left, const void *right)
{
    double one = number_at(*(json_t *const *)left, "predicted_seconds");
    double other = number_at(*(json_t *const *)right, "predicted_seconds");
    return (one > other) - (one < other);
}

static void free_json(void *json)
{
    json_decref(json);
}

static void show_ranking(TvReport *report, const GPtrArray *ranked)
{
    const json_t *best = ranked->pdata[0];
    json_t *layouts = json_object();
    TvGrid *grid =
        tv_report_table(report, "layout", ">predicted", ">speed-up", ">simple model", NULL);
    for (unsigned i = 0; i < ranked->len; i++) {
        json_object_set(layouts, text_at(ranked->pdata[i], "name"), ranked->pdata[i]);
        tv_grid_add(grid, "%s", text_at(ranked->pdata[i], "name"));
        add_seconds(grid, ranked->pdata[i], "predicted_seconds");
        tv_grid_add(grid, "%.1f", number_at(ranked->pdata[i], "speed_up"));
        add_seconds(grid, ranked->pdata[i], "simple_seconds");
    }
    tv_report_set(report, "layouts", layouts);
    tv_report_set(report, "best", json_string(text_at(best, "name")));
    tv_report_heading(report, "The best is \"%s\"", text_at(best, "name"));
    grid = tv_report_table(report, "table", "placement", ">rows", ">fullest rank", NULL);
    const char *name = NULL;
    json_t *table = NULL;
    json_object_foreach(json_object_get(best, "tables"), name, table)
    {
        tv_grid_add(grid, "%s", name);
        tv_grid_add(grid, "%s", text_at(table, "placement"));
        tv_grid_add_count(grid, (uint64_t)number_at(table, "rows"));
        tv_grid_add_count(grid, (uint64_t)number_at(table, "rows_on_fullest_rank"));
    }
    show_curve(report, text_at(best, "name"), best);
}

/* A name of the ranking saves that layout, and any other the best. */
static bool save(const TvClusterSetting *setting, const GPtrArray *ranked, TvReport *report,
                 GError **error)
{
    const char *name = tv_call_option(setting->call, "save");
    if (name == NULL)
        return true;
    if (tv_yaml_find(setting->spec.layouts, name) != NULL) {
        tv_fail(error, TV_ERROR_INPUT, "the project already has a layout \"%s\"", name);
        return tv_error_hint(error, "save under another name, or remove that one");
    }
    const json_t *named = json_object_get(json_object_get(report->result, "layouts"), name);
    const char *path = setting->session->project->path;
    if (!tv_project_edit(path, TV_KEYS("cluster", "layouts", name),
                         json_object_get(named ? named : ranked->pdata[0], "layout"), error))
        return false;
    tv_report_set(report, "saved", tv_json_text(name));
    tv_report_text(report, "Saved the layout \"%s\" in %s.", name, path);
    return true;
}

static TvReport *advise(const TvCall *call, GError **error)
{
    g_auto(TvClusterSetting) setting = {0};
    unsigned ranks = 0;
    if (!start(&setting, call, &ranks, error))
        return NULL;
    setting.spread = tv_spread_read("default", NULL, setting.census, error);
    g_autoptr(GPtrArray) spreads = g_ptr_array_new_with_free_func((GDestroyNotify)tv_spread_free);
    if (!read_own_layouts(&setting, spreads, error) || !tv_cluster_read_queries(&setting, error))
        return NULL;
    add_advice(&setting, ranks, spreads);
    g_autoptr(GPtrArray) ranked = g_ptr_array_new_with_free_func(free_json);
    for (unsigned i = 0; i < spreads->len; i++) {
        const TvSpread *spread = spreads->pdata[i];
        json_t *forecast = tv_forecast(setting.workload, spread, &setting.model, ranks, error);
        if (forecast == NULL)
            return NULL;
        json_object_set_new(forecast, "name", tv_json_text(spread->name));
        json_object_set_new(forecast, "own",
                            json_boolean(tv_yaml_find(setting.spec.layouts, spread->name)));
        note_hot_keys(call->context, spread->name, forecast);
        g_ptr_array_add(ranked, forecast);
    }
    g_ptr_array_sort(ranked, compare_forecasts);
    g_autoptr(TvReport) report = new_report(&setting, ranks);
    tv_report_heading(report, "The workload on %u rank%s", ranks, ranks == 1 ? "" : "s");
    show_ranking(report, ranked);
    return save(&setting, ranked, report, error) ? g_steal_pointer(&report) : NULL;
}

const TvCommand tv_cluster_predict_command = {
    .name = "predict",
    .summary = "show each superstep of a query, and what it should cost",
    .usage = "[QUERY...]",
    .description =
        "With no QUERY it takes the workload. It samples the source, and needs no ranks\n"
        "and no layout built, so -n may be any number.",
    .example = "transvase cluster predict -n 1000 --network log --rows sales=1e10",
    .most_arguments = TV_ANY_NUMBER,
    .options = (const TvOption[]){TV_LAYOUT_OPTION, MODEL_OPTIONS, {0}},
    .reads_sources = true,
    .run = predict,
};

const TvCommand tv_cluster_advise_command = {
    .name = "advise",
    .summary = "search for the layout that runs the workload fastest",
    .usage = "[QUERY...]",
    .description = "It ranks what it finds beside the project's layouts, and builds none of them.",
    .example = "transvase cluster advise -n 8 --save best",
    .most_arguments = TV_ANY_NUMBER,
    .options = (const TvOption[]){MODEL_OPTIONS,
                                  {"save", "NAME", "add the best layout to the project file"},
                                  {0}},
    .reads_sources = true,
    .run = advise,
};
