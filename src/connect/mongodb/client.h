/* A connection to one MongoDB database. One thread at a time. */
#pragma once

#include "base/context.h"

#include <mongoc/mongoc.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(bson_t, bson_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_collection_t, mongoc_collection_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(mongoc_cursor_t, mongoc_cursor_destroy)

/* The server's error codes that callers act on. */
enum { TV_MONGO_NO_NAMESPACE = 26, TV_MONGO_DUPLICATE_KEY = 11000 };

typedef struct {
    mongoc_client_t *client;
    mongoc_database_t *database;
    const char *name; /* the database's */
    char *shown;
    bson_t *durable; /* options that make a write wait until it, and all before it, will last */
    uint32_t code;   /* the server's, for the last failure */
} TvMongo;

/* Connects and logs in, with a TvPlace's `text` and `shown`. Reads go to the primary. */
TvMongo *tv_mongo_connect(const char *place, const char *shown, TvContext *context, GError **error);
/* One for another thread. It connects when it is first used. */
TvMongo *tv_mongo_copy(const TvMongo *mongo, GError **error);
void tv_mongo_free(TvMongo *mongo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvMongo, tv_mongo_free)

/* Sets `code`, and an error that reads "could not ... in PLACE: CAUSE". Returns false. */
bool tv_mongo_fail(TvMongo *mongo, const bson_error_t *cause, GError **error, const char *format,
                   ...) G_GNUC_PRINTF(4, 5);

/* Gives the next document, valid until the cursor moves, or NULL at the end. */
bool tv_mongo_next(TvMongo *mongo, mongoc_cursor_t *cursor, const char *collection,
                   const bson_t **document, GError **error);
/* A copy of the document with this `_id`, or NULL. */
bool tv_mongo_find(TvMongo *mongo, const char *collection, const char *id, bson_t **document,
                   GError **error);
/* It succeeds if there is no such collection. */
bool tv_mongo_drop(TvMongo *mongo, const char *collection, GError **error);

/* A document's member. These give "", 0 or false where it is missing or of another type. */
const char *tv_bson_text(const bson_t *document, const char *key);
int64_t tv_bson_integer(const bson_t *document, const char *key);
bool tv_bson_child(const bson_t *document, const char *key, bson_t *child);
