/* One writer at a time for a database. The lock is a document whose holder keeps counting in it.
 * A dead holder's lock is taken at once on its own machine, and from any other once the count has
 * stood still for some seconds. */
#pragma once

#include "connect/mongodb/client.h"
#include "connect/store.h"

typedef struct TvMongoLock TvMongoLock;

/* Both arguments must outlive the lock. */
TvMongoLock *tv_mongo_lock_take(TvMongo *mongo, const TvStore *store, GError **error);
/* Fails if another run has since taken this one for dead. */
bool tv_mongo_lock_check(TvMongoLock *lock, GError **error);
void tv_mongo_lock_release(TvMongoLock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvMongoLock, tv_mongo_lock_release)
