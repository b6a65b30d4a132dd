/* Splits a collection that does not fit in memory into shares on disk. A share is a run of roots
 * with every row that they reach, so it is written just as a whole collection is. */
#pragma once

#include "nest/job.h"

typedef struct TvDeal TvDeal;

TvDeal *tv_deal_new(TvJob *job, TvInputs *inputs, GError **error);
void tv_deal_free(TvDeal *deal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvDeal, tv_deal_free)

size_t tv_deal_shares(const TvDeal *deal);
/* Valid until the next call. */
TvInputs *tv_deal_share(TvDeal *deal, size_t share);
