/* transvase translate: the workload as pipelines, perhaps each proved against the source. */
#include "config.h"

#include "base/text.h"
#include "connect/target.h"
#include "profile/measure.h"
#include "project/workload_spec.h"
#include "run/chosen_schema.h"
#include "run/manifest.h"
#include "sql/view.h"
#include "transform/embedded.h"
#include "translate/prove.h"

typedef struct {
    TvSession *session;
    TvPlace *place; /* NULL where the schema comes from the project */
    TvTarget *target;
    TvProver *prover; /* NULL without --prove */
    TvReport *report;
    /* For one attempt. */
    const TvLayout *layout;
    const TvRoots *roots;
    TvSurvey *survey;
    GString *script;
    json_t *queries;
    TvGrid *proofs;
    unsigned proved;
    unsigned refused;
} Job;

static void job_clear(Job *job)
{
#if TV_WITH_MONGODB
    g_clear_pointer(&job->prover, tv_prover_free);
#endif
    g_clear_pointer(&job->target, tv_target_free);
    g_clear_pointer(&job->place, tv_place_free);
    g_clear_pointer(&job->report, tv_report_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

static TvLayout *lay_out(const Job *job, GError **error)
{
    TvSession *session = job->session;
    if (job->target != NULL)
        return tv_manifest_layout(tv_target_manifest(job->target), session, NULL, error);
    g_autoptr(TvSchema) schema =
        tv_chosen_schema(session, (const char *const *)session->project->migrate.skip, error);
    return schema ? tv_session_lay_out(session, schema, error) : NULL;
}

static bool is_stored(const TvTable *view, const void *layout)
{
    return tv_layout_home(layout, view) != NULL;
}

static TvTranslation *translate_query(const Job *job, TvQuery *query, GError **refusal,
                                      GError **error)
{
    const GArray *values = query->parameters;
    if (!tv_query_expand_views(query, job->layout->catalog, is_stored, job->layout, error))
        return NULL;
    if (query->plan == NULL) {
        *refusal = g_error_copy(query->problem);
        return NULL;
    }
    if (values == NULL && job->prover != NULL && query->plan->kind == TV_PLAN_SELECT &&
        query->plan->parameters->len > 0) {
        tv_fail_at(
            refusal, query->at,
            "a proof needs the parameters' values, in a \"-- params:\" line above the statement");
        return NULL;
    }
    if (values != NULL &&
        !tv_plan_set_parameters(query->plan, (void *)values->data, values->len, refusal))
        return NULL;
    return tv_translate(query->plan, job->roots, job->survey, refusal, error);
}

static void add_refusal(Job *job, const TvQuery *query, const GError *refusal)
{
    g_auto(GStrv) parts = tv_error_split(refusal);
    g_autofree char *reason =
        *parts[1] != '\0' ? g_strdup_printf("%s (%s)", parts[0], parts[1]) : g_strdup(parts[0]);
    json_object_set_new(job->queries, query->name,
                        json_pack("{so}", "unsupported", tv_json_text(reason)));
    g_autofree char *line = g_strconcat("Not translated: ", reason, NULL);
    tv_script_append_comment(job->script, line);
    tv_context_note(job->session->context, "%s is not translated: %s", query->name, reason);
    job->refused++;
    if (job->proofs == NULL)
        return;
    tv_grid_add(job->proofs, "%s", query->name);
    for (int i = 0; i < 4; i++)
        tv_grid_add(job->proofs, "-");
    tv_grid_add(job->proofs, "not translated");
}

#if TV_WITH_MONGODB
static bool run_embedded(const TvPlan *plan, GArray *values, TvArena *arena, void *context,
                         GError **error)
{
    g_autoptr(TvEmbedded) embedded = tv_embedded_new(plan, context, error);
    if (embedded == NULL || !tv_embedded_load(embedded, error))
        return false;
    g_autoptr(TvStream) rows = tv_embedded_run(embedded);
    return tv_stream_values(rows, values, arena, error);
}

static bool add_proof(Job *job, const TvQuery *query, const TvTranslation *translation,
                      json_t *entry, GError **error)
{
    TvProof proof;
    if (!tv_prove(job->prover, query, translation, &proof, error))
        return false;
    g_autofree char *difference = proof.difference;
    json_object_update_new(entry,
                           json_pack("{sb so sf sf so*}", "proved", difference == NULL, "rows",
                                     tv_json_count(proof.rows), "source_seconds",
                                     proof.source_seconds, "target_seconds", proof.target_seconds,
                                     "difference", difference ? tv_json_text(difference) : NULL));
    tv_grid_add(job->proofs, "%s", query->name);
    tv_grid_add_count(job->proofs, json_array_size(translation->pipeline));
    tv_grid_add_count(job->proofs, proof.rows);
    tv_grid_add(job->proofs, "%.1f ms", proof.source_seconds * 1000);
    tv_grid_add(job->proofs, "%.1f ms", proof.target_seconds * 1000);
    tv_grid_add(job->proofs, "%s%s", difference ? "FAILED: " : "proved",
                difference ? difference : "");
    job->proved += difference == NULL;
    job->report->found_fault |= difference != NULL;
    return true;
}
#endif

static bool add_query(Job *job, TvQuery *query, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_autoptr(TvTranslation) translation = translate_query(job, query, &refusal, error);
    g_autofree char *heading = g_strdup_printf("%s\n%s", query->name, query->text);
    g_string_append(job->script, job->script->len > 0 ? "\n" : "");
    tv_script_append_comment(job->script, heading);
    if (refusal != NULL)
        add_refusal(job, query, refusal);
    if (translation == NULL)
        return refusal != NULL;
    tv_script_append_query(job->script, translation);
    json_t *entry = json_pack(
        "{so sO sO* sO* sO* sO*}", "collection", tv_json_text(translation->collection), "pipeline",
        translation->pipeline, "collation", translation->collation, "parameters",
        translation->parameters, "assumes", translation->assumes, "advice", translation->advice);
    json_object_set_new(job->queries, query->name, entry);
#if TV_WITH_MONGODB
    if (job->prover != NULL)
        return add_proof(job, query, translation, entry, error);
#endif
    return true;
}

/* Leaves only the one that --query names, if it is given. */
static bool choose_query(GPtrArray *queries, const char *name, GError **error)
{
    if (name == NULL)
        return true;
    g_autofree const char **names = g_new(const char *, queries->len);
    for (unsigned i = 0; i < queries->len; i++) {
        names[i] = ((const TvQuery *)queries->pdata[i])->name;
        if (!g_str_equal(names[i], name))
            continue;
        g_ptr_array_set_size(queries, (int)i + 1);
        g_ptr_array_remove_range(queries, 0, i);
        return true;
    }
    tv_fail(error, TV_ERROR_INPUT, "the workload has no query \"%s\"", name);
    return tv_error_suggest(error, name, names, queries->len);
}

static bool test_link(const TvLink *link, TvContext *context, bool *holds, GError **error)
{
    TvLinkMeasure measure = {0};
    bool done = tv_measure_link(link, false, context, &measure, error);
    *holds = measure.null_rows + measure.orphans == 0;
    return done;
}

/* Makes the survey if there is none yet. */
static TvSurvey *survey_for(const TvWorkload *workload, TvSurvey **kept, TvContext *context)
{
    TvSurvey *survey = *kept = *kept != NULL ? *kept : tv_survey_new(test_link);
    tv_survey_begin(survey, context);
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvPlan *plan = ((const TvQuery *)workload->queries->pdata[i])->plan;
        if (plan != NULL && plan->kind == TV_PLAN_SELECT)
            tv_survey_expect(survey, plan->select);
    }
    return survey;
}

static bool attempt(TvSession *session, void *data, GError **error)
{
    Job *job = data;
    g_autoptr(TvLayout) layout = lay_out(job, error);
    g_autoptr(TvWorkload) workload =
        layout ? tv_project_workload(session->project, tv_call_values(session->call, "workload"),
                                     session->catalog, error)
               : NULL;
    if (workload == NULL ||
        !choose_query(workload->queries, tv_call_option(session->call, "query"), error))
        return false;
    g_autoptr(TvRoots) roots = tv_roots_new(layout);
    g_autoptr(TvSurvey) own = NULL;
    TvSurvey **kept = session->call->survey;
    TvSurvey *survey = survey_for(workload, kept != NULL ? kept : &own, session->context);
    g_autoptr(GString) script = g_string_new(NULL);
    g_clear_pointer(&job->report, tv_report_free);
    *job = (Job){session, job->place, job->target, job->prover, tv_report_new(),
                 layout,  roots,      survey,      script,      json_object()};
    tv_report_set(job->report, "queries", job->queries);
    if (job->prover != NULL)
        job->proofs = tv_report_table(job->report, "query", ">stages", ">rows", ">source",
                                      ">MongoDB", "result", NULL);
    for (unsigned i = 0; i < workload->queries->len; i++)
        if (!add_query(job, workload->queries->pdata[i], error))
            return false;
    if (job->prover == NULL)
        tv_report_raw(job->report, script->str);
    else
        tv_report_text(job->report, "%u proved, %u failed, %u not translated.", job->proved,
                       workload->queries->len - job->proved - job->refused, job->refused);
    return true;
}

static bool check_target(const Job *job, bool proves, GError **error)
{
    if (job->place->kind == TV_PLACE_MONGODB || (job->place->kind == TV_PLACE_FILES && !proves))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "pipelines run on MongoDB, and \"%s\" is not such a place",
            job->place->shown);
    return tv_error_hint(error, "migrate to mongodb://HOST/DATABASE, and name that with --to");
}

/* A target's own record of its layout decides. */
static bool open_with_target(Job *job, bool proves, GError **error)
{
    TvSession *session = job->session;
    job->place = tv_session_target(session, error);
    if (job->place == NULL || !check_target(job, proves, error))
        return false;
    job->target =
        tv_target_open(&(TvTargetSpec){job->place, TV_TARGET_READ}, session->context, error);
    if (job->target == NULL)
        return false;
    const json_t *manifest = tv_target_manifest(job->target);
    const char *format = json_string_value(json_object_get(manifest, "format"));
    if (g_strcmp0(format, "bson") != 0 && g_strcmp0(format, "ejson") != 0)
        return tv_fail(error, TV_ERROR_INPUT,
                       "\"%s\" is not in a format with MongoDB's types: bson or ejson",
                       job->place->shown);
    if (!tv_manifest_check_option(manifest, session->call, "schema", error) ||
        !tv_manifest_open_sources(manifest, session, error))
        return false;
#if TV_WITH_MONGODB
    if (proves)
        job->prover =
            tv_prover_new(job->place, session->context, (TvPlanRunner){tv_plan_align, run_embedded},
                          session->context, error);
#endif
    return !proves || job->prover != NULL;
}

static TvReport *translate(const TvCall *call, GError **error)
{
    g_autoptr(TvSession) session = tv_session_new(call, tv_call_argument(call, 0), error);
    if (session == NULL)
        return NULL;
    g_auto(Job) job = {session};
    bool proves = tv_call_flag(call, "prove");
    bool has_target =
        proves || tv_call_argument(call, 1) != NULL || tv_call_option(call, "to") != NULL;
    if (!(has_target ? open_with_target(&job, proves, error)
                     : tv_session_open(session, NULL, error)) ||
        !tv_session_run(session, attempt, &job, error))
        return NULL;
    return g_steal_pointer(&job.report);
}

static const TvOption options[] = {
    {"schema", "NAME", "one of the project's schemas, or a generator of design"},
    {"workload", "FILE", "the SQL, in place of the project's", .repeats = true},
    {"query", "NAME", "only this one of the workload"},
    {"to", "TARGET", "follow the layout that this migrated target records"},
    {"prove", NULL, "run both sides, and compare their rows"},
    {0},
};

const TvCommand tv_translate_command = {
    .name = "translate",
    .summary = "turn the application's SQL into MongoDB pipelines",
    .usage = "[SOURCE [TARGET]]",
    .description =
        "It prints a mongosh script, and refuses what it cannot translate exactly. --prove\n"
        "runs each query on the source and on MongoDB, and exits with 1 on a difference.",
    .example = "transvase translate --schema by_order > queries.js\n"
               "transvase translate --to mongodb://localhost/shop --prove",
    .most_arguments = 2,
    .options = options,
    .reads_sources = true,
    .run = translate,
};
