/* Making a staged collection fit to take the place of `name`: a rename keeps nothing of the
 * collection that it replaces. */
#pragma once

#include "base/json.h"
#include "connect/mongodb/client.h"

/* From each collection's name to what listCollections says of it (bson_t *). */
GHashTable *tv_mongo_list(TvMongo *mongo, GError **error);
bool tv_mongo_is_sharded(TvMongo *mongo, const char *name, bool *is_sharded, GError **error);

/* Creates `staged` with the options of `old`, its validator among them if that is kept. `old` is
 * what the list says of `name`, or NULL. */
bool tv_mongo_create_like(TvMongo *mongo, const char *staged, const char *name, const bson_t *old,
                          bool keep_validator, GError **error);
bool tv_mongo_check_count(TvMongo *mongo, const char *staged, const char *name, uint64_t expected,
                          GError **error);
/* Builds the indexes that `name` has, if it `exists`, and those of `specs` that it lacks. */
bool tv_mongo_build_indexes(TvMongo *mongo, const char *staged, const char *name, bool exists,
                            const json_t *specs, GError **error);
bool tv_mongo_set_validator(TvMongo *mongo, const char *staged, const char *name,
                            const json_t *validator, GError **error);
