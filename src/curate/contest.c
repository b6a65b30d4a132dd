/* Trying transactions, best first, each all or nothing. */
#include "connect/retype.h"
#include "curate/resolver.h"
#include "curate/row_finder.h"
#include "curate/spelling.h"

typedef struct {
    uint32_t operation;
    TvValue value; /* before it was tried */
} Tried;

typedef struct {
    TvResolver *resolver;
    uint32_t *winners;   /* by cell */
    uint32_t *pins;      /* by cell: the first accepted operation that read it */
    uint32_t *inserters; /* by row: the best operation that inserts it */
    uint32_t *attempts;  /* by transaction: the attempt that last took it up */
    uint32_t *awaited;   /* by operation: what it waits for in this attempt */
    uint32_t attempt;
    bool rows_change; /* otherwise validation has seen to it that every row is there */
    GArray *agenda;   /* uint32_t: operations to try, the last first */
    GArray *tried;    /* Tried */
    GArray *marks;    /* uint32_t *: the winners and pins that this attempt set */
} Contest;

static void mark(Contest *contest, uint32_t *slot, uint32_t operation)
{
    if (*slot != 0)
        return;
    *slot = operation;
    g_array_append_val(contest->marks, slot);
}

static bool lose(Contest *contest, uint32_t operation, TvReason reason, uint32_t cause)
{
    tv_decide(contest->resolver, operation, TV_STATUS_LOST, reason, cause);
    return false;
}

static TvValue value_of(const Contest *contest, uint32_t cell)
{
    return tv_outcome_value(contest->resolver->outcome, contest->resolver->journal, cell);
}

static bool pin_row(Contest *contest, uint32_t operation, uint32_t cell)
{
    if (!contest->rows_change)
        return true;
    uint32_t existence = tv_row_of_cell(contest->resolver->journal, cell)->existence;
    if (cell == existence)
        return true;
    if (value_of(contest, existence).integer == 0)
        return lose(contest, operation, TV_REASON_NO_ROW, contest->winners[existence]);
    mark(contest, &contest->pins[existence], operation);
    return true;
}

static const TvColumn *column_of(const Contest *contest, uint32_t cell)
{
    const TvJournal *journal = contest->resolver->journal;
    const TvTable *table = tv_table_of_cell(journal, cell)->table;
    return &table->columns[tv_column_of_cell(journal, cell)->position];
}

/* 123 is not the code 0123, to which it was corrected while its column was text. */
static bool holds_already(const Contest *contest, uint32_t cell, const TvValue *value)
{
    TvValue held = value_of(contest, cell);
    return tv_values_agree(&held, value) &&
           (value->kind != TV_TEXT || held.kind == TV_TEXT ||
            tv_logged_cell(contest->resolver->journal, cell)->column == 0 ||
            !tv_column_spoils(column_of(contest, cell), *value));
}

static bool fits(const Contest *contest, uint32_t cell, TvValue *value)
{
    TvKind kind = column_of(contest, cell)->type.kind;
    return kind == TV_NULL || tv_value_retype(value, kind, &contest->resolver->outcome->arena);
}

static bool read_origin(Contest *contest, uint32_t number, uint32_t origin)
{
    TvResolver *resolver = contest->resolver;
    const TvOperation *operation = tv_operation(resolver->journal, number);
    TvValue *value = &resolver->fates[number].value;
    uint32_t antecedent = resolver->links[number].antecedent;
    uint32_t writer = contest->winners[origin];
    if (writer == 0 && antecedent != 0 && !tv_status_holds(resolver->fates[antecedent].status))
        return lose(contest, number, TV_REASON_ANTECEDENT_LOST, antecedent);
    if (!pin_row(contest, number, origin))
        return false;
    TvValue found = value_of(contest, origin);
    if (!(writer != 0 ? tv_values_agree : tv_value_is_unchanged)(value, &found)) {
        if (resolver->policy->kind == TV_POLICY_TIMESTAMP_DROP)
            return lose(contest, number, TV_REASON_ORIGIN_WRITTEN, writer);
        *value = found;
    }
    if (!tv_values_agree(value, &operation->value) && !fits(contest, operation->target, value))
        return lose(contest, number, TV_REASON_UNFIT, writer);
    mark(contest, &contest->pins[origin], number);
    return true;
}

static bool try_operation(Contest *contest, uint32_t number)
{
    TvResolver *resolver = contest->resolver;
    const TvOperation *operation = tv_operation(resolver->journal, number);
    const TvValue *value = &resolver->fates[number].value;
    uint32_t origin = tv_followed_cell(resolver, number);
    uint32_t target = operation->target;
    Tried tried = {number, *value};
    g_array_append_val(contest->tried, tried);
    if (!pin_row(contest, number, target) || (origin != 0 && !read_origin(contest, number, origin)))
        return false;
    uint32_t writer = contest->winners[target];
    uint32_t holder = writer != 0 ? writer : contest->pins[target];
    bool agrees = holds_already(contest, target, value);
    if (holder != 0 && !agrees)
        return lose(contest, number, writer ? TV_REASON_TARGET_WRITTEN : TV_REASON_TARGET_PINNED,
                    holder);
    if (!tv_values_agree(value, &operation->value))
        tv_decide(resolver, number, TV_STATUS_REDONE, TV_REASON_ORIGIN_WRITTEN,
                  contest->winners[origin]);
    else if (writer != 0)
        tv_decide(resolver, number, TV_STATUS_AGREED, TV_REASON_NONE, writer);
    else
        resolver->fates[number].status = agrees ? TV_STATUS_SATISFIED : TV_STATUS_APPLIED;
    if (holder == 0)
        mark(contest, &contest->winners[target], number);
    return true;
}

static uint32_t find_inserter(const Contest *contest, uint32_t cell)
{
    const TvJournal *journal = contest->resolver->journal;
    if (!contest->rows_change)
        return 0;
    const TvLoggedCell *logged = tv_logged_cell(journal, cell);
    bool is_settled = contest->winners[tv_logged_row(journal, logged->row)->existence] != 0;
    return logged->column == 0 || is_settled ? 0 : contest->inserters[logged->row];
}

/* An undecided operation that must be tried first, or 0. */
static uint32_t find_awaited(const Contest *contest, uint32_t number)
{
    const TvResolver *resolver = contest->resolver;
    uint32_t origin = tv_followed_cell(resolver, number);
    uint32_t needs[] = {
        find_inserter(contest, tv_operation(resolver->journal, number)->target),
        origin != 0 && contest->winners[origin] == 0 ? resolver->links[number].antecedent : 0,
        origin != 0 ? find_inserter(contest, origin) : 0,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
        if (needs[i] != 0 && tv_is_undecided(resolver, needs[i]))
            return needs[i];
    return 0;
}

static void take_up(Contest *contest, uint32_t transaction)
{
    const TvLinks *links = contest->resolver->links;
    if (contest->attempts[transaction] == contest->attempt)
        return;
    contest->attempts[transaction] = contest->attempt;
    guint start = contest->agenda->len;
    for (uint32_t i = links[transaction].first; i != 0; i = links[i].next) {
        contest->awaited[i] = 0;
        tv_push(contest->agenda, i);
    }
    /* The oldest goes on top, so that a row is inserted before its values. */
    uint32_t *agenda = (uint32_t *)(void *)contest->agenda->data;
    for (guint low = start, high = contest->agenda->len; low + 1 < high; low++, high--) {
        uint32_t moved = agenda[low];
        agenda[low] = agenda[high - 1];
        agenda[high - 1] = moved;
    }
}

static void roll_back(Contest *contest, uint32_t loser)
{
    for (guint i = 0; i < contest->marks->len; i++)
        *g_array_index(contest->marks, uint32_t *, i) = 0;
    for (guint i = 0; i < contest->tried->len; i++) {
        Tried tried = g_array_index(contest->tried, Tried, i);
        contest->resolver->fates[tried.operation].value = tried.value;
        if (tried.operation != loser)
            tv_decide(contest->resolver, tried.operation, TV_STATUS_UNDECIDED, TV_REASON_NONE, 0);
    }
}

static void drop_transaction(TvResolver *resolver, uint32_t loser)
{
    tv_resolver_drop_siblings(resolver, loser, TV_STATUS_LOST, TV_REASON_SIBLING_LOST);
    g_array_set_size(resolver->stack, 0);
}

/* Whether `loser` was brought along, and lost only to what this attempt itself wrote. */
static bool lost_to_the_attempt(const Contest *contest, uint32_t transaction, uint32_t loser)
{
    const TvResolver *resolver = contest->resolver;
    uint32_t blocker = resolver->fates[loser].cause;
    uint32_t own = resolver->links[loser].transaction;
    uint32_t other = resolver->links[blocker].transaction;
    return own != transaction && other != own && contest->attempts[other] == contest->attempt &&
           tv_status_holds(resolver->fates[blocker].status);
}

/* Whatever waited for the loser loses too. But one that lost only to this attempt gets its own turn
 * later, and it is the attempt's transaction that loses. */
static void give_up(Contest *contest, uint32_t transaction, uint32_t loser)
{
    TvResolver *resolver = contest->resolver;
    bool is_spared = lost_to_the_attempt(contest, transaction, loser);
    roll_back(contest, is_spared ? 0 : loser);
    if (is_spared) {
        uint32_t member = resolver->links[transaction].first;
        while (!tv_is_undecided(resolver, member))
            member = resolver->links[member].next;
        lose(contest, member, TV_REASON_ANTECEDENT_LOST, loser);
        loser = member;
    }
    drop_transaction(resolver, loser);
    for (uint32_t waiter; (waiter = tv_pop(contest->agenda)) != 0;) {
        uint32_t awaited = contest->awaited[waiter];
        if (tv_is_undecided(resolver, waiter) &&
            resolver->fates[awaited].status == TV_STATUS_LOST &&
            awaited == resolver->links[waiter].antecedent) {
            lose(contest, waiter, TV_REASON_ANTECEDENT_LOST, awaited);
            drop_transaction(resolver, waiter);
        }
    }
}

/* False after a loss. That decides at least one transaction, though perhaps not yet this one. */
static bool try_transaction(Contest *contest, uint32_t transaction)
{
    const TvResolver *resolver = contest->resolver;
    contest->attempt++;
    g_array_set_size(contest->tried, 0);
    g_array_set_size(contest->marks, 0);
    take_up(contest, transaction);
    for (uint32_t next; (next = tv_pop(contest->agenda)) != 0;) {
        if (!tv_is_undecided(resolver, next))
            continue;
        uint32_t awaited = contest->awaited[next] = find_awaited(contest, next);
        if (awaited != 0) {
            tv_push(contest->agenda, next);
            take_up(contest, resolver->links[awaited].transaction);
            tv_push(contest->agenda, awaited);
        } else if (!try_operation(contest, next)) {
            give_up(contest, transaction, next);
            return false;
        }
    }
    return true;
}

static void find_inserters(Contest *contest, const GArray *ranked)
{
    const TvResolver *resolver = contest->resolver;
    for (guint rank = ranked->len; rank-- > 0;) {
        uint32_t first = resolver->links[g_array_index(ranked, uint32_t, rank)].first;
        for (uint32_t i = first; i != 0; i = resolver->links[i].next) {
            const TvOperation *operation = tv_operation(resolver->journal, i);
            if (operation->kind != TV_OPERATION_INSERT || !tv_is_undecided(resolver, i))
                continue;
            const TvLoggedCell *cell = tv_logged_cell(resolver->journal, operation->target);
            if (cell->column == 0)
                contest->inserters[cell->row] = i;
        }
    }
}

void tv_resolver_contest(TvResolver *resolver, const GArray *ranked)
{
    g_autofree uint32_t *pins = g_new0(uint32_t, resolver->journal->cells->len);
    g_autofree uint32_t *inserters = g_new0(uint32_t, resolver->journal->rows->len);
    g_autofree uint32_t *attempts = g_new0(uint32_t, resolver->count);
    g_autofree uint32_t *awaited = g_new0(uint32_t, resolver->count);
    g_autoptr(GArray) agenda = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) tried = g_array_new(FALSE, FALSE, sizeof(Tried));
    g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(uint32_t *));
    Contest contest = {
        resolver, resolver->outcome->winners, pins,           inserters,     attempts,
        awaited,  .agenda = agenda,           .tried = tried, .marks = marks};
    for (uint32_t i = 1; i < resolver->count; i++) {
        TvOperationKind kind = tv_operation(resolver->journal, i)->kind;
        contest.rows_change |= kind == TV_OPERATION_INSERT || kind == TV_OPERATION_REMOVE;
    }
    if (contest.rows_change)
        find_inserters(&contest, ranked);
    for (guint i = 0; i < ranked->len; i++)
        while (!try_transaction(&contest, g_array_index(ranked, uint32_t, i)))
            continue;
}
