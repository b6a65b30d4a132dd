/* The proleptic Gregorian calendar, as days from 1970-01-01. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { TV_FIRST_DAY = -719528, TV_LAST_DAY = 2932896 }; /* 0000-01-01 and 9999-12-31 */

typedef struct {
    int year;
    int month;
    int day;
} TvCivilDate;

static inline int64_t tv_floor_divide(int64_t dividend, int64_t positive_divisor)
{
    return dividend / positive_divisor - (dividend % positive_divisor < 0);
}

static inline int tv_days_in_month(int year, int month)
{
    if (month == 2)
        return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
    return 30 + ((month + (month >> 3)) & 1);
}

static inline bool tv_civil_is_valid(TvCivilDate date)
{
    return date.year >= 0 && date.year <= 9999 && date.month >= 1 && date.month <= 12 &&
           date.day >= 1 && date.day <= tv_days_in_month(date.year, date.month);
}

/* Both conversions count years from March of the year -400, so that leap days come last and
 * nothing is negative. */
enum { TV_DAYS_BEFORE_EPOCH = 719468 + 146097 };

static inline int64_t tv_days_from_civil(TvCivilDate date)
{
    uint32_t year = (uint32_t)(date.year + 400 - (date.month <= 2));
    uint32_t month = (uint32_t)(date.month + (date.month <= 2 ? 9 : -3));
    uint32_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - TV_DAYS_BEFORE_EPOCH;
}

static inline TvCivilDate tv_civil_from_days(int64_t days)
{
    uint32_t quarters = 4 * (uint32_t)(days + TV_DAYS_BEFORE_EPOCH) + 3;
    uint32_t in_century = quarters % 146097 | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    return (TvCivilDate){
        .year = (int)(quarters / 146097 * 100 + in_century / 1461 + (month >= 10)) - 400,
        .month = (int)(month < 10 ? month + 3 : month - 9),
        .day = (int)(in_year - (153 * month + 2) / 5 + 1),
    };
}
