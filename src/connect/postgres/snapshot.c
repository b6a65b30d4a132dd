#include "connect/postgres/snapshot.h"

#include "connect/postgres/rows.h"
#include "sql/quote.h"

enum { MOST_ATTEMPTS = 5, OLDEST_VERSION = 12 };

struct TvPostgresSnapshot {
    char *url;
    char *name;
    unsigned workers;
    TvPostgres **readers; /* for each worker: its own, the holder, or NULL until it asks */
};

/* Synchronized and parallel scans would make the order of rows vary. */
static bool begin(TvPostgres *postgres, GError **error)
{
    return tv_postgres_execute(postgres,
                               "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;"
                               "SET LOCAL synchronize_seqscans = off;"
                               "SET LOCAL max_parallel_workers_per_gather = 0;"
                               "SET LOCAL jit = off;"
                               "SET LOCAL lock_timeout = '60s'",
                               error) &&
           tv_postgres_configure(postgres, "LOCAL", error);
}

static bool adopt(TvPostgres *postgres, const char *name, GError **error)
{
    g_autoptr(GString) sql = g_string_new("SET TRANSACTION SNAPSHOT ");
    TvValue text = tv_text(name);
    tv_sql_append_value(sql, TV_DIALECT_POSTGRESQL, &text);
    return tv_postgres_execute(postgres, sql->str, error);
}

/* One failed statement must not cost the snapshot. */
static bool allow_recovery(TvPostgres *postgres, GError **error)
{
    postgres->recovery = "ROLLBACK TO ready";
    return tv_postgres_execute(postgres, "SAVEPOINT ready", error);
}

/* One row: the names of the tables to lock, and their identities. */
static PGresult *list_tables(TvPostgres *postgres, GError **error)
{
    return tv_postgres_ask(
        postgres,
        "SELECT string_agg(CASE c.relkind WHEN 'r' THEN 'ONLY ' ELSE '' END "
        "|| " TV_POSTGRES_SQL_NAME
        ", ', ' ORDER BY c.oid), string_agg(c.oid::text, ' ' ORDER BY c.oid)"
        " FROM pg_class c, pg_namespace n WHERE c.relkind IN ('r', 'p') AND " TV_POSTGRES_IS_USERS
        " AND " TV_POSTGRES_IS_READABLE,
        error);
}

static bool lock_and_take(TvPostgresSnapshot *snapshot, const char *tables, const char *name,
                          GError **error)
{
    TvPostgres *holder = snapshot->readers[0];
    g_autofree char *lock = g_strdup_printf("LOCK TABLE %s IN ACCESS SHARE MODE", tables);
    if (!begin(holder, error) || (*tables != '\0' && !tv_postgres_execute(holder, lock, error)) ||
        (name != NULL && !adopt(holder, name, error)))
        return false;
    g_autoptr(PGresult) exported = tv_postgres_ask(holder, "SELECT pg_export_snapshot()", error);
    g_free(snapshot->name);
    snapshot->name = exported ? g_strdup(PQgetvalue(exported, 0, 0)) : NULL;
    return exported != NULL;
}

/* Any query would take the snapshot, so the tables are listed in a transaction of their own. */
static PGresult *list_tables_apart(TvPostgres *holder, GError **error)
{
    g_autoptr(PGresult) tables = begin(holder, error) ? list_tables(holder, error) : NULL;
    return tables && tv_postgres_execute(holder, "ROLLBACK", error) ? g_steal_pointer(&tables)
                                                                    : NULL;
}

/* A table that comes or goes meanwhile is an input error, which another attempt settles. */
static bool try_taking(TvPostgresSnapshot *snapshot, const char *name, GError **error)
{
    TvPostgres *holder = snapshot->readers[0];
    g_autoptr(PGresult) before = list_tables_apart(holder, error);
    if (before == NULL || !lock_and_take(snapshot, PQgetvalue(before, 0, 0), name, error))
        return false;
    g_autoptr(PGresult) after = list_tables(holder, error);
    if (after == NULL)
        return false;
    if (name == NULL && !g_str_equal(PQgetvalue(before, 0, 1), PQgetvalue(after, 0, 1)))
        return tv_fail(error, TV_ERROR_INPUT, "its tables keep being created or dropped");
    return allow_recovery(holder, error);
}

TvPostgresSnapshot *tv_postgres_snapshot_new(const char *url, const char *name, TvContext *context,
                                             GError **error)
{
    g_autoptr(TvPostgresSnapshot) snapshot = g_new0(TvPostgresSnapshot, 1);
    snapshot->url = g_strdup(url);
    snapshot->workers = context->threads;
    snapshot->readers = g_new0(TvPostgres *, context->threads);
    snapshot->readers[0] = tv_postgres_connect(url, NULL, context, error);
    if (snapshot->readers[0] == NULL)
        return NULL;
    if (PQserverVersion(snapshot->readers[0]->connection) < OLDEST_VERSION * 10000) {
        tv_fail(error, TV_ERROR_INPUT, "the server is older than PostgreSQL %d", OLDEST_VERSION);
        tv_error_hint(error, "read it through ODBC");
        return NULL;
    }
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) failure = NULL;
        if (try_taking(snapshot, name, &failure))
            return g_steal_pointer(&snapshot);
        if (failure->code != TV_ERROR_INPUT || attempt == MOST_ATTEMPTS) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        if (!tv_postgres_execute(snapshot->readers[0], "ROLLBACK", error))
            return NULL;
    }
}

void tv_postgres_snapshot_free(TvPostgresSnapshot *snapshot)
{
    for (unsigned i = 1; i < snapshot->workers; i++)
        if (snapshot->readers[i] != snapshot->readers[0])
            g_clear_pointer(&snapshot->readers[i], tv_postgres_free);
    g_clear_pointer(&snapshot->readers[0], tv_postgres_free);
    g_free(snapshot->readers);
    g_free(snapshot->name);
    g_free(snapshot->url);
    g_free(snapshot);
}

const char *tv_postgres_snapshot_name(const TvPostgresSnapshot *snapshot)
{
    return snapshot->name;
}

TvPostgres *tv_postgres_snapshot_holder(const TvPostgresSnapshot *snapshot)
{
    return snapshot->readers[0];
}

/* A server that allows no more connections only makes the run slower. */
static TvPostgres *connect_worker(const TvPostgresSnapshot *snapshot)
{
    TvPostgres *holder = snapshot->readers[0];
    g_autoptr(TvPostgres) own = tv_postgres_connect(snapshot->url, NULL, holder->context, NULL);
    if (own == NULL || !begin(own, NULL) || !adopt(own, snapshot->name, NULL) ||
        !allow_recovery(own, NULL))
        return holder;
    return g_steal_pointer(&own);
}

TvPostgres *tv_postgres_snapshot_reader(TvPostgresSnapshot *snapshot, unsigned worker,
                                        const char *table)
{
    if (snapshot->readers[worker] == NULL)
        snapshot->readers[worker] = connect_worker(snapshot);
    TvPostgres *reader = snapshot->readers[worker];
    if (reader == snapshot->readers[0] || table == NULL)
        return reader;
    /* Waiting could mean waiting behind an ALTER TABLE, which is waiting for the holder. */
    g_autofree char *lock = g_strdup_printf(
        "LOCK TABLE %s IN ACCESS SHARE MODE NOWAIT; RELEASE ready; SAVEPOINT ready", table);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = tv_postgres_claim(reader);
    if (tv_postgres_execute(reader, lock, NULL))
        return reader;
    tv_postgres_abandon(reader);
    return snapshot->readers[0];
}
