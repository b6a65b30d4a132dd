/* Passes finished chunks to the sink. A file takes one write at a time, and a thread that waits
 * for it spins in the kernel; so where the sink is like that, a worker that finds another writing
 * keeps its chunk and goes back to work. Each writes its own, which are in its core's cache. */
#pragma once

#include "model/sink.h"

enum { TV_OUTBOX_SLOTS = 8 };

/* One worker's. `{0}` is empty. */
typedef struct {
    TvBuffer buffers[TV_OUTBOX_SLOTS];
    TvChunk chunks[TV_OUTBOX_SLOTS];
    size_t count;
} TvOutbox;

/* Where the next chunk is put together. */
static inline TvBuffer *tv_outbox_buffer(TvOutbox *outbox)
{
    return &outbox->buffers[outbox->count];
}

/* `writing` is shared by all the workers. */
bool tv_outbox_send(TvOutbox *outbox, TvChunk chunk, TvSink *sink, GMutex *writing, unsigned worker,
                    GError **error);
/* Writes what is left, once the workers have ended. */
bool tv_outbox_flush(TvOutbox *outbox, TvSink *sink, unsigned worker, GError **error);
void tv_outbox_clear(TvOutbox *outbox);
