#include "connect/mysql/driver.h"

#include "connect/held_rows.h"
#include "connect/mysql/source.h"

static void interrupt(void *data, MYSQL *connection)
{
    TvMysqlSource *source = data;
    g_autofree char *sql = g_strdup_printf("KILL QUERY %lu", mysql_thread_id(connection));
    g_mutex_lock(&source->spare_lock);
    tv_mysql_run(source->spare, sql, NULL);
    g_mutex_unlock(&source->spare_lock);
}

bool tv_mysql_read(TvMysqlSource *source, unsigned worker, const char *sql,
                   const TvValue *parameters, size_t count, const TvType *types, TvResult *result,
                   GError **error)
{
    TvMysqlReader *reader = &source->readers[worker % source->reader_count];
    g_autoptr(GMutexLocker) turn G_GNUC_UNUSED = g_mutex_locker_new(&reader->turn);
    g_autoptr(MYSQL_STMT) statement = tv_mysql_prepare(reader->connection, sql, count, error);
    if (statement == NULL)
        return false;
    /* Such as COMMIT, which would end the snapshot. */
    if (mysql_stmt_field_count(statement) == 0)
        return tv_fail(error, TV_ERROR_INPUT, "a source takes only statements that give rows");
    if (!tv_mysql_execute(statement, parameters, error))
        return false;
    result->shape = tv_mysql_shape(statement);
    result->rows = tv_mysql_rows(g_steal_pointer(&statement),
                                 &(TvMysqlReading){types, true, interrupt, source});
    TvContext *context = source->source.context;
    if (source->reader_count < context->threads)
        result->rows = tv_hold_rows(result->rows, context, error);
    if (result->rows == NULL)
        tv_result_clear(result);
    return result->rows != NULL;
}

static bool mysql_source_query(TvSource *source, const char *sql, const TvValue *parameters,
                               size_t count, TvResult *result, GError **error)
{
    return tv_mysql_read((TvMysqlSource *)source, 0, sql, parameters, count, NULL, result, error);
}

static TvSource *mysql_source_open(const TvSourceSpec *spec, TvContext *context, GError **error)
{
    TvMysqlSource *mysql = g_new0(TvMysqlSource, 1);
    g_autoptr(TvSource) source = &mysql->source;
    tv_source_init(source, &tv_mysql_driver, spec, context);
    source->dialect = TV_DIALECT_MYSQL;
    mysql->spare = tv_mysql_connect(spec->place, spec->shown, false, error);
    if (mysql->spare == NULL)
        return NULL;
    if (tv_mysql_describe(mysql, error) && tv_mysql_take_snapshot(mysql, spec, error))
        return g_steal_pointer(&source);
    tv_error_prefix(error, "could not read %s", spec->shown);
    return NULL;
}

static void mysql_source_close(TvSource *source)
{
    TvMysqlSource *mysql = (TvMysqlSource *)source;
    for (unsigned i = 0; i < mysql->reader_count; i++)
        mysql_close(mysql->readers[i].connection);
    g_clear_pointer(&mysql->guard, mysql_close);
    g_clear_pointer(&mysql->spare, mysql_close);
    g_free(mysql->readers);
    g_free(mysql);
}

const TvDriver tv_mysql_driver = {
    .scheme = "mysql",
    .abilities = TV_CAN_SPLIT_SCANS | TV_CAN_QUERY,
    .open = mysql_source_open,
    .query = mysql_source_query,
    .join_key = tv_mysql_join_key,
    .close = mysql_source_close,
};
