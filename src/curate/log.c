#include "curate/log.h"

#include "curate/spelling.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#define FORMAT_TABLE "transvase_log"
#define MERGES_TABLE "transvase_merges"

enum { SOURCE, TABLE, KEY_NAMES, KEY, WRITTEN, COLUMN, CELL_WIDTH };
enum {
    ENTRY,
    ID,
    TRANSACTION,
    BATCH,
    SEQUENCE,
    AT,
    AUTHOR,
    KIND,
    TARGET,
    ORIGIN = TARGET + CELL_WIDTH,
    VALUE = ORIGIN + CELL_WIDTH,
    IMPORTED, /* NULL on an inserted row */
    READ_FROM,
    SUBJECT,
    OVERRODE, /* ids of 8 bytes, the lowest first */
    WIDTH
};

typedef struct {
    const char *name;
    TvKind kind;
} Field;

static const Field operation_fields[WIDTH + 1] = {{"entry", TV_INTEGER},
                                                  {"id", TV_INTEGER},
                                                  {"transaction_id", TV_INTEGER},
                                                  {"batch_id", TV_INTEGER},
                                                  {"sequence", TV_INTEGER},
                                                  {"microseconds", TV_INTEGER},
                                                  {"author", TV_TEXT},
                                                  {"kind", TV_TEXT},
                                                  {"target_source", TV_TEXT},
                                                  {"target_table", TV_TEXT},
                                                  {"target_by", TV_TEXT},
                                                  {"target_key", TV_BINARY},
                                                  {"target_written", TV_BINARY},
                                                  {"target_column", TV_TEXT},
                                                  {"origin_source", TV_TEXT},
                                                  {"origin_table", TV_TEXT},
                                                  {"origin_by", TV_TEXT},
                                                  {"origin_key", TV_BINARY},
                                                  {"origin_written", TV_BINARY},
                                                  {"origin_column", TV_TEXT},
                                                  {"value", TV_BINARY},
                                                  {"imported", TV_BINARY},
                                                  {"read_from_id", TV_INTEGER},
                                                  {"subject_id", TV_INTEGER},
                                                  {"overrode_ids", TV_BINARY}};
static const Field format_fields[] = {{"version", TV_INTEGER}, {0}};
static const Field merge_fields[] = {{"author", TV_TEXT}, {"entry", TV_INTEGER}, {0}};
static const Field table_fields[] = {
    {"source", TV_TEXT}, {"name", TV_TEXT}, {"key_names", TV_TEXT}, {"changed", TV_TEXT}, {0}};

static const struct {
    const char *column;
    const char *condition;
    bool is_long; /* perhaps too long for PostgreSQL's trees */
} indexes[] = {{"target_key", NULL, true},
               {"target_written", NULL, true},
               {"origin_key", NULL, true},
               {"origin_written", NULL, true},
               {"subject_id"},
               {"sequence"},
               {"transaction_id", TV_LOG_IS_MEMBER},
               {"kind", TV_LOG_IS_MARK}};

static bool check_format(TvDatabase *log, bool *exists, GError **error)
{
    g_autoptr(TvTable) shape = NULL;
    int64_t version = 0;
    if (!tv_database_describe(log, FORMAT_TABLE, &shape, error))
        return false;
    *exists = shape != NULL;
    if (*exists && !tv_database_query_integer(log, "SELECT max(version) FROM " FORMAT_TABLE, NULL,
                                              0, &version, error))
        return false;
    if (!*exists || version == TV_LOG_VERSION)
        return true;
    tv_fail(error, TV_ERROR_INPUT,
            "the log %s has version %" PRId64 ", and this Transvase reads version %d", log->shown,
            version, TV_LOG_VERSION);
    return tv_error_hint(error, "use a newer Transvase");
}

bool tv_log_open(const TvPlace *place, TvContext *context, TvDatabase **log, GError **error)
{
    struct stat status;
    *log = NULL;
    if (place->kind == TV_PLACE_SQLITE && stat(place->text, &status) != 0 && errno == ENOENT)
        return true;
    g_autoptr(TvDatabase) database = tv_database_open(place, TV_ACCESS_READ, context, error);
    bool exists = false;
    if (database == NULL || !tv_database_begin(database, error) ||
        !check_format(database, &exists, error))
        return false;
    *log = exists ? g_steal_pointer(&database) : NULL;
    return true;
}

bool tv_log_joins_sources(TvDatabase *log, bool *joins, GError **error)
{
    int64_t found = 0;
    bool done = tv_database_query_integer(
        log,
        "SELECT 1 FROM " TV_LOG_OPERATIONS " WHERE origin_source <> target_source UNION ALL"
        " SELECT 1 FROM " TV_LOG_OPERATIONS " GROUP BY transaction_id"
        " HAVING min(target_source) <> max(target_source) LIMIT 1",
        NULL, 0, &found, error);
    *joins = found != 0;
    return done;
}

static TvValue rename_source(TvValue source, GHashTable *renames)
{
    if (renames == NULL)
        return source;
    g_autofree char *theirs = g_utf8_casefold(source.bytes, source.length);
    const char *ours = g_hash_table_lookup(renames, theirs);
    return ours != NULL ? tv_text(ours) : source;
}

static uint32_t read_cell(TvJournal *journal, const TvValue *cell, GHashTable *renames)
{
    for (int field = SOURCE; field <= KEY; field++)
        if (cell[field].kind == TV_NULL)
            return 0;
    uint32_t table = tv_journal_table(journal, rename_source(cell[SOURCE], renames), cell[TABLE],
                                      cell[KEY_NAMES]);
    uint32_t column =
        cell[COLUMN].kind != TV_NULL ? tv_journal_column(journal, table, cell[COLUMN]) : 0;
    return tv_journal_cell(journal, tv_journal_row(journal, table, cell[KEY]), column);
}

static bool read_kind(TvValue name, TvOperationKind *kind)
{
    for (*kind = 0; tv_operation_kinds[*kind] != NULL; (*kind)++)
        if (strlen(tv_operation_kinds[*kind]) == name.length &&
            memcmp(tv_operation_kinds[*kind], name.bytes, name.length) == 0)
            return true;
    return false;
}

static bool read_write(TvJournal *journal, const TvValue *row, GHashTable *renames,
                       TvOperation *operation)
{
    operation->target = read_cell(journal, row + TARGET, renames);
    if (operation->kind == TV_OPERATION_COPY)
        operation->origin = read_cell(journal, row + ORIGIN, renames);
    operation->written[0] = tv_journal_keep_written(journal, row[TARGET + WRITTEN]);
    operation->written[1] = tv_journal_keep_written(journal, row[ORIGIN + WRITTEN]);
    operation->on_inserted_row = row[IMPORTED].kind == TV_NULL;
    if (row[OVERRODE].kind != TV_NULL) {
        uint64_t *ids =
            (void *)tv_arena_copy(&journal->arena, row[OVERRODE].bytes, row[OVERRODE].length);
        operation->overrode = ids;
        operation->overrode_count = row[OVERRODE].length / sizeof *ids;
        for (uint32_t i = 0; i < operation->overrode_count; i++)
            ids[i] = GUINT64_FROM_LE(ids[i]);
    }
    return operation->target != 0 &&
           (operation->origin != 0) == (operation->kind == TV_OPERATION_COPY) &&
           tv_read_spelled_value(row[VALUE], &journal->arena, &operation->value) &&
           (operation->on_inserted_row ||
            tv_read_spelled_value(row[IMPORTED], &journal->arena, &operation->imported));
}

static uint64_t id_of(TvValue id)
{
    return id.kind == TV_NULL ? 0 : (uint64_t)id.integer;
}

static bool read_operation(TvJournal *journal, const TvValue *row, GHashTable *renames)
{
    for (int i = 0; i < WIDTH; i++)
        if (row[i].kind != operation_fields[i].kind && (row[i].kind != TV_NULL || i < TARGET))
            return false;
    TvOperation operation = {
        .id = id_of(row[ID]),
        .transaction = id_of(row[TRANSACTION]),
        .batch = id_of(row[BATCH]),
        .read_from = id_of(row[READ_FROM]),
        .subject = id_of(row[SUBJECT]),
        .at = row[AT].integer,
        .sequence = row[SEQUENCE].integer,
        .user = tv_journal_user(journal, row[AUTHOR]),
    };
    if (!read_kind(row[KIND], &operation.kind) || operation.sequence > G_MAXINT64 / 2 ||
        (tv_operation_writes(&operation) && !read_write(journal, row, renames, &operation)) ||
        (operation.kind == TV_OPERATION_FREEZE &&
         !tv_read_spelled_value(row[VALUE], &journal->arena, &operation.value)))
        return false;
    tv_journal_add(journal, &operation);
    return true;
}

static bool read_where(TvDatabase *log, const char *condition, const TvValue *parameters,
                       size_t count, GHashTable *renames, TvJournal *journal, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SELECT ");
    for (int i = 0; i < WIDTH; i++)
        g_string_append_printf(sql, "%s%s", i > 0 ? ", " : "", operation_fields[i].name);
    g_string_append_printf(sql, " FROM " TV_LOG_OPERATIONS " WHERE %s", condition);
    g_auto(TvResult) result = {0};
    if (!tv_database_query(log, sql->str, parameters, count, NULL, &result, error))
        return tv_error_prefix(error, "could not read the log %s", log->shown);
    for (TvBatch batch = {0}; tv_stream_next(result.rows, &batch, error);) {
        if (batch.rows == 0)
            return true;
        for (size_t i = 0; i < batch.rows; i++)
            if (!read_operation(journal, tv_batch_row(&batch, i), renames))
                return tv_fail(error, TV_ERROR_INPUT, "entry %" PRId64 " of the log %s is damaged",
                               tv_batch_row(&batch, i)[ENTRY].integer, log->shown);
    }
    return false;
}

bool tv_log_read(TvDatabase *log, const TvLogView *view, TvJournal *journal, GError **error)
{
    if (view->integrator == NULL)
        return read_where(log, "1 = 1", NULL, 0, view->renames, journal, error);
    TvValue users[] = {tv_text(view->integrator), tv_text(view->integrator)};
    return read_where(
        log, "author = ? OR entry <= (SELECT max(entry) FROM " MERGES_TABLE " WHERE author = ?)",
        users, 2, view->renames, journal, error);
}

bool tv_log_read_some(TvDatabase *log, const char *condition, const TvValue *parameters,
                      size_t count, TvJournal *journal, GError **error)
{
    return read_where(log, condition, parameters, count, NULL, journal, error);
}

static TvTable *shape_of(const char *name, const Field *fields)
{
    TvTable *shape = tv_table_new(name);
    for (const Field *field = fields; field->name != NULL; field++)
        tv_table_add_column(shape, field->name, (TvType){field->kind});
    if (fields == operation_fields)
        tv_columns_add(&shape->key, ENTRY);
    return shape;
}

static bool create_table(TvDatabase *log, const char *name, const Field *fields, GError **error)
{
    g_autoptr(TvTable) shape = shape_of(name, fields);
    return tv_database_create_table(log, shape, TV_TABLE_NEW, error);
}

static bool create_indexes(TvDatabase *log, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(indexes); i++) {
        const char *column = indexes[i].column;
        bool hashes = indexes[i].is_long && log->dialect == TV_DIALECT_POSTGRESQL;
        if (!tv_database_run(log, error,
                             "CREATE INDEX transvase_by_%s ON " TV_LOG_OPERATIONS
                             "%s (%s) WHERE %s%s",
                             column, hashes ? " USING hash" : "", column,
                             indexes[i].condition ? indexes[i].condition : column,
                             indexes[i].condition ? "" : " IS NOT NULL"))
            return false;
    }
    return true;
}

static bool create_tables(TvDatabase *log, GError **error)
{
    return create_table(log, TV_LOG_TABLES, table_fields, error) &&
           create_table(log, FORMAT_TABLE, format_fields, error) &&
           create_table(log, TV_LOG_OPERATIONS, operation_fields, error) &&
           create_table(log, MERGES_TABLE, merge_fields, error) &&
           tv_database_run(log, error, "INSERT INTO " FORMAT_TABLE " VALUES (%d)", TV_LOG_VERSION);
}

static void write_cell(const TvJournal *journal, uint32_t number, const TvValue *written,
                       TvValue *cell)
{
    if (number == 0)
        return;
    const TvLoggedTable *table = tv_table_of_cell(journal, number);
    const char *column = tv_column_of_cell(journal, number)->name;
    cell[SOURCE] = tv_text(table->source);
    cell[TABLE] = tv_text(table->name);
    cell[KEY_NAMES] = tv_bytes(TV_TEXT, table->key_names.bytes, table->key_names.length);
    cell[KEY] = tv_row_of_cell(journal, number)->key;
    cell[KEY].kind = TV_BINARY;
    cell[WRITTEN] = written != NULL ? *written : tv_null();
    cell[COLUMN] = column != NULL ? tv_text(column) : tv_null();
}

static TvValue id_value(uint64_t id)
{
    return id != 0 ? tv_integer((int64_t)id) : tv_null();
}

static uint32_t logged_target(const TvOperation *operation)
{
    return operation->logged_target != 0 ? operation->logged_target : operation->target;
}

static uint32_t logged_origin(const TvOperation *operation)
{
    return operation->logged_origin != 0 ? operation->logged_origin : operation->origin;
}

/* `row` starts as all NULL. */
static void write_operation(const TvJournal *journal, const TvOperation *operation, TvValue *row,
                            TvBuffer *scratch, TvArena *arena)
{
    row[ID] = id_value(operation->id);
    row[TRANSACTION] = id_value(operation->transaction);
    row[BATCH] = id_value(operation->batch);
    row[SEQUENCE] = tv_integer(operation->sequence);
    row[AT] = tv_integer(operation->at);
    row[AUTHOR] = tv_text(journal->users->pdata[operation->user]);
    row[KIND] = tv_text(tv_operation_kinds[operation->kind]);
    row[READ_FROM] = id_value(operation->read_from);
    row[SUBJECT] = id_value(operation->subject);
    if (tv_operation_writes(operation) || operation->kind == TV_OPERATION_FREEZE)
        row[VALUE] = tv_spell_value(&operation->value, scratch, arena);
    if (!tv_operation_writes(operation))
        return;
    write_cell(journal, logged_target(operation), operation->written[0], row + TARGET);
    write_cell(journal, logged_origin(operation), operation->written[1], row + ORIGIN);
    if (!operation->on_inserted_row)
        row[IMPORTED] = tv_spell_value(&operation->imported, scratch, arena);
    if (operation->overrode_count == 0)
        return;
    uint64_t *ids = tv_arena_alloc(arena, operation->overrode_count * sizeof *ids);
    for (uint32_t i = 0; i < operation->overrode_count; i++)
        ids[i] = GUINT64_TO_LE(operation->overrode[i]);
    row[OVERRODE] = tv_bytes(TV_BINARY, ids, operation->overrode_count * sizeof *ids);
}

static bool load(TvDatabase *log, const TvJournal *journal, const GArray *numbers, int64_t *entry,
                 GError **error)
{
    g_autoptr(TvTable) shape = shape_of(TV_LOG_OPERATIONS, operation_fields);
    g_autoptr(TvLoader) loader = tv_database_load(log, shape, error);
    g_auto(TvBuffer) scratch = {0};
    g_auto(TvArena) arena = {0};
    for (guint done = 0; loader != NULL && done < numbers->len; tv_arena_reset(&arena)) {
        TvBatch batch = {.rows = MIN(TV_BATCH_ROWS, numbers->len - done), .width = WIDTH};
        g_autofree TvValue *values = batch.values = g_new0(TvValue, batch.rows * WIDTH);
        for (size_t i = 0; i < batch.rows; i++, done++) {
            values[i * WIDTH + ENTRY] = tv_integer(++*entry);
            write_operation(journal, tv_operation(journal, g_array_index(numbers, uint32_t, done)),
                            values + i * WIDTH, &scratch, &arena);
        }
        if (!tv_context_check(log->context, error) || !tv_loader_write(loader, &batch, error))
            return false;
    }
    return loader != NULL && tv_loader_flush(loader, error);
}

static bool list_table(TvDatabase *log, const TvJournal *journal, uint32_t cell, bool is_changed,
                       GHashTable *listed, GError **error)
{
    const TvLoggedTable *table = tv_table_of_cell(journal, cell);
    const char *column = is_changed ? tv_column_of_cell(journal, cell)->name : NULL;
    if (cell == 0 || !g_hash_table_add(listed, column != NULL ? (void *)column : (void *)table))
        return true;
    TvValue row[] = {tv_text(table->source), tv_text(table->name),
                     tv_bytes(TV_TEXT, table->key_names.bytes, table->key_names.length),
                     column != NULL ? tv_text(column) : tv_null()};
    return tv_database_execute(log,
                               "INSERT INTO " TV_LOG_TABLES
                               " SELECT CAST(? AS text), CAST(? AS text), CAST(? AS text),"
                               " CAST(? AS text) EXCEPT SELECT * FROM " TV_LOG_TABLES,
                               row, G_N_ELEMENTS(row), error);
}

static bool list_tables(TvDatabase *log, const TvJournal *journal, const GArray *numbers,
                        GError **error)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < numbers->len; i++) {
        const TvOperation *operation = tv_operation(journal, g_array_index(numbers, uint32_t, i));
        if (!list_table(log, journal, logged_target(operation),
                        operation->kind != TV_OPERATION_INSERT, listed, error) ||
            !list_table(log, journal, logged_origin(operation), false, listed, error))
            return false;
    }
    return true;
}

static bool record_merge(TvDatabase *log, const char *integrator, int64_t entry, GError **error)
{
    TvValue merge[] = {tv_text(integrator), tv_integer(entry)};
    return tv_database_execute(log, "INSERT INTO " MERGES_TABLE " VALUES (?, ?)", merge, 2, error);
}

bool tv_log_append(const TvPlace *place, const TvJournal *journal, const GArray *numbers,
                   const char *integrator, TvContext *context, GError **error)
{
    g_autoptr(TvDatabase) log = tv_database_open(place, TV_ACCESS_CREATE, context, error);
    int64_t entry = 0;
    bool exists = false;
    /* Under the lock, entries are committed in their order, so one number marks a merge. */
    bool done = log != NULL && tv_database_lock(log, FORMAT_TABLE, TV_LOCK_WAIT, error) &&
                tv_database_begin(log, error) && check_format(log, &exists, error) &&
                (exists || create_tables(log, error)) &&
                tv_database_query_integer(log, "SELECT max(entry) FROM " TV_LOG_OPERATIONS, NULL, 0,
                                          &entry, error) &&
                load(log, journal, numbers, &entry, error) &&
                list_tables(log, journal, numbers, error) &&
                (exists || create_indexes(log, error)) &&
                (integrator == NULL || record_merge(log, integrator, entry, error)) &&
                tv_database_commit(log, error);
    return done || tv_error_prefix(error, "could not write to the log");
}
