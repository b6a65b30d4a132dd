/* Passes finished chunks to the sink. A file takes one write at a time, and a thread that waits
 * for it spins in the kernel; so where the sink is like that, a worker that finds another writing
 * leaves its chunk for that one, and goes back to work. */
#pragma once

#include "model/sink.h"

enum { TV_OUTBOX_SLOTS = 8 };

typedef struct {
    TvBuffer bytes;
    TvChunk chunk;
} TvOutboxSlot;

/* `{.sink = sink}` is ready. It is empty whenever no call is in progress, unless one failed. */
typedef struct {
    TvSink *sink;
    GMutex lock;
    GCond room;
    TvOutboxSlot slots[TV_OUTBOX_SLOTS];
    size_t first;
    size_t count;
    bool writing;
    bool failed;
} TvOutbox;

/* `bytes` holds the chunk, and may be exchanged for another buffer. A failed write is reported
 * to the caller that made it; later chunks are then dropped. */
bool tv_outbox_send(TvOutbox *outbox, TvBuffer *bytes, TvChunk chunk, unsigned worker,
                    GError **error);
void tv_outbox_clear(TvOutbox *outbox);
