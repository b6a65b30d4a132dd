/* The schema that a command works under. */
#pragma once

#include "run/session.h"

/* In this order: the one that --schema names, in the project or else among the generators; the best
 * for --workload; the project's; the best for the project's workload; the default for no workload.
 * A link that a designed schema needs is added to the catalog and to the project's source, though
 * not to its file. It may read the source, and fail with TV_ERROR_RESTART. The caller frees it. */
TvSchema *tv_chosen_schema(TvSession *session, const char *const *skip, GError **error);
