/* The schema for a source with no workload: only what is plainly part of a parent is embedded. */
#pragma once

#include "model/layout.h"

enum { TV_MOST_EMBEDDED_ROWS = 1000, TV_MOST_EMBEDDED_BYTES = 1 << 20 };

/* A table that nothing references goes inside the parent whose link leads its key, or else along
 * its only link if that is NOT NULL, where no parent has too many such rows. Every other table
 * gets a tree of its own, but for those that `tv_table_left_out` names. It reads the candidates,
 * and notes those that proved too large. */
TvSchema *tv_default_schema(const TvCatalog *catalog, const char *const *skip, TvContext *context,
                            GError **error);
