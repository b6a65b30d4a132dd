/* Splits a collection that does not fit in memory into shares on disk. A share is a run of roots
 * with every row that they reach, so it is written just as a whole collection is. */
#pragma once

#include "nest/job.h"

typedef struct TvDeal TvDeal;

TvDeal *tv_deal_new(TvJob *job, TvInputs *inputs, GError **error);
/* Keeps only the slice's rows, as the share TV_OWN_SHARE, and gives the digest of all. */
enum { TV_OWN_SHARE = 1 };
TvDeal *tv_deal_slice(TvJob *job, TvInputs *inputs, uint64_t *digest, GError **error);
void tv_deal_free(TvDeal *deal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvDeal, tv_deal_free)

size_t tv_deal_shares(const TvDeal *deal);
/* Valid until the next call. */
TvInputs *tv_deal_share(TvDeal *deal, size_t share);
