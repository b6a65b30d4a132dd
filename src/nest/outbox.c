#include "nest/outbox.h"

/* Called, and returns, with the lock held. */
static bool write_all(TvOutbox *outbox, unsigned worker, GError **error)
{
    bool written = true;
    outbox->writing = true;
    while (outbox->count > 0 && written) {
        g_mutex_unlock(&outbox->lock);
        written =
            outbox->sink->write(outbox->sink, &outbox->slots[outbox->first].chunk, worker, error);
        g_mutex_lock(&outbox->lock);
        outbox->failed = !written;
        outbox->first = (outbox->first + 1) % TV_OUTBOX_SLOTS;
        /* Waking a worker for every free slot would cost more than the wait. */
        if (--outbox->count == TV_OUTBOX_SLOTS / 2 || !written)
            g_cond_broadcast(&outbox->room);
    }
    outbox->writing = false;
    return written;
}

bool tv_outbox_send(TvOutbox *outbox, TvBuffer *bytes, TvChunk chunk, unsigned worker,
                    GError **error)
{
    /* An outsize document is not kept waiting, so that only one is in memory for each worker. */
    if (!outbox->sink->writes_in_series || chunk.size > outbox->sink->chunk_size)
        return outbox->sink->write(outbox->sink, &chunk, worker, error);
    g_mutex_lock(&outbox->lock);
    while (outbox->count == TV_OUTBOX_SLOTS && !outbox->failed)
        g_cond_wait(&outbox->room, &outbox->lock);
    bool sent = true;
    if (!outbox->failed) {
        TvOutboxSlot *slot = &outbox->slots[(outbox->first + outbox->count++) % TV_OUTBOX_SLOTS];
        TvBuffer spare = slot->bytes;
        *slot = (TvOutboxSlot){*bytes, chunk};
        *bytes = spare;
        sent = outbox->writing || write_all(outbox, worker, error);
    }
    g_mutex_unlock(&outbox->lock);
    return sent;
}

void tv_outbox_clear(TvOutbox *outbox)
{
    for (size_t i = 0; i < TV_OUTBOX_SLOTS; i++)
        tv_buffer_clear(&outbox->slots[i].bytes);
}
