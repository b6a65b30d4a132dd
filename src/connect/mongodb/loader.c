#include "connect/mongodb/loader.h"

#include "connect/mongodb/id_order.h"

typedef struct {
    mongoc_bulk_operation_t *bulk;
    char *shown;
} Batch;

typedef struct {
    TvMongoLoader *loader;
    TvMongo *mongo;
    GThread *thread;
} Sender;

struct TvMongoLoader {
    const char *database;
    GPtrArray *senders; /* Sender * */
    GMutex lock;        /* guards the members below */
    GCond changed;
    GQueue waiting;      /* Batch * */
    unsigned unfinished; /* batches that wait, or are on their way */
    bool closing;
    GError *error;
};

static void free_batch(void *data)
{
    Batch *batch = data;
    mongoc_bulk_operation_destroy(batch->bulk);
    g_free(batch->shown);
    g_free(batch);
}

/* NULL once the loader is closing. */
static Batch *take_batch(TvMongoLoader *loader)
{
    g_mutex_lock(&loader->lock);
    while (!loader->closing && g_queue_is_empty(&loader->waiting))
        g_cond_wait(&loader->changed, &loader->lock);
    Batch *batch = loader->closing ? NULL : g_queue_pop_head(&loader->waiting);
    g_mutex_unlock(&loader->lock);
    return batch;
}

static void *send_batches(void *data)
{
    Sender *sender = data;
    TvMongoLoader *loader = sender->loader;
    for (Batch *batch; (batch = take_batch(loader)) != NULL;) {
        bson_error_t cause;
        mongoc_bulk_operation_set_client(batch->bulk, sender->mongo->client);
        bool sent = mongoc_bulk_operation_execute(batch->bulk, NULL, &cause) != 0;
        g_mutex_lock(&loader->lock);
        if (!sent && loader->error == NULL)
            tv_mongo_fail(sender->mongo, &cause, &loader->error, "write \"%s\"", batch->shown);
        loader->unfinished--;
        g_cond_broadcast(&loader->changed);
        g_mutex_unlock(&loader->lock);
        free_batch(batch);
    }
    return NULL;
}

static void end_sender(void *data)
{
    Sender *sender = data;
    g_thread_join(sender->thread);
    tv_mongo_free(sender->mongo);
    g_free(sender);
}

TvMongoLoader *tv_mongo_loader_new(const TvMongo *mongo, unsigned connections, GError **error)
{
    g_autoptr(TvMongoLoader) loader = g_new0(TvMongoLoader, 1);
    loader->database = mongo->name;
    loader->senders = g_ptr_array_new_with_free_func(end_sender);
    for (unsigned i = 0; i < connections; i++) {
        TvMongo *copy = tv_mongo_copy(mongo, error);
        if (copy == NULL)
            return NULL;
        Sender *sender = g_new(Sender, 1);
        *sender = (Sender){loader, copy};
        sender->thread = g_thread_new("insert", send_batches, sender);
        g_ptr_array_add(loader->senders, sender);
    }
    return g_steal_pointer(&loader);
}

void tv_mongo_loader_free(TvMongoLoader *loader)
{
    g_mutex_lock(&loader->lock);
    loader->closing = true;
    g_cond_broadcast(&loader->changed);
    g_mutex_unlock(&loader->lock);
    g_ptr_array_unref(loader->senders);
    g_queue_clear_full(&loader->waiting, free_batch);
    g_clear_error(&loader->error);
    g_free(loader);
}

/* The one copy: libmongoc sends a bulk operation's bytes from where they are. */
static bool copy_documents(mongoc_bulk_operation_t *bulk, const TvChunk *chunk, GError **error)
{
    g_autoptr(bson_t) options = BCON_NEW("validate", BCON_BOOL(false));
    g_autofree TvRankedDocument *sorted = tv_mongo_in_id_order(chunk);
    for (size_t i = 0; i < chunk->documents; i++) {
        bson_error_t cause = {.message = "a document is malformed"};
        bson_t document;
        if (!bson_init_static(&document, sorted[i].bytes, sorted[i].size) ||
            !mongoc_bulk_operation_insert_with_opts(bulk, &document, options, &cause))
            return tv_fail(error, TV_ERROR_SYSTEM, "could not send: %s", cause.message);
    }
    return true;
}

/* With the lock held. */
static bool wait_for_at_most(TvMongoLoader *loader, unsigned unfinished, GError **error)
{
    while (loader->error == NULL && loader->unfinished > unfinished)
        g_cond_wait(&loader->changed, &loader->lock);
    if (loader->error != NULL)
        g_propagate_error(error, g_error_copy(loader->error));
    return loader->error == NULL;
}

static bool enqueue(TvMongoLoader *loader, Batch *batch, GError **error)
{
    g_mutex_lock(&loader->lock);
    bool has_room = wait_for_at_most(loader, loader->senders->len, error);
    if (has_room) {
        g_queue_push_tail(&loader->waiting, batch);
        loader->unfinished++;
        g_cond_broadcast(&loader->changed);
    }
    g_mutex_unlock(&loader->lock);
    return has_room;
}

bool tv_mongo_loader_add(TvMongoLoader *loader, const char *collection, const char *shown,
                         const TvChunk *chunk, GError **error)
{
    Batch *batch = g_new(Batch, 1);
    *batch = (Batch){mongoc_bulk_operation_new(true), g_strdup(shown)};
    mongoc_bulk_operation_set_database(batch->bulk, loader->database);
    mongoc_bulk_operation_set_collection(batch->bulk, collection);
    if (copy_documents(batch->bulk, chunk, error) && enqueue(loader, batch, error))
        return true;
    free_batch(batch);
    return false;
}

bool tv_mongo_loader_wait(TvMongoLoader *loader, GError **error)
{
    g_mutex_lock(&loader->lock);
    bool done = wait_for_at_most(loader, 0, error);
    g_mutex_unlock(&loader->lock);
    return done;
}
