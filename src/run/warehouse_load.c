/* transvase warehouse load */
#include "model/value_text.h"
#include "run/warehouse.h"
#include "run/warehouse_feeds.h"
#include "warehouse/load.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    TvWarehouseLoad load;
    json_t *result;
} Attempt;

static bool read_options(const TvCall *call, TvWarehouseLoad *load, GError **error)
{
    const char *at = tv_call_option(call, "at");
    bool zoned = false;
    load->allows_mass_delete = tv_call_flag(call, "allow-mass-delete");
    load->most_quarantined = INT64_MAX;
    if (at != NULL && !tv_read_timestamp(at, strlen(at), &load->at, &zoned)) {
        tv_fail(error, TV_ERROR_INPUT, "--at cannot be \"%s\"", at);
        return tv_error_hint(error, "write a date or a time in UTC: 2024-01-31T10:00:00");
    }
    return tv_call_integer(call, "max-quarantined", 0, INT64_MAX, &load->most_quarantined, error);
}

static bool attempt(TvSession *session, void *data, GError **error)
{
    Attempt *attempt = data;
    g_auto(TvFeedTables) feeds = {0};
    if (!tv_feed_tables_find(&feeds, attempt->load.spec, session, error))
        return false;
    TvWarehouseLoad load = attempt->load;
    load.tables = feeds.tables;
    attempt->result = tv_warehouse_load(&load, error);
    return attempt->result != NULL;
}

static void report_broken(TvReport *report, json_t *broken)
{
    report->found_fault = true;
    for (void *at = json_object_iter(broken); at != NULL; at = json_object_iter_next(broken, at)) {
        const json_t *rows = json_object_iter_value(at);
        tv_report_heading(report, "The assertion \"%s\" fails for", json_object_iter_key(at));
        for (size_t i = 0; i < json_array_size(rows); i++) {
            g_autofree char *row = tv_json_dump(json_array_get(rows, i), false);
            tv_report_text(report, "  %s", row);
        }
    }
    tv_report_text(report, "The load was rolled back.");
}

static void report_counts(TvReport *report, const json_t *load)
{
    json_t *tables = json_object_get(load, "tables");
    TvGrid *grid = tv_report_table(report, "table", ">read", ">inserted", ">updated", ">retired",
                                   ">in quarantine", NULL);
    report->is_summary = true;
    for (void *at = json_object_iter(tables); at != NULL; at = json_object_iter_next(tables, at)) {
        tv_grid_add(grid, "%s", json_object_iter_key(at));
        tv_grid_add_members(grid, json_object_iter_value(at),
                            TV_KEYS("read", "inserted", "updated", "retired", "quarantined"));
    }
    if (json_integer_value(json_object_get(load, "quarantined")) > 0)
        tv_report_text(report,
                       "\"transvase warehouse quarantine\" shows why, and how to fix them.");
}

/* The sources are opened under the lock, so that a load that waited does not bring older rows. They
 * are closed before the commit, since one of them may be the warehouse's own file. */
static TvReport *load_and_commit(TvWarehouse *warehouse, Attempt *work, GError **error)
{
    work->load.spec = warehouse->spec;
    work->load.database = warehouse->database;
    if (!tv_call_option(warehouse->session->call, "at"))
        work->load.at = g_get_real_time();
    if (!tv_session_open(warehouse->session, NULL, error) ||
        !tv_session_run(warehouse->session, attempt, work, error))
        return NULL;
    g_autoptr(json_t) result = work->result;
    json_t *broken = json_object_get(result, "broken");
    g_clear_pointer(&warehouse->session, tv_session_free);
    if (broken == NULL && !tv_database_commit(warehouse->database, error))
        return NULL;
    TvReport *report = tv_report_new();
    json_object_update(report->result, result);
    if (broken != NULL)
        report_broken(report, broken);
    else
        report_counts(report, result);
    return report;
}

static TvReport *load(const TvCall *call, GError **error)
{
    g_auto(TvWarehouse) warehouse = {0};
    Attempt work = {0};
    if (!read_options(call, &work.load, error) ||
        !tv_warehouse_open(&warehouse, call, TV_ACCESS_CREATE, error))
        return NULL;
    TvReport *report = load_and_commit(&warehouse, &work, error);
    struct stat file;
    /* A first load that failed leaves no file. */
    if (tv_place_is_path(warehouse.place) && stat(warehouse.place->text, &file) == 0 &&
        S_ISREG(file.st_mode) && file.st_size == 0)
        unlink(warehouse.place->text);
    return report;
}

static const TvOption options[] = {
    {"at", "TIME", "the load's time, in UTC (default: now)"},
    {"allow-mass-delete", NULL, "go on if a feed is empty, or has lost most rows"},
    {"max-quarantined", "N", "roll back if over N rows would be in quarantine"},
    {0},
};

const TvCommand tv_warehouse_load_command = {
    .name = "load",
    .summary = "bring the warehouse up to date with its sources",
    .description =
        "It finds what has changed since the last load, and applies all of it or none.\n"
        "Rows that cannot be loaded wait in quarantine. If an assertion fails, the load\n"
        "is rolled back and exits with 1.",
    .example = "transvase warehouse load\n"
               "transvase warehouse load --at 2024-01-31 --max-quarantined 100",
    .options = options,
    .reads_sources = true,
    .run = load,
};
