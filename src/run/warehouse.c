/* transvase warehouse: its subcommands, and the opening of the warehouse. */
#include "run/warehouse.h"

#include "project/warehouse_spec.h"
#include "warehouse/schema.h"

static bool fail_unloaded(const TvPlace *place, GError **error)
{
    tv_fail(error, TV_ERROR_INPUT, "the warehouse %s has not been loaded yet", place->shown);
    return tv_error_hint(error, "run \"transvase warehouse load\"");
}

static bool connect_to(TvWarehouse *warehouse, TvAccess access, GError **error)
{
    const TvPlace *place = warehouse->place;
    if (access != TV_ACCESS_CREATE && tv_place_is_path(place) &&
        !g_file_test(place->text, G_FILE_TEST_EXISTS))
        return fail_unloaded(place, error);
    TvDatabase *database = tv_database_open(place, access, warehouse->session->context, error);
    warehouse->database = database;
    if (database == NULL ||
        !(access == TV_ACCESS_READ
              ? tv_database_begin(database, error)
              : tv_database_lock(database, TV_WAREHOUSE_LOCK, TV_LOCK_WAIT, error)))
        return false;
    g_autoptr(json_t) memory = tv_schema_read_memory(database, error);
    return memory != NULL && (access == TV_ACCESS_CREATE || json_object_size(memory) > 0 ||
                              fail_unloaded(place, error));
}

bool tv_warehouse_open(TvWarehouse *warehouse, const TvCall *call, TvAccess access, GError **error)
{
    warehouse->session = tv_session_new(call, NULL, error);
    if (warehouse->session == NULL)
        return false;
    warehouse->spec = tv_project_warehouse(warehouse->session->project, error);
    if (warehouse->spec == NULL)
        return false;
    warehouse->place = tv_project_place(warehouse->session->project, warehouse->spec->to, error);
    if (warehouse->place == NULL)
        return false;
    if (!tv_database_check_place(warehouse->place, error))
        return tv_error_locate(error, warehouse->spec->to.at);
    return connect_to(warehouse, access, error);
}

void tv_warehouse_clear(TvWarehouse *warehouse)
{
    g_clear_pointer(&warehouse->database, tv_database_free);
    g_clear_pointer(&warehouse->place, tv_place_free);
    g_clear_pointer(&warehouse->spec, tv_warehouse_spec_free);
    g_clear_pointer(&warehouse->session, tv_session_free);
}

void tv_grid_add_members(TvGrid *grid, const json_t *object, const char *const *names)
{
    for (; *names != NULL; names++) {
        const json_t *member = json_object_get(object, *names);
        if (json_is_integer(member))
            tv_grid_add_count(grid, (uint64_t)json_integer_value(member));
        else
            tv_grid_add(grid, "%s", json_is_string(member) ? json_string_value(member) : "");
    }
}

static const TvCommand *const subcommands[] = {
    &tv_warehouse_load_command,
    &tv_warehouse_status_command,
    &tv_warehouse_quarantine_command,
    &tv_warehouse_check_command,
    &tv_warehouse_export_command,
    /* The end. */
    NULL,
};

const TvCommand tv_warehouse_command = {
    .name = "warehouse",
    .summary = "load a star schema from several sources, incrementally",
    .description = "The project file declares the dimensions and facts, and the feeds of each.",
    .example = "transvase warehouse load",
    .subcommands = subcommands,
};
