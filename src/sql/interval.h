/* Intervals, and the units of time that SQL names. */
#pragma once

#include "model/value.h"

typedef struct {
    int64_t months;
    int64_t days;
    int64_t micros;
} TvInterval;

typedef enum {
    TV_UNIT_MICROSECOND,
    TV_UNIT_MILLISECOND,
    TV_UNIT_SECOND,
    TV_UNIT_MINUTE,
    TV_UNIT_HOUR,
    TV_UNIT_DAY,
    TV_UNIT_WEEK,
    TV_UNIT_MONTH,
    TV_UNIT_QUARTER,
    TV_UNIT_YEAR,
    TV_UNIT_DECADE,
    TV_UNIT_CENTURY,
    /* These can only be extracted. */
    TV_UNIT_DOW,
    TV_UNIT_ISODOW,
    TV_UNIT_DOY,
    TV_UNIT_ISOYEAR,
    TV_UNIT_EPOCH,
    TV_UNIT_UNKNOWN,
} TvTimeUnit;

/* "day", "DAYS", "mon", ... */
TvTimeUnit tv_time_unit(const char *name, size_t length);

/* Adds `amount` of `unit`. False where the unit has no length or the result is out of range. */
bool tv_interval_add(TvInterval *interval, double amount, TvTimeUnit unit);
/* Reads "P1Y2DT3.5S" or "1 year 2 days 00:00:03.5". */
bool tv_interval_read(const char *text, size_t length, TvInterval *interval);
TvValue tv_interval_value(TvInterval interval, TvArena *arena);
/* In microseconds, with 30 days to a month; they are compared by that. */
double tv_interval_length(TvValue value);
int tv_interval_compare(TvValue left, TvValue right);
/* What a value is sorted and grouped by: an interval's length, or else itself. */
static inline TvValue tv_value_as_key(TvValue value)
{
    return value.kind == TV_INTERVAL ? tv_float(tv_interval_length(value)) : value;
}
/* Moves a timestamp. A day that the new month lacks becomes its last. False past years 0 to 9999.
 */
bool tv_interval_shift(TvInterval interval, int64_t *micros);
