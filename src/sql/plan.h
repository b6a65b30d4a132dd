/* The logical plan: one statement with every name resolved and every expression typed.
 * The plan owns all that it points to but the catalog's tables, which must outlive it. It is
 * read-only once bound, and then any thread may read it. Its lists are never NULL. */
#pragma once

#include "sql/function.h"

/* Past these a statement is refused. */
enum { TV_SQL_MOST_DEPTH = 500, TV_SQL_MOST_TERMS = 200000 };

typedef struct TvExpr TvExpr;
typedef struct TvSelect TvSelect;
typedef struct TvRelation TvRelation;

typedef enum {
    TV_EXPR_LITERAL,   /* `value` */
    TV_EXPR_COLUMN,    /* `column` of `relation`, which may belong to an enclosing select */
    TV_EXPR_PARAMETER, /* `parameter` */
    TV_EXPR_CALL,      /* `function` of `args` */
    TV_EXPR_AGGREGATE, /* `function` of `args`, with `distinct`, `filter` and `order_by` */
    TV_EXPR_WINDOW,    /* `function` of `args` over `window`, with `filter` */
    TV_EXPR_SUBQUERY,  /* the one value of `select` */
    TV_EXPR_EXISTS,    /* `select` */
    /* args[0], compared by `function` with the rows of `select`. IN is ANY with TV_FN_EQUAL. */
    TV_EXPR_ANY,
    TV_EXPR_ALL,
    TV_EXPR_NAME, /* only before binding: `qualifier` and `name`, which is NULL for a star */
} TvExprKind;

typedef struct {
    TvExpr *expr; /* NULL in the ORDER BY of a set operation or VALUES */
    int output;   /* in a select's ORDER BY, the output that equals it; otherwise -1 */
    bool descending;
    bool nulls_first; /* as written, or else as the dialect sorts */
} TvSortKey;

typedef enum { TV_FRAME_ROWS, TV_FRAME_RANGE, TV_FRAME_GROUPS } TvFrameUnit;

typedef struct {
    enum { TV_BOUND_UNBOUNDED, TV_BOUND_PRECEDING, TV_BOUND_CURRENT, TV_BOUND_FOLLOWING } kind;
    TvExpr *offset; /* for PRECEDING and FOLLOWING */
} TvFrameBound;

/* With no frame written it is RANGE from UNBOUNDED to CURRENT. Named windows are written out. */
typedef struct {
    GPtrArray *partition_by; /* TvExpr * */
    GPtrArray *order_by;     /* TvSortKey * */
    TvFrameUnit unit;
    TvFrameBound start;
    TvFrameBound end;
} TvWindow;

/* One expression may be reached from several places, as when GROUP BY names an output. */
struct TvExpr {
    TvExprKind kind;
    TvType type; /* TV_NULL where it is not known: NULL, a parameter, an untyped column */
    TvPosition at;
    TvDialect dialect;
    TvFunction function;
    TvExpr **args;
    unsigned arg_count;
    /* Text that is compared with a date or a number has been converted, except in SQLite. A
     * number with a point is TV_DECIMAL, except in SQLite. A minus sign is part of it. */
    TvValue value;
    TvRelation *relation;
    unsigned column;
    unsigned parameter; /* from 0: its position in the plan's `parameters` */
    TvSelect *select;
    bool distinct;
    TvExpr *filter;
    GPtrArray *order_by; /* TvSortKey *; NULL but for aggregates and window functions */
    TvWindow *window;
    const char *name; /* a function's or a column's, as written; NULL for an operator */
    const char *qualifier;
    bool quoted;     /* `name` stood in double quotes */
    bool simple;     /* it was CASE x WHEN, so each condition is an equality */
    unsigned weight; /* the terms in it, with its subqueries' */
};

typedef struct {
    const char *name;
    TvSelect *select;
    bool recursive;          /* `select` is a union whose right side reads this CTE */
    GPtrArray *column_names; /* char *: as written after the name */
    unsigned number;         /* distinct in the plan */
} TvCte;

typedef enum { TV_RELATION_TABLE, TV_RELATION_SELECT, TV_RELATION_JOIN } TvRelationKind;
typedef enum { TV_JOIN_INNER, TV_JOIN_LEFT, TV_JOIN_RIGHT, TV_JOIN_FULL } TvJoinKind;

/* An item of FROM. Columns point only to tables and selects, never to joins. */
struct TvRelation {
    TvRelationKind kind;
    TvPosition at;
    TvSelect *owner; /* whose FROM it is in */

    unsigned number;   /* its position in the plan's `relations` */
    const char *alias; /* as written, or else the table's name */
    const char *name;  /* a table's or a CTE's, as written */
    TvTable *table;
    TvSelect *select; /* a derived table, or the body of `cte`, shared by all who read it */
    TvCte *cte;
    bool lateral;
    const TvColumn *columns; /* the table's own, or made from the select's outputs */
    unsigned column_count;
    GPtrArray *column_names; /* char *: as written after the alias */
    bool nullable;           /* an outer join may fill it with NULLs */

    TvJoinKind join;
    TvRelation *left;
    TvRelation *right;
    TvExpr *on;       /* USING and NATURAL are written out here. NULL for a comma or CROSS JOIN. */
    GPtrArray *using; /* char * */
    bool natural;
};

typedef struct {
    const char *name; /* as the dialect names it; two may be alike */
    TvType type;
    TvExpr *expr; /* NULL in a set operation or VALUES */
    bool aliased;
} TvOutput;

typedef enum {
    TV_SELECT_PLAIN,
    TV_SELECT_VALUES,
    TV_SELECT_UNION,
    TV_SELECT_INTERSECT,
    TV_SELECT_EXCEPT,
} TvSelectKind;

struct TvSelect {
    TvSelectKind kind;
    TvPosition at;
    GPtrArray *ctes;    /* TvCte *: its WITH */
    GPtrArray *outputs; /* TvOutput *, with every star written out */
    bool correlated;    /* it, or a select inside it, reads a column of an enclosing select */

    bool locks; /* FOR UPDATE or FOR SHARE */

    /* TV_SELECT_PLAIN */
    bool is_star;         /* the list was a lone `*` */
    TvRelation *from;     /* NULL where there is none */
    GPtrArray *relations; /* TvRelation *: the tables and selects of `from`, left to right */
    TvExpr *where;
    bool grouped;        /* it has GROUP BY, HAVING or an aggregate */
    GPtrArray *group_by; /* TvExpr *, with positions and aliases resolved */
    /* With ROLLUP, CUBE or GROUPING SETS the rows are grouped once for each of these, which has a
     * bit for each of `group_by` that it keeps. */
    const uint64_t *sets;
    unsigned set_count;
    bool with_rollup;      /* MySQL's form, which has no total of no rows */
    GPtrArray *aggregates; /* TvExpr *: each once; equal ones are the same pointer */
    /* TvExpr *: columns read after grouping that are in no aggregate and no `group_by`, each
     * once. They come from one row of the group: in SQLite, that of a lone MIN or MAX. */
    GPtrArray *bare_columns;
    TvExpr *having;
    GPtrArray *windows; /* TvExpr *: its window functions */
    bool distinct;
    GPtrArray *distinct_on; /* TvExpr *; `distinct` is then false */

    GPtrArray *rows; /* TV_SELECT_VALUES: each a GPtrArray of TvExpr * */

    /* Set operations */
    TvSelect *left;
    TvSelect *right;
    bool all;

    GPtrArray *order_by; /* TvSortKey * */
    TvExpr *limit;       /* NULL where there is none */
    TvExpr *offset;
};

typedef enum {
    TV_PLAN_SELECT,
    TV_PLAN_INSERT,
    TV_PLAN_UPDATE,
    TV_PLAN_DELETE,
    TV_PLAN_EXPRESSION,
} TvPlanKind;

typedef struct {
    TvPlanKind kind;
    TvDialect dialect;
    TvPosition at;
    /* For UPDATE and DELETE: the rows that are written, as `from` (`target` first) and `where`,
     * with an output for each of `columns`. For INSERT: its rows, or NULL for DEFAULT VALUES. */
    TvSelect *select;
    TvExpr *expr;          /* TV_PLAN_EXPRESSION */
    TvRelation *target;    /* the table that is written, or that the expression is over */
    TvColumns columns;     /* of `target`: those that INSERT or UPDATE sets */
    bool upserts;          /* an INSERT that may change rows that exist */
    GPtrArray *relations;  /* TvRelation *: every table and select in any FROM */
    GPtrArray *parameters; /* char *: the name of each (without its colon), or NULL */
    TvArena arena;
    GPtrArray *lists;
} TvPlan;

/* Parses and binds one statement. `at` is where `text` starts, for messages. */
TvPlan *tv_plan_new(const char *text, TvPosition at, TvDialect dialect, const TvCatalog *catalog,
                    GError **error);
/* The same, where each view in `definitions` (TvTable * to its SELECT) becomes a derived table. */
TvPlan *tv_plan_new_expanded(const char *text, TvPosition at, TvDialect dialect,
                             const TvCatalog *catalog, GHashTable *definitions, GError **error);
/* One scalar expression of the project file, over the columns of `table`. It has PostgreSQL's
 * meaning whatever the source, and no aggregate, subquery or parameter. */
TvPlan *tv_plan_new_expression(const char *text, TvPosition at, const TvTable *table,
                               GError **error);
void tv_plan_free(TvPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvPlan, tv_plan_free)

/* For those who rewrite a plan: zeroed memory, an empty list and expressions that last as long as
 * it does. One thread at a time. A call's `type` is left for the caller to set. */
void *tv_plan_alloc(TvPlan *plan, size_t size);
GPtrArray *tv_plan_list(TvPlan *plan);
TvSelect *tv_plan_select(TvPlan *plan, TvPosition at);
TvExpr *tv_plan_literal(TvPlan *plan, TvValue value, TvPosition at);
TvExpr *tv_plan_column(TvPlan *plan, TvRelation *relation, unsigned column, TvPosition at);
TvExpr *tv_plan_call(TvPlan *plan, TvFunction function, TvExpr *const *args, unsigned count,
                     TvPosition at);
/* Turns each parameter into a literal. Fails if there are too few or too many values. */
bool tv_plan_set_parameters(TvPlan *plan, const TvValue *values, size_t count, GError **error);
