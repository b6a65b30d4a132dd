#include "design/moves.h"

/* A table gives up its collection only to a parent that it is plainly a part of. */
#define LEAST_REACH_AT_HOME 0.9
enum { MOST_ROWS_AT_HOME = 100 };

static void add_move(GArray *moves, TvMove move)
{
    g_array_append_val(moves, move);
}

static void list_for_spot(const TvSpot *spot, GHashTable *joins, GArray *moves)
{
    add_move(moves, (TvMove){TV_MOVE_CUT, .route = spot->route});
    for (unsigned i = 0; i < spot->table->ways->len; i++) {
        const TvWay *way = spot->table->ways->pdata[i];
        if (!g_hash_table_contains(joins, way) || way->back == spot->way ||
            tv_spot_obstacle(spot, way) != NULL || tv_spot_child(spot, way) != NULL)
            continue;
        add_move(moves, (TvMove){TV_MOVE_COPY, .route = spot->route, .way = way});
        if (!spot->repeats && !tv_way_is_array(way->back))
            add_move(moves, (TvMove){TV_MOVE_ABSORB, .route = spot->route, .way = way});
    }
}

GArray *tv_moves_list(const TvSketch *sketch, const GArray *demand, GHashTable *joins,
                      bool with_mirrors)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(TvMove));
    for (unsigned i = 0; i < demand->len; i++) {
        const TvAccess *access = &g_array_index(demand, TvAccess, i);
        for (unsigned use = 0; use < access->use_count; use++) {
            if (!access->uses[use].can_start || !access->uses[use].table->is_migrated)
                continue;
            add_move(moves, (TvMove){TV_MOVE_GRAFT, access, use});
            if (with_mirrors && access->uses[use].parent < 0)
                add_move(moves, (TvMove){TV_MOVE_MIRROR, access, use});
        }
    }
    for (unsigned i = 0; i < sketch->outlines->len; i++) {
        const GPtrArray *spots = ((const TvOutline *)sketch->outlines->pdata[i])->spots;
        for (unsigned j = 0; j < spots->len; j++)
            list_for_spot(spots->pdata[j], joins, moves);
    }
    return moves;
}

static TvSpot *find_spot(const TvSketch *sketch, const TvRoute *route)
{
    const GPtrArray *places = sketch->places[route->table->number];
    for (unsigned i = 0; i < places->len; i++)
        if (((const TvSpot *)places->pdata[i])->route == route)
            return places->pdata[i];
    return NULL;
}

static TvOutline *collection_of(const TvSketch *sketch, const TvFactsTable *table)
{
    const TvSpot *home = sketch->homes[table->number];
    return home != NULL && home->parent == NULL ? home->outline : NULL;
}

static TvSpot *same_spot(const TvOutline *copy, const TvSpot *spot)
{
    return spot->parent == NULL ? copy->root
                                : tv_spot_child(same_spot(copy, spot->parent), spot->way);
}

static void graft_uses(TvFacts *facts, TvSpot *spot, const TvAccess *access, unsigned use,
                       uint64_t onward)
{
    while (onward != 0) {
        unsigned next = tv_take_use(&onward);
        const TvWay *way = tv_access_way(access, use, next);
        TvSpot *child = way != NULL ? tv_spot_embed(facts, spot, way) : NULL;
        if (child != NULL)
            graft_uses(facts, child, access, next,
                       access->uses[next].neighbours & ~(UINT64_C(1) << use));
    }
}

static void graft_spots(TvFacts *facts, TvSpot *spot, const TvSpot *model)
{
    for (const TvSpot *next = model->first_child; next != NULL; next = next->next_sibling) {
        TvSpot *child = tv_spot_embed(facts, spot, next->way);
        if (child != NULL)
            graft_spots(facts, child, next);
    }
}

static void take_out(TvSketch *sketch, TvOutline *outline, TvChange *change)
{
    if (outline == NULL)
        return;
    tv_sketch_remove(sketch, outline);
    g_ptr_array_add(change->removed, outline);
}

static void put_in(TvSketch *sketch, TvOutline *outline, TvChange *change)
{
    tv_sketch_add(sketch, outline);
    g_ptr_array_add(change->added, outline);
}

static void graft(TvSketch *sketch, const TvMove *move, TvChange *change)
{
    const TvUse *use = &move->access->uses[move->use];
    TvOutline *old = move->kind == TV_MOVE_GRAFT ? collection_of(sketch, use->table) : NULL;
    g_autoptr(TvOutline) outline =
        old != NULL ? tv_outline_copy(old, NULL) : tv_outline_new(sketch->facts, use->table);
    graft_uses(sketch->facts, outline->root, move->access, move->use, use->neighbours);
    if (old != NULL && outline->spots->len == old->spots->len)
        return;
    take_out(sketch, old, change);
    put_in(sketch, g_steal_pointer(&outline), change);
}

static void extend(TvSketch *sketch, const TvSpot *spot, const TvMove *move, TvChange *change)
{
    TvOutline *absorbed =
        move->kind == TV_MOVE_ABSORB ? collection_of(sketch, move->way->to) : NULL;
    if (absorbed == spot->outline || (move->kind == TV_MOVE_ABSORB && absorbed == NULL))
        return;
    g_autoptr(TvOutline) outline = tv_outline_copy(spot->outline, NULL);
    TvSpot *child = tv_spot_embed(sketch->facts, same_spot(outline, spot), move->way);
    if (child == NULL)
        return;
    if (absorbed != NULL)
        graft_spots(sketch->facts, child, absorbed->root);
    take_out(sketch, absorbed, change);
    take_out(sketch, spot->outline, change);
    put_in(sketch, g_steal_pointer(&outline), change);
}

static void cut(TvSketch *sketch, const TvSpot *spot, TvChange *change)
{
    take_out(sketch, spot->outline, change);
    if (spot->parent != NULL)
        put_in(sketch, tv_outline_copy(spot->outline, spot), change);
}

static bool needs_collection(const TvSketch *sketch, const TvFactsTable *table)
{
    const TvSpot *home = sketch->homes[table->number];
    return table->is_migrated &&
           (home == NULL || home->repeats || home->route->reach < LEAST_REACH_AT_HOME ||
            home->route->copies > MOST_ROWS_AT_HOME * MAX(home->outline->documents, 1));
}

static void mend_homes_in(TvSketch *sketch, const GPtrArray *outlines, TvChange *change)
{
    for (unsigned i = 0; i < outlines->len; i++) {
        const GPtrArray *spots = ((const TvOutline *)outlines->pdata[i])->spots;
        for (unsigned j = 0; j < spots->len; j++) {
            const TvFactsTable *table = ((const TvSpot *)spots->pdata[j])->table;
            if (needs_collection(sketch, table))
                put_in(sketch, tv_outline_new(sketch->facts, table), change);
        }
    }
}

bool tv_move_make(TvSketch *sketch, const TvMove *move, TvChange *change)
{
    const TvSpot *spot = move->route != NULL ? find_spot(sketch, move->route) : NULL;
    if (move->route == NULL)
        graft(sketch, move, change);
    else if (spot != NULL && move->kind == TV_MOVE_CUT)
        cut(sketch, spot, change);
    else if (spot != NULL)
        extend(sketch, spot, move, change);
    mend_homes_in(sketch, change->removed, change);
    mend_homes_in(sketch, change->added, change);
    return change->removed->len + change->added->len > 0;
}

static void forget(TvChange *change, const GPtrArray *discarded)
{
    for (unsigned i = 0; i < discarded->len; i++)
        tv_outline_free(discarded->pdata[i]);
    g_ptr_array_set_size(change->removed, 0);
    g_ptr_array_set_size(change->added, 0);
}

void tv_change_keep(TvChange *change)
{
    forget(change, change->removed);
}

void tv_change_undo(TvChange *change, TvSketch *sketch)
{
    for (unsigned i = 0; i < change->added->len; i++)
        tv_sketch_remove(sketch, change->added->pdata[i]);
    for (unsigned i = 0; i < change->removed->len; i++)
        tv_sketch_add(sketch, change->removed->pdata[i]);
    forget(change, change->added);
}

void tv_sketch_mend_homes(TvSketch *sketch)
{
    for (unsigned i = 0; i < sketch->facts->tables->len; i++)
        if (needs_collection(sketch, sketch->facts->tables->pdata[i]))
            tv_sketch_add(sketch, tv_outline_new(sketch->facts, sketch->facts->tables->pdata[i]));
}
