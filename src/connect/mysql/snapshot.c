/* MySQL cannot hand a snapshot to another connection. Several agree only if they start theirs while
 * nothing can commit, so the tables are locked for that instant, if they can be without waiting. */
#include "connect/mysql/source.h"

enum { MOST_READERS = 16 };

typedef bool (*TableFilter)(const TvTable *table);

static bool has_no_snapshot(const TvTable *table)
{
    const TvMysqlTable *state = table->reader.state;
    return !table->is_view && !table->is_system && !state->has_snapshot;
}

static bool has_snapshot(const TvTable *table)
{
    const TvMysqlTable *state = table->reader.state;
    return state->has_snapshot;
}

static bool is_readable(const TvTable *table)
{
    return has_snapshot(table) || table->is_view;
}

/* NULL where no table passes. */
static char *lock_statement(const TvMysqlSource *source, TableFilter filter)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    for (unsigned i = 0; i < source->source.tables->len; i++) {
        const TvTable *table = source->source.tables->pdata[i];
        if (filter(table))
            g_string_append_printf(sql, "%s %s READ", sql->len == 0 ? "LOCK TABLES" : ",",
                                   table->sql_name);
    }
    return sql->len > 0 ? g_strdup(sql->str) : NULL;
}

static bool guard_tables(TvMysqlSource *source, const TvSourceSpec *spec, GError **error)
{
    g_autofree char *sql = lock_statement(source, has_no_snapshot);
    if (sql == NULL)
        return true;
    if (spec->no_lock) {
        tv_context_note(source->source.context,
                        "%s has tables with no snapshot, such as MyISAM's, and they were read "
                        "unlocked: they agree with each other only if nothing wrote to them",
                        spec->shown);
        return true;
    }
    source->guard = tv_mysql_connect(spec->place, spec->shown, false, error);
    if (source->guard == NULL)
        return false;
    if (tv_mysql_run(source->guard, sql, error))
        return true;
    tv_error_prefix(error, "could not lock the tables that have no snapshot, such as MyISAM's");
    return tv_error_hint(error, "grant LOCK TABLES, or stop all writers and add --no-lock");
}

/* With autocommit off, InnoDB's own table lock is taken too, which no open writer allows. */
static bool freeze(TvMysqlSource *source)
{
    /* A view may read a guarded table, behind whose waiting writers a second lock would queue. */
    g_autofree char *sql = lock_statement(source, source->guard ? has_snapshot : is_readable);
    return tv_mysql_run(source->spare,
                        "SET autocommit = 0, innodb_table_locks = 1, lock_wait_timeout = 0,"
                        " innodb_lock_wait_timeout = 0",
                        NULL) &&
           (sql == NULL || tv_mysql_run(source->spare, sql, NULL));
}

static bool thaw(TvMysqlSource *source, GError **error)
{
    return tv_mysql_run(source->spare, "UNLOCK TABLES", error) &&
           tv_mysql_run(source->spare, "SET autocommit = 1, lock_wait_timeout = 60", error);
}

/* A server that allows fewer connections than we have workers is no failure. */
static bool connect_readers(TvMysqlSource *source, const TvSourceSpec *spec, GError **error)
{
    unsigned wanted = spec->no_lock ? 1 : MIN(source->source.context->threads, MOST_READERS);
    source->readers = g_new0(TvMysqlReader, wanted);
    while (source->reader_count < wanted) {
        GError **failure = source->reader_count == 0 ? error : NULL;
        g_autoptr(MYSQL) connection = tv_mysql_connect(spec->place, spec->shown, false, failure);
        if (connection == NULL ||
            !tv_mysql_run(connection,
                          "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
                          failure))
            break;
        source->readers[source->reader_count++].connection = g_steal_pointer(&connection);
    }
    return source->reader_count > 0;
}

bool tv_mysql_take_snapshot(TvMysqlSource *source, const TvSourceSpec *spec, GError **error)
{
    if (!guard_tables(source, spec, error) || !connect_readers(source, spec, error))
        return false;
    if (source->reader_count > 1 && !freeze(source))
        while (source->reader_count > 1)
            mysql_close(source->readers[--source->reader_count].connection);
    for (unsigned i = 0; i < source->reader_count; i++)
        if (!tv_mysql_run(source->readers[i].connection,
                          "START TRANSACTION WITH CONSISTENT SNAPSHOT", error))
            return false;
    return thaw(source, error);
}
