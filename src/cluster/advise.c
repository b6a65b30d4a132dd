/* Descends from several layouts. A move changes one table, or hashes both sides of a join, which
 * neither would gain from alone. */
#include "cluster/advise.h"

#include "sql/walk.h"

#include <math.h>

/* Of two layouts that are as fast, the one with fewer copies wins. */
#define PRICE_OF_A_COPY 0.01
#define LEAST_GAIN 1e-6

typedef struct {
    unsigned count;
    unsigned tables[2];
    TvPlacementKind kind;
    unsigned columns[2];
} Move;

typedef struct {
    TvSpread *spread;
    double price;
} Found;

typedef struct {
    const TvWorkload *workload;
    const TvCensus *census;
    const TvModel *model;
    unsigned ranks;
    GArray *moves;
    GHashTable *seconds; /* from a query and the placements of its tables */
    GArray *found;
} Search;

static void add_move(Search *search, Move move)
{
    for (unsigned i = 0; i < search->moves->len; i++)
        if (memcmp(&g_array_index(search->moves, Move, i), &move, sizeof move) == 0)
            return;
    g_array_append_val(search->moves, move);
}

static bool hashing(const Search *search, const TvExpr *expr, Move *move)
{
    const TvExpr *base = tv_expr_base_column(expr);
    if (base == NULL)
        return false;
    move->tables[move->count] = tv_census_position(search->census, base->relation->table);
    move->columns[move->count++] = base->column;
    return true;
}

static void add_hash(Search *search, const TvExpr *expr)
{
    Move move = {.kind = TV_BY_HASH};
    if (hashing(search, expr, &move))
        add_move(search, move);
}

static bool add_expr_moves(const TvExpr *expr, void *search)
{
    if (expr->kind == TV_EXPR_AGGREGATE && expr->distinct)
        add_hash(search, expr->args[0]);
    if (!tv_expr_is_equijoin(expr))
        return true;
    Move both = {.kind = TV_BY_HASH};
    add_hash(search, expr->args[0]);
    add_hash(search, expr->args[1]);
    if (hashing(search, expr->args[0], &both) && hashing(search, expr->args[1], &both))
        add_move(search, both);
    return false;
}

static void add_select_moves(const TvSelect *select, void *data)
{
    Search *search = data;
    tv_select_walk_exprs(select, add_expr_moves, search);
    for (unsigned i = 0; i < select->group_by->len; i++)
        add_hash(search, select->group_by->pdata[i]);
    for (unsigned i = 0; select->distinct && i < select->outputs->len; i++)
        add_hash(search, ((const TvOutput *)select->outputs->pdata[i])->expr);
    for (unsigned i = 0; i < select->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)select->relations->pdata[i])->table;
        for (TvPlacementKind kind = TV_BY_ROUND_ROBIN; table && kind <= TV_BY_REPLICATING; kind++)
            add_move(search, (Move){1, {tv_census_position(search->census, table)}, kind});
    }
}

static double query_seconds(Search *search, const TvQuery *query, const TvSpread *spread)
{
    g_autoptr(GString) key = g_string_new(query->name);
    for (unsigned i = 0; i < query->plan->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)query->plan->relations->pdata[i])->table;
        g_autofree char *placement =
            table ? tv_spread_describe(spread, tv_census_position(search->census, table)) : NULL;
        g_string_append_printf(key, "\n%s", placement ? placement : "");
    }
    const double *known = g_hash_table_lookup(search->seconds, key->str);
    if (known != NULL)
        return *known;
    g_autoptr(TvProgram) program =
        tv_program_new(query->plan, spread, search->model, search->ranks, NULL);
    double seconds = program != NULL ? tv_program_seconds(program, search->model) : INFINITY;
    g_hash_table_insert(search->seconds, g_strdup(key->str), g_memdup2(&seconds, sizeof seconds));
    return seconds;
}

static double price_of(Search *search, const TvSpread *spread)
{
    double seconds = 0;
    for (unsigned i = 0; i < search->workload->queries->len; i++) {
        const TvQuery *query = search->workload->queries->pdata[i];
        seconds += query->plan != NULL ? query->weight * query_seconds(search, query, spread) : 0;
    }
    double rows = 1;
    double copied = 0;
    for (unsigned i = 0; i < search->census->count; i++) {
        rows += search->census->tables[i].rows;
        copied += spread->tables[i].kind == TV_BY_REPLICATING ? search->census->tables[i].rows : 0;
    }
    return seconds * (1 + PRICE_OF_A_COPY * copied / rows);
}

/* Takes over `spread`. */
static Found remember(Search *search, TvSpread *spread)
{
    Found found = {spread, price_of(search, spread)};
    g_array_append_val(search->found, found);
    return found;
}

static void descend(Search *search, const TvSpread *start)
{
    Found best = remember(search, tv_spread_copy(start, "advised"));
    for (const TvSpread *from = NULL; from != best.spread;) {
        from = best.spread;
        for (unsigned i = 0; i < search->moves->len; i++) {
            Move *move = &g_array_index(search->moves, Move, i);
            TvSpread *next = tv_spread_copy(from, from->name);
            for (unsigned j = 0; j < move->count; j++)
                tv_spread_set(
                    next, move->tables[j],
                    (TvPlacement){move->kind, {&move->columns[j], move->kind == TV_BY_HASH}});
            Found found = remember(search, next);
            best = found.price < best.price * (1 - LEAST_GAIN) ? found : best;
        }
    }
}

static int compare_found(const void *left, const void *right)
{
    double one = ((const Found *)left)->price;
    double other = ((const Found *)right)->price;
    return (one > other) - (one < other);
}

static void clear_found(void *found)
{
    tv_spread_free(((Found *)found)->spread);
}

static void descend_from_all(Search *search, const GPtrArray *starts)
{
    g_autoptr(TvSpread) plain = tv_spread_read("advised", NULL, search->census, NULL);
    descend(search, plain);
    for (unsigned i = 0; i < starts->len; i++)
        descend(search, starts->pdata[i]);
    for (unsigned i = 0; i < search->moves->len; i++)
        tv_spread_set(plain, g_array_index(search->moves, Move, i).tables[0],
                      (TvPlacement){TV_BY_ROUND_ROBIN});
    descend(search, plain);
}

GPtrArray *tv_advise(const TvWorkload *workload, const TvCensus *census, const GPtrArray *starts,
                     const TvModel *model, unsigned ranks, unsigned count)
{
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Found));
    g_autoptr(GHashTable) seconds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_array_set_clear_func(found, clear_found);
    Search search = {workload, census, model, ranks, moves, seconds, found};
    for (unsigned i = 0; i < workload->queries->len; i++) {
        const TvPlan *plan = ((const TvQuery *)workload->queries->pdata[i])->plan;
        if (plan != NULL)
            tv_select_walk(plan->select, add_select_moves, &search);
    }
    descend_from_all(&search, starts);
    g_array_sort(found, compare_found);
    GPtrArray *best = g_ptr_array_new_with_free_func((GDestroyNotify)tv_spread_free);
    double last = -1;
    for (unsigned i = 0; i < found->len && best->len < count; i++) {
        const Found *next = &g_array_index(found, Found, i);
        /* Layouts that differ only where it hardly matters are one piece of advice. */
        if (next->price > last * 1.02) {
            g_ptr_array_add(best, tv_spread_copy(next->spread, "advised"));
            last = next->price;
        }
    }
    return best;
}
