/* What planning knows of a source's tables: their columns, their sizes and a sample. It is taken as
 * JSON, which a layout stores, so that queries are planned without the source. */
#pragma once

#include "base/json.h"
#include "sql/plan.h"

typedef struct {
    double distinct;
    double words;    /* of 8 bytes, in a value */
    double hottest;  /* the part of the rows that holds the commonest value, or NULL */
    bool ascending;  /* it rises in the order in which the rows are stored */
    const char *hot; /* that value, for messages */
    int target;      /* the position of the table to which it links, or -1 */

    /* What a server's type means beyond the column's kind. Each text may be NULL. */
    bool is_single;        /* a float of 32 bits */
    const char *locale;    /* the PostgreSQL collation that orders it, unless bytes do */
    const char *odd_type;  /* a type with an order of its own: an enum, inet, an array */
    const char *node_type; /* what keeps all that on a node of the source's kind */
} TvColumnFacts;

typedef struct {
    TvTable *table;
    double rows;
    TvColumnFacts *columns;
    TvBatch sample;
} TvTableFacts;

typedef struct {
    json_t *json;
    TvCatalog *catalog; /* of one source, whose tables cannot be read */
    TvDialect dialect;
    bool is_of_server;    /* queries mean what they do there, and not what they do in Transvase */
    bool rounds_at_once;  /* as MySQL 9 does, where others compute on with a quotient's places */
    TvTableFacts *tables; /* in the catalog's order */
    unsigned count;
    TvArena arena;
} TvCensus;

/* Reads a few parts of each of `tables`, which are the source's; more of them for more `ranks`. */
TvCensus *tv_census_take(const TvSource *source, const GPtrArray *tables, unsigned ranks,
                         GError **error);
TvCensus *tv_census_new(json_t *json, GError **error);
void tv_census_free(TvCensus *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvCensus, tv_census_free)

unsigned tv_census_position(const TvCensus *census, const TvTable *table);
/* For a column of one of its tables. */
const TvColumnFacts *tv_census_column(const TvCensus *census, const TvExpr *column);
/* Supposes another size. Keys, and the columns that link to them, grow in proportion. */
void tv_census_resize(TvCensus *census, unsigned table, double rows);

/* Every column. SQLite's values come as they are stored, since that is how it compares them. */
TvScan *tv_census_scan(const TvTable *table, GError **error);

/* census_types.c */

bool tv_source_is_server(const TvSource *source);
/* Adds what the server's types mean to the JSON of each of the table's `columns`. */
bool tv_census_ask_types(const TvTable *table, json_t *columns, GError **error);
/* SQL for the collation that orders a PostgreSQL database's text; NULL there means by bytes. */
extern const char tv_database_locale_sql[];
