/* Rows go either straight into the table, in one transaction, or into a staging table that is then
 * swapped in. A staging table's name is also the lock of the run that fills it. */
#include "connect/table_writer.h"

#include "base/hash.h"
#include "base/workers.h"
#include "connect/database.h"
#include "connect/held_rows.h"

#include <inttypes.h>

#define STAGING_PREFIX "_transvase_new_"
enum { MOST_LANES = 8, STAGING_NAME_LENGTH = sizeof STAGING_PREFIX - 1 + 16 };

/* One connection that loads. */
typedef struct {
    TvDatabase *database;
    TvLoader *loader;
    GMutex lock;
} Lane;

struct TvTableWriter {
    TvContext *context;
    TvContext *own_context; /* never cancelled, so that the connections can still clean up */
    TvPlace place;
    char *schema;
    char *table;
    char *staging;
    TvTable *shape; /* named as the table that takes the rows */
    bool is_staged;
    TvWriteMode mode;
    TvTableWriter *within;
    bool borrows;       /* its first lane's connection is another's */
    bool has_savepoint; /* in the transaction of `within` */
    TvRefusalVisitor refused;
    void *data;
    unsigned lane_count;
    Lane lanes[MOST_LANES];
};

static TvTable *copy_shape(const TvTable *shape, const char *name)
{
    TvTable *copy = tv_table_new(name);
    for (unsigned i = 0; i < shape->column_count; i++)
        tv_table_add_column(copy, shape->columns[i].name, shape->columns[i].type);
    copy->key = tv_columns_copy(shape->key.at, shape->key.count);
    return copy;
}

/* Users know nothing of the staging table. */
static bool blame_table(const TvTableWriter *writer, GError **error)
{
    return tv_error_reword(error, writer->staging, writer->table);
}

static bool connect_lane(TvTableWriter *writer, Lane *lane, GError **error)
{
    lane->database = tv_database_open(&writer->place, TV_ACCESS_CREATE, writer->own_context, error);
    return lane->database != NULL &&
           (writer->schema == NULL ||
            tv_database_use_schema(lane->database, writer->schema, error));
}

static bool find_table(TvTableWriter *writer, const char *name, GError **error)
{
    if (!writer->borrows && !connect_lane(writer, &writer->lanes[0], error))
        return false;
    TvDatabase *database = writer->lanes[0].database;
    const char *dot = tv_database_can(database, TV_DATABASE_HAS_SCHEMAS) ? strchr(name, '.') : NULL;
    writer->schema = dot != NULL ? g_strndup(name, (size_t)(dot - name)) : NULL;
    writer->table = g_strdup(dot != NULL ? dot + 1 : name);
    /* Whatever the case, since some databases ignore it. */
    g_autofree char *folded = g_utf8_casefold(writer->table, -1);
    writer->staging =
        g_strdup_printf(STAGING_PREFIX "%016" PRIx64, tv_hash_bytes(folded, strlen(folded), 0));
    return tv_database_check_name(database, writer->table, error) &&
           (dot == NULL || tv_database_use_schema(database, writer->schema, error));
}

/* What crashed runs left, whichever table they were writing. */
static bool clean_up(TvTableWriter *writer, GError **error)
{
    TvDatabase *database = writer->lanes[0].database;
    g_autoptr(GPtrArray) tables = tv_database_list_tables(database, error);
    for (unsigned i = 0; tables != NULL && i < tables->len; i++) {
        const char *table = tables->pdata[i];
        g_autofree char *lock = g_strndup(table, STAGING_NAME_LENGTH);
        if (strcmp(lock, writer->staging) == 0) {
            if (!tv_database_drop_table(database, table, 0, error))
                return false;
        } else if (g_str_has_prefix(table, STAGING_PREFIX) && strlen(lock) == STAGING_NAME_LENGTH &&
                   tv_database_lock(database, lock, TV_LOCK_REFUSE, NULL)) {
            tv_database_drop_table(database, table, 0, NULL);
            tv_database_unlock(database, lock);
        }
    }
    return tables != NULL;
}

/* Text must stay text, or a code such as 007 would become a number. */
static bool has_columns_of(const TvTable *old, const TvTable *shape)
{
    for (unsigned i = 0; i < shape->column_count; i++) {
        int found = tv_table_find_column(old, shape->columns[i].name, NULL);
        if (found < 0 ||
            (shape->columns[i].type.kind == TV_TEXT && old->columns[found].type.kind != TV_TEXT))
            return false;
    }
    return old->column_count == shape->column_count;
}

/* A table with indexes, views or grants is emptied and refilled where it can be, to keep them. */
static bool choose_way(TvTableWriter *writer, const TvTable *shape, GError **error)
{
    TvDatabase *database = writer->lanes[0].database;
    g_autoptr(TvTable) old = NULL;
    bool has_dependents = false;
    if (!tv_database_describe(database, writer->table, &old, error))
        return false;
    if (old != NULL && writer->mode == TV_WRITE_CREATE) {
        tv_fail(error, TV_ERROR_INPUT, "%s already has a table \"%s\"", database->shown,
                writer->table);
        return tv_error_hint(error, "set \"mode: replace\" or \"mode: append\"");
    }
    if (old != NULL && writer->mode == TV_WRITE_APPEND)
        return tv_database_require_rollback(database, writer->table, error);
    if (old != NULL && !tv_database_has_dependents(database, writer->table, &has_dependents, error))
        return false;
    writer->is_staged = !has_dependents || !has_columns_of(old, shape) ||
                        !tv_database_require_rollback(database, writer->table, NULL);
    if (has_dependents && writer->is_staged)
        tv_context_note(writer->context,
                        "table \"%s\" is made anew, without the old one's indexes, constraints, "
                        "triggers and grants",
                        writer->table);
    return true;
}

/* `fellows` are the writers that are committed with it. */
static bool empty(TvTableWriter *writer, TvTableWriter *const *fellows, size_t count,
                  GError **error)
{
    g_autoptr(GPtrArray) replaced = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        const char *schema = fellows[i]->schema;
        g_ptr_array_add(
            replaced, g_strcmp0(schema, writer->schema) == 0
                          ? g_strdup(fellows[i]->table)
                          : g_strconcat(schema ? schema : "public", ".", fellows[i]->table, NULL));
    }
    writer->mode = TV_WRITE_APPEND;
    return tv_database_empty_table(writer->lanes[0].database, writer->table, replaced, error);
}

static bool start(TvTableWriter *writer, const TvTable *shape, GError **error)
{
    Lane *lane = &writer->lanes[0];
    TvDatabase *database = lane->database;
    bool is_shared = writer->is_staged && tv_database_can(database, TV_DATABASE_PARALLEL_WRITERS);
    writer->shape = copy_shape(shape, writer->is_staged ? writer->staging : writer->table);
    /* Two lanes with the same key would wait for each other. */
    writer->lane_count = is_shared && shape->key.count == 0 && writer->refused == NULL
                             ? MIN(writer->context->threads, MOST_LANES)
                             : 1;
    if (!is_shared && !writer->borrows && !tv_database_begin(database, error))
        return false;
    if (writer->is_staged && !tv_database_create_table(database, writer->shape, 0, error))
        return false;
    if (is_shared && writer->refused != NULL && !tv_database_begin(database, error))
        return false;
    if (!writer->is_staged && writer->mode == TV_WRITE_REPLACE && !empty(writer, &writer, 1, error))
        return false;
    lane->loader = tv_database_load(database, writer->shape, error);
    return lane->loader != NULL;
}

static bool swap_in(TvTableWriter *writer, GError **error)
{
    if (writer->is_staged &&
        !tv_database_swap_table(writer->lanes[0].database, writer->staging, writer->table, error)) {
        tv_error_prefix(error, "could not put table \"%s\" in place", writer->table);
        return blame_table(writer, error);
    }
    writer->is_staged = false;
    return true;
}

/* Another writer's transaction already keeps other runs out of the file. */
static bool claim(TvTableWriter *writer, GError **error)
{
    TvDatabase *database = writer->lanes[0].database;
    if (writer->within == NULL)
        return tv_database_lock(database, writer->staging, TV_LOCK_REFUSE, error) &&
               clean_up(writer, error);
    writer->has_savepoint =
        swap_in(writer->within, error) && tv_database_run(database, error, "SAVEPOINT joined");
    return writer->has_savepoint;
}

/* `borrowed` may be NULL. */
static TvTableWriter *writer_new(const TvTableTarget *target, TvDatabase *borrowed,
                                 TvContext *context)
{
    TvTableWriter *writer = g_new0(TvTableWriter, 1);
    writer->lanes[0].database = borrowed;
    writer->borrows = borrowed != NULL;
    writer->context = context;
    writer->own_context = tv_context_new(context->threads, context->memory);
    writer->place = (TvPlace){target->place->kind, g_strdup(target->place->text),
                              g_strdup(target->place->shown)};
    writer->mode = target->mode;
    writer->within = target->within;
    writer->refused = target->refused;
    writer->data = target->data;
    return writer;
}

TvTableWriter *tv_table_writer_open(const TvTableTarget *target, const TvTable *shape,
                                    TvContext *context, GError **error)
{
    g_autoptr(TvTableWriter) writer =
        writer_new(target, target->within ? target->within->lanes[0].database : NULL, context);
    if (!find_table(writer, target->table, error))
        return NULL;
    if (claim(writer, error) && choose_way(writer, shape, error) && start(writer, shape, error))
        return g_steal_pointer(&writer);
    blame_table(writer, error);
    return NULL;
}

typedef struct {
    TvTableWriter *writer;
    TvScan *scan;
    TvTurns turns;
    _Atomic uint64_t rows;
} Pour;

static bool write_batch(void *data, TvBatch *batch, size_t part G_GNUC_UNUSED, unsigned worker,
                        GError **error)
{
    Pour *pour = data;
    TvTableWriter *writer = pour->writer;
    Lane *lane = &writer->lanes[worker % writer->lane_count];
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lane->lock);
    if (lane->database == NULL && connect_lane(writer, lane, error))
        lane->loader = tv_database_load(lane->database, writer->shape, error);
    else if (lane->loader == NULL && lane->database != NULL)
        tv_fail(error, TV_ERROR_SYSTEM, "a connection to %s failed", writer->place.shown);
    pour->rows += batch->rows;
    return lane->loader != NULL && tv_loader_write(lane->loader, batch, error);
}

/* A loader that has failed may still hold some of the rows. */
static bool undo_rows(TvTableWriter *writer, GError **error)
{
    Lane *lane = &writer->lanes[0];
    g_clear_pointer(&lane->loader, tv_loader_free);
    lane->database->unflushed_loaders = 0;
    if (tv_database_run(lane->database, error, "ROLLBACK TO SAVEPOINT tried") &&
        tv_database_run(lane->database, error, "RELEASE SAVEPOINT tried"))
        lane->loader = tv_database_load(lane->database, writer->shape, error);
    return lane->loader != NULL;
}

/* Only the database knows all that it refuses, so rows that fail are tried again in halves. */
static bool try_rows(Pour *pour, TvStream *rows, const TvBatch *batch, size_t first, size_t count,
                     GError **error)
{
    TvTableWriter *writer = pour->writer;
    Lane *lane = &writer->lanes[0];
    if (!tv_context_check(writer->context, error) ||
        !tv_database_run(lane->database, error, "SAVEPOINT tried"))
        return false;
    g_autoptr(GError) cause = NULL;
    TvBatch slice = {tv_batch_row(batch, first), count, batch->width};
    if (tv_loader_write(lane->loader, &slice, &cause) && tv_loader_flush(lane->loader, &cause)) {
        pour->rows += count;
        return tv_database_run(lane->database, error, "RELEASE SAVEPOINT tried");
    }
    bool is_undone = g_error_matches(cause, TV_ERROR, TV_ERROR_INPUT) && undo_rows(writer, NULL);
    if (is_undone && count > 1)
        return try_rows(pour, rows, batch, first, count / 2, error) &&
               try_rows(pour, rows, batch, first + count / 2, count - count / 2, error);
    blame_table(writer, &cause);
    if (is_undone && writer->refused(writer->data, rows, first, &cause))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static bool write_stream(Pour *pour, TvStream *rows, GError **error)
{
    for (;;) {
        TvBatch batch = {0};
        if (!tv_context_check(pour->writer->context, error) || !tv_stream_next(rows, &batch, error))
            return false;
        if (batch.rows == 0)
            return true;
        tv_progress_add(pour->writer->context, batch.rows);
        if (!(pour->writer->refused != NULL ? try_rows(pour, rows, &batch, 0, batch.rows, error)
                                            : write_batch(pour, &batch, 0, 0, error)))
            return false;
    }
}

/* The next parts are read and held while this one is written. */
static bool write_part_in_turn(void *data, size_t part, unsigned worker, GError **error)
{
    Pour *pour = data;
    TvContext *context = pour->writer->context;
    g_autoptr(TvStream) rows = pour->scan->open(pour->scan, part, worker, error);
    if (rows != NULL && part > 0 && context->threads > 1 && pour->writer->refused == NULL)
        rows = tv_hold_rows(rows, context, error);
    if (rows != NULL && !tv_turns_wait(&pour->turns, part))
        return true;
    bool done = rows != NULL && write_stream(pour, rows, error);
    (done ? tv_turns_pass : tv_turns_abandon)(&pour->turns);
    return done;
}

bool tv_table_writer_write(TvTableWriter *writer, TvScan *scan, uint64_t *rows, GError **error)
{
    Pour pour = {writer, scan};
    bool done =
        writer->lane_count > 1
            ? tv_scan_visit(scan, writer->context, write_batch, &pour, error)
            : tv_workers_run(writer->context, scan->parts, write_part_in_turn, &pour, error);
    for (unsigned i = 0; done && i < writer->lane_count; i++)
        done = writer->lanes[i].loader == NULL || tv_loader_flush(writer->lanes[i].loader, error);
    *rows += pour.rows;
    return done || blame_table(writer, error);
}

bool tv_table_writer_commit(TvTableWriter *writer, GError **error)
{
    TvDatabase *database = writer->lanes[0].database;
    if (!tv_context_check(writer->context, error) || !swap_in(writer, error))
        return false;
    if (writer->within == NULL)
        return !database->in_transaction || tv_database_commit(database, error);
    writer->has_savepoint = !tv_database_run(database, error, "RELEASE SAVEPOINT joined");
    return !writer->has_savepoint;
}

void tv_table_writer_free(TvTableWriter *writer)
{
    for (unsigned i = MOST_LANES; i-- > 0;) {
        Lane *lane = &writer->lanes[i];
        g_clear_pointer(&lane->loader, tv_loader_free);
        if (i == 0 && writer->has_savepoint &&
            tv_database_run(lane->database, NULL, "ROLLBACK TO SAVEPOINT joined"))
            lane->database->unflushed_loaders = 0;
        if (lane->database == NULL || (i == 0 && writer->borrows))
            continue;
        tv_database_rollback(lane->database);
        if (i == 0 && writer->is_staged)
            tv_database_drop_table(lane->database, writer->staging, 0, NULL);
        tv_database_free(lane->database);
    }
    g_clear_pointer(&writer->shape, tv_table_free);
    tv_context_free(writer->own_context);
    g_free(writer->place.text);
    g_free(writer->place.shown);
    g_free(writer->schema);
    g_free(writer->table);
    g_free(writer->staging);
    g_free(writer);
}

/* Several tables, whose writers share one connection and are committed together. */
typedef struct {
    TvDatabase *database;
    TvTableLoad *loads;
    GPtrArray *writers;
} Set;

static bool enter_schema(const TvTableWriter *writer, GError **error)
{
    TvDatabase *database = writer->lanes[0].database;
    if (!tv_database_can(database, TV_DATABASE_HAS_SCHEMAS))
        return true;
    return writer->schema != NULL ? tv_database_use_schema(database, writer->schema, error)
                                  : tv_database_run(database, error, "RESET search_path");
}

static bool check_name_is_new(const Set *set, const TvTableWriter *writer, GError **error)
{
    for (unsigned i = 0; set->database->dialect == TV_DIALECT_SQLITE && i + 1 < set->writers->len;
         i++) {
        const char *other = ((const TvTableWriter *)set->writers->pdata[i])->table;
        if (g_ascii_strcasecmp(other, writer->table) == 0)
            return tv_fail(error, TV_ERROR_INPUT, "%s cannot tell the table \"%s\" from \"%s\"",
                           set->database->shown, writer->table, other);
    }
    return true;
}

/* Inside a transaction nothing need be staged, and SQLite reads its whole schema for each rename.
 */
static bool make_in_place(TvTableWriter *writer, const TvTable *shape, GError **error)
{
    TvDatabase *database = writer->lanes[0].database;
    g_autoptr(TvTable) named = copy_shape(shape, writer->table);
    writer->is_staged = false;
    writer->mode = TV_WRITE_APPEND;
    return tv_database_drop_table(database, writer->table, 0, error) &&
           tv_database_create_table(database, named, 0, error);
}

static TvTable written_shape(const TvTable *table)
{
    TvTable shape = *table;
    shape.key.count = table->key_enforced ? table->key.count : 0;
    return shape;
}

/* A transaction that is already open keeps other runs out, and leaves nothing behind. */
static bool add_writer(const Set *set, const TvTableTarget *target, const TvTable *shape,
                       TvContext *context, GError **error)
{
    TvTableWriter *writer = writer_new(target, set->database, context);
    g_ptr_array_add(set->writers, writer);
    if (!enter_schema(writer, error) || !find_table(writer, target->table, error) ||
        !check_name_is_new(set, writer, error))
        return false;
    bool cleans = set->writers->len == 1 || writer->schema != NULL;
    if (!set->database->in_transaction &&
        !(tv_database_lock(set->database, writer->staging, TV_LOCK_REFUSE, error) &&
          (!cleans || clean_up(writer, error))))
        return blame_table(writer, error);
    g_autofree char *lock = writer->staging;
    writer->staging = g_strdup_printf("%s_%u", lock, set->writers->len);
    return choose_way(writer, shape, error) &&
           (!writer->is_staged || !set->database->in_transaction ||
            make_in_place(writer, shape, error));
}

static bool fill(TvTableWriter *writer, TvTableLoad *load, GError **error)
{
    const TvTable *table = load->table;
    TvTable shape = written_shape(table);
    if (!enter_schema(writer, error) || !start(writer, &shape, error))
        return blame_table(writer, error);
    tv_progress_begin(writer->context, table->estimated_rows, "writing %s", table->name);
    g_autoptr(TvScan) scan = tv_table_scan(table, NULL, error);
    bool done = scan != NULL && tv_table_writer_write(writer, scan, &load->rows, error);
    for (unsigned i = 0; i < MOST_LANES; i++) {
        g_clear_pointer(&writer->lanes[i].loader, tv_loader_free);
        if (i > 0)
            g_clear_pointer(&writer->lanes[i].database, tv_database_free);
    }
    return done;
}

static bool fill_each(const Set *set, bool staged, GError **error)
{
    for (unsigned i = 0; i < set->writers->len; i++) {
        TvTableWriter *writer = set->writers->pdata[i];
        if (writer->is_staged == staged && !fill(writer, &set->loads[i], error))
            return tv_error_prefix(error, "could not write \"%s\"", set->loads[i].table->name);
    }
    return true;
}

/* All before any is refilled, or a link that cascades would take new rows along. */
static bool empty_kept_tables(const Set *set, GError **error)
{
    for (unsigned i = set->writers->len; i-- > 0;) {
        TvTableWriter *writer = set->writers->pdata[i];
        if (!writer->is_staged && writer->mode == TV_WRITE_REPLACE &&
            !(enter_schema(writer, error) &&
              empty(writer, (void *)set->writers->pdata, set->writers->len, error)))
            return false;
    }
    return true;
}

static bool commit_set(const Set *set, GError **error)
{
    bool undoes = tv_database_can(set->database, TV_DATABASE_UNDOES_DDL);
    g_autoptr(GArray) swaps = g_array_new(FALSE, FALSE, sizeof(TvTableSwap));
    for (unsigned i = set->writers->len; i-- > 0;) {
        TvTableWriter *writer = set->writers->pdata[i];
        if (!writer->is_staged)
            continue;
        if (!undoes)
            g_array_append_vals(swaps, &(TvTableSwap){writer->staging, writer->table}, 1);
        else if (!enter_schema(writer, error) ||
                 !tv_database_swap_table(set->database, writer->staging, writer->table, error))
            return blame_table(writer, error);
    }
    return tv_database_commit_and_rename(set->database, (const void *)swaps->data, swaps->len,
                                         error);
}

static void drop_staged(const Set *set)
{
    tv_database_rollback(set->database);
    for (unsigned i = 0; i < set->writers->len; i++) {
        TvTableWriter *writer = set->writers->pdata[i];
        g_clear_pointer(&writer->lanes[0].loader, tv_loader_free);
        if (writer->is_staged && enter_schema(writer, NULL))
            tv_database_drop_table(set->database, writer->staging, 0, NULL);
    }
}

bool tv_table_write_all(const TvPlace *place, TvWriteMode mode, TvTableLoad *loads, size_t count,
                        TvContext *context, GError **error)
{
    g_autoptr(TvContext) own = tv_context_new(context->threads, context->memory);
    g_autoptr(TvDatabase) database = tv_database_open(place, TV_ACCESS_CREATE, own, error);
    g_autoptr(GPtrArray) writers =
        g_ptr_array_new_with_free_func((GDestroyNotify)tv_table_writer_free);
    Set set = {database, loads, writers};
    bool done = database != NULL && (tv_database_can(database, TV_DATABASE_PARALLEL_WRITERS) ||
                                     tv_database_begin(database, error));
    for (size_t i = 0; done && i < count; i++) {
        TvTable shape = written_shape(loads[i].table);
        done = add_writer(&set, &(TvTableTarget){place, shape.name, mode}, &shape, context, error);
    }
    done = done && fill_each(&set, true, error) &&
           (database->in_transaction || tv_database_begin(database, error)) &&
           empty_kept_tables(&set, error) && fill_each(&set, false, error) &&
           tv_context_check(context, error) && commit_set(&set, error);
    if (!done && database != NULL)
        drop_staged(&set);
    return done;
}
