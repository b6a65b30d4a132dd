#include "run/cluster_setting.h"

#include "base/text.h"
#include "cluster/forecast.h"
#include "project/workload_spec.h"

enum { LEAST_BUFFER = 8, MOST_BUFFER = 1 << 30 };

bool tv_cluster_setting_init(TvClusterSetting *setting, const TvCall *call, GError **error)
{
    *setting = (TvClusterSetting){call, tv_session_new(call, NULL, error)};
    if (setting->session == NULL ||
        !tv_project_cluster(setting->session->project, &setting->spec, error))
        return false;
    setting->model = tv_model_usual(setting->spec.dialect);
    const char *size = tv_call_option(call, "buffer");
    uint64_t buffer = setting->model.buffer;
    if (size != NULL &&
        (!tv_text_read_size(size, &buffer) || buffer < LEAST_BUFFER || buffer > MOST_BUFFER))
        return tv_fail(error, TV_ERROR_INPUT, "--buffer must be a size from 8 to 1G, not \"%s\"",
                       size);
    setting->model.buffer = buffer;
    return true;
}

void tv_cluster_setting_clear(TvClusterSetting *setting)
{
    g_clear_pointer(&setting->workload, tv_workload_free);
    g_clear_pointer(&setting->spread, tv_spread_free);
    g_clear_pointer(&setting->census, tv_census_free);
    g_clear_pointer(&setting->tables, g_ptr_array_unref);
    g_clear_pointer(&setting->session, tv_session_free);
}

bool tv_cluster_read_calibration(TvClusterSetting *setting, TvRanks *ranks, GError **error)
{
    g_autofree char *path = tv_project_path(setting->session->project, setting->spec.calibration);
    g_autofree char *text = NULL;
    g_autoptr(GError) cause = NULL;
    if ((ranks == NULL || ranks->rank == 0) && !g_file_get_contents(path, &text, NULL, &cause) &&
        !g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return tv_fail(error, TV_ERROR_SYSTEM, "%s", cause->message);
    if (ranks != NULL && !tv_ranks_share(ranks, &text, error))
        return false;
    TvModel saved = setting->model;
    if (text != NULL && !tv_model_read(&saved, text, error))
        return tv_error_prefix(error, "could not use the calibration in %s", path);
    if (saved.nodes == setting->model.nodes)
        setting->model = saved;
    else
        tv_context_note(setting->call->context, "the calibration is of %s nodes, and is not used",
                        tv_dialect_name(saved.nodes));
    return true;
}

static bool is_named(const TvClusterSpec *spec, const TvTable *table)
{
    for (unsigned i = 0; spec->layouts != NULL && i < spec->layouts->count; i++) {
        const TvYaml *layout = spec->layouts->items[i];
        for (unsigned j = 0; layout->kind == TV_YAML_MAP && j < layout->count; j++)
            if (tv_names_alike(layout->items[j]->key->text, table->name))
                return true;
    }
    return false;
}

bool tv_cluster_take_census(TvClusterSetting *setting, unsigned ranks, GError **error)
{
    const char *name = setting->spec.source->name;
    g_autofree char *all = g_strconcat(name, ".*", NULL);
    if (!tv_session_open(setting->session, (const char *[]){all, NULL}, error))
        return false;
    const GPtrArray *sources = setting->session->catalog->sources;
    const TvSource *source = sources->pdata[0];
    for (unsigned i = 1; strcmp(source->name, name) != 0; i++)
        source = sources->pdata[i];
    setting->tables = g_ptr_array_new();
    for (unsigned i = 0; i < source->tables->len; i++) {
        TvTable *table = source->tables->pdata[i];
        if (tv_table_left_out(table, NULL) == NULL || is_named(&setting->spec, table))
            g_ptr_array_add(setting->tables, table);
    }
    if (setting->tables->len == 0)
        return tv_fail(error, TV_ERROR_INPUT, "%s has no tables", source->shown);
    for (unsigned i = 0; i < setting->tables->len; i++)
        if (!tv_table_check_readable(setting->tables->pdata[i], error) ||
            !tv_table_settle_types(setting->tables->pdata[i], error))
            return false;
    setting->census = tv_census_take(source, setting->tables, ranks, error);
    return setting->census != NULL;
}

static TvWorkload *read_arguments(const TvClusterSetting *setting, GError **error)
{
    g_autoptr(TvWorkload) workload = tv_workload_new();
    for (unsigned i = 0; i < setting->call->arguments->len; i++) {
        unsigned before = workload->queries->len;
        tv_workload_add_text(workload, tv_call_argument(setting->call, i), "query",
                             setting->census->dialect, setting->census->catalog);
        if (workload->queries->len == before) {
            tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not a SELECT",
                    tv_call_argument(setting->call, i));
            return NULL;
        }
    }
    return g_steal_pointer(&workload);
}

static void blame_view(const TvCensus *census, GError **problem)
{
    const json_t *views = json_object_get(census->json, "other_views");
    for (size_t i = 0; json_is_string(json_array_get(views, i)); i++) {
        const char *name = json_string_value(json_array_get(views, i));
        g_autofree char *missing = g_strdup_printf("there is no table \"%s\"", name);
        if (!g_str_has_prefix((*problem)->message, missing))
            continue;
        g_autofree char *fact = g_strdup_printf("the view \"%s\" is in no layout", name);
        tv_error_reword(problem, missing, fact);
        tv_error_hint(problem, "name it in one, as a table, to lay its rows out");
    }
}

bool tv_cluster_read_queries(TvClusterSetting *setting, GError **error)
{
    const TvCall *call = setting->call;
    bool are_given = call->arguments->len > 0;
    if (are_given && tv_call_option(call, "workload") != NULL)
        return tv_fail(error, TV_ERROR_INPUT, "give either queries or --workload, not both");
    setting->workload =
        are_given ? read_arguments(setting, error)
                  : tv_project_workload(setting->session->project, tv_call_values(call, "workload"),
                                        setting->census->catalog, error);
    if (setting->workload == NULL)
        return false;
    unsigned planned = tv_forecast_prepare(setting->workload, setting->spread, &setting->model);
    for (unsigned i = 0; i < setting->workload->queries->len; i++) {
        TvQuery *query = setting->workload->queries->pdata[i];
        if (query->plan != NULL)
            continue;
        blame_view(setting->census, &query->problem);
        if (are_given || planned == 0) {
            g_propagate_error(error, g_error_copy(query->problem));
            return false;
        }
        g_autofree char *problem = tv_query_describe_problem(query);
        tv_context_note(call->context, "%s", problem);
    }
    return true;
}

char *tv_cluster_seconds_text(const json_t *object, const char *member)
{
    double seconds = json_number_value(json_object_get(object, member));
    return seconds < 1 ? g_strdup_printf("%.1f ms", seconds * 1000)
                       : g_strdup_printf("%.2f s", seconds);
}
