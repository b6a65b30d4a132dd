#include "connect/postgres/writing.h"

#include "sql/quote.h"

enum { NAME_BYTES = 63, MOST_DIGITS = 1000 };

typedef struct {
    TvStatement statement;
    char *sql;
    bool has_run;
    char *name; /* on the server, once it has run twice */
    Oid *types; /* with which it was prepared */
} Statement;

static char *database_name(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    char *name = NULL;
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (strcmp(option->keyword, "dbname") == 0 && name == NULL)
            name = g_strdup(option->val);
    PQconninfoFree(options);
    return name;
}

/* The failure that counts is that of connecting afterwards, since another run may have won. */
static void create_if_missing(const char *url, TvContext *context)
{
    g_autofree char *name = database_name(url);
    g_autoptr(TvPostgres) system =
        name ? tv_postgres_connect(url, "postgres", context, NULL) : NULL;
    if (system == NULL)
        return;
    g_autofree char *quoted = tv_sql_quote_name(TV_DIALECT_POSTGRESQL, name);
    g_autofree char *sql = g_strconcat("CREATE DATABASE ", quoted, NULL);
    tv_postgres_execute(system, sql, NULL);
}

static TvDatabase *open_database(const TvPlace *place, TvAccess access, TvContext *context,
                                 GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(TvPostgres) postgres = tv_postgres_connect(place->text, NULL, context, &failure);
    if (postgres == NULL && access == TV_ACCESS_CREATE &&
        strstr(failure->message, "does not exist") != NULL) {
        g_clear_error(&failure);
        create_if_missing(place->text, context);
        postgres = tv_postgres_connect(place->text, NULL, context, &failure);
    }
    const char *settings = access == TV_ACCESS_READ ? "SET default_transaction_read_only = on"
                                                    : "SET lock_timeout = '60s'";
    if (postgres == NULL || !tv_postgres_configure(postgres, "SESSION", &failure) ||
        !tv_postgres_execute(postgres, settings, &failure)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        tv_error_prefix(error, "could not connect to %s", place->shown);
        return NULL;
    }
    TvPostgresDatabase server = {.postgres = g_steal_pointer(&postgres)};
    return g_memdup2(&server, sizeof server);
}

static void abandon(TvDatabase *database)
{
    TvPostgresDatabase *server = (TvPostgresDatabase *)database;
    if (server->is_copying)
        PQputCopyEnd(server->postgres->connection, "the load was given up");
    server->is_copying = false;
    server->copier = NULL;
    tv_postgres_abandon(server->postgres);
}

static void close_database(TvDatabase *database)
{
    TvPostgres *postgres = ((TvPostgresDatabase *)database)->postgres;
    abandon(database);
    /* The server would do both by itself, but perhaps only after the next run has looked. */
    tv_postgres_execute(postgres, "ROLLBACK; SELECT pg_advisory_unlock_all()", NULL);
    tv_postgres_free(postgres);
    g_free(database);
}

static bool finish(TvDatabase *database, int sent, GError **error)
{
    g_autoptr(PGresult) result =
        tv_postgres_finish(((TvPostgresDatabase *)database)->postgres, sent, error);
    if (result != NULL)
        database->changed_rows = g_ascii_strtoull(PQcmdTuples(result), NULL, 10);
    return result != NULL;
}

static bool execute(TvDatabase *database, const char *sql, GError **error)
{
    TvPostgresDatabase *server = (TvPostgresDatabase *)database;
    PGconn *connection = server->postgres->connection;
    if (!tv_postgres_settle(server, error))
        return false;
    /* The server would roll back, and call that a success. */
    if (PQtransactionStatus(connection) == PQTRANS_INERROR && strcmp(sql, "COMMIT") == 0)
        return tv_fail(error, TV_ERROR_SYSTEM, "an earlier statement of the transaction failed");
    return finish(database, PQsendQuery(connection, sql), error);
}

/* What follows the string, name or comment that starts at `at`; `at + 1` where none does. */
static const char *skip_quoted(const char *at)
{
    const char *closing = *at == '\''                  ? "'"
                          : *at == '"'                 ? "\""
                          : g_str_has_prefix(at, "--") ? "\n"
                          : g_str_has_prefix(at, "/*") ? "*/"
                                                       : NULL;
    if (closing == NULL)
        return at + 1;
    const char *end = strstr(at + strlen(closing), closing);
    return end != NULL ? end + strlen(closing) : at + strlen(at);
}

static char *number_parameters(const char *sql)
{
    GString *numbered = g_string_new(NULL);
    unsigned count = 0;
    for (const char *at = sql, *next = NULL; *at != '\0'; at = next) {
        next = skip_quoted(at);
        if (*at == '?')
            g_string_append_printf(numbered, "$%u ", ++count);
        else
            g_string_append_len(numbered, at, next - at);
    }
    return g_string_free(numbered, FALSE);
}

static TvStatement *prepare(TvDatabase *database G_GNUC_UNUSED, const char *sql, size_t count,
                            GError **error G_GNUC_UNUSED)
{
    Statement statement = {.sql = count > 0 ? number_parameters(sql) : g_strdup(sql)};
    return g_memdup2(&statement, sizeof statement);
}

static void forget(Statement *statement)
{
    TvPostgresDatabase *server = (TvPostgresDatabase *)statement->statement.database;
    if (statement->name != NULL &&
        PQtransactionStatus(server->postgres->connection) != PQTRANS_ACTIVE) {
        g_autofree char *sql = g_strconcat("DEALLOCATE ", statement->name, NULL);
        tv_postgres_execute(server->postgres, sql, NULL);
    }
    g_clear_pointer(&statement->name, g_free);
    g_clear_pointer(&statement->types, g_free);
}

/* Prepares it on the server, again if the parameters' types are not those of last time. */
static bool keep(Statement *statement, const TvPostgresParameters *given, GError **error)
{
    TvPostgresDatabase *server = (TvPostgresDatabase *)statement->statement.database;
    bool fits = statement->name != NULL;
    for (int i = 0; fits && i < given->count; i++)
        fits = given->values[i] == NULL || given->types[i] == statement->types[i];
    if (fits)
        return true;
    forget(statement);
    g_autofree char *name = g_strdup_printf("transvase_%u", server->statements++);
    if (!finish(&server->database,
                PQsendPrepare(server->postgres->connection, name, statement->sql, given->count,
                              given->types),
                error))
        return false;
    statement->name = g_steal_pointer(&name);
    statement->types = g_memdup2(given->types, (size_t)given->count * sizeof(Oid));
    return true;
}

static bool run(TvStatement *base, const TvValue *parameters, TvResult *result, GError **error)
{
    Statement *statement = (Statement *)base;
    TvPostgresDatabase *server = (TvPostgresDatabase *)base->database;
    PGconn *connection = server->postgres->connection;
    if (!tv_postgres_settle(server, error))
        return false;
    if (result != NULL)
        return tv_postgres_query(server->postgres, statement->sql, parameters, base->count,
                                 base->database->shown, result, error);
    g_auto(TvPostgresParameters) given = {0};
    if (!tv_postgres_parameters_init(&given, parameters, base->count, error) ||
        (statement->has_run && !keep(statement, &given, error)))
        return false;
    statement->has_run = true;
    int sent = statement->name != NULL
                   ? PQsendQueryPrepared(connection, statement->name, given.count, given.values,
                                         given.lengths, given.formats, 0)
                   : PQsendQueryParams(connection, statement->sql, given.count, given.types,
                                       given.values, given.lengths, given.formats, 0);
    return finish(base->database, sent, error);
}

static void free_statement(TvStatement *base)
{
    forget((Statement *)base);
    g_free(((Statement *)base)->sql);
    g_free(base);
}

static bool ask_truth(TvDatabase *database, const char *sql, TvValue parameter, bool *truth,
                      GError **error)
{
    int64_t answer = 0;
    bool done = tv_database_query_integer(database, sql, &parameter, 1, &answer, error);
    *truth = answer != 0;
    return done;
}

static bool try_lock(TvDatabase *database, uint64_t lock, bool *taken, GError **error)
{
    return ask_truth(database, "SELECT pg_try_advisory_lock(?)", tv_integer((int64_t)lock), taken,
                     error);
}

static void unlock(TvDatabase *database, uint64_t lock)
{
    TvValue number = tv_integer((int64_t)lock);
    tv_database_execute(database, "SELECT pg_advisory_unlock(?)", &number, 1, NULL);
}

#define IS_OWN "relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"

static bool has_table(TvDatabase *database, const char *table, bool *found, GError **error)
{
    return ask_truth(database,
                     "SELECT count(*) FROM pg_class WHERE relname = ?"
                     " AND (" IS_OWN " OR relnamespace = pg_my_temp_schema())",
                     tv_text(table), found, error);
}

static char *column_type(TvDatabase *database G_GNUC_UNUSED, TvType type, unsigned key_width)
{
    /* json, unlike jsonb, keeps a value's text, but has no equality. */
    static const char *const names[TV_UUID + 1] = {
        [TV_NULL] = "text", [TV_FLOAT] = "double precision", [TV_BINARY] = "bytea"};
    if (type.kind == TV_JSON && key_width > 0)
        return g_strdup("text");
    if (type.precision > MOST_DIGITS || type.scale > type.precision)
        type.precision = 0;
    return names[type.kind] != NULL ? g_strdup(names[type.kind]) : tv_type_name(type);
}

const TvDatabaseDriver tv_postgres_database_driver = {
    .dialect = TV_DIALECT_POSTGRESQL,
    .abilities = TV_DATABASE_UNDOES_DDL | TV_DATABASE_PARALLEL_WRITERS |
                 TV_DATABASE_EXACT_DECIMALS | TV_DATABASE_HAS_SCHEMAS,
    .most_name_bytes = NAME_BYTES,
    .begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1",
    .begin_writing = "BEGIN ISOLATION LEVEL READ COMMITTED",
    .list_tables = "SELECT relname FROM pg_class WHERE relkind IN ('r', 'p') AND " IS_OWN,
    .count_dependents =
        "SELECT count(*) FROM pg_class c WHERE relname = ? AND " IS_OWN
        " AND (relacl IS NOT NULL OR relrowsecurity OR relispartition OR relkind = 'p' OR EXISTS"
        " (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid"
        " AND deptype <> 'i'))",
    .list_followers =
        "SELECT CASE WHEN nspname = current_schema() THEN '' ELSE nspname || '.' END || relname,"
        " c.oid::regclass::text FROM (SELECT conrelid, confrelid FROM pg_constraint"
        " WHERE confdeltype IN ('c', 'n', 'd') AND conparentid = 0"
        " UNION SELECT inhrelid, inhparent FROM pg_inherits JOIN pg_class h ON h.oid = inhrelid"
        " WHERE NOT relispartition) f (follower, leader)"
        " JOIN pg_class c ON c.oid = follower JOIN pg_namespace n ON n.oid = relnamespace"
        " WHERE leader IN"
        " (SELECT oid FROM pg_class WHERE relname = ? AND " IS_OWN ")",
    .open = open_database,
    .close = close_database,
    .abandon = abandon,
    .execute = execute,
    .prepare = prepare,
    .run = run,
    .free_statement = free_statement,
    .try_lock = try_lock,
    .unlock = unlock,
    .has_table = has_table,
    .column_type = column_type,
    .load = tv_postgres_load,
    .write = tv_postgres_write,
    .flush = tv_postgres_flush,
    .free_loader = tv_postgres_free_loader,
};
