/* transvase score: the metrics of each of the project's schemas, for each query. */
#include "run/score_report.h"

static void report_schema(TvReport *report, const TvCandidate *candidate)
{
    const TvScorecard *card = candidate->card;
    tv_report_heading(report, "%s", candidate->schema->name);
    tv_report_trees(report, candidate, false);
    tv_report_queries(report, candidate);
    tv_report_text(report, "Depth %u, with %u link%s left as references.", card->depth,
                   card->references, card->references == 1 ? "" : "s");
    tv_report_text(report,
                   "As column families: one table holds %.0f%% of what a query reads; %.0f%% of "
                   "queries go by row key.",
                   100 * card->families, 100 * card->by_row_key);
}

static unsigned count_unanswerable(const TvCandidate *candidate)
{
    unsigned count = 0;
    for (unsigned i = 0; i < candidate->card->queries->len; i++)
        count += tv_missing_table(
                     candidate->sketch,
                     g_array_index(candidate->card->queries, TvQueryScore, i).access) != NULL;
    return count;
}

/* A query that cannot be answered costs nothing, so answering comes first. */
static bool is_better(const TvCandidate *one, const TvCandidate *other, TvObjective objective)
{
    if (count_unanswerable(one) != count_unanswerable(other))
        return count_unanswerable(one) < count_unanswerable(other);
    if (objective == TV_OBJECTIVE_PATHS && one->card->paths != other->card->paths)
        return one->card->paths > other->card->paths;
    return one->card->time < other->card->time;
}

static bool score_schemas(TvSession *session, void *report, GError **error)
{
    TvStudySpec spec = {(const char *const *)session->project->migrate.skip, true, true};
    g_autoptr(TvStudy) study = tv_study_new(session, spec, error);
    if (study == NULL)
        return false;
    TvObjective objective =
        tv_call_option(session->call, "objective") ? study->goal.objective : TV_OBJECTIVE_PATHS;
    const TvCandidate *best = study->own->pdata[0];
    for (unsigned i = 0; i < study->own->len; i++) {
        report_schema(report, study->own->pdata[i]);
        tv_note_shortcomings(session->context, study->own->pdata[i]);
        best = is_better(study->own->pdata[i], best, objective) ? study->own->pdata[i] : best;
    }
    const char *praise = objective == TV_OBJECTIVE_PATHS ? "best paths" : "least cost";
    tv_report_heading(report, "Scores");
    TvGrid *grid = tv_report_schema_table(report);
    for (unsigned i = 0; i < study->own->len; i++)
        tv_report_schema_row(grid, study->own->pdata[i],
                             study->own->pdata[i] == best && study->own->len > 1 ? praise : "");
    tv_report_set(report, "schemas", tv_candidates_json(study->own));
    tv_report_set(report, "best", tv_json_text(best->schema->name));
    tv_report_set(report, "left_out", tv_left_out_json(study->workload));
    return true;
}

static TvReport *score(const TvCall *call, GError **error)
{
    g_autoptr(TvSession) session = tv_session_new(call, NULL, error);
    if (session == NULL)
        return NULL;
    if (session->project->schemas->len == 0) {
        tv_fail(error, TV_ERROR_INPUT, "the project has no schema to score");
        tv_error_hint(error, "write one under \"schemas\", or run \"transvase design\"");
        return NULL;
    }
    g_autoptr(TvReport) report = tv_report_new();
    if (!tv_session_open(session, NULL, error) ||
        !tv_session_run(session, score_schemas, report, error))
        return NULL;
    return g_steal_pointer(&report);
}

static const TvOption options[] = {
    {"schema", "NAME", "score only this one"},
    {"workload", "FILE", "use this SQL in place of the project's", .repeats = true},
    {"objective", "WHAT", "what the best is best at: paths (default) or cost"},
    {0},
};

const TvCommand tv_score_command = {
    .name = "score",
    .summary = "measure how well each schema serves each query",
    .description =
        "For every schema in the project file: its trees and their sizes, how closely they\n"
        "match the joins of each query in the workload, and what each query would cost.",
    .example = "transvase score\n"
               "transvase score --workload slow_queries.sql --json",
    .options = options,
    .reads_sources = true,
    .run = score,
};
