/* A collection's indexes as MongoDB's createIndexes and mongorestore's metadata spell them. */
#pragma once

#include "base/json.h"
#include "model/layout.h"

/* A new array of Extended JSON objects, without the index on `_id` that every collection has. */
json_t *tv_index_specs(const TvCollection *collection);
