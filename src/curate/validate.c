/* Judging operations against freshly imported values. */
#include "curate/resolver.h"
#include "curate/spelling.h"

/* Why a cell cannot be read, if it cannot. A row's existence can be read though the row is gone. */
static TvReason find_gap(const TvJournal *journal, uint32_t cell, bool may_lack_row)
{
    bool is_existence = tv_logged_cell(journal, cell)->column == 0;
    switch (tv_row_of_cell(journal, cell)->presence) {
    case TV_ROW_NO_TABLE:
        return TV_REASON_TABLE_GONE;
    case TV_ROW_OTHER_KEY:
        return TV_REASON_KEY_CHANGED;
    case TV_ROW_REPEATED:
        return TV_REASON_KEY_REPEATS;
    case TV_ROW_ABSENT:
        if (!is_existence && !may_lack_row)
            return TV_REASON_ROW_GONE;
        break;
    default:
        break;
    }
    return !is_existence && tv_column_of_cell(journal, cell)->position < 0 ? TV_REASON_COLUMN_GONE
                                                                           : TV_REASON_NONE;
}

static TvReason judge_origin(const TvResolver *resolver, uint32_t number)
{
    const TvJournal *journal = resolver->journal;
    const TvValue *value = &resolver->fates[number].value;
    uint32_t origin = tv_followed_cell(resolver, number);
    if (origin == 0 || resolver->links[number].antecedent != 0)
        return TV_REASON_NONE;
    /* A column that an insertion left out has no operation to read from. */
    if (find_gap(journal, origin, value->kind == TV_NULL) != TV_REASON_NONE)
        return TV_REASON_ORIGIN_GONE;
    return tv_value_is_unchanged(value, &tv_logged_cell(journal, origin)->imported)
               ? TV_REASON_NONE
               : TV_REASON_ORIGIN_CHANGED;
}

/* Pushes the operation if it drops out. */
static void judge(TvResolver *resolver, uint32_t number)
{
    const TvOperation *operation = tv_operation(resolver->journal, number);
    const TvValue *now = &tv_logged_cell(resolver->journal, operation->target)->imported;
    TvReason target = find_gap(resolver->journal, operation->target, operation->on_inserted_row);
    bool is_right =
        target == TV_REASON_NONE && tv_values_agree(now, &resolver->fates[number].value);
    if (target == TV_REASON_NONE && !is_right && !tv_value_is_unchanged(&operation->imported, now))
        target = TV_REASON_TARGET_CHANGED;
    TvReason reason = target != TV_REASON_NONE ? target : judge_origin(resolver, number);
    if (reason == TV_REASON_NONE)
        return;
    tv_decide(resolver, number, is_right ? TV_STATUS_OBSOLETE : TV_STATUS_STALE, reason, 0);
    tv_push(resolver->stack, number);
}

/* The source's value shows through where `dropped` wrote, so its readers are judged by that. */
static void rejudge_readers(TvResolver *resolver, uint32_t dropped)
{
    TvLinks *links = resolver->links;
    for (uint32_t i = links[dropped].first_reader; i != 0; i = links[i].next_reader) {
        links[i].antecedent = 0;
        if (tv_is_undecided(resolver, i) || resolver->fates[i].status == TV_STATUS_SUSPENDED)
            judge(resolver, i);
    }
    links[dropped].first_reader = 0;
}

void tv_resolver_validate(TvResolver *resolver)
{
    g_autofree bool *is_suspended = g_new0(bool, resolver->count);
    for (uint32_t place = 0, i; (i = resolver->order[place]) != 0; place++)
        if (tv_is_undecided(resolver, i))
            judge(resolver, i);
    for (uint32_t dropped; (dropped = tv_pop(resolver->stack)) != 0;) {
        bool *suspended = &is_suspended[resolver->links[dropped].transaction];
        rejudge_readers(resolver, dropped);
        if (resolver->fates[dropped].status != TV_STATUS_STALE || *suspended)
            continue;
        *suspended = true;
        tv_resolver_drop_siblings(resolver, dropped, TV_STATUS_SUSPENDED, TV_REASON_SIBLING_STALE);
    }
}
