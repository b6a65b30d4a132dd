/* Proposes a table's links. Small integers overlap by chance, so values alone never make a link:
 * they only confirm the target that a column's name fits best. */
#include "profile/infer_steps.h"

#define LEAST_SHARE 0.5
#define LEAST_SHARE_FOR_A_LOOSE_NAME 0.9

typedef struct {
    const TvNaming *target;
    unsigned column;
    unsigned score;
    bool is_sure;     /* the names leave little doubt, so more orphans are allowed */
    bool is_unmarked; /* the name may as well be that of a quantity or a position */
} Candidate;

static bool points_like(const TvNaming *naming, TvColumns key, const TvName *name)
{
    for (unsigned i = 0; i < naming->table->column_count; i++)
        if (tv_name_same_stem(&naming->columns[i], name) && (key.count != 1 || key.at[0] != i))
            return true;
    return false;
}

static TvLikeness likeness_of(const TvNaming *own, const TvName *name, const TvNaming *target,
                              TvColumns key)
{
    if (target == own && tv_name_is_parent(name))
        return TV_NAMES_ABBREVIATE;
    TvLikeness likeness = tv_name_likeness(name, &target->name);
    /* "postmeta" is no table of posts if it has a post_id of its own to point with. */
    return likeness == TV_NAMES_ABBREVIATE && points_like(target, key, name) ? TV_NAMES_DIFFER
                                                                             : likeness;
}

static Candidate rate(const TvNaming *own, unsigned column, TvLikeness likeness, bool is_key,
                      Candidate candidate)
{
    const TvName *name = &own->columns[column];
    const TvName *far = &candidate.target->columns[candidate.column];
    bool same_mark = g_strcmp0(name->mark, far->mark) == 0;
    bool same_stem = !tv_name_is_bare(name) && tv_name_same_stem(name, far);
    bool is_number = tv_kind_is_number(own->table->columns[column].type.kind);
    bool fits = is_key ? likeness > TV_NAMES_DIFFER ||
                             (same_stem && same_mark && (name->mark != NULL || !is_number))
                       : likeness >= TV_NAMES_OVERLAP && name->mark != NULL && same_mark &&
                             (same_stem || tv_name_is_bare(far));
    if (!fits || (candidate.target == own && candidate.column == column))
        return candidate;
    candidate.score = 8 * likeness + 4 * same_mark + 2 * is_key + same_stem;
    candidate.is_sure = same_mark && (likeness == TV_NAMES_AGREE || (same_stem && likeness > 0));
    candidate.is_unmarked =
        is_number && name->mark == NULL && !same_stem && likeness == TV_NAMES_AGREE;
    return candidate;
}

static void keep_if_best(GArray *best, Candidate candidate)
{
    unsigned top = best->len > 0 ? g_array_index(best, Candidate, 0).score : 1;
    if (candidate.score > top)
        g_array_set_size(best, 0);
    if (candidate.score >= top)
        g_array_append_val(best, candidate);
}

static GArray *best_named(const TvInferring *inferring, unsigned table, unsigned column)
{
    const TvNaming *own = inferring->namings->pdata[table];
    const TvName *name = &own->columns[column];
    TvColumns own_key = g_array_index(inferring->keys, TvColumns, table);
    /* A table's own key points elsewhere only if it is named more after the other table. */
    TvLikeness to_beat = tv_name_likeness(name, &own->name);
    bool is_own_key = tv_columns_contain(own_key, column) && (own_key.count == 1 || to_beat > 0);
    GArray *best = g_array_new(FALSE, FALSE, sizeof(Candidate));
    g_autoptr(GArray) targets = tv_name_index_targets(inferring->index, table, name);
    for (unsigned i = 0; i < targets->len; i++) {
        unsigned other = g_array_index(targets, unsigned, i);
        const TvNaming *target = inferring->namings->pdata[other];
        TvColumns key = g_array_index(inferring->keys, TvColumns, other);
        TvLikeness likeness = likeness_of(own, name, target, key);
        if ((is_own_key && likeness <= to_beat) || (target == own && likeness == TV_NAMES_AGREE))
            continue;
        for (unsigned far = 0; far < target->table->column_count; far++) {
            bool is_key = key.count == 1 && key.at[0] == far;
            if (is_key || likeness > TV_NAMES_DIFFER)
                keep_if_best(best, rate(own, column, likeness, is_key, (Candidate){target, far}));
        }
    }
    return best;
}

/* The share of rows that match, or 0 where the values speak against the link. */
static double support(const TvLinkMeasure *measure, const Candidate *candidate)
{
    double share = tv_link_match_share(measure);
    bool covers_target = 4 * measure->used_parents >= measure->parents;
    if (measure->used_parents == 0 || measure->repeated_parents > 0 ||
        (candidate->is_unmarked && !covers_target))
        return 0;
    return share >= (candidate->is_sure ? LEAST_SHARE : LEAST_SHARE_FOR_A_LOOSE_NAME) ? share : 0;
}

static void propose(const TvInferring *inferring, TvInferredLink found)
{
    TvLink *link = &found.link;
    link->columns = tv_columns_copy(link->columns.at, link->columns.count);
    link->target_columns = tv_columns_copy(link->target_columns.at, link->target_columns.count);
    g_array_append_val(inferring->found->links, found);
}

static bool infer_from_column(const TvInferring *inferring, unsigned table, unsigned column,
                              GError **error)
{
    const TvNaming *own = inferring->namings->pdata[table];
    g_autoptr(GArray) candidates = best_named(inferring, table, column);
    TvInferredLink best = {0};
    double best_share = 0;
    bool is_tied = true;
    /* Once two targets match every row, no third can settle it. */
    for (unsigned i = 0; i < candidates->len && !(is_tied && best_share == 1); i++) {
        Candidate *candidate = &g_array_index(candidates, Candidate, i);
        TvInferredLink tried = {
            {own->table, {&column, 1}, candidate->target->table, {&candidate->column, 1}}};
        if (!tv_measure_link(&tried.link, false, inferring->context, &tried.measure, error))
            return false;
        double share = support(&tried.measure, candidate);
        if (share < best_share)
            continue;
        is_tied = share == best_share;
        best_share = share;
        best = tried;
    }
    if (!is_tied)
        propose(inferring, best);
    return true;
}

static bool is_linked(const TvTable *table, unsigned column)
{
    for (unsigned i = 0; i < table->links->len; i++)
        if (tv_columns_contain(((const TvLink *)table->links->pdata[i])->columns, column))
            return true;
    return false;
}

/* A table that repeats the names of another's key of several columns. */
static bool infer_composite(const TvInferring *inferring, unsigned table, unsigned other,
                            GError **error)
{
    TvTable *own = ((const TvNaming *)inferring->namings->pdata[table])->table;
    const TvNaming *target = inferring->namings->pdata[other];
    TvColumns key = g_array_index(inferring->keys, TvColumns, other);
    TvColumns own_key = g_array_index(inferring->keys, TvColumns, table);
    g_auto(TvColumns) columns = {0};
    bool is_own_key = own_key.count == key.count;
    bool has_new_column = false;
    for (unsigned i = 0; key.count > 1 && i < key.count; i++) {
        int column = tv_table_find_column(own, target->table->columns[key.at[i]].name, NULL);
        if (column < 0 || tv_name_is_bare(&target->columns[key.at[i]]))
            return true;
        is_own_key &= tv_columns_contain(own_key, (unsigned)column);
        has_new_column |= !is_linked(own, (unsigned)column);
        tv_columns_add(&columns, (unsigned)column);
    }
    if (is_own_key || !has_new_column)
        return true;
    TvInferredLink tried = {{own, columns, target->table, key}};
    if (!tv_measure_link(&tried.link, false, inferring->context, &tried.measure, error))
        return false;
    if (support(&tried.measure, &(Candidate){target}) > 0)
        propose(inferring, tried);
    return true;
}

bool tv_infer_links(const TvInferring *inferring, unsigned table, GError **error)
{
    const TvTable *own = ((const TvNaming *)inferring->namings->pdata[table])->table;
    for (unsigned column = 0; column < own->column_count; column++)
        if (tv_can_identify(&own->columns[column]) && !is_linked(own, column) &&
            !infer_from_column(inferring, table, column, error))
            return false;
    g_autoptr(GArray) others = tv_name_index_composites(inferring->index, own);
    for (unsigned i = 0; i < others->len; i++)
        if (!infer_composite(inferring, table, g_array_index(others, unsigned, i), error))
            return false;
    return true;
}
