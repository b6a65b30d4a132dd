/* Numbered tasks on the run's threads. */
#pragma once

#include "base/context.h"

/* `worker` is below `context->threads`, and no two tasks run on one worker at once. */
typedef bool (*TvTask)(void *data, size_t task, unsigned worker, GError **error);

/* Runs tasks 0 to `count` - 1, starting them in order, and waits for them. After a failure no
 * more start, and the error is that of the lowest task that failed. */
bool tv_workers_run(TvContext *context, size_t count, TvTask task, void *data, GError **error);

/* Lets tasks do one step in task order. `{0}` is ready for task 0; nothing needs freeing. */
typedef struct {
    GMutex lock;
    GCond changed;
    size_t current;
    bool abandoned;
} TvTurns;

/* Waits until every earlier task has passed its turn. False means that one has failed: return
 * true from the task with nothing done, and that task's error is the one reported. */
bool tv_turns_wait(TvTurns *turns, size_t task);
/* Every task must wait and then pass, or else abandon. */
void tv_turns_pass(TvTurns *turns);
void tv_turns_abandon(TvTurns *turns);
