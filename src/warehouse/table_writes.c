#include "warehouse/table_writes.h"

#include "model/packed_row.h"
#include "model/spilled_rows.h"

#define STAGED "transvase_staged"
enum { PARCELS_UNDER_WAY = 4, PARCEL_VALUES = 1 << 15, PARCEL_BYTES = 4 << 20 };
enum { GATHERED_BYTES = 8 << 20 };

/* Rows for one table, or else a job. */
typedef struct {
    const TvEtlStore *table;
    TvBuffer values;
    TvArena bytes;
    size_t byte_count;
    void (*job)(void *data);
    void *data;
} Parcel;

/* Changes of one kind: the keys, then the values that are set. */
typedef struct {
    TvRowChange change;
    TvColumns columns;
    TvSpill *rows;
} Gathered;

struct TvTableWrites {
    const TvEtl *etl;
    TvDatabase *database;
    Parcel **open;       /* by store */
    TvLoader **loaders;  /* by store; the writer's */
    GThreadPool *writer; /* NULL where the run has one thread */
    GAsyncQueue *spare;
    GError *error; /* the writer's, until `failed` is set */
    atomic_bool failed;
    GArray *gathered;
};

static void free_parcel(void *data)
{
    Parcel *parcel = data;
    tv_buffer_clear(&parcel->values);
    tv_arena_clear(&parcel->bytes);
    g_free(parcel);
}

static void clear_gathered(void *data)
{
    tv_columns_clear(&((Gathered *)data)->columns);
    tv_spill_free(((Gathered *)data)->rows);
}

static void load_rows(TvTableWrites *writes, const Parcel *parcel)
{
    const TvTable *shape = parcel->table->shape;
    TvLoader **loader = &writes->loaders[parcel->table->number];
    TvBatch batch = {(TvValue *)parcel->values.data,
                     parcel->values.length / sizeof(TvValue) / shape->column_count,
                     shape->column_count};
    if (!writes->failed && *loader == NULL)
        *loader = tv_database_load(writes->database, shape, &writes->error);
    if (!writes->failed && (*loader == NULL || !tv_loader_write(*loader, &batch, &writes->error)))
        writes->failed = true;
}

static void deliver(void *data, void *owner)
{
    Parcel *parcel = data;
    TvTableWrites *writes = owner;
    if (parcel->job != NULL)
        parcel->job(parcel->data);
    else
        load_rows(writes, parcel);
    parcel->job = NULL;
    parcel->values.length = parcel->byte_count = 0;
    tv_arena_reset(&parcel->bytes);
    g_async_queue_push(writes->spare, parcel);
}

TvTableWrites *tv_table_writes_new(const TvEtl *etl, TvDatabase *database)
{
    TvTableWrites *writes = g_new(TvTableWrites, 1);
    *writes = (TvTableWrites){.etl = etl,
                              .database = database,
                              .open = g_new0(Parcel *, etl->stores->len),
                              .loaders = g_new0(TvLoader *, etl->stores->len),
                              .spare = g_async_queue_new_full(free_parcel),
                              .gathered = g_array_new(FALSE, FALSE, sizeof(Gathered))};
    g_array_set_clear_func(writes->gathered, clear_gathered);
    for (unsigned i = 0; i < PARCELS_UNDER_WAY; i++)
        g_async_queue_push(writes->spare, g_new0(Parcel, 1));
    if (database->context->threads > 1)
        writes->writer = g_thread_pool_new(deliver, writes, 1, TRUE, NULL);
    return writes;
}

void tv_table_writes_free(TvTableWrites *writes)
{
    if (writes->writer != NULL)
        g_thread_pool_free(writes->writer, FALSE, TRUE);
    for (unsigned i = 0; i < writes->etl->stores->len; i++) {
        g_clear_pointer(&writes->open[i], free_parcel);
        g_clear_pointer(&writes->loaders[i], tv_loader_free);
    }
    g_async_queue_unref(writes->spare);
    g_array_unref(writes->gathered);
    g_clear_error(&writes->error);
    g_free(writes->open);
    g_free(writes->loaders);
    g_free(writes);
}

static void hand_over(TvTableWrites *writes, Parcel *parcel)
{
    if (writes->writer != NULL)
        g_thread_pool_push(writes->writer, parcel, NULL);
    else
        deliver(parcel, writes);
}

/* Taking a spare parcel in its place holds the tasks back while the database is behind. */
static void send_parcel(TvTableWrites *writes, unsigned store)
{
    Parcel *full = writes->open[store];
    writes->open[store] = g_async_queue_pop(writes->spare);
    full->table = writes->etl->stores->pdata[store];
    hand_over(writes, full);
}

void tv_table_writes_delegate(TvTableWrites *writes, void (*job)(void *data), void *data)
{
    Parcel *parcel = g_async_queue_pop(writes->spare);
    parcel->job = job;
    parcel->data = data;
    hand_over(writes, parcel);
}

void tv_table_writes_insert(TvTableWrites *writes, const TvEtlStore *table, const TvValue *row)
{
    if (G_UNLIKELY(writes->open[table->number] == NULL))
        writes->open[table->number] = g_new0(Parcel, 1);
    Parcel *parcel = writes->open[table->number];
    unsigned width = table->shape->column_count;
    TvValue *copy = tv_buffer_extend(&parcel->values, width * sizeof *copy);
    for (unsigned i = 0; i < width; i++) {
        copy[i] = tv_value_copy(row[i], &parcel->bytes);
        parcel->byte_count += row[i].length;
    }
    /* Whole batches, since a loader takes what is left over a row at a time. */
    size_t values = parcel->values.length / sizeof *copy;
    if (parcel->byte_count > PARCEL_BYTES ||
        (values >= PARCEL_VALUES && values % ((size_t)width * TV_BATCH_ROWS) == 0))
        send_parcel(writes, table->number);
}

bool tv_table_writes_check(TvTableWrites *writes, GError **error)
{
    if (writes->failed)
        g_propagate_error(error, g_error_copy(writes->error));
    return !writes->failed;
}

void tv_table_writes_pause(TvTableWrites *writes)
{
    Parcel *parcels[PARCELS_UNDER_WAY];
    for (unsigned i = 0; i < PARCELS_UNDER_WAY; i++)
        parcels[i] = g_async_queue_pop(writes->spare);
    for (unsigned i = 0; i < PARCELS_UNDER_WAY; i++)
        g_async_queue_push(writes->spare, parcels[i]);
}

static const Gathered *find_gathered(TvTableWrites *writes, TvRowChange change)
{
    for (unsigned i = 0; i < writes->gathered->len; i++) {
        const Gathered *gathered = &g_array_index(writes->gathered, Gathered, i);
        if (gathered->change.table == change.table && gathered->change.amended == change.amended &&
            gathered->change.history == change.history)
            return gathered;
    }
    const TvTable *shape = change.table->shape;
    Gathered added = {change, tv_columns_copy(shape->key.at, shape->key.count),
                      tv_spill_new(writes->database->context, 1, GATHERED_BYTES)};
    for (unsigned i = 0; change.amended != NULL && i < change.amended->count; i++)
        tv_columns_add(&added.columns, change.amended->at[i]);
    if (change.history != NULL)
        tv_columns_add(&added.columns, shape->column_count - 1);
    g_array_append_val(writes->gathered, added);
    return &g_array_index(writes->gathered, Gathered, writes->gathered->len - 1);
}

void tv_table_writes_change(TvTableWrites *writes, TvRowChange change, const TvValue *row)
{
    const Gathered *gathered = find_gathered(writes, change);
    TvBuffer *out = tv_spill_buffer(gathered->rows, 0, 0);
    for (unsigned i = 0; i < gathered->columns.count; i++)
        tv_row_pack(out, &row[gathered->columns.at[i]], 1);
}

static bool fill_staged(TvDatabase *database, const TvTable *staged, TvSpill *spill, GError **error)
{
    g_autoptr(TvLoader) loader = tv_database_load(database, staged, error);
    if (loader == NULL || !tv_spill_finish(spill, error))
        return false;
    g_autoptr(TvStream) rows =
        tv_scan_to_stream(tv_spilled_partition_scan(spill, 0, staged->column_count));
    TvBatch batch = {0};
    do {
        if (!tv_stream_next(rows, &batch, error) || !tv_loader_write(loader, &batch, error))
            return false;
    } while (batch.rows > 0);
    return tv_loader_flush(loader, error);
}

static bool archive(TvDatabase *database, TvRowChange change, GError **error)
{
    const TvTable *shape = change.table->shape;
    g_autoptr(GString) targets = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    for (unsigned i = 0; i < shape->column_count; i++) {
        g_string_append_printf(targets, "%s%s", i > 0 ? ", " : "",
                               tv_database_quote(database, change.history->shape->columns[i].name));
        g_string_append_printf(values, "%s%s.%s", i > 0 ? ", " : "",
                               i + 1 < shape->column_count ? "t" : "s",
                               tv_database_quote(database, shape->columns[i].name));
    }
    return tv_database_run(database, error,
                           "INSERT INTO %s (%s) SELECT %s FROM %s t JOIN " STAGED " s"
                           " ON t.feed = s.feed AND t.source_key = s.source_key",
                           tv_database_quote(database, change.history->shape->name), targets->str,
                           values->str, tv_database_quote(database, shape->name));
}

/* PostgreSQL would scan a whole dimension, though its key finds the rows in two thirds of the time.
 */
static bool update(TvDatabase *database, const TvEtlStore *table, const TvTable *staged,
                   GError **error)
{
    bool steers = database->dialect == TV_DIALECT_POSTGRESQL && !table->star->is_fact;
    return (!steers || tv_database_run(database, error,
                                       "SET LOCAL enable_hashjoin = off; SET LOCAL jit = off;"
                                       " SET LOCAL enable_mergejoin = off")) &&
           tv_database_update_from(database, table->shape->name, staged, error) &&
           (!steers ||
            tv_database_run(database, error, "RESET enable_hashjoin; RESET enable_mergejoin"));
}

static bool apply(TvDatabase *database, const Gathered *gathered, GError **error)
{
    TvRowChange change = gathered->change;
    const TvTable *shape = change.table->shape;
    g_autoptr(TvTable) staged = tv_table_new(STAGED);
    for (unsigned i = 0; i < gathered->columns.count; i++) {
        const TvColumn *column = &shape->columns[gathered->columns.at[i]];
        tv_table_add_column(staged, column->name, column->type);
        if (i < shape->key.count)
            tv_columns_add(&staged->key, i);
    }
    /* PostgreSQL joins as well without an index on these. */
    TvTable created = *staged;
    if (database->dialect == TV_DIALECT_POSTGRESQL)
        created.key.count = 0;
    return tv_database_create_table(database, &created, TV_TABLE_TEMPORARY, error) &&
           fill_staged(database, staged, gathered->rows, error) &&
           (change.history != NULL ? archive(database, change, error)
            : change.amended != NULL
                ? update(database, change.table, staged, error)
                : tv_database_delete_from(database, shape->name, staged, error)) &&
           tv_database_drop_table(database, STAGED, TV_TABLE_TEMPORARY, error);
}

static bool apply_gathered(TvTableWrites *writes, bool archives, GError **error)
{
    for (unsigned i = 0; i < writes->gathered->len; i++) {
        const Gathered *gathered = &g_array_index(writes->gathered, Gathered, i);
        if ((gathered->change.history != NULL) == archives &&
            !apply(writes->database, gathered, error))
            return tv_error_prefix(error, "could not change table \"%s\"",
                                   gathered->change.table->shape->name);
    }
    return true;
}

bool tv_table_writes_flush(TvTableWrites *writes, GError **error)
{
    for (unsigned i = 0; i < writes->etl->stores->len; i++)
        if (writes->open[i] != NULL && writes->open[i]->values.length > 0)
            send_parcel(writes, i);
    tv_table_writes_pause(writes);
    if (!tv_table_writes_check(writes, error))
        return false;
    for (unsigned i = 0; i < writes->etl->stores->len; i++)
        if (writes->loaders[i] != NULL && !tv_loader_flush(writes->loaders[i], error))
            return false;
    bool done = apply_gathered(writes, true, error) && apply_gathered(writes, false, error);
    g_array_set_size(writes->gathered, 0);
    return done;
}
