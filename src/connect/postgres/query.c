#include "connect/postgres/query.h"

#include "model/value_text.h"

bool tv_postgres_parameters_init(TvPostgresParameters *parameters, const TvValue *values,
                                 size_t count, GError **error)
{
    *parameters =
        (TvPostgresParameters){(int)count, g_new0(Oid, count), g_new0(const char *, count),
                               g_new0(int, count), g_new0(int, count)};
    g_auto(TvBuffer) text = {0};
    for (size_t i = 0; i < count; i++) {
        parameters->types[i] = tv_postgres_parameter_type(values[i].kind);
        if (values[i].kind == TV_BINARY) {
            parameters->values[i] = values[i].length > 0 ? values[i].bytes : "";
            parameters->lengths[i] = (int)values[i].length;
            parameters->formats[i] = 1;
        } else if (values[i].kind != TV_NULL) {
            text.length = 0;
            tv_value_append_text(&text, &values[i]);
            parameters->values[i] = tv_arena_copy(&parameters->arena, text.data, text.length);
            if (strlen(parameters->values[i]) != text.length)
                return tv_fail(error, TV_ERROR_INPUT, "PostgreSQL's text cannot hold a zero byte");
        }
    }
    return true;
}

void tv_postgres_parameters_clear(TvPostgresParameters *parameters)
{
    g_free(parameters->types);
    g_free(parameters->values);
    g_free(parameters->lengths);
    g_free(parameters->formats);
    tv_arena_clear(&parameters->arena);
}

static PGresult *describe(TvPostgres *postgres, const char *sql,
                          const TvPostgresParameters *parameters, GError **error)
{
    PGconn *connection = postgres->connection;
    g_autoptr(PGresult) prepared = tv_postgres_finish(
        postgres, PQsendPrepare(connection, "", sql, parameters->count, parameters->types), error);
    if (prepared == NULL)
        return NULL;
    g_autoptr(PGresult) fields =
        tv_postgres_finish(postgres, PQsendDescribePrepared(connection, ""), error);
    if (fields != NULL && PQnfields(fields) == 0) {
        tv_fail(error, TV_ERROR_INPUT, "a query must be one statement that gives rows");
        return NULL;
    }
    return g_steal_pointer(&fields);
}

/* libpq takes all columns in one format, so those with no decoder need a statement around. */
static char *with_casts(const char *sql, const TvPostgresType *types, size_t width)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) reads = g_string_new(NULL);
    for (size_t i = 0; i < width; i++) {
        g_autofree char *name = g_strdup_printf("c%zu", i);
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "", name);
        tv_postgres_append_read(g_string_append(reads, i > 0 ? ", " : ""), &types[i], name);
    }
    if (g_string_equal(names, reads))
        return g_strdup(sql);
    int length = (int)strlen(sql);
    while (length > 0 && (g_ascii_isspace(sql[length - 1]) || sql[length - 1] == ';'))
        length--;
    return g_strdup_printf("WITH transvase_rows (%s) AS (%.*s\n) SELECT %s FROM transvase_rows",
                           names->str, length, sql, reads->str);
}

static bool start(TvPostgres *postgres, const char *sql, const TvPostgresParameters *parameters,
                  const char *subject, TvResult *result, GError **error)
{
    g_autoptr(PGresult) fields = describe(postgres, sql, parameters, error);
    if (fields == NULL)
        return false;
    size_t width = (size_t)PQnfields(fields);
    g_autofree TvPostgresType *types = g_new0(TvPostgresType, width);
    g_autoptr(TvTable) shape = tv_table_new("query");
    for (int i = 0; i < PQnfields(fields); i++) {
        if (!tv_postgres_type(postgres, PQftype(fields, i), PQfmod(fields, i), &types[i], error))
            return false;
        tv_postgres_add_column(shape, PQfname(fields, i), &types[i]);
    }
    g_autofree char *decodable = with_casts(sql, types, width);
    int sent =
        PQsendQueryParams(postgres->connection, decodable, parameters->count, parameters->types,
                          parameters->values, parameters->lengths, parameters->formats, 1);
    TvStream *rows = tv_postgres_result_rows(postgres, sent,
                                             &(TvPostgresRowsSpec){types, width, subject}, error);
    if (rows != NULL)
        *result = (TvResult){g_steal_pointer(&shape), rows};
    return rows != NULL;
}

bool tv_postgres_query(TvPostgres *postgres, const char *sql, const TvValue *values, size_t count,
                       const char *subject, TvResult *result, GError **error)
{
    g_auto(TvPostgresParameters) parameters = {0};
    if (!tv_postgres_parameters_init(&parameters, values, count, error))
        return false;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = tv_postgres_claim(postgres);
    if (start(postgres, sql, &parameters, subject, result, error))
        return true;
    tv_postgres_abandon(postgres);
    return false;
}
