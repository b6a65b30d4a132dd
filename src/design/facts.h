/* What is known about the data: its tables, the ways between them, and what filters let through.
 * Facts are first asked for, then gathered in one go, and from then on answer without reading a
 * row. One thread at a time. The catalog must outlive them. */
#pragma once

#include "design/sample.h"
#include "model/layout.h"
#include "sql/formula.h"

typedef struct TvFactsTable TvFactsTable;
typedef struct TvWay TvWay;

typedef enum { TV_FILTER_EQUAL, TV_FILTER_RANGE, TV_FILTER_OTHER } TvFilterKind;

/* A condition on the rows of one table. */
typedef struct {
    TvFilterKind kind; /* an index on `column` serves the first two */
    int column;        /* or -1 */
    unsigned values;   /* that TV_FILTER_EQUAL looks for */
    TvFormula *test;   /* NULL where it cannot be tried on a row */
    char *where;       /* the text, where it is a tree's and not a query's */
    double matches;
    double share; /* of the rows that pass */
} TvFilter;

struct TvFactsTable {
    TvTable *table;
    char *name;      /* as a tree names it */
    unsigned number; /* its position in the catalog */
    bool is_migrated;
    bool is_wanted;     /* it is to be measured */
    GPtrArray *ways;    /* TvWay *, from here; owned */
    GPtrArray *filters; /* TvFilter *; owned */
    double rows;
    /* BSON bytes: the mean of each column's field, of a whole row, and of an `_id`. */
    double *column_bytes;
    double row_bytes;
    double id_bytes;
    double most_row_bytes;
    double most_bytes; /* of all the rows */
    TvSample sample;
};

/* A join, walked in one direction. */
struct TvWay {
    TvFactsTable *from;
    TvFactsTable *to;
    TvWay *back;
    TvLink *link;
    bool goes_down;  /* `to` points to `from` */
    bool is_implied; /* only the workload names the link, and the catalog does not have it */
    bool can_embed;
    double fan_out; /* the mean rows of `to` for one of `from` */
    double reach;   /* the share of the rows of `to` that some row leads to */
    /* For one row of `from`, at most. */
    double most_rows;
    double most_bytes;
    /* On the way down, where all of `from` is in its sample: for each sampled row of `to`, its
     * parent's position there, or -1. */
    int32_t *parents;
};

typedef struct {
    const TvCatalog *catalog;
    GPtrArray *tables; /* TvFactsTable *, as in the catalog */
    GHashTable *by_table;
    GHashTable *routes; /* what route.c has worked out so far */
    bool is_assumed;    /* no row was read, so the sizes are made up */
} TvFacts;

/* The tables that `skip` and the migration's own rules leave in are wanted from the start. */
TvFacts *tv_facts_new(const TvCatalog *catalog, const char *const *skip);
void tv_facts_free(TvFacts *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvFacts, tv_facts_free)

TvFactsTable *tv_facts_table(const TvFacts *facts, const TvTable *table);
/* The way along a link of the catalog, which must be older than the facts. */
TvWay *tv_facts_way(const TvFacts *facts, const TvLink *link, bool goes_down);
/* The way for a join on these pairs of columns: along a link where there is one. */
TvWay *tv_facts_join(TvFactsTable *from, TvColumns from_columns, TvFactsTable *to,
                     TvColumns to_columns);
/* Takes over the filter's `test`. The table owns the result. */
TvFilter *tv_facts_add_filter(TvFactsTable *table, TvFilter filter);
/* Asks for the tables and the `where` conditions of a layout. */
void tv_facts_want_layout(TvFacts *facts, const TvLayout *layout);
/* The share of rows that a tree's `where` keeps; 1 if it was not asked for. */
double tv_facts_where_share(const TvFactsTable *table, const char *where);

/* Reads or samples each wanted table, and the keys of each link. It may fail with TV_ERROR_RESTART,
 * and the facts can then only be freed. */
bool tv_facts_gather(TvFacts *facts, TvContext *context, GError **error);
/* In its place, reads nothing and makes the figures up. */
void tv_facts_assume(TvFacts *facts);

static inline TvColumns tv_way_from_columns(const TvWay *way)
{
    return way->goes_down ? way->link->target_columns : way->link->columns;
}

static inline TvColumns tv_way_to_columns(const TvWay *way)
{
    return tv_way_from_columns(way->back);
}

static inline bool tv_way_is_array(const TvWay *way)
{
    return way->goes_down && !tv_table_is_unique(way->link->table, way->link->columns);
}
