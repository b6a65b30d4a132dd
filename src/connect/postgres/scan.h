/* Reading a table, in ranges of pages where it has them. */
#pragma once

#include "connect/postgres/snapshot.h"
#include "connect/postgres/types.h"
#include "model/source.h"

typedef struct {
    char *sql_name;
    TvPostgresType type;
    char *loose_collation; /* quoted, where it is nondeterministic; or NULL */
} TvPostgresColumn;

/* A relation that stores rows: the table itself, or one of its partitions. */
typedef struct {
    char *sql_name;
    uint64_t pages;
    uint64_t bytes; /* with the values that are stored out of line */
} TvPostgresHeap;

/* How one table is stored: the state of its reader. */
typedef struct {
    const TvTable *table;
    TvPostgresSnapshot *snapshot;
    GPtrArray *all; /* TvPostgresTable *: the source's, even where corrections wrap their readers */
    GArray *columns; /* TvPostgresColumn */
    GArray *heaps;   /* TvPostgresHeap; empty where the table can only be read whole */
} TvPostgresTable;

/* Makes the table's reader, and adds its state to `all`. */
void tv_postgres_table_attach(TvTable *table, TvPostgresSnapshot *snapshot, GPtrArray *all);
/* SQL for the join key of the expression `value`; NULL where the value is its own. */
char *tv_postgres_join_key(const GPtrArray *tables, const TvColumn *target, const char *value);
