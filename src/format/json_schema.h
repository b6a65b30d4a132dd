/* The $jsonSchema that a collection's documents satisfy. */
#pragma once

#include "base/json.h"
#include "model/layout.h"

/* For jsonl it has JSON's own types, and for ejson and bson BSON's; `columns` has none.
 * `odd_kinds` leads from a column of a node's `rows` (const TvColumn *) to a mask, with the bit
 * 1 << kind for each kind that was written in place of the column's own. */
json_t *tv_json_schema_new(const TvLayout *layout, const TvCollection *collection,
                           GHashTable *odd_kinds);
