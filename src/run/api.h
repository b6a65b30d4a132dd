/* What the library's own callers can do with a run, beyond the public API. */
#pragma once

#include "run/command.h"
#include "transvase.h"

typedef TvReport *(*TvRunWork)(TvCall *call, void *data, GError **error);

/* Makes the run call `work` in place of its command, with the same progress, cancellation and
 * reporting of errors. */
void tv_run_divert(TransvaseRun *run, TvRunWork work, void *data);
