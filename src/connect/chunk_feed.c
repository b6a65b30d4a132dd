#include "connect/chunk_feed.h"

#include "base/workers.h"

typedef struct {
    TvContext *context;
    TvChunkFiller fill;
    void *source;
    TvChunkVisitor visit;
    void *data;
    GMutex lock;
    uint64_t offset;
    atomic_bool ended;
} Feed;

/* An outsize chunk is visited with the lock held, so that only one is in memory at a time. */
static bool visit_chunk(Feed *feed, TvBuffer *block, unsigned worker, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&feed->lock);
    bool filled = feed->ended || feed->fill(feed->source, block, error);
    if (!filled || block->length == 0) {
        feed->ended = true;
        return filled;
    }
    TvChunk chunk = {.bytes = block->data, .size = block->length, .offset = feed->offset};
    feed->offset += chunk.size;
    if (chunk.size <= TV_OUTSIZE_BYTES)
        g_clear_pointer(&locker, g_mutex_locker_free);
    bool visited = feed->visit(feed->data, &chunk, worker, error);
    tv_buffer_release(block);
    return visited;
}

static bool visit_chunks(void *data, G_GNUC_UNUSED size_t task, unsigned worker, GError **error)
{
    Feed *feed = data;
    g_auto(TvBuffer) block = {0};
    bool visited = true;
    while (visited && !feed->ended)
        visited =
            tv_context_check(feed->context, error) && visit_chunk(feed, &block, worker, error);
    feed->ended = true;
    return visited;
}

bool tv_chunk_feed(TvContext *context, TvChunkFiller fill, void *source, TvChunkVisitor visit,
                   void *data, GError **error)
{
    Feed feed = {context, fill, source, visit, data};
    return tv_workers_run(context, context->threads, visit_chunks, &feed, error);
}
