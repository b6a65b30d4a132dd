#include "connect/sqlite/rows.h"

enum { BATCH_BYTES = 1 << 20 };

typedef struct {
    TvStream stream;
    TvSqliteSnapshot *snapshot;
    TvSqliteReader *reader;
    sqlite3_stmt *statement;
    char *subject;
    TvSqliteCell *cells;
    sqlite3_value **stored; /* one row; NULL where rows are pushed */
    TvSqliteDecoder decoder;
    TvBatch batch;
    bool ended;
} Rows;

/* The stream whose statement this thread is stepping. */
static _Thread_local Rows *filling __attribute__((tls_model("initial-exec")));

/* Returns whether the batch is now full. */
static inline bool add_row(Rows *rows, sqlite3_value **stored)
{
    tv_sqlite_decode(&rows->decoder, rows->cells, stored, rows->batch.width,
                     tv_batch_row(&rows->batch, rows->batch.rows++));
    return rows->batch.rows == TV_BATCH_ROWS || rows->decoder.bytes >= BATCH_BYTES;
}

/* The result stays NULL, so the statement goes on to its next row, until the batch is full. */
static void push(sqlite3_context *call, int count, sqlite3_value **stored)
{
    Rows *rows = filling;
    if (rows == NULL || (size_t)count != rows->batch.width)
        sqlite3_result_error(call, "no such function: " TV_SQLITE_PUSH, -1);
    else if (add_row(rows, stored))
        sqlite3_result_int(call, 1);
}

bool tv_sqlite_allow_pushing(sqlite3 *database, GError **error)
{
    int status = sqlite3_create_function(database, TV_SQLITE_PUSH, -1,
                                         SQLITE_UTF8 | SQLITE_DIRECTONLY, NULL, push, NULL, NULL);
    return status == SQLITE_OK || tv_sqlite_fail(database, error);
}

static bool fill(Rows *rows, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rows->reader->lock);
    bool failed = false;
    bool full = false;
    filling = rows->stored == NULL ? rows : NULL;
    while (!full && tv_sqlite_step(rows->statement, &failed, error)) {
        for (size_t i = 0; rows->stored != NULL && i < rows->batch.width; i++)
            rows->stored[i] = sqlite3_column_value(rows->statement, (int)i);
        full = rows->stored == NULL || add_row(rows, rows->stored);
    }
    filling = NULL;
    rows->ended = !full;
    return !failed &&
           (full || rows->snapshot == NULL || tv_sqlite_snapshot_check(rows->snapshot, error));
}

static bool rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Rows *rows = (Rows *)stream;
    tv_arena_reset(&rows->decoder.arena);
    rows->decoder.bytes = 0;
    rows->batch.rows = 0;
    if (!rows->ended && !fill(rows, error))
        return tv_error_prefix(error, "could not read %s", rows->subject);
    *batch = rows->batch;
    return true;
}

static void rows_free(TvStream *stream)
{
    Rows *rows = (Rows *)stream;
    g_mutex_lock(&rows->reader->lock);
    sqlite3_finalize(rows->statement);
    tv_sqlite_decoder_clear(&rows->decoder);
    g_mutex_unlock(&rows->reader->lock);
    g_free(rows->batch.values);
    g_free(rows->stored);
    g_free(rows->cells);
    g_free(rows->subject);
    g_free(rows);
}

TvStream *tv_sqlite_rows_new(sqlite3_stmt *statement, const TvSqliteRowsSpec *spec)
{
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){
        .stream = {rows_next, rows_free},
        .snapshot = spec->snapshot,
        .reader = spec->reader,
        .statement = statement,
        .subject = g_strdup(spec->subject),
        .cells = g_memdup2(spec->cells, spec->width * sizeof *spec->cells),
        .stored = spec->pushed ? NULL : g_new(sqlite3_value *, spec->width),
        .decoder = {.database = spec->reader->database},
        .batch = {.values = g_new(TvValue, TV_BATCH_ROWS * spec->width), .width = spec->width},
    };
    return &rows->stream;
}
