#include "connect/odbc/driver.h"

#include "connect/odbc/source.h"
#include "connect/place.h"

enum { LOGIN_SECONDS = 15 };

/* Left alone, drivers hold a whole result in memory, or change values. One that does not know a
 * setting ignores it, and the user's own come first. */
static const char *const settings[] = {
    "UseDeclareFetch=1", "Fetch=2000", "BoolsAsChar=0", "LFConversion=0", /* PostgreSQL */
    "StepAPI=1",         "NoCreat=1",  "BigInt=1",                        /* SQLite */
    "NO_CACHE=1",        "STREAMRS=1",                                    /* MySQL, MariaDB */
};

bool tv_odbc_fail(SQLSMALLINT handle_type, SQLHANDLE handle, GError **error)
{
    char state[SQL_SQLSTATE_SIZE + 1] = "";
    char message[SQL_MAX_MESSAGE_LENGTH] = "the ODBC driver failed, and did not say why";
    SQLGetDiagRec(handle_type, handle, 1, (SQLCHAR *)state, &(SQLINTEGER){0}, (SQLCHAR *)message,
                  sizeof message, &(SQLSMALLINT){0});
    bool is_unknown = g_str_has_prefix(state, "IM") || strstr(message, "Can't open lib") != NULL;
    bool is_input = is_unknown || g_str_has_prefix(state, "28") || g_str_has_prefix(state, "42");
    g_autofree char *valid = g_utf8_make_valid(g_strchomp(g_strdelimit(message, "\n", ' ')), -1);
    g_autofree char *scrubbed = tv_scrub_passwords(valid);
    tv_fail(error, is_input ? TV_ERROR_INPUT : TV_ERROR_SYSTEM, "%s", scrubbed);
    return is_unknown && tv_error_hint(error, "\"odbcinst -q -s\" lists the data sources, and "
                                              "\"odbcinst -q -d\" the drivers");
}

void tv_odbc_append_name(const TvOdbcSource *source, GString *sql, const char *name)
{
    g_string_append(sql, source->quote);
    for (; *name != '\0'; name++)
        g_string_append(g_string_append_c(sql, *name),
                        *name == *source->quote ? source->quote : "");
    g_string_append(sql, source->quote);
}

static char *connection_string(const char *place)
{
    const char *written = place + strlen("odbc:");
    GString *text = g_string_new(strchr(written, '=') == NULL ? "DSN=" : "");
    g_string_append(text, written);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autofree char *pattern =
            g_strdup_printf("(^|;) *%.*s *=", (int)strcspn(settings[i], "="), settings[i]);
        if (!g_regex_match_simple(pattern, written, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            g_string_append_printf(text, "%s%s", g_str_has_suffix(text->str, ";") ? "" : ";",
                                   settings[i]);
    }
    return g_string_free(text, FALSE);
}

static SQLRETURN set_attribute(const TvOdbcSource *odbc, SQLINTEGER attribute, unsigned value)
{
    return SQLSetConnectAttr(odbc->connection, attribute, GUINT_TO_POINTER(value), 0);
}

static bool log_in(TvOdbcSource *odbc, const char *place, GError **error)
{
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &odbc->environment)))
        return tv_fail(error, TV_ERROR_SYSTEM, "the ODBC driver manager did not start");
    SQLSetEnvAttr(odbc->environment, SQL_ATTR_ODBC_VERSION, GUINT_TO_POINTER(SQL_OV_ODBC3), 0);
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, odbc->environment, &odbc->connection)))
        return tv_odbc_fail(SQL_HANDLE_ENV, odbc->environment, error);
    set_attribute(odbc, SQL_ATTR_LOGIN_TIMEOUT, LOGIN_SECONDS);
    g_autofree char *text = connection_string(place);
    SQLRETURN status = SQLDriverConnect(odbc->connection, NULL, (SQLCHAR *)text, SQL_NTS, NULL, 0,
                                        NULL, SQL_DRIVER_NOPROMPT);
    return SQL_SUCCEEDED(status) || tv_odbc_fail(SQL_HANDLE_DBC, odbc->connection, error);
}

static void learn_driver(TvOdbcSource *odbc)
{
    char product[128] = "";
    SQLUSMALLINT most_results = 1;
    SQLGetInfo(odbc->connection, SQL_DBMS_NAME, product, sizeof product, NULL);
    SQLGetInfo(odbc->connection, SQL_IDENTIFIER_QUOTE_CHAR, odbc->quote, sizeof odbc->quote, NULL);
    SQLGetInfo(odbc->connection, SQL_MAX_CONCURRENT_ACTIVITIES, &most_results, 0, NULL);
    if (*g_strstrip(odbc->quote) == '\0')
        *odbc->quote = '"';
    odbc->quirks = tv_odbc_quirks(product);
    /* MySQL's drivers claim no limit, which holds only while they keep whole results. */
    odbc->one_result_at_a_time = most_results != 0 || *odbc->quote == '`';
    SQLUINTEGER needed = SQL_GD_BLOCK | SQL_GD_BOUND | SQL_GD_ANY_COLUMN;
    SQLUINTEGER offered = 0;
    SQLGetInfo(odbc->connection, SQL_GETDATA_EXTENSIONS, &offered, sizeof offered, NULL);
    odbc->fetches_blocks = (offered & needed) == needed && !odbc->one_result_at_a_time &&
                           odbc->quirks->spell_tagged == NULL;
    odbc->source.dialect = *odbc->quote == '`'           ? TV_DIALECT_MYSQL
                           : odbc->quirks->types_by_name ? TV_DIALECT_SQLITE
                                                         : TV_DIALECT_POSTGRESQL;
}

static bool run_statement(TvOdbcSource *odbc, const char *sql, GError **error)
{
    SQLHSTMT statement = tv_odbc_statement(odbc, error);
    if (statement == NULL)
        return false;
    SQLRETURN status = SQLExecDirect(statement, (SQLCHAR *)sql, SQL_NTS);
    bool done = SQL_SUCCEEDED(status) || status == SQL_NO_DATA ||
                tv_odbc_fail(SQL_HANDLE_STMT, statement, error);
    SQLFreeHandle(SQL_HANDLE_STMT, statement);
    return done;
}

static bool begin(TvOdbcSource *odbc, GError **error)
{
    if (odbc->quirks->settings != NULL && !run_statement(odbc, odbc->quirks->settings, error))
        return false;
    if (odbc->quirks->begin != NULL)
        return run_statement(odbc, odbc->quirks->begin, error);
    unsigned level =
        odbc->quirks->repeatable_read_is_snapshot ? SQL_TXN_REPEATABLE_READ : SQL_TXN_SERIALIZABLE;
    set_attribute(odbc, SQL_ATTR_ACCESS_MODE, SQL_MODE_READ_ONLY);
    bool is_isolated = SQL_SUCCEEDED(set_attribute(odbc, SQL_ATTR_TXN_ISOLATION, level));
    if (!SQL_SUCCEEDED(set_attribute(odbc, SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF)) ||
        !is_isolated)
        tv_context_note(odbc->source.context,
                        "%s offers no snapshot: its tables agree with each other only if nothing "
                        "wrote to them",
                        odbc->source.shown);
    return true;
}

static bool take_snapshot(TvOdbcSource *odbc, GError **error)
{
    if (odbc->quirks->first_read == NULL)
        return true;
    g_autoptr(TvStream) rows = tv_odbc_select(odbc, odbc->quirks->first_read,
                                              &(TvOdbcCell){SQL_C_WCHAR, TV_TEXT}, 1, error);
    return rows != NULL && tv_stream_next(rows, &(TvBatch){0}, error);
}

static TvSource *odbc_open(const TvSourceSpec *spec, TvContext *context, GError **error)
{
    TvOdbcSource *odbc = g_new0(TvOdbcSource, 1);
    g_autoptr(TvSource) source = &odbc->source;
    tv_source_init(source, &tv_odbc_driver, spec, context);
    if (log_in(odbc, spec->place, error)) {
        learn_driver(odbc);
        if (begin(odbc, error) && take_snapshot(odbc, error) && tv_odbc_describe(odbc, error))
            return g_steal_pointer(&source);
    }
    tv_error_prefix(error, "could not open %s", spec->shown);
    return NULL;
}

static void odbc_close(TvSource *source)
{
    TvOdbcSource *odbc = (TvOdbcSource *)source;
    if (odbc->connection != NULL) {
        SQLEndTran(SQL_HANDLE_DBC, odbc->connection, SQL_ROLLBACK);
        SQLDisconnect(odbc->connection);
        SQLFreeHandle(SQL_HANDLE_DBC, odbc->connection);
    }
    if (odbc->environment != NULL)
        SQLFreeHandle(SQL_HANDLE_ENV, odbc->environment);
    g_free(odbc);
}

const TvDriver tv_odbc_driver = {.scheme = "odbc", .open = odbc_open, .close = odbc_close};
