/* Changes to the files of the project's workload, made in their text. */
#pragma once

#include "project/project.h"
#include "sql/workload.h"

/* Appends one statement, which must bind to `catalog`, to the project's last file of SQL. A project
 * with no such file gets "queries.sql". `name` may be empty. */
bool tv_workload_append(const TvProject *project, const TvCatalog *catalog, const char *name,
                        const char *sql, GError **error);
/* Writes a "-- weight:" for the project's query of that name. */
bool tv_workload_set_weight(const TvProject *project, const TvCatalog *catalog, const char *name,
                            double weight, GError **error);
