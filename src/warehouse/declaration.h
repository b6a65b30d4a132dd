/* What a warehouse remembers of how it was declared, and what follows when that changes.
 *
 *   tables: a name to {}, or for a star to its `identity`, whether it is `versioned`, the
 *           dimension of each of its `references`, and `feeds`
 *   feeds:  a name to a hash of how it was `declared`, its `key`, `columns` and `reads`
 *   types:  a source's table to the kind that each column had when it was first read */
#pragma once

#include "base/json.h"
#include "warehouse/etl.h"

/* The name, source, key and columns of a feed's table, with the types of their first load,
 * unless they have widened since. */
TvTable *tv_declaration_fix_types(const json_t *memory, const TvFeedSpec *feed,
                                  const TvTable *table, TvContext *context);
/* Marks the feeds that are declared anew, and refuses a change that would lose or repeat rows. */
bool tv_declaration_compare(const json_t *memory, TvEtl *etl, TvContext *context, GError **error);
/* Whether a dimension that was loaded without versions now has them. */
bool tv_declaration_gains_versions(const json_t *memory, const TvStar *star);
/* The memory after a load. */
json_t *tv_declaration_remember(const json_t *memory, const TvEtl *etl, const TvFeedCounts *counts);
