/* Transforms as tables of a catalog. */
#pragma once

#include "transform/spec.h"

/* Adds a dataset for each of `transforms` (TvTransform *), and keeps a reference to that array.
 * Nothing is bound or read until a dataset is looked up. */
void tv_datasets_add(TvCatalog *catalog, GPtrArray *transforms, bool writes_rejects,
                     TvContext *context);

/* Tells the user how many rows were rejected, if any were. */
void tv_note_rejects(TvContext *context, const TvTransform *transform, uint64_t count,
                     bool are_written);
