#include "check/story.h"

#include "format/report_value.h"
#include "model/value_text.h"

typedef struct {
    const TvHistory *history;
    TvPlayer *player;
    json_t *steps; /* NULL where nothing is told */
    json_t *tasks; /* of the load that is running */
} Teller;

static const uint8_t *sources_at(const TvHistory *history, const TvModel *model, unsigned load)
{
    return history->sources + load * model->sources_size;
}

bool tv_history_has_opening(const TvHistory *history, const TvModel *model)
{
    for (size_t i = 0; i < model->sources_size; i++)
        if (history->sources[i] != 0)
            return true;
    return history->last_load == 0;
}

static json_t *row_to_json(const TvInput *input, const uint8_t *cells, bool only_key)
{
    if (cells == NULL || !*cells)
        return json_null();
    const TvFeed *feed = input->feeds->pdata[0];
    g_auto(TvColumns) key = {0};
    for (unsigned i = 0; i < feed->row->key.count; i++)
        tv_columns_add(&key, feed->reads.at[feed->row->key.at[i]]);
    g_autofree TvValue *values = g_new(TvValue, input->table->column_count);
    tv_input_values(input, cells, values);
    json_t *row = json_object();
    for (unsigned i = 0; i < input->table->column_count; i++)
        if (only_key ? tv_columns_contain(key, i) : input->domains[i].values->len > 0)
            json_object_set_new(row, input->table->columns[i].name, tv_value_to_json(&values[i]));
    return row;
}

static json_t *changes_to_json(const TvHistory *history, const TvModel *model, unsigned load)
{
    json_t *changes = json_array();
    for (unsigned i = 0; i < model->inputs->len; i++) {
        const TvInput *input = model->inputs->pdata[i];
        for (unsigned row = 0; row < model->scope.keys; row++) {
            const uint8_t *now = sources_at(history, model, load) + tv_input_row(input, row);
            const uint8_t *was = load > 0 ? now - model->sources_size : NULL;
            bool existed = was != NULL && *was;
            if (existed ? memcmp(was, now, tv_input_row_size(input)) == 0 : !*now)
                continue;
            json_array_append_new(changes, json_pack("{ss so so so so}", "op",
                                                     !existed ? "insert"
                                                     : *now   ? "update"
                                                              : "delete",
                                                     "table", tv_json_text(input->name), "key",
                                                     row_to_json(input, existed ? was : now, true),
                                                     "before", row_to_json(input, was, false),
                                                     "row", row_to_json(input, now, false)));
        }
    }
    return changes;
}

static json_t *batch_to_json(json_t *columns, const TvBatch *batch)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < batch->rows; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < batch->width; j++)
            json_array_append_new(row, tv_value_to_json(&tv_batch_row(batch, i)[j]));
        json_array_append_new(rows, row);
    }
    return json_pack("{so so}", "columns", columns, "rows", rows);
}

static json_t *tables_to_json(TvPlayer *player)
{
    const GPtrArray *stores = player->model->etl->stores;
    json_t *tables = json_object();
    for (unsigned i = 0; i < stores->len; i++) {
        const TvEtlStore *store = stores->pdata[i];
        if (store->kind != TV_STORE_TABLE)
            continue;
        json_t *columns = json_array();
        for (unsigned j = 0; j < store->shape->column_count; j++)
            json_array_append_new(columns, tv_json_text(store->shape->columns[j].name));
        TvBatch rows = tv_entries_batch(player->world.entries, store, &player->run.arena);
        json_object_set_new(tables, store->shape->name, batch_to_json(columns, &rows));
    }
    return tables;
}

static json_t *query_to_json(TvPlayer *player, unsigned number)
{
    const TvAssertion *assertion = player->model->assertions->pdata[number];
    g_autoptr(TvStream) rows = tv_player_query(player, number, NULL);
    TvBatch batch;
    if (rows == NULL || !tv_stream_next(rows, &batch, NULL))
        return json_null();
    json_t *columns = json_array();
    const GPtrArray *outputs = assertion->plan->select->outputs;
    for (unsigned i = 0; i < outputs->len; i++)
        json_array_append_new(columns, tv_json_text(((const TvOutput *)outputs->pdata[i])->name));
    return batch_to_json(columns, &batch);
}

static void note_task(TvPlayer *player, const TvEtlTask *task, size_t taken)
{
    const Teller *teller = player->data;
    json_array_append_new(teller->tasks,
                          json_pack("{si so so}", "id", task->number, "name",
                                    tv_json_text(task->name), "rows", tv_json_count(taken)));
}

static void tell_load(const Teller *teller, unsigned load, TvViolation violation)
{
    TvPlayer *player = teller->player;
    const TvModel *model = player->model;
    char at[TV_SCALAR_TEXT_SIZE];
    *tv_write_timestamp(at, tv_load_time((int)load)) = '\0';
    json_t *step = json_pack("{si ss so sO so}", "load", load, "at", at, "changes",
                             changes_to_json(teller->history, model, load), "tasks", teller->tasks,
                             "tables", tables_to_json(player));
    if (violation.why != NULL)
        json_object_set_new(step, "violation", tv_json_text(violation.why));
    if (violation.why != NULL && violation.property >= TV_PROPERTY_COUNT)
        json_object_set_new(step, "result",
                            query_to_json(player, violation.property - TV_PROPERTY_COUNT));
    json_array_append_new(teller->steps, step);
}

/* Returns the property that its last load breaks, or -1. */
static int replay(Teller teller)
{
    TvPlayer *player = teller.player;
    const TvHistory *history = teller.history;
    g_auto(TvArena) arena = {0};
    TvEntries entries = {0};
    TvViolation violation = {0};
    unsigned load = 0;
    player->on_task = note_task;
    player->data = &teller;
    for (; load <= history->last_load && violation.why == NULL; load++) {
        g_autoptr(json_t) tasks = json_array();
        teller.tasks = tasks;
        if (tv_player_load(player, history->part, entries, sources_at(history, player->model, load),
                           load, &violation))
            entries = tv_world_keep(&player->world, &arena);
        if (teller.steps != NULL && (load > 0 || tv_history_has_opening(history, player->model)))
            tell_load(&teller, load, violation);
    }
    player->on_task = NULL;
    player->data = NULL;
    bool breaks_last = violation.why != NULL && load > history->last_load;
    g_free(violation.why);
    return breaks_last ? (int)violation.property : -1;
}

void tv_history_trim(TvHistory *history, TvPlayer *player, unsigned property)
{
    const TvModel *model = player->model;
    size_t size = (history->last_load + 1) * model->sources_size;
    for (unsigned i = 0; i < model->inputs->len; i++) {
        const TvInput *input = model->inputs->pdata[i];
        if (history->part->modes[i] != TV_INPUT_GIVEN)
            continue;
        for (unsigned row = 0; row < history->part->given[i]; row++) {
            g_autofree uint8_t *sources = g_memdup2(history->sources, size);
            for (size_t at = tv_input_row(input, row); at < size; at += model->sources_size)
                memset(sources + at, 0, tv_input_row_size(input));
            TvHistory shorter = {history->part, history->last_load, sources};
            if (replay((Teller){&shorter, player}) == (int)property)
                memcpy(history->sources, sources, size);
        }
    }
}

json_t *tv_history_tell(const TvHistory *history, TvPlayer *player)
{
    json_t *steps = json_array();
    replay((Teller){history, player, steps});
    return steps;
}

json_t *tv_whole_run_tell(TvPlayer *player)
{
    const TvModel *model = player->model;
    g_autoptr(TvPart) part = tv_part_new_whole(model);
    /* The search tries other orders. Here it would take a whole load for each pair of tasks. */
    part->pairs.count = 0;
    g_autofree uint8_t *sources = g_malloc0_n(2, model->sources_size);
    for (unsigned i = 0; i < model->inputs->len; i++) {
        const TvInput *input = model->inputs->pdata[i];
        tv_input_plain_row(input, 0, 1, sources + model->sources_size + input->start);
    }
    return tv_history_tell(&(TvHistory){part, 1, sources}, player);
}
