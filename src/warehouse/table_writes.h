/* What tasks write to the warehouse's tables, done in bulk. Inserts stream to the database on a
 * thread of their own; other changes are gathered, and each kind is then one statement. */
#pragma once

#include "connect/database.h"
#include "warehouse/etl.h"

typedef struct TvTableWrites TvTableWrites;

typedef struct {
    const TvEtlStore *table;
    const TvColumns *amended;  /* or else */
    const TvEtlStore *history; /* to archive; with neither, the row is erased */
} TvRowChange;

TvTableWrites *tv_table_writes_new(const TvEtl *etl, TvDatabase *database);
void tv_table_writes_free(TvTableWrites *writes);

void tv_table_writes_insert(TvTableWrites *writes, const TvEtlStore *table, const TvValue *row);
void tv_table_writes_change(TvTableWrites *writes, TvRowChange change, const TvValue *row);
/* Reports an insert that has failed so far. */
bool tv_table_writes_check(TvTableWrites *writes, GError **error);
/* Has `job` run on the thread that uses the database, after the inserts so far. */
void tv_table_writes_delegate(TvTableWrites *writes, void (*job)(void *data), void *data);
/* Waits until the database is free for the caller, which it then is until the next insert. */
void tv_table_writes_pause(TvTableWrites *writes);
/* Afterwards the tables hold all that was written. */
bool tv_table_writes_flush(TvTableWrites *writes, GError **error);
