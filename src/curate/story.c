#include "curate/story.h"

#include "base/text.h"
#include "curate/address.h"
#include "format/report_value.h"
#include "model/key.h"
#include "model/value_text.h"

#include <inttypes.h>

#define ID_FORMAT "%015" PRIx64

enum { LEAST_ID_DIGITS = 4, MOST_TREES = 1000 };

const char *const tv_statuses[] = {"undecided", "applied", "redone",    "agreed",   "satisfied",
                                   "lost",      "stale",   "suspended", "obsolete", "replaced",
                                   "undone",    "pending", "aborted"};

/* By TvReason. Where there is a cause, its author and id follow. */
static const char *const reasons[] = {
    [TV_REASON_TABLE_GONE] = "table gone: the project has no such table, or cannot read it",
    [TV_REASON_KEY_CHANGED] = "key changed: other columns now tell the table's rows apart",
    [TV_REASON_ROW_GONE] = "row gone: the source has no row with this key",
    [TV_REASON_KEY_REPEATS] = "key repeats: the source has several rows with this key",
    [TV_REASON_COLUMN_GONE] = "column gone: the source has no such column",
    [TV_REASON_TARGET_CHANGED] = "target changed",
    [TV_REASON_ORIGIN_GONE] = "origin gone: the cell that it copied is not there",
    [TV_REASON_ORIGIN_CHANGED] = "origin changed",
    [TV_REASON_SIBLING_STALE] = "its transaction has a stale operation",
    [TV_REASON_SIBLING_LOST] = "its transaction has an operation that lost",
    [TV_REASON_ANTECEDENT_LOST] = "it rests on an operation that lost",
    [TV_REASON_NO_ROW] = "its row was removed",
    [TV_REASON_ORIGIN_WRITTEN] = "its origin was given another value",
    [TV_REASON_UNFIT] = "its origin was given a value that does not fit its target",
    [TV_REASON_TARGET_WRITTEN] = "its target was given another value",
    [TV_REASON_TARGET_PINNED] = "a winner relies on its target as it is",
    [TV_REASON_CONFLICT] = "it conflicts with another's work",
    [TV_REASON_REPLACED] = "a later operation took its place",
    [TV_REASON_UNDONE] = "it was withdrawn",
};

static const char *const advice[] = {
    [TV_ADVICE_RULES] = "it passes the column's rules",
    [TV_ADVICE_VOTES] = "more people chose its value",
    [TV_ADVICE_USER_TRUST] = "its author is trusted more",
    [TV_ADVICE_SOURCE_TRUST] = "its source is trusted more",
    [TV_ADVICE_LATEST] = "it is the latest",
};

static json_t *id_json(uint64_t id)
{
    return id != 0 ? json_sprintf(ID_FORMAT, id) : json_null();
}

static json_t *time_json(int64_t micros)
{
    char text[TV_SCALAR_TEXT_SIZE];
    return json_stringn(text, (size_t)(tv_write_timestamp(text, micros) - text));
}

static const char *user_of(const TvJournal *journal, uint32_t number)
{
    return journal->users->pdata[tv_operation(journal, number)->user];
}

static void append_change(GString *text, const TvValue *before, const TvValue *after)
{
    g_autofree char *old = tv_values_describe(before, 1);
    g_autofree char *new = tv_values_describe(after, 1);
    g_string_append_printf(text, ": from %s to %s", old, new);
}

static char *tell_reason(const TvCorrections *corrections, uint32_t number)
{
    const TvJournal *journal = corrections->journal;
    const TvOperation *operation = tv_operation(journal, number);
    const TvFate *fate = &corrections->outcome->fates[number];
    if (fate->reason == TV_REASON_NONE)
        return NULL;
    GString *text = g_string_new(reasons[fate->reason]);
    if (fate->reason == TV_REASON_NO_ROW && fate->cause == 0)
        g_string_assign(text, "its row's insertion does not hold");
    if (fate->reason == TV_REASON_TARGET_CHANGED)
        append_change(text, &operation->imported,
                      &tv_logged_cell(journal, operation->target)->imported);
    if (fate->reason == TV_REASON_ORIGIN_CHANGED)
        append_change(text, &fate->value, &tv_logged_cell(journal, operation->origin)->imported);
    if (fate->cause != 0)
        g_string_append_printf(text, " (%s, " ID_FORMAT ")", user_of(journal, fate->cause),
                               tv_operation(journal, fate->cause)->id);
    return g_string_free(text, FALSE);
}

json_t *tv_story_cell(const TvJournal *journal, uint32_t cell)
{
    const TvLoggedTable *table = tv_table_of_cell(journal, cell);
    g_autofree char *name = g_strconcat(table->source, ".", table->name, NULL);
    g_autofree char *key = tv_address_key_text(table, tv_row_of_cell(journal, cell)->key);
    return json_pack("{so so so}", "table", tv_json_text(name), "key", tv_json_text(key), "column",
                     tv_json_text(tv_column_of_cell(journal, cell)->name));
}

static json_t *write_json(const TvCorrections *corrections, uint32_t number)
{
    const TvJournal *journal = corrections->journal;
    const TvOperation *operation = tv_operation(journal, number);
    const TvFate *fate = &corrections->outcome->fates[number];
    json_t *overrode = json_array();
    for (uint32_t i = 0; i < operation->overrode_count; i++)
        json_array_append_new(overrode, id_json(operation->overrode[i]));
    json_t *json = tv_story_cell(journal, operation->target);
    json_object_update_new(
        json,
        json_pack("{so so so so so so so}", "value", tv_value_to_json(&operation->value),
                  "redone_as",
                  fate->status == TV_STATUS_REDONE ? tv_value_to_json(&fate->value) : json_null(),
                  "imported", tv_value_to_json(&operation->imported), "imported_now",
                  tv_value_to_json(&tv_logged_cell(journal, operation->target)->imported), "from",
                  operation->origin ? tv_story_cell(journal, operation->origin) : json_null(),
                  "read_from", id_json(operation->read_from), "overrode", overrode));
    return json;
}

json_t *tv_story_operation(const TvCorrections *corrections, uint32_t number)
{
    const TvJournal *journal = corrections->journal;
    const TvOperation *operation = tv_operation(journal, number);
    const TvFate *fate = &corrections->outcome->fates[number];
    g_autofree char *reason = tell_reason(corrections, number);
    json_t *json = json_pack("{so so so ss ss so so so so so}", "id", id_json(operation->id),
                             "user", tv_json_text(user_of(journal, number)), "at",
                             time_json(operation->at), "kind", tv_operation_kinds[operation->kind],
                             "status", tv_statuses[fate->status], "reason", tv_json_text(reason),
                             "because_of", id_json(tv_operation(journal, fate->cause)->id),
                             "transaction", id_json(operation->transaction), "batch",
                             id_json(operation->batch), "subject", id_json(operation->subject));
    if (tv_operation_writes(operation))
        json_object_update_new(json, write_json(corrections, number));
    return json;
}

static char *tell_action(const TvCorrections *corrections, uint32_t number)
{
    const TvJournal *journal = corrections->journal;
    const TvOperation *operation = tv_operation(journal, number);
    const TvFate *fate = &corrections->outcome->fates[number];
    GString *text = g_string_new(tv_operation_kinds[operation->kind]);
    if (!tv_operation_writes(operation)) {
        if (operation->subject != 0)
            g_string_append_printf(text, " " ID_FORMAT, operation->subject);
        return g_string_free(text, FALSE);
    }
    g_autofree char *target = tv_address_cell_text(journal, operation->target);
    g_autofree char *value =
        tv_values_describe(fate->status == TV_STATUS_REDONE ? &fate->value : &operation->value, 1);
    g_autofree char *origin =
        operation->origin ? tv_address_cell_text(journal, operation->origin) : NULL;
    g_string_append_printf(text, " %s", target);
    if (tv_logged_cell(journal, operation->target)->column != 0)
        g_string_append_printf(text, " = %s", value);
    if (origin != NULL)
        g_string_append_printf(text, " from %s", origin);
    return g_string_free(text, FALSE);
}

static TvGrid *start_table(TvReport *report)
{
    return tv_report_table(report, "id", "user", "at (UTC)", "operation", "status", NULL);
}

static void add_line(const TvCorrections *corrections, uint32_t number, TvGrid *grid)
{
    const TvOperation *operation = tv_operation(corrections->journal, number);
    g_autofree char *action = tell_action(corrections, number);
    g_autofree char *reason = tell_reason(corrections, number);
    char at[TV_SCALAR_TEXT_SIZE];
    tv_write_timestamp(at, operation->at);
    tv_grid_add(grid, ID_FORMAT, operation->id);
    tv_grid_add(grid, "%s", user_of(corrections->journal, number));
    tv_grid_add(grid, "%.10s %.8s", at, at + strlen("2024-01-31T"));
    tv_grid_add(grid, "%s", action);
    tv_grid_add(grid, "%s%s%s", tv_statuses[corrections->outcome->fates[number].status],
                reason ? ", " : "", reason ? reason : "");
}

static int oldest_first(const void *left, const void *right, void *journal)
{
    return tv_operation_compare(tv_operation(journal, *(const uint32_t *)left),
                                tv_operation(journal, *(const uint32_t *)right));
}

void tv_story_rest(TvReport *report, guint count, TvLimits limits)
{
    g_autofree char *rest = tv_text_count(count - limits.lines);
    if (count > limits.lines)
        tv_report_text(report, "and %s more; --limit shows them", rest);
}

/* As a tree, a member takes ten times the memory of its text. */
static void add_member(json_t *list, json_t *member, guint count)
{
    g_autoptr(json_t) owned = member;
    g_autofree char *text = count > MOST_TREES ? tv_json_dump(member, false) : NULL;
    json_array_append_new(list,
                          text != NULL ? tv_json_raw(text, strlen(text)) : g_steal_pointer(&owned));
}

void tv_story_list(const TvCorrections *corrections, GArray *numbers, const char *member,
                   const char *heading, TvLimits limits, TvReport *report)
{
    g_array_sort_with_data(numbers, oldest_first, corrections->journal);
    json_t *list = json_array();
    for (guint i = 0, count = MIN(numbers->len, limits.members); i < count; i++)
        add_member(list, tv_story_operation(corrections, g_array_index(numbers, uint32_t, i)),
                   count);
    tv_report_set(report, member, list);
    if (numbers->len == 0 || limits.lines == 0)
        return;
    if (heading != NULL)
        tv_report_heading(report, "%s", heading);
    TvGrid *grid = start_table(report);
    for (guint i = 0; i < MIN(numbers->len, limits.lines); i++)
        add_line(corrections, g_array_index(numbers, uint32_t, i), grid);
    tv_story_rest(report, numbers->len, limits);
}

static GArray *sort_contenders(const TvCorrections *corrections, const TvConflict *conflict)
{
    GArray *numbers = g_array_append_vals(
        g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        &g_array_index(corrections->outcome->contenders, uint32_t, conflict->first),
        conflict->count);
    g_array_sort_with_data(numbers, oldest_first, corrections->journal);
    return numbers;
}

static json_t *conflict_json(const TvCorrections *corrections, const TvConflict *conflict)
{
    const TvJournal *journal = corrections->journal;
    const TvOutcome *outcome = corrections->outcome;
    g_autoptr(GArray) numbers = sort_contenders(corrections, conflict);
    json_t *operations = json_array();
    for (guint i = 0; i < numbers->len; i++) {
        uint32_t number = g_array_index(numbers, uint32_t, i);
        json_t *operation = tv_story_operation(corrections, number);
        json_object_set_new(operation, "votes", tv_json_count(outcome->fates[number].votes));
        json_array_append_new(operations, operation);
    }
    const TvOperation *best = tv_operation(journal, conflict->recommended);
    TvValue value = tv_outcome_value(outcome, journal, conflict->cell);
    json_t *json = tv_story_cell(journal, conflict->cell);
    json_object_update_new(
        json,
        json_pack("{so so sb so s{so so so ss}}", "value", tv_value_to_json(&value), "imported",
                  tv_value_to_json(&tv_logged_cell(journal, conflict->cell)->imported), "picked",
                  conflict->is_picked, "operations", operations, "recommendation", "id",
                  id_json(best->id), "user", tv_json_text(user_of(journal, conflict->recommended)),
                  "value", tv_value_to_json(&best->value), "reason", advice[conflict->advice]));
    return json;
}

static void tell_conflict(const TvCorrections *corrections, const TvConflict *conflict,
                          TvLimits limits, TvReport *report)
{
    const TvJournal *journal = corrections->journal;
    g_autofree char *cell = tv_address_cell_text(journal, conflict->cell);
    g_autoptr(GArray) numbers = sort_contenders(corrections, conflict);
    tv_report_heading(report, "Conflict over %s%s", cell,
                      conflict->is_picked ? ", settled by a person's pick" : "");
    TvGrid *grid = start_table(report);
    for (guint i = 0; i < MIN(numbers->len, limits.lines); i++)
        add_line(corrections, g_array_index(numbers, uint32_t, i), grid);
    tv_story_rest(report, numbers->len, limits);
    tv_report_text(report, "Recommended, since %s: transvase curate prefer " ID_FORMAT,
                   advice[conflict->advice], tv_operation(journal, conflict->recommended)->id);
}

/* Those that await a person come first. The rest of the order is the same in every log. */
static int compare_conflicts(const void *left_place, const void *right_place, void *journal)
{
    const TvConflict *left = *(const TvConflict *const *)left_place;
    const TvConflict *right = *(const TvConflict *const *)right_place;
    if (left->is_picked != right->is_picked)
        return left->is_picked - right->is_picked;
    if (left->recommended != right->recommended)
        return oldest_first(&left->recommended, &right->recommended, journal);
    g_autofree char *one = tv_address_cell_text(journal, left->cell);
    g_autofree char *other = tv_address_cell_text(journal, right->cell);
    return strcmp(one, other);
}

void tv_story_conflicts(const TvCorrections *corrections, uint32_t cell, TvLimits limits,
                        TvReport *report)
{
    const GArray *all = corrections->outcome->conflicts;
    g_autoptr(GPtrArray) conflicts = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (cell == 0 || g_array_index(all, TvConflict, i).cell == cell)
            g_ptr_array_add(conflicts, &g_array_index(all, TvConflict, i));
    g_ptr_array_sort_with_data(conflicts, compare_conflicts, corrections->journal);
    json_t *list = json_array();
    for (guint i = 0, count = MIN(conflicts->len, limits.members); i < count; i++)
        add_member(list, conflict_json(corrections, conflicts->pdata[i]), count);
    tv_report_set(report, "conflicts", list);
    tv_report_set(report, "conflict_count", tv_json_count(conflicts->len));
    for (guint i = 0; i < MIN(conflicts->len, limits.lines); i++)
        tell_conflict(corrections, conflicts->pdata[i], limits, report);
    if (limits.lines > 0)
        tv_story_rest(report, conflicts->len, limits);
}

uint32_t tv_story_find(const TvCorrections *corrections, const char *text, GError **error)
{
    const TvJournal *journal = corrections->journal;
    size_t digits = strlen(text);
    guint64 start = 0;
    uint32_t found = 0;
    unsigned matches = 0;
    bool is_id = digits >= LEAST_ID_DIGITS && digits <= TV_OPERATION_ID_DIGITS &&
                 g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, &start, NULL);
    size_t shift = is_id ? 4 * (TV_OPERATION_ID_DIGITS - digits) : 0;
    if (is_id && corrections->excerpt != NULL &&
        !tv_log_excerpt_add_ids(corrections->excerpt, start << shift, ((start + 1) << shift) - 1,
                                error))
        return 0;
    for (uint32_t i = 1; is_id && i < journal->operations->len; i++) {
        if (tv_operation(journal, i)->id >> shift == start) {
            found = i;
            matches++;
        }
    }
    if (matches == 1)
        return found;
    tv_fail(error, TV_ERROR_INPUT, "%s an id that starts with \"%s\"",
            matches == 0 ? "no operation has" : "several operations have", text);
    tv_error_hint(error, "\"transvase curate status --all\" lists them; give %d or more digits",
                  LEAST_ID_DIGITS);
    return 0;
}
