/* What the files of the MySQL source share. */
#pragma once

#include "connect/mysql/rows.h"

/* A connection inside the snapshot. Where there are fewer than workers, they take turns. */
typedef struct {
    MYSQL *connection;
    GMutex turn;
} TvMysqlReader;

typedef struct {
    TvSource source;
    TvMysqlReader *readers;
    unsigned reader_count;
    MYSQL *spare; /* outside the snapshot: describes, finds bounds and stops queries */
    GMutex spare_lock;
    MYSQL *guard; /* holds the lock on the tables that have no snapshot; may be NULL */
} TvMysqlSource;

/* The state of a table's reader. */
typedef struct {
    bool has_snapshot;
    TvColumns order; /* the primary key, if it indexes whole columns and so orders rows for free */
    GArray *bounds;  /* TvValue: where each part but the first starts; NULL until a scan */
    TvArena arena;
} TvMysqlTable;

/* Adds the tables, with their keys and links. */
bool tv_mysql_describe(TvMysqlSource *source, GError **error);
/* Opens the readers, all in one snapshot. */
bool tv_mysql_take_snapshot(TvMysqlSource *source, const TvSourceSpec *spec, GError **error);

TvScan *tv_mysql_scan(const TvTable *table, void *state, const TvScanRequest *request,
                      GError **error);
/* The driver's `join_key`. */
bool tv_mysql_join_key(TvSource *source, const TvColumn *column, const TvColumn *compare_as,
                       TvValue *value, TvArena *arena, GError **error);
/* Runs a query in the snapshot, for `worker`. `types` is as in TvMysqlReading. */
bool tv_mysql_read(TvMysqlSource *source, unsigned worker, const char *sql,
                   const TvValue *parameters, size_t count, const TvType *types, TvResult *result,
                   GError **error);
