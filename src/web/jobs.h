/* The page's requests while they run, so that it can watch and cancel them. Any thread may call. */
#pragma once

#include "run/workbench/workbench.h"

typedef struct TvJobs TvJobs;

TvJobs *tv_jobs_new(const TvCall *call);
void tv_jobs_free(TvJobs *jobs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvJobs, tv_jobs_free)

/* Runs a request of the workbench to its end, or answers "progress" or "cancel" for the one that
 * has the same "job" in its body. The caller frees the JSON text, which is NULL for a wrong
 * request. */
char *tv_jobs_answer(TvJobs *jobs, const char *name, const json_t *body);
/* Cancels every request, and any that comes later. */
void tv_jobs_stop(TvJobs *jobs);
