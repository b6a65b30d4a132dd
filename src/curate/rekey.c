#include "curate/rekey.h"

#include "curate/look_up.h"
#include "curate/row_finder.h"

/* By logged table: the one that its rows move to, or 0. NULL where none move. */
static uint32_t *plan_moves(TvJournal *journal)
{
    uint32_t count = journal->tables->len;
    /* Each table may add one, under its own key. */
    g_autofree uint32_t *heirs = g_new0(uint32_t, 2 * (size_t)count);
    bool moves = false;
    for (uint32_t i = 1; i < count; i++) {
        const TvTable *table = tv_logged_table(journal, i)->table;
        if (tv_logged_table(journal, i)->key.count == 0)
            continue;
        uint32_t heir = table->key.count > 0 ? tv_journal_table_by(journal, table, table->key)
                                             : tv_journal_find_table(journal, table);
        heirs[i] = heir != i ? heir : 0;
        moves |= heir != i;
    }
    return moves ? g_steal_pointer(&heirs) : NULL;
}

bool tv_journal_needs_rekey(TvJournal *journal)
{
    g_autofree uint32_t *heirs = plan_moves(journal);
    return heirs != NULL;
}

static void ask_for_keys(TvJournal *journal, const uint32_t *heirs)
{
    for (uint32_t row = 1; row < journal->rows->len; row++) {
        TvColumns key = tv_logged_table(journal, heirs[tv_logged_row(journal, row)->table])->key;
        for (unsigned i = 0; i < key.count; i++)
            tv_journal_cell_at(journal, row, key.at[i]);
    }
}

/* By cell: the latest insertion of it. */
static uint32_t *find_insertions(const TvJournal *journal)
{
    uint32_t *insertions = g_new0(uint32_t, journal->cells->len);
    for (uint32_t i = 1; i < journal->operations->len; i++) {
        const TvOperation *operation = tv_operation(journal, i);
        uint32_t *latest = &insertions[operation->target];
        if (operation->kind == TV_OPERATION_INSERT &&
            (*latest == 0 || tv_operation_compare(tv_operation(journal, *latest), operation) < 0))
            *latest = i;
    }
    return insertions;
}

/* The same row in `heir`, or 0. */
static uint32_t move_row(TvJournal *journal, uint32_t row, uint32_t heir,
                         const uint32_t *insertions)
{
    const TvLoggedRow old = *tv_logged_row(journal, row);
    bool is_inserted = old.presence == TV_ROW_ABSENT && insertions[old.existence] != 0;
    if (old.presence != TV_ROW_PRESENT && !is_inserted)
        return 0;
    TvColumns columns = tv_logged_table(journal, heir)->key;
    g_autofree TvValue *key = g_new(TvValue, columns.count);
    for (unsigned i = 0; i < columns.count; i++) {
        uint32_t cell = tv_journal_cell_at(journal, row, columns.at[i]);
        key[i] = is_inserted ? tv_operation(journal, insertions[cell])->value
                             : tv_logged_cell(journal, cell)->imported;
        if (is_inserted && key[i].kind == TV_NULL) {
            tv_logged_row(journal, row)->presence = TV_ROW_OTHER_KEY;
            return 0;
        }
    }
    return tv_journal_row_of(journal, heir, key);
}

static void move_cell(TvJournal *journal, const uint32_t *new_rows, uint32_t *cell,
                      uint32_t *logged)
{
    uint32_t row = new_rows[tv_logged_cell(journal, *cell)->row];
    if (row == 0)
        return;
    *logged = *logged != 0 ? *logged : *cell;
    *cell = tv_journal_same_cell(journal, *cell, row);
}

bool tv_journal_rekey(TvJournal *journal, TvContext *context, GError **error)
{
    g_autofree uint32_t *heirs = plan_moves(journal);
    if (heirs == NULL)
        return true;
    ask_for_keys(journal, heirs);
    if (!tv_journal_look_up(journal, context, error))
        return false;
    uint32_t row_count = journal->rows->len;
    g_autofree uint32_t *insertions = find_insertions(journal);
    g_autofree uint32_t *new_rows = g_new0(uint32_t, row_count);
    for (uint32_t row = 1; row < row_count; row++) {
        uint32_t heir = heirs[tv_logged_row(journal, row)->table];
        new_rows[row] = heir != 0 ? move_row(journal, row, heir, insertions) : 0;
    }
    for (uint32_t i = 1; i < journal->operations->len; i++) {
        TvOperation *operation = tv_operation(journal, i);
        move_cell(journal, new_rows, &operation->target, &operation->logged_target);
        move_cell(journal, new_rows, &operation->origin, &operation->logged_origin);
    }
    return true;
}
