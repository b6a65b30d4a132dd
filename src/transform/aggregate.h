/* One SQL aggregate over one group's rows, exactly. */
#pragma once

#include "sql/plan.h"
#include "sql/sum.h"

/* `{0}` has had no rows. */
typedef struct {
    TvSum sum;
    uint64_t count;
    double mean;
    double squares;  /* of the differences from the mean */
    TvBuffer chosen; /* one packed value */
    TvBuffer items;  /* what is to be joined, in order */
    GHashTable *seen;
    TvArena arena;
} TvAggregate;

/* What a row must supply (TvExpr *): the call's arguments, then what it is ordered by. */
GPtrArray *tv_aggregate_inputs(const TvExpr *call);
/* Heeds DISTINCT and ORDER BY; the caller applies FILTER. The values need not outlive the call. */
bool tv_aggregate_add(TvAggregate *aggregate, const TvExpr *call, const TvValue *inputs,
                      GError **error);
/* For a moving window: takes back the first of the rows that are in it. Not for MIN or MAX. */
bool tv_aggregate_remove(TvAggregate *aggregate, const TvExpr *call, const TvValue *inputs,
                         GError **error);
/* In `arena`. More rows may follow. */
TvValue tv_aggregate_result(TvAggregate *aggregate, const TvExpr *call, TvArena *arena);
/* Leaves it as `{0}`. */
void tv_aggregate_clear(TvAggregate *aggregate);
