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

static bool take_chunk(Feed *feed, TvBuffer *block, TvChunk *chunk, GError **error)
{
    g_mutex_lock(&feed->lock);
    block->length = 0;
    bool filled = feed->ended || feed->fill(feed->source, block, error);
    if (!filled || block->length == 0)
        feed->ended = true;
    *chunk = (TvChunk){.bytes = block->data, .size = block->length, .offset = feed->offset};
    feed->offset += block->length;
    g_mutex_unlock(&feed->lock);
    return filled;
}

static bool visit_chunks(void *data, G_GNUC_UNUSED size_t task, unsigned worker, GError **error)
{
    Feed *feed = data;
    g_auto(TvBuffer) block = {0};
    TvChunk chunk;
    while (tv_context_check(feed->context, error) && take_chunk(feed, &block, &chunk, error)) {
        if (chunk.size == 0)
            return true;
        if (!feed->visit(feed->data, &chunk, worker, error))
            break;
    }
    feed->ended = true;
    return false;
}

bool tv_chunk_feed(TvContext *context, TvChunkFiller fill, void *source, TvChunkVisitor visit,
                   void *data, GError **error)
{
    Feed feed = {context, fill, source, visit, data};
    return tv_workers_run(context, context->threads, visit_chunks, &feed, error);
}
