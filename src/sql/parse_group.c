/* ROLLUP, CUBE and GROUPING SETS, which reach the parser as calls, written out as sets of keys. */
#include "sql/parse.h"
#include "sql/walk.h"

enum { MOST_SETS = 64, MOST_KEYS = 64 };

/* Each has a bit for every key that it keeps. */
typedef struct {
    uint64_t at[MOST_SETS];
    unsigned count;
} Sets;

static void add_set(TvParser *parser, Sets *sets, uint64_t keys)
{
    if (sets->count < MOST_SETS)
        sets->at[sets->count++] = keys;
    else
        tv_parse_refuse(parser, "grouping by more than 64 sets");
}

/* One key, or several in brackets. */
static uint64_t add_keys(TvParser *parser, TvSelect *select, TvExpr *term)
{
    uint64_t keys = 0;
    if (tv_expr_is_call(term, TV_FN_ROW)) {
        for (unsigned i = 0; i < term->arg_count; i++)
            keys |= add_keys(parser, select, term->args[i]);
    } else if (select->group_by->len < MOST_KEYS) {
        keys = (uint64_t)1 << select->group_by->len;
        g_ptr_array_add(select->group_by, term);
    } else {
        tv_parse_refuse(parser, "grouping sets with more than 64 keys");
    }
    return keys;
}

static Sets roll_up(TvParser *parser, TvSelect *select, TvExpr *const *terms, unsigned count)
{
    Sets sets = {.count = 1};
    for (unsigned i = 0; i < count; i++)
        add_set(parser, &sets, sets.at[sets.count - 1] | add_keys(parser, select, terms[i]));
    return sets;
}

static Sets combine(TvParser *parser, const Sets *left, const Sets *right)
{
    Sets sets = {0};
    for (unsigned i = 0; i < left->count; i++)
        for (unsigned j = 0; j < right->count; j++)
            add_set(parser, &sets, left->at[i] | right->at[j]);
    return sets;
}

static Sets sets_of(TvParser *parser, TvSelect *select, TvExpr *term)
{
    if (tv_expr_is_named(term, "rollup"))
        return roll_up(parser, select, term->args, term->arg_count);
    bool is_cube = tv_expr_is_named(term, "cube");
    if (!is_cube && !tv_expr_is_named(term, "grouping sets"))
        return (Sets){{add_keys(parser, select, term)}, 1};
    Sets sets = {.count = is_cube};
    for (unsigned i = 0; i < term->arg_count; i++) {
        Sets more = is_cube ? roll_up(parser, select, &term->args[i], 1)
                            : sets_of(parser, select, term->args[i]);
        if (is_cube)
            sets = combine(parser, &sets, &more);
        for (unsigned j = 0; !is_cube && j < more.count; j++)
            add_set(parser, &sets, more.at[j]);
    }
    return sets;
}

static bool has_sets(const GPtrArray *terms)
{
    for (unsigned i = 0; i < terms->len; i++) {
        const TvExpr *term = terms->pdata[i];
        if (tv_expr_is_named(term, "rollup") || tv_expr_is_named(term, "cube") ||
            tv_expr_is_named(term, "grouping sets") || tv_expr_is_named(term, "with rollup") ||
            tv_expr_is_call(term, TV_FN_ROW))
            return true;
    }
    return false;
}

void tv_parse_grouping(TvParser *parser, TvSelect *select, GPtrArray *terms)
{
    if (!has_sets(terms)) {
        select->group_by = terms;
        return;
    }
    Sets sets = {.count = 1};
    select->with_rollup = tv_expr_is_named(terms->pdata[terms->len - 1], "with rollup");
    if (select->with_rollup)
        sets = roll_up(parser, select, (TvExpr **)terms->pdata, terms->len - 1);
    for (unsigned i = 0; !select->with_rollup && i < terms->len; i++) {
        Sets more = sets_of(parser, select, terms->pdata[i]);
        sets = combine(parser, &sets, &more);
    }
    if (sets.count == 1 && select->group_by->len > 0)
        return;
    select->sets = memcpy(tv_plan_alloc(parser->plan, sizeof sets.at), sets.at, sizeof sets.at);
    select->set_count = sets.count;
}
