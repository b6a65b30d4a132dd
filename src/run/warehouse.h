/* What the subcommands of `transvase warehouse` share. */
#pragma once

#include "connect/database.h"
#include "run/session.h"
#include "warehouse/spec.h"

typedef struct {
    TvSession *session; /* with no source open yet */
    TvWarehouseSpec *spec;
    TvPlace *place;
    TvDatabase *database;
} TvWarehouse;

/* Reads the project and opens its warehouse. To write, it waits for the lock; to read, it starts a
 * snapshot. Unless it may create one, the warehouse must have been loaded. */
bool tv_warehouse_open(TvWarehouse *warehouse, const TvCall *call, TvAccess access, GError **error);
void tv_warehouse_clear(TvWarehouse *warehouse);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvWarehouse, tv_warehouse_clear)

/* NULL where the member is not text. */
static inline const char *tv_member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

/* Fills the next cells with these members of a JSON object; the list ends with NULL. */
void tv_grid_add_members(TvGrid *grid, const json_t *object, const char *const *names);

extern const TvCommand tv_warehouse_load_command;
extern const TvCommand tv_warehouse_status_command;
extern const TvCommand tv_warehouse_quarantine_command;
extern const TvCommand tv_warehouse_check_command;
extern const TvCommand tv_warehouse_export_command;
