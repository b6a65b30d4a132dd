#include "curate/draft.h"

#include "curate/address.h"
#include "curate/fit.h"
#include "curate/spelling.h"

typedef struct {
    uint32_t writer;
    uint32_t reader;
} Earlier;

static uint32_t *head_of(GArray *heads, uint32_t number)
{
    if (number >= heads->len)
        g_array_set_size(heads, number + 1);
    return &g_array_index(heads, uint32_t, number);
}

static void index_operation(TvDraft *draft, uint32_t number)
{
    const TvJournal *journal = draft->corrections->journal;
    const TvOperation *operation = tv_operation(journal, number);
    uint32_t *writer = head_of(draft->latest, operation->target);
    uint32_t *reader = head_of(draft->readers, tv_logged_cell(journal, operation->origin)->row);
    g_array_set_size(draft->earlier, number + 1);
    g_array_index(draft->earlier, Earlier, number) = (Earlier){*writer, *reader};
    *writer = *reader = number;
}

uint32_t tv_draft_open_transaction(const TvCorrections *corrections)
{
    for (uint32_t i = corrections->outcome->operation_count; i-- > 1;) {
        const TvOperation *operation = tv_operation(corrections->journal, i);
        if (operation->kind == TV_OPERATION_BEGIN && operation->user == corrections->user &&
            corrections->outcome->fates[i].status == TV_STATUS_PENDING)
            return i;
    }
    return 0;
}

TvDraft *tv_draft_new(TvCorrections *corrections, int64_t at, bool is_atomic)
{
    const TvJournal *journal = corrections->journal;
    tv_corrections_close_log(corrections);
    TvDraft draft = {
        corrections,
        at,
        is_atomic,
        journal->operations->len,
        .enclosing = tv_operation(journal, tv_draft_open_transaction(corrections))->id,
        .latest = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .readers = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .earlier = g_array_new(FALSE, TRUE, sizeof(Earlier)),
        .seen = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
    };
    for (uint32_t i = 1; i < draft.first; i++)
        if (tv_operation_writes(tv_operation(journal, i)) &&
            corrections->outcome->fates[i].status < TV_STATUS_REPLACED)
            index_operation(&draft, i);
    return g_memdup2(&draft, sizeof draft);
}

void tv_draft_free(TvDraft *draft)
{
    g_array_unref(draft->latest);
    g_array_unref(draft->readers);
    g_array_unref(draft->earlier);
    g_array_unref(draft->seen);
    g_free(draft);
}

static uint32_t find_writer(const TvDraft *draft, uint32_t cell)
{
    uint32_t latest = *head_of(draft->latest, cell);
    return latest >= draft->first ? latest : tv_outcome_winner(draft->corrections->outcome, cell);
}

TvValue tv_draft_value(const TvDraft *draft, uint32_t cell)
{
    const TvJournal *journal = draft->corrections->journal;
    uint32_t writer = find_writer(draft, cell);
    return writer >= draft->first ? tv_operation(journal, writer)->value
                                  : tv_outcome_value(draft->corrections->outcome, journal, cell);
}

static void see_cell(TvDraft *draft, uint32_t cell)
{
    uint32_t *latest = head_of(draft->latest, cell);
    for (; *latest != 0; *latest = g_array_index(draft->earlier, Earlier, *latest).writer)
        g_array_append_val(draft->seen, tv_operation(draft->corrections->journal, *latest)->id);
}

static uint64_t draw_id(const TvJournal *journal)
{
    uint64_t id = 0;
    while (id == 0 || tv_journal_find(journal, id) != 0)
        id = ((uint64_t)g_random_int() << 32 | g_random_int()) >> (64 - 4 * TV_OPERATION_ID_DIGITS);
    return id;
}

/* It joins the action under way, or starts one. */
static uint32_t add(TvDraft *draft, TvOperation operation)
{
    TvJournal *journal = draft->corrections->journal;
    operation.id = draw_id(journal);
    draft->transaction = draft->transaction != 0 ? draft->transaction : operation.id;
    operation.transaction = draft->transaction;
    operation.batch = journal->operations->len > draft->first
                          ? tv_operation(journal, draft->first)->id
                          : operation.id;
    operation.at = draft->at;
    operation.sequence = journal->last_sequence + 1;
    operation.user = draft->corrections->user;
    return tv_journal_add(journal, &operation);
}

static void add_write(TvDraft *draft, TvOperation operation)
{
    TvJournal *journal = draft->corrections->journal;
    const TvLoggedCell *target = tv_logged_cell(journal, operation.target);
    see_cell(draft, operation.target);
    operation.imported = target->imported;
    operation.written[0] =
        tv_journal_keep_written(journal, tv_logged_row(journal, target->row)->written);
    operation.written[1] =
        tv_journal_keep_written(journal, tv_row_of_cell(journal, operation.origin)->written);
    operation.on_inserted_row =
        target->column != 0 && tv_logged_row(journal, target->row)->presence == TV_ROW_ABSENT;
    operation.overrode_count = draft->seen->len;
    if (draft->seen->len > 0)
        operation.overrode = (const void *)tv_arena_copy(&journal->arena, draft->seen->data,
                                                         draft->seen->len * sizeof(uint64_t));
    g_array_set_size(draft->seen, 0);
    index_operation(draft, add(draft, operation));
}

static void start_action(TvDraft *draft)
{
    if (draft->enclosing != 0 || !draft->is_atomic)
        draft->transaction = draft->enclosing;
}

static bool check_row(const TvDraft *draft, uint32_t cell, GError **error)
{
    const TvJournal *journal = draft->corrections->journal;
    uint32_t existence = tv_row_of_cell(journal, cell)->existence;
    if (tv_draft_value(draft, existence).integer != 0)
        return true;
    g_autofree char *row = tv_address_cell_text(journal, existence);
    return tv_fail(error, TV_ERROR_INPUT, "there is no row %s", row);
}

/* A copy reads its origin now. */
static bool write_value(TvDraft *draft, TvOperation operation, GError **error)
{
    TvJournal *journal = draft->corrections->journal;
    if (operation.origin == operation.target)
        return tv_fail(error, TV_ERROR_INPUT, "a cell cannot be copied onto itself");
    if (operation.origin != 0) {
        if (!check_row(draft, operation.origin, error))
            return false;
        operation.value = tv_draft_value(draft, operation.origin);
        operation.read_from = tv_operation(journal, find_writer(draft, operation.origin))->id;
    }
    if (!tv_cell_fit(journal, operation.target, &operation.value, error))
        return false;
    add_write(draft, operation);
    return true;
}

bool tv_draft_edit(TvDraft *draft, uint32_t cell, TvValue value, GError **error)
{
    start_action(draft);
    return check_row(draft, cell, error) &&
           write_value(draft,
                       (TvOperation){.kind = TV_OPERATION_EDIT, .target = cell, .value = value},
                       error);
}

bool tv_draft_copy(TvDraft *draft, uint32_t cell, uint32_t origin, GError **error)
{
    start_action(draft);
    return check_row(draft, cell, error) &&
           write_value(draft,
                       (TvOperation){.kind = TV_OPERATION_COPY, .target = cell, .origin = origin},
                       error);
}

bool tv_draft_insert(TvDraft *draft, uint32_t row, const TvValue *values, GError **error)
{
    TvJournal *journal = draft->corrections->journal;
    const TvLoggedRow logged = *tv_logged_row(journal, row);
    const TvTable *table = tv_logged_table(journal, logged.table)->table;
    if (tv_draft_value(draft, logged.existence).integer != 0) {
        g_autofree char *name = tv_address_cell_text(journal, logged.existence);
        tv_fail(error, TV_ERROR_INPUT, "there is already a row %s", name);
        return tv_error_hint(error, "change its values with \"transvase curate edit\"");
    }
    start_action(draft);
    TvOperation insert = {
        .kind = TV_OPERATION_INSERT, .target = logged.existence, .value = tv_boolean(true)};
    add_write(draft, insert);
    for (unsigned i = 0; i < table->column_count; i++) {
        insert.target = tv_journal_cell_at(journal, row, i);
        insert.value = values[i];
        /* Over a removed row, NULL must hide the imported value. */
        bool is_needed = values[i].kind != TV_NULL || table->columns[i].not_null ||
                         tv_logged_cell(journal, insert.target)->imported.kind != TV_NULL ||
                         *head_of(draft->latest, insert.target) != 0;
        if (is_needed && !write_value(draft, insert, error))
            return false;
    }
    return true;
}

/* What a copy writes now, which after a redo is not what was logged. */
static TvValue redone_value(const TvDraft *draft, uint32_t number)
{
    const TvOperation *copy = tv_operation(draft->corrections->journal, number);
    if (find_writer(draft, copy->origin) >= draft->first)
        return tv_draft_value(draft, copy->origin);
    return number >= draft->first ? copy->value : draft->corrections->outcome->fates[number].value;
}

/* A copy that the source has overtaken must not come back as a constant. */
static bool has_lost_origin(const TvDraft *draft, uint32_t copy)
{
    TvReason reason =
        copy < draft->first ? draft->corrections->outcome->fates[copy].reason : TV_REASON_NONE;
    return reason == TV_REASON_ORIGIN_CHANGED || reason == TV_REASON_ORIGIN_GONE;
}

static void write_removal(TvDraft *draft, TvOperation removal)
{
    TvJournal *journal = draft->corrections->journal;
    g_autoptr(GArray) freezes = g_array_new(FALSE, FALSE, sizeof(TvOperation));
    uint32_t *reader = head_of(draft->readers, tv_logged_cell(journal, removal.target)->row);
    for (; *reader != 0; *reader = g_array_index(draft->earlier, Earlier, *reader).reader) {
        if (has_lost_origin(draft, *reader))
            continue;
        const TvOperation *copy = tv_operation(journal, *reader);
        TvOperation freeze = {.kind = TV_OPERATION_FREEZE,
                              .subject = copy->id,
                              .value =
                                  tv_value_copy(redone_value(draft, *reader), &journal->arena)};
        g_array_append_val(draft->seen, copy->id);
        if (!tv_values_agree(&freeze.value, &copy->value))
            g_array_append_val(freezes, freeze);
    }
    for (uint32_t cell = removal.target; (cell = tv_logged_cell(journal, cell)->next) != 0;)
        see_cell(draft, cell);
    add_write(draft, removal);
    uint64_t id = tv_operation(journal, journal->operations->len - 1)->id;
    for (guint i = 0; i < freezes->len; i++) {
        g_array_index(freezes, TvOperation, i).read_from = id;
        add(draft, g_array_index(freezes, TvOperation, i));
    }
}

void tv_draft_remove(TvDraft *draft, uint32_t row)
{
    start_action(draft);
    write_removal(
        draft, (TvOperation){.kind = TV_OPERATION_REMOVE,
                             .target = tv_logged_row(draft->corrections->journal, row)->existence,
                             .value = tv_boolean(false)});
}

static bool is_readable(const TvDraft *draft, uint32_t cell)
{
    const TvJournal *journal = draft->corrections->journal;
    const TvLoggedRow *row = tv_row_of_cell(journal, cell);
    return row->presence <= TV_ROW_PRESENT &&
           (cell == row->existence || (tv_column_of_cell(journal, cell)->position >= 0 &&
                                       tv_draft_value(draft, row->existence).integer != 0));
}

bool tv_draft_renew(TvDraft *draft, uint32_t old, GError **error)
{
    const TvJournal *journal = draft->corrections->journal;
    const TvOperation *past = tv_operation(journal, old);
    const TvFate *fate = &draft->corrections->outcome->fates[old];
    bool was_stale = fate->status == TV_STATUS_STALE;
    TvOperation renewal = {
        .kind = past->kind, .target = past->target, .value = fate->value, .subject = past->id};
    if (!is_readable(draft, past->target)) {
        g_autofree char *cell = tv_address_cell_text(journal, past->target);
        tv_fail(error, TV_ERROR_INPUT, "%s is not there to be corrected", cell);
        return tv_error_hint(error, "withdraw the operation with \"transvase curate undo\"");
    }
    if (was_stale && past->origin != 0 && is_readable(draft, past->origin))
        renewal.origin = past->origin;
    else if (past->origin != 0)
        renewal.kind = TV_OPERATION_EDIT;
    /* A stale one's transaction comes back with it. */
    start_action(draft);
    if (was_stale)
        draft->transaction = past->transaction;
    if (tv_logged_cell(journal, past->target)->column != 0)
        return write_value(draft, renewal, error);
    (past->kind == TV_OPERATION_REMOVE ? write_removal : add_write)(draft, renewal);
    return true;
}

void tv_draft_mark(TvDraft *draft, TvOperationKind kind, uint32_t subject)
{
    uint64_t id = tv_operation(draft->corrections->journal, subject)->id;
    bool closes = kind == TV_OPERATION_COMMIT || kind == TV_OPERATION_ABORT;
    draft->transaction = closes ? id : 0;
    add(draft, (TvOperation){.kind = kind, .subject = closes ? 0 : id});
}

bool tv_draft_log(TvDraft *draft, GError **error)
{
    TvCorrections *corrections = draft->corrections;
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t i = draft->first; i < corrections->journal->operations->len; i++)
        g_array_append_val(numbers, i);
    corrections->sees_own_pending = false;
    return tv_corrections_refresh(corrections, error) &&
           (numbers->len == 0 || tv_log_append(corrections->spec->log, corrections->journal,
                                               numbers, NULL, corrections->context, error));
}
