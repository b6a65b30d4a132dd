/* What the planner's files share. Private to this folder.
 *
 * The planner grows a piece of SQL for as long as each rank can run it on its own rows. Where it
 * cannot, the piece is shipped: it becomes a superstep, and the planner goes on from the temporary
 * table that receives its rows. The first error stands, and planning goes on harmlessly. */
#pragma once

#include "cluster/program.h"
#include "sql/walk.h"
#include "transform/computing.h"

/* Rows that each rank can compute alone. */
typedef struct {
    const char *from;
    const char *where;    /* may be NULL */
    const char *grouping; /* GROUP BY and HAVING; may be NULL */
    const char *sql;      /* once it is a finished select, whose columns are c0, c1, ... */
    bool is_join;
    GPtrArray *relations; /* TvRelation *: those of the select that it covers */

    bool is_whole; /* every rank that needs the rows has them all */
    /* Otherwise, what decides a row's rank, if anything does: for each part of the key, a GPtrArray
     * of the expressions that have its value. */
    GPtrArray *key;
    const TvTable *range_of; /* whose ranges those are; NULL for a hash */

    double rows;
    double share; /* the part of them that the busiest rank has */
    TvLoad load;
    const TvTableFacts *stored; /* where it is one table of the layout, perhaps filtered */
    const TvRelation *driver;   /* whose stored order the rows keep */
    const TvExpr *sorted_by;    /* or else the order that they were given */
} TvFragment;

/* The select that is being planned. */
typedef struct {
    const TvSelect *select;
    GPtrArray *pending;  /* TvExpr *: its conditions that no fragment has taken yet */
    bool only_for_first; /* no rank but 0 needs its rows */
} TvScope;

typedef struct {
    const TvExpr *expr;
    const char *sql;
} TvBinding;

typedef struct {
    TvProgram *program;
    const TvSpread *spread;
    const TvCensus *census;
    const TvModel *model;
    TvDialect nodes;
    unsigned ranks;
    TvScope scope;
    GArray *bindings;        /* TvBinding: what is now read from a column; the last match counts */
    GHashTable *substitutes; /* a TvSelect * or a TvRelation * to the SQL that stands for it */
    TvLoad subquery_load;    /* of those in the select that is being planned */
    TvComputing computing;
    GPtrArray *lists;
    unsigned names;
    unsigned selects;
    GError *error;
} TvPlanner;

/* plan_text.c and plan_sql.c. What these return lasts as long as the planner. */

const char *tv_planner_format(TvPlanner *planner, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *tv_planner_list(TvPlanner *planner);
void *tv_planner_copy(TvPlanner *planner, const void *bytes, size_t size);
TvExpr *tv_planner_column(TvPlanner *planner, const TvRelation *relation, unsigned column);
void tv_planner_refuse(TvPlanner *planner, TvPosition at, const char *what);
void tv_planner_prepare_printing(TvPlanner *planner);
/* Whether the nodes are SQLite and the source is not, so that our evaluator gives the meanings. */
bool tv_planner_evaluates(const TvPlanner *planner);
/* Whether the nodes may leave `expr` to our evaluator. */
bool tv_planner_may_compute(const TvPlanner *planner, const TvExpr *expr);
void tv_planner_bind(TvPlanner *planner, const TvExpr *expr, const char *sql);
const char *tv_planner_print(TvPlanner *planner, const TvExpr *expr);
const char *tv_planner_print_order(TvPlanner *planner, const GPtrArray *keys);
/* As in GROUP BY. */
const char *tv_planner_print_terms(TvPlanner *planner, const GPtrArray *terms);
/* `words` is "SELECT" and what may follow it. */
const char *tv_planner_print_select(TvPlanner *planner, const char *words, const GPtrArray *columns,
                                    const TvFragment *fragment);
/* Either may be NULL. */
const char *tv_planner_and(TvPlanner *planner, const char *left, const char *right);
/* The position of an equal expression, or -1. */
int tv_exprs_find(const GPtrArray *exprs, const TvExpr *expr);
void tv_exprs_add_new(GPtrArray *exprs, const TvExpr *expr);

/* plan_ship.c */

TvFragment *tv_fragment_new(TvPlanner *planner, const char *from, double rows);
/* Whether equal values of `expr` are sure to hash alike on these nodes. */
bool tv_planner_can_hash(const TvPlanner *planner, const TvExpr *expr);
/* Whether rows that are equal in `exprs` are on one rank. */
bool tv_fragment_keeps_together(const TvFragment *fragment, const GPtrArray *exprs);
/* The columns of the fragment's relations that the rest of the select reads. */
GPtrArray *tv_fragment_needed(TvPlanner *planner, const TvFragment *fragment);

typedef struct {
    const char *sql;
    const GPtrArray *columns; /* TvExpr *: what `sql` gives */
    unsigned unbound;         /* so many of the last are only there to be hashed */
    double rows;
    TvMove move;
    const GPtrArray *key; /* TvExpr *: some of `columns` */
    const char *what;
} TvShipment;

/* By hash of those `exprs` that can be hashed; with none, to whoever needs the select's rows. */
void tv_shipment_direct(TvPlanner *planner, TvShipment *shipment, const GPtrArray *exprs);
/* What sending and storing it would add to the fragment's own load. */
TvLoad tv_shipment_load(const TvPlanner *planner, const TvFragment *from,
                        const TvShipment *shipment);
/* The fragment that would receive it, with no SQL yet. */
TvFragment *tv_shipment_arrival(TvPlanner *planner, const TvFragment *from,
                                const TvShipment *shipment);
TvFragment *tv_ship(TvPlanner *planner, const TvFragment *from, const TvShipment *shipment);
/* The needed columns of a fragment's rows, with no `sql` yet. `key` may be NULL. */
TvShipment tv_shipment_of_rows(TvPlanner *planner, const TvFragment *fragment, TvMove move,
                               const GPtrArray *key);
TvFragment *tv_ship_rows(TvPlanner *planner, const TvFragment *fragment, TvShipment shipment);
void tv_ship_result(TvPlanner *planner, const TvFragment *fragment, const GPtrArray *columns);

/* plan_estimate.c */

double tv_fragment_busiest(const TvFragment *fragment);
double tv_estimate_words(const TvPlanner *planner, const GPtrArray *exprs);
double tv_estimate_operators(const TvPlanner *planner, const TvExpr *expr);
double tv_estimate_distinct(const TvPlanner *planner, const TvExpr *expr, double rows);
/* The groups among `rows` of a fragment's `all` rows. */
double tv_estimate_groups(const TvPlanner *planner, const GPtrArray *keys, double rows, double all);
double tv_estimate_share(const TvPlanner *planner, const GPtrArray *key, double rows);
double tv_estimate_selectivity(const TvPlanner *planner, const TvExpr *condition);
bool tv_estimate_in_order(const TvPlanner *planner, const TvFragment *fragment, const TvExpr *expr);
/* Whether `expr` leads the key of a table, which every node indexes. */
bool tv_estimate_is_indexed(const TvExpr *expr);
/* Adds the load of sorting the busiest rank's rows, with `words` each, by `keys`. */
void tv_estimate_sort(const TvPlanner *planner, TvFragment *fragment, const GPtrArray *keys,
                      double words);

/* plan_from.c, plan_join.c, plan_group.c, plan_select.c, plan_check.c and plan_order.c */

TvFragment *tv_plan_table(TvPlanner *planner, const TvRelation *relation);
TvFragment *tv_plan_from(TvPlanner *planner);
bool tv_fragment_covers(const TvFragment *fragment, const TvExpr *expr);

/* `conditions` are TvExpr *, and `kind` is not TV_JOIN_RIGHT. */
typedef struct {
    const TvFragment *left;
    const TvFragment *right;
    TvJoinKind kind;
    const GPtrArray *conditions;
} TvJoin;

/* For choosing an order: the seconds that the join adds, and its rows. */
double tv_join_price(TvPlanner *planner, const TvJoin *join, double *rows);
TvFragment *tv_plan_join(TvPlanner *planner, const TvJoin *join);

/* With `whole`, the groups end up all together. */
TvFragment *tv_plan_grouping(TvPlanner *planner, TvFragment *fragment, bool whole);
TvFragment *tv_plan_select_rows(TvPlanner *planner, const TvSelect *select, bool only_for_first);
/* Refuses what would not give the rows of one database. */
void tv_plan_check(TvPlanner *planner, const TvPlan *plan);
void tv_plan_check_order(TvPlanner *planner, const TvSelect *select);
