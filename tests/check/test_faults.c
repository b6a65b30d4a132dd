/* Faulty tasks are swapped in for the real ones, and the check must find the least history that
 * shows each fault. The first twelve are defects of the design that the tasks replace. */
#include "check/result.h"
#include "project/warehouse_spec.h"
#include "warehouse/entity.h"
#include "warehouse/tasks.h"

static const char project_text[] =
    "version: 1\n"
    "sources: {a: a.db}\n"
    "warehouse:\n"
    "  to: dw.db\n"
    "  dimensions:\n"
    "    book:\n"
    "      identity: isbn\n"
    "      attributes: {title: 2}\n"
    "      from: [{table: a.book, key: id, changed_at: at}, {table: b.book, key: id, changed_at: "
    "at}]\n"
    "  facts:\n"
    "    sales:\n"
    "      references: {book: {dimension: book, keys_of: a.book}, day: date}\n"
    "      measures: [amount]\n"
    "      from: [{table: a.sale, key: id}]\n";

enum { TITLE = 1 };

typedef struct {
    const char *name;
    TvEtlTaskKind kind;
    TvProperty property;
    int changes;
    /* Sees each row on its way to the real task, and returns whether it goes on. */
    bool (*before)(TvEtlRun *run, const TvFeed *feed, TvValue *change);
    bool (*finish)(TvEtlRun *run, const TvEtlTask *task, GError **error);
    bool (*take)(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, GError **error);
    bool forgets_order;
} Fault;

static const Fault *fault;
static bool (*real_take)(TvEtlRun *, const TvEtlStore *, TvBatch *, GError **);

static bool take_faultily(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, GError **error)
{
    TvBatch kept = {rows->values, 0, rows->width};
    for (size_t i = 0; i < rows->rows; i++)
        if (tv_change_is_delete(tv_batch_row(rows, i)) ||
            fault->before(run, queue->feed, tv_batch_row(rows, i)))
            tv_batch_keep(&kept, tv_batch_row(rows, i));
    return real_take(run, queue, &kept, error);
}

/* So that the counts give nothing away. */
static bool drop(TvEtlRun *run, const TvFeed *feed)
{
    run->feeds[feed->number].loaded++;
    return false;
}

static bool stop_walk(void *data G_GNUC_UNUSED, TvValue key G_GNUC_UNUSED,
                      const TvValue *row G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return false;
}

static bool has_quarantine(TvEtlRun *run, const TvFeed *feed, bool only_old)
{
    return !run->state->walk(run->state, feed->held, only_old, stop_walk, NULL, NULL);
}

static bool forget_if_retired(void *data, TvValue key, const TvValue *row,
                              GError **error G_GNUC_UNUSED)
{
    TvEtlRun *run = data;
    if (tv_snapshot_entry(row).standing == TV_STANDING_LOADED)
        run->state->remove(run->state, ((TvFeed *)run->etl->feeds->pdata[0])->snapshot, key);
    return true;
}

static bool drop_retired_mappings(TvEtlRun *run, const TvEtlTask *task, GError **error)
{
    const TvFeed *feed = task->star->feeds->pdata[0];
    return tv_conciliate_finish(run, task, error) &&
           run->state->walk(run->state, feed->snapshot, false, forget_if_retired, run, error);
}

static bool keep_first_identity(TvEtlRun *run, const TvFeed *feed, TvValue *change)
{
    TvValue known[2];
    if (tv_change_is(change, TV_STANDING_LIVE) &&
        run->state->get(run->state, feed->snapshot, change[TV_CHANGE_KEY], known))
        *tv_change_fields(feed, change) = tv_value_copy(known[1], &run->arena);
    return true;
}

static bool ignore_after_quarantine(TvEtlRun *run, const TvFeed *feed,
                                    TvValue *change G_GNUC_UNUSED)
{
    return !has_quarantine(run, feed, true) || drop(run, feed);
}

static bool never_retry(TvEtlRun *run, const TvFeed *feed, TvValue *change)
{
    TvValue *held = tv_etl_values(run, feed->held->shape->column_count);
    return run->state->get(run->state, feed->held, change[TV_CHANGE_DIGEST], held) ==
               TV_ROW_ABSENT ||
           tv_quarantine(run, feed, change, (TvRefusal){TV_REASON_UNRESOLVED}, "%.*s",
                         (int)held[TV_HELD_TEXT].length, held[TV_HELD_TEXT].bytes);
}

static bool yield_to_invalid_row(TvEtlRun *run, const TvFeed *feed, TvValue *change G_GNUC_UNUSED)
{
    return !has_quarantine(run, feed->star->feeds->pdata[1 - feed->position], false) ||
           drop(run, feed);
}

static bool claim_before_release(TvEtlRun *run, const TvFeed *feed, TvValue *change)
{
    TvEntity entity = tv_entity_new(run, feed->star);
    tv_entity_read(run, &entity, tv_source_key(run, tv_change_fields(feed, change), NULL, 1));
    return tv_change_is(change, TV_STANDING_LIVE) ||
           entity.holders[feed->position].kind == TV_NULL ||
           tv_quarantine(run, feed, change, (TvRefusal){TV_REASON_SAME_IDENTITY},
                         "duplicate identity: another row of this feed has the same isbn");
}

static bool stall_on_shared_identity(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows,
                                     GError **error)
{
    uint64_t quarantined = run->feeds[queue->feed->number].quarantined;
    return real_take(run, queue, rows, error) &&
           (run->feeds[queue->feed->number].quarantined == quarantined ||
            tv_fail(error, TV_ERROR_INPUT, "its precondition is false"));
}

static bool identify_by_references(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows,
                                   GError **error)
{
    if (rows->rows == 2 && tv_batch_row(rows, 0)[TV_CHANGE_LINKS].integer ==
                               tv_batch_row(rows, 1)[TV_CHANGE_LINKS].integer)
        rows->rows -= !drop(run, queue->feed);
    return real_take(run, queue, rows, error);
}

static bool date_by_arrival(TvEtlRun *run G_GNUC_UNUSED, const TvFeed *feed, TvValue *change)
{
    tv_change_fields(feed, change)[feed->star->time_field] = tv_null();
    return true;
}

static bool invent_unknown(TvEtlRun *run G_GNUC_UNUSED, const TvFeed *feed, TvValue *change)
{
    TvValue *title = &tv_change_fields(feed, change)[TITLE];
    *title = title->kind == TV_NULL ? tv_text("unknown") : *title;
    return true;
}

static bool ignore_edits(TvEtlRun *run, const TvFeed *feed, TvValue *change)
{
    return !tv_change_is(change, TV_STANDING_EDITED) || drop(run, feed);
}

static bool insert_edits(TvEtlRun *run G_GNUC_UNUSED, const TvFeed *feed G_GNUC_UNUSED,
                         TvValue *change)
{
    change[TV_CHANGE_STANDING].integer = 0;
    return true;
}

static bool take_first_version(TvEtlRun *run G_GNUC_UNUSED, const TvFeed *feed, TvValue *change)
{
    TvValue *book = tv_change_fields(feed, change);
    *book = book->kind == TV_NULL ? *book : tv_integer(1);
    return true;
}

static void amend_nothing(TvEtlState *state G_GNUC_UNUSED, const TvEtlStore *table G_GNUC_UNUSED,
                          const TvValue *row G_GNUC_UNUSED, const TvColumns *columns G_GNUC_UNUSED)
{
}

static void erase_instead(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                          const TvColumns *columns G_GNUC_UNUSED)
{
    state->erase(state, table, row);
}

static bool take_with(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, TvEtlState faulty,
                      GError **error)
{
    TvEtlState real = *run->state;
    run->state->amend = faulty.amend;
    bool taken = real_take(run, queue, rows, error);
    *run->state = real;
    return taken;
}

static bool leave_versions_open(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows,
                                GError **error)
{
    return take_with(run, queue, rows, (TvEtlState){.amend = amend_nothing}, error);
}

static bool erase_old_rows(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, GError **error)
{
    return take_with(run, queue, rows, (TvEtlState){.amend = erase_instead}, error);
}

static bool count_loads(TvEtlRun *run, const TvEtlTask *task, GError **error G_GNUC_UNUSED)
{
    run->state->put(run->state, task->star->counter, tv_integer(1),
                    (TvValue[]){tv_integer(run->at)});
    return true;
}

static const Fault faults[] = {
    {"sold-and-deleted", TV_TASK_CONCILIATE, TV_PROPERTY_ACCOUNTED, 3,
     .finish = drop_retired_mappings},
    {"identity-changes", TV_TASK_CONCILIATE, TV_PROPERTY_ACCOUNTED, 2, keep_first_identity},
    {"fixed-in-the-source", TV_TASK_CONCILIATE, TV_PROPERTY_ACCOUNTED, 2, ignore_after_quarantine},
    {"invalid-beside-valid", TV_TASK_CONCILIATE, TV_PROPERTY_ACCOUNTED, 2, yield_to_invalid_row},
    {"rekeyed", TV_TASK_CONCILIATE, TV_PROPERTY_ACCOUNTED, 3, claim_before_release},
    {"shared-identity", TV_TASK_CONCILIATE, TV_PROPERTY_FINISHES, 2,
     .take = stall_on_shared_identity},
    {"same-book-twice", TV_TASK_LOAD_FACTS, TV_PROPERTY_ACCOUNTED, 2,
     .take = identify_by_references},
    {"older-change-last", TV_TASK_CONCILIATE, TV_PROPERTY_WINNERS, 2, date_by_arrival},
    {"unknown-overwrites", TV_TASK_CONCILIATE, TV_PROPERTY_WINNERS, 1, invent_unknown},
    {"edited-fact", TV_TASK_LOAD_FACTS, TV_PROPERTY_MEASURES, 2, ignore_edits},
    {"early-fact", TV_TASK_RESOLVE_KEYS, TV_PROPERTY_ACCOUNTED, 2, never_retry},
    {"missing-edge", TV_TASK_RESOLVE_KEYS, TV_PROPERTY_COMMUTE, 2, .forgets_order = true},
    {"fact-twice", TV_TASK_LOAD_FACTS, TV_PROPERTY_UNIQUE, 2, insert_edits},
    {"wrong-version", TV_TASK_LOAD_FACTS, TV_PROPERTY_REFERENCES, 3, take_first_version},
    {"open-versions", TV_TASK_LOAD_DIMENSION, TV_PROPERTY_INTERVALS, 2,
     .take = leave_versions_open},
    {"erased-versions", TV_TASK_LOAD_DIMENSION, TV_PROPERTY_STAY, 2, .take = erase_old_rows},
    {"restless", TV_TASK_LOAD_DIMENSION, TV_PROPERTY_RERUN, 0, .finish = count_loads},
};

static void swap_in(TvEtlTask *task)
{
    real_take = task->take;
    task->take = fault->before != NULL ? take_faultily
                 : fault->take != NULL ? fault->take
                                       : real_take;
    task->finish = fault->finish != NULL ? fault->finish : task->finish;
    if (fault->forgets_order) {
        tv_columns_clear(&task->after);
        tv_columns_add(&task->after, task->number - 1);
    }
}

static TvTable *new_table(const char *name, const char *const *names, const TvKind *kinds)
{
    TvTable *table = tv_table_new(name);
    for (; *names != NULL; names++)
        tv_table_add_column(table, *names, (TvType){*kinds++});
    tv_columns_add(&table->key, 0);
    table->key_enforced = true;
    return table;
}

static json_t *check(unsigned changes, unsigned values, bool reduce)
{
    static const TvKind book[] = {TV_INTEGER, TV_TEXT, TV_TEXT, TV_TIMESTAMP};
    static const TvKind sale[] = {TV_INTEGER, TV_INTEGER, TV_DATE, TV_INTEGER};
    g_autoptr(TvTable) first = new_table("a.book", TV_KEYS("id", "isbn", "title", "at"), book);
    g_autoptr(TvTable) second = new_table("b.book", TV_KEYS("id", "isbn", "title", "at"), book);
    g_autoptr(TvTable) sales = new_table("a.sale", TV_KEYS("id", "book", "day", "amount"), sale);
    g_autoptr(TvProject) project =
        tv_project_parse(project_text, strlen(project_text), "p.yaml", NULL);
    g_autoptr(TvWarehouseSpec) spec = tv_project_warehouse(project, NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(TvEtl) etl = tv_etl_new(spec, (const TvTable *[]){first, second, sales}, &error);
    g_assert_no_error(error);
    for (unsigned i = 0; fault != NULL && i < etl->tasks->len; i++)
        if (((TvEtlTask *)etl->tasks->pdata[i])->kind == fault->kind)
            swap_in(etl->tasks->pdata[i]);

    TvScope scope = {.keys = 2, .values = values, .loads = 2, .changes = changes, .cells = 2};
    TvSearchOptions options = {.built_in = true, .reduce = reduce, .seconds = 600};
    g_autoptr(TvContext) context = tv_context_new(2, 0);
    g_autoptr(TvModel) model = tv_model_new(etl, scope, spec->assertions, TV_DIALECT_SQLITE, NULL);
    g_autoptr(TvSearchOutcome) outcome = tv_search_histories(model, options, context, NULL);
    return tv_search_outcome_to_json(outcome, options, context, NULL);
}

static const char *verdict_of(const json_t *result)
{
    return json_string_value(json_object_get(result, "verdict"));
}

static json_t *finding_of(const json_t *result)
{
    return json_object_get(json_object_get(result, "properties"),
                           tv_properties[fault->property].name);
}

static void test_fault(const void *data)
{
    fault = data;
    g_autoptr(json_t) result = check(4, 2, true);
    const json_t *finding = finding_of(result);
    g_assert_cmpstr(verdict_of(finding), ==, "counterexample");
    g_assert_cmpint(json_integer_value(json_object_get(finding, "changes")), ==, fault->changes);
    const json_t *trace = json_object_get(finding, "trace");
    const json_t *last = json_array_get(trace, json_array_size(trace) - 1);
    g_assert_nonnull(json_object_get(last, "violation"));
    g_test_message("%s", json_string_value(json_object_get(last, "violation")));

    /* With no reduction and a third value, for symmetry to act on, nothing smaller is found. */
    unsigned changes = (unsigned)MAX(fault->changes, 1);
    g_autoptr(json_t) reduced = check(changes, 3, true);
    g_autoptr(json_t) unreduced = check(changes, 3, false);
    static const char *const alike[] = {"verdict", "changes", "cells"};
    /* A given row is free, and the unreduced search spends a cell on a NULL reference instead. */
    bool has_given_rows =
        json_integer_value(json_object_get(json_array_get(trace, 0), "load")) == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(alike) - has_given_rows; i++)
        g_assert_true(json_equal(json_object_get(finding_of(reduced), alike[i]),
                                 json_object_get(finding_of(unreduced), alike[i])));
}

static void test_real_tasks_hold(void)
{
    fault = NULL;
    g_autoptr(json_t) reduced = check(3, 3, true);
    g_autoptr(json_t) unreduced = check(3, 3, false);
    g_assert_cmpstr(verdict_of(reduced), ==, "holds");
    g_assert_cmpstr(verdict_of(unreduced), ==, "holds");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/check/real-tasks-hold", test_real_tasks_hold);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autofree char *path = g_strconcat("/check/fault/", faults[i].name, NULL);
        g_test_add_data_func(path, &faults[i], test_fault);
    }
    return g_test_run();
}
