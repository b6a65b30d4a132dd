/* The "workload" and "weights" sections. */
#pragma once

#include "design/weights.h"
#include "project/project.h"
#include "sql/workload.h"

/* Reads `files` (they end with NULL; as from `tv_call_values(call, "workload")`) or, if there are
 * none, those that the project names. It is an error if neither names any, or if they hold no
 * statement. A statement with a problem is no error, and is not noted: the caller reports it. */
TvWorkload *tv_project_workload(const TvProject *project, const char *const *files,
                                const TvCatalog *catalog, GError **error);
bool tv_project_weights(const TvProject *project, TvWeights *weights, GError **error);
