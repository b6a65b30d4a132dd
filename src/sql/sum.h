/* Exact sums and averages. Integers and decimals never overflow and never round; one float makes
 * the result a float. */
#pragma once

#include "sql/decimal.h"

/* `{0}` is the sum of nothing. It may be moved with memcpy. */
typedef struct {
    uint64_t units[2]; /* a 128-bit count of 10^-scale */
    uint64_t count;    /* of the values that were not NULL */
    double real;
    char *excess; /* a decimal: what `units` could not hold; or NULL */
    unsigned scale;
    TvKind kind;
} TvSum;

/* Skips NULL. Fails on what is neither a number nor the text of one. */
bool tv_sum_add(TvSum *sum, const TvValue *value, GError **error);
/* Both are NULL for no values. Integers sum to an integer where it fits, else to a decimal. An
 * average has at least 16 significant digits, as in PostgreSQL. */
TvValue tv_sum_total(const TvSum *sum, TvArena *arena);
TvValue tv_sum_average(const TvSum *sum, TvArena *arena);
void tv_sum_clear(TvSum *sum);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvSum, tv_sum_clear)
