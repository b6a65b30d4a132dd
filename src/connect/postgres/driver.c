#include "connect/postgres/driver.h"

#include "connect/postgres/describe.h"
#include "connect/postgres/query.h"

typedef struct {
    TvSource source;
    TvPostgresSnapshot *snapshot;
} Source;

static TvSource *postgres_open(const TvSourceSpec *spec, TvContext *context, GError **error)
{
    Source *server = g_new0(Source, 1);
    tv_source_init(&server->source, &tv_postgres_driver, spec, context);
    g_autoptr(TvSource) source = &server->source;
    source->dialect = TV_DIALECT_POSTGRESQL;
    server->snapshot = tv_postgres_snapshot_new(spec->place, spec->snapshot, context, error);
    if (server->snapshot == NULL || !tv_postgres_describe(source, server->snapshot, error)) {
        tv_error_prefix(error, "could not open %s", spec->shown);
        return NULL;
    }
    source->snapshot = g_strdup(tv_postgres_snapshot_name(server->snapshot));
    return g_steal_pointer(&source);
}

static bool postgres_query(TvSource *source, const char *sql, const TvValue *parameters,
                           size_t count, TvResult *result, GError **error)
{
    TvPostgres *holder = tv_postgres_snapshot_holder(((Source *)source)->snapshot);
    g_autofree char *subject = g_strdup_printf("a query's rows from %s", source->shown);
    return tv_postgres_query(holder, sql, parameters, count, subject, result, error) ||
           tv_error_prefix(error, "could not query %s", source->shown);
}

static void postgres_close(TvSource *source)
{
    Source *server = (Source *)source;
    g_clear_pointer(&server->snapshot, tv_postgres_snapshot_free);
    g_free(server);
}

const TvDriver tv_postgres_driver = {
    .scheme = "postgresql",
    .abilities = TV_CAN_SPLIT_SCANS | TV_CAN_SHARE_SNAPSHOT | TV_CAN_QUERY,
    .open = postgres_open,
    .query = postgres_query,
    .close = postgres_close,
};
