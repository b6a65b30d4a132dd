/* One SQL aggregate over one group's rows, exactly. */
#pragma once

#include "model/key_table.h"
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
    TvKeyTable seen;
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

/* A bit for each kind of input with which rows may be tallied apart and then merged, for the same
 * result; 0 if they never may. */
unsigned tv_aggregate_mergeable_kinds(const TvExpr *call);
/* A summary is an integer, then a value if the call has an argument. */
void tv_aggregate_summarize(const TvAggregate *aggregate, const TvExpr *call, TvArena *arena,
                            TvValue *summary);
/* Adds the rows that a summary stands for. */
void tv_aggregate_merge(TvAggregate *aggregate, const TvExpr *call, const TvValue *summary);

/* Makes it ready for another group, and keeps its memory. */
void tv_aggregate_reset(TvAggregate *aggregate);
/* Leaves it as `{0}`. */
void tv_aggregate_clear(TvAggregate *aggregate);

/* Appends JSON without its spacing and the zeros that end its fractions, so that 1.0 equals 1. */
void tv_append_json_key(TvBuffer *key, const char *json, size_t length);
