/* A pipeline starts at one table of the query, in a collection rooted at it or at its home. It
 * takes all that is embedded there along the query's joins, and looks up the rest row by row. */
#include "design/cost.h"

#include "design/prices.h"

#define LOOSE_JOIN_SHARE 0.1

typedef struct {
    const TvSketch *sketch;
    const TvAccess *access;
    bool keeps_shape; /* the result is nested as the documents are */
    GArray *steps;
    TvCost cost;
} Planner;

/* A use, read at a spot. `onward` are its neighbours that are still to be read. */
typedef struct {
    unsigned use;
    uint64_t onward;
    TvSpot *spot;
} Visit;

/* How a collection's documents are found. */
typedef struct {
    double documents;
    TvSpot *spot; /* of the index; NULL for a scan */
    TvIndexKey key;
    double elements; /* of arrays, that a scan's filters look at */
} Entry;

static void record(const Planner *planner, TvStep step)
{
    if (planner->steps != NULL)
        g_array_append_val(planner->steps, step);
}

static double document_bytes(const TvOutline *outline)
{
    return outline->root->bytes / MAX(outline->documents, 1);
}

static Visit next_visit(const TvAccess *access, Visit visit, unsigned use)
{
    bool is_derived = access->uses[MAX(use, visit.use)].is_derived;
    const TvWay *way = is_derived ? NULL : tv_access_way(access, visit.use, use);
    return (Visit){use, access->uses[use].neighbours & ~(UINT64_C(1) << visit.use),
                   way != NULL ? tv_spot_child(visit.spot, way) : NULL};
}

static bool is_optional(const TvAccess *access, Visit visit, unsigned use)
{
    return use > visit.use && access->uses[use].is_optional;
}

/* The share of a use's rows that pass its filters, and those of what is embedded in it. Notes in
 * `entry`, unless it is NULL, the index that finds the fewest documents. */
static double passing(const Planner *planner, Visit visit, Entry *entry)
{
    const GPtrArray *filters = planner->access->uses[visit.use].filters;
    double share = 1;
    for (unsigned i = 0; i < filters->len; i++)
        share *= ((const TvFilter *)filters->pdata[i])->share;
    if (entry != NULL && filters->len > 0) {
        entry->elements += visit.spot->in_array ? filters->len * tv_spot_copies(visit.spot) : 0;
        TvSeek seek = tv_spot_seek(planner->sketch, visit.spot, filters, -1);
        if (seek.documents < entry->documents)
            *entry = (Entry){seek.documents, visit.spot, seek.key, entry->elements};
    }
    for (uint64_t rest = visit.onward; rest != 0;) {
        Visit next = next_visit(planner->access, visit, tv_take_use(&rest));
        if (next.spot == NULL || is_optional(planner->access, visit, next.use))
            continue;
        double matches = next.spot->way->fan_out * passing(planner, next, entry);
        share *= MIN(matches, 1);
    }
    return share;
}

static void pay_for_documents(Planner *planner, const TvOutline *outline, double count,
                              double price)
{
    planner->cost.documents += count;
    planner->cost.bytes += count * document_bytes(outline);
    planner->cost.time += count * (price + document_bytes(outline) * TV_PRICE_READ_BYTE);
}

/* From `documents` that were found to the `rows` wanted in them, `times` over. */
static void pay_to_reach(Planner *planner, const TvSpot *spot, double documents, double rows,
                         double times)
{
    const TvOutline *outline = spot->outline;
    planner->cost.time += times * documents * document_bytes(outline) * TV_PRICE_PIPE_BYTE;
    if (spot->parent == NULL)
        return;
    double share = documents / MAX(outline->documents, 1);
    for (const TvSpot *above = spot; above->parent != NULL; above = above->parent) {
        planner->cost.time += times * share * tv_spot_copies(above) * TV_PRICE_ROW;
        planner->cost.stages++;
    }
    if (spot->repeats)
        planner->cost.time +=
            times * rows * tv_spot_copies(spot) / MAX(spot->table->rows, 1) * TV_PRICE_GROUP;
    planner->cost.time += times * TV_PRICE_UNION;
    planner->cost.stages += 2 + spot->repeats;
}

/* A copy that is neither a whole collection nor the home may lack rows. */
static bool is_complete(const TvSketch *sketch, const TvSpot *spot)
{
    return spot == sketch->homes[spot->table->number] ||
           (spot->parent == NULL && (spot->node == NULL || spot->node->where_slot < 0));
}

static unsigned count_embedded(const TvAccess *access, Visit visit)
{
    unsigned count = 0;
    for (uint64_t rest = visit.onward; rest != 0;) {
        Visit next = next_visit(access, visit, tv_take_use(&rest));
        count += next.spot != NULL ? 1 + count_embedded(access, next) : 0;
    }
    return count;
}

static TvSpot *choose_far_end(const Planner *planner, Visit visit)
{
    unsigned table = planner->access->uses[visit.use].table->number;
    const GPtrArray *places = planner->sketch->places[table];
    Visit best = {visit.use, visit.onward, planner->sketch->homes[table]};
    for (unsigned i = 0; i < places->len; i++) {
        visit.spot = places->pdata[i];
        if (visit.spot != best.spot && is_complete(planner->sketch, visit.spot) &&
            count_embedded(planner->access, visit) > count_embedded(planner->access, best))
            best = visit;
    }
    return best.spot;
}

/* Returns the rows that each call finds. */
static double look_up(Planner *planner, Visit visit, const TvWay *way, double calls)
{
    const TvSpot *spot = visit.spot;
    const TvOutline *outline = spot->outline;
    double rows = way != NULL ? way->fan_out : spot->table->rows * LOOSE_JOIN_SHARE;
    double found = MIN(rows * tv_spot_copies(spot) / MAX(spot->table->rows, 1), outline->documents);
    TvIndexKey key = tv_spot_join_key(planner->sketch, spot, way);
    if (key.count > 0) {
        record(planner, (TvStep){TV_STEP_INDEX, visit.spot, visit.use, key});
        pay_for_documents(planner, outline, calls * found, TV_PRICE_FETCH);
    } else {
        pay_for_documents(planner, outline, calls * outline->documents, TV_PRICE_SCAN);
    }
    pay_to_reach(planner, spot, found, rows, calls);
    bool is_plain = spot->parent == NULL && key.count > 0 && way->link->columns.count == 1 &&
                    planner->access->uses[visit.use].filters->len == 0;
    planner->cost.time += calls * (TV_PRICE_LOOKUP + (is_plain ? 0 : TV_PRICE_SUB_PIPELINE));
    planner->cost.lookups++;
    planner->cost.stages += 1 + !planner->keeps_shape;
    return rows;
}

/* `rows` of the visit's use have passed their filters. */
static void go_on(Planner *planner, Visit visit, double rows)
{
    const TvAccess *access = planner->access;
    bool is_turned = access->is_nested && !planner->keeps_shape;
    planner->cost.time += is_turned ? rows * TV_PRICE_GROUP : 0;
    for (uint64_t rest = visit.onward; rest != 0;) {
        Visit next = next_visit(access, visit, tv_take_use(&rest));
        const TvWay *way = tv_access_way(access, visit.use, next.use);
        bool is_embedded = next.spot != NULL;
        if (!is_embedded)
            next.spot = choose_far_end(planner, next);
        record(planner, (TvStep){is_embedded ? TV_STEP_EMBEDDED : TV_STEP_LOOKUP, next.spot,
                                 next.use, .way = way, .from = visit.spot});
        double each = is_embedded ? way->fan_out : look_up(planner, next, way, rows);
        double matches = each * passing(planner, next, NULL);
        bool unwinds = !planner->keeps_shape && (!is_embedded || way->most_rows > 1);
        planner->cost.time += rows * each * (unwinds ? TV_PRICE_ROW : TV_PRICE_NESTED);
        planner->cost.stages += is_embedded && unwinds;
        /* A row that lacked an embedded match is already gone; one that lacks a lookup's goes. */
        bool is_inner = !is_optional(access, visit, next.use);
        go_on(planner, next, rows * (is_embedded && is_inner ? MAX(matches, 1) : matches));
        rows *= is_inner && !is_embedded ? MIN(matches, 1) : 1;
    }
}

/* The share of the starting rows that are needed before LIMIT is met. */
static double share_needed(const TvAccess *access, Visit visit, double rows)
{
    if (access->limit == 0 || (access->order_use >= 0 && access->order_use != (int)visit.use))
        return 1;
    for (unsigned i = 0; i < access->use_count; i++)
        if (i != visit.use && access->uses[i].filters->len > 0 && access->uses[i].can_start)
            return 1;
    return MIN(1, access->limit / MAX(rows, 1));
}

static Entry choose_entry(const Planner *planner, Visit visit, Entry filtered, double needed)
{
    const TvAccess *access = planner->access;
    double all = visit.spot->outline->documents;
    Entry best = {all, .elements = filtered.elements};
    if (filtered.spot != NULL && filtered.documents < all / 2)
        best = filtered;
    if (access->order_use < 0)
        best.documents *= needed;
    if (access->order_use != (int)visit.use || visit.spot->parent != NULL)
        return best;
    TvSeek sorted = tv_spot_seek(planner->sketch, visit.spot, access->uses[visit.use].filters,
                                 (int)access->order_column);
    if (sorted.documents * needed < best.documents / 2)
        best = (Entry){sorted.documents * needed, visit.spot, sorted.key, filtered.elements};
    return best;
}

static void start_at(Planner *planner, Visit visit)
{
    const TvSpot *spot = visit.spot;
    const TvOutline *outline = spot->outline;
    planner->keeps_shape =
        planner->access->is_nested && planner->access->uses[visit.use].parent < 0;
    Entry filtered = {outline->documents};
    double rows = spot->table->rows * passing(planner, visit, &filtered);
    double needed = share_needed(planner->access, visit, rows);
    Entry entry = choose_entry(planner, visit, filtered, needed);
    record(planner, (TvStep){TV_STEP_START, visit.spot, visit.use});
    if (entry.spot != NULL)
        record(planner, (TvStep){TV_STEP_INDEX, entry.spot, visit.use, entry.key});
    pay_for_documents(planner, outline, entry.documents,
                      entry.spot ? TV_PRICE_FETCH : TV_PRICE_SCAN);
    planner->cost.time +=
        entry.spot && !tv_spot_is_id(entry.spot, entry.key.columns[0]) ? TV_PRICE_INDEX : 0;
    double share_read = entry.documents / MAX(outline->documents, 1);
    planner->cost.time +=
        share_read * (entry.elements * TV_PRICE_MATCH + tv_home_unattached(spot) * TV_PRICE_FETCH);
    double holding = rows * tv_spot_copies(spot) / MAX(spot->table->rows, 1);
    pay_to_reach(planner, spot, MIN(entry.documents, holding), rows * needed, 1);
    planner->cost.time += rows * needed * TV_PRICE_NESTED;
    planner->cost.stages += 2;
    unsigned stages = planner->cost.stages;
    go_on(planner, visit, rows * needed);
    /* The unattached rows have nothing embedded, so their pipeline looks everything up. */
    if (spot->parent != NULL) {
        planner->cost.stages += planner->cost.stages - stages;
        planner->cost.time += rows * needed * (1 - spot->route->reach) *
                              count_embedded(planner->access, visit) * TV_PRICE_LOOKUP;
    }
}

static double time_of(const Planner *planner)
{
    return planner->cost.time + planner->cost.stages * TV_PRICE_STAGE;
}

/* The uses of one tree lie together, from its root on. Returns the end of them. */
static unsigned plan_tree(Planner *planner, unsigned root)
{
    const TvAccess *access = planner->access;
    Planner best = {0};
    Visit start = {0};
    unsigned use = root;
    for (; use == root || (use < access->use_count && access->uses[use].parent >= 0); use++) {
        const GPtrArray *places = planner->sketch->places[access->uses[use].table->number];
        for (unsigned i = 0; access->uses[use].can_start && i < places->len; i++) {
            Visit visit = {use, access->uses[use].neighbours, places->pdata[i]};
            if (!is_complete(planner->sketch, visit.spot))
                continue;
            Planner trial = {planner->sketch, access, .cost = planner->cost};
            start_at(&trial, visit);
            if (start.spot == NULL || time_of(&trial) < time_of(&best)) {
                best = trial;
                start = visit;
            }
        }
    }
    if (planner->steps != NULL && start.spot != NULL)
        start_at(planner, start);
    planner->cost = best.cost;
    return use;
}

static void pay_for_copies(Planner *planner, TvSpot *spot, double rows)
{
    const TvAccess *access = planner->access;
    bool inserts = access->inserted_rows > 0;
    /* Nothing points to a new row yet. */
    if (inserts && spot->parent != NULL && !spot->way->goes_down)
        return;
    double copies = rows * (spot->repeats ? tv_spot_copies(spot) / MAX(spot->table->rows, 1) : 1);
    planner->cost.copies += copies;
    planner->cost.time += TV_PRICE_STATEMENT + copies * TV_PRICE_WRITE +
                          copies * document_bytes(spot->outline) * TV_PRICE_WRITE_BYTE;
    for (const TvSpot *child = spot->first_child; inserts && child; child = child->next_sibling)
        planner->cost.time += child->way->goes_down ? 0 : TV_PRICE_STATEMENT;
    if (spot->parent == NULL)
        return;
    TvSpot *sought = inserts ? spot->parent : spot;
    TvColumns columns = inserts ? tv_way_from_columns(spot->way) : spot->table->table->key;
    if (columns.count > 0 && tv_spot_has_index(planner->sketch, sought, columns.at[0]))
        record(planner, (TvStep){TV_STEP_INDEX, sought, .key = tv_index_key(columns.at[0])});
    else
        pay_for_documents(planner, spot->outline, spot->outline->documents, TV_PRICE_SCAN);
}

static void plan_write(Planner *planner)
{
    const TvAccess *access = planner->access;
    double rows = access->inserted_rows;
    if (rows == 0) {
        const GPtrArray *filters = access->uses[0].filters;
        rows = access->written->rows;
        for (unsigned i = 0; i < filters->len; i++)
            rows *= ((const TvFilter *)filters->pdata[i])->share;
        rows = MAX(rows, 1);
    }
    const GPtrArray *places = planner->sketch->places[access->written->number];
    for (unsigned i = 0; i < places->len; i++)
        pay_for_copies(planner, places->pdata[i], rows);
}

TvCost tv_cost(const TvSketch *sketch, const TvAccess *access, GArray *steps)
{
    for (unsigned i = 0; i < access->use_count; i++)
        if (sketch->homes[access->uses[i].table->number] == NULL)
            return (TvCost){0};
    Planner planner = {sketch, access, .steps = steps};
    for (unsigned root = 0; root < access->use_count;)
        root = plan_tree(&planner, root);
    if (access->written != NULL)
        plan_write(&planner);
    else
        planner.cost.time += TV_PRICE_STATEMENT;
    planner.cost.time = time_of(&planner);
    return planner.cost;
}

void tv_choose_indexes(TvSketch *sketch, const GArray *demand)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(TvStep));
    for (unsigned i = 0; i < demand->len; i++)
        tv_cost(sketch, &g_array_index(demand, TvAccess, i), steps);
    for (unsigned i = 0; i < steps->len; i++) {
        const TvStep *step = &g_array_index(steps, TvStep, i);
        if (step->kind == TV_STEP_INDEX)
            tv_spot_add_index(step->spot, step->key);
    }
    sketch->has_any_index = false;
}
