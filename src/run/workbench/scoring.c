/* Scores of unsaved trees, from statistics that are read once and kept between requests. */
#include "profile/infer.h"
#include "run/catalog_json.h"
#include "run/score_report.h"
#include "run/workbench/answers.h"

/* A saved schema that no longer fits the source must still open, so that it can be mended. */
static bool make_study(TvSession *session, void *data, GError **error)
{
    TvWorkbench *bench = data;
    TvStudySpec spec = {(const char *const *)session->project->migrate.skip, false, true};
    g_autoptr(GError) cause = NULL;
    bench->study = tv_study_new(session, spec, &cause);
    spec.with_own_schemas = false;
    if (g_error_matches(cause, TV_ERROR, TV_ERROR_INPUT))
        bench->study = tv_study_new(session, spec, error);
    else if (cause != NULL)
        g_propagate_error(error, g_steal_pointer(&cause));
    return bench->study != NULL;
}

static json_t *queries_json(const TvWorkload *workload)
{
    json_t *json = json_array();
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvQuery *query = workload->queries->pdata[i];
        if (query->problem == NULL)
            json_array_append_new(json,
                                  json_pack("{so so sf}", "name", tv_json_text(query->name), "sql",
                                            tv_json_text(query->text), "weight", query->weight));
    }
    return json;
}

static json_t *table_json(const TvFacts *facts, const TvFactsTable *known)
{
    const TvTable *table = known->table;
    json_t *rows = table->is_view || table->is_system
                       ? json_null()
                       : tv_json_count(facts->is_assumed ? 0 : (uint64_t)known->rows);
    return json_pack("{so so so}", "rows", rows, "key", tv_column_names_json(table, table->key),
                     "columns", tv_columns_json(table));
}

static json_t *link_json(const TvFacts *facts, const TvWay *down)
{
    g_autofree char *text = tv_link_text(down->link);
    bool is_measured = !facts->is_assumed && down->from->is_wanted && down->to->is_wanted;
    return json_pack(
        "{so so so so?}", "link", tv_json_text(text), "table", tv_json_text(down->to->name),
        "target", tv_json_text(down->from->name), "fan_out",
        is_measured ? json_pack("{sf sf}", "mean", down->fan_out, "max", down->most_rows) : NULL);
}

static void report_source(TvReport *report, const TvFacts *facts)
{
    json_t *tables = json_object();
    json_t *links = json_array();
    for (unsigned i = 0; i < facts->tables->len; i++) {
        const TvFactsTable *known = facts->tables->pdata[i];
        if (known->table->source == NULL)
            continue;
        json_object_set_new(tables, known->name, table_json(facts, known));
        for (unsigned j = 0; j < known->table->links->len; j++)
            json_array_append_new(
                links, link_json(facts, tv_facts_way(facts, known->table->links->pdata[j], true)));
    }
    tv_report_set(report, "tables", tables);
    tv_report_set(report, "links", links);
}

bool tv_answer_study(const TvRequest *request, const TvCall *call, TvReport *report, GError **error)
{
    TvWorkbench *bench = request->bench;
    tv_workbench_forget(bench);
    g_autoptr(TvSession) session = tv_session_start(call, NULL, error);
    if (session == NULL || !tv_session_run(session, make_study, bench, error))
        return false;
    /* An open page must hold no lock on a database that others use. */
    tv_catalog_hang_up(session->catalog);
    session->call = NULL;
    session->context = NULL;
    bench->session = g_steal_pointer(&session);
    bench->generated = tv_candidates_generate(&bench->study->input, bench->study->goal);
    report_source(report, bench->study->facts);
    tv_report_set(report, "queries", queries_json(bench->study->workload));
    tv_report_set(report, "left_out", tv_left_out_json(bench->study->workload));
    return true;
}

static void read_weight(const json_t *weights, const char *name, double *weight)
{
    const json_t *given = json_object_get(weights, name);
    if (json_is_number(given))
        *weight = CLAMP(json_number_value(given), 0, 1e18);
}

static void weigh(TvStudy *study, const json_t *draft)
{
    const json_t *weights = json_object_get(draft, "weights");
    read_weight(weights, "path", &study->goal.weights.path);
    read_weight(weights, "sub_path", &study->goal.weights.sub_path);
    read_weight(weights, "ind_path", &study->goal.weights.ind_path);
    for (unsigned i = 0; i < study->workload->queries->len; i++) {
        TvQuery *query = study->workload->queries->pdata[i];
        read_weight(json_object_get(draft, "query_weights"), query->name, &query->weight);
    }
}

/* One for each of the tree's nodes. A junction is not one, so it lends its shape to its child. */
static json_t *shape_json(const TvFacts *facts, const TvNode *node)
{
    const TvNode *shown = node->shape == TV_SHAPE_JUNCTION ? node->children->pdata[0] : node;
    json_t *children = json_array();
    for (unsigned i = 0; i < shown->children->len; i++)
        json_array_append_new(children, shape_json(facts, shown->children->pdata[i]));
    const char *junction = shown != node ? tv_facts_table(facts, node->table)->name : NULL;
    return json_pack("{so so so sb so}", "name", tv_json_text(shown->name), "table",
                     tv_json_text(tv_facts_table(facts, shown->table)->name), "through",
                     tv_json_text(junction), "many", node->is_array, "embed", children);
}

json_t *tv_shapes_json(const TvFacts *facts, const TvLayout *layout)
{
    json_t *json = json_array();
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        if (collection->completes == NULL && collection->root->tree != NULL)
            json_array_append_new(json, shape_json(facts, collection->root));
    }
    return json;
}

bool tv_answer_rivals(const TvRequest *request, const TvCall *call, TvReport *report,
                      GError **error)
{
    const TvWorkbench *bench = request->bench;
    weigh(bench->study, json_object_get(request->body, "draft"));
    const TvStudy *study = bench->study;
    g_autoptr(TvProject) project = tv_project_read(tv_call_project_path(call), error);
    if (project == NULL)
        return false;
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func((GDestroyNotify)tv_candidate_free);
    for (unsigned i = 0; i < project->schemas->len; i++) {
        TvCandidate *scored =
            tv_study_score(study, bench->session, project->schemas->pdata[i], NULL);
        if (scored != NULL)
            g_ptr_array_add(own, scored);
    }
    for (unsigned i = 0; i < bench->generated->len; i++) {
        TvCandidate *candidate = bench->generated->pdata[i];
        tv_scorecard_free(candidate->card);
        candidate->card = tv_scorecard_new(candidate->sketch, study->demand, study->goal.weights);
    }
    tv_report_set(report, "project_schemas", tv_candidates_json(own));
    tv_report_set(report, "schemas", tv_candidates_json(bench->generated));
    return true;
}

bool tv_answer_score(const TvRequest *request, const TvCall *call, TvReport *report, GError **error)
{
    const TvWorkbench *bench = request->bench;
    weigh(bench->study, json_object_get(request->body, "draft"));
    g_autoptr(TvSchema) schema = tv_request_schema(request, error);
    g_autoptr(TvCandidate) scored =
        schema ? tv_study_score(bench->study, bench->session, schema, error) : NULL;
    if (scored == NULL)
        return false;
    tv_note_shortcomings(call->context, scored);
    tv_report_set(report, "schema", tv_candidate_json(scored));
    tv_report_set(report, "shapes", tv_shapes_json(bench->study->facts, scored->layout));
    return true;
}
