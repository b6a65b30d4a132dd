/* Scores of unsaved trees, from statistics that are read once and kept between requests. */
#include "run/score_report.h"
#include "run/workbench/answers.h"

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
    const TvReading *reading = request->bench->reading;
    weigh(reading->study, json_object_get(request->body, "draft"));
    const TvStudy *study = reading->study;
    g_autoptr(TvProject) project = tv_project_read(tv_call_project_path(call), error);
    if (project == NULL)
        return false;
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func((GDestroyNotify)tv_candidate_free);
    for (unsigned i = 0; i < project->schemas->len; i++) {
        TvCandidate *scored =
            tv_study_score(study, reading->session, project->schemas->pdata[i], NULL);
        if (scored != NULL)
            g_ptr_array_add(own, scored);
    }
    for (unsigned i = 0; i < reading->generated->len; i++) {
        TvCandidate *candidate = reading->generated->pdata[i];
        tv_scorecard_free(candidate->card);
        candidate->card = tv_scorecard_new(candidate->sketch, study->demand, study->goal.weights);
    }
    tv_report_set(report, "project_schemas", tv_candidates_json(own));
    tv_report_set(report, "schemas", tv_candidates_json(reading->generated));
    return true;
}

bool tv_answer_score(const TvRequest *request, const TvCall *call, TvReport *report, GError **error)
{
    const TvReading *reading = request->bench->reading;
    weigh(reading->study, json_object_get(request->body, "draft"));
    g_autoptr(TvSchema) schema = tv_request_schema(request, error);
    g_autoptr(TvCandidate) scored =
        schema ? tv_study_score(reading->study, reading->session, schema, error) : NULL;
    if (scored == NULL)
        return false;
    if (reading->is_measured) {
        tv_note_shortcomings(call->context, scored);
        tv_report_set(report, "schema", tv_candidate_json(scored));
    }
    tv_report_set(report, "shapes", tv_shapes_json(reading->study->facts, scored->layout));
    return true;
}
