/* transvase curate: the desk that every subcommand works at. */
#include "run/curate.h"

#include "base/text.h"
#include "curate/address.h"
#include "model/value_text.h"

enum { USUAL_LINES = 20 };

static bool read_options(TvDesk *desk, GError **error)
{
    const char *at = tv_call_option(desk->call, "at");
    bool zoned = false;
    int64_t limit = -1;
    if (at != NULL && !tv_read_timestamp(at, strlen(at), &desk->at, &zoned)) {
        tv_fail(error, TV_ERROR_INPUT, "--at cannot be \"%s\"", at);
        return tv_error_hint(error, "write a time as 2024-01-31T13:05:00, in UTC or with its zone");
    }
    if (!tv_call_integer(desk->call, "limit", 0, G_MAXINT, &limit, error))
        return false;
    /* A long list is built only in the form that will be printed. */
    bool is_json = tv_call_flag(desk->call, "json");
    desk->limits = (TvLimits){limit < 0 ? USUAL_LINES : (guint)limit,
                              limit < 0 ? (is_json ? G_MAXUINT : USUAL_LINES) : (guint)limit};
    return true;
}

static TvReport *run(const TvCall *call, bool is_focused, TvDeskWork work, GError **error)
{
    g_autoptr(TvSession) session = tv_session_new(call, NULL, error);
    g_autoptr(TvReport) report = tv_report_new();
    TvDesk desk = {call, session, .at = g_get_real_time(), .report = report};
    if (session == NULL || !read_options(&desk, error))
        return NULL;
    session->is_curating = true;
    if (!tv_session_open(session, NULL, error))
        return NULL;
    desk.corrections = session->corrections;
    desk.corrections->advises = true;
    desk.journal = desk.corrections->journal;
    desk.journal->wants_written = true;
    bool is_read =
        (is_focused ? tv_corrections_focus : tv_corrections_read_log)(desk.corrections, error);
    return is_read && work(&desk, error) ? g_steal_pointer(&report) : NULL;
}

TvReport *tv_desk_run(const TvCall *call, TvDeskWork work, GError **error)
{
    return run(call, false, work, error);
}

TvReport *tv_desk_run_focused(const TvCall *call, TvDeskWork work, GError **error)
{
    return run(call, true, work, error);
}

bool tv_desk_check_log(const TvDesk *desk, GError **error)
{
    const TvPlace *log = desk->corrections->spec->log;
    const char *source = NULL;
    if (!tv_session_find_source_at(desk->session, log, &source, error))
        return false;
    if (source == NULL)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "the log %s is the source \"%s\", which is only read",
            log->shown, source);
    return tv_error_hint(error, "give the log a file or a database of its own");
}

TvDraft *tv_desk_draft(TvDesk *desk, GError **error)
{
    TvCorrections *corrections = desk->corrections;
    return tv_desk_check_log(desk, error) && tv_corrections_refresh(corrections, error)
               ? tv_draft_new(corrections, desk->at, tv_call_flag(desk->call, "atomic"))
               : NULL;
}

bool tv_desk_log(TvDesk *desk, TvDraft *draft, GError **error)
{
    if (!tv_draft_log(draft, error))
        return false;
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = draft->first; i < desk->journal->operations->len; i++)
        g_array_append_val(numbers, i);
    tv_story_list(desk->corrections, numbers, "operations", NULL, desk->limits, desk->report);
    tv_report_set(desk->report, "logged", tv_json_count(numbers->len));
    g_autofree char *count = tv_text_count(numbers->len);
    tv_report_text(desk->report, "Logged %s operation%s in %s.", count,
                   numbers->len == 1 ? "" : "s", desk->corrections->spec->log->shown);
    if (tv_draft_open_transaction(desk->corrections) != 0)
        tv_report_text(desk->report,
                       "A transaction is open: its work counts from \"transvase curate commit\".");
    desk->report->is_summary = true;
    return true;
}

uint32_t tv_desk_cell(TvDesk *desk, const char *table, const char *key, const char *column,
                      bool may_search, GError **error)
{
    TvTable *found = tv_address_table(desk->corrections, table, error);
    int position = found != NULL && column != NULL ? tv_table_find_column(found, column, error) : 0;
    if (found == NULL || position < 0)
        return 0;
    uint32_t row = tv_address_row(desk->corrections, found, key, may_search, error);
    if (row == 0)
        return 0;
    return column != NULL ? tv_journal_cell_at(desk->journal, row, (unsigned)position)
                          : tv_logged_row(desk->journal, row)->existence;
}

static const TvOption options[] = {
    {"at", "TIME", "when it is done, such as 2024-01-31T13:05:00 (default: now)"},
    {"limit", "N", "list at most so many (default: 20 as text, all as JSON)"},
    {0},
};

static const TvCommand *const subcommands[] = {
    &tv_curate_diff_command,
    &tv_curate_edit_command,
    &tv_curate_copy_command,
    &tv_curate_insert_command,
    &tv_curate_remove_command,
    &tv_curate_import_command,
    &tv_curate_begin_command,
    &tv_curate_commit_command,
    &tv_curate_abort_command,
    &tv_curate_merge_command,
    &tv_curate_status_command,
    &tv_curate_why_command,
    &tv_curate_prefer_command,
    &tv_curate_undo_command,
    &tv_curate_reaffirm_command,
    &tv_curate_export_command,
    NULL,
};

const TvCommand tv_curate_command = {
    .name = "curate",
    .summary = "correct values, and keep the corrections across imports",
    .description =
        "Sources are never written. Each correction goes to a log, is checked against the\n"
        "data of the day, and is seen by every command that reads the table.",
    .example = "transvase curate edit shop.book 12 title \"Dom Casmurro\"\n"
               "transvase curate why shop.book 12 title",
    .options = options,
    .reads_sources = true,
    .subcommands = subcommands,
};
