/* Folds sorted rows into one for each group, a part on each worker. Only the result so far is
 * held, so a group may be of any size. */
#include "base/workers.h"
#include "format/json_write.h"
#include "model/key.h"
#include "transform/aggregate.h"
#include "transform/reduction.h"

typedef struct {
    const TvReduction *reduction;
    TvScan *scan;
    TvTable *result;
    _Atomic uint64_t groups;
} Folding;

/* The group under way. The arrays have a place for each fold or each tally. */
typedef struct {
    const TvReduction *reduction;
    TvStashWriter writer;
    TvArena arena;
    TvValue *first; /* NULL between groups */
    TvFolder **folders;
    TvBuffer *lists;
    TvAggregate *aggregates;
    uint64_t place;  /* of its last row */
    unsigned output; /* the column being worked on */
    TvBuffer places; /* of all its rows, where they may be rejected */
    GError *failure; /* why they will be */
} Group;

static void group_clear(Group *group)
{
    for (unsigned i = 0; i < group->reduction->folds->len; i++) {
        tv_buffer_clear(&group->lists[i]);
        if (group->folders[i] != NULL)
            group->folders[i]->free(group->folders[i]);
    }
    for (unsigned i = 0; i < group->reduction->tallies->len; i++)
        tv_aggregate_clear(&group->aggregates[i]);
    g_free(group->lists);
    g_free(group->folders);
    g_free(group->aggregates);
    tv_buffer_clear(&group->places);
    g_clear_error(&group->failure);
    tv_arena_clear(&group->arena);
    tv_stash_writer_clear(&group->writer);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Group, group_clear)

static bool collect(TvBuffer *list, const TvFold *fold, const TvColumn *columns, const TvValue *row,
                    GError **error)
{
    bool is_object = fold->slot_count > 1;
    if (!is_object && row[fold->slot].kind == TV_NULL)
        return true;
    tv_buffer_append_byte(list, list->length == 0 ? '[' : ',');
    if (is_object)
        tv_json_append_object(list, columns + fold->slot, row + fold->slot, fold->slot_count);
    else
        tv_json_append_value(list, &row[fold->slot]);
    return list->length < TV_MOST_VALUE_BYTES ||
           tv_fail(error, TV_ERROR_INPUT, "the group's list would be longer than 1 GiB");
}

static bool add_row(Group *group, const TvValue *row, size_t width, GError **error)
{
    const TvReduction *reduction = group->reduction;
    bool is_first = group->first == NULL;
    if (is_first)
        group->first = tv_arena_alloc(&group->arena, width * sizeof *row);
    for (size_t i = 0; is_first && i < width; i++)
        group->first[i] = tv_value_copy(row[i], &group->arena);
    for (unsigned i = 0; i < reduction->folds->len; i++) {
        const TvFold *fold = &g_array_index(reduction->folds, TvFold, i);
        TvFolder *folder = group->folders[i];
        group->output = fold->output;
        if (fold->kind == TV_FOLD_COLLECT &&
            !collect(&group->lists[i], fold, reduction->map->columns, row, error))
            return false;
        if (folder != NULL && !folder->fold(folder, row + fold->slot, is_first, error))
            return tv_user_function_blame(fold->function, row + fold->slot, error);
    }
    for (unsigned i = 0; i < reduction->tallies->len; i++) {
        const TvTallied *tally = &g_array_index(reduction->tallies, TvTallied, i);
        group->output = tally->output;
        TvAggregate *aggregate = &group->aggregates[i];
        const TvValue *passes = &row[tally->slot];
        if (passes->kind == TV_INTEGER)
            tv_aggregate_merge(aggregate, tally->call, passes);
        else if (tv_value_is_true(*passes) &&
                 !tv_aggregate_add(aggregate, tally->call, passes + 1, error))
            return false;
    }
    return true;
}

static bool finish_fold(Group *group, unsigned number, TvValue *out, GError **error)
{
    const TvFold *fold = &g_array_index(group->reduction->folds, TvFold, number);
    TvBuffer *list = &group->lists[number];
    TvFolder *folder = group->folders[number];
    group->output = fold->output;
    out += fold->output;
    if (folder != NULL)
        return folder->finish(folder, NULL, out, &group->arena, error);
    if (fold->kind == TV_FOLD_FORMULA)
        return tv_formula_eval(fold->formula, group->first, &group->arena, out, error);
    *out = group->first[fold->slot];
    if (fold->kind == TV_FOLD_COLLECT) {
        tv_buffer_append_text(list, list->length == 0 ? "[]" : "]");
        *out = tv_bytes(TV_JSON, list->data, list->length);
        list->length = 0;
    }
    return true;
}

static bool put_group(Group *group, GError **error)
{
    const TvReduction *reduction = group->reduction;
    for (unsigned i = 0; i < reduction->tallies->len; i++) {
        const TvTallied *tally = &g_array_index(reduction->tallies, TvTallied, i);
        group->first[tally->slot] =
            tv_aggregate_result(&group->aggregates[i], tally->call, &group->arena);
        tv_aggregate_reset(&group->aggregates[i]);
    }
    TvValue *out = tv_arena_alloc(&group->arena, reduction->casts->len * sizeof *out);
    for (unsigned i = 0; i < reduction->folds->len; i++)
        if (!finish_fold(group, i, out, error))
            return false;
    for (unsigned i = 0; i < reduction->casts->len; i++) {
        TvType cast = g_array_index(reduction->casts, TvType, i);
        group->output = i;
        if (cast.kind != TV_NULL && !tv_cast_exactly(&out[i], cast, &group->arena, error))
            return false;
    }
    return tv_stash_put(&group->writer, out, 0, error);
}

/* Whether the run goes on after `group->failure`, which otherwise becomes `*error`. */
static bool survives(Group *group, GError **error)
{
    bool may = tv_chain_has_rejects(group->reduction->stage->chain) &&
               g_error_matches(group->failure, TV_ERROR, TV_ERROR_INPUT);
    for (unsigned i = 0; i < group->reduction->folds->len; i++)
        may = may && (group->folders[i] == NULL || !group->folders[i]->is_broken);
    if (!may)
        g_propagate_error(error, g_steal_pointer(&group->failure));
    return may;
}

/* A result from only some of a group's rows would be wrong, so they all go. */
static bool reject_group(Group *group, GError **error)
{
    const TvReduction *reduction = group->reduction;
    const uint64_t *places = (const void *)group->places.data;
    for (size_t i = 0; i < group->places.length / sizeof *places; i++) {
        GError *reason = g_error_copy(group->failure);
        tv_error_prefix(&reason, "its group failed");
        if (!tv_stage_reject(reduction->stage, places[i],
                             reduction->shape->columns[group->output].name, &reason)) {
            g_propagate_error(error, reason);
            return false;
        }
    }
    for (unsigned i = 0; i < reduction->folds->len; i++)
        group->lists[i].length = 0;
    for (unsigned i = 0; i < reduction->tallies->len; i++)
        tv_aggregate_reset(&group->aggregates[i]);
    g_clear_error(&group->failure);
    return true;
}

static bool finish_group(Group *group, GError **error)
{
    bool done = (group->failure == NULL && put_group(group, &group->failure)) ||
                (survives(group, error) && reject_group(group, error));
    group->first = NULL;
    group->places.length = 0;
    tv_arena_reset(&group->arena);
    return done;
}

static bool take_row(Group *group, const TvValue *row, size_t width, GError **error)
{
    if (tv_chain_has_rejects(group->reduction->stage->chain) &&
        group->places.length <= TV_MOST_REJECTS * sizeof group->place)
        tv_buffer_append(&group->places, &group->place, sizeof group->place);
    return group->failure != NULL || add_row(group, row, width, &group->failure) ||
           survives(group, error);
}

static bool fold_rows(Group *group, TvStream *flow, GError **error)
{
    TvContext *context = group->reduction->stage->chain->context;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_context_check(context, error) || !tv_stream_next(flow, &batch, error))
            return false;
        for (size_t i = 0, key = batch.width - 1; i < batch.rows; i++) {
            const TvValue *row = tv_batch_row(&batch, i);
            const TvValue *first = group->first;
            if (first != NULL &&
                tv_key_compare(first[key].bytes, first[key].length, row[key].bytes,
                               row[key].length) != 0 &&
                !finish_group(group, error))
                return false;
            group->place = tv_flow_places(flow)[i];
            if (!take_row(group, row, batch.width, error))
                return false;
        }
        tv_progress_add(context, batch.rows);
    }
    return group->first == NULL || finish_group(group, error);
}

static bool fold_part(void *data, size_t part, unsigned worker, GError **error)
{
    Folding *folding = data;
    const TvReduction *reduction = folding->reduction;
    unsigned count = reduction->folds->len;
    g_auto(Group) group = {reduction,
                           {folding->result, part},
                           .folders = g_new0(TvFolder *, count),
                           .lists = g_new0(TvBuffer, count),
                           .aggregates = g_new0(TvAggregate, reduction->tallies->len)};
    for (unsigned i = 0; i < count; i++) {
        const TvUserFunction *function = g_array_index(reduction->folds, TvFold, i).function;
        group.folders[i] = function ? function->start(function, error) : NULL;
        if (function != NULL && group.folders[i] == NULL)
            return false;
    }
    g_autoptr(TvStream) flow = folding->scan->open(folding->scan, part, worker, error);
    if (flow == NULL || !fold_rows(&group, flow, error))
        return tv_stage_blame(reduction->stage, group.place,
                              reduction->shape->columns[group.output].name, worker, error);
    folding->groups += group.writer.rows;
    return tv_stash_flush(&group.writer, error);
}

TvTable *tv_reduction_fold(const TvReduction *reduction, const TvTable *sorted, GError **error)
{
    TvContext *context = reduction->stage->chain->context;
    g_autoptr(TvTable) result = tv_stash_new(reduction->shape, context);
    g_autoptr(TvScan) scan = tv_table_scan(sorted, NULL, error);
    Folding folding = {reduction, scan, result};
    tv_progress_begin(context, reduction->map->estimated_rows, "reducing %s", result->name);
    if (scan == NULL || !tv_workers_run(context, scan->parts, fold_part, &folding, error))
        return NULL;
    result->estimated_rows = folding.groups;
    tv_stash_seal(result);
    return g_steal_pointer(&result);
}
