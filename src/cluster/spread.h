/* A layout: how each table of a census is spread over the ranks. */
#pragma once

#include "cluster/census.h"
#include "format/yaml.h"

typedef enum { TV_BY_HASH, TV_BY_RANGE, TV_BY_ROUND_ROBIN, TV_BY_REPLICATING } TvPlacementKind;

typedef struct {
    TvPlacementKind kind;
    TvColumns columns; /* of a hash or a range */
} TvPlacement;

typedef struct {
    char *name;
    const TvCensus *census;
    TvPlacement *tables; /* in the census's order */
} TvSpread;

/* `written` maps tables to "round_robin", "replicate", {hash: COLUMNS} or {range: COLUMNS}, and may
 * be NULL. A table that it leaves out is replicated if it is small, and else hashed by its key or
 * dealt in turn. */
TvSpread *tv_spread_read(const char *name, const TvYaml *written, const TvCensus *census,
                         GError **error);
TvSpread *tv_spread_copy(const TvSpread *spread, const char *name);
void tv_spread_free(TvSpread *spread);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSpread, tv_spread_free)

/* Copies `placement`. */
void tv_spread_set(TvSpread *spread, unsigned table, TvPlacement placement);
/* As `tv_spread_read` reads it, with every table. */
json_t *tv_spread_to_json(const TvSpread *spread);
bool tv_spread_equal(const TvSpread *left, const TvSpread *right);
/* "hash of code", "replicate". The caller frees it. */
char *tv_spread_describe(const TvSpread *spread, unsigned table);

/* The part of a table's rows that the fullest of `ranks` holds. */
double tv_spread_share(const TvSpread *spread, unsigned table, unsigned ranks);
/* The same for rows that are hashed by a key with `distinct` values. */
double tv_hashed_share(double distinct, double hottest, unsigned ranks);
