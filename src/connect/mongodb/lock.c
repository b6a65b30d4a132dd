#include "connect/mongodb/lock.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LOCK_COLLECTION TV_TARGET_RESERVED "_lock"
#define LOCK_ID "lock"

enum {
    BEAT_MICROS = G_USEC_PER_SEC / 2,
    WATCH_MICROS = G_USEC_PER_SEC / 10,
    LEASE_MICROS = 10 * G_USEC_PER_SEC,
};

struct TvMongoLock {
    TvMongo *mongo;
    const TvStore *store;
    char *machine;
    /* A nameless file called after the run. While it shows in /proc, the run is alive. */
    int sign_of_life;
    TvMongo *heart; /* the connection of `beating` */
    GThread *beating;
    GAsyncQueue *stop;
};

/* Equal for two processes only if each can look into the other through /proc. */
static char *machine_identity(void)
{
    g_autofree char *boot = NULL;
    g_autofree char *processes = g_file_read_link("/proc/self/ns/pid", NULL);
    if (processes == NULL ||
        !g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        return g_uuid_string_random();
    return g_strdup_printf("%s %s %u", g_strchomp(boot), processes, getuid());
}

static bool shows_life(const bson_t *holder)
{
    g_autofree char *path =
        g_strdup_printf("/proc/%" PRId64 "/fd/%" PRId64, tv_bson_integer(holder, "process"),
                        tv_bson_integer(holder, "sign"));
    g_autofree char *file = g_file_read_link(path, NULL);
    return file != NULL && strstr(file, tv_bson_text(holder, "run")) != NULL;
}

/* Sets the members of `values`, or else counts a beat, in the lock if it matches `filter`. */
static bool update_lock(TvMongo *mongo, const bson_t *filter, const bson_t *values, bool *matched,
                        GError **error)
{
    g_autoptr(mongoc_collection_t) locks =
        mongoc_database_get_collection(mongo->database, LOCK_COLLECTION);
    g_autoptr(bson_t) change = values != NULL ? BCON_NEW("$set", BCON_DOCUMENT(values))
                                              : BCON_NEW("$inc", "{", "beats", BCON_INT64(1), "}");
    bson_t reply;
    bson_error_t cause;
    bool done = mongoc_collection_update_one(locks, filter, change, NULL, &reply, &cause);
    *matched = tv_bson_integer(&reply, "matchedCount") > 0;
    bson_destroy(&reply);
    return done || tv_mongo_fail(mongo, &cause, error, "renew the lock");
}

static bool beat(TvMongo *mongo, const char *run, bool *is_held, GError **error)
{
    g_autoptr(bson_t) mine = BCON_NEW("_id", LOCK_ID, "run", BCON_UTF8(run));
    return update_lock(mongo, mine, NULL, is_held, error);
}

static void *keep_beating(void *data)
{
    TvMongoLock *lock = data;
    bool is_held = false;
    while (g_async_queue_timeout_pop(lock->stop, BEAT_MICROS) == NULL)
        beat(lock->heart, lock->store->run, &is_held, NULL);
    return NULL;
}

static bool insert_lock(TvMongo *mongo, const bson_t *claim, bool *taken, GError **error)
{
    g_autoptr(mongoc_collection_t) locks =
        mongoc_database_get_collection(mongo->database, LOCK_COLLECTION);
    bson_error_t cause;
    *taken = mongoc_collection_insert_one(locks, claim, NULL, NULL, &cause);
    return *taken || cause.code == TV_MONGO_DUPLICATE_KEY ||
           tv_mongo_fail(mongo, &cause, error, "take the lock");
}

/* Fails unless `holder` proves dead, or lets go. */
static bool outlast(TvMongoLock *lock, const bson_t *holder, GError **error)
{
    if (strcmp(tv_bson_text(holder, "machine"), lock->machine) == 0)
        return !shows_life(holder) || tv_store_fail_busy(lock->store, error);
    TvContext *context = lock->store->context;
    tv_progress_begin(context, 0, "waiting for the lock of a run that seems to have died");
    for (int64_t end = g_get_monotonic_time() + LEASE_MICROS; g_get_monotonic_time() < end;) {
        g_usleep(WATCH_MICROS);
        g_autoptr(bson_t) now = NULL;
        if (!tv_context_check(context, error) ||
            !tv_mongo_find(lock->mongo, LOCK_COLLECTION, LOCK_ID, &now, error))
            return false;
        if (now == NULL)
            break;
        if (!bson_equal(now, holder))
            return tv_store_fail_busy(lock->store, error);
    }
    return true;
}

static bool try_claim(TvMongoLock *lock, const bson_t *claim, bool *taken, GError **error)
{
    g_autoptr(bson_t) holder = NULL;
    if (!tv_mongo_find(lock->mongo, LOCK_COLLECTION, LOCK_ID, &holder, error))
        return false;
    if (holder == NULL)
        return insert_lock(lock->mongo, claim, taken, error);
    /* Only the very document that was seen is replaced, so one of several heirs wins. */
    return outlast(lock, holder, error) && update_lock(lock->mongo, holder, claim, taken, error);
}

static bool claim_lock(TvMongoLock *lock, GError **error)
{
    g_autoptr(bson_t) claim =
        BCON_NEW("_id", LOCK_ID, "run", BCON_UTF8(lock->store->run), "beats", BCON_INT64(0),
                 "machine", BCON_UTF8(lock->machine), "process", BCON_INT32(getpid()), "sign",
                 BCON_INT32(lock->sign_of_life));
    for (bool taken = false; !taken;)
        if (!tv_context_check(lock->store->context, error) ||
            !try_claim(lock, claim, &taken, error))
            return false;
    return true;
}

TvMongoLock *tv_mongo_lock_take(TvMongo *mongo, const TvStore *store, GError **error)
{
    g_autoptr(TvMongoLock) lock = g_new(TvMongoLock, 1);
    *lock = (TvMongoLock){mongo, store, machine_identity(), .stop = g_async_queue_new()};
    lock->sign_of_life = memfd_create(store->run, MFD_CLOEXEC);
    if (lock->sign_of_life < 0) {
        tv_fail_errno(error, "could not make a lock");
        return NULL;
    }
    lock->heart = tv_mongo_copy(mongo, error);
    if (lock->heart == NULL || !claim_lock(lock, error))
        return NULL;
    lock->beating = g_thread_new("lock", keep_beating, lock);
    return g_steal_pointer(&lock);
}

bool tv_mongo_lock_check(TvMongoLock *lock, GError **error)
{
    bool is_held = false;
    return beat(lock->mongo, lock->store->run, &is_held, error) &&
           (is_held ||
            tv_fail(error, TV_ERROR_SYSTEM, "this run fell silent, and another took its lock on %s",
                    lock->store->shown));
}

void tv_mongo_lock_release(TvMongoLock *lock)
{
    if (lock->beating != NULL) {
        g_async_queue_push(lock->stop, lock);
        g_thread_join(lock->beating);
        if (tv_mongo_lock_check(lock, NULL))
            tv_mongo_drop(lock->mongo, LOCK_COLLECTION, NULL);
    }
    g_clear_pointer(&lock->heart, tv_mongo_free);
    if (lock->sign_of_life >= 0)
        close(lock->sign_of_life);
    g_async_queue_unref(lock->stop);
    g_free(lock->machine);
    g_free(lock);
}
