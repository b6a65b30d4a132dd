/* Bulk inserts on connections of their own, so that the server always has work while the workers
 * make more. */
#pragma once

#include "connect/mongodb/client.h"
#include "model/sink.h"

typedef struct TvMongoLoader TvMongoLoader;

/* Each `window_size` bytes of documents are sent in the order of their `_id`. */
TvMongoLoader *tv_mongo_loader_new(const TvMongo *mongo, unsigned connections, size_t window_size,
                                   GError **error);
/* Waits for the inserts that are on their way, and forgets the rest. */
void tv_mongo_loader_free(TvMongoLoader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvMongoLoader, tv_mongo_loader_free)

/* From any thread. Copies the chunk, and waits only if every connection is busy. A failure may
 * be that of an earlier chunk. Messages call the collection `shown`. */
bool tv_mongo_loader_add(TvMongoLoader *loader, const char *collection, const char *shown,
                         const TvChunk *chunk, GError **error);
/* After a collection's last chunk. It does not wait for the server. */
bool tv_mongo_loader_end(TvMongoLoader *loader, const char *collection, const char *shown,
                         GError **error);
/* Waits until the server has acknowledged every document that was sent. */
bool tv_mongo_loader_wait(TvMongoLoader *loader, GError **error);
