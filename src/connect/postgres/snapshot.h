/* One state of a PostgreSQL database, seen through a connection for each worker. */
#pragma once

#include "connect/postgres/connection.h"

/* For SQL over pg_class c and pg_namespace n. */
#define TV_POSTGRES_IS_USERS                                                                       \
    "n.oid = c.relnamespace AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"
#define TV_POSTGRES_IS_READABLE                                                                    \
    "(has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT'))"
#define TV_POSTGRES_SQL_NAME "format('%I.%I', n.nspname, c.relname)"

typedef struct TvPostgresSnapshot TvPostgresSnapshot;

/* Locks the tables against TRUNCATE and ALTER, then takes a snapshot, or the one called `name`. */
TvPostgresSnapshot *tv_postgres_snapshot_new(const char *url, const char *name, TvContext *context,
                                             GError **error);
void tv_postgres_snapshot_free(TvPostgresSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvPostgresSnapshot, tv_postgres_snapshot_free)

const char *tv_postgres_snapshot_name(const TvPostgresSnapshot *snapshot);
/* Worker 0's connection, which holds the locks. */
TvPostgres *tv_postgres_snapshot_holder(const TvPostgresSnapshot *snapshot);
/* Called by that worker: the connection on which it can read `table`, which is a quoted name, or
 * NULL for what cannot be locked. It is the holder where the worker cannot have its own. */
TvPostgres *tv_postgres_snapshot_reader(TvPostgresSnapshot *snapshot, unsigned worker,
                                        const char *table);
