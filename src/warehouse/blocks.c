/* Block 0 of a store is its columns' names, each ended by a zero byte. */
#include "warehouse/blocks.h"

#include "base/hash.h"

enum { STORE, BLOCK, CHECKSUM, DATA, WIDTH };

static TvValue checksum_of(int64_t block, const char *data, size_t size)
{
    return tv_integer((int64_t)tv_hash_bytes(data, size, (uint64_t)block));
}

static TvBuffer list_columns(const TvTable *shape)
{
    TvBuffer names = {0};
    for (unsigned i = 0; i < shape->column_count; i++)
        tv_buffer_append(&names, shape->columns[i].name, strlen(shape->columns[i].name) + 1);
    return names;
}

typedef struct {
    TvRecords *to;
    int *origins; /* by column: its place in the stored row, or -1 */
    TvValue *row;
} Reshaping;

static bool move_row(void *data, TvValue key, const TvValue *old, GError **error G_GNUC_UNUSED)
{
    const Reshaping *reshaping = data;
    for (size_t i = 0; i < reshaping->to->width; i++)
        reshaping->row[i] = reshaping->origins[i] >= 0 ? old[reshaping->origins[i]] : tv_null();
    tv_records_put(reshaping->to, key, reshaping->row);
    return true;
}

static bool add_block(void *records, const char *block, size_t size, GError **error G_GNUC_UNUSED)
{
    tv_records_add_block(records, block, size);
    return true;
}

static void reshape(TvKeptStore *store, const TvTable *shape, const TvBuffer *names)
{
    g_auto(TvRecords) moved = tv_records_new(store->records.pool, shape->column_count);
    g_autofree int *origins = g_new(int, shape->column_count);
    g_autofree TvValue *row = g_new(TvValue, shape->column_count);
    int width = 0;
    for (unsigned i = 0; i < shape->column_count; i++) {
        origins[i] = -1;
        width = 0;
        for (size_t at = 0; at < names->length; at += strlen(names->data + at) + 1, width++)
            if (tv_names_alike(names->data + at, shape->columns[i].name))
                origins[i] = width;
    }
    store->records.width = (size_t)width;
    tv_records_walk(&store->records, false, move_row, &(Reshaping){&moved, origins, row}, NULL);
    /* By way of blocks, the rows come out unmarked. */
    tv_records_clear(&store->records);
    store->records = tv_records_new(moved.pool, moved.width);
    tv_records_save(&moved, false, add_block, &store->records, NULL);
    tv_records_index(&store->records);
    store->is_reshaped = true;
}

static bool take_block(TvKeptStore *store, const TvValue *row, TvBuffer *names)
{
    if (row[BLOCK].integer != store->blocks || !tv_kind_has_bytes(row[DATA].kind) ||
        row[CHECKSUM].integer !=
            checksum_of(store->blocks, row[DATA].bytes, row[DATA].length).integer)
        return false;
    if (store->blocks++ == 0)
        tv_buffer_append(names, row[DATA].bytes, row[DATA].length);
    else
        tv_records_add_block(&store->records, row[DATA].bytes, row[DATA].length);
    return true;
}

static bool read_blocks(TvDatabase *database, const char *name, TvKeptStore *store, TvBuffer *names,
                        GError **error)
{
    g_auto(TvResult) result = {0};
    if (!tv_database_query(database,
                           "SELECT store, block, checksum, data FROM " TV_STATE_TABLE
                           " WHERE store = ? ORDER BY block",
                           (TvValue[]){tv_text(name)}, 1, NULL, &result, error))
        return false;
    TvBatch batch = {0};
    do {
        if (!tv_stream_next(result.rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            if (take_block(store, tv_batch_row(&batch, i), names))
                continue;
            tv_fail(error, TV_ERROR_INPUT, "the state \"%s\" in %s is damaged", name,
                    database->shown);
            return tv_error_hint(error, "restore the warehouse from a backup, or load a new one");
        }
    } while (batch.rows > 0);
    return true;
}

bool tv_blocks_read(TvDatabase *database, const TvTable *shape, TvKeptStore *store, GError **error)
{
    g_auto(TvBuffer) stored = {0};
    g_auto(TvBuffer) wanted = list_columns(shape);
    if (!read_blocks(database, shape->name, store, &stored, error))
        return false;
    tv_records_index(&store->records);
    if (stored.length > 0 &&
        (stored.length != wanted.length || memcmp(stored.data, wanted.data, stored.length) != 0))
        reshape(store, shape, &stored);
    return true;
}

typedef struct {
    TvStatement *insert;
    const char *name;
    int64_t next;
} Appender;

static bool append_block(void *data, const char *block, size_t size, GError **error)
{
    Appender *appender = data;
    TvValue row[WIDTH] = {tv_text(appender->name), tv_integer(appender->next),
                          checksum_of(appender->next, block, size),
                          tv_bytes(TV_BINARY, block, size)};
    appender->next++;
    return tv_statement_execute(appender->insert, row, error);
}

bool tv_blocks_write(TvDatabase *database, const TvTable *shape, const TvKeptStore *store,
                     GError **error)
{
    const TvRecords *records = &store->records;
    if (records->changed == 0 && !store->is_reshaped)
        return true;
    bool appends = store->blocks > 0 && !store->is_reshaped &&
                   records->stored + records->changed <= 2 * records->live;
    if (!appends && store->blocks > 0 &&
        !tv_database_execute(database, "DELETE FROM " TV_STATE_TABLE " WHERE store = ?",
                             (TvValue[]){tv_text(shape->name)}, 1, error))
        return false;
    g_autoptr(TvStatement) insert = tv_database_prepare(
        database, "INSERT INTO " TV_STATE_TABLE " VALUES (?, ?, ?, ?)", WIDTH, error);
    Appender appender = {insert, shape->name, appends ? store->blocks : 0};
    g_auto(TvBuffer) names = list_columns(shape);
    return insert != NULL &&
           (appends || append_block(&appender, names.data, names.length, error)) &&
           tv_records_save(records, appends, append_block, &appender, error);
}
