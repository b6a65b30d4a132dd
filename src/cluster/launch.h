/* Starting a job with mpirun. */
#pragma once

#include "base/context.h"

typedef struct {
    unsigned ranks;
    const char *hostfile;         /* NULL for this machine */
    const char *argument;         /* the program's only one */
    const char *const *settings;  /* "NAME=value", which reach the ranks on no command line */
    const char *const *forwarded; /* names of this process's variables, for other machines */
} TvLaunch;

/* Runs this program on every rank, and returns what they printed. The caller frees it. */
char *tv_launch(const TvLaunch *launch, TvContext *context, GError **error);
