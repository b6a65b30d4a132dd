/* Exact arithmetic on TV_DECIMAL and TV_INTEGER values of any length. Results are TV_DECIMAL, in
 * `arena`, with the places that PostgreSQL gives. */
#pragma once

#include "model/value.h"

/* The evaluator refuses to compute with a longer number. */
enum { TV_MOST_DECIMAL_DIGITS = 100000 };

typedef enum { TV_ROUND_HALF_AWAY, TV_ROUND_TO_ZERO, TV_ROUND_DOWN, TV_ROUND_UP } TvRounding;

/* A short number: `units` of 10^-`scale`. */
typedef struct {
    int64_t units;
    unsigned scale;
} TvFixed;

/* False where the units need more than 64 bits, or the places are more than 18. */
bool tv_decimal_to_fixed(TvValue number, TvFixed *fixed);
TvValue tv_decimal_from_units(__int128 units, unsigned scale, TvArena *arena);
unsigned tv_decimal_scale(TvValue number);
int tv_decimal_sign(TvValue number);
int tv_decimal_compare(TvValue left, TvValue right);

TvValue tv_decimal_add(TvValue left, TvValue right, TvArena *arena);
TvValue tv_decimal_subtract(TvValue left, TvValue right, TvArena *arena);
TvValue tv_decimal_multiply(TvValue left, TvValue right, TvArena *arena);
/* For these three `right` is not zero. */
TvValue tv_decimal_divide(TvValue left, TvValue right, TvArena *arena);
TvValue tv_decimal_divide_to(TvValue left, TvValue right, unsigned places, TvRounding rounding,
                             TvArena *arena);
TvValue tv_decimal_modulo(TvValue left, TvValue right, TvArena *arena);
/* To exactly `places`, which may be negative. */
TvValue tv_decimal_round(TvValue number, int places, TvRounding rounding, TvArena *arena);
