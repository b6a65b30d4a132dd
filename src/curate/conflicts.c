/* Finding conflicts, in time that is linear however many people touch one cell. */
#include "curate/resolver.h"
#include "curate/spelling.h"

typedef enum { WRITES, READS, NEEDS_ROW } Role;

typedef struct {
    uint32_t operation;
    Role role;
} Touch;

/* The touches of cell c run from `starts[c]` to `starts[c + 1]`. */
typedef struct {
    TvResolver *resolver;
    uint32_t *starts;
    Touch *touches;
} Touches;

/* At most two touches share a user or a value. So for any touch, at most four are no rivals, and
 * if the cell has a rival then one is here. */
typedef struct {
    Touch touches[5];
    unsigned count;
} Sample;

typedef struct {
    Sample writers;
    Sample readers;
} Samples;

static uint32_t user_of(const TvResolver *resolver, Touch touch)
{
    return tv_operation(resolver->journal, touch.operation)->user;
}

static bool agree(const TvResolver *resolver, Touch left, Touch right)
{
    TvValue row = tv_boolean(true);
    return tv_values_agree(left.role == NEEDS_ROW ? &row : &resolver->fates[left.operation].value,
                           right.role == NEEDS_ROW ? &row
                                                   : &resolver->fates[right.operation].value);
}

static void add_to_sample(const TvResolver *resolver, Sample *sample, Touch touch)
{
    unsigned same_users = 0;
    unsigned same_values = 0;
    if (sample->count == G_N_ELEMENTS(sample->touches))
        return;
    for (unsigned i = 0; i < sample->count; i++) {
        bool same_user = user_of(resolver, sample->touches[i]) == user_of(resolver, touch);
        bool same_value = agree(resolver, sample->touches[i], touch);
        if (same_user && same_value)
            return;
        same_users += same_user;
        same_values += same_value;
    }
    if (same_users < 2 && same_values < 2)
        sample->touches[sample->count++] = touch;
}

static Samples take_samples(const Touches *all, uint32_t cell, bool only_standing)
{
    const TvResolver *resolver = all->resolver;
    Samples samples = {0};
    for (uint32_t i = all->starts[cell]; i < all->starts[cell + 1]; i++) {
        Touch touch = all->touches[i];
        if (tv_is_undecided(resolver, touch.operation) &&
            (!only_standing || tv_transaction_of(resolver, touch.operation)->stands))
            add_to_sample(resolver, touch.role == WRITES ? &samples.writers : &samples.readers,
                          touch);
    }
    return samples;
}

static uint32_t rival_in(const TvResolver *resolver, const Sample *sample, Touch touch)
{
    for (const Touch *other = sample->touches; other < sample->touches + sample->count; other++)
        if (user_of(resolver, *other) != user_of(resolver, touch) &&
            !agree(resolver, *other, touch))
            return other->operation;
    return 0;
}

static uint32_t find_rival(const TvResolver *resolver, const Samples *samples, Touch touch)
{
    uint32_t rival = rival_in(resolver, &samples->writers, touch);
    return rival != 0 || touch.role != WRITES ? rival
                                              : rival_in(resolver, &samples->readers, touch);
}

static void add_touch(Touches *all, uint32_t cell, Touch touch)
{
    if (all->touches == NULL)
        all->starts[cell]++;
    else
        all->touches[--all->starts[cell]] = touch;
}

/* A row's existence matters only where somebody removes it. */
static void add_touches(Touches *all, const bool *is_removed)
{
    const TvJournal *journal = all->resolver->journal;
    for (uint32_t place = 0, i; (i = all->resolver->order[place]) != 0; place++) {
        if (!tv_is_undecided(all->resolver, i))
            continue;
        uint32_t cells[] = {tv_operation(journal, i)->target, tv_followed_cell(all->resolver, i)};
        for (Role role = WRITES; role <= READS && cells[role] != 0; role++) {
            const TvLoggedCell *cell = tv_logged_cell(journal, cells[role]);
            add_touch(all, cells[role], (Touch){i, role});
            if (cell->column != 0 && is_removed[cell->row])
                add_touch(all, tv_logged_row(journal, cell->row)->existence, (Touch){i, NEEDS_ROW});
        }
    }
}

static Touches gather_touches(TvResolver *resolver)
{
    const TvJournal *journal = resolver->journal;
    g_autofree bool *is_removed = g_new0(bool, journal->rows->len);
    for (uint32_t i = 1; i < resolver->count; i++)
        if (tv_operation(journal, i)->kind == TV_OPERATION_REMOVE)
            is_removed[tv_logged_cell(journal, tv_operation(journal, i)->target)->row] = true;
    Touches all = {resolver, g_new0(uint32_t, journal->cells->len + 1)};
    add_touches(&all, is_removed);
    for (uint32_t cell = 1; cell <= journal->cells->len; cell++)
        all.starts[cell] += all.starts[cell - 1];
    all.touches = g_new0(Touch, all.starts[journal->cells->len] + 1);
    add_touches(&all, is_removed);
    return all;
}

static void list_conflict(const Touches *all, uint32_t cell)
{
    TvResolver *resolver = all->resolver;
    GArray *contenders = resolver->outcome->contenders;
    Samples samples = take_samples(all, cell, false);
    TvConflict conflict = {.cell = cell, .first = contenders->len};
    for (uint32_t i = all->starts[cell]; i < all->starts[cell + 1]; i++) {
        uint32_t operation = all->touches[i].operation;
        if (find_rival(resolver, &samples, all->touches[i]) == 0)
            continue;
        tv_push(contenders, operation);
        resolver->links[operation].is_contested = true;
        conflict.is_picked |= tv_transaction_of(resolver, operation)->pick != 0;
        conflict.count++;
    }
    if (conflict.count > 0)
        g_array_append_val(resolver->outcome->conflicts, conflict);
}

/* What a standing transaction read stands with it. */
static void mark_standing(TvResolver *resolver)
{
    TvLinks *links = resolver->links;
    for (uint32_t i = 1; i < resolver->count; i++) {
        bool is_own = resolver->policy->kind == TV_POLICY_LOCAL &&
                      tv_operation(resolver->journal, i)->user == resolver->policy->user;
        if (tv_is_undecided(resolver, i) && (is_own || tv_transaction_of(resolver, i)->pick != 0))
            tv_push(resolver->stack, i);
    }
    for (uint32_t member; (member = tv_pop(resolver->stack)) != 0;) {
        TvLinks *transaction = tv_transaction_of(resolver, member);
        for (uint32_t i = transaction->stands ? 0 : transaction->first; i != 0; i = links[i].next)
            if (links[i].antecedent != 0)
                tv_push(resolver->stack, links[i].antecedent);
        transaction->stands = true;
    }
}

static void lose_with_dependents(TvResolver *resolver, uint32_t loser, uint32_t rival)
{
    tv_decide(resolver, loser, TV_STATUS_LOST, TV_REASON_CONFLICT, rival);
    for (uint32_t lost = loser; lost != 0; lost = tv_pop(resolver->stack)) {
        if (resolver->fates[lost].reason != TV_REASON_SIBLING_LOST)
            tv_resolver_drop_siblings(resolver, lost, TV_STATUS_LOST, TV_REASON_SIBLING_LOST);
        for (uint32_t i = resolver->links[lost].first_reader; i;
             i = resolver->links[i].next_reader) {
            if (!tv_is_undecided(resolver, i))
                continue;
            tv_decide(resolver, i, TV_STATUS_LOST, TV_REASON_ANTECEDENT_LOST, lost);
            tv_push(resolver->stack, i);
        }
    }
}

/* All the rivals are found before any loses, so that the order of the cells does not count. */
static void remove_clashes(const Touches *all, bool only_with_standing)
{
    TvResolver *resolver = all->resolver;
    const GArray *conflicts = resolver->outcome->conflicts;
    g_autofree uint32_t *rivals = g_new0(uint32_t, resolver->count);
    for (guint conflict = 0; conflict < conflicts->len; conflict++) {
        uint32_t cell = g_array_index(conflicts, TvConflict, conflict).cell;
        Samples samples = take_samples(all, cell, only_with_standing);
        for (uint32_t i = all->starts[cell]; i < all->starts[cell + 1]; i++) {
            uint32_t operation = all->touches[i].operation;
            uint32_t rival = find_rival(resolver, &samples, all->touches[i]);
            /* Of an operation's rivals in several cells, every copy of the log names the same. */
            if (!tv_transaction_of(resolver, operation)->stands &&
                tv_operation(resolver->journal, rival)->id >
                    tv_operation(resolver->journal, rivals[operation])->id)
                rivals[operation] = rival;
        }
    }
    for (uint32_t place = 0, i; (i = resolver->order[place]) != 0; place++) {
        if (rivals[i] != 0 && tv_is_undecided(resolver, i))
            lose_with_dependents(resolver, i, rivals[i]);
        else if (rivals[i] != 0)
            tv_decide(resolver, i, TV_STATUS_LOST, TV_REASON_CONFLICT, rivals[i]);
    }
}

void tv_resolver_find_conflicts(TvResolver *resolver)
{
    Touches all = gather_touches(resolver);
    for (uint32_t cell = 1; cell < resolver->journal->cells->len; cell++)
        if (all.starts[cell + 1] - all.starts[cell] > 1)
            list_conflict(&all, cell);
    TvPolicyKind policy = resolver->policy->kind;
    if (policy == TV_POLICY_REMOVE_ALL || policy == TV_POLICY_LOCAL) {
        mark_standing(resolver);
        remove_clashes(&all, true);
        remove_clashes(&all, false);
    }
    g_free(all.starts);
    g_free(all.touches);
}
