/* What the files of the read-write MySQL connection share. */
#pragma once

#include "connect/database_driver.h"
#include "connect/mysql/rows.h"

typedef struct {
    TvDatabase database;
    MYSQL *connection;
    size_t most_statement_bytes;
    uint64_t lock_seed; /* the server's locks are shared by all its databases */
    bool is_inserting;  /* a loader's statement was sent, and its answer is unread */
} TvMysqlDatabase;

/* Reads that answer, if there is one. Every use of the connection starts with this. */
bool tv_mysql_settle(TvMysqlDatabase *mysql, GError **error);

bool tv_mysql_load(TvLoader *loader, GError **error);
bool tv_mysql_write(TvLoader *loader, const TvBatch *batch, GError **error);
bool tv_mysql_flush(TvLoader *loader, GError **error);
void tv_mysql_free_loader(TvLoader *loader);
