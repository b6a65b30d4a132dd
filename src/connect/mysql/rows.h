/* Prepared statements, and their rows as values. Rows come in the binary protocol, since the text
 * one rounds a FLOAT to six digits. */
#pragma once

#include "connect/mysql/connection.h"
#include "model/source.h"

/* Fails unless the statement takes `parameters` of them. */
MYSQL_STMT *tv_mysql_prepare(MYSQL *connection, const char *sql, size_t parameters, GError **error);
bool tv_mysql_execute(MYSQL_STMT *statement, const TvValue *parameters, GError **error);

TvType tv_mysql_field_type(const MYSQL_FIELD *field);
/* The columns of a prepared statement's result. */
TvTable *tv_mysql_shape(MYSQL_STMT *statement);

typedef struct {
    const TvType *types;   /* NULL, or for each column the type that the catalog gave it */
    bool closes_statement; /* when the stream is freed */
    /* May be NULL. Stops the server's query, when a stream is freed with many rows unread. */
    void (*interrupt)(void *data, MYSQL *connection);
    void *data;
} TvMysqlReading;

/* The rows of an executed statement that has a result. They stay on the server until read. */
TvStream *tv_mysql_rows(MYSQL_STMT *statement, const TvMysqlReading *reading);
