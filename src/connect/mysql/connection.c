#include "connect/mysql/connection.h"

#include "sql/quote.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <string.h>

typedef enum {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_CA,
    TLS_VERIFY_IDENTITY
} TlsMode;

static const char *const tls_modes[] = {"disabled", "preferred", "required", "verify-ca",
                                        "verify-identity"};

/* The first few go to the library as they are, as `text_options`. */
static const char *const option_names[] = {
    "ssl-ca",      "ssl-capath", "ssl-cert", "ssl-key",  "ssl-cipher",      "ssl-crl",
    "tls-version", "socket",     "ssl-mode", "password", "connect-timeout", "user",
};
static const enum mysql_option text_options[] = {
    MYSQL_OPT_SSL_CA,     MYSQL_OPT_SSL_CAPATH, MYSQL_OPT_SSL_CERT,      MYSQL_OPT_SSL_KEY,
    MYSQL_OPT_SSL_CIPHER, MYSQL_OPT_SSL_CRL,    MARIADB_OPT_TLS_VERSION,
};

enum { CONNECT_SECONDS = 15 };

/* Nothing that the server's own settings say may limit, cut short, age or reinterpret a result. */
static const char session_settings[] =
    "SET time_zone = '+00:00', NAMES utf8mb4, autocommit = 1, sql_big_selects = 1,"
    " sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION',"
    " sql_select_limit = 18446744073709551615, sql_safe_updates = 0, sql_notes = 1,"
    " group_concat_max_len = 1073741824, lock_wait_timeout = 60, net_write_timeout = 2147483,"
    " net_read_timeout = 2147483, wait_timeout = 2147483"
    " /*!50708 , max_execution_time = 0 */ /*!80003 , information_schema_stats_expiry = 0 */"
    " /*M!100300 , max_statement_time = 0, idle_transaction_timeout = 0,"
    " idle_readonly_transaction_timeout = 0, idle_write_transaction_timeout = 0 */";

/* MySQL's own numbers, which the library's header lacks. */
enum { VALUE_FOR_GENERATED_COLUMN = 3105, NEEDS_PRIMARY_KEY = 3750, CHECK_VIOLATED = 3819 };

static bool fail(unsigned number, const char *state, const char *message, GError **error)
{
    static const unsigned unclassed[] = {
        WARN_DATA_TRUNCATED,        ER_NO_DEFAULT_FOR_FIELD, ER_TRUNCATED_WRONG_VALUE_FOR_FIELD,
        VALUE_FOR_GENERATED_COLUMN, NEEDS_PRIMARY_KEY,       CHECK_VIOLATED};
    /* Classes 21 to 28 are about data, constraints, read-only transactions and logins. */
    bool is_input = *state == '2' || g_str_has_prefix(state, "42");
    for (size_t i = 0; i < G_N_ELEMENTS(unclassed); i++)
        is_input |= number == unclassed[i];
    return tv_fail(error, is_input ? TV_ERROR_INPUT : TV_ERROR_SYSTEM, "%s", message);
}

bool tv_mysql_fail(MYSQL *connection, GError **error)
{
    return fail(mysql_errno(connection), mysql_sqlstate(connection), mysql_error(connection),
                error);
}

bool tv_mysql_statement_fail(MYSQL_STMT *statement, GError **error)
{
    /* A failure in the middle of a result is set only on the connection. */
    if (mysql_stmt_errno(statement) == 0)
        return tv_mysql_fail(statement->mysql, error);
    return fail(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement),
                mysql_stmt_error(statement), error);
}

bool tv_mysql_run(MYSQL *connection, const char *sql, GError **error)
{
    if (mysql_query(connection, sql) != 0)
        return tv_mysql_fail(connection, error);
    if (mysql_field_count(connection) > 0)
        mysql_free_result(mysql_use_result(connection));
    return mysql_errno(connection) == 0 || tv_mysql_fail(connection, error);
}

MYSQL_RES *tv_mysql_look_up(MYSQL *connection, const char *sql, GError **error)
{
    MYSQL_RES *rows = mysql_query(connection, sql) == 0 ? mysql_store_result(connection) : NULL;
    if (rows == NULL)
        tv_mysql_fail(connection, error);
    return rows;
}

static char *plain_word(const char *word)
{
    return g_strdelimit(g_ascii_strdown(word, -1), "_", '-');
}

static int find_word(const char *word, const char *const *words, size_t count, const char *what,
                     GError **error)
{
    g_autofree char *plain = plain_word(word);
    for (size_t i = 0; i < count; i++)
        if (strcmp(plain, words[i]) == 0)
            return (int)i;
    tv_fail(error, TV_ERROR_INPUT, "there is no %s \"%s\"", what, word);
    tv_error_suggest(error, plain, words, count);
    return -1;
}

/* From the names in `option_names` to their values. */
static GHashTable *read_options(const char *query, GError **error)
{
    g_autoptr(GHashTable) options = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) given = g_uri_parse_params(query ? query : "", -1, "&", 0, NULL);
    if (given == NULL) {
        tv_fail(error, TV_ERROR_INPUT, "its options are not written as ?name=value&name=value");
        return NULL;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, given);
    for (void *name = NULL, *value = NULL; g_hash_table_iter_next(&each, &name, &value);) {
        int known = find_word(name, option_names, G_N_ELEMENTS(option_names), "option", error);
        if (known < 0)
            return NULL;
        g_hash_table_insert(options, (char *)option_names[known], g_strdup(value));
    }
    return g_steal_pointer(&options);
}

static const char *option_or(GHashTable *options, const char *name, const char *otherwise)
{
    const char *value = g_hash_table_lookup(options, name);
    return value != NULL ? value : otherwise;
}

/* The ways to log in that never send the password itself. */
#define HASHED_LOGINS "mysql_native_password,client_ed25519"

typedef struct {
    GUri *uri;
    GHashTable *options;
    TlsMode tls;
    bool is_offered; /* the server has said that it offers TLS */
} Login;

static bool read_tls_mode(Login *login, GError **error)
{
    bool has_authority = g_hash_table_contains(login->options, "ssl-ca") ||
                         g_hash_table_contains(login->options, "ssl-capath");
    int mode =
        find_word(option_or(login->options, "ssl-mode", has_authority ? "verify-ca" : "preferred"),
                  tls_modes, G_N_ELEMENTS(tls_modes), "ssl-mode", error);
    login->tls = (TlsMode)MAX(mode, 0);
    return mode >= 0;
}

/* Once it is asked for TLS the library sends a password as it is, even to a server that has none.
 */
static bool is_cautious(const Login *login)
{
    return (login->tls == TLS_PREFERRED || login->tls == TLS_REQUIRED) && !login->is_offered;
}

static bool set_options(MYSQL *connection, const Login *login, GError **error)
{
    GHashTable *options = login->options;
    TlsMode tls = login->tls;
    if (is_cautious(login))
        mysql_options(connection, MARIADB_OPT_RESTRICTED_AUTH, HASHED_LOGINS);
    for (size_t i = 0; i < G_N_ELEMENTS(text_options) && tls != TLS_DISABLED; i++)
        if (g_hash_table_contains(options, option_names[i]))
            mysql_options(connection, text_options[i], option_or(options, option_names[i], NULL));
    mysql_options(connection, MYSQL_OPT_SSL_ENFORCE, &(my_bool){tls != TLS_DISABLED ? 1 : 0});
    mysql_options(connection, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                  &(my_bool){tls >= TLS_VERIFY_CA ? 1 : 0});

    guint64 seconds = CONNECT_SECONDS;
    const char *timeout = option_or(options, "connect-timeout", NULL);
    if (timeout != NULL && !g_ascii_string_to_unsigned(timeout, 10, 0, G_MAXUINT16, &seconds, NULL))
        return tv_fail(error, TV_ERROR_INPUT, "connect-timeout is not a number of seconds");
    mysql_options(connection, MYSQL_OPT_CONNECT_TIMEOUT, &(unsigned){(unsigned)seconds});
    /* Otherwise the server could ask for any file of this machine. */
    mysql_options(connection, MYSQL_OPT_LOCAL_INFILE, &(unsigned){0});
    mysql_options(connection, MYSQL_SET_CHARSET_NAME, "utf8mb4");
    return true;
}

static bool send_login(MYSQL *connection, const Login *login)
{
    GUri *uri = login->uri;
    GHashTable *options = login->options;
    const char *socket = option_or(options, "socket", NULL);
    const char *host = socket == NULL ? g_uri_get_host(uri) : NULL;
    unsigned port = (unsigned)MAX(0, g_uri_get_port(uri));
    /* The library would take "localhost" for its default socket, whatever the port. */
    if (socket == NULL && port > 0)
        mysql_options(connection, MYSQL_OPT_PROTOCOL, &(unsigned){MYSQL_PROTOCOL_TCP});
    g_autofree char *user = g_uri_unescape_string(g_uri_get_user(uri), NULL);
    g_autofree char *password = g_uri_unescape_string(g_uri_get_password(uri), NULL);
    return mysql_real_connect(connection, host != NULL && *host != '\0' ? host : NULL,
                              option_or(options, "user", user),
                              option_or(options, "password", password), NULL, port, socket,
                              CLIENT_FOUND_ROWS) != NULL;
}

static void fail_login(MYSQL *connection, GError **error)
{
    unsigned number = mysql_errno(connection);
    tv_mysql_fail(connection, error);
    if (number == CR_CONNECTION_ERROR || number == CR_CONN_HOST_ERROR)
        tv_error_hint(error, "check the host and the port, and that the server is running");
    else if (number == CR_SSL_CONNECTION_ERROR)
        tv_error_hint(error, "check ssl-mode, and name a private authority with ssl-ca");
}

static MYSQL *log_in(Login login, GError **error)
{
    g_autoptr(MYSQL) connection = mysql_init(NULL);
    if (!set_options(connection, &login, error))
        return NULL;
    bool is_in = send_login(connection, &login);
    bool may_retry = is_cautious(&login) && mysql_errno(connection) == CR_PLUGIN_NOT_ALLOWED;
    login.is_offered = (connection->server_capabilities & CLIENT_SSL) != 0;
    if (!is_in && !may_retry) {
        fail_login(connection, error);
    } else if (login.tls >= TLS_REQUIRED && !login.is_offered) {
        tv_fail(error, TV_ERROR_SYSTEM, "the server does not offer TLS");
    } else if (!is_in) {
        login.tls = login.is_offered ? login.tls : TLS_DISABLED;
        return log_in(login, error);
    } else if (tv_mysql_run(connection, session_settings, error)) {
        return g_steal_pointer(&connection);
    }
    return NULL;
}

static bool enter_database(MYSQL *connection, const char *name, bool create, GError **error)
{
    if (mysql_select_db(connection, name) == 0)
        return true;
    if (!create || mysql_errno(connection) != ER_BAD_DB_ERROR)
        return tv_mysql_fail(connection, error);
    g_autofree char *quoted = tv_sql_quote_name(TV_DIALECT_MYSQL, name);
    g_autofree char *sql =
        g_strdup_printf("CREATE DATABASE IF NOT EXISTS %s CHARACTER SET utf8mb4", quoted);
    return tv_mysql_run(connection, sql, error) && enter_database(connection, name, false, error);
}

static MYSQL *open_url(const char *url, bool create, GError **error)
{
    /* GLib's message could quote the password. */
    g_autoptr(GUri) uri = g_uri_parse(
        url, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    const char *path = uri != NULL ? g_uri_get_path(uri) : "";
    g_autofree char *database = g_uri_unescape_string(path + (*path == '/'), NULL);
    if (database == NULL || *database == '\0') {
        tv_fail(error, TV_ERROR_INPUT, uri == NULL ? "it is not a URL" : "it names no database");
        tv_error_hint(error, "write mysql://user@host:3306/database");
        return NULL;
    }
    g_autoptr(GHashTable) options = read_options(g_uri_get_query(uri), error);
    Login login = {uri, options};
    g_autoptr(MYSQL) connection =
        options != NULL && read_tls_mode(&login, error) ? log_in(login, error) : NULL;
    return connection != NULL && enter_database(connection, database, create, error)
               ? g_steal_pointer(&connection)
               : NULL;
}

MYSQL *tv_mysql_connect(const char *url, const char *shown, bool create, GError **error)
{
    MYSQL *connection = open_url(url, create, error);
    if (connection == NULL)
        tv_error_prefix(error, "could not connect to %s", shown);
    return connection;
}
