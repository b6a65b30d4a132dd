/* Descends from several layouts. A move changes one table, or hashes both sides of a join, which
 * neither would gain from alone. */
#include "cluster/advise.h"

#include "sql/walk.h"

/* Of two layouts that are as fast, the one with fewer copies wins. */
#define PRICE_OF_A_COPY 0.01
#define LEAST_GAIN 1e-6
#define UNPLANNED_SECONDS 1e9

typedef struct {
    unsigned count;
    unsigned tables[2];
    TvPlacementKind kind;
    unsigned columns[2];
} Move;

/* A layout that was reached, or one move from it. */
typedef struct {
    const TvSpread *spread;
    const Move *move; /* may be NULL */
    double price;
} Found;

/* What a move would add to the layout of the moment. */
typedef struct {
    double seconds;
    double copied; /* rows */
    bool is_known;
} Effect;

typedef struct {
    const TvWorkload *workload;
    const TvCensus *census;
    const TvModel *model;
    unsigned ranks;
    GArray *moves;
    GHashTable *seconds; /* from a query and the placements of its tables */
    GArray *found;
    GPtrArray *reached; /* TvSpread *; owned */
    GPtrArray *readers; /* for each table, the queries (TvQuery *) that read it */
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
    double seconds =
        program != NULL ? tv_program_seconds(program, search->model) : UNPLANNED_SECONDS;
    g_hash_table_insert(search->seconds, g_strdup(key->str), g_memdup2(&seconds, sizeof seconds));
    return seconds;
}

static bool reads(const Search *search, const TvQuery *query, unsigned table)
{
    return g_ptr_array_find(search->readers->pdata[table], query, NULL);
}

static void note_readers(Search *search, TvQuery *query)
{
    for (unsigned i = 0; i < query->plan->relations->len; i++) {
        const TvTable *table = ((const TvRelation *)query->plan->relations->pdata[i])->table;
        unsigned position = tv_census_position(search->census, table);
        if (table != NULL && !reads(search, query, position))
            g_ptr_array_add(search->readers->pdata[position], query);
    }
}

static double copied_rows(const TvSpread *spread, unsigned table)
{
    return spread->tables[table].kind == TV_BY_REPLICATING ? spread->census->tables[table].rows : 0;
}

/* Of the queries and the tables that the move touches. */
static Effect weigh_part(Search *search, const TvSpread *spread, const Move *move)
{
    Effect part = {0};
    for (unsigned i = 0; i < move->count && (i == 0 || move->tables[1] != move->tables[0]); i++) {
        const GPtrArray *queries = search->readers->pdata[move->tables[i]];
        for (unsigned j = 0; j < queries->len; j++) {
            const TvQuery *query = queries->pdata[j];
            if (i == 0 || !reads(search, query, move->tables[0]))
                part.seconds += query->weight * query_seconds(search, query, spread);
        }
        part.copied += copied_rows(spread, move->tables[i]);
    }
    return part;
}

static TvPlacement placement_of(const Move *move, unsigned end)
{
    return (TvPlacement){move->kind, {(unsigned *)&move->columns[end], move->kind == TV_BY_HASH}};
}

static Effect try_move(Search *search, TvSpread *spread, const Move *move)
{
    Effect before = weigh_part(search, spread, move);
    TvPlacement old[2];
    for (unsigned i = 0; i < move->count; i++) {
        old[i] = spread->tables[move->tables[i]];
        spread->tables[move->tables[i]] = placement_of(move, i);
    }
    Effect after = weigh_part(search, spread, move);
    for (unsigned i = move->count; i-- > 0;)
        spread->tables[move->tables[i]] = old[i];
    return (Effect){after.seconds - before.seconds, after.copied - before.copied, true};
}

/* `move` may be NULL. */
static TvSpread *copy_moved(const TvSpread *spread, const Move *move)
{
    TvSpread *moved = tv_spread_copy(spread, "advised");
    for (unsigned i = 0; move != NULL && i < move->count; i++)
        tv_spread_set(moved, move->tables[i], placement_of(move, i));
    return moved;
}

/* Only the moves of tables that share a query with a moved one have another effect now. */
static void forget_effects(const Search *search, const Move *made, Effect *effects)
{
    g_autofree bool *is_touched = g_new0(bool, search->census->count);
    for (unsigned i = 0; i < made->count; i++) {
        const GPtrArray *queries = search->readers->pdata[made->tables[i]];
        for (unsigned j = 0; j < queries->len; j++) {
            const GPtrArray *relations = ((const TvQuery *)queries->pdata[j])->plan->relations;
            for (unsigned k = 0; k < relations->len; k++) {
                const TvTable *table = ((const TvRelation *)relations->pdata[k])->table;
                is_touched[tv_census_position(search->census, table)] |= table != NULL;
            }
        }
    }
    for (unsigned i = 0; i < search->moves->len; i++) {
        const Move *move = &g_array_index(search->moves, Move, i);
        effects[i].is_known &=
            !is_touched[move->tables[0]] && !is_touched[move->tables[move->count - 1]];
    }
}

static Effect weigh_all(Search *search, const TvSpread *spread, double *rows)
{
    Effect all = {0};
    for (unsigned i = 0; i < search->workload->queries->len; i++) {
        const TvQuery *query = search->workload->queries->pdata[i];
        all.seconds +=
            query->plan != NULL ? query->weight * query_seconds(search, query, spread) : 0;
    }
    for (unsigned i = 0; i < search->census->count; i++) {
        *rows += search->census->tables[i].rows;
        all.copied += copied_rows(spread, i);
    }
    return all;
}

static double price_of(Effect all, Effect change, double rows)
{
    return (all.seconds + change.seconds) *
           (1 + PRICE_OF_A_COPY * (all.copied + change.copied) / rows);
}

/* Remembers each layout on its way, and those that are one move from the last. */
static void descend(Search *search, const TvSpread *start)
{
    const Move *moves = (const void *)search->moves->data;
    g_autofree Effect *effects = g_new0(Effect, search->moves->len);
    double rows = 1;
    Effect all = weigh_all(search, start, &rows);
    for (Found best = {start, NULL, price_of(all, (Effect){0}, rows)};;) {
        TvSpread *spread = copy_moved(best.spread, best.move);
        g_ptr_array_add(search->reached, spread);
        best = (Found){spread, NULL, best.price};
        guint neighbours = g_array_append_val(search->found, best)->len;
        for (unsigned i = 0; i < search->moves->len; i++) {
            effects[i] = effects[i].is_known ? effects[i] : try_move(search, spread, &moves[i]);
            Found next = {spread, &moves[i], price_of(all, effects[i], rows)};
            g_array_append_val(search->found, next);
            best = next.price < best.price * (1 - LEAST_GAIN) ? next : best;
        }
        if (best.move == NULL)
            return;
        g_array_set_size(search->found, neighbours);
        all.seconds += effects[best.move - moves].seconds;
        all.copied += effects[best.move - moves].copied;
        forget_effects(search, best.move, effects);
    }
}

static int compare_found(const void *left, const void *right)
{
    double one = ((const Found *)left)->price;
    double other = ((const Found *)right)->price;
    return (one > other) - (one < other);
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
    g_autoptr(GPtrArray) reached = g_ptr_array_new_with_free_func((GDestroyNotify)tv_spread_free);
    g_autoptr(GPtrArray) readers =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < census->count; i++)
        g_ptr_array_add(readers, g_ptr_array_new());
    Search search = {workload, census, model, ranks, moves, seconds, found, reached, readers};
    for (unsigned i = 0; i < workload->queries->len; i++) {
        TvQuery *query = workload->queries->pdata[i];
        if (query->plan == NULL)
            continue;
        tv_select_walk(query->plan->select, add_select_moves, &search);
        note_readers(&search, query);
    }
    descend_from_all(&search, starts);
    g_array_sort(found, compare_found);
    GPtrArray *best = g_ptr_array_new_with_free_func((GDestroyNotify)tv_spread_free);
    double last = -1;
    for (unsigned i = 0; i < found->len && best->len < count; i++) {
        const Found *next = &g_array_index(found, Found, i);
        /* Layouts that differ only where it hardly matters are one piece of advice. */
        if (next->price > last * 1.02) {
            g_ptr_array_add(best, copy_moved(next->spread, next->move));
            last = next->price;
        }
    }
    return best;
}
