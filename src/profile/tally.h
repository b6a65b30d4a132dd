/* Counts rows by key, in bounded memory. Keys are told apart by 96 bits of their hash. */
#pragma once

#include "base/spill.h"
#include "profile/measure.h"

/* `rows` is an estimate of how many will be added. */
TvSpill *tv_tally_new(TvContext *context, uint64_t rows);
void tv_tally_add_parent(TvSpill *tally, unsigned worker, const TvBuffer *key);
void tv_tally_add_child(TvSpill *tally, unsigned worker, const TvBuffer *key, uint64_t bytes);
/* Sets `orphans`, `used_parents`, `repeated_parents`, `most_rows` and `most_bytes`. */
bool tv_tally_finish(TvSpill *tally, TvContext *context, TvLinkMeasure *measure, GError **error);
