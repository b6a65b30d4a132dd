/* One join: where the rows already meet it is local, and otherwise the model chooses among
 * repartitioning one side, both, and broadcasting one. */
#include "cluster/planning.h"

#include <math.h>

/* The two sides of each equality between the fragments. */
typedef struct {
    GPtrArray *all[2];
    GPtrArray *hashable[2];
} Pairs;

typedef struct {
    bool moves[2];
    TvShipment shipments[2];
    bool swaps; /* the right side is the outer loop */
    double seconds;
} Way;

static bool are_comparable(const TvPlanner *planner, TvKind left, TvKind right)
{
    return planner->nodes == TV_DIALECT_SQLITE || left == right ||
           (tv_kind_is_number(left) && tv_kind_is_number(right)) ||
           (tv_kind_is_moment(left) && tv_kind_is_moment(right));
}

static Pairs find_pairs(TvPlanner *planner, const TvJoin *join)
{
    Pairs pairs = {{tv_planner_list(planner), tv_planner_list(planner)},
                   {tv_planner_list(planner), tv_planner_list(planner)}};
    for (unsigned i = 0; i < join->conditions->len; i++) {
        const TvExpr *condition = join->conditions->pdata[i];
        if (!tv_expr_is_call(condition, TV_FN_EQUAL))
            continue;
        bool turned = !tv_fragment_covers(join->left, condition->args[0]);
        TvExpr *sides[] = {condition->args[turned], condition->args[!turned]};
        if (!tv_fragment_covers(join->left, sides[0]) || tv_fragment_covers(join->left, sides[1]) ||
            !tv_fragment_covers(join->right, sides[1]) || tv_fragment_covers(join->right, sides[0]))
            continue;
        bool hashable = tv_planner_can_hash(planner, sides[0]) &&
                        tv_planner_can_hash(planner, sides[1]) &&
                        are_comparable(planner, sides[0]->type.kind, sides[1]->type.kind);
        for (unsigned side = 0; side < 2; side++) {
            g_ptr_array_add(pairs.all[side], sides[side]);
            if (hashable)
                g_ptr_array_add(pairs.hashable[side], sides[side]);
        }
    }
    return pairs;
}

static double joined_rows(const TvPlanner *planner, const TvJoin *join, const Pairs *pairs)
{
    double distinct = 1;
    double most = MAX(join->left->rows, join->right->rows);
    for (unsigned i = 0; i < pairs->all[0]->len; i++) {
        double left = tv_estimate_distinct(planner, pairs->all[0]->pdata[i], join->left->rows);
        double right = tv_estimate_distinct(planner, pairs->all[1]->pdata[i], join->right->rows);
        distinct *= MAX(left, right);
        most = MAX(most, MAX(left, right));
    }
    double rows = join->left->rows * join->right->rows / MAX(1, MIN(distinct, most)) /
                  pow(3, join->conditions->len - pairs->all[0]->len);
    rows = MAX(rows, join->kind != TV_JOIN_INNER ? join->left->rows : 0);
    return MIN(1e30, MAX(rows, join->kind == TV_JOIN_FULL ? join->right->rows : 0));
}

/* For each part of the key of `side`, the other side's expression that equals it; or NULL. */
static GPtrArray *counterpart(TvPlanner *planner, const TvFragment *fragment, const Pairs *pairs,
                              unsigned side, const TvFragment *keyed_other)
{
    GPtrArray *found = tv_planner_list(planner);
    for (unsigned part = 0; part < fragment->key->len; part++) {
        for (unsigned i = 0; i < pairs->hashable[side]->len && found->len == part; i++) {
            TvExpr *other = pairs->hashable[!side]->pdata[i];
            if (tv_exprs_find(fragment->key->pdata[part], pairs->hashable[side]->pdata[i]) >= 0 &&
                (keyed_other == NULL || tv_exprs_find(keyed_other->key->pdata[part], other) >= 0))
                g_ptr_array_add(found, other);
        }
        if (found->len == part)
            return NULL;
    }
    return found->len > 0 ? found : NULL;
}

static bool rows_meet(TvPlanner *planner, const TvJoin *join, const Pairs *pairs)
{
    const TvFragment *left = join->left;
    const TvFragment *right = join->right;
    if (left->is_whole || right->is_whole)
        return (left->is_whole && right->is_whole) || join->kind == TV_JOIN_INNER ||
               (join->kind == TV_JOIN_LEFT && right->is_whole);
    return left->range_of == right->range_of && left->key->len == right->key->len &&
           counterpart(planner, left, pairs, 0, right) != NULL;
}

static double joined_share(const TvFragment *one, const TvFragment *other)
{
    return one->is_whole     ? other->share
           : other->is_whole ? one->share
                             : MAX(one->share, other->share);
}

/* A small table stays in the processor's cache, so its first levels are nearly free. */
static double levels(double rows)
{
    return MAX(0, log2(1 + rows) - 6);
}

/* All the work of both fragments, with `outer` scanned and `inner` looked up. */
static TvLoad loop_load(const TvPlanner *planner, const TvFragment *outer, const TvFragment *inner,
                        const Pairs *pairs, unsigned inner_side, double rows)
{
    const GPtrArray *sought = pairs->all[inner_side];
    double probes = tv_fragment_busiest(outer);
    double held = tv_fragment_busiest(inner);
    double found = rows * joined_share(outer, inner);
    TvLoad load = outer->load;
    load.of[TV_TERM_LOOK_UP] += MAX(probes, found);
    unsigned by = 0;
    bool has_index = false;
    for (unsigned i = 0; inner->stored != NULL && i < sought->len && !has_index; i++) {
        has_index = tv_estimate_is_indexed(sought->pdata[i]);
        by = has_index ? i : 0;
    }
    if (!has_index)
        tv_load_add(&load, &inner->load);
    if (sought->len == 0) {
        load.of[TV_TERM_SCAN] += probes * held;
        return load;
    }
    double depth = levels(has_index ? inner->stored->rows * inner->share : held);
    if (!tv_estimate_in_order(planner, outer, pairs->all[!inner_side]->pdata[by]))
        load.of[TV_TERM_DESCEND] += probes * depth;
    if (!has_index || inner->stored->table->key.count > 1 || !inner->stored->table->key_enforced)
        load.of[TV_TERM_SEARCH] += probes * log2(2 + held);
    if (has_index) {
        load.of[TV_TERM_READ] +=
            found * inner->load.of[TV_TERM_READ] / MAX(1, inner->load.of[TV_TERM_SCAN]);
        return load;
    }
    bool in_order = tv_estimate_in_order(planner, inner, sought->pdata[0]);
    load.of[TV_TERM_INDEX] += held * (log2(2 + held) / 2 + (in_order ? 0 : depth));
    load.of[TV_TERM_WRITE] += inner->is_join ? 2 * held : 0;
    return load;
}

static void consider(TvPlanner *planner, const TvJoin *join, const Pairs *pairs, Way way, Way *best)
{
    const TvFragment *sides[] = {join->left, join->right};
    TvLoad moving = {0};
    for (unsigned side = 0; side < 2; side++) {
        if (!way.moves[side])
            continue;
        TvLoad load = tv_shipment_load(planner, sides[side], &way.shipments[side]);
        tv_load_add(&moving, &load);
        tv_load_add(&moving, &sides[side]->load);
        sides[side] = tv_shipment_arrival(planner, sides[side], &way.shipments[side]);
    }
    double rows = joined_rows(planner, join, pairs);
    for (unsigned swaps = 0; swaps <= (join->kind == TV_JOIN_INNER); swaps++) {
        TvLoad load = loop_load(planner, sides[swaps], sides[!swaps], pairs, !swaps, rows);
        tv_load_add(&load, &moving);
        /* The rows are shared out as the join leaves them, for whatever comes next. */
        load.of[TV_TERM_COMPUTE] += rows * joined_share(sides[0], sides[1]);
        way.swaps = swaps;
        way.seconds = tv_model_seconds(planner->model, &load, planner->ranks);
        if (way.seconds < best->seconds || isinf(best->seconds))
            *best = way;
    }
}

static Way moving(TvPlanner *planner, const TvJoin *join, Way way, unsigned side,
                  const GPtrArray *key)
{
    const TvFragment *fragment = side == 0 ? join->left : join->right;
    way.moves[side] = key != NULL || !fragment->is_whole;
    way.shipments[side] =
        tv_shipment_of_rows(planner, fragment, key ? TV_MOVE_BY_HASH : TV_MOVE_TO_ALL, key);
    return way;
}

static Way choose_way(TvPlanner *planner, const TvJoin *join, const Pairs *pairs)
{
    Way best = {.seconds = INFINITY};
    const Way stay = {0};
    if (rows_meet(planner, join, pairs)) {
        consider(planner, join, pairs, stay, &best);
        return best;
    }
    for (unsigned side = 0; side < 2; side++) {
        const TvFragment *fragment = side == 0 ? join->left : join->right;
        const GPtrArray *key =
            fragment->range_of == NULL ? counterpart(planner, fragment, pairs, side, NULL) : NULL;
        if (key != NULL)
            consider(planner, join, pairs, moving(planner, join, stay, !side, key), &best);
    }
    if (pairs->hashable[0]->len > 0) {
        Way left = moving(planner, join, stay, 0, pairs->hashable[0]);
        consider(planner, join, pairs, moving(planner, join, left, 1, pairs->hashable[1]), &best);
    }
    Way right = moving(planner, join, stay, 1, NULL);
    consider(planner, join, pairs,
             join->kind == TV_JOIN_FULL ? moving(planner, join, right, 0, NULL) : right, &best);
    if (join->kind == TV_JOIN_INNER)
        consider(planner, join, pairs, moving(planner, join, stay, 0, NULL), &best);
    return best;
}

double tv_join_price(TvPlanner *planner, const TvJoin *join, double *rows)
{
    Pairs pairs = find_pairs(planner, join);
    *rows = joined_rows(planner, join, &pairs);
    return choose_way(planner, join, &pairs).seconds;
}

/* A full join's side cannot leave its filter for later, nor to ON. */
static const TvFragment *enclose(TvPlanner *planner, const TvFragment *fragment)
{
    if (fragment->where == NULL)
        return fragment;
    const GPtrArray *columns = tv_fragment_needed(planner, fragment);
    unsigned number = ++planner->names;
    TvFragment *enclosed = tv_planner_copy(planner, fragment, sizeof *fragment);
    enclosed->from =
        tv_planner_format(planner, "(%s) AS t%u",
                          tv_planner_print_select(planner, "SELECT", columns, fragment), number);
    enclosed->where = NULL;
    enclosed->is_join = false;
    for (unsigned i = 0; i < columns->len; i++)
        tv_planner_bind(planner, columns->pdata[i],
                        tv_planner_format(planner, "t%u.c%u", number, i));
    return enclosed;
}

/* Rows that an outer join fills with NULLs are not where NULL would send them. */
static void inherit_key(TvPlanner *planner, TvFragment *joined, const TvJoin *join,
                        const Pairs *pairs)
{
    const TvFragment *keyed = join->left->is_whole ? join->right : join->left;
    joined->range_of = keyed->range_of;
    for (unsigned part = 0; join->kind != TV_JOIN_FULL && part < keyed->key->len; part++) {
        GPtrArray *alike = tv_planner_list(planner);
        g_ptr_array_extend(alike, keyed->key->pdata[part], NULL, NULL);
        g_ptr_array_add(joined->key, alike);
        if (join->kind != TV_JOIN_INNER || keyed->range_of != NULL)
            continue;
        if (!join->left->is_whole && !join->right->is_whole)
            g_ptr_array_extend(alike, join->right->key->pdata[part], NULL, NULL);
        for (unsigned i = 0; i < pairs->hashable[0]->len; i++)
            for (unsigned side = 0; side < 2; side++)
                if (tv_exprs_find(alike, pairs->hashable[side]->pdata[i]) >= 0)
                    tv_exprs_add_new(alike, pairs->hashable[!side]->pdata[i]);
    }
}

/* SQLite keeps the order of a CROSS JOIN, so it does what was priced. */
static const char *join_text(TvPlanner *planner, const TvJoin *join, const TvFragment *outer,
                             const TvFragment *inner)
{
    const char *on = NULL;
    for (unsigned i = 0; i < join->conditions->len; i++)
        on = tv_planner_and(planner, on, tv_planner_print(planner, join->conditions->pdata[i]));
    on = tv_planner_and(planner, on, inner->where);
    const char *word = join->kind == TV_JOIN_FULL            ? "FULL "
                       : join->kind == TV_JOIN_LEFT          ? "LEFT "
                       : planner->nodes == TV_DIALECT_SQLITE ? "CROSS "
                                                             : "";
    return tv_planner_format(planner, "%s %sJOIN %s%s%s ON %s", outer->from, word,
                             inner->is_join ? "(" : "", inner->from, inner->is_join ? ")" : "",
                             on != NULL ? on : "1 = 1");
}

TvFragment *tv_plan_join(TvPlanner *planner, const TvJoin *join)
{
    Pairs pairs = find_pairs(planner, join);
    Way way = choose_way(planner, join, &pairs);
    const TvFragment *sides[] = {join->left, join->right};
    for (unsigned side = 0; side < 2; side++) {
        if (way.moves[side])
            sides[side] = tv_ship_rows(planner, sides[side], way.shipments[side]);
        if (join->kind == TV_JOIN_FULL)
            sides[side] = enclose(planner, sides[side]);
    }
    const TvFragment *outer = sides[way.swaps];
    const TvFragment *inner = sides[!way.swaps];
    TvFragment *joined = tv_fragment_new(planner, join_text(planner, join, outer, inner),
                                         joined_rows(planner, join, &pairs));
    g_ptr_array_extend(joined->relations, outer->relations, NULL, NULL);
    g_ptr_array_extend(joined->relations, inner->relations, NULL, NULL);
    joined->where = outer->where;
    joined->is_join = true;
    joined->is_whole = outer->is_whole && inner->is_whole;
    joined->share = joined_share(outer, inner);
    joined->load = loop_load(planner, outer, inner, &pairs, !way.swaps, joined->rows);
    joined->driver = outer->driver;
    joined->sorted_by = outer->sorted_by;
    inherit_key(planner, joined, &(TvJoin){sides[0], sides[1], join->kind}, &pairs);
    return joined;
}
