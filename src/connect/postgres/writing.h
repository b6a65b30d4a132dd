/* What the files of the read-write PostgreSQL connection share. */
#pragma once

#include "connect/database_driver.h"
#include "connect/postgres/query.h"

typedef struct {
    TvDatabase database;
    TvPostgres *postgres;
    unsigned statements; /* prepared so far, for their names */
    bool is_copying;
    bool is_binary;         /* that COPY's format */
    const TvLoader *copier; /* whose COPY it is; NULL once that loader is freed */
} TvPostgresDatabase;

/* Ends the COPY that is under way, if any. Every use of the connection starts with this. */
bool tv_postgres_settle(TvPostgresDatabase *server, GError **error);

bool tv_postgres_load(TvLoader *loader, GError **error);
bool tv_postgres_write(TvLoader *loader, const TvBatch *batch, GError **error);
bool tv_postgres_flush(TvLoader *loader, GError **error);
void tv_postgres_free_loader(TvLoader *loader);
