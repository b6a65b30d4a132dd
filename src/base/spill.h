/* The spilling partitioner: records are dealt into partitions by several workers at once, and
 * read back a partition at a time. Full blocks go to one nameless file in $TMPDIR, so a crash
 * leaves nothing behind. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

typedef struct TvSpillFile TvSpillFile;

typedef struct {
    size_t partitions;
    size_t block_size;
    TvBuffer *open_blocks; /* a row of partitions for each worker */
    TvSpillFile *file;
} TvSpill;

/* Holds about `memory` bytes at most; what fits in that never reaches the disk. */
TvSpill *tv_spill_new(TvContext *context, size_t partitions, size_t memory);
void tv_spill_free(TvSpill *spill);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSpill, tv_spill_free)

void tv_spill_flush(TvSpill *spill, size_t partition, TvBuffer *block);

/* The buffer to which `worker` appends one whole record. Records carry their own lengths.
 * A failed write is reported by `tv_spill_check`, which writers call once a batch. */
static inline TvBuffer *tv_spill_buffer(TvSpill *spill, unsigned worker, size_t partition)
{
    TvBuffer *block = &spill->open_blocks[worker * spill->partitions + partition];
    if (G_UNLIKELY(block->length >= spill->block_size))
        tv_spill_flush(spill, partition, block);
    return block;
}

bool tv_spill_check(TvSpill *spill, GError **error);
/* Ends the writing. If anything went to disk the rest follows, and the memory is released.
 * Calling it again changes nothing. */
bool tv_spill_finish(TvSpill *spill, GError **error);

/* After `tv_spill_finish`, from any thread. A block holds whole records, and one worker's
 * records keep their order. A read appends to `out`. */
uint64_t tv_spill_size(const TvSpill *spill, size_t partition);
size_t tv_spill_blocks(const TvSpill *spill, size_t partition);
bool tv_spill_read_block(const TvSpill *spill, size_t partition, size_t block, TvBuffer *out,
                         GError **error);
