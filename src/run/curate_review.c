/* transvase curate status, why, prefer, undo and reaffirm. */
#include "base/text.h"
#include "curate/address.h"
#include "format/report_value.h"
#include "model/value_text.h"
#include "run/curate.h"

static GArray *numbers_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint32_t));
}

static TvStatus status_of(const TvDesk *desk, uint32_t number)
{
    return desk->corrections->outcome->fates[number].status;
}

static void count_statuses(TvDesk *desk)
{
    const TvCurationSpec *spec = desk->corrections->spec;
    uint64_t counts[TV_STATUS_COUNT] = {0};
    for (uint32_t i = 1; i < desk->journal->operations->len; i++)
        counts[status_of(desk, i)] += tv_operation_writes(tv_operation(desk->journal, i));
    json_t *json = json_object();
    g_autoptr(GString) text = g_string_new(NULL);
    for (TvStatus status = TV_STATUS_APPLIED; status < TV_STATUS_COUNT; status++) {
        g_autofree char *count = tv_text_count(counts[status]);
        json_object_set_new(json, tv_statuses[status], tv_json_count(counts[status]));
        if (counts[status] > 0)
            g_string_append_printf(text, "%s%s %s", text->len > 0 ? ", " : "", count,
                                   tv_statuses[status]);
    }
    tv_report_set(desk->report, "log", tv_json_text(spec->log->shown));
    tv_report_set(desk->report, "user", tv_json_text(spec->user));
    tv_report_set(desk->report, "policy", json_string(tv_policies[spec->policy]));
    tv_report_set(desk->report, "counts", json);
    tv_report_text(desk->report, "%s, under the policy %s: %s.", spec->log->shown,
                   tv_policies[spec->policy], text->len > 0 ? text->str : "no corrections");
}

static void list_statuses(TvDesk *desk, TvStatus first, TvStatus last, const char *member,
                          const char *heading)
{
    g_autoptr(GArray) numbers = numbers_new();
    for (uint32_t i = 1; i < desk->journal->operations->len; i++)
        if (status_of(desk, i) >= first && status_of(desk, i) <= last)
            g_array_append_val(numbers, i);
    tv_story_list(desk->corrections, numbers, member, heading, desk->limits, desk->report);
}

static bool status(TvDesk *desk, GError **error)
{
    if (!tv_corrections_refresh(desk->corrections, error))
        return false;
    const TvPlace *log = desk->corrections->spec->log;
    if (log->kind == TV_PLACE_SQLITE && !g_file_test(log->text, G_FILE_TEST_EXISTS))
        tv_context_note(desk->session->context, "%s does not exist; the first correction makes it",
                        log->shown);
    count_statuses(desk);
    tv_report_set(desk->report, "in_transaction",
                  json_boolean(tv_draft_open_transaction(desk->corrections)));
    list_statuses(desk, TV_STATUS_STALE, TV_STATUS_SUSPENDED, "stale",
                  "Held back until the data returns, or until \"reaffirm\" or \"undo\"");
    list_statuses(desk, TV_STATUS_OBSOLETE, TV_STATUS_OBSOLETE, "obsolete", "No longer needed");
    list_statuses(desk, TV_STATUS_PENDING, TV_STATUS_PENDING, "pending", "Not yet committed");
    list_statuses(desk, TV_STATUS_LOST, TV_STATUS_LOST, "lost", "Lost");
    tv_story_conflicts(desk->corrections, 0, desk->limits, desk->report);
    if (tv_call_flag(desk->call, "all"))
        list_statuses(desk, TV_STATUS_APPLIED, TV_STATUS_ABORTED, "operations", "Every operation");
    return true;
}

/* Those that wrote the cell or its row's existence; for the existence, any cell of the row. */
static GArray *find_history(const TvDesk *desk, uint32_t cell)
{
    const TvJournal *journal = desk->journal;
    const TvLoggedRow *row = tv_row_of_cell(journal, cell);
    GArray *numbers = numbers_new();
    for (uint32_t i = 1; i < journal->operations->len; i++) {
        const TvOperation *operation = tv_operation(journal, i);
        if (operation->target == cell ||
            (operation->target == row->existence && operation->kind == TV_OPERATION_REMOVE) ||
            (cell == row->existence && tv_row_of_cell(journal, operation->target) == row))
            g_array_append_val(numbers, i);
    }
    return numbers;
}

/* The copies and edits through which the cell's value came. */
static GArray *find_lineage(const TvDesk *desk, uint32_t cell)
{
    const TvOutcome *outcome = desk->corrections->outcome;
    GArray *numbers = numbers_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (uint32_t writer = tv_outcome_winner(outcome, cell);
         g_hash_table_add(seen, tv_operation(desk->journal, writer)) &&
         (writer = tv_outcome_winner(outcome, tv_operation(desk->journal, writer)->origin)) != 0;)
        if (!g_hash_table_contains(seen, tv_operation(desk->journal, writer)))
            g_array_append_val(numbers, writer);
    return numbers;
}

/* A cell has a story even where its column is gone. */
static uint32_t find_past_cell(TvDesk *desk, const char *name)
{
    const TvJournal *journal = desk->journal;
    uint32_t cell = tv_desk_cell(desk, tv_call_argument(desk->call, 0),
                                 tv_call_argument(desk->call, 1), NULL, false, NULL);
    if (cell == 0 ||
        tv_table_find_column(tv_table_of_cell(journal, cell)->table, name, NULL) >= 0 ||
        !tv_corrections_refresh(desk->corrections, NULL))
        return 0;
    while ((cell = tv_logged_cell(journal, cell)->next) != 0)
        if (tv_column_of_cell(journal, cell)->position < 0 &&
            tv_names_alike(tv_column_of_cell(journal, cell)->name, name))
            break;
    return cell;
}

static uint32_t find_storied_cell(TvDesk *desk, GError **error)
{
    const char *column = tv_call_argument(desk->call, 2);
    uint32_t cell = column != NULL ? find_past_cell(desk, column) : 0;
    if (cell == 0)
        cell = tv_desk_cell(desk, tv_call_argument(desk->call, 0), tv_call_argument(desk->call, 1),
                            column, true, error);
    if (cell == 0 || !tv_address_look_up(desk->corrections, (uint32_t *[]){&cell}, 1, error))
        return 0;
    g_autoptr(GArray) history = find_history(desk, tv_row_of_cell(desk->journal, cell)->existence);
    return history->len > 0 || tv_address_confirm(desk->corrections, &cell, error) ? cell : 0;
}

/* A recommendation counts the votes in the matched rows too, which may be anywhere in the log. */
static bool count_all_votes(TvDesk *desk, uint32_t cell, GError **error)
{
    TvCorrections *corrections = desk->corrections;
    const GArray *conflicts = corrections->outcome->conflicts;
    for (guint i = 0; corrections->matches->len > 0 && i < conflicts->len; i++)
        if (g_array_index(conflicts, TvConflict, i).cell == cell)
            return tv_corrections_read_log(corrections, error) &&
                   tv_corrections_refresh(corrections, error);
    return true;
}

static bool why(TvDesk *desk, GError **error)
{
    const TvJournal *journal = desk->journal;
    uint32_t cell = find_storied_cell(desk, error);
    if (cell == 0 || !count_all_votes(desk, cell, error))
        return false;
    const TvOutcome *outcome = desk->corrections->outcome;
    const TvLoggedCell *logged = tv_logged_cell(journal, cell);
    bool exists = tv_outcome_has_row(outcome, journal, logged->row);
    TvValue value =
        exists || logged->column == 0 ? tv_outcome_value(outcome, journal, cell) : tv_null();
    json_object_update_new(desk->report->result, tv_story_cell(journal, cell));
    tv_report_set(desk->report, "value", tv_value_to_json(&value));
    tv_report_set(desk->report, "imported", tv_value_to_json(&logged->imported));
    tv_report_set(desk->report, "row_exists", json_boolean(exists));
    g_autofree char *name = tv_address_cell_text(journal, cell);
    g_autofree char *now = tv_values_describe(&value, 1);
    g_autofree char *imported = tv_values_describe(&logged->imported, 1);
    bool is_imported = tv_logged_row(journal, logged->row)->presence != TV_ROW_ABSENT;
    tv_report_text(desk->report, "%s is %s; the source has %s.", name,
                   !exists          ? "in no row"
                   : logged->column ? now
                                    : "there",
                   !is_imported     ? "no such row"
                   : logged->column ? imported
                                    : "the row");
    g_autoptr(GArray) history = find_history(desk, cell);
    g_autoptr(GArray) lineage = find_lineage(desk, cell);
    TvLimits limits = desk->limits;
    tv_story_list(desk->corrections, history, "operations", NULL, limits, desk->report);
    tv_story_list(desk->corrections, lineage, "lineage", "Where the value came from", limits,
                  desk->report);
    tv_story_conflicts(desk->corrections, cell, (TvLimits){0, limits.members}, desk->report);
    return true;
}

static bool refuse(const TvDesk *desk, uint32_t number, const char *hint, GError **error)
{
    const TvOperation *operation = tv_operation(desk->journal, number);
    tv_fail(error, TV_ERROR_INPUT, "cannot %s this %s, whose status is %s",
            desk->call->command->name, tv_operation_kinds[operation->kind],
            tv_statuses[status_of(desk, number)]);
    return tv_error_hint(error, "%s", hint);
}

/* An insertion is one action, though it logs an operation for each value. */
static bool goes_with(const TvJournal *journal, const TvOperation *named, const TvOperation *other)
{
    return named == other ||
           (named->kind == TV_OPERATION_INSERT && other->kind == TV_OPERATION_INSERT &&
            named->transaction == other->transaction &&
            tv_row_of_cell(journal, named->target) == tv_row_of_cell(journal, other->target));
}

static bool undo(TvDesk *desk, TvDraft *draft, uint32_t number, GError **error)
{
    const TvJournal *journal = desk->journal;
    bool whole_batch = tv_call_flag(desk->call, "batch");
    if (tv_operation(journal, number)->kind >= TV_OPERATION_FREEZE)
        return refuse(desk, number, "undo the transaction's operations", error);
    if (status_of(desk, number) == TV_STATUS_UNDONE && !whole_batch)
        return refuse(desk, number, "to bring it back, prefer it", error);
    for (uint32_t i = 1; i < draft->first; i++) {
        const TvOperation *named = tv_operation(journal, number);
        const TvOperation *other = tv_operation(journal, i);
        if (status_of(desk, i) != TV_STATUS_UNDONE &&
            (whole_batch ? other->batch == named->batch : goes_with(journal, named, other)))
            tv_draft_mark(draft, TV_OPERATION_UNDO, i);
    }
    return true;
}

static bool prefer(TvDesk *desk, TvDraft *draft, uint32_t number, GError **error)
{
    const TvJournal *journal = desk->journal;
    TvStatus status = status_of(desk, number);
    if (!tv_operation_writes(tv_operation(journal, number)) || status >= TV_STATUS_PENDING)
        return refuse(desk, number, "prefer a committed edit, copy, insertion or removal", error);
    if (status >= TV_STATUS_STALE && status <= TV_STATUS_OBSOLETE)
        return refuse(desk, number, "the source has changed since; reaffirm it", error);
    if (status <= TV_STATUS_LOST) {
        tv_draft_mark(draft, TV_OPERATION_PREFER, number);
        return true;
    }
    /* What was replaced or withdrawn is in no contest, so it is written again. */
    draft->is_atomic = true;
    for (uint32_t i = 1; i < draft->first; i++)
        if (goes_with(journal, tv_operation(journal, number), tv_operation(journal, i)) &&
            !tv_draft_renew(draft, i, error))
            return false;
    return true;
}

static bool reaffirm(TvDesk *desk, TvDraft *draft, uint32_t number, GError **error)
{
    const TvJournal *journal = desk->journal;
    TvStatus status = status_of(desk, number);
    if (status == TV_STATUS_STALE)
        return tv_draft_renew(draft, number, error);
    if (status != TV_STATUS_SUSPENDED)
        return refuse(desk, number, "only a stale operation needs it", error);
    for (uint32_t i = 1; i < draft->first; i++)
        if (tv_operation(journal, i)->transaction == tv_operation(journal, number)->transaction &&
            status_of(desk, i) == TV_STATUS_STALE && !tv_draft_renew(draft, i, error))
            return false;
    return true;
}

/* Logs what the command says of each ID. */
static bool rule(TvDesk *desk, GError **error)
{
    const TvCommand *command = desk->call->command;
    g_autoptr(GArray) numbers = numbers_new();
    if (tv_call_flag(desk->call, "batch") && !tv_corrections_read_log(desk->corrections, error))
        return false;
    for (unsigned i = 0; i < desk->call->arguments->len; i++) {
        uint32_t number = tv_story_find(desk->corrections, tv_call_argument(desk->call, i), error);
        if (number == 0)
            return false;
        g_array_append_val(numbers, number);
    }
    g_autoptr(TvDraft) draft = tv_desk_draft(desk, error);
    for (unsigned i = 0; draft != NULL && i < numbers->len; i++)
        if (!(command == &tv_curate_undo_command ? undo
              : command == &tv_curate_prefer_command
                  ? prefer
                  : reaffirm)(desk, draft, g_array_index(numbers, uint32_t, i), error))
            return false;
    if (draft == NULL || !tv_desk_log(desk, draft, error))
        return false;
    tv_story_list(desk->corrections, numbers, "subjects", "Now", desk->limits, desk->report);
    return true;
}

static TvReport *run_status(const TvCall *call, GError **error)
{
    return tv_desk_run(call, status, error);
}

static TvReport *run_why(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, why, error);
}

static TvReport *run_ruling(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, rule, error);
}

const TvCommand tv_curate_status_command = {
    .name = "status",
    .summary = "list the stale corrections, and each conflict with a recommendation",
    .example = "transvase curate status --policy vote",
    .options = (const TvOption[]){{"all", NULL, "also list every operation"}, {0}},
    .run = run_status,
};

const TvCommand tv_curate_why_command = {
    .name = "why",
    .summary = "tell a cell's story: who changed it, when, from where, and what lost",
    .usage = "SOURCE.TABLE KEY [COLUMN]",
    .description = "With no COLUMN it tells the whole row's.",
    .example = "transvase curate why shop.book 12 title",
    .least_arguments = 2,
    .most_arguments = 3,
    .run = run_why,
};

const TvCommand tv_curate_prefer_command = {
    .name = "prefer",
    .summary = "pick the winner of a conflict, whatever the policy says",
    .usage = "ID...",
    .example = "transvase curate prefer 5c1f07",
    .least_arguments = 1,
    .most_arguments = TV_ANY_NUMBER,
    .run = run_ruling,
};

const TvCommand tv_curate_undo_command = {
    .name = "undo",
    .summary = "withdraw an operation",
    .usage = "ID...",
    .example = "transvase curate undo 5c1f07",
    .least_arguments = 1,
    .most_arguments = TV_ANY_NUMBER,
    .options = (const TvOption[]){{"batch", NULL, "with all that the same command logged"}, {0}},
    .run = run_ruling,
};

const TvCommand tv_curate_reaffirm_command = {
    .name = "reaffirm",
    .summary = "renew a stale operation over the data of today",
    .usage = "ID...",
    .description = "An edit writes its value again. A copy reads its origin again.",
    .example = "transvase curate reaffirm 5c1f07",
    .least_arguments = 1,
    .most_arguments = TV_ANY_NUMBER,
    .run = run_ruling,
};
