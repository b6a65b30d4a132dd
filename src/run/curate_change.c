/* transvase curate edit, copy, insert, remove, begin, commit and abort. */
#include "curate/address.h"
#include "curate/overlay.h"
#include "curate/row_finder.h"
#include "curate/spelling.h"
#include "run/curate.h"

/* The cell that the first three arguments name, confirmed to be there. */
static uint32_t find_target(TvDesk *desk, GError **error)
{
    desk->corrections->sees_own_pending = true;
    return tv_desk_cell(desk, tv_call_argument(desk->call, 0), tv_call_argument(desk->call, 1),
                        tv_call_argument(desk->call, 2), true, error);
}

static bool confirm(TvDesk *desk, uint32_t *cell, GError **error)
{
    return *cell != 0 && tv_address_look_up(desk->corrections, &cell, 1, error) &&
           tv_address_confirm(desk->corrections, cell, error);
}

typedef struct {
    TvJournal *journal;
    uint32_t target;
    TvValue old;
    GArray *cells;
} Spread;

static void note_twin(void *data, TvValue key, const TvValue *values)
{
    const Spread *spread = data;
    TvJournal *journal = spread->journal;
    if (!tv_values_agree(values, &spread->old))
        return;
    uint32_t row = tv_journal_row(journal, tv_row_of_cell(journal, spread->target)->table, key);
    uint32_t cell = tv_journal_cell(journal, row, tv_logged_cell(journal, spread->target)->column);
    if (cell != spread->target)
        g_array_append_val(spread->cells, cell);
}

/* With --everywhere: the other cells of the column that hold the target's value. */
static bool find_twins(TvDesk *desk, uint32_t target, GArray *cells, GError **error)
{
    TvJournal *journal = desk->journal;
    if (!tv_call_flag(desk->call, "everywhere"))
        return true;
    if (!tv_corrections_read_log(desk->corrections, error) ||
        !tv_corrections_refresh(desk->corrections, error))
        return false;
    const TvOutcome *outcome = desk->corrections->outcome;
    unsigned position = (unsigned)tv_column_of_cell(journal, target)->position;
    Spread spread = {journal, target, tv_outcome_value(outcome, journal, target), cells};
    if (!tv_overlay_visit(journal, outcome, tv_row_of_cell(journal, target)->table,
                          (TvColumns){&position, 1}, note_twin, &spread, error) ||
        !tv_corrections_refresh(desk->corrections, error))
        return false;
    for (guint i = 0; i < cells->len; i++)
        if (!tv_address_confirm(desk->corrections, &g_array_index(cells, uint32_t, i), error))
            return false;
    return true;
}

/* Copies `origin`, or else writes `value`. */
static bool write_cell(TvDesk *desk, uint32_t target, uint32_t origin, TvValue value,
                       GError **error)
{
    g_autoptr(GArray) twins = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    if (!find_twins(desk, target, twins, error))
        return false;
    g_autoptr(TvDraft) draft = tv_desk_draft(desk, error);
    if (draft == NULL || !(origin != 0 ? tv_draft_copy(draft, target, origin, error)
                                       : tv_draft_edit(draft, target, value, error)))
        return false;
    for (guint i = 0; i < twins->len; i++)
        if (!tv_draft_edit(draft, g_array_index(twins, uint32_t, i), tv_draft_value(draft, target),
                           error))
            return false;
    return tv_desk_log(desk, draft, error);
}

static bool edit(TvDesk *desk, GError **error)
{
    const char *text = tv_call_argument(desk->call, 3);
    if ((text == NULL) != tv_call_flag(desk->call, "null"))
        return tv_fail(error, TV_ERROR_INPUT, "give either a VALUE or --null");
    uint32_t target = find_target(desk, error);
    return confirm(desk, &target, error) &&
           write_cell(desk, target, 0, text != NULL ? tv_text(text) : tv_null(), error);
}

static bool find_sides(const TvCorrections *corrections, const TvTable *const tables[2],
                       TvColumns by[2])
{
    for (unsigned match = 0; match < corrections->matches->len; match++) {
        const GArray *sides = corrections->matches->pdata[match];
        by[0] = by[1] = (TvColumns){0};
        for (unsigned i = 0; i < 2 * sides->len; i++)
            if (g_array_index(sides, TvMatchSide, i / 2).table == tables[i % 2])
                by[i % 2] = g_array_index(sides, TvMatchSide, i / 2).by;
        if (by[0].count > 0 && by[1].count > 0)
            return true;
    }
    return false;
}

/* The row of `from` that matches the target's, or that has the same key where no match joins them.
 */
static uint32_t find_counterpart(TvDesk *desk, uint32_t target, TvTable *from, GError **error)
{
    TvCorrections *corrections = desk->corrections;
    TvJournal *journal = desk->journal;
    uint32_t row = tv_logged_cell(journal, target)->row;
    TvColumns by[2];
    if (!find_sides(corrections,
                    (const TvTable *[]){tv_table_of_cell(journal, target)->table, from}, by))
        return tv_address_row(corrections, from, tv_call_argument(desk->call, 1), true, error);
    for (unsigned i = 0; i < by[0].count; i++)
        tv_journal_cell_at(journal, row, by[0].at[i]);
    uint32_t table = tv_address_logged_table(corrections, from, NULL, error);
    if (table == 0 || !tv_corrections_refresh(corrections, error))
        return 0;
    g_autofree TvValue *values = g_new(TvValue, by[0].count);
    for (unsigned i = 0; i < by[0].count; i++) {
        values[i] = tv_outcome_value(corrections->outcome, journal,
                                     tv_journal_cell_at(journal, row, by[0].at[i]));
        values[i] = tv_value_copy(values[i], &journal->arena);
        if (values[i].kind == TV_NULL) {
            tv_fail(error, TV_ERROR_INPUT, "the row matches none, since it has a NULL to match by");
            tv_error_hint(error, "name the row to copy from with --from-key");
            return 0;
        }
    }
    return tv_address_search(corrections, table, by[1], values, error);
}

static uint32_t find_origin(TvDesk *desk, uint32_t target, GError **error)
{
    const char *key = tv_call_option(desk->call, "from-key");
    const char *name = tv_call_option(desk->call, "from-column");
    TvTable *from = tv_address_table(desk->corrections, tv_call_option(desk->call, "from"), error);
    int column =
        from ? tv_table_find_column(from, name ? name : tv_call_argument(desk->call, 2), error)
             : -1;
    if (column < 0)
        return 0;
    uint32_t row = key != NULL ? tv_address_row(desk->corrections, from, key, true, error)
                               : find_counterpart(desk, target, from, error);
    return row != 0 ? tv_journal_cell_at(desk->journal, row, (unsigned)column) : 0;
}

static bool copy(TvDesk *desk, GError **error)
{
    if (tv_call_option(desk->call, "from") == NULL)
        return tv_fail(error, TV_ERROR_INPUT, "a copy needs --from SOURCE.TABLE");
    uint32_t target = find_target(desk, error);
    uint32_t origin = confirm(desk, &target, error) ? find_origin(desk, target, error) : 0;
    return confirm(desk, &origin, error) && write_cell(desk, target, origin, tv_null(), error);
}

static bool read_assignments(const TvCall *call, const TvTable *table, TvValue *values,
                             GError **error)
{
    for (unsigned i = 1; i < call->arguments->len; i++) {
        const char *text = NULL;
        int column = tv_address_assignment(table, tv_call_argument(call, i), &text, error);
        if (column < 0)
            return false;
        if (values[column].kind != TV_NULL)
            return tv_fail(error, TV_ERROR_INPUT, "\"%s\" is given twice",
                           table->columns[column].name);
        values[column] = tv_text(text);
    }
    return true;
}

/* The new row, with a cell for each column; 0 on failure. */
static uint32_t name_row(TvDesk *desk, uint32_t table, const TvValue *values, GError **error)
{
    const TvLoggedTable logged = *tv_logged_table(desk->journal, table);
    g_autofree TvValue *key = g_new(TvValue, logged.key.count);
    for (unsigned i = 0; i < logged.key.count; i++) {
        const TvColumn *column = &logged.table->columns[logged.key.at[i]];
        key[i] = tv_column_adopt(column, values[logged.key.at[i]], &desk->journal->arena);
        if (key[i].kind == TV_NULL) {
            tv_fail(error, TV_ERROR_INPUT, "a new row needs its key: add %s=VALUE", column->name);
            return 0;
        }
    }
    uint32_t row = tv_journal_row_of(desk->journal, table, key);
    for (unsigned i = 0; i < logged.table->column_count; i++)
        tv_journal_cell_at(desk->journal, row, i);
    return row;
}

/* A row that was corrected to this key has it now. */
static bool check_key_is_free(TvDesk *desk, uint32_t row, GError **error)
{
    uint32_t asked = tv_logged_row(desk->journal, row)->existence;
    uint32_t found = asked;
    const TvLogExcerpt *excerpt = desk->corrections->excerpt;
    if (excerpt != NULL && !excerpt->changes_keys)
        return true;
    if (!tv_corrections_read_log(desk->corrections, error) ||
        !tv_corrections_refresh(desk->corrections, error))
        return false;
    if (!tv_address_confirm(desk->corrections, &found, NULL) || found == asked)
        return true;
    g_autofree char *holder = tv_address_cell_text(desk->journal, found);
    return tv_fail(error, TV_ERROR_INPUT, "the row %s was corrected to have this key", holder);
}

static bool insert(TvDesk *desk, GError **error)
{
    desk->corrections->sees_own_pending = true;
    TvTable *table = tv_address_table(desk->corrections, tv_call_argument(desk->call, 0), error);
    if (table == NULL || !tv_table_settle_types(table, error))
        return false;
    g_autofree TvValue *values = g_new0(TvValue, table->column_count);
    uint32_t logged = read_assignments(desk->call, table, values, error)
                          ? tv_address_logged_table(desk->corrections, table, NULL, error)
                          : 0;
    uint32_t row = logged != 0 ? name_row(desk, logged, values, error) : 0;
    g_autoptr(TvDraft) draft =
        row != 0 && check_key_is_free(desk, row, error) ? tv_desk_draft(desk, error) : NULL;
    return draft != NULL && tv_draft_insert(draft, row, values, error) &&
           tv_desk_log(desk, draft, error);
}

static bool remove_row(TvDesk *desk, GError **error)
{
    uint32_t target = find_target(desk, error);
    g_autoptr(TvDraft) draft = confirm(desk, &target, error) ? tv_desk_draft(desk, error) : NULL;
    if (draft == NULL)
        return false;
    tv_draft_remove(draft, tv_logged_cell(desk->journal, target)->row);
    return tv_desk_log(desk, draft, error);
}

static bool mark_transaction(TvDesk *desk, GError **error)
{
    int kind = 0;
    tv_choose("the command", desk->call->command->name, tv_operation_kinds, &kind, NULL);
    g_autoptr(TvDraft) draft = tv_desk_draft(desk, error);
    if (draft == NULL)
        return false;
    uint32_t open = tv_draft_open_transaction(desk->corrections);
    if ((kind == TV_OPERATION_BEGIN) != (open == 0)) {
        tv_fail(error, TV_ERROR_INPUT, "%s has %s open transaction", desk->corrections->spec->user,
                open != 0 ? "an" : "no");
        return tv_error_hint(error, open != 0 ? "commit it or abort it first"
                                              : "start one with \"transvase curate begin\"");
    }
    tv_draft_mark(draft, (TvOperationKind)kind, open);
    return tv_desk_log(desk, draft, error);
}

static TvReport *run_edit(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, edit, error);
}

static TvReport *run_copy(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, copy, error);
}

static TvReport *run_insert(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, insert, error);
}

static TvReport *run_remove(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, remove_row, error);
}

static TvReport *run_mark(const TvCall *call, GError **error)
{
    return tv_desk_run_focused(call, mark_transaction, error);
}

#define EVERYWHERE_HELP "also edit every other row that has the old value there"
#define ATOMIC_HELP "make all those rows one transaction"

static const TvOption edit_options[] = {
    {"null", NULL, "in place of VALUE: write NULL"},
    {"everywhere", NULL, EVERYWHERE_HELP},
    {"atomic", NULL, ATOMIC_HELP},
    {0},
};

static const TvOption copy_options[] = {
    {"from", "SOURCE.TABLE", "the table to copy from"},
    {"from-key", "KEY", "its row (default: the matched one, or the same KEY)"},
    {"from-column", "COLUMN", "its column (default: the same name)"},
    {"everywhere", NULL, EVERYWHERE_HELP},
    {"atomic", NULL, ATOMIC_HELP},
    {0},
};

const TvCommand tv_curate_edit_command = {
    .name = "edit",
    .summary = "give a cell another value",
    .usage = "SOURCE.TABLE KEY COLUMN VALUE",
    .description = "KEY is a value, or COLUMN=VALUE,COLUMN=VALUE.",
    .example = "transvase curate edit shop.book 12 title \"Dom Casmurro\"\n"
               "transvase curate edit shop.customer 7 city Lisboa --everywhere",
    .least_arguments = 3,
    .most_arguments = 4,
    .options = edit_options,
    .run = run_edit,
};

const TvCommand tv_curate_copy_command = {
    .name = "copy",
    .summary = "give a cell the value of another, and remember where it came from",
    .usage = "SOURCE.TABLE KEY COLUMN",
    .example = "transvase curate copy shop.book 12 pages --from legacy.books",
    .least_arguments = 3,
    .most_arguments = 3,
    .options = copy_options,
    .run = run_copy,
};

const TvCommand tv_curate_insert_command = {
    .name = "insert",
    .summary = "add a row",
    .usage = "SOURCE.TABLE COLUMN=VALUE...",
    .description = "The key must be given. Columns that are left out are NULL.",
    .example = "transvase curate insert shop.book id=13 title=Iracema",
    .least_arguments = 2,
    .most_arguments = TV_ANY_NUMBER,
    .run = run_insert,
};

const TvCommand tv_curate_remove_command = {
    .name = "remove",
    .summary = "take a row out",
    .usage = "SOURCE.TABLE KEY",
    .example = "transvase curate remove shop.book 12",
    .least_arguments = 2,
    .most_arguments = 2,
    .run = run_remove,
};

const TvCommand tv_curate_begin_command = {
    .name = "begin",
    .summary = "make the next corrections one transaction, which holds or fails whole",
    .example = "transvase curate begin",
    .run = run_mark,
};

const TvCommand tv_curate_commit_command = {
    .name = "commit",
    .summary = "end the open transaction, and let its corrections count",
    .example = "transvase curate commit",
    .run = run_mark,
};

const TvCommand tv_curate_abort_command = {
    .name = "abort",
    .summary = "end the open transaction, and drop its corrections",
    .example = "transvase curate abort",
    .run = run_mark,
};
