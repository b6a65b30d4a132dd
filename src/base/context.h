/* What one run shares: its limits, its notes, its progress and its cancellation.
 * Every function here may be called from any thread. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>
#include <stdint.h>

typedef struct {
    unsigned threads;
    size_t memory;         /* what the engines may hold before they spill to disk */
    atomic_bool cancelled; /* may be set from a signal handler */
    GMutex lock;           /* guards the members below */
    GPtrArray *notes;      /* char *, in the order given */
    char *step;
    uint64_t step_total;
    int64_t step_started;
    _Atomic uint64_t step_done;
} TvContext;

typedef struct {
    char step[128]; /* empty before the first step */
    uint64_t done;
    uint64_t total; /* an estimate; 0 is unknown */
    double seconds;
} TvProgress;

/* 0 gives the default: every core; half the memory of the machine or its cgroup. */
TvContext *tv_context_new(unsigned threads, size_t memory);
void tv_context_free(TvContext *context);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvContext, tv_context_free)

/* Fails once the run is cancelled. Long loops call it once a batch. */
bool tv_context_check(TvContext *context, GError **error);
/* Something that the user should know, for the report. A repeated note is kept once. */
void tv_context_note(TvContext *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

void tv_progress_begin(TvContext *context, uint64_t total_rows, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void tv_progress_add(TvContext *context, uint64_t rows);
/* Whoever shows progress polls this. */
TvProgress tv_progress_read(TvContext *context);
