/* Why a schema is as it is, told from the pipelines that its statements would run. */
#pragma once

#include "design/scorecard.h"

typedef struct TvReasons TvReasons;

/* `card` must outlive it. */
TvReasons *tv_reasons_new(const TvScorecard *card);
void tv_reasons_free(TvReasons *reasons);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvReasons, tv_reasons_free)

/* "the start of q1, q4". The caller frees it. */
char *tv_reasons_for_spot(const TvReasons *reasons, const TvSpot *spot);
/* A line for each join that is still looked up, with why it is not embedded. `spare` is the bytes
 * left in the budget. The caller frees them. */
GStrv tv_reasons_for_lookups(const TvReasons *reasons, double spare);
