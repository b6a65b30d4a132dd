/* One command's new operations. They join the journal at once, so each sees those before it, and
 * reach the log together or not at all. Their cells must have been looked up. */
#pragma once

#include "curate/corrections.h"

typedef struct {
    TvCorrections *corrections;
    int64_t at;
    bool is_atomic;       /* all its actions are one transaction */
    uint32_t first;       /* the number of its first operation */
    uint64_t enclosing;   /* the long transaction that it joins, or 0 */
    uint64_t transaction; /* of the action under way, or 0 */
    GArray *latest;  /* uint32_t by cell: the newest operation that is there to be overridden */
    GArray *readers; /* uint32_t by row: the newest copy from it */
    GArray *earlier; /* by operation: the next in each of those lists */
    GArray *seen;    /* uint64_t: what the next operation overrides */
} TvDraft;

/* The corrections must be refreshed. No more of their log is read. */
TvDraft *tv_draft_new(TvCorrections *corrections, int64_t at, bool is_atomic);
void tv_draft_free(TvDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvDraft, tv_draft_free)

/* The `begin` of the user's open transaction, or 0. */
uint32_t tv_draft_open_transaction(const TvCorrections *corrections);
/* A cell's value, with the draft's own writes. */
TvValue tv_draft_value(const TvDraft *draft, uint32_t cell);

/* Each is one action. Values are made to fit their columns. */
bool tv_draft_edit(TvDraft *draft, uint32_t cell, TvValue value, GError **error);
bool tv_draft_copy(TvDraft *draft, uint32_t cell, uint32_t origin, GError **error);
/* `values` has one for each of the table's columns, and the journal a cell for each. */
bool tv_draft_insert(TvDraft *draft, uint32_t row, const TvValue *values, GError **error);
void tv_draft_remove(TvDraft *draft, uint32_t row);
/* Writes what `old` meant to again, over the values of today. */
bool tv_draft_renew(TvDraft *draft, uint32_t old, GError **error);
/* An operation that writes no cell. `subject` is what it undoes, prefers, commits or aborts. */
void tv_draft_mark(TvDraft *draft, TvOperationKind kind, uint32_t subject);

/* Appends the operations, if there are any, and refreshes the corrections. */
bool tv_draft_log(TvDraft *draft, GError **error);
