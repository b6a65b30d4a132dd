/* The resolver: what becomes of each operation. It is a pure function of the operations, the
 * imported values and the policy, and the order in which they were read does not count. */
#pragma once

#include "curate/journal.h"

typedef enum {
    TV_POLICY_TIMESTAMP,
    TV_POLICY_TIMESTAMP_DROP,
    TV_POLICY_REMOVE_ALL,
    TV_POLICY_VOTE,
    TV_POLICY_TRUST_USER,
    TV_POLICY_TRUST_SOURCE,
    TV_POLICY_REPUTATION,
    TV_POLICY_VALID,
    TV_POLICY_LOCAL,
} TvPolicyKind;

/* By TvPolicyKind; ends with NULL. */
extern const char *const tv_policies[];

typedef struct {
    TvPolicyKind kind;
    uint32_t user;              /* who asks */
    bool sees_own_pending;      /* the asker's open transaction counts as committed */
    const double *user_trust;   /* by user */
    const double *source_trust; /* by logged table */
} TvPolicy;

typedef enum {
    TV_STATUS_UNDECIDED, /* only while it is resolved */
    TV_STATUS_APPLIED,
    TV_STATUS_REDONE,    /* applied, with the value that its origin has come to hold */
    TV_STATUS_AGREED,    /* another had settled its target to the same value */
    TV_STATUS_SATISFIED, /* the source holds its value */
    TV_STATUS_LOST,
    TV_STATUS_STALE,
    TV_STATUS_SUSPENDED, /* with a stale one of its transaction */
    TV_STATUS_OBSOLETE,
    TV_STATUS_REPLACED,
    TV_STATUS_UNDONE,
    TV_STATUS_PENDING,
    TV_STATUS_ABORTED,
    TV_STATUS_COUNT,
} TvStatus;

typedef enum {
    TV_REASON_NONE,
    TV_REASON_TABLE_GONE,
    TV_REASON_KEY_CHANGED,
    TV_REASON_ROW_GONE,
    TV_REASON_KEY_REPEATS,
    TV_REASON_COLUMN_GONE,
    TV_REASON_TARGET_CHANGED,
    TV_REASON_ORIGIN_GONE,
    TV_REASON_ORIGIN_CHANGED,
    TV_REASON_SIBLING_STALE,
    TV_REASON_SIBLING_LOST,
    TV_REASON_ANTECEDENT_LOST,
    TV_REASON_NO_ROW,
    TV_REASON_ORIGIN_WRITTEN,
    TV_REASON_UNFIT,
    TV_REASON_TARGET_WRITTEN,
    TV_REASON_TARGET_PINNED,
    TV_REASON_CONFLICT,
    TV_REASON_REPLACED,
    TV_REASON_UNDONE,
} TvReason;

typedef struct {
    TvValue value;  /* what it writes, after any redo */
    uint32_t cause; /* the operation that `reason` speaks of, if any */
    uint32_t votes; /* set only where the log has conflicts */
    TvStatus status;
    TvReason reason;
} TvFate;

typedef enum {
    TV_ADVICE_RULES,
    TV_ADVICE_VOTES,
    TV_ADVICE_USER_TRUST,
    TV_ADVICE_SOURCE_TRUST,
    TV_ADVICE_LATEST,
} TvAdvice;

/* Operations of different people that disagree about one cell. */
typedef struct {
    uint32_t cell;
    uint32_t first; /* in `contenders` */
    uint32_t count;
    uint32_t recommended;
    TvAdvice advice; /* what set the recommended one apart */
    bool is_picked;  /* somebody preferred one of them */
} TvConflict;

typedef struct {
    TvFate *fates;     /* by operation */
    uint32_t *winners; /* by cell: the one operation that settled it */
    uint32_t operation_count;
    uint32_t cell_count;
    GArray *conflicts;  /* TvConflict */
    GArray *contenders; /* uint32_t */
    TvArena arena;
} TvOutcome;

/* Every cell must have been looked up. The result borrows the journal's values. */
TvOutcome *tv_resolve(const TvJournal *journal, const TvPolicy *policy);
void tv_outcome_free(TvOutcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvOutcome, tv_outcome_free)

static inline uint32_t tv_outcome_winner(const TvOutcome *outcome, uint32_t cell)
{
    return cell < outcome->cell_count ? outcome->winners[cell] : 0;
}

/* A cell's corrected value; for a row's existence, a boolean. */
static inline TvValue tv_outcome_value(const TvOutcome *outcome, const TvJournal *journal,
                                       uint32_t cell)
{
    uint32_t winner = tv_outcome_winner(outcome, cell);
    return winner != 0 ? outcome->fates[winner].value : tv_logged_cell(journal, cell)->imported;
}

static inline bool tv_outcome_has_row(const TvOutcome *outcome, const TvJournal *journal,
                                      uint32_t row)
{
    return tv_outcome_value(outcome, journal, tv_logged_row(journal, row)->existence).integer != 0;
}

static inline bool tv_status_holds(TvStatus status)
{
    return status >= TV_STATUS_APPLIED && status <= TV_STATUS_SATISFIED;
}
