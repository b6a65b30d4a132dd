/* A warehouse as it is declared: names and expressions, not yet bound to any columns. */
#pragma once

#include "model/tree.h"

typedef enum { TV_ON_CHANGE_UPDATE, TV_ON_CHANGE_HISTORY, TV_ON_CHANGE_QUARANTINE } TvOnChange;

/* One entry of `from`. It has a `table`, or else a `source` and a `query`. */
typedef struct {
    TvPosition at;
    TvWord name;
    TvWord table;
    TvWord source;
    TvWord query;
    GArray *key; /* TvWord; empty for the table's primary key */
    TvWord changed_at;
    GArray *fields; /* TvPair; a name comes once for each part of a reference */
} TvFeedSpec;

typedef struct {
    TvWord name;
    TvWord dimension; /* "date" is built in */
    TvWord keys_of;
    bool by_identity;
} TvReferenceSpec;

/* A dimension or a fact. Lists that do not apply are empty. */
typedef struct {
    TvWord name;
    bool is_fact;
    GPtrArray *feeds; /* TvFeedSpec * */
    GArray *require;  /* TvWord */
    GArray *clean;    /* TvPair */
    GArray *rules;    /* TvPair */

    GArray *identity;   /* TvWord */
    GArray *attributes; /* TvPair: a name, and a type from "1" to "4" */
    GArray *defaults;   /* TvPair */
    GArray *prefer;     /* TvPair: an attribute comes once for each of its feeds */

    GPtrArray *references; /* TvReferenceSpec * */
    GArray *keep;          /* TvWord */
    GArray *measures;      /* TvWord */
    TvWord as_of;
    TvOnChange on_change;
    bool removes_deleted;
} TvStarSpec;

typedef struct {
    TvWord to;          /* as written */
    GPtrArray *stars;   /* TvStarSpec *: the dimensions, then the facts */
    GPtrArray *feeds;   /* TvFeedSpec *: those of every star, in order; borrowed */
    GArray *assertions; /* TvPair: a name, and a query for the rows that break it */
} TvWarehouseSpec;

TvWarehouseSpec *tv_warehouse_spec_new(void);
void tv_warehouse_spec_free(TvWarehouseSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvWarehouseSpec, tv_warehouse_spec_free)

/* Each adds an empty one, which the spec owns. */
TvStarSpec *tv_warehouse_spec_add_star(TvWarehouseSpec *spec, bool is_fact);
TvFeedSpec *tv_warehouse_spec_add_feed(TvWarehouseSpec *spec, TvStarSpec *star);
TvReferenceSpec *tv_star_spec_add_reference(TvStarSpec *star);

/* "dim_book" or "fact_sales", and "quarantine_book". The caller frees them. */
char *tv_star_table_name(const TvStarSpec *star);
char *tv_star_quarantine_name(const TvStarSpec *star);
