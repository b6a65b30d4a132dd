#include "cluster/execute.h"

#include "base/hash.h"
#include "cluster/exchange.h"
#include "cluster/float_steps.h"
#include "connect/sqlite/database.h"
#include "model/key.h"

typedef struct {
    TvRanks *ranks;
    TvDatabase *database;
    size_t buffer;
    TvAnswer *answer;
} Run;

void tv_answer_clear(TvAnswer *answer)
{
    tv_buffer_clear(&answer->values);
    tv_arena_clear(&answer->arena);
    g_clear_pointer(&answer->measures, g_array_unref);
}

static double now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

/* Also the barrier from which the time is taken. */
static bool check_same_program(TvRanks *ranks, const TvProgram *program, GError **error)
{
    uint64_t digest = 0;
    for (unsigned i = 0; i < program->supersteps->len; i++) {
        const TvSuperstep *step = &g_array_index(program->supersteps, TvSuperstep, i);
        digest = tv_hash_bytes(step->sql, strlen(step->sql), digest + step->move);
    }
    double own = (double)(digest >> 12);
    double extremes[] = {own, -own};
    return tv_ranks_most(ranks, extremes, 2, error) &&
           (extremes[0] + extremes[1] == 0 ||
            tv_fail(error, TV_ERROR_INPUT, "the ranks differ in their query or their Transvase"));
}

static bool produce(const Run *run, const TvSuperstep *step, TvExchange *exchange, GError **error)
{
    g_auto(TvResult) result = {0};
    if (!tv_database_query(run->database, step->sql, NULL, 0, NULL, &result, error))
        return false;
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        if (!tv_stream_next(result.rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            const TvValue *row = tv_batch_row(&batch, i);
            tv_exchange_add(
                exchange, row,
                step->move == TV_MOVE_BY_HASH
                    ? tv_route_by_hash(row, step->key, step->key_count, run->ranks->count)
                    : 0);
        }
    }
    return true;
}

static bool keep_rows(void *data, const TvBatch *batch, G_GNUC_UNUSED GError **error)
{
    TvAnswer *answer = data;
    size_t count = batch->rows * batch->width;
    TvValue *kept = tv_buffer_extend(&answer->values, count * sizeof *kept);
    for (size_t i = 0; i < count; i++)
        kept[i] = tv_value_copy(batch->values[i], &answer->arena);
    return true;
}

/* PostgreSQL knows nothing of a temporary table's size until it is told to look. */
static bool store(const Run *run, const TvSuperstep *step, TvExchange *exchange, TvTraffic *traffic,
                  GError **error)
{
    TvDatabase *database = run->database;
    g_autoptr(TvTable) shape = tv_table_new(step->table);
    for (unsigned i = 0; i < step->width; i++) {
        g_autofree char *name = g_strdup_printf("c%u", i);
        tv_table_add_column(shape, name, (TvType){0});
    }
    return tv_database_execute(database, step->create, NULL, 0, error) &&
           tv_exchange_load(exchange, run->buffer, database, shape, traffic, error) &&
           (database->dialect != TV_DIALECT_POSTGRESQL ||
            tv_database_run(database, error, "ANALYZE %s", step->table));
}

static bool take_superstep(const Run *run, const TvSuperstep *step, GError **error)
{
    TvRanks *ranks = run->ranks;
    TvMeasure before = {now(), tv_ranks_busy_seconds(ranks)};
    g_autoptr(TvExchange) exchange =
        tv_exchange_new(ranks, step->width, step->move == TV_MOVE_TO_ALL);
    TvTraffic traffic = {0};
    if (((ranks->rank == 0 || !step->on_first_only) && !produce(run, step, exchange, error)) ||
        !(step->table != NULL ? store(run, step, exchange, &traffic, error)
                              : tv_exchange_deliver(exchange, run->buffer, keep_rows, run->answer,
                                                    &traffic, error)))
        return false;
    TvMeasure measure = {now() - before.seconds, tv_ranks_busy_seconds(ranks) - before.cpu_seconds,
                         (double)traffic.bytes / 8, (double)traffic.rounds};
    g_array_append_val(run->answer->measures, measure);
    return true;
}

/* Rolling back drops the temporary tables, except in MySQL. */
static bool clean_up(TvDatabase *database, const TvProgram *program, GError **error)
{
    if (!tv_database_run(database, error, "ROLLBACK"))
        return false;
    for (unsigned i = 0; database->dialect == TV_DIALECT_MYSQL && i < program->supersteps->len;
         i++) {
        const char *table = g_array_index(program->supersteps, TvSuperstep, i).table;
        if (table != NULL && !tv_database_drop_table(database, table, TV_TABLE_TEMPORARY, error))
            return false;
    }
    return true;
}

static int compare_bytes(G_GNUC_UNUSED void *data, int left_size, const void *left, int right_size,
                         const void *right)
{
    return tv_key_compare(left, (size_t)left_size, right, (size_t)right_size);
}

/* SQLite sorts in runs as large as its page cache, and several times faster if those fit in the
 * processor's. The tables are mapped, and need no page cache. */
static bool prepare_sqlite(TvDatabase *database, TvProgram *program, GError **error)
{
    sqlite3 *handle = tv_sqlite_database_handle(database);
    sqlite3_create_collation(handle, "C", SQLITE_UTF8, NULL, compare_bytes);
    return tv_database_run(database, error, "PRAGMA cache_size = -1000") &&
           tv_float_steps_define(handle, error) &&
           tv_call_sites_define(&program->sites, handle, error);
}

bool tv_execute(TvRanks *ranks, TvDatabase *database, TvProgram *program, size_t buffer,
                TvAnswer *answer, GError **error)
{
    Run run = {ranks, database, buffer, answer};
    answer->measures = g_array_new(FALSE, FALSE, sizeof(TvMeasure));
    if (database->dialect == TV_DIALECT_SQLITE && !prepare_sqlite(database, program, error))
        return false;
    /* MySQL gives a quotient only four more places, and other sources give about as many as this.
     */
    if (database->dialect == TV_DIALECT_MYSQL && program->forms.plan->dialect != TV_DIALECT_MYSQL &&
        !tv_database_run(database, error, "SET div_precision_increment = 20"))
        return false;
    /* The database's own transaction would take SQLite's lock for writing. */
    if (!tv_database_run(database, error, "BEGIN") || !check_same_program(ranks, program, error))
        return false;
    double started = now();
    for (unsigned i = 0; i < program->supersteps->len; i++)
        if (!take_superstep(&run, &g_array_index(program->supersteps, TvSuperstep, i), error))
            return tv_call_sites_explain(&program->sites, error);
    answer->seconds = now() - started;
    return clean_up(database, program, error) &&
           tv_ranks_most(ranks, (double *)(void *)answer->measures->data,
                         answer->measures->len * sizeof(TvMeasure) / sizeof(double), error);
}
