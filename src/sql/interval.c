#include "sql/interval.h"

#include "model/digits.h"
#include "model/value_text.h"
#include "sql/lexer.h"

#include <math.h>

/* No part may pass this, so that sums and products of parts cannot overflow. */
#define MOST_MICROS 4e18
#define MOST_COUNT 1e8
enum { DAYS_A_MONTH = 30, INTERVAL_TEXT_SIZE = 160 + TV_PLAIN_FLOAT_SIZE };

static const struct {
    const char *names;
    TvInterval length;
} units[] = {
    {"microsecond microseconds us", {0, 0, 1}},
    {"millisecond milliseconds ms", {0, 0, 1000}},
    {"second seconds sec secs s", {0, 0, G_TIME_SPAN_SECOND}},
    {"minute minutes min mins m", {0, 0, G_TIME_SPAN_MINUTE}},
    {"hour hours hr hrs h", {0, 0, G_TIME_SPAN_HOUR}},
    {"day days d", {0, 1, 0}},
    {"week weeks w", {0, 7, 0}},
    {"month months mon mons", {1, 0, 0}},
    {"quarter", {3, 0, 0}},
    {"year years yr yrs y", {12, 0, 0}},
    {"decade decades", {120, 0, 0}},
    {"century centuries", {1200, 0, 0}},
    {"dow"},
    {"isodow"},
    {"doy"},
    {"isoyear"},
    {"epoch"},
};

TvTimeUnit tv_time_unit(const char *name, size_t length)
{
    TvTimeUnit unit = 0;
    while (unit < TV_UNIT_UNKNOWN && !tv_word_is(name, length, units[unit].names))
        unit++;
    return unit;
}

bool tv_interval_add(TvInterval *interval, double amount, TvTimeUnit unit)
{
    if (unit >= TV_UNIT_DOW)
        return false;
    double months = 0;
    double days = 0;
    double rest = modf(amount * (double)units[unit].length.months, &months);
    rest = modf(amount * (double)units[unit].length.days + rest * DAYS_A_MONTH, &days);
    double micros =
        round(amount * (double)units[unit].length.micros + rest * (double)TV_MICROS_A_DAY);
    if (!(fabs(months + (double)interval->months) < MOST_COUNT &&
          fabs(days + (double)interval->days) < MOST_COUNT &&
          fabs(micros + (double)interval->micros) < MOST_MICROS))
        return false;
    interval->months += (int64_t)months;
    interval->days += (int64_t)days;
    interval->micros += (int64_t)micros;
    return true;
}

static const char *skip_any(const char *at, const char *end, const char *characters)
{
    while (at < end && *at != '\0' && strchr(characters, *at) != NULL)
        at++;
    return at;
}

static bool read_amount(const char **at, const char *end, double *amount)
{
    const char *start = *at;
    *at = skip_any(start, end, "+-.0123456789");
    return tv_read_float(start, (size_t)(*at - start), amount);
}

static bool read_iso(const char *at, const char *end, TvInterval *interval)
{
    for (bool in_time = false; at < end; at++) {
        double amount = 0;
        if (*at == 'T')
            in_time = true;
        else if (!read_amount(&at, end, &amount) || at == end ||
                 !tv_interval_add(interval, amount,
                                  *at == 'M' && !in_time ? TV_UNIT_MONTH : tv_time_unit(at, 1)))
            return false;
    }
    return true;
}

/* The rest of 1:30 or -01:30:15.5. */
static bool read_clock(const char **at, const char *end, double hours, TvInterval *interval)
{
    bool fits = tv_interval_add(interval, hours, TV_UNIT_HOUR);
    for (TvTimeUnit unit = TV_UNIT_MINUTE;
         fits && unit >= TV_UNIT_SECOND && *at < end && **at == ':'; unit--) {
        double amount = 0;
        ++*at;
        fits = read_amount(at, end, &amount) &&
               tv_interval_add(interval, copysign(amount, hours), unit);
    }
    return fits;
}

bool tv_interval_read(const char *text, size_t length, TvInterval *interval)
{
    const char *end = text + length;
    *interval = (TvInterval){0};
    if (length > 2 && *text == 'P')
        return read_iso(text + 1, end, interval);
    for (const char *at = text; at < end; at = skip_any(at, end, " ,")) {
        double amount = 0;
        if (!read_amount(&at, end, &amount))
            return false;
        if (at < end && *at == ':') {
            if (!read_clock(&at, end, amount, interval))
                return false;
            continue;
        }
        const char *name = at = skip_any(at, end, " ");
        while (at < end && g_ascii_isalpha(*at))
            at++;
        if (!tv_interval_add(interval, amount, tv_time_unit(name, (size_t)(at - name))))
            return false;
    }
    return length > 0;
}

static char *write_part(char *out, int64_t amount, char unit)
{
    if (amount == 0)
        return out;
    out = tv_digits_signed(out, amount);
    *out = unit;
    return out + 1;
}

TvValue tv_interval_value(TvInterval interval, TvArena *arena)
{
    char *start = tv_arena_reserve(arena, INTERVAL_TEXT_SIZE);
    char *out = write_part(stpcpy(start, "P"), interval.months / 12, 'Y');
    out = write_part(write_part(out, interval.months % 12, 'M'), interval.days, 'D');
    if (interval.micros != 0 || out == start + 1) {
        out = write_part(stpcpy(out, "T"), interval.micros / G_TIME_SPAN_HOUR, 'H');
        out = write_part(out, interval.micros % G_TIME_SPAN_HOUR / G_TIME_SPAN_MINUTE, 'M');
        int64_t rest = interval.micros % G_TIME_SPAN_MINUTE;
        if (rest != 0 || interval.micros == 0)
            out = stpcpy(tv_write_float_plain(out, (double)rest / G_USEC_PER_SEC), "S");
    }
    tv_arena_commit(arena, out);
    return tv_bytes(TV_INTERVAL, start, (size_t)(out - start));
}

bool tv_interval_shift(TvInterval interval, int64_t *micros)
{
    int64_t days = tv_floor_divide(*micros, TV_MICROS_A_DAY);
    int64_t clock = *micros - days * TV_MICROS_A_DAY;
    if (interval.months != 0) {
        TvCivilDate date = tv_civil_from_days(days);
        int64_t months = date.year * INT64_C(12) + date.month - 1 + interval.months;
        if (months < 0 || months / 12 > 9999)
            return false;
        date.year = (int)(months / 12);
        date.month = (int)(months % 12) + 1;
        date.day = MIN(date.day, tv_days_in_month(date.year, date.month));
        days = tv_days_from_civil(date);
    }
    __int128 moved = (__int128)(days + interval.days) * TV_MICROS_A_DAY + clock + interval.micros;
    *micros = (int64_t)moved;
    return moved >= (__int128)TV_FIRST_DAY * TV_MICROS_A_DAY &&
           moved < (__int128)(TV_LAST_DAY + 1) * TV_MICROS_A_DAY;
}

double tv_interval_length(TvValue value)
{
    TvInterval interval = {0};
    tv_interval_read(value.bytes, value.length, &interval);
    return ((double)interval.months * 30 + (double)interval.days) * (double)TV_MICROS_A_DAY +
           (double)interval.micros;
}

int tv_interval_compare(TvValue left, TvValue right)
{
    double difference = tv_interval_length(left) - tv_interval_length(right);
    return (difference > 0) - (difference < 0);
}
