/* Two tables of flows, joined on equal keys. Private to this folder. */
#pragma once

#include "transform/stage.h"

/* The expressions outlive the join. */
typedef struct {
    const TvTable *left;
    const TvTable *right;
    const GPtrArray *left_keys; /* TvExpr *, over that table's columns; at least one */
    const GPtrArray *right_keys;
    unsigned null_safe_keys; /* in so many of the first, NULL equals NULL */
    const TvExpr *condition; /* what else a pair must pass, over the result's columns; or NULL */
    TvJoinKind kind;         /* not TV_JOIN_RIGHT */
    size_t memory;           /* a scan fails if the right table takes more */
    TvContext *context;
} TvJoin;

/* The left's columns, then the right's. */
TvTable *tv_join_new(TvJoin join, GError **error);
