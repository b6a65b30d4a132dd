/* transvase design: generate schemas for a workload, rank them, and perhaps save one. */
#include "design/reasons.h"
#include "profile/infer.h"
#include "project/design_edit.h"
#include "run/score_report.h"

static void report_ranking(TvReport *report, const TvStudy *study, const GPtrArray *candidates)
{
    tv_report_heading(report, "Ranking for %u statement%s by %s, within %g times the flat size",
                      study->demand->len, study->demand->len == 1 ? "" : "s",
                      study->goal.objective == TV_OBJECTIVE_PATHS ? "paths" : "estimated cost",
                      study->goal.max_growth);
    TvGrid *grid = tv_report_schema_table(report);
    json_t *ranking = json_array();
    for (unsigned i = 0; i < candidates->len; i++) {
        const TvCandidate *candidate = candidates->pdata[i];
        const char *remark = candidate->fits ? "" : "over budget";
        tv_report_schema_row(grid, candidate, i == 0 ? "best" : remark);
        json_array_append_new(ranking, tv_json_text(candidate->schema->name));
    }
    for (unsigned i = 0; i < study->own->len; i++)
        tv_report_schema_row(grid, study->own->pdata[i], "yours");
    tv_report_set(report, "schemas", tv_candidates_json(candidates));
    tv_report_set(report, "best", json_deep_copy(json_array_get(ranking, 0)));
    tv_report_set(report, "ranking", ranking);
    tv_report_set(report, "project_schemas", tv_candidates_json(study->own));
    tv_report_set(report, "left_out", tv_left_out_json(study->workload));
}

static void report_list(TvReport *report, const char *title, char *const *lines)
{
    TvBranch *branch = *lines != NULL ? tv_report_tree(report, "%s", title) : NULL;
    for (; *lines != NULL; lines++)
        tv_branch_add(branch, "%s", *lines);
}

static void report_briefly(TvReport *report, const TvCandidate *candidate)
{
    g_autofree char *title = g_strdup_printf("%s: %s", candidate->schema->name, candidate->rule);
    g_auto(GStrv) lines = tv_candidate_outline(candidate);
    report_list(report, title, lines);
}

static void report_fully(TvReport *report, const TvCandidate *candidate, TvGoal goal)
{
    tv_report_heading(report, "%s: %s", candidate->schema->name, candidate->rule);
    tv_report_trees(report, candidate, true);
    g_autoptr(TvReasons) reasons = tv_reasons_new(candidate->card);
    double spare = candidate->sketch->bytes * (goal.max_growth / candidate->growth - 1);
    g_auto(GStrv) lookups = tv_reasons_for_lookups(reasons, spare);
    report_list(report, "Still looked up:", lookups);
    for (unsigned i = 0; i < candidate->new_links->len; i++) {
        g_autofree char *link = tv_link_text(candidate->new_links->pdata[i]);
        tv_report_text(report, "It embeds along %s, which only the workload names.", link);
    }
}

static bool save(TvReport *report, const TvSession *session, const TvCandidate *chosen,
                 GError **error)
{
    const TvProject *project = session->project;
    TvDesignEdit edit = {tv_call_option(session->call, "save"), chosen->schema, chosen->new_links,
                         tv_call_flag(session->call, "replace")};
    if (project->path == NULL) {
        tv_report_text(report, "Next: transvase init SOURCE --workload FILE");
        return true;
    }
    g_autofree char *next = edit.name == NULL
                                ? tv_call_next_line(session->call, "design --save", "NAME")
                                : tv_call_next_line(session->call, "migrate --schema", edit.name);
    if (edit.name == NULL) {
        tv_report_text(report, "Next: %s", next);
        return true;
    }
    if (!tv_project_save_design(project, &edit, error))
        return false;
    tv_report_set(report, "saved", tv_json_text(edit.name));
    tv_report_text(report, "Saved it in %s as \"%s\". Next: %s", project->path, edit.name, next);
    return true;
}

/* --save with a generator's name saves what that generator made. */
static const TvCandidate *choose(const TvCall *call, const GPtrArray *candidates)
{
    const char *name =
        tv_call_option(call, "pick") ? tv_call_option(call, "pick") : tv_call_option(call, "save");
    const TvCandidate *named = name != NULL ? tv_candidates_find(candidates, name) : NULL;
    return named != NULL ? named : candidates->pdata[0];
}

static bool design_schemas(TvSession *session, void *report, GError **error)
{
    TvStudySpec spec = {(const char *const *)session->project->migrate.skip, true, true};
    g_autoptr(TvStudy) study = tv_study_new(session, spec, error);
    if (study == NULL)
        return false;
    g_autoptr(GPtrArray) candidates = tv_candidates_generate(&study->input, study->goal);
    const TvCandidate *chosen = choose(session->call, candidates);
    report_ranking(report, study, candidates);
    for (unsigned i = 0; i < candidates->len; i++)
        if (candidates->pdata[i] != chosen)
            report_briefly(report, candidates->pdata[i]);
    report_fully(report, chosen, study->goal);
    tv_note_shortcomings(session->context, chosen);
    return save(report, session, chosen, error);
}

static bool check_call(const TvCall *call, GError **error)
{
    const char *name = tv_call_option(call, "save");
    if (name != NULL && *name == '\0')
        return tv_fail(error, TV_ERROR_INPUT, "--save needs a name");
    if (name != NULL && tv_call_argument(call, 0) != NULL) {
        tv_fail(error, TV_ERROR_INPUT, "--save needs a project file in place of SOURCE");
        return tv_error_hint(error, "write one with \"transvase init SOURCE --workload FILE\"");
    }
    for (const char *const *option = TV_KEYS("key", "link", "infer-links"); *option; option++) {
        if (name == NULL || !tv_call_flag(call, *option))
            continue;
        tv_fail(error, TV_ERROR_INPUT, "a saved schema cannot rest on --%s", *option);
        return tv_error_hint(error, "write \"keys\", \"links\" or \"infer_links: true\" under "
                                    "the source in the project file");
    }
    int generator = 0;
    return tv_call_choice(call, "pick", tv_generator_names, &generator, error);
}

static TvReport *design(const TvCall *call, GError **error)
{
    if (!check_call(call, error))
        return NULL;
    g_autoptr(TvSession) session = tv_session_start(call, tv_call_argument(call, 0), error);
    g_autoptr(TvReport) report = tv_report_new();
    if (session == NULL || !tv_session_run(session, design_schemas, report, error))
        return NULL;
    return g_steal_pointer(&report);
}

static const TvOption options[] = {
    {"workload", "FILE", "use this SQL in place of the project's", .repeats = true},
    {"objective", "WHAT", "cost (default), or paths: how well trees match joins"},
    {"max-growth", "X", "the storage budget, in flat sizes (default: 3)"},
    {"pick", "GENERATOR", "explain and save this one's schema, and not the best"},
    {"save", "NAME", "add the schema to the project file under this name"},
    {"replace", NULL, "let --save replace a schema of that name"},
    {"focus", "TABLE", "a focus table for karnitis", .repeats = true},
    {"frequent-join", "A/B", "a frequent join for jia", .repeats = true},
    {0},
};

const TvCommand tv_design_command = {
    .name = "design",
    .summary = "propose schemas for a workload, and rank them",
    .usage = "[SOURCE]",
    .description =
        "The generators are flat, stanescu, zhao, karnitis, jia and workload, a search for\n"
        "the least cost. The best is shown with its reasons and its indexes.",
    .example = "transvase design shop.db --workload queries.sql\n"
               "transvase design --max-growth 2 --save fast",
    .most_arguments = 1,
    .options = options,
    .reads_sources = true,
    .run = design,
};
