#include "design/metrics.h"

enum { MOST_COVER_STEPS = 100000 };

typedef struct {
    const TvFactsTable *tables[TV_MOST_USES];
    unsigned length;
} Path;

/* The least depth at which a path is found, or 0. */
typedef struct {
    bool whole;
    unsigned run_depth;
    unsigned gapped_depth;
} Finding;

typedef struct {
    unsigned found;
    unsigned depth;
} Coverage;

/* What one collection has of a query, or the best of that over all of them. */
typedef struct {
    Coverage whole;
    Coverage runs;
    Coverage gapped;
    unsigned directed_edges;
    unsigned edges;
} Match;

static unsigned least_depth(unsigned one, unsigned other)
{
    return one == 0 || (other != 0 && other < one) ? other : one;
}

/* `matched` of the path's tables lie, in order, between `start` and the parent of `spot`. */
static void follow(const Path *path, const TvSpot *start, const TvSpot *spot, unsigned matched,
                   Finding *finding)
{
    bool fits = spot->table == path->tables[matched];
    bool ends = fits && matched + 1 == path->length;
    if (ends && spot->depth - start->depth == matched) {
        finding->run_depth = least_depth(finding->run_depth, start->depth);
        finding->whole = finding->whole || (start->parent == NULL && spot->first_child == NULL);
    } else if (ends) {
        finding->gapped_depth = least_depth(finding->gapped_depth, start->depth);
    }
    for (const TvSpot *child = spot->first_child; path->length > 1 && child != NULL;
         child = child->next_sibling)
        follow(path, start, child, matched + (fits && !ends), finding);
}

static void read_path(const TvAccess *access, unsigned leaf, Path *path)
{
    path->length = 0;
    for (int use = (int)leaf; use >= 0; use = access->uses[use].parent)
        path->length++;
    unsigned position = path->length;
    for (int use = (int)leaf; use >= 0; use = access->uses[use].parent)
        path->tables[--position] = access->uses[use].table;
}

static void cover(Coverage *coverage, unsigned depth)
{
    coverage->found += depth > 0;
    coverage->depth = least_depth(coverage->depth, depth);
}

static void match_path(const TvOutline *outline, const TvAccess *access, unsigned leaf,
                       Match *match)
{
    Path path;
    read_path(access, leaf, &path);
    Finding finding = {0};
    for (unsigned i = 0; i < outline->spots->len; i++) {
        const TvSpot *start = outline->spots->pdata[i];
        if (start->table == path.tables[0])
            follow(&path, start, start, 0, &finding);
    }
    cover(&match->whole, finding.whole);
    cover(&match->runs, finding.run_depth);
    cover(&match->gapped, finding.gapped_depth);
}

static void match_edge(const TvOutline *outline, const TvFactsTable *upper,
                       const TvFactsTable *lower, Match *match)
{
    bool along = false;
    bool against = false;
    for (unsigned i = 1; i < outline->spots->len; i++) {
        const TvSpot *spot = outline->spots->pdata[i];
        along = along || (spot->table == lower && spot->parent->table == upper);
        against = against || (spot->table == upper && spot->parent->table == lower);
    }
    match->directed_edges += along;
    match->edges += along || against;
}

static bool is_leaf(const TvAccess *access, unsigned use)
{
    return access->uses[use].neighbours >> use == 0;
}

static void keep_best(Coverage *best, Coverage coverage)
{
    if (coverage.found > best->found ||
        (coverage.found == best->found && coverage.depth < best->depth))
        *best = coverage;
}

static void match_outline(const TvOutline *outline, const TvAccess *access, Match *best)
{
    Match match = {0};
    for (unsigned i = 0; i < access->use_count; i++) {
        const TvUse *use = &access->uses[i];
        if (is_leaf(access, i))
            match_path(outline, access, i, &match);
        if (use->parent >= 0)
            match_edge(outline, access->uses[use->parent].table, use->table, &match);
    }
    keep_best(&best->whole, match.whole);
    keep_best(&best->runs, match.runs);
    keep_best(&best->gapped, match.gapped);
    best->directed_edges = MAX(best->directed_edges, match.directed_edges);
    best->edges = MAX(best->edges, match.edges);
}

/* A collection, and a bit for each of the query's tables that it has. */
typedef struct {
    const TvOutline *outline;
    uint64_t tables;
} Holder;

/* `positions` leads from an outline to its place among the holders, counted from 1. */
static void add_holder(GArray *holders, GHashTable *positions, const TvOutline *outline,
                       uint64_t table)
{
    unsigned position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, outline));
    if (position == 0) {
        position = g_array_append_vals(holders, &(Holder){outline}, 1)->len;
        g_hash_table_insert(positions, (void *)outline, GUINT_TO_POINTER(position));
    }
    g_array_index(holders, Holder, position - 1).tables |= table;
}

/* Returns a bit for each distinct table. */
static uint64_t find_holders(const TvSketch *sketch, const TvAccess *access, GArray *holders)
{
    uint64_t tables = 0;
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < access->use_count; i++) {
        unsigned first = 0;
        while (access->uses[first].table != access->uses[i].table)
            first++;
        const GPtrArray *places = sketch->places[access->uses[i].table->number];
        tables |= UINT64_C(1) << first;
        for (unsigned j = 0; first == i && j < places->len; j++)
            add_holder(holders, positions, ((const TvSpot *)places->pdata[j])->outline,
                       UINT64_C(1) << i);
    }
    return tables;
}

static int fullest_first(const void *left, const void *right)
{
    return __builtin_popcountll(((const Holder *)right)->tables) -
           __builtin_popcountll(((const Holder *)left)->tables);
}

typedef struct {
    const GArray *holders;
    unsigned fewest; /* 0 until a cover is found */
    unsigned steps;
} Covering;

static void find_cover(Covering *covering, uint64_t missing, unsigned used)
{
    if (missing == 0)
        covering->fewest = used;
    uint64_t next = missing & -missing;
    for (unsigned i = 0; i < covering->holders->len; i++) {
        if (covering->fewest > 0 &&
            (used + 1 >= covering->fewest || covering->steps++ > MOST_COVER_STEPS))
            return;
        uint64_t tables = g_array_index(covering->holders, Holder, i).tables;
        if (tables & next)
            find_cover(covering, missing & ~tables, used + 1);
    }
}

static void count_collections(GArray *holders, uint64_t tables, TvMetrics *metrics)
{
    uint64_t held = 0;
    for (unsigned i = 0; i < holders->len; i++)
        held |= g_array_index(holders, Holder, i).tables;
    if (held != tables || tables == 0)
        return;
    g_array_sort(holders, fullest_first);
    Covering covering = {holders};
    find_cover(&covering, tables, 0);
    metrics->req_colls = covering.fewest;
    metrics->families = (double)__builtin_popcountll(g_array_index(holders, Holder, 0).tables) /
                        __builtin_popcountll(tables);
}

/* Whether one of its paths or edges is made of a single table. */
static bool has_lone_part(const TvAccess *access)
{
    for (unsigned i = 0; i < access->use_count; i++) {
        const TvUse *use = &access->uses[i];
        if (use->parent < 0 ? is_leaf(access, i) : access->uses[use->parent].table == use->table)
            return true;
    }
    return false;
}

static double share(unsigned part, unsigned whole)
{
    return whole > 0 ? (double)part / whole : 0;
}

TvMetrics tv_metrics(const TvSketch *sketch, const TvAccess *access, TvWeights weights)
{
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(Holder));
    uint64_t tables = find_holders(sketch, access, holders);
    Match best = {0};
    int least_tables = has_lone_part(access) ? 1 : 2;
    for (unsigned i = 0; i < holders->len; i++) {
        Holder holder = g_array_index(holders, Holder, i);
        if (__builtin_popcountll(holder.tables) >= least_tables)
            match_outline(holder.outline, access, &best);
    }
    unsigned paths = 0;
    unsigned edges = 0;
    for (unsigned i = 0; i < access->use_count; i++) {
        paths += is_leaf(access, i);
        edges += access->uses[i].parent >= 0;
    }
    TvMetrics metrics = {
        .path = share(best.whole.found, paths),
        .sub_path = share(best.runs.found, paths),
        .ind_path = share(best.gapped.found, paths),
        .dir_edge = share(best.directed_edges, edges),
        .all_edge = share(best.edges, edges),
    };
    double runs = metrics.sub_path * weights.sub_path * share(1, best.runs.depth);
    double gapped = metrics.ind_path * weights.ind_path * share(1, best.gapped.depth);
    metrics.paths = MAX(metrics.path * weights.path, MAX(runs, gapped));
    count_collections(holders, tables, &metrics);
    return metrics;
}
