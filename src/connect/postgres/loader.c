/* Bulk inserts by COPY: binary, or text where a column's type has no encoder. One COPY lasts until
 * something else needs the connection. */
#include "connect/postgres/writing.h"

#include "connect/postgres/encode.h"

/* A message stays in the processor's cache while the server takes it apart. */
enum { HELD_BYTES = 128 << 10, MESSAGE_BYTES = 64 << 10, TIMETZ_OID = 1266, MONEY_OID = 790 };

typedef struct {
    TvPostgresWire *wires;
    bool is_binary;
    TvBuffer rows;
} Copy;

static void note_losses(TvLoadColumn *column, const TvPostgresType *type, Oid oid, int modifier)
{
    column->is_single = type->wire == TV_WIRE_FLOAT4;
    column->drops_zone = oid != TIMETZ_OID;
    if (type->wire == TV_WIRE_TIME || type->wire == TV_WIRE_TIMESTAMP)
        column->fraction_digits = modifier >= 0 ? (unsigned)modifier : 6;
    else if (type->type.kind == TV_INTERVAL)
        column->fraction_digits = MIN((unsigned)modifier & 0xffff, 6);
    else if (oid == MONEY_OID)
        column->fraction_digits = 2;
    else if (type->type.precision > 0)
        column->fraction_digits = type->type.scale;
}

bool tv_postgres_load(TvLoader *loader, GError **error)
{
    TvPostgres *postgres = ((TvPostgresDatabase *)loader->database)->postgres;
    Copy *copy = g_new(Copy, 1);
    *copy = (Copy){g_new(TvPostgresWire, loader->width), true};
    loader->state = copy;
    g_autoptr(PGresult) fields = tv_postgres_ask(postgres, loader->select, error);
    for (int i = 0; fields != NULL && i < PQnfields(fields); i++) {
        TvPostgresType type;
        if (!tv_postgres_type(postgres, PQftype(fields, i), PQfmod(fields, i), &type, error))
            return false;
        note_losses(&loader->columns[i], &type, PQftype(fields, i), PQfmod(fields, i));
        copy->wires[i] = type.wire;
        copy->is_binary = copy->is_binary && tv_postgres_can_encode(&type);
    }
    return fields != NULL;
}

static bool put(TvPostgres *postgres, const char *bytes, size_t size, GError **error)
{
    for (size_t at = 0; at < size; at += MESSAGE_BYTES)
        if (PQputCopyData(postgres->connection, bytes + at, (int)MIN(MESSAGE_BYTES, size - at)) < 0)
            return tv_postgres_fail(postgres, NULL, error);
    return true;
}

/* The server names the column only in its context: `COPY t, line 3, column c`. */
static bool fail_copy(TvPostgres *postgres, const PGresult *result, GError **error)
{
    tv_postgres_fail(postgres, result, error);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    const char *column = context != NULL ? strstr(context, ", column ") : NULL;
    if (column != NULL)
        tv_error_prefix(error, "%.*s", (int)strcspn(column + 2, ":\n"), column + 2);
    return false;
}

bool tv_postgres_settle(TvPostgresDatabase *server, GError **error)
{
    TvPostgres *postgres = server->postgres;
    if (!server->is_copying)
        return true;
    server->is_copying = false;
    server->copier = NULL;
    if (server->is_binary)
        put(postgres, "\xff\xff", 2, NULL);
    if (PQputCopyEnd(postgres->connection, NULL) < 0)
        return tv_postgres_fail(postgres, NULL, error);
    g_autoptr(PGresult) result = NULL;
    bool done = tv_postgres_receive(postgres, &result, error) &&
                (PQresultStatus(result) == PGRES_COMMAND_OK || fail_copy(postgres, result, error));
    tv_postgres_abandon(postgres);
    return done;
}

static bool start_copy(TvLoader *loader, GError **error)
{
    static const char head[19] = "PGCOPY\n\xff\r\n";
    TvPostgresDatabase *server = (TvPostgresDatabase *)loader->database;
    bool is_binary = ((Copy *)loader->state)->is_binary;
    if (!tv_database_run(loader->database, error, "COPY %s FROM STDIN%s", loader->target,
                         is_binary ? " (FORMAT binary)" : ""))
        return false;
    server->is_copying = true;
    server->is_binary = is_binary;
    server->copier = loader;
    return !is_binary || put(server->postgres, head, sizeof head, error);
}

static bool send_rows(TvLoader *loader, GError **error)
{
    TvPostgresDatabase *server = (TvPostgresDatabase *)loader->database;
    TvBuffer *rows = &((Copy *)loader->state)->rows;
    size_t size = rows->length;
    rows->length = 0;
    return size == 0 || ((server->copier == loader || start_copy(loader, error)) &&
                         put(server->postgres, rows->data, size, error));
}

bool tv_postgres_write(TvLoader *loader, const TvBatch *batch, GError **error)
{
    Copy *copy = loader->state;
    const TvValue *unfit = NULL;
    if (copy->is_binary)
        unfit = tv_postgres_encode_binary(&copy->rows, copy->wires, batch);
    else
        tv_postgres_encode_text(&copy->rows, batch);
    if (unfit != NULL)
        return tv_loader_refuse(loader, (size_t)(unfit - batch->values) % batch->width, unfit,
                                error);
    return copy->rows.length < HELD_BYTES || send_rows(loader, error);
}

bool tv_postgres_flush(TvLoader *loader, GError **error)
{
    return send_rows(loader, error) &&
           tv_postgres_settle((TvPostgresDatabase *)loader->database, error);
}

void tv_postgres_free_loader(TvLoader *loader)
{
    TvPostgresDatabase *server = (TvPostgresDatabase *)loader->database;
    Copy *copy = loader->state;
    if (server->copier == loader)
        server->copier = NULL;
    tv_buffer_clear(&copy->rows);
    g_free(copy->wires);
    g_free(copy);
}
