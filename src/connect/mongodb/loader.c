#include "connect/mongodb/loader.h"

#include "base/buffer.h"
#include "connect/mongodb/id_order.h"

enum { BATCH_BYTES = 1 << 20 };

/* Documents that wait to be sorted together. */
typedef struct {
    TvBuffer bytes;
    size_t documents;
} Window;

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
    size_t window_size;
    GPtrArray *senders; /* Sender * */
    GMutex lock;        /* guards the members below */
    GCond changed;
    Window window;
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

TvMongoLoader *tv_mongo_loader_new(const TvMongo *mongo, unsigned connections, size_t window_size,
                                   GError **error)
{
    g_autoptr(TvMongoLoader) loader = g_new0(TvMongoLoader, 1);
    loader->database = mongo->name;
    loader->window_size = window_size;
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
    tv_buffer_clear(&loader->window.bytes);
    g_clear_error(&loader->error);
    g_free(loader);
}

/* Takes documents from `*next` on, until the batch is full. */
static bool fill_batch(const Batch *batch, const TvRankedDocument **next,
                       const TvRankedDocument *end, GError **error)
{
    g_autoptr(bson_t) options = BCON_NEW("validate", BCON_BOOL(false));
    bson_error_t cause = {.message = "a document is malformed"};
    for (size_t size = 0; *next < end && size < BATCH_BYTES; size += (*next)++->size) {
        bson_t document;
        if (!bson_init_static(&document, (*next)->bytes, (*next)->size) ||
            !mongoc_bulk_operation_insert_with_opts(batch->bulk, &document, options, &cause))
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

/* Sends the window's documents if they take at least `least` bytes. */
static bool send_window(TvMongoLoader *loader, const char *collection, const char *shown,
                        size_t least, GError **error)
{
    g_auto(TvBuffer) bytes = {0};
    size_t count = 0;
    g_mutex_lock(&loader->lock);
    if (loader->window.bytes.length >= least) {
        bytes = loader->window.bytes;
        count = loader->window.documents;
        loader->window = (Window){0};
    }
    g_mutex_unlock(&loader->lock);
    if (count == 0)
        return true;
    g_autofree TvRankedDocument *sorted = tv_mongo_in_id_order(bytes.data, count);
    for (const TvRankedDocument *next = sorted; next < sorted + count;) {
        Batch *batch = g_new(Batch, 1);
        *batch = (Batch){mongoc_bulk_operation_new(true), g_strdup(shown)};
        mongoc_bulk_operation_set_database(batch->bulk, loader->database);
        mongoc_bulk_operation_set_collection(batch->bulk, collection);
        if (!fill_batch(batch, &next, sorted + count, error) || !enqueue(loader, batch, error)) {
            free_batch(batch);
            return false;
        }
    }
    return true;
}

bool tv_mongo_loader_add(TvMongoLoader *loader, const char *collection, const char *shown,
                         const TvChunk *chunk, GError **error)
{
    g_mutex_lock(&loader->lock);
    tv_buffer_append(&loader->window.bytes, chunk->bytes, chunk->size);
    loader->window.documents += chunk->documents;
    g_mutex_unlock(&loader->lock);
    return send_window(loader, collection, shown, loader->window_size, error);
}

bool tv_mongo_loader_end(TvMongoLoader *loader, const char *collection, const char *shown,
                         GError **error)
{
    return send_window(loader, collection, shown, 0, error);
}

bool tv_mongo_loader_wait(TvMongoLoader *loader, GError **error)
{
    g_mutex_lock(&loader->lock);
    bool done = wait_for_at_most(loader, 0, error);
    g_mutex_unlock(&loader->lock);
    return done;
}
