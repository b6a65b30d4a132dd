#include "connect/postgres/rows.h"

#include "connect/postgres/decode.h"

enum { BATCH_BYTES = 1 << 20, COPY_HEADER_SIZE = 19, FIELD_COUNT_SIZE = 2 };

/* Both buffers hold whole rows, as their fields end to end. */
typedef struct TvPostgresRows {
    TvStream stream;
    TvPostgres *postgres;
    char *subject;
    TvPostgresType *types;
    TvPostgresDecoder decoder;
    TvBatch batch;
    TvBuffer current;
    size_t decoded; /* of `current` */
    /* The members below are guarded by the connection's lock. */
    bool (*receive_row)(struct TvPostgresRows *rows, GError **error);
    size_t header; /* of the next COPY message */
    TvBuffer incoming;
    GError *failure;
} Rows;

static bool receive_copy_row(Rows *rows, GError **error)
{
    TvPostgres *postgres = rows->postgres;
    char *message = NULL;
    int size = 0;
    while ((size = PQgetCopyData(postgres->connection, &message, 1)) == 0)
        if (!tv_postgres_wait(postgres, error))
            return false;
    if (size < 0) {
        g_autoptr(PGresult) outcome = tv_postgres_finish(postgres, size == -1, error);
        postgres->busy = NULL;
        return outcome != NULL;
    }
    /* The trailer is only a field count, so it adds nothing. */
    size_t skipped = MIN(rows->header + FIELD_COUNT_SIZE, (size_t)size);
    tv_buffer_append(&rows->incoming, message + skipped, (size_t)size - skipped);
    rows->header = 0;
    PQfreemem(message);
    return true;
}

static bool receive_result_row(Rows *rows, GError **error)
{
    g_autoptr(PGresult) result = NULL;
    if (!tv_postgres_receive(rows->postgres, &result, error))
        return false;
    if (result == NULL) {
        rows->postgres->busy = NULL;
        return true;
    }
    if (PQresultStatus(result) == PGRES_FATAL_ERROR)
        return tv_postgres_fail(rows->postgres, result, error);
    for (int i = 0; PQntuples(result) > 0 && i < PQnfields(result); i++) {
        int size = PQgetlength(result, 0, i);
        int32_t prefix = GINT32_TO_BE(PQgetisnull(result, 0, i) ? -1 : size);
        tv_buffer_append(&rows->incoming, &prefix, sizeof prefix);
        tv_buffer_append(&rows->incoming, PQgetvalue(result, 0, i), (size_t)size);
    }
    return true;
}

static void receive(Rows *rows, size_t most_rows, size_t most_bytes)
{
    TvPostgres *postgres = rows->postgres;
    for (size_t i = 0;
         postgres->busy == rows && i < most_rows && rows->incoming.length < most_bytes; i++) {
        if (!rows->receive_row(rows, &rows->failure)) {
            postgres->busy = NULL;
            tv_postgres_abandon(postgres);
        }
    }
}

GMutexLocker *tv_postgres_claim(TvPostgres *postgres)
{
    GMutexLocker *locked = g_mutex_locker_new(&postgres->lock);
    if (postgres->busy != NULL)
        receive(postgres->busy, SIZE_MAX, SIZE_MAX);
    return locked;
}

static bool refill(Rows *rows, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&rows->postgres->lock);
    receive(rows, TV_BATCH_ROWS, BATCH_BYTES);
    if (rows->failure != NULL) {
        g_propagate_error(error, g_steal_pointer(&rows->failure));
        return false;
    }
    TvBuffer used = rows->current;
    rows->current = rows->incoming;
    rows->decoded = 0;
    rows->incoming = used;
    rows->incoming.length = 0;
    return true;
}

static bool decode_batch(Rows *rows, GError **error)
{
    TvBatch *batch = &rows->batch;
    size_t limit = MIN(rows->current.length, rows->decoded + BATCH_BYTES);
    tv_arena_reset(&rows->decoder.arena);
    for (batch->rows = 0; batch->rows < TV_BATCH_ROWS && rows->decoded < limit; batch->rows++) {
        const char *bytes = rows->current.data;
        const char *next =
            tv_postgres_decode(&rows->decoder, rows->types, batch->width, bytes + rows->decoded,
                               bytes + rows->current.length, tv_batch_row(batch, batch->rows));
        if (next == NULL)
            return tv_fail(error, TV_ERROR_SYSTEM, "the server sent a malformed or too long value");
        rows->decoded = (size_t)(next - bytes);
    }
    return true;
}

static bool rows_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Rows *rows = (Rows *)stream;
    if ((rows->decoded == rows->current.length && !refill(rows, error)) ||
        !decode_batch(rows, error))
        return tv_error_prefix(error, "could not read %s", rows->subject);
    *batch = rows->batch;
    return true;
}

static void rows_free(TvStream *stream)
{
    Rows *rows = (Rows *)stream;
    g_mutex_lock(&rows->postgres->lock);
    if (rows->postgres->busy == rows) {
        rows->postgres->busy = NULL;
        tv_postgres_abandon(rows->postgres);
    }
    g_mutex_unlock(&rows->postgres->lock);
    g_clear_error(&rows->failure);
    tv_postgres_decoder_clear(&rows->decoder);
    tv_buffer_clear(&rows->current);
    tv_buffer_clear(&rows->incoming);
    g_free(rows->batch.values);
    g_free(rows->types);
    g_free(rows->subject);
    g_free(rows);
}

static TvStream *rows_new(TvPostgres *postgres, const TvPostgresRowsSpec *spec,
                          bool (*receive_row)(Rows *rows, GError **error))
{
    Rows *rows = g_new(Rows, 1);
    *rows = (Rows){
        .stream = {rows_next, rows_free},
        .postgres = postgres,
        .subject = g_strdup(spec->subject),
        .types = g_memdup2(spec->types, spec->width * sizeof *spec->types),
        .decoder = {postgres->context, postgres->unchecked_text},
        .batch = {.values = g_new(TvValue, TV_BATCH_ROWS * spec->width), .width = spec->width},
        .receive_row = receive_row,
        .header = COPY_HEADER_SIZE,
    };
    postgres->busy = rows;
    return &rows->stream;
}

TvStream *tv_postgres_copy_rows(TvPostgres *postgres, const char *select,
                                const TvPostgresRowsSpec *spec, GError **error)
{
    g_autofree char *copy = g_strdup_printf("COPY (%s) TO STDOUT (FORMAT binary)", select);
    if (tv_postgres_execute(postgres, copy, error))
        return rows_new(postgres, spec, receive_copy_row);
    tv_postgres_abandon(postgres);
    tv_error_prefix(error, "could not read %s", spec->subject);
    return NULL;
}

TvStream *tv_postgres_result_rows(TvPostgres *postgres, int sent, const TvPostgresRowsSpec *spec,
                                  GError **error)
{
    if (sent && PQsetSingleRowMode(postgres->connection))
        return rows_new(postgres, spec, receive_result_row);
    tv_postgres_fail(postgres, NULL, error);
    return NULL;
}
