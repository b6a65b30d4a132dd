/* Commands that run on several ranks: in the launcher's job, or in one that we start. */
#pragma once

#include "cluster/ranks.h"
#include "run/command.h"

#define TV_RANKS_OPTION                                                                            \
    {                                                                                              \
        "ranks", "N", "how many MPI ranks (default: the launcher's)", 'n'                          \
    }
#define TV_HOSTFILE_OPTION                                                                         \
    {                                                                                              \
        "hostfile", "FILE", "the machines to start ranks on, for mpirun"                           \
    }

/* Only rank 0's report counts. */
typedef TvReport *(*TvRankWork)(const TvCall *call, TvRanks *ranks, GError **error);

/* Whether the call has -n, or a launcher started it. */
bool tv_parallel_is_asked(const TvCall *call);
TvReport *tv_parallel_run(const TvCall *call, TvRankWork work, GError **error);

/* For a rank that we started: the words of the call, which stay off command lines. Otherwise NULL.
 * The caller frees them. */
GStrv tv_parallel_words(const char *const *words);
/* What such a rank prints, for the process that started it. The caller frees it. */
char *tv_parallel_wrap(const TvReport *report, const GError *failure);
