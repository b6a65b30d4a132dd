/* A workload reduced to what matters for a schema: each statement's tables, joins and filters. */
#pragma once

#include "design/facts.h"
#include "sql/workload.h"

enum { TV_MOST_USES = 64 };

/* One table in a statement. */
typedef struct {
    TvFactsTable *table;
    int parent;          /* a position in the statement's uses, before this one; -1 at a root */
    const TvWay *way;    /* from the parent; NULL at a root, or where no columns are equated */
    bool is_optional;    /* its parent's rows stay without it: an outer join, or a subquery */
    bool is_derived;     /* a subquery in FROM or WITH stands between it and its parent */
    bool can_start;      /* the tree's rows can be found from this table's */
    GPtrArray *filters;  /* TvFilter * */
    uint64_t neighbours; /* a bit for the parent and for each child */
} TvUse;

typedef struct {
    const TvQuery *query;
    /* The trees of the joins: one for each side of a set operation, and for each subquery that no
     * condition ties to another table. */
    TvUse *uses;
    unsigned use_count;
    const TvFactsTable *written; /* by an INSERT, UPDATE or DELETE; otherwise NULL */
    double inserted_rows;        /* 0 unless it is an INSERT */
    bool is_nested;              /* `SELECT *`, whose result has the shape of its tree */
    double limit;                /* the rows after which it can stop; 0 if it must see them all */
    int order_use; /* with `limit`: the use and the column that it is sorted by, or -1 */
    unsigned order_column;
} TvAccess;

/* An array of TvAccess that frees its elements, for the statements that name a table. It asks
 * `facts` for what it needs, puts the workload's parameter values into its plans, and notes each
 * statement that it leaves out. Both must outlive it. */
GArray *tv_demand_new(TvWorkload *workload, TvFacts *facts, TvContext *context);

/* The way from one use to a neighbour of it, or NULL. */
static inline const TvWay *tv_access_way(const TvAccess *access, unsigned from, unsigned to)
{
    if (access->uses[to].parent == (int)from)
        return access->uses[to].way;
    return access->uses[from].way != NULL ? access->uses[from].way->back : NULL;
}

/* Removes the lowest bit from a set of uses, and gives its position. */
static inline unsigned tv_take_use(uint64_t *uses)
{
    unsigned use = (unsigned)__builtin_ctzll(*uses);
    *uses &= *uses - 1;
    return use;
}
