#include "curate/resolver.h"

const char *const tv_policies[] = {
    "timestamp",    "timestamp_drop", "remove_all", "vote",  "trust_user",
    "trust_source", "reputation",     "valid",      "local", NULL};

void tv_resolver_drop_siblings(TvResolver *resolver, uint32_t cause, TvStatus status,
                               TvReason reason)
{
    for (uint32_t i = tv_transaction_of(resolver, cause)->first; i; i = resolver->links[i].next) {
        if (!tv_is_undecided(resolver, i))
            continue;
        tv_decide(resolver, i, status, reason, cause);
        tv_push(resolver->stack, i);
    }
}

TvOutcome *tv_resolve(const TvJournal *journal, const TvPolicy *policy)
{
    uint32_t count = journal->operations->len;
    TvOutcome *outcome = g_new(TvOutcome, 1);
    *outcome = (TvOutcome){
        .fates = tv_pages_new(count * sizeof(TvFate)),
        .winners = g_new0(uint32_t, journal->cells->len),
        .operation_count = count,
        .cell_count = journal->cells->len,
        .conflicts = g_array_new(FALSE, FALSE, sizeof(TvConflict)),
        .contenders = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    TvLinks *links = tv_pages_new(count * sizeof *links);
    g_autofree uint32_t *order = g_new0(uint32_t, count);
    TvResolver resolver = {journal, policy, outcome, outcome->fates, links, count, stack, order};
    tv_resolver_redo(&resolver);
    tv_resolver_validate(&resolver);
    tv_resolver_find_conflicts(&resolver);
    if (outcome->conflicts->len > 0)
        tv_resolver_advise(&resolver);
    g_autoptr(GArray) ranked = tv_resolver_rank(&resolver);
    tv_resolver_contest(&resolver, ranked);
    tv_pages_free(links, count * sizeof *links);
    return outcome;
}

void tv_outcome_free(TvOutcome *outcome)
{
    tv_pages_free(outcome->fates, outcome->operation_count * sizeof(TvFate));
    g_free(outcome->winners);
    g_array_unref(outcome->conflicts);
    g_array_unref(outcome->contenders);
    tv_arena_clear(&outcome->arena);
    g_free(outcome);
}
