/* A descent over moves, in which storage has a price that falls step by step, so that the budget
 * goes first to what gains most for its bytes. It is restarted from each rival and from each
 * query's own shape, for as long as its allowance of work lasts. */
#include "design/search.h"

#include "design/cost.h"
#include "design/moves.h"

#include <math.h>

/* Work is counted in the tables of the statements and trees that are looked at. */
enum { MOST_WORK = 12000000, MOST_WORK_FOR_RESTARTS = 2000000, MOST_PASSES = 8, PRICES = 4 };
#define LEAST_GAIN 1e-9
/* A second collection for one query, against a `paths` of 1. */
#define EXTRA_COLLECTION 0.05
/* Against the total, so that quick statements are not neglected beside one slow one. */
#define TYPICAL_STATEMENT 0.25

/* What one more flat size of storage must gain: a share of the cost, or of a perfect score. */
static const double storage_prices[][PRICES] = {
    [TV_OBJECTIVE_COST] = {2, 0.5, 0.1, 0.02},
    [TV_OBJECTIVE_PATHS] = {0.2, 0.03, 0.005, 0.00001},
};

/* The workload's total, and the mean logarithm of its statements' own times. */
typedef struct {
    double total;
    double typical;
} Loss;

typedef struct {
    unsigned statement;
    Loss loss;
} Revision;

typedef struct {
    const GArray *demand;
    TvGoal goal;
    double flat_bytes;
    double total_weight;
    GHashTable *joins;
    GArray **statements; /* for each table, the positions in `demand` of those that name it */
    size_t work;

    TvSketch *sketch;
    double price;
    Loss *losses; /* for each statement, weighted */
    Loss loss;

    /* Of the move that is being tried. */
    TvChange change;
    GArray *revisions;
    bool *is_stale;
} Search;

static Loss loss_of(Search *search, const TvSketch *sketch, unsigned statement)
{
    const TvAccess *access = &g_array_index(search->demand, TvAccess, statement);
    double weight = access->query->weight / search->total_weight;
    search->work += access->use_count + 1;
    if (search->goal.objective == TV_OBJECTIVE_COST) {
        double time = tv_cost(sketch, access, NULL).time;
        return (Loss){weight * time, weight * log1p(time)};
    }
    if (access->written != NULL)
        return (Loss){0};
    search->work += access->use_count;
    TvMetrics metrics = tv_metrics(sketch, access, search->goal.weights);
    return (Loss){weight * (EXTRA_COLLECTION * metrics.req_colls - metrics.paths)};
}

static Loss total_loss(Search *search, const TvSketch *sketch)
{
    Loss sum = {0};
    for (unsigned i = 0; i < search->demand->len; i++) {
        search->losses[i] = loss_of(search, sketch, i);
        sum.total += search->losses[i].total;
        sum.typical += search->losses[i].typical;
    }
    return sum;
}

static double value_of(const Search *search, Loss loss, double bytes)
{
    return (search->goal.objective == TV_OBJECTIVE_COST ? log1p(loss.total) : loss.total) +
           TYPICAL_STATEMENT * loss.typical + search->price * bytes / search->flat_bytes;
}

static bool fits(const Search *search, const TvSketch *sketch)
{
    return sketch->bytes <= search->flat_bytes * search->goal.max_growth + 0.5;
}

/* A read's cost depends only on the collections that it can start at or look into. */
static void mark_stale(Search *search, const GPtrArray *outlines)
{
    for (unsigned i = 0; i < outlines->len; i++) {
        const GPtrArray *spots = ((const TvOutline *)outlines->pdata[i])->spots;
        search->work += (size_t)4 * spots->len;
        for (unsigned j = 0; j < spots->len; j++) {
            const TvSpot *spot = spots->pdata[j];
            const TvSpot *home = search->sketch->homes[spot->table->number];
            bool is_read =
                search->goal.objective == TV_OBJECTIVE_PATHS || spot->depth <= home->depth;
            const GArray *statements = search->statements[spot->table->number];
            for (unsigned k = 0; k < statements->len; k++) {
                unsigned statement = g_array_index(statements, unsigned, k);
                if (search->is_stale[statement] ||
                    (!is_read &&
                     g_array_index(search->demand, TvAccess, statement).written == NULL))
                    continue;
                search->is_stale[statement] = true;
                g_array_append_vals(search->revisions, &(Revision){statement}, 1);
            }
        }
    }
}

static Loss revise(Search *search)
{
    g_array_set_size(search->revisions, 0);
    mark_stale(search, search->change.removed);
    mark_stale(search, search->change.added);
    Loss loss = search->loss;
    for (unsigned i = 0; i < search->revisions->len; i++) {
        Revision *revision = &g_array_index(search->revisions, Revision, i);
        revision->loss = loss_of(search, search->sketch, revision->statement);
        loss.total += revision->loss.total - search->losses[revision->statement].total;
        loss.typical += revision->loss.typical - search->losses[revision->statement].typical;
        search->is_stale[revision->statement] = false;
    }
    return loss;
}

/* Sets the move's gain, and keeps the move if that is over `enough`. */
static bool try_move(Search *search, TvMove *move, double enough)
{
    double before = value_of(search, search->loss, search->sketch->bytes);
    bool possible = search->work < MOST_WORK &&
                    tv_move_make(search->sketch, move, &search->change) &&
                    fits(search, search->sketch);
    Loss loss = possible ? revise(search) : search->loss;
    move->gain = possible ? before - value_of(search, loss, search->sketch->bytes) : -INFINITY;
    if (move->gain <= enough) {
        tv_change_undo(&search->change, search->sketch);
        return false;
    }
    tv_change_keep(&search->change);
    search->loss = loss;
    for (unsigned i = 0; i < search->revisions->len; i++) {
        Revision revision = g_array_index(search->revisions, Revision, i);
        search->losses[revision.statement] = revision.loss;
    }
    return true;
}

static int greatest_gain_first(const void *left, const void *right)
{
    double one = ((const TvMove *)left)->gain;
    double other = ((const TvMove *)right)->gain;
    return (one < other) - (one > other);
}

static GArray *list_moves(const Search *search, const TvSketch *sketch)
{
    return tv_moves_list(sketch, search->demand, search->joins,
                         search->goal.objective == TV_OBJECTIVE_PATHS);
}

/* A move that has lost half its gain to an earlier one waits for the next pass. */
static bool improve(Search *search)
{
    g_autoptr(GArray) moves = list_moves(search, search->sketch);
    /* The last of the allowance is for keeping what the pass has found. */
    for (unsigned i = 0; i < moves->len && search->work < MOST_WORK - MOST_WORK / 8; i++)
        try_move(search, &g_array_index(moves, TvMove, i), INFINITY);
    g_array_sort(moves, greatest_gain_first);
    bool improved = false;
    for (unsigned i = 0; i < moves->len && g_array_index(moves, TvMove, i).gain > LEAST_GAIN; i++) {
        TvMove *move = &g_array_index(moves, TvMove, i);
        improved = try_move(search, move, move->gain / 2) || improved;
    }
    return improved;
}

/* The best so far, and the loss that it must not pass. */
typedef struct {
    TvSketch *sketch;
    double value;
    double most_loss;
} Champion;

static void offer(Search *search, const TvSketch *sketch, Champion *champion)
{
    g_autoptr(TvSketch) copy = tv_sketch_copy(sketch);
    Loss loss = total_loss(search, copy);
    search->price = storage_prices[search->goal.objective][PRICES - 1];
    double value = value_of(search, loss, copy->bytes);
    if (!fits(search, copy) || loss.total > champion->most_loss ||
        value > champion->value - LEAST_GAIN)
        return;
    g_clear_pointer(&champion->sketch, tv_sketch_free);
    champion->sketch = g_steal_pointer(&copy);
    champion->value = value;
}

static void descend(Search *search, const TvSketch *start, TvMove *push, unsigned first_price,
                    Champion *champion)
{
    g_autoptr(TvSketch) sketch = search->sketch = tv_sketch_copy(start);
    tv_sketch_mend_homes(sketch);
    search->loss = total_loss(search, sketch);
    if (push != NULL && !try_move(search, push, -G_MAXDOUBLE))
        return;
    for (unsigned i = first_price; i < PRICES; i++) {
        search->price = storage_prices[search->goal.objective][i];
        /* Each price gets its part of the allowance, and at least one pass. */
        size_t allowance = (size_t)MOST_WORK / PRICES * (i + 1);
        for (unsigned pass = 1; improve(search) && pass < MOST_PASSES && search->work < allowance;)
            pass++;
    }
    offer(search, sketch, champion);
}

static void push_from(Search *search, const TvSketch *start, Champion *champion)
{
    g_autoptr(TvSketch) base = tv_sketch_copy(start);
    g_autoptr(GArray) moves = list_moves(search, base);
    for (unsigned i = 0; i < moves->len && search->work < MOST_WORK_FOR_RESTARTS; i++)
        descend(search, base, &g_array_index(moves, TvMove, i), PRICES - 1, champion);
}

static void index_statement(Search *search, unsigned statement)
{
    const TvAccess *access = &g_array_index(search->demand, TvAccess, statement);
    search->total_weight += access->query->weight;
    if (access->written != NULL)
        g_array_append_val(search->statements[access->written->number], statement);
    for (const TvUse *use = access->uses; use < access->uses + access->use_count; use++) {
        g_array_append_val(search->statements[use->table->number], statement);
        if (use->way == NULL)
            continue;
        g_hash_table_add(search->joins, (void *)use->way);
        g_hash_table_add(search->joins, use->way->back);
    }
}

static TvSketch *run(Search *search, const GPtrArray *rivals)
{
    Champion champion = {NULL, INFINITY, INFINITY};
    for (unsigned i = 0; i < rivals->len; i++) {
        double loss = total_loss(search, rivals->pdata[i]).total;
        if (fits(search, rivals->pdata[i]))
            champion.most_loss = MIN(champion.most_loss, loss);
    }
    for (unsigned i = 0; i < rivals->len; i++)
        offer(search, rivals->pdata[i], &champion);
    descend(search, rivals->pdata[0], NULL, 0, &champion);
    for (unsigned i = 0; i < rivals->len && search->work < MOST_WORK_FOR_RESTARTS; i++)
        descend(search, rivals->pdata[i], NULL, PRICES - 1, &champion);
    push_from(search, champion.sketch, &champion);
    push_from(search, rivals->pdata[0], &champion);
    return champion.sketch;
}

TvSketch *tv_search(const GPtrArray *rivals, const GArray *demand, TvGoal goal)
{
    const TvSketch *flat = rivals->pdata[0];
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < flat->facts->tables->len; i++)
        g_ptr_array_add(statements, g_array_new(FALSE, FALSE, sizeof(unsigned)));
    g_autoptr(GHashTable) joins = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_autoptr(GArray) revisions = g_array_new(FALSE, FALSE, sizeof(Revision));
    g_autofree Loss *losses = g_new0(Loss, demand->len);
    g_autofree bool *is_stale = g_new0(bool, demand->len);
    Search search = {.demand = demand,
                     .goal = goal,
                     .flat_bytes = MAX(flat->bytes, 1),
                     .total_weight = G_MINDOUBLE,
                     .joins = joins,
                     .statements = (GArray **)statements->pdata,
                     .losses = losses,
                     .change = {removed, added},
                     .revisions = revisions,
                     .is_stale = is_stale};
    for (unsigned i = 0; i < demand->len; i++)
        index_statement(&search, i);
    return run(&search, rivals);
}
