/* The state of a load, backed by the warehouse's database. A kept store is read whole when it is
 * first used. Rows that are emitted are taken at once, so a feed streams through its tasks. */
#pragma once

#include "connect/database.h"
#include "warehouse/etl.h"

typedef struct TvStoredState TvStoredState;

/* The database is in a transaction, and belongs to the state until that is saved. `run` gives the
 * pipeline, the time and the counts. */
TvStoredState *tv_stored_state_new(TvDatabase *database, const TvEtlRun *run);
void tv_stored_state_free(TvStoredState *state);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvStoredState, tv_stored_state_free)

/* The run that a task is given, whose `state` is this one. */
TvEtlRun *tv_stored_state_run(TvStoredState *state, const TvEtlTask *task);
/* Finishes a task, and lets go of the stores that no later one uses, saving those that are kept. */
bool tv_stored_state_finish(TvStoredState *state, const TvEtlTask *task, GError **error);
/* Afterwards the tables hold all that was written, and the caller may use the database. */
bool tv_stored_state_flush(TvStoredState *state, GError **error);
