/* The project file's `warehouse` section. */
#pragma once

#include "project/project.h"
#include "warehouse/spec.h"

/* It is an error if the project has none. */
TvWarehouseSpec *tv_project_warehouse(const TvProject *project, GError **error);
