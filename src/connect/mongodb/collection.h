/* Making a staged collection fit to take the place of `name`: a rename keeps nothing of the
 * collection that it replaces. */
#pragma once

#include "base/json.h"
#include "connect/mongodb/client.h"

/* A copy of what listCollections says of it, or NULL if it does not exist. */
bool tv_mongo_describe(TvMongo *mongo, const char *name, bson_t **description, GError **error);

bool tv_mongo_is_sharded(TvMongo *mongo, const char *name, bool *is_sharded, GError **error);

/* Creates `staged` with the options that `name` has, its validator among them if that is kept. */
bool tv_mongo_create_like(TvMongo *mongo, const char *staged, const char *name, bool keep_validator,
                          GError **error);
bool tv_mongo_check_count(TvMongo *mongo, const char *staged, const char *name, uint64_t expected,
                          GError **error);
/* Builds the indexes that `name` has, and those of `specs` that it lacks. */
bool tv_mongo_build_indexes(TvMongo *mongo, const char *staged, const char *name,
                            const json_t *specs, GError **error);
bool tv_mongo_set_validator(TvMongo *mongo, const char *staged, const char *name,
                            const json_t *validator, GError **error);
