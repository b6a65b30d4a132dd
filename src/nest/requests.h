/* The keys that dealt rows ask of one child, each with bits that say who asked. */
#pragma once

#include "nest/job.h"

typedef struct TvRequests TvRequests;

/* `memory` is what it may hold while requests are added. */
TvRequests *tv_requests_new(const TvJob *job, const TvNode *child, size_t memory);
void tv_requests_free(TvRequests *requests);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvRequests, tv_requests_free)

/* For a batch of the parent's rows, from any worker. A row whose bits are 0 asks for nothing. */
bool tv_requests_add(TvRequests *requests, const TvBatch *batch, const uint32_t *bits,
                     unsigned worker, GError **error);

/* `bits`, which it may change, are those of all the requests for each row's key. The keys are in
 * the worker's `codes`. */
typedef bool (*TvAnswer)(void *data, const TvBatch *batch, uint32_t *bits, unsigned worker,
                         GError **error);
/* Ends the adding, and visits all the child's rows on the run's threads, in any order. */
bool tv_requests_answer(TvRequests *requests, TvScan *rows, TvAnswer answer, void *data,
                        GError **error);
