/* transvase cluster query. */
#include "cluster/execute.h"
#include "cluster/forecast.h"
#include "cluster/node.h"
#include "connect/retype.h"
#include "run/cluster_setting.h"
#include "run/rows_report.h"

/* All of an answer's rows, as one batch. */
typedef struct {
    TvStream stream;
    TvBatch batch;
} Rows;

static bool next_rows(TvStream *stream, TvBatch *batch, G_GNUC_UNUSED GError **error)
{
    *batch = ((Rows *)stream)->batch;
    ((Rows *)stream)->batch.rows = 0;
    return true;
}

/* A node of another kind than the source may lack a type: SQLite has no dates, MySQL no booleans.
 */
static bool report_rows(const TvClusterSetting *setting, const TvSelect *select, TvAnswer *answer,
                        TvReport *report, json_t *object, GError **error)
{
    size_t width = select->outputs->len;
    size_t count = answer->values.length / sizeof(TvValue);
    Rows rows = {{next_rows}, {(void *)answer->values.data, count / width, width}};
    g_autoptr(TvTable) shape = tv_table_new("result");
    for (unsigned i = 0; i < width; i++) {
        const TvOutput *output = select->outputs->pdata[i];
        tv_table_add_column(shape, output->name, output->type);
    }
    for (size_t i = 0; setting->census->dialect != TV_DIALECT_SQLITE && i < count; i++) {
        TvKind kind = shape->columns[i % width].type.kind;
        if (setting->model.nodes != setting->census->dialect || kind == TV_BOOLEAN)
            tv_value_retype(&rows.batch.values[i], kind, &answer->arena);
        if (setting->model.nodes == TV_DIALECT_SQLITE)
            tv_embedded_restore_places(&rows.batch.values[i],
                                       ((const TvOutput *)select->outputs->pdata[i % width])->expr,
                                       &answer->arena);
    }
    return tv_report_rows(report, object, &(TvResult){shape, &rows.stream}, UINT64_MAX,
                          setting->call, error);
}

static void report_times(const TvClusterSetting *setting, const TvProgram *program,
                         const TvAnswer *answer, TvReport *report, json_t *object)
{
    json_object_update_new(object, tv_forecast_program(program, &setting->model));
    json_object_set_new(object, "seconds", json_real(answer->seconds));
    for (unsigned i = 0; i < answer->measures->len; i++) {
        const TvMeasure *measure = &g_array_index(answer->measures, TvMeasure, i);
        json_object_update_new(json_array_get(json_object_get(object, "supersteps"), i),
                               json_pack("{s:f, s:f, s:I, s:I}", "seconds", measure->seconds,
                                         "busiest_cpu_seconds", measure->cpu_seconds, "words",
                                         (json_int_t)measure->words, "rounds",
                                         (json_int_t)measure->rounds));
    }
    if (tv_call_flag(setting->call, "quiet"))
        return;
    g_autofree char *took = tv_cluster_seconds_text(object, "seconds");
    g_autofree char *predicted = tv_cluster_seconds_text(object, "predicted_seconds");
    tv_report_text(report, "%u superstep%s in %s, without start-up; predicted%s: %s.",
                   answer->measures->len, answer->measures->len == 1 ? "" : "s", took,
                   setting->model.is_calibrated ? "" : " without calibration", predicted);
}

static bool answer_query(const TvClusterSetting *setting, const TvClusterNode *node,
                         const TvQuery *query, TvReport *report, json_t *object, GError **error)
{
    TvRanks *ranks = node->ranks;
    g_autoptr(TvProgram) program =
        tv_program_new(query->plan, setting->spread, &setting->model, ranks->count, error);
    g_auto(TvAnswer) answer = {0};
    if (program == NULL ||
        !tv_execute(ranks, node->database, program, setting->model.buffer, &answer, error) ||
        !report_rows(setting, query->plan->select, &answer, report, object, error))
        return setting->workload->queries->len > 1 && tv_error_prefix(error, "%s", query->name);
    report_times(setting, program, &answer, report, object);
    return true;
}

static bool answer_all(const TvClusterSetting *setting, const TvClusterNode *node, TvReport *report,
                       GError **error)
{
    const GPtrArray *queries = setting->workload->queries;
    if (queries->len == 1 && setting->call->arguments->len == 1)
        return answer_query(setting, node, queries->pdata[0], report, report->result, error);
    json_t *results = json_object();
    tv_report_set(report, "queries", results);
    for (unsigned i = 0; i < queries->len; i++) {
        const TvQuery *query = queries->pdata[i];
        json_t *result = query->plan ? json_object() : tv_forecast_refusal(query);
        json_object_set_new(results, query->name, result);
        if (query->plan == NULL)
            continue;
        tv_report_heading(report, "%s", query->name);
        if (!answer_query(setting, node, query, report, result, error))
            return false;
    }
    return true;
}

static bool check_layout(const TvClusterSetting *setting, unsigned ranks, GError **error)
{
    const char *name =
        tv_cluster_layout_name(&setting->spec, tv_call_option(setting->call, "layout"));
    if (name == NULL)
        return true;
    g_autoptr(TvSpread) asked = tv_cluster_layout(&setting->spec, name, setting->census, error);
    if (asked == NULL || tv_spread_equal(asked, setting->spread))
        return asked != NULL;
    const char *held = setting->spread->name;
    bool has_changed = strcmp(asked->name, held) == 0;
    if (has_changed)
        tv_fail(error, TV_ERROR_INPUT, "the layout \"%s\" has changed since it was built", name);
    else
        tv_fail(error, TV_ERROR_INPUT, "the nodes hold the layout \"%s\", not \"%s\"", held, name);
    g_autofree char *other =
        has_changed ? g_strdup("") : g_strdup_printf("give --layout %s, or ", held);
    return tv_error_hint(error, "%srun \"transvase cluster distribute -n %u --layout %s\" first",
                         other, ranks, name);
}

static TvReport *query_on(const TvCall *call, TvRanks *ranks, GError **error)
{
    g_auto(TvClusterSetting) setting = {0};
    if (!tv_cluster_setting_init(&setting, call, error) ||
        !tv_cluster_read_calibration(&setting, ranks, error))
        return NULL;
    g_autoptr(TvPlace) place = tv_cluster_node_place(&setting.spec, ranks->rank, error);
    g_autoptr(TvClusterNode) node = place ? tv_node_open(ranks, place, error) : NULL;
    setting.census = node ? tv_node_census(node, error) : NULL;
    setting.spread = setting.census ? tv_node_spread(node, setting.census, error) : NULL;
    g_autoptr(TvReport) report = tv_report_new();
    if (setting.spread == NULL || !check_layout(&setting, ranks->count, error) ||
        !tv_cluster_read_queries(&setting, error) || !answer_all(&setting, node, report, error) ||
        !tv_node_check_unchanged(node, error))
        return NULL;
    tv_report_set(report, "name", tv_json_text(setting.spread->name));
    tv_report_set(report, "ranks", json_integer(ranks->count));
    tv_report_set(report, "calibrated", json_boolean(setting.model.is_calibrated));
    return g_steal_pointer(&report);
}

static TvReport *query(const TvCall *call, GError **error)
{
    return tv_parallel_run(call, query_on, error);
}

const TvCommand tv_cluster_query_command = {
    .name = "query",
    .summary = "run SELECTs over the layout that the nodes hold",
    .usage = "[QUERY...]",
    .description = "The SQL is the source's. With no QUERY it runs the workload, all in one job.",
    .example =
        "transvase cluster query -n 4 \"SELECT code, sum(quantity) FROM sales GROUP BY code\"",
    .most_arguments = TV_ANY_NUMBER,
    .options = (const TvOption[]){TV_LAYOUT_OPTION, TV_QUERIES_OPTION, {0}},
    .run = query,
};
