/* Keeps `_id` unique: checks a key that the source does not vouch for, and numbers equal rows
 * where there is no key. */
#pragma once

#include "nest/job.h"

/* Sets `job->ids`. It reads the roots once more if they have no key and are too many to remember.
 */
bool tv_root_ids_begin(TvJob *job, TvInputs *inputs, GError **error);
void tv_root_ids_free(TvRootIds *ids);

/* Each fails with TV_ERROR_RESTART if the key is unusable. */
bool tv_root_ids_check(const TvJob *job, const TvBatch *batch, unsigned worker, GError **error);
bool tv_root_ids_finish(const TvJob *job, GError **error);

/* Counts roots with no key that come before this slice's. */
void tv_root_ids_skip(const TvJob *job, const TvBatch *batch, unsigned worker);
/* Writes the made-up ids of the next roots, which must come in order, into their records. */
void tv_root_ids_assign(const TvJob *job, const TvHash128 *hashes, TvRecord *const *records,
                        size_t count);
