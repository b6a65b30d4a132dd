/* Connections to MySQL and MariaDB. Each speaks UTF-8, works in UTC and never times out. */
#pragma once

#include "base/error.h"

#include <mysql.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL, mysql_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_RES, mysql_free_result)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MYSQL_STMT, mysql_stmt_close)

/* With `create`, a missing database is made. Messages name the place as `shown`. */
MYSQL *tv_mysql_connect(const char *url, const char *shown, bool create, GError **error);

/* Each sets `error` from the last failure, and returns false. */
bool tv_mysql_fail(MYSQL *connection, GError **error);
bool tv_mysql_statement_fail(MYSQL_STMT *statement, GError **error);

/* One statement, whose rows are dropped. */
bool tv_mysql_run(MYSQL *connection, const char *sql, GError **error);
/* All the rows of a small result, as text. */
MYSQL_RES *tv_mysql_look_up(MYSQL *connection, const char *sql, GError **error);
