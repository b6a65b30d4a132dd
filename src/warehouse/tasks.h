/* The tasks' functions, and the quarantine that they share. */
#pragma once

#include "warehouse/change.h"

bool tv_capture(TvEtlRun *run, const TvEtlStore *queue, TvBatch *rows, GError **error);
bool tv_capture_finish(TvEtlRun *run, const TvEtlTask *task, GError **error);
bool tv_screen(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes, GError **error);
bool tv_conciliate(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes, GError **error);
bool tv_conciliate_finish(TvEtlRun *run, const TvEtlTask *task, GError **error);
bool tv_load_dimension(TvEtlRun *run, const TvEtlStore *queue, TvBatch *entities, GError **error);
bool tv_resolve_keys(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes, GError **error);
bool tv_load_facts(TvEtlRun *run, const TvEtlStore *queue, TvBatch *changes, GError **error);

typedef struct {
    TvReason reason;
    const char *subject; /* a rule or a field; may be NULL */
    int field;           /* the one to correct; -1 for the key */
} TvRefusal;

/* Puts the change's row in quarantine, or keeps it there. It always returns false. */
bool tv_quarantine(TvEtlRun *run, const TvFeed *feed, const TvValue *change, TvRefusal refusal,
                   const char *format, ...) G_GNUC_PRINTF(5, 6);
/* Lets go of the feed's rows that this load did not quarantine again. */
bool tv_quarantine_release(TvEtlRun *run, const TvFeed *feed, GError **error);
bool tv_quarantine_is_discarded(TvEtlRun *run, const TvFeed *feed, TvValue hash);

/* Walks a store that does not change meanwhile, so that the visitor can have the state fetch ahead.
 * Each row of a batch starts with its key. The visitor may overwrite the batch. */
typedef bool (*TvRowsVisitor)(void *data, TvBatch *rows, GError **error);
bool tv_etl_walk_batches(TvEtlRun *run, const TvEtlStore *store, TvRowsVisitor visitor, void *data,
                         GError **error);

static inline TvValue *tv_etl_values(TvEtlRun *run, size_t count)
{
    return memset(tv_arena_alloc(&run->arena, count * sizeof(TvValue)), 0, count * sizeof(TvValue));
}

/* Moves a row that a task lets through up to the others, in the same batch. */
static inline void tv_batch_keep(TvBatch *kept, const TvValue *row)
{
    TvValue *to = tv_batch_row(kept, kept->rows++);
    if (to != row)
        memcpy(to, row, kept->width * sizeof(TvValue));
}
