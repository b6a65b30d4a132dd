/* Statements with parameters, and their rows. */
#pragma once

#include "connect/postgres/rows.h"
#include "model/source.h"

/* Values as the arrays that PQsendQueryParams takes. */
typedef struct {
    int count;
    Oid *types;
    const char **values;
    int *lengths;
    int *formats;
    TvArena arena;
} TvPostgresParameters;

/* Binary values are borrowed. Fails on text with a zero byte, which the server cannot hold. */
bool tv_postgres_parameters_init(TvPostgresParameters *parameters, const TvValue *values,
                                 size_t count, GError **error);
void tv_postgres_parameters_clear(TvPostgresParameters *parameters);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvPostgresParameters, tv_postgres_parameters_clear)

/* Runs one statement that gives rows, with parameters $1, $2, ... It claims the connection.
 * `subject` names the rows in later messages. */
bool tv_postgres_query(TvPostgres *postgres, const char *sql, const TvValue *values, size_t count,
                       const char *subject, TvResult *result, GError **error);
