#include "nest/outbox.h"

bool tv_outbox_flush(TvOutbox *outbox, TvSink *sink, unsigned worker, GError **error)
{
    size_t count = outbox->count;
    outbox->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!sink->write(sink, &outbox->chunks[i], worker, error))
            return false;
        tv_buffer_release(&outbox->buffers[i]);
    }
    return true;
}

bool tv_outbox_send(TvOutbox *outbox, TvChunk chunk, TvSink *sink, GMutex *writing, unsigned worker,
                    GError **error)
{
    outbox->chunks[outbox->count++] = chunk;
    if (!sink->writes_in_series)
        return tv_outbox_flush(outbox, sink, worker, error);
    bool locked = g_mutex_trylock(writing);
    /* An outsize document is not kept waiting, so that a worker holds only one. */
    if (!locked && outbox->count < TV_OUTBOX_SLOTS && chunk.size <= sink->chunk_size)
        return true;
    if (!locked)
        g_mutex_lock(writing);
    size_t last = outbox->count - 1;
    bool written = tv_outbox_flush(outbox, sink, worker, error);
    g_mutex_unlock(writing);
    if (last > 0 && chunk.size > sink->chunk_size)
        tv_buffer_clear(&outbox->buffers[last]);
    return written;
}

void tv_outbox_clear(TvOutbox *outbox)
{
    for (size_t i = 0; i < TV_OUTBOX_SLOTS; i++)
        tv_buffer_clear(&outbox->buffers[i]);
}
