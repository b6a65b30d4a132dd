/* A PostgreSQL database's tables, keys and links. */
#pragma once

#include "connect/postgres/snapshot.h"
#include "model/source.h"

/* Adds every table and view of every schema to `source`, each with its reader. */
bool tv_postgres_describe(TvSource *source, TvPostgresSnapshot *snapshot, GError **error);
