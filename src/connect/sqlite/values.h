/* SQLite's declared types and stored values, to and from ours. */
#pragma once

#include "connect/sqlite/connection.h"
#include "model/catalog.h"

typedef enum { TV_AFFINITY_NONE, TV_AFFINITY_TEXT, TV_AFFINITY_NUMERIC } TvSqliteAffinity;

/* How the cells of one column are read. The members after `kind` are for join keys. */
typedef struct {
    TvKind kind;
    TvSqliteAffinity affinity;
    bool fold_case;
    bool trim_spaces;
} TvSqliteCell;

/* What decoding needs. Set `database`; the rest starts as zero. */
typedef struct {
    sqlite3 *database;
    TvArena arena;
    size_t bytes; /* of text and blobs copied; its user resets it with the arena */
} TvSqliteDecoder;

/* `declared` may be NULL. */
TvType tv_sqlite_type(const char *declared);
/* Cells that give join keys for comparing with `target`. */
TvSqliteCell tv_sqlite_join_cell(const TvColumn *target);

/* Each value takes its column's kind where nothing is lost, and otherwise stays as it is stored. */
void tv_sqlite_decode(TvSqliteDecoder *decoder, const TvSqliteCell *cells, sqlite3_value **stored,
                      size_t count, TvValue *values);
void tv_sqlite_decoder_clear(TvSqliteDecoder *decoder);

/* Binds a copy of `value` as SQLite's own functions would spell it. `position` counts from 1. */
bool tv_sqlite_bind(sqlite3_stmt *statement, int position, const TvValue *value, GError **error);
