/* Counts the rows of a link's two sides by key, in bounded memory. */
#pragma once

#include "model/key_table.h"
#include "profile/measure.h"

#define TV_TALLY_PARENT UINT32_MAX

typedef struct TvTally TvTally;

/* The rows are estimates. */
TvTally *tv_tally_new(TvContext *context, uint64_t parents, uint64_t children, bool with_bytes);
void tv_tally_free(TvTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTally, tv_tally_free)

/* A row's `value` is TV_TALLY_PARENT, or else a child's bytes. */
bool tv_tally_add(TvTally *tally, unsigned worker, const TvCode *rows, size_t count,
                  GError **error);
/* Sets `orphans`, `used_parents`, `repeated_parents`, `most_rows` and `most_bytes`. */
bool tv_tally_finish(TvTally *tally, TvLinkMeasure *measure, GError **error);
