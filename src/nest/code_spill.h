/* Key codes dealt into a spill by their hash. */
#pragma once

#include "base/spill.h"
#include "model/key_table.h"

/* Enough partitions that one of them fits in memory for any table within the stated limits. */
static inline TvSpill *tv_code_spill_new(TvContext *context, size_t memory)
{
    return tv_spill_new(context, CLAMP(context->memory >> 20, 4, 256), memory);
}

static inline void tv_code_spill_add(TvSpill *spill, unsigned worker, TvCode code)
{
    size_t partition = tv_hash_partition(tv_code_hash(code), spill->partitions);
    *(TvCode *)tv_buffer_extend(tv_spill_buffer(spill, worker, partition), sizeof code) = code;
}
