#include "connect/mysql/writing.h"

#include "base/hash.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <stdlib.h>

enum { KEY_BYTES = 3040, MOST_DIGITS = 65, MOST_SCALE = 30, PACKET_MARGIN = 64 };

typedef struct {
    TvStatement statement;
    MYSQL_STMT *prepared;
} Statement;

/* Even in strict mode, a rounded decimal or a lost trailing space is only a note. */
static bool check_nothing_cut(MYSQL *connection, GError **error)
{
    if (mysql_warning_count(connection) == 0)
        return true;
    g_autoptr(MYSQL_RES) warnings = tv_mysql_look_up(connection, "SHOW WARNINGS", error);
    for (MYSQL_ROW row = NULL; warnings != NULL && (row = mysql_fetch_row(warnings)) != NULL;) {
        long code = strtol(row[1], NULL, 10);
        if (code == WARN_DATA_TRUNCATED || code == ER_WARN_DATA_OUT_OF_RANGE ||
            code == ER_TRUNCATED_WRONG_VALUE || code == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD)
            return tv_fail(error, TV_ERROR_INPUT, "%s", row[2]);
    }
    return warnings != NULL;
}

bool tv_mysql_settle(TvMysqlDatabase *mysql, GError **error)
{
    if (!mysql->is_inserting)
        return true;
    mysql->is_inserting = false;
    if (mysql_read_query_result(mysql->connection))
        return tv_mysql_fail(mysql->connection, error);
    return check_nothing_cut(mysql->connection, error);
}

static void abandon(TvDatabase *database)
{
    tv_mysql_settle((TvMysqlDatabase *)database, NULL);
}

static TvDatabase *open_database(const TvPlace *place, TvAccess access,
                                 TvContext *context G_GNUC_UNUSED, GError **error)
{
    g_autoptr(MYSQL) connection =
        tv_mysql_connect(place->text, place->shown, access == TV_ACCESS_CREATE, error);
    if (connection == NULL)
        return NULL;
    /* A binary log of statements allows no writes under READ COMMITTED. */
    g_autoptr(MYSQL_RES) facts =
        tv_mysql_look_up(connection,
                         "SELECT @@max_allowed_packet, DATABASE(), @@log_bin AND @@binlog_format = "
                         "'STATEMENT'",
                         error);
    MYSQL_ROW row = facts != NULL ? mysql_fetch_row(facts) : NULL;
    if (row == NULL)
        return NULL;
    const char *level = access == TV_ACCESS_READ ? "REPEATABLE READ, READ ONLY"
                        : *row[2] == '1'         ? "SERIALIZABLE"
                                                 : "READ COMMITTED";
    g_autofree char *sql = g_strconcat("SET SESSION TRANSACTION ISOLATION LEVEL ", level, NULL);
    if (!tv_mysql_run(connection, sql, error))
        return NULL;
    TvMysqlDatabase mysql = {
        .connection = g_steal_pointer(&connection),
        .most_statement_bytes = strtoul(row[0], NULL, 10) - PACKET_MARGIN,
        .lock_seed = tv_hash_bytes(row[1], strlen(row[1]), 0),
    };
    return g_memdup2(&mysql, sizeof mysql);
}

static void close_database(TvDatabase *database)
{
    MYSQL *connection = ((TvMysqlDatabase *)database)->connection;
    abandon(database);
    /* The server would do both by itself, but perhaps only after the next run has looked. */
    tv_mysql_run(connection, "ROLLBACK", NULL);
    tv_mysql_run(connection, "DO RELEASE_ALL_LOCKS()", NULL);
    mysql_close(connection);
    g_free(database);
}

static bool execute(TvDatabase *database, const char *sql, GError **error)
{
    TvMysqlDatabase *mysql = (TvMysqlDatabase *)database;
    if (!tv_mysql_settle(mysql, error) || !tv_mysql_run(mysql->connection, sql, error))
        return false;
    database->changed_rows = mysql_affected_rows(mysql->connection);
    return check_nothing_cut(mysql->connection, error);
}

static TvStatement *prepare(TvDatabase *database, const char *sql, size_t count, GError **error)
{
    TvMysqlDatabase *mysql = (TvMysqlDatabase *)database;
    Statement statement = {0};
    if (tv_mysql_settle(mysql, error))
        statement.prepared = tv_mysql_prepare(mysql->connection, sql, count, error);
    return statement.prepared != NULL ? g_memdup2(&statement, sizeof statement) : NULL;
}

static bool run(TvStatement *base, const TvValue *parameters, TvResult *result, GError **error)
{
    TvMysqlDatabase *mysql = (TvMysqlDatabase *)base->database;
    MYSQL_STMT *prepared = ((Statement *)base)->prepared;
    if (result != NULL && mysql_stmt_field_count(prepared) == 0)
        return tv_fail(error, TV_ERROR_INPUT, "the statement gives no rows");
    if (!tv_mysql_settle(mysql, error) || !tv_mysql_execute(prepared, parameters, error))
        return false;
    if (result != NULL) {
        *result =
            (TvResult){tv_mysql_shape(prepared), tv_mysql_rows(prepared, &(TvMysqlReading){0})};
        return true;
    }
    base->database->changed_rows = mysql_stmt_affected_rows(prepared);
    if (mysql_stmt_field_count(prepared) > 0)
        tv_stream_free(tv_mysql_rows(prepared, &(TvMysqlReading){0}));
    return check_nothing_cut(mysql->connection, error);
}

/* Closing has no answer, so it may overtake that of a loader's statement. */
static void free_statement(TvStatement *base)
{
    mysql_stmt_close(((Statement *)base)->prepared);
    g_free(base);
}

static bool try_lock(TvDatabase *database, uint64_t lock, bool *taken, GError **error)
{
    g_autofree char *sql = g_strdup_printf("SELECT GET_LOCK('transvase_%" PRIx64 "', 0)",
                                           lock ^ ((TvMysqlDatabase *)database)->lock_seed);
    int64_t answer = 0;
    bool done = tv_database_query_integer(database, sql, NULL, 0, &answer, error);
    *taken = answer == 1;
    return done;
}

static void unlock(TvDatabase *database, uint64_t lock)
{
    tv_database_run(database, NULL, "DO RELEASE_LOCK('transvase_%" PRIx64 "')",
                    lock ^ ((TvMysqlDatabase *)database)->lock_seed);
}

/* information_schema does not list temporary tables. */
static bool has_table(TvDatabase *database, const char *table, bool *found, GError **error)
{
    TvMysqlDatabase *mysql = (TvMysqlDatabase *)database;
    g_autofree char *sql =
        g_strdup_printf("SELECT 1 FROM %s LIMIT 0", tv_database_quote(database, table));
    if (!tv_mysql_settle(mysql, error))
        return false;
    *found = tv_mysql_run(mysql->connection, sql, NULL);
    return *found || mysql_errno(mysql->connection) == ER_NO_SUCH_TABLE ||
           tv_mysql_fail(mysql->connection, error);
}

static char *text_type(TvDatabase *database, unsigned key_width)
{
    const char *collation = mariadb_connection(((TvMysqlDatabase *)database)->connection)
                                ? "utf8mb4_nopad_bin"
                                : "utf8mb4_0900_bin";
    if (key_width == 0)
        return g_strconcat("LONGTEXT COLLATE ", collation, NULL);
    return g_strdup_printf("VARCHAR(%u) COLLATE %s", KEY_BYTES / 4 / key_width, collation);
}

static char *column_type(TvDatabase *database, TvType type, unsigned key_width)
{
    switch (type.kind) {
    case TV_BOOLEAN:
        return g_strdup("BOOLEAN");
    case TV_INTEGER:
        return g_strdup(type.narrow ? "INT" : "BIGINT");
    case TV_FLOAT:
        return g_strdup("DOUBLE");
    case TV_DECIMAL:
        if (type.precision == 0 || type.precision > MOST_DIGITS || type.scale > MOST_SCALE)
            type = (TvType){.precision = MOST_DIGITS, .scale = MOST_SCALE};
        return g_strdup_printf("DECIMAL(%u,%u)", MAX(type.precision, type.scale), type.scale);
    case TV_DATE:
        return g_strdup("DATE");
    case TV_TIMESTAMP:
    case TV_TIMESTAMPTZ: /* in UTC; TIMESTAMP ends in 2038 */
        return g_strdup("DATETIME(6)");
    case TV_TIME:
        return g_strdup("TIME(6)");
    case TV_UUID:
        return g_strdup("CHAR(36) CHARACTER SET ascii");
    case TV_BINARY:
        return key_width > 0 ? g_strdup_printf("VARBINARY(%u)", KEY_BYTES / key_width)
                             : g_strdup("LONGBLOB");
    case TV_JSON:
        /* MariaDB's is text. MySQL's own would round numbers and reorder keys. */
        return key_width == 0 && mariadb_connection(((TvMysqlDatabase *)database)->connection)
                   ? g_strdup("JSON")
                   : text_type(database, key_width);
    default:
        return text_type(database, key_width);
    }
}

const TvDatabaseDriver tv_mysql_database_driver = {
    .dialect = TV_DIALECT_MYSQL,
    .abilities = TV_DATABASE_PARALLEL_WRITERS | TV_DATABASE_EXACT_DECIMALS,
    .begin_reading = "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    .begin_writing = "START TRANSACTION",
    .list_tables = "SELECT table_name FROM information_schema.tables"
                   " WHERE table_schema = DATABASE() AND table_type NOT LIKE '%VIEW'",
    .count_dependents = "SELECT count(*) FROM ("
                        "SELECT table_name AS name FROM information_schema.statistics"
                        " WHERE table_schema = DATABASE() UNION ALL"
                        " SELECT event_object_table FROM information_schema.triggers"
                        " WHERE event_object_schema = DATABASE()) AS d WHERE name = ?",
    .count_untransacted = "SELECT count(*) FROM information_schema.tables"
                          " WHERE table_schema = DATABASE() AND table_name = ? AND engine IN"
                          " (SELECT engine FROM information_schema.engines"
                          " WHERE transactions <> 'YES')",
    .list_followers =
        "SELECT IF(constraint_schema = DATABASE(), table_name, CONCAT(constraint_schema, '.',"
        " table_name)), CONCAT('`', REPLACE(constraint_schema, '`', '``'), '`.`',"
        " REPLACE(table_name, '`', '``'), '`') FROM information_schema.referential_constraints"
        " WHERE unique_constraint_schema = DATABASE() AND referenced_table_name = ?"
        " AND delete_rule NOT IN ('RESTRICT', 'NO ACTION')",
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
    .load = tv_mysql_load,
    .write = tv_mysql_write,
    .flush = tv_mysql_flush,
    .free_loader = tv_mysql_free_loader,
};
