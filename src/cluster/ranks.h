/* The processes of one job, and the few things that they do together. One thread at a time.
 *
 * Every rank makes the same calls in the same order. A rank that fails just returns, up to a call
 * of `tv_ranks_agree`; whatever call the others are in then fails with its error, as does every
 * later one. A job of one rank never loads MPI. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

enum { TV_MOST_RANKS = 100000 };

typedef struct {
    unsigned rank;
    unsigned count;
    unsigned on_host; /* the ranks that share this machine, this one included */
    bool uses_mpi;
    GError *failure;
    double idle_cpu_seconds; /* spent waiting for the others */
    TvContext *context;
} TvRanks;

/* Whether mpirun or srun started this process. */
bool tv_ranks_are_launched(void);
/* Fails in a build without MPI. */
bool tv_ranks_require_mpi(GError **error);
/* Joins the launcher's job, once in a process; or, with `alone`, makes a job of one. */
TvRanks *tv_ranks_join(bool alone, TvContext *context, GError **error);
void tv_ranks_free(TvRanks *ranks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvRanks, tv_ranks_free)

/* Bytes for each rank, or from each, end to end. */
typedef struct {
    TvBuffer bytes;
    int *sizes;
} TvParcels;

TvParcels tv_parcels_new(const TvRanks *ranks);
void tv_parcels_clear(TvParcels *parcels);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvParcels, tv_parcels_clear)

/* One round of an exchange, which ends in a barrier. `more` becomes true if it is on any rank. */
bool tv_ranks_swap(TvRanks *ranks, const TvParcels *out, TvParcels *in, bool *more, GError **error);
/* Replaces `bytes` with those of all the ranks, in their order. */
bool tv_ranks_pool(TvRanks *ranks, TvBuffer *bytes, GError **error);
/* Replaces `text`, which may be NULL, with rank 0's. */
bool tv_ranks_share(TvRanks *ranks, char **text, GError **error);
/* Replaces each number with the largest that any rank has. */
bool tv_ranks_most(TvRanks *ranks, double *numbers, size_t count, GError **error);
/* A barrier. Without `succeeded`, `error` is set, and it becomes the job's. */
bool tv_ranks_agree(TvRanks *ranks, bool succeeded, GError **error);

/* This process's CPU time, less what it spent waiting for other ranks. */
double tv_ranks_busy_seconds(const TvRanks *ranks);
