/* transvase cluster, with calibrate and distribute. */
#include "cluster/calibrate.h"
#include "cluster/distribute.h"
#include "run/cluster_setting.h"

enum { USUAL_TRIAL_ROWS = 300000 };

static TvClusterNode *create_node(const TvClusterSetting *setting, TvRanks *ranks, GError **error)
{
    g_autoptr(TvPlace) place = tv_cluster_node_place(&setting->spec, ranks->rank, error);
    return place != NULL ? tv_node_create(ranks, place, error) : NULL;
}

static bool save_calibration(const TvClusterSetting *setting, TvReport *report, GError **error)
{
    g_autofree char *path = tv_project_path(setting->session->project, setting->spec.calibration);
    g_autoptr(json_t) json = tv_model_to_json(&setting->model);
    g_autofree char *dump = tv_json_dump(json, true);
    g_autofree char *text = g_strconcat(dump, "\n", NULL);
    g_autoptr(GError) cause = NULL;
    if (!g_file_set_contents(path, text, -1, &cause))
        return tv_fail(error, TV_ERROR_SYSTEM, "%s", cause->message);
    json_object_update(report->result, json);
    tv_report_set(report, "file", tv_json_text(path));
    TvGrid *grid = tv_report_table(report, "parameter", ">ns", "for", NULL);
    for (unsigned i = 0; i < TV_TERMS; i++) {
        tv_grid_add(grid, "%s", tv_terms[i].symbol);
        tv_grid_add(grid, "%.1f", setting->model.prices[i] * 1e9);
        tv_grid_add(grid, "%s", tv_terms[i].unit);
    }
    tv_report_text(report, "The simple model's d is %.1f ns. Saved in %s.",
                   setting->model.simple_d * 1e9, path);
    report->is_summary = true;
    return true;
}

static TvReport *calibrate_on(const TvCall *call, TvRanks *ranks, GError **error)
{
    g_auto(TvClusterSetting) setting = {0};
    int64_t rows = USUAL_TRIAL_ROWS;
    if (!tv_call_integer(call, "trial-rows", 100, 1000000000, &rows, error) ||
        !tv_cluster_setting_init(&setting, call, error))
        return NULL;
    g_autoptr(TvClusterNode) node = create_node(&setting, ranks, error);
    g_autoptr(TvReport) report = tv_report_new();
    if (node == NULL || !tv_calibrate(node, (uint64_t)rows, &setting.model, error) ||
        !tv_ranks_agree(ranks, true, error) ||
        (ranks->rank == 0 && !save_calibration(&setting, report, error)))
        return NULL;
    if (ranks->count == 1)
        tv_context_note(call->context, "one rank has no network, so g and l are the defaults");
    if (ranks->on_host > g_get_num_processors())
        tv_context_note(call->context,
                        "%u ranks shared %u cores, so these prices hold only for that",
                        ranks->on_host, g_get_num_processors());
    return g_steal_pointer(&report);
}

static TvReport *calibrate(const TvCall *call, GError **error)
{
    return tv_parallel_run(call, calibrate_on, error);
}

/* Only rank 0 reads the source, so the others need not reach it. */
static bool share_census(TvClusterSetting *setting, TvRanks *ranks, GError **error)
{
    if (ranks->rank == 0 && !tv_cluster_take_census(setting, ranks->count, error))
        return false;
    g_autofree char *text = ranks->rank == 0 ? tv_json_dump(setting->census->json, false) : NULL;
    if (!tv_ranks_share(ranks, &text, error))
        return false;
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    g_clear_pointer(&setting->census, tv_census_free);
    setting->census = tv_census_new(json, error);
    return setting->census != NULL;
}

static TvReport *report_layout(const TvSpread *spread, unsigned ranks, const uint64_t *counts)
{
    TvReport *report = tv_report_new();
    TvGrid *grid = tv_report_table(report, "table", "placement", ">rows", ">fullest rank", NULL);
    json_t *tables = json_object();
    for (unsigned i = 0; i < spread->census->count; i++) {
        json_t *by_rank = json_array();
        uint64_t rows = 0;
        uint64_t most = 0;
        for (unsigned rank = 0; rank < ranks; rank++) {
            uint64_t count = counts[rank * spread->census->count + i];
            json_array_append_new(by_rank, tv_json_count(count));
            rows = spread->tables[i].kind == TV_BY_REPLICATING ? count : rows + count;
            most = MAX(most, count);
        }
        const char *name = spread->census->tables[i].table->name;
        g_autofree char *placement = tv_spread_describe(spread, i);
        json_object_set_new(
            tables, name, json_pack("{s:o, s:o}", "rows", tv_json_count(rows), "by_rank", by_rank));
        tv_grid_add(grid, "%s", name);
        tv_grid_add(grid, "%s", placement);
        tv_grid_add_count(grid, rows);
        tv_grid_add_count(grid, most);
    }
    tv_report_set(report, "name", tv_json_text(spread->name));
    tv_report_set(report, "layout", tv_spread_to_json(spread));
    tv_report_set(report, "ranks", json_integer(ranks));
    tv_report_set(report, "tables", tables);
    tv_report_text(report, "Built the layout \"%s\" on %u rank%s.", spread->name, ranks,
                   ranks == 1 ? "" : "s");
    report->is_summary = true;
    return report;
}

static TvReport *distribute_on(const TvCall *call, TvRanks *ranks, GError **error)
{
    g_auto(TvClusterSetting) setting = {0};
    if (!tv_cluster_setting_init(&setting, call, error) || !share_census(&setting, ranks, error))
        return NULL;
    setting.spread =
        tv_cluster_layout(&setting.spec, tv_call_option(call, "layout"), setting.census, error);
    g_autoptr(TvClusterNode) node = setting.spread ? create_node(&setting, ranks, error) : NULL;
    g_auto(TvBuffer) counts = {0};
    if (node == NULL ||
        !tv_distribute(node, setting.spread, setting.tables, setting.model.buffer, &counts, error))
        return NULL;
    return report_layout(setting.spread, ranks->count, (const void *)counts.data);
}

static TvReport *distribute(const TvCall *call, GError **error)
{
    return tv_parallel_run(call, distribute_on, error);
}

static const TvCommand calibrate_command = {
    .name = "calibrate",
    .summary = "measure the cost model's parameters on the cluster, and save them",
    .description = "It times the network, and queries over made-up tables that it then removes.",
    .example = "transvase cluster calibrate -n 8 --hostfile hosts",
    .options =
        (const TvOption[]){{"trial-rows", "N", "made-up rows for each rank (default: 300000)"},
                           {0}},
    .run = calibrate,
};

static const TvCommand distribute_command = {
    .name = "distribute",
    .summary = "lay the source's tables out over the ranks' databases",
    .description = "The new layout replaces the old one on every node, or on none.",
    .example = "transvase cluster distribute -n 4 --layout by_code",
    .options = (const TvOption[]){TV_LAYOUT_OPTION, {0}},
    .reads_sources = true,
    .run = distribute,
};

const TvCommand tv_cluster_command = {
    .name = "cluster",
    .summary = "query across machines, and predict which layout is fastest",
    .description =
        "Each MPI rank has a database with a part of the rows. With -n it starts mpirun\n"
        "itself; under mpirun or srun it joins that job.",
    .example = "transvase cluster advise -n 4 --save best\n"
               "transvase cluster distribute -n 4 --layout best",
    .options =
        (const TvOption[]){TV_RANKS_OPTION,
                           TV_HOSTFILE_OPTION,
                           {"buffer", "SIZE", "what a rank exchanges in one round (default: 4M)"},
                           {0}},
    .subcommands = (const TvCommand *const[]){&calibrate_command, &tv_cluster_advise_command,
                                              &distribute_command, &tv_cluster_predict_command,
                                              &tv_cluster_query_command, NULL},
};
