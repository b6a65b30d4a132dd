/* Hands out to the run's threads the chunks of something that can only be read in order. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "model/sink.h"

/* A chunk of this size is still in the core's cache when it is visited. */
enum { TV_FEED_BYTES = 512 << 10 };

/* Fills the empty `block` with the next whole documents; none means the end. It is called by one
 * thread at a time, and not again after the end or a failure. */
typedef bool (*TvChunkFiller)(void *source, TvBuffer *block, GError **error);

bool tv_chunk_feed(TvContext *context, TvChunkFiller fill, void *source, TvChunkVisitor visit,
                   void *data, GError **error);
