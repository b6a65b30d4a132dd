/* Turning a fragment into a superstep. */
#include "cluster/planning.h"

#include "cluster/node_columns.h"

#include <math.h>

TvFragment *tv_fragment_new(TvPlanner *planner, const char *from, double rows)
{
    TvFragment fragment = {
        .from = from,
        .relations = tv_planner_list(planner),
        .key = tv_planner_list(planner),
        .is_whole = true,
        .rows = rows,
        .share = 1,
    };
    return tv_planner_copy(planner, &fragment, sizeof fragment);
}

/* MySQL's collations make equal what no hash of ours would. */
bool tv_planner_can_hash(const TvPlanner *planner, const TvExpr *expr)
{
    TvKind kind = expr->type.kind;
    if (expr->kind == TV_EXPR_LITERAL || kind == TV_INTERVAL)
        return false;
    if (planner->nodes == TV_DIALECT_SQLITE)
        return true;
    if (kind == TV_TEXT && planner->nodes == TV_DIALECT_MYSQL) {
        const TvExpr *base = tv_expr_base_column(expr);
        return base != NULL && tv_expr_column(base)->collation == NULL;
    }
    return kind != TV_NULL && kind != TV_TIME && kind != TV_JSON;
}

bool tv_fragment_keeps_together(const TvFragment *fragment, const GPtrArray *exprs)
{
    for (unsigned i = 0; i < fragment->key->len; i++) {
        const GPtrArray *alike = fragment->key->pdata[i];
        bool found = false;
        for (unsigned j = 0; j < alike->len && !found; j++)
            found = tv_exprs_find(exprs, alike->pdata[j]) >= 0;
        if (!found)
            return false;
    }
    return fragment->is_whole || fragment->key->len > 0;
}

typedef struct {
    const TvFragment *fragment;
    GPtrArray *columns;
} Search;

static bool add_column(const TvExpr *expr, void *data)
{
    const Search *search = data;
    if (expr->kind == TV_EXPR_COLUMN &&
        g_ptr_array_find(search->fragment->relations, expr->relation, NULL))
        tv_exprs_add_new(search->columns, expr);
    return true;
}

static bool add_columns_within(const TvExpr *expr, void *search)
{
    tv_expr_walk_deep(expr, add_column, search);
    return false;
}

GPtrArray *tv_fragment_needed(TvPlanner *planner, const TvFragment *fragment)
{
    Search search = {fragment, tv_planner_list(planner)};
    TvSelect rest = *planner->scope.select;
    rest.from = NULL;
    rest.where = NULL;
    tv_select_walk_exprs(&rest, add_columns_within, &search);
    for (unsigned i = 0; i < planner->scope.pending->len; i++)
        add_columns_within(planner->scope.pending->pdata[i], &search);
    static const TvExpr one = {.type.kind = TV_INTEGER,
                               .value = {.integer = 1, .kind = TV_INTEGER}};
    if (search.columns->len == 0)
        g_ptr_array_add(search.columns, (TvExpr *)&one);
    return search.columns;
}

void tv_shipment_direct(TvPlanner *planner, TvShipment *shipment, const GPtrArray *exprs)
{
    GPtrArray *key = tv_planner_list(planner);
    for (unsigned i = 0; exprs != NULL && i < exprs->len; i++)
        if (tv_planner_can_hash(planner, exprs->pdata[i]))
            tv_exprs_add_new(key, exprs->pdata[i]);
    shipment->key = key;
    shipment->move = key->len > 0                    ? TV_MOVE_BY_HASH
                     : planner->scope.only_for_first ? TV_MOVE_TO_FIRST
                                                     : TV_MOVE_TO_ALL;
}

static double arriving_share(const TvPlanner *planner, const TvShipment *shipment)
{
    return shipment->move == TV_MOVE_BY_HASH
               ? tv_estimate_share(planner, shipment->key, shipment->rows)
               : 1;
}

TvLoad tv_shipment_load(const TvPlanner *planner, const TvFragment *from,
                        const TvShipment *shipment)
{
    double ranks = planner->ranks;
    double words = shipment->rows * tv_estimate_words(planner, shipment->columns);
    double produced = words * from->share;
    double arriving = words * arriving_share(planner, shipment);
    double sent = produced * (shipment->move == TV_MOVE_TO_ALL ? ranks : 1);
    bool stays = from->is_whole && shipment->move == TV_MOVE_TO_FIRST;
    double h = stays ? 0 : MAX(sent, arriving) * (ranks - 1) / ranks;
    TvLoad load = {0};
    load.of[TV_TERM_OUTPUT] = produced;
    load.of[TV_TERM_WRITE] = arriving;
    load.of[TV_TERM_STATEMENT] = 1;
    load.of[TV_TERM_SEND] = h;
    load.of[TV_TERM_BARRIER] = ranks > 1 ? MAX(1, ceil(h * 8 / (double)planner->model->buffer)) : 0;
    return load;
}

TvFragment *tv_shipment_arrival(TvPlanner *planner, const TvFragment *from,
                                const TvShipment *shipment)
{
    TvFragment *arrival = tv_fragment_new(planner, NULL, shipment->rows);
    arrival->relations = from->relations;
    arrival->driver = from->driver;
    arrival->sorted_by = from->sorted_by;
    arrival->is_whole = shipment->move != TV_MOVE_BY_HASH;
    arrival->share = arriving_share(planner, shipment);
    for (unsigned i = 0; !arrival->is_whole && i < shipment->key->len; i++) {
        g_ptr_array_add(arrival->key, tv_planner_list(planner));
        g_ptr_array_add(arrival->key->pdata[i], shipment->key->pdata[i]);
    }
    double rows = tv_fragment_busiest(arrival);
    arrival->load.of[TV_TERM_SCAN] = rows;
    arrival->load.of[TV_TERM_READ] = rows * tv_estimate_words(planner, shipment->columns);
    return arrival;
}

static const char *describe(TvPlanner *planner, const TvShipment *shipment)
{
    if (shipment->move != TV_MOVE_BY_HASH)
        return tv_planner_format(planner, "%s, to %s", shipment->what,
                                 shipment->move == TV_MOVE_TO_ALL ? "every rank" : "rank 0");
    const char *text = tv_planner_format(planner, "%s, by hash of", shipment->what);
    for (unsigned i = 0; i < shipment->key->len; i++) {
        const TvExpr *part = shipment->key->pdata[i];
        text = tv_planner_format(planner, "%s%s %s", text, i > 0 ? "," : "",
                                 part->kind == TV_EXPR_COLUMN ? tv_expr_column(part)->name
                                                              : "an expression");
    }
    return text;
}

static TvSuperstep *add_superstep(TvPlanner *planner, const TvFragment *from,
                                  const TvShipment *shipment)
{
    TvSuperstep step = {
        .sql = shipment->sql,
        .on_first_only = from->is_whole,
        .width = shipment->columns->len,
        .move = shipment->move,
        .purpose = describe(planner, shipment),
        .rows = shipment->rows,
        .load = tv_shipment_load(planner, from, shipment),
    };
    tv_load_add(&step.load, &from->load);
    g_auto(TvColumns) key = {0};
    for (unsigned i = 0; shipment->move == TV_MOVE_BY_HASH && i < shipment->key->len; i++)
        tv_columns_add(&key, (unsigned)tv_exprs_find(shipment->columns, shipment->key->pdata[i]));
    step.key = tv_planner_copy(planner, key.at, key.count * sizeof *key.at);
    step.key_count = key.count;
    GArray *steps = g_array_append_val(planner->program->supersteps, step);
    return &g_array_index(steps, TvSuperstep, steps->len - 1);
}

/* A server keeps the types and the collations by itself. */
static const char *create_statement(TvPlanner *planner, const char *table,
                                    const TvShipment *shipment)
{
    if (planner->nodes != TV_DIALECT_SQLITE)
        return tv_planner_format(planner,
                                 "CREATE TEMPORARY TABLE %s AS SELECT * FROM (%s) AS q WHERE 1 = 0",
                                 table, shipment->sql);
    g_autoptr(GString) columns = g_string_new(NULL);
    for (unsigned i = 0; i < shipment->columns->len; i++) {
        g_string_append_printf(columns, "%sc%u", i > 0 ? ", " : "", i);
        tv_sqlite_declare_expr(columns, shipment->columns->pdata[i], planner->census->dialect);
    }
    return tv_planner_format(planner, "CREATE TEMPORARY TABLE %s (%s)", table, columns->str);
}

TvFragment *tv_ship(TvPlanner *planner, const TvFragment *from, const TvShipment *shipment)
{
    unsigned number = ++planner->names;
    TvSuperstep *step = add_superstep(planner, from, shipment);
    step->table = tv_planner_format(planner, "_transvase_t%u", number);
    step->create = create_statement(planner, step->table, shipment);
    TvFragment *arrival = tv_shipment_arrival(planner, from, shipment);
    arrival->from = tv_planner_format(planner, "%s AS t%u", step->table, number);
    for (unsigned i = 0; i < shipment->columns->len - shipment->unbound; i++)
        tv_planner_bind(planner, shipment->columns->pdata[i],
                        tv_planner_format(planner, "t%u.c%u", number, i));
    return arrival;
}

/* A computed key is not bound: beyond an outer join it may not be what its column holds. */
TvShipment tv_shipment_of_rows(TvPlanner *planner, const TvFragment *fragment, TvMove move,
                               const GPtrArray *key)
{
    GPtrArray *columns = tv_fragment_needed(planner, fragment);
    unsigned needed = columns->len;
    for (unsigned i = 0; key != NULL && i < key->len; i++)
        tv_exprs_add_new(columns, key->pdata[i]);
    const char *what = "rows of";
    for (unsigned i = 0; i < fragment->relations->len; i++) {
        const TvRelation *relation = fragment->relations->pdata[i];
        what = tv_planner_format(planner, "%s%s %s", what, i > 0 ? " and" : "",
                                 relation->name ? relation->name : "a derived table");
    }
    return (TvShipment){NULL, columns, columns->len - needed, fragment->rows, move, key, what};
}

TvFragment *tv_ship_rows(TvPlanner *planner, const TvFragment *fragment, TvShipment shipment)
{
    shipment.sql = tv_planner_print_select(planner, "SELECT", shipment.columns, fragment);
    return tv_ship(planner, fragment, &shipment);
}

void tv_ship_result(TvPlanner *planner, const TvFragment *fragment, const GPtrArray *columns)
{
    TvShipment shipment = {.sql = fragment->sql,
                           .columns = columns,
                           .rows = fragment->rows,
                           .move = TV_MOVE_TO_FIRST,
                           .what = "the result"};
    add_superstep(planner, fragment, &shipment)->load.of[TV_TERM_WRITE] = 0;
}
