/* What follows from the log alone: which operations still count, and what each copy reads. */
#include "curate/resolver.h"

#include <stdlib.h>

typedef struct {
    int64_t sequence;
    uint64_t id;
    uint32_t number;
} Entry;

static int newest_first(const void *left_entry, const void *right_entry)
{
    const Entry *left = left_entry;
    const Entry *right = right_entry;
    if (left->sequence != right->sequence)
        return left->sequence < right->sequence ? 1 : -1;
    return (left->id < right->id) - (left->id > right->id);
}

static void sort_newest_first(TvResolver *resolver)
{
    g_autofree Entry *entries = g_new0(Entry, resolver->count);
    for (uint32_t i = 1; i < resolver->count; i++) {
        const TvOperation *operation = tv_operation(resolver->journal, i);
        entries[i - 1] = (Entry){operation->sequence, operation->id, i};
    }
    qsort(entries, resolver->count - 1, sizeof *entries, newest_first);
    for (uint32_t i = 0; i < resolver->count; i++)
        resolver->order[i] = entries[i].number;
}

/* The fate of a `begin` is that of its transaction. */
static void close_transactions(TvResolver *resolver)
{
    const TvJournal *journal = resolver->journal;
    for (uint32_t i = 1; i < resolver->count; i++) {
        const TvOperation *operation = tv_operation(journal, i);
        uint32_t first = operation->transaction != operation->id
                             ? tv_journal_find(journal, operation->transaction)
                             : 0;
        resolver->links[i].transaction = first != 0 ? first : i;
        resolver->fates[i].value = operation->value;
        if (!tv_operation_writes(operation))
            resolver->fates[i].status =
                operation->kind == TV_OPERATION_BEGIN ? TV_STATUS_PENDING : TV_STATUS_APPLIED;
    }
    for (uint32_t i = 1; i < resolver->count; i++) {
        TvOperationKind kind = tv_operation(journal, i)->kind;
        uint32_t first = resolver->links[i].transaction;
        TvStatus *status = &resolver->fates[first].status;
        if (kind < TV_OPERATION_COMMIT || tv_operation(journal, first)->kind != TV_OPERATION_BEGIN)
            continue;
        if (*status != TV_STATUS_APPLIED)
            *status = kind == TV_OPERATION_COMMIT ? TV_STATUS_APPLIED : TV_STATUS_ABORTED;
    }
}

static void hold_back_uncommitted(TvResolver *resolver, uint32_t number)
{
    uint32_t first = resolver->links[number].transaction;
    const TvOperation *begin = tv_operation(resolver->journal, first);
    TvStatus status = resolver->fates[first].status;
    bool is_seen = status == TV_STATUS_PENDING && resolver->policy->sees_own_pending &&
                   begin->user == resolver->policy->user;
    if (begin->kind == TV_OPERATION_BEGIN && status != TV_STATUS_APPLIED && !is_seen)
        tv_decide(resolver, number, status, TV_REASON_NONE, 0);
}

static uint32_t find_earlier(const TvResolver *resolver, const TvOperation *operation, uint64_t id)
{
    uint32_t number = tv_journal_find(resolver->journal, id);
    return tv_operation(resolver->journal, number)->sequence < operation->sequence ? number : 0;
}

static void obey(TvResolver *resolver, uint32_t number)
{
    const TvJournal *journal = resolver->journal;
    const TvOperation *operation = tv_operation(journal, number);
    uint32_t subject = find_earlier(resolver, operation, operation->subject);
    if (subject == 0 || resolver->fates[number].status == TV_STATUS_UNDONE)
        return;
    uint32_t *pick = &tv_transaction_of(resolver, subject)->pick;
    if (operation->kind == TV_OPERATION_UNDO)
        tv_decide(resolver, subject, TV_STATUS_UNDONE, TV_REASON_UNDONE, number);
    else if (*pick == 0 || tv_operation_compare(tv_operation(journal, *pick), operation) < 0)
        *pick = number;
}

/* `replacers` carries a replacement on through operations that were themselves withdrawn. */
static void replace_seen(TvResolver *resolver, uint32_t number, uint32_t *replacers)
{
    const TvJournal *journal = resolver->journal;
    const TvOperation *operation = tv_operation(journal, number);
    uint32_t replacer = tv_is_undecided(resolver, number) ? number : replacers[number];
    for (uint32_t i = 0; replacer != 0 && i < operation->overrode_count; i++) {
        uint32_t seen = find_earlier(resolver, operation, operation->overrode[i]);
        uint32_t target = tv_operation(journal, seen)->target;
        if (target == 0)
            continue;
        if (tv_row_of_cell(journal, target) != tv_row_of_cell(journal, operation->target)) {
            resolver->links[seen].freezer = number;
        } else if (replacers[seen] == 0) {
            replacers[seen] = replacer;
            if (tv_is_undecided(resolver, seen))
                tv_decide(resolver, seen, TV_STATUS_REPLACED, TV_REASON_REPLACED, replacer);
        }
    }
}

/* One person's work in two logs: there too the later replaces the earlier. `own` maps a cell and a
 * user to the operation that stays. */
static void replace_own(TvResolver *resolver, uint32_t number, TvKeyTable *own)
{
    const TvOperation *operation = tv_operation(resolver->journal, number);
    TvCode code = tv_code_of_pair(operation->target, operation->user);
    uint32_t *kept = tv_key_table_put(own, code, tv_code_hash(code));
    uint32_t other = *kept;
    if (other == 0 || tv_operation_compare(tv_operation(resolver->journal, other), operation) < 0)
        *kept = number;
    if (other != 0)
        tv_decide(resolver, *kept == number ? other : number, TV_STATUS_REPLACED,
                  TV_REASON_REPLACED, *kept);
}

static void find_antecedent(TvResolver *resolver, uint32_t number, const TvKeyTable *own)
{
    const TvJournal *journal = resolver->journal;
    const TvOperation *copy = tv_operation(journal, number);
    uint32_t read = find_earlier(resolver, copy, copy->read_from);
    while (resolver->fates[read].status == TV_STATUS_REPLACED)
        read = resolver->fates[read].cause;
    if (!tv_is_undecided(resolver, read) || tv_operation(journal, read)->target != copy->origin)
        read = 0;
    TvCode code = tv_code_of_pair(copy->origin, copy->user);
    uint32_t rewrite = tv_key_table_get(own, code, tv_code_hash(code));
    bool lost_its_reading = copy->read_from != 0 && read == 0;
    if (rewrite != 0 &&
        (lost_its_reading || tv_operation(journal, rewrite)->sequence > copy->sequence))
        read = rewrite;
    resolver->links[number].antecedent = read;
}

/* The copy that closed the cycle through `start` becomes a constant. */
static void break_cycle(TvResolver *resolver, uint32_t start)
{
    const TvJournal *journal = resolver->journal;
    uint32_t newest = start;
    for (uint32_t i = start; (i = resolver->links[i].antecedent) != start;) {
        const TvOperation *one = tv_operation(journal, i);
        const TvOperation *best = tv_operation(journal, newest);
        if (newest_first(&(Entry){one->sequence, one->id}, &(Entry){best->sequence, best->id}) < 0)
            newest = i;
    }
    resolver->links[newest].antecedent = 0;
    resolver->links[newest].freezer = newest;
}

static void break_cycles(TvResolver *resolver)
{
    g_autofree uint32_t *walks = g_new0(uint32_t, resolver->count);
    for (uint32_t start = 1; start < resolver->count; start++) {
        uint32_t at = start;
        for (; at != 0 && walks[at] == 0; at = resolver->links[at].antecedent)
            walks[at] = start;
        if (at != 0 && walks[at] == start)
            break_cycle(resolver, at);
    }
}

/* A value flows along one person's copies. Between people, the policy decides. */
static void pass_values_on(TvResolver *resolver)
{
    TvLinks *links = resolver->links;
    for (uint32_t place = 0, i; (i = resolver->order[place]) != 0; place++) {
        if (links[i].antecedent != 0) {
            links[i].next_reader = links[links[i].antecedent].first_reader;
            links[links[i].antecedent].first_reader = i;
        }
    }
    for (uint32_t root = 1; root < resolver->count; root++) {
        for (uint32_t at = links[root].antecedent ? 0 : root; at; at = tv_pop(resolver->stack)) {
            uint32_t user = tv_operation(resolver->journal, at)->user;
            for (uint32_t i = links[at].first_reader; i != 0; i = links[i].next_reader) {
                if (tv_operation(resolver->journal, i)->user == user)
                    resolver->fates[i].value = resolver->fates[at].value;
                tv_push(resolver->stack, i);
            }
        }
    }
}

static void freeze(TvResolver *resolver, const TvOperation *operation)
{
    uint32_t copy = tv_journal_find(resolver->journal, operation->subject);
    uint32_t freezer = resolver->links[copy].freezer;
    if (freezer != 0 && tv_operation(resolver->journal, freezer)->id == operation->read_from)
        resolver->fates[copy].value = operation->value;
}

void tv_resolver_redo(TvResolver *resolver)
{
    sort_newest_first(resolver);
    g_autofree uint32_t *replacers = g_new0(uint32_t, resolver->count);
    g_auto(TvKeyTable) own = {0};
    tv_key_table_reserve(&own, resolver->count);
    close_transactions(resolver);
    for (uint32_t place = 0, number; (number = resolver->order[place]) != 0; place++) {
        const TvOperation *operation = tv_operation(resolver->journal, number);
        if (operation->kind == TV_OPERATION_UNDO || operation->kind == TV_OPERATION_PREFER)
            obey(resolver, number);
        if (!tv_operation_writes(operation))
            continue;
        if (tv_is_undecided(resolver, number))
            hold_back_uncommitted(resolver, number);
        replace_seen(resolver, number, replacers);
        if (!tv_is_undecided(resolver, number))
            continue;
        replace_own(resolver, number, &own);
        resolver->links[number].next = tv_transaction_of(resolver, number)->first;
        tv_transaction_of(resolver, number)->first = number;
    }
    for (uint32_t i = 1; i < resolver->count; i++) {
        if (tv_is_undecided(resolver, i) && tv_followed_cell(resolver, i) != 0)
            find_antecedent(resolver, i, &own);
        else if (tv_operation(resolver->journal, i)->kind == TV_OPERATION_FREEZE)
            freeze(resolver, tv_operation(resolver->journal, i));
    }
    break_cycles(resolver);
    pass_values_on(resolver);
}
