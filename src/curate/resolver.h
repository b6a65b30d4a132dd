/* What the resolver's stages share. A transaction has the number of its first operation. */
#pragma once

#include "curate/resolve.h"

typedef struct {
    uint32_t transaction;
    uint32_t next; /* in the transaction */
    /* The operation whose value a copy reads, and the lists that lead back from it. */
    uint32_t antecedent;
    uint32_t first_reader;
    uint32_t next_reader;
    uint32_t freezer; /* what made a copy a constant, which no longer follows its origin */
    bool is_contested;
    bool is_outvoted;
    /* Of the transaction that starts here: */
    bool stands;    /* against whatever clashes with it, where conflicts are removed */
    uint32_t first; /* that was not replaced or withdrawn */
    uint32_t pick;  /* the latest operation that prefers it */
} TvLinks;

typedef struct {
    const TvJournal *journal;
    const TvPolicy *policy;
    TvOutcome *outcome;
    TvFate *fates;
    TvLinks *links;
    uint32_t count; /* of operations, with the unused 0 */
    GArray *stack;  /* uint32_t; empty between stages */
    /* Newest first, and ending with 0: each comes before all that its author saw. Unlike that of
     * the numbers, this order is the same in every copy of the log. */
    uint32_t *order;
} TvResolver;

/* The stages, in order. */
/* Withdraws and replaces operations, and gives each copy the antecedent and value of its redo. */
void tv_resolver_redo(TvResolver *resolver);
/* Judges the rest against the imported values. */
void tv_resolver_validate(TvResolver *resolver);
/* Lists the conflicts, and under `remove_all` and `local` also decides them. */
void tv_resolver_find_conflicts(TvResolver *resolver);
/* Counts the votes, and recommends an operation for each conflict. */
void tv_resolver_advise(TvResolver *resolver);
/* The undecided transactions (uint32_t), best first. */
GArray *tv_resolver_rank(const TvResolver *resolver);
void tv_resolver_contest(TvResolver *resolver, const GArray *ranked);

/* Gives `status` and `reason` to the undecided operations of the transaction of `cause`, and pushes
 * each of them on the stack. */
void tv_resolver_drop_siblings(TvResolver *resolver, uint32_t cause, TvStatus status,
                               TvReason reason);

static inline bool tv_is_undecided(const TvResolver *resolver, uint32_t operation)
{
    return resolver->fates[operation].status == TV_STATUS_UNDECIDED;
}

static inline void tv_decide(TvResolver *resolver, uint32_t operation, TvStatus status,
                             TvReason reason, uint32_t cause)
{
    TvFate *fate = &resolver->fates[operation];
    *fate = (TvFate){fate->value, cause, fate->votes, status, reason};
}

/* The cell that an operation still follows, or 0. */
static inline uint32_t tv_followed_cell(const TvResolver *resolver, uint32_t operation)
{
    return resolver->links[operation].freezer != 0
               ? 0
               : tv_operation(resolver->journal, operation)->origin;
}

static inline TvLinks *tv_transaction_of(const TvResolver *resolver, uint32_t operation)
{
    return &resolver->links[resolver->links[operation].transaction];
}

static inline void tv_push(GArray *stack, uint32_t number)
{
    g_array_append_val(stack, number);
}

/* 0 from an empty stack. */
static inline uint32_t tv_pop(GArray *stack)
{
    if (stack->len == 0)
        return 0;
    uint32_t top = g_array_index(stack, uint32_t, stack->len - 1);
    g_array_set_size(stack, stack->len - 1);
    return top;
}

static inline TvCode tv_code_of_pair(uint32_t left, uint32_t right)
{
    return tv_code_of_integer((int64_t)((uint64_t)left << 32 | right));
}
