#include "warehouse/stored_state.h"

#include "warehouse/blocks.h"
#include "warehouse/table_writes.h"

/* The rest of the limit is for the readers, the database's cache and the rows under way. */
enum { PERCENT_FOR_RECORDS = 65 };

typedef struct {
    const TvEtlStore *store;
    TvDatabase *database;
    TvKeptStore kept;
    GError *error;     /* from reading it */
    bool is_requested; /* it is being read, or has been */
    bool is_open;
    const TvEtlTask *taker;     /* of a queue */
    const TvEtlTask *last_user; /* NULL where it has none */
} Store;

struct TvStoredState {
    TvEtlState state;
    const TvEtl *etl;
    TvDatabase *database;
    TvRecordPool pool;
    Store *stores;
    TvEtlRun *runs; /* by task */
    TvTableWrites *writes;
    GError *error; /* a store could not be read, and seems empty until this is reported */
};

static void read_store(void *data)
{
    Store *own = data;
    tv_blocks_read(own->database, own->store->shape, &own->kept, &own->error);
}

static void request_store(TvStoredState *state, const TvEtlStore *store)
{
    Store *own = &state->stores[store->number];
    if (own->is_requested)
        return;
    own->store = store;
    own->database = state->database;
    own->kept = (TvKeptStore){tv_records_new(&state->pool, store->shape->column_count)};
    own->is_requested = true;
    if (store->kind == TV_STORE_KEPT)
        tv_table_writes_delegate(state->writes, read_store, own);
}

static void open_store(TvStoredState *state, const TvEtlStore *store)
{
    Store *own = &state->stores[store->number];
    const TvFeed *feed = store->feed;
    request_store(state, store);
    own->is_open = true;
    /* A dimension's first change shows that its entities will be needed once the feed is read. */
    if (feed != NULL && !feed->star->is_fact && (store == feed->edited || store == feed->claims)) {
        request_store(state, feed->star->entities);
        request_store(state, feed->star->versions);
    }
    if (store->kind != TV_STORE_KEPT)
        return;
    tv_table_writes_pause(state->writes);
    if (state->error == NULL && tv_table_writes_check(state->writes, &state->error))
        state->error = g_steal_pointer(&own->error);
}

static inline TvRecords *records_of(TvEtlState *base, const TvEtlStore *store)
{
    TvStoredState *state = (TvStoredState *)base;
    if (G_UNLIKELY(!state->stores[store->number].is_open))
        open_store(state, store);
    return &state->stores[store->number].kept.records;
}

static TvPresence get(TvEtlState *state, const TvEtlStore *store, TvValue key, TvValue *row)
{
    return tv_records_get(records_of(state, store), key, row, false);
}

static TvPresence visit(TvEtlState *state, const TvEtlStore *store, TvValue key, TvValue *row)
{
    return tv_records_get(records_of(state, store), key, row, true);
}

static void put(TvEtlState *state, const TvEtlStore *store, TvValue key, const TvValue *row)
{
    tv_records_put(records_of(state, store), key, row);
}

static void remove_row(TvEtlState *state, const TvEtlStore *store, TvValue key)
{
    tv_records_remove(records_of(state, store), key);
}

static bool check(TvStoredState *state, GError **error)
{
    if (state->error != NULL)
        g_propagate_error(error, g_error_copy(state->error));
    return state->error == NULL && tv_record_pool_check(&state->pool, error) &&
           tv_table_writes_check(state->writes, error) &&
           tv_context_check(state->database->context, error);
}

static bool walk(TvEtlState *base, const TvEtlStore *store, bool only_unmarked,
                 TvRowVisitor visitor, void *data, GError **error)
{
    TvStoredState *state = (TvStoredState *)base;
    if (store->kind == TV_STORE_SCRATCH && !state->stores[store->number].is_open)
        return true;
    TvRecords *records = records_of(base, store);
    return check(state, error) && tv_records_walk(records, only_unmarked, visitor, data, error);
}

static void expect(TvEtlState *state, const TvEtlStore *store, const TvValue *keys, size_t stride,
                   size_t count)
{
    tv_records_expect(records_of(state, store), keys, stride, count);
}

static bool emit(TvEtlState *base, const TvEtlStore *queue, TvBatch *rows, GError **error)
{
    TvStoredState *state = (TvStoredState *)base;
    const TvEtlTask *taker = state->stores[queue->number].taker;
    return check(state, error) &&
           taker->take(tv_stored_state_run(state, taker), queue, rows, error);
}

static void insert(TvEtlState *state, const TvEtlStore *table, const TvValue *row)
{
    tv_table_writes_insert(((TvStoredState *)state)->writes, table, row);
}

static void amend(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                  const TvColumns *columns)
{
    tv_table_writes_change(((TvStoredState *)state)->writes, (TvRowChange){table, columns}, row);
}

static void erase(TvEtlState *state, const TvEtlStore *table, const TvValue *row)
{
    tv_table_writes_change(((TvStoredState *)state)->writes, (TvRowChange){table}, row);
}

static void archive(TvEtlState *state, const TvEtlStore *table, const TvValue *row,
                    const TvEtlStore *history)
{
    tv_table_writes_change(((TvStoredState *)state)->writes, (TvRowChange){table, NULL, history},
                           row);
}

TvStoredState *tv_stored_state_new(TvDatabase *database, const TvEtlRun *run)
{
    const TvEtl *etl = run->etl;
    TvStoredState *state = g_new(TvStoredState, 1);
    *state = (TvStoredState){
        {get, visit, put, remove_row, walk, expect, emit, insert, amend, erase, archive},
        etl,
        database,
        tv_record_pool_new(database->context->memory / 100 * PERCENT_FOR_RECORDS),
        g_new0(Store, etl->stores->len),
        g_new(TvEtlRun, etl->tasks->len),
        tv_table_writes_new(etl, database)};
    for (unsigned i = 0; i < etl->tasks->len; i++) {
        const TvEtlTask *task = etl->tasks->pdata[i];
        state->runs[i] = *run;
        state->runs[i].state = &state->state;
        for (unsigned j = 0; j < task->inputs.count; j++)
            state->stores[task->inputs.at[j]].taker = task;
        for (unsigned j = 0; j < task->reads.count; j++)
            state->stores[task->reads.at[j]].last_user = task;
    }
    return state;
}

void tv_stored_state_free(TvStoredState *state)
{
    tv_table_writes_free(state->writes);
    for (unsigned i = 0; i < state->etl->stores->len; i++) {
        tv_records_clear(&state->stores[i].kept.records);
        g_clear_error(&state->stores[i].error);
    }
    for (unsigned i = 0; i < state->etl->tasks->len; i++) {
        tv_arena_clear(&state->runs[i].arena);
        tv_buffer_clear(&state->runs[i].buffer);
    }
    tv_record_pool_clear(&state->pool);
    g_clear_error(&state->error);
    g_free(state->stores);
    g_free(state->runs);
    g_free(state);
}

TvEtlRun *tv_stored_state_run(TvStoredState *state, const TvEtlTask *task)
{
    TvEtlRun *run = &state->runs[task->number];
    tv_arena_reset(&run->arena);
    return run;
}

static bool close_store(TvStoredState *state, const TvEtlStore *store, GError **error)
{
    Store *own = &state->stores[store->number];
    if (!own->is_open)
        open_store(state, store);
    if (store->kind == TV_STORE_KEPT) {
        tv_table_writes_pause(state->writes);
        if (!check(state, error) ||
            !tv_blocks_write(state->database, store->shape, &own->kept, error))
            return false;
    }
    tv_records_clear(&own->kept.records);
    own->is_open = own->is_requested = false;
    return true;
}

bool tv_stored_state_finish(TvStoredState *state, const TvEtlTask *task, GError **error)
{
    if (!task->finish(tv_stored_state_run(state, task), task, error) || !check(state, error))
        return false;
    for (unsigned i = 0; i < state->etl->stores->len; i++)
        if (state->stores[i].last_user == task && state->stores[i].is_requested &&
            !close_store(state, state->etl->stores->pdata[i], error))
            return false;
    return true;
}

bool tv_stored_state_flush(TvStoredState *state, GError **error)
{
    return check(state, error) && tv_table_writes_flush(state->writes, error);
}
