/* All that the page may ask of the library. Most requests are commands, with some of their options.
 * Requests may run on several threads at once. */
#pragma once

#include "run/api.h"

typedef struct TvWorkbench TvWorkbench;

/* Requests get the project and the limits of `call`, which must outlive the workbench. */
TvWorkbench *tv_workbench_new(const TvCall *call);
void tv_workbench_free(TvWorkbench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvWorkbench, tv_workbench_free)

typedef struct {
    TvWorkbench *bench;
    const struct TvRequestKind *kind;
    const json_t *body; /* "arguments", "options", a "draft" of the project, and the kind's own */
    TransvaseRun *run;  /* for the caller to execute, watch and cancel */
} TvRequest;

/* NULL where there is no such request, or where it does not take those arguments and options.
 * `body` must outlive it. */
TvRequest *tv_request_new(TvWorkbench *bench, const char *name, const json_t *body);
void tv_request_free(TvRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvRequest, tv_request_free)
