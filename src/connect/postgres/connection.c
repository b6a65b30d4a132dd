#include "connect/postgres/connection.h"

#include "connect/place.h"

#include <poll.h>

enum { MILLISECONDS_BETWEEN_CHECKS = 100 };

typedef struct {
    const char *sign;
    TvErrorCode code;
    const char *hint;
} Cause;

/* libpq gives no SQLSTATE for a failed connection, only words. The first match counts. */
static const Cause connection_causes[] = {
    {"authentication failed", TV_ERROR_INPUT, "check the user and the password"},
    {"no password supplied", TV_ERROR_INPUT,
     "give the password in the place, as user:${NAME}@host, in PGPASSWORD or in ~/.pgpass"},
    {"certificate", TV_ERROR_INPUT, "check sslmode and sslrootcert"},
    {"does not support SSL", TV_ERROR_INPUT, "check sslmode"},
    {"does not exist", TV_ERROR_INPUT, "check the names of the database and the user"},
    {"pg_hba.conf", TV_ERROR_INPUT, "the server does not admit this user from here"},
    {"permission denied for", TV_ERROR_INPUT, NULL},
    {"not permitted to log in", TV_ERROR_INPUT, NULL},
    {"invalid ", TV_ERROR_INPUT, NULL},
    {"FATAL", TV_ERROR_SYSTEM, NULL},
    {"", TV_ERROR_SYSTEM, "check the host and the port, and that the server is running"},
};

/* By the start of the SQLSTATE. */
static const Cause statement_causes[] = {
    {"42501", TV_ERROR_INPUT, "use a role that has the right to all of it, or leave it out"},
    {"55P03", TV_ERROR_SYSTEM, "another session holds a lock; try again when it has ended"},
    {"55000", TV_ERROR_INPUT, NULL},
    {"08P01", TV_ERROR_INPUT, NULL},
    {"0A", TV_ERROR_INPUT, NULL},
    {"21", TV_ERROR_INPUT, NULL},
    {"22", TV_ERROR_INPUT, NULL},
    {"23", TV_ERROR_INPUT, NULL},
    {"25006", TV_ERROR_INPUT, NULL},
    {"2B", TV_ERROR_INPUT, NULL},
    {"3F", TV_ERROR_INPUT, NULL},
    {"42", TV_ERROR_INPUT, NULL},
    {"54", TV_ERROR_INPUT, NULL},
    {"P0", TV_ERROR_INPUT, NULL},
    {"", TV_ERROR_SYSTEM, NULL},
};

/* libpq's later lines are guesses, or the same failure at another address. */
static bool fail_with(const Cause *cause, const char *message, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    g_autofree char *scrubbed = tv_scrub_passwords(valid);
    tv_fail(error, cause->code, "%.*s", (int)strcspn(scrubbed, "\n"), scrubbed);
    return cause->hint != NULL && tv_error_hint(error, "%s", cause->hint);
}

static bool fail_to_connect(const char *message, GError **error)
{
    const Cause *cause = connection_causes;
    while (strstr(message, cause->sign) == NULL)
        cause++;
    const char *line = strstr(message, cause->sign);
    while (line > message && line[-1] != '\n')
        line--;
    const char *verdict = strstr(line, "FATAL:  ");
    return fail_with(cause, verdict ? verdict + strlen("FATAL:  ") : line, error);
}

bool tv_postgres_fail(const TvPostgres *postgres, const PGresult *result, GError **error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    const Cause *cause = statement_causes;
    while (!g_str_has_prefix(state ? state : "", cause->sign))
        cause++;
    g_autofree char *whole =
        g_strjoin(": ", message ? message : PQerrorMessage(postgres->connection), detail, NULL);
    return fail_with(cause, whole, error);
}

/* libpq's own complaint may quote any piece of the URL. */
static bool check_url(const char *url, GError **error)
{
    char *complaint = NULL;
    PQconninfoOption *options = PQconninfoParse(url, &complaint);
    bool valid = options != NULL;
    if (!valid) {
        const char *text = complaint ? complaint : "";
        bool names_option = g_str_has_prefix(text, "invalid URI query parameter");
        g_autofree char *cause = g_strndup(text, strcspn(text, names_option ? "\n" : ":\n"));
        fail_with(&(Cause){"", TV_ERROR_INPUT, "write postgresql://user@host:5432/database"}, cause,
                  error);
    }
    PQfreemem(complaint);
    PQconninfoFree(options);
    return valid;
}

static void ignore_notice(void *unused G_GNUC_UNUSED, const char *notice G_GNUC_UNUSED)
{
}

TvPostgres *tv_postgres_connect(const char *url, const char *database, TvContext *context,
                                GError **error)
{
    if (!check_url(url, error))
        return NULL;
    /* Later values win, so the URL overrides the first three and not the last two. */
    const char *const names[] = {"connect_timeout",
                                 "keepalives_idle",
                                 "fallback_application_name",
                                 "dbname",
                                 "dbname",
                                 "client_encoding",
                                 NULL};
    const char *const values[] = {g_getenv("PGCONNECT_TIMEOUT") ? NULL : "10",
                                  "60",
                                  "transvase",
                                  url,
                                  database,
                                  "UTF8",
                                  NULL};
    g_autoptr(TvPostgres) postgres = g_new0(TvPostgres, 1);
    g_mutex_init(&postgres->lock);
    postgres->context = context;
    postgres->types = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    postgres->connection = PQconnectdbParams(names, values, 1);
    if (PQstatus(postgres->connection) != CONNECTION_OK) {
        fail_to_connect(PQerrorMessage(postgres->connection), error);
        return NULL;
    }
    PQsetNoticeProcessor(postgres->connection, ignore_notice, NULL);
    postgres->unchecked_text =
        g_strcmp0(PQparameterStatus(postgres->connection, "server_encoding"), "SQL_ASCII") == 0;
    return g_steal_pointer(&postgres);
}

void tv_postgres_free(TvPostgres *postgres)
{
    PQfinish(postgres->connection);
    g_hash_table_unref(postgres->types);
    g_mutex_clear(&postgres->lock);
    g_free(postgres);
}

bool tv_postgres_configure(TvPostgres *postgres, const char *scope, GError **error)
{
    static const struct {
        int since;
        const char *setting;
    } settings[] = {
        {0, "statement_timeout = 0"},
        {0, "idle_in_transaction_session_timeout = 0"},
        {170000, "transaction_timeout = 0"},
        {0, "row_security = off"},
        {0, "standard_conforming_strings = on"},
        {0, "timezone = 'UTC'"},
        {0, "datestyle = 'ISO, YMD'"},
        {0, "intervalstyle = 'iso_8601'"},
        {0, "extra_float_digits = 3"},
        {0, "bytea_output = 'hex'"},
    };
    g_autoptr(GString) sql = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (PQserverVersion(postgres->connection) >= settings[i].since)
            g_string_append_printf(sql, "SET %s %s;", scope, settings[i].setting);
    /* Otherwise the server would refuse a whole table for one byte that is not UTF-8. */
    if (postgres->unchecked_text)
        g_string_append_printf(sql, "SET %s client_encoding = 'SQL_ASCII'", scope);
    return tv_postgres_execute(postgres, sql->str, error);
}

static void cancel(const TvPostgres *postgres)
{
    char complaint[256];
    PGcancel *request = PQgetCancel(postgres->connection);
    PQcancel(request, complaint, sizeof complaint);
    PQfreeCancel(request);
}

bool tv_postgres_wait(TvPostgres *postgres, GError **error)
{
    struct pollfd socket = {.fd = PQsocket(postgres->connection), .events = POLLIN};
    if (!tv_context_check(postgres->context, error)) {
        cancel(postgres);
        return false;
    }
    if (socket.fd >= 0)
        poll(&socket, 1, MILLISECONDS_BETWEEN_CHECKS);
    return PQconsumeInput(postgres->connection) || tv_postgres_fail(postgres, NULL, error);
}

bool tv_postgres_receive(TvPostgres *postgres, PGresult **result, GError **error)
{
    *result = NULL;
    while (PQisBusy(postgres->connection))
        if (!tv_postgres_wait(postgres, error))
            return false;
    *result = PQgetResult(postgres->connection);
    return true;
}

PGresult *tv_postgres_finish(TvPostgres *postgres, int sent, GError **error)
{
    g_autoptr(PGresult) last = NULL;
    ExecStatusType status = PGRES_COMMAND_OK;
    PGresult *next = NULL;
    while (sent && status != PGRES_COPY_OUT && status != PGRES_COPY_IN) {
        /* A server that ends the session says why just before. */
        if (!tv_postgres_receive(postgres, &next, status == PGRES_FATAL_ERROR ? NULL : error) &&
            status != PGRES_FATAL_ERROR)
            return NULL;
        if (next == NULL)
            break;
        PQclear(last);
        last = next;
        status = PQresultStatus(last);
    }
    if (last != NULL && status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE)
        return g_steal_pointer(&last);
    tv_postgres_fail(postgres, last, error);
    return NULL;
}

static bool discard_copy(TvPostgres *postgres)
{
    for (;;) {
        char *row = NULL;
        int size = PQgetCopyData(postgres->connection, &row, 1);
        PQfreemem(row);
        if (size < 0)
            return size == -1;
        if (size == 0 && !tv_postgres_wait(postgres, NULL))
            return false;
    }
}

void tv_postgres_abandon(TvPostgres *postgres)
{
    if (postgres->recovery != NULL && PQtransactionStatus(postgres->connection) == PQTRANS_ACTIVE)
        cancel(postgres);
    PGresult *result = NULL;
    while (tv_postgres_receive(postgres, &result, NULL) && result != NULL) {
        bool copying = PQresultStatus(result) == PGRES_COPY_OUT;
        PQclear(result);
        if (copying && !discard_copy(postgres))
            return;
    }
    if (postgres->recovery != NULL)
        tv_postgres_execute(postgres, postgres->recovery, NULL);
}

PGresult *tv_postgres_ask(TvPostgres *postgres, const char *sql, GError **error)
{
    return tv_postgres_finish(postgres, PQsendQuery(postgres->connection, sql), error);
}

bool tv_postgres_execute(TvPostgres *postgres, const char *sql, GError **error)
{
    g_autoptr(PGresult) result = tv_postgres_ask(postgres, sql, error);
    return result != NULL;
}
