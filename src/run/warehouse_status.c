/* transvase warehouse status */
#include "run/warehouse.h"
#include "warehouse/audit.h"

#define COUNTS "read", "unchanged", "loaded", "quarantined", "discarded"
#define COUNT_TITLES ">read", ">unchanged", ">loaded", ">quarantined", ">discarded"

static void report_feeds(TvReport *report, json_t *tables)
{
    tv_report_heading(report, "The last load");
    TvGrid *grid = tv_report_table(report, "table", "feed", COUNT_TITLES, NULL);
    for (void *at = json_object_iter(tables); at != NULL; at = json_object_iter_next(tables, at)) {
        json_t *feeds = json_object_get(json_object_iter_value(at), "feeds");
        for (void *feed = json_object_iter(feeds); feed != NULL;
             feed = json_object_iter_next(feeds, feed)) {
            tv_grid_add(grid, "%s", json_object_iter_key(at));
            tv_grid_add(grid, "%s", json_object_iter_key(feed));
            tv_grid_add_members(grid, json_object_iter_value(feed), TV_KEYS(COUNTS));
        }
    }
}

static TvReport *status(const TvCall *call, GError **error)
{
    g_auto(TvWarehouse) warehouse = {0};
    if (!tv_warehouse_open(&warehouse, call, TV_ACCESS_READ, error))
        return NULL;
    json_t *loads = tv_audit_loads(warehouse.database, error);
    if (loads == NULL)
        return NULL;
    TvReport *report = tv_report_new();
    tv_report_set(report, "loads", loads);
    TvGrid *grid = tv_report_table(report, ">load", "at", COUNT_TITLES, NULL);
    for (size_t i = 0; i < json_array_size(loads); i++)
        tv_grid_add_members(grid, json_array_get(loads, i), TV_KEYS("load", "at", COUNTS));
    report_feeds(report,
                 json_object_get(json_array_get(loads, json_array_size(loads) - 1), "tables"));
    return report;
}

const TvCommand tv_warehouse_status_command = {
    .name = "status",
    .summary = "show what each load read, loaded and quarantined",
    .description = "Each row that was read is unchanged, loaded, quarantined or discarded.",
    .example = "transvase warehouse status",
    .run = status,
};
