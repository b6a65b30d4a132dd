/* Connections to PostgreSQL, and its errors in our words. Every wait ends when the run is
 * cancelled. */
#pragma once

#include "base/context.h"

#include <libpq-fe.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PGresult, PQclear)

typedef struct {
    PGconn *connection;
    TvContext *context;
    bool unchecked_text; /* the server's encoding is SQL_ASCII, so text may be any bytes */
    /* NULL, or SQL that makes the transaction usable again after a failed or cancelled statement */
    const char *recovery;
    GHashTable *types;           /* see types.h */
    GMutex lock;                 /* for threads that share the connection; see rows.h */
    struct TvPostgresRows *busy; /* the stream whose rows are on their way */
} TvPostgres;

/* `database` is NULL, or takes the place of the URL's. No message holds the password. */
TvPostgres *tv_postgres_connect(const char *url, const char *database, TvContext *context,
                                GError **error);
void tv_postgres_free(TvPostgres *postgres);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvPostgres, tv_postgres_free)

/* Overrides the settings that would change a value's text, hide rows or end a long run.
 * `scope` is "SESSION", or "LOCAL" for the open transaction. It takes no snapshot. */
bool tv_postgres_configure(TvPostgres *postgres, const char *scope, GError **error);

/* Reports a failed `result`, or the connection's own error where that is NULL. Returns false. */
bool tv_postgres_fail(const TvPostgres *postgres, const PGresult *result, GError **error);
/* Waits for more input from the server, and takes it in. */
bool tv_postgres_wait(TvPostgres *postgres, GError **error);
/* The next result of what was sent, without checking its status; NULL after the last. */
bool tv_postgres_receive(TvPostgres *postgres, PGresult **result, GError **error);
/* Call after PQsend*, with what that returned: the last result, or the first that starts a COPY.
 * NULL if any failed. */
PGresult *tv_postgres_finish(TvPostgres *postgres, int sent, GError **error);
/* Gives up the statement in progress, if any, and runs `recovery`. Without that, the statement is
 * left to end, so that the transaction stays whole. */
void tv_postgres_abandon(TvPostgres *postgres);

/* One or more statements; the last one's rows, as text. */
PGresult *tv_postgres_ask(TvPostgres *postgres, const char *sql, GError **error);
bool tv_postgres_execute(TvPostgres *postgres, const char *sql, GError **error);

static inline bool tv_postgres_truth(const PGresult *result, int row, int column)
{
    return *PQgetvalue(result, row, column) == 't';
}

static inline int64_t tv_postgres_integer(const PGresult *result, int row, int column)
{
    return g_ascii_strtoll(PQgetvalue(result, row, column), NULL, 10);
}
