/* A statement's rows as a stream.
 *
 * A connection carries one statement at a time. Whoever needs it takes it with
 * `tv_postgres_claim`, which moves the rest of an unfinished stream's rows into that stream's
 * memory. So threads and streams can share a connection, at a price. */
#pragma once

#include "connect/postgres/types.h"

/* Returns with `lock` held and no statement in progress. */
GMutexLocker *tv_postgres_claim(TvPostgres *postgres);

typedef struct {
    const TvPostgresType *types; /* copied */
    size_t width;
    const char *subject; /* for messages: `table "a"`; copied */
} TvPostgresRowsSpec;

/* Each is called with the connection claimed; the stream takes the lock by itself. */

/* Runs `select` through binary COPY. */
TvStream *tv_postgres_copy_rows(TvPostgres *postgres, const char *select,
                                const TvPostgresRowsSpec *spec, GError **error);
/* Call after PQsendQuery*, asking for binary results, with what that returned. */
TvStream *tv_postgres_result_rows(TvPostgres *postgres, int sent, const TvPostgresRowsSpec *spec,
                                  GError **error);
