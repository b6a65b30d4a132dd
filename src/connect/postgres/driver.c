#include "connect/postgres/driver.h"

#include "connect/postgres/describe.h"
#include "connect/postgres/query.h"
#include "connect/postgres/scan.h"

typedef struct {
    TvSource source;
    TvPostgresSnapshot *snapshot;
    const GPtrArray *tables; /* TvPostgresTable *, which own it */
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
    if (source->tables->len > 0)
        server->tables =
            ((TvPostgresTable *)((TvTable *)source->tables->pdata[0])->reader.state)->all;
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

static bool postgres_join_key(TvSource *source, const TvColumn *column, const TvColumn *compare_as,
                              TvValue *value, TvArena *arena, GError **error)
{
    const char *parameter = g_strcmp0(column->collation, "bpchar") == 0 ? "$1::bpchar" : "$1";
    g_autofree char *key = tv_postgres_join_key(((Source *)source)->tables, compare_as, parameter);
    if (key == NULL)
        return true;
    g_autofree char *sql = g_strconcat("SELECT ", key, NULL);
    g_auto(TvResult) result = {0};
    return postgres_query(source, sql, value, 1, &result, error) &&
           tv_result_first_value(&result, arena, value, error);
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
    .join_key = postgres_join_key,
    .close = postgres_close,
};
