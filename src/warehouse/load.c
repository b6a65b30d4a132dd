#include "warehouse/load.h"

#include "warehouse/audit.h"
#include "warehouse/change.h"
#include "warehouse/declaration.h"
#include "warehouse/entity.h"
#include "warehouse/fit.h"
#include "warehouse/schema.h"
#include "warehouse/stored_state.h"

#include <inttypes.h>

enum { LARGE_FEED = 100 };

typedef struct {
    const TvWarehouseLoad *load;
    json_t *memory;
    GPtrArray *shapes; /* TvTable *: the feeds' tables, with the types of their first load */
    TvEtl *etl;
    TvEtlRun run;
    TvStoredState *state;
} Loading;

static void loading_clear(Loading *loading)
{
    g_clear_pointer(&loading->state, tv_stored_state_free);
    g_clear_pointer(&loading->etl, tv_etl_free);
    g_clear_pointer(&loading->shapes, g_ptr_array_unref);
    json_decref(loading->memory);
    g_free(loading->run.feeds);
    g_free(loading->run.stars);
}

static bool bind(Loading *loading, GError **error)
{
    const TvWarehouseLoad *load = loading->load;
    loading->memory = tv_schema_read_memory(load->database, error);
    if (loading->memory == NULL)
        return false;
    loading->shapes = g_ptr_array_new_with_free_func((GDestroyNotify)tv_table_free);
    for (unsigned i = 0; i < load->spec->feeds->len; i++)
        g_ptr_array_add(loading->shapes,
                        tv_declaration_fix_types(loading->memory, load->spec->feeds->pdata[i],
                                                 load->tables[i], load->database->context));
    loading->etl = tv_etl_new(load->spec, (const TvTable *const *)loading->shapes->pdata, error);
    return loading->etl != NULL &&
           tv_declaration_compare(loading->memory, loading->etl, load->database->context, error);
}

/* A table that cannot be unmade must not get its types from a guess that may prove wrong. */
static bool settle_types(const Loading *loading, GError **error)
{
    const TvWarehouseLoad *load = loading->load;
    for (unsigned i = 0; i < load->spec->feeds->len; i++)
        if (!tv_database_can(load->database, TV_DATABASE_UNDOES_DDL) &&
            !tv_table_settle_types((TvTable *)load->tables[i], error))
            return false;
    return true;
}

static bool begin(Loading *loading, GError **error)
{
    TvDatabase *database = loading->load->database;
    const TvEtl *etl = loading->etl;
    bool undoes_ddl = tv_database_can(database, TV_DATABASE_UNDOES_DDL);
    /* Loads go through whole tables. Only a file that is still empty takes larger pages, and
     * its cache must then be sized again. */
    if (database->dialect == TV_DIALECT_SQLITE &&
        !tv_database_run(database, error, "PRAGMA page_size = 32768; PRAGMA cache_size = -32768"))
        return false;
    if ((undoes_ddl && !tv_database_begin(database, error)) ||
        !tv_schema_prepare(database, loading->etl, loading->memory, error) ||
        (!undoes_ddl && !tv_database_begin(database, error)))
        return false;
    loading->run = (TvEtlRun){.etl = etl,
                              .at = loading->load->at,
                              .dialect = &database->dialect,
                              .feeds = g_new0(TvFeedCounts, etl->feeds->len),
                              .stars = g_new0(TvStarCounts, etl->stars->len)};
    loading->state = tv_stored_state_new(database, &loading->run);
    return tv_audit_read_discards(database,
                                  tv_stored_state_run(loading->state, etl->tasks->pdata[0]), error);
}

typedef struct {
    TvEtlRun *run;
    TvEntity entity;
    TvValue *row;
    TvColumns columns; /* valid_from, valid_to and is_current */
} Dating;

static bool date_row(void *data, TvValue identity, const TvValue *versions,
                     GError **error G_GNUC_UNUSED)
{
    Dating *dating = data;
    tv_entity_read(dating->run, &dating->entity, identity);
    TvVersion version = tv_version_at(*versions, 0);
    bool is_current = dating->entity.ended == TV_NEVER;
    TvValue *dates = dating->row + dating->columns.at[0];
    dating->row[0] = tv_integer(version.surrogate);
    dates[0] = tv_scalar(TV_TIMESTAMP, version.from);
    dates[1] = is_current ? tv_null() : tv_scalar(TV_TIMESTAMP, dating->entity.ended);
    dates[2] = tv_boolean(is_current);
    dating->run->state->amend(dating->run->state, dating->entity.star->table, dating->row,
                              &dating->columns);
    return true;
}

/* Makes each row of a dimension that had no versions its entity's first. */
static bool date_rows(const Loading *loading, const TvStar *star, GError **error)
{
    TvEtlRun *run = tv_stored_state_run(loading->state, loading->etl->tasks->pdata[0]);
    g_autofree TvValue *row = g_new0(TvValue, star->table->shape->column_count);
    unsigned columns[] = {star->ending.at[0] - 1, star->ending.at[0], star->ending.at[1]};
    Dating dating = {run, tv_entity_new(run, star), row, {columns, G_N_ELEMENTS(columns)}};
    return run->state->walk(run->state, star->versions, false, date_row, &dating, error) &&
           tv_stored_state_flush(loading->state, error);
}

static TvStream *open_feed(const TvFeed *feed, const TvTable *table, GError **error)
{
    g_autofree TvScanColumn *columns = g_new0(TvScanColumn, feed->reads.count);
    for (unsigned i = 0; i < feed->reads.count; i++)
        columns[i].column = feed->reads.at[i];
    TvScan *scan = tv_table_scan(table, &(TvScanRequest){columns, feed->reads.count}, error);
    return scan != NULL ? tv_scan_to_stream(scan) : NULL;
}

/* Gives values the types that the warehouse remembers. Screening stops those that do not fit. */
static void restore_types(const TvFeed *feed, const TvTable *table, TvBatch *batch, TvArena *arena)
{
    tv_arena_reset(arena);
    for (unsigned i = 0; i < feed->reads.count; i++) {
        TvKind kind = feed->row->columns[i].type.kind;
        if (kind == table->columns[feed->reads.at[i]].type.kind)
            continue;
        for (size_t row = 0; row < batch->rows; row++)
            tv_fit_kind(&tv_batch_row(batch, row)[i], kind, arena);
    }
}

static bool read_feed(const Loading *loading, const TvEtlTask *capture, GError **error)
{
    const TvFeed *feed = capture->feed;
    const TvTable *table = loading->load->tables[feed->number];
    TvContext *context = loading->load->database->context;
    TvEtlState *state = tv_stored_state_run(loading->state, capture)->state;
    g_auto(TvArena) arena = {0};
    g_autoptr(TvStream) rows = open_feed(feed, table, error);
    tv_progress_begin(context, table->estimated_rows, "loading %s from %s", feed->star->name,
                      feed->name);
    for (TvBatch batch = {0}; rows != NULL && tv_stream_next(rows, &batch, error);) {
        if (batch.rows == 0)
            return true;
        tv_progress_add(context, batch.rows);
        restore_types(feed, table, &batch, &arena);
        if (!state->emit(state, feed->rows, &batch, error))
            break;
    }
    return false;
}

static bool guard_deletes(const Loading *loading, const TvFeed *feed, GError **error)
{
    TvFeedCounts counts = loading->run.feeds[feed->number];
    uint64_t known = counts.stayed + counts.gone;
    bool is_emptied = counts.read == 0 && known > 0;
    if (loading->load->allows_mass_delete ||
        !(is_emptied || (known >= LARGE_FEED && counts.gone > counts.stayed)))
        return true;
    tv_fail(error, TV_ERROR_INPUT,
            "feed \"%s\" of \"%s\" %s %" PRIu64 " of its %" PRIu64 " rows, so nothing was loaded",
            feed->name, feed->star->name, is_emptied ? "is empty: it has lost" : "has lost",
            counts.gone, known);
    return tv_error_hint(error, "if they were really deleted, add --allow-mass-delete");
}

static bool run_tasks(const Loading *loading, GError **error)
{
    const TvEtl *etl = loading->etl;
    for (unsigned i = 0; i < etl->stars->len; i++)
        if (tv_declaration_gains_versions(loading->memory, etl->stars->pdata[i]) &&
            !date_rows(loading, etl->stars->pdata[i], error))
            return false;
    for (unsigned i = 0; i < etl->tasks->len; i++) {
        const TvEtlTask *task = etl->tasks->pdata[i];
        bool captures = task->kind == TV_TASK_CAPTURE;
        if ((captures && !read_feed(loading, task, error)) ||
            !tv_stored_state_finish(loading->state, task, error) ||
            (captures && !guard_deletes(loading, task->feed, error)))
            return false;
    }
    return tv_stored_state_flush(loading->state, error);
}

static bool guard_quarantine(const Loading *loading, GError **error)
{
    uint64_t rows = 0;
    for (unsigned i = 0; i < loading->etl->feeds->len; i++)
        rows += loading->run.feeds[i].quarantined;
    if (rows <= (uint64_t)loading->load->most_quarantined)
        return true;
    tv_fail(error, TV_ERROR_INPUT,
            "%" PRIu64 " rows would be in quarantine, and --max-quarantined allows %" PRId64
            ", so nothing was loaded",
            rows, loading->load->most_quarantined);
    return tv_error_hint(error, "load without it, and \"warehouse quarantine\" will list them");
}

static json_t *conclude(const Loading *loading, GError **error)
{
    TvDatabase *database = loading->load->database;
    g_autoptr(json_t) memory =
        tv_declaration_remember(loading->memory, loading->etl, loading->run.feeds);
    g_autoptr(json_t) broken = tv_audit_assertions(database, loading->load->spec, error);
    if (broken != NULL && json_object_size(broken) > 0)
        return json_pack("{s{} sO}", "tables", "broken", broken);
    if (broken == NULL ||
        (!json_equal(memory, loading->memory) && !tv_schema_write_memory(database, memory, error)))
        return NULL;
    return tv_audit_record(database, &loading->run, error);
}

json_t *tv_warehouse_load(const TvWarehouseLoad *load, GError **error)
{
    Loading loading = {load};
    json_t *result = NULL;
    if (settle_types(&loading, error) && bind(&loading, error) && begin(&loading, error) &&
        run_tasks(&loading, error) && guard_quarantine(&loading, error))
        result = conclude(&loading, error);
    loading_clear(&loading);
    if (result == NULL || json_object_get(result, "broken") != NULL)
        tv_database_rollback(load->database);
    return result;
}
