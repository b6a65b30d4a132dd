/* Bulk inserts on connections of their own, so that the server always has work while the workers
 * make more. */
#pragma once

#include "connect/mongodb/client.h"
#include "model/sink.h"

typedef struct TvMongoLoader TvMongoLoader;

TvMongoLoader *tv_mongo_loader_new(const TvMongo *mongo, unsigned connections, GError **error);
/* Waits for the inserts that are on their way, and forgets the rest. */
void tv_mongo_loader_free(TvMongoLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvMongoLoader, tv_mongo_loader_free)

/* From any thread. Copies the chunk, and waits only if every connection is busy. A failure may
 * be that of an earlier chunk. Messages call the collection `shown`. */
bool tv_mongo_loader_add(TvMongoLoader *loader, const char *collection, const char *shown,
                         const TvChunk *chunk, GError **error);
/* Waits until the server has acknowledged every document. */
bool tv_mongo_loader_wait(TvMongoLoader *loader, GError **error);
