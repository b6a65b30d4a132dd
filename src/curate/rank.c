/* Scores: the votes, the recommendations, and the order in which transactions are tried. */
#include "curate/resolver.h"
#include "curate/spelling.h"

#include <stdlib.h>

typedef struct {
    int64_t picked_at;
    double score;
    int64_t at;
    int64_t sequence;
    uint64_t id;
    const char *user;
    uint32_t transaction;
} Rank;

#define MORE_FIRST(left, right) ((left) < (right) ? 1 : -1)

/* A person's last word counts, even where it lost or another person replaced it. */
static bool is_vote(const TvResolver *resolver, uint32_t number)
{
    const TvJournal *journal = resolver->journal;
    const TvFate *fate = &resolver->fates[number];
    if (fate->status == TV_STATUS_REPLACED)
        return tv_operation(journal, fate->cause)->user != tv_operation(journal, number)->user;
    return fate->status == TV_STATUS_UNDECIDED || fate->status == TV_STATUS_LOST;
}

/* A value for one column of the matched row. */
static TvCode choice_of(const TvResolver *resolver, uint32_t number, TvBuffer *scratch)
{
    uint32_t target = tv_operation(resolver->journal, number)->target;
    uint32_t topic[] = {tv_row_of_cell(resolver->journal, target)->topic,
                        tv_column_of_cell(resolver->journal, target)->topic};
    scratch->length = 0;
    tv_buffer_append(scratch, topic, sizeof topic);
    tv_spell_key(scratch, &resolver->fates[number].value, 1);
    return tv_code_of_bytes(scratch->data, scratch->length);
}

/* The votes gather on the first operation that made each choice. */
static void count_votes(TvResolver *resolver)
{
    g_autofree uint32_t *firsts = g_new0(uint32_t, resolver->count);
    g_auto(TvKeyTable) choices = {0};
    g_auto(TvKeyTable) voters = {0};
    g_auto(TvBuffer) scratch = {0};
    tv_key_table_reserve(&choices, resolver->count);
    tv_key_table_reserve(&voters, resolver->count);
    for (uint32_t i = 1; i < resolver->count; i++) {
        if (!is_vote(resolver, i))
            continue;
        TvCode choice = choice_of(resolver, i, &scratch);
        uint32_t *first = tv_key_table_put(&choices, choice, tv_code_hash(choice));
        firsts[i] = *first = *first != 0 ? *first : i;
        TvCode voter = tv_code_of_pair(*first, tv_operation(resolver->journal, i)->user);
        uint32_t *has_voted = tv_key_table_put(&voters, voter, tv_code_hash(voter));
        resolver->fates[*first].votes += *has_voted == 0;
        *has_voted = 1;
    }
    for (uint32_t i = 1; i < resolver->count; i++)
        resolver->fates[i].votes = resolver->fates[firsts[i]].votes;
}

static double merit(const TvResolver *resolver, uint32_t number, TvAdvice measure)
{
    const TvOperation *operation = tv_operation(resolver->journal, number);
    switch (measure) {
    case TV_ADVICE_RULES:
        return !operation->breaks_rules;
    case TV_ADVICE_VOTES:
        return resolver->fates[number].votes;
    case TV_ADVICE_USER_TRUST:
        return resolver->policy->user_trust[operation->user];
    default:
        return resolver->policy
            ->source_trust[tv_row_of_cell(resolver->journal, operation->origin)->table];
    }
}

/* Compares by the measures from `*measure` to `last`, and then by time. Leaves in `measure` the one
 * that decided. */
static bool is_better(const TvResolver *resolver, uint32_t one, uint32_t other, TvAdvice *measure,
                      TvAdvice last)
{
    for (; *measure <= last; (*measure)++)
        if (merit(resolver, one, *measure) != merit(resolver, other, *measure))
            return merit(resolver, one, *measure) > merit(resolver, other, *measure);
    *measure = TV_ADVICE_LATEST;
    return tv_operation_compare(tv_operation(resolver->journal, one),
                                tv_operation(resolver->journal, other)) > 0;
}

static uint32_t find_best(const TvResolver *resolver, const uint32_t *contenders, uint32_t count,
                          TvAdvice first, TvAdvice last)
{
    uint32_t best = contenders[0];
    for (uint32_t i = 1; i < count; i++)
        if (is_better(resolver, contenders[i], best, &(TvAdvice){first}, last))
            best = contenders[i];
    return best;
}

static void advise(TvResolver *resolver, TvConflict *conflict)
{
    const uint32_t *contenders =
        &g_array_index(resolver->outcome->contenders, uint32_t, conflict->first);
    const TvFate *fates = resolver->fates;
    uint32_t elected =
        find_best(resolver, contenders, conflict->count, TV_ADVICE_VOTES, TV_ADVICE_VOTES);
    uint32_t best = conflict->recommended =
        find_best(resolver, contenders, conflict->count, TV_ADVICE_RULES, TV_ADVICE_SOURCE_TRUST);
    for (const uint32_t *other = contenders; other < contenders + conflict->count; other++) {
        TvAdvice measure = TV_ADVICE_RULES;
        if (!tv_values_agree(&fates[*other].value, &fates[elected].value))
            resolver->links[*other].is_outvoted = true;
        if (!tv_values_agree(&fates[*other].value, &fates[best].value) &&
            is_better(resolver, best, *other, &measure, TV_ADVICE_SOURCE_TRUST))
            conflict->advice = MAX(conflict->advice, measure);
    }
}

void tv_resolver_advise(TvResolver *resolver)
{
    count_votes(resolver);
    for (guint i = 0; i < resolver->outcome->conflicts->len; i++)
        advise(resolver, &g_array_index(resolver->outcome->conflicts, TvConflict, i));
}

static double score_operation(const TvResolver *resolver, uint32_t number)
{
    switch (resolver->policy->kind) {
    case TV_POLICY_VOTE:
        return merit(resolver, number, TV_ADVICE_VOTES);
    case TV_POLICY_TRUST_USER:
        return merit(resolver, number, TV_ADVICE_USER_TRUST);
    case TV_POLICY_TRUST_SOURCE:
        return merit(resolver, number, TV_ADVICE_SOURCE_TRUST);
    case TV_POLICY_VALID:
        return merit(resolver, number, TV_ADVICE_RULES);
    default:
        return tv_transaction_of(resolver, number)->stands;
    }
}

/* A transaction is as good as its weakest operation, and as late as its last. False if it has
 * none left. */
static bool rank_transaction(const TvResolver *resolver, uint32_t transaction, Rank *rank)
{
    const TvJournal *journal = resolver->journal;
    const TvLinks *links = resolver->links;
    const TvOperation *last = NULL;
    double score = G_MAXDOUBLE;
    for (uint32_t i = links[transaction].first; i != 0; i = links[i].next) {
        if (!tv_is_undecided(resolver, i))
            continue;
        score = MIN(score, score_operation(resolver, i));
        if (last == NULL || tv_operation_compare(last, tv_operation(journal, i)) < 0)
            last = tv_operation(journal, i);
    }
    if (last == NULL)
        return false;
    uint32_t pick = links[transaction].pick;
    *rank = (Rank){pick != 0 ? tv_operation(journal, pick)->at : G_MININT64,
                   score,
                   last->at,
                   last->sequence,
                   last->id,
                   journal->users->pdata[last->user],
                   transaction};
    return true;
}

static int best_first(const void *left_rank, const void *right_rank)
{
    const Rank *left = left_rank;
    const Rank *right = right_rank;
    if (left->picked_at != right->picked_at)
        return MORE_FIRST(left->picked_at, right->picked_at);
    if (left->score != right->score)
        return MORE_FIRST(left->score, right->score);
    if (left->at != right->at)
        return MORE_FIRST(left->at, right->at);
    if (left->user != right->user)
        return strcmp(left->user, right->user);
    if (left->sequence != right->sequence)
        return MORE_FIRST(left->sequence, right->sequence);
    return MORE_FIRST(left->id, right->id);
}

static int earliest_first(const void *left, const void *right)
{
    int64_t left_at = ((const Rank *)left)->at;
    int64_t right_at = ((const Rank *)right)->at;
    return (left_at > right_at) - (left_at < right_at);
}

/* Each score becomes its author's share of wins among strictly earlier contested operations. */
static void score_reputations(const TvResolver *resolver, Rank *ranks, size_t count)
{
    const TvJournal *journal = resolver->journal;
    g_autofree uint32_t *contested = g_new0(uint32_t, journal->users->len);
    g_autofree uint32_t *won = g_new0(uint32_t, journal->users->len);
    qsort(ranks, count, sizeof *ranks, earliest_first);
    for (size_t next = 0, counted = 0; next < count; next++) {
        for (; ranks[counted].at < ranks[next].at; counted++) {
            const TvLinks *links = resolver->links;
            for (uint32_t i = links[ranks[counted].transaction].first; i != 0; i = links[i].next) {
                contested[tv_operation(journal, i)->user] += links[i].is_contested;
                won[tv_operation(journal, i)->user] +=
                    links[i].is_contested && !links[i].is_outvoted;
            }
        }
        uint32_t user = tv_operation(journal, ranks[next].transaction)->user;
        ranks[next].score = (double)won[user] / MAX(contested[user], 1);
    }
}

GArray *tv_resolver_rank(const TvResolver *resolver)
{
    g_autofree Rank *ranks = g_new(Rank, resolver->count);
    guint count = 0;
    for (uint32_t i = 1; i < resolver->count; i++)
        count += rank_transaction(resolver, i, &ranks[count]);
    if (resolver->policy->kind == TV_POLICY_REPUTATION)
        score_reputations(resolver, ranks, count);
    qsort(ranks, count, sizeof *ranks, best_first);
    GArray *ranked = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), count);
    for (guint i = 0; i < count; i++)
        tv_push(ranked, ranks[i].transaction);
    return ranked;
}
