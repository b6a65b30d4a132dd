/* transvase curate merge. */
#include "base/text.h"
#include "project/curation_spec.h"
#include "run/curate.h"

static bool read_renames(const TvDesk *desk, GHashTable *renames, GError **error)
{
    for (const char *const *map = tv_call_values(desk->call, "map"); *map != NULL; map++) {
        const char *sign = strchr(*map, '=');
        if (sign == NULL)
            return tv_fail(error, TV_ERROR_INPUT, "--map must be written as theirs=ours");
        const TvProjectSource *ours =
            tv_project_find_source(desk->session->project, sign + 1, error);
        if (ours == NULL)
            return false;
        g_autofree char *theirs = g_utf8_make_valid(*map, sign - *map);
        g_hash_table_insert(renames, g_utf8_casefold(theirs, -1), ours->name);
    }
    return true;
}

static bool check_sources(const TvDesk *desk, uint32_t first, const TvPlace *log, GError **error)
{
    const TvProject *project = desk->session->project;
    for (uint32_t i = first; i < desk->journal->operations->len; i++) {
        const TvOperation *operation = tv_operation(desk->journal, i);
        const uint32_t cells[] = {operation->target, operation->origin};
        for (size_t end = 0; end < G_N_ELEMENTS(cells) && cells[end] != 0; end++) {
            const TvLoggedTable *table = tv_table_of_cell(desk->journal, cells[end]);
            if (table->table != NULL ||
                tv_project_find_source(project, table->source, NULL) != NULL)
                continue;
            tv_fail(error, TV_ERROR_INPUT, "%s corrects a source \"%s\", which this project lacks",
                    log->shown, table->source);
            return tv_error_hint(error, "say which it is: --map %s=%s", table->source,
                                 ((const TvProjectSource *)project->sources->pdata[0])->name);
        }
    }
    return true;
}

/* Given `renames` it is another's log, which must be there. */
static bool read_log(TvDesk *desk, const TvPlace *place, GHashTable *renames, GError **error)
{
    uint32_t first = desk->journal->operations->len;
    g_autoptr(TvDatabase) log = NULL;
    if (!tv_log_open(place, desk->session->context, &log, error))
        return false;
    if (log == NULL)
        return renames == NULL ||
               tv_fail(error, TV_ERROR_INPUT, "there is no log of corrections at %s", place->shown);
    return tv_log_read(log, &(TvLogView){NULL, renames}, desk->journal, error) &&
           (renames == NULL || check_sources(desk, first, place, error));
}

static bool read_others(TvDesk *desk, GError **error)
{
    g_autoptr(GHashTable) renames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!read_renames(desk, renames, error))
        return false;
    for (unsigned i = 0; i < desk->call->arguments->len; i++) {
        g_autoptr(TvPlace) place =
            tv_log_place(tv_place_new(tv_call_argument(desk->call, i), NULL, error), error);
        if (place == NULL || !read_log(desk, place, renames, error))
            return false;
    }
    return true;
}

static bool is_open(const TvDesk *desk, uint32_t number)
{
    uint32_t begin =
        tv_journal_find(desk->journal, tv_operation(desk->journal, number)->transaction);
    return desk->corrections->outcome->fates[begin].status == TV_STATUS_PENDING;
}

static void report(TvDesk *desk, uint32_t first)
{
    const TvOutcome *outcome = desk->corrections->outcome;
    g_autoptr(GArray) lost = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    guint merged = 0;
    for (uint32_t i = 1; i < outcome->operation_count; i++) {
        merged += i >= first && !is_open(desk, i);
        if (outcome->fates[i].status == TV_STATUS_LOST)
            g_array_append_val(lost, i);
    }
    g_autofree char *count = tv_text_count(merged);
    tv_report_set(desk->report, "merged", tv_json_count(merged));
    tv_report_set(desk->report, "conflict_count", tv_json_count(outcome->conflicts->len));
    tv_report_text(desk->report, "Merged %s new operation%s into %s.", count,
                   merged == 1 ? "" : "s", desk->corrections->spec->log->shown);
    tv_story_list(desk->corrections, lost, "lost", "Lost", desk->limits, desk->report);
    if (outcome->conflicts->len > 0)
        tv_report_text(desk->report,
                       "\"transvase curate status\" recommends a winner for each conflict.");
    tv_corrections_warn(desk->corrections, (const char *[]){NULL});
}

static bool merge(TvDesk *desk, GError **error)
{
    const TvCurationSpec *spec = desk->corrections->spec;
    const char *integrator = spec->integrates_manually ? spec->user : NULL;
    uint32_t first_unseen = desk->journal->operations->len;
    if (integrator == NULL && desk->call->arguments->len == 0) {
        tv_fail(error, TV_ERROR_INPUT, "name the logs to merge");
        return tv_error_hint(error, "a shared log needs no merge, unless \"integrate\" is manual");
    }
    if (!tv_desk_check_log(desk, error) || (integrator && !read_log(desk, spec->log, NULL, error)))
        return false;
    uint32_t first_foreign = desk->journal->operations->len;
    if (!read_others(desk, error) || !tv_corrections_refresh(desk->corrections, error))
        return false;
    /* An open transaction is still its author's own affair. */
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = first_foreign; i < desk->journal->operations->len; i++) {
        if (!is_open(desk, i))
            g_array_append_val(numbers, i);
        else
            tv_context_note(
                desk->session->context, "a transaction of %s is still open, so it was left out",
                (const char *)desk->journal->users->pdata[tv_operation(desk->journal, i)->user]);
    }
    if ((numbers->len > 0 || integrator != NULL) &&
        !tv_log_append(spec->log, desk->journal, numbers, integrator, desk->session->context,
                       error))
        return false;
    report(desk, first_unseen);
    desk->report->is_summary = true;
    return true;
}

static TvReport *run(const TvCall *call, GError **error)
{
    return tv_desk_run(call, merge, error);
}

static const TvOption options[] = {
    {"map", "THEIRS=OURS", "which of our sources one of theirs is", .repeats = true},
    {0},
};

const TvCommand tv_curate_merge_command = {
    .name = "merge",
    .summary = "take other people's corrections into the log, and list what lost",
    .usage = "[LOG...]",
    .description =
        "The other logs are only read. In a shared log with \"integrate: manual\", it also\n"
        "shows the others' work from now on.",
    .example = "transvase curate merge ana.db rui.db",
    .most_arguments = TV_ANY_NUMBER,
    .options = options,
    .run = run,
};
