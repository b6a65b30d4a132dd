/* Arithmetic on dates and timestamps, and their parts. Everything is in UTC. */
#include "sql/step.h"

#include "model/calendar.h"
#include "model/value_text.h"
#include "sql/interval.h"
#include "sql/lexer.h"

#include <math.h>

#define JULIAN_DAY_OF_EPOCH 2440587.5

static int64_t day_of(int64_t micros)
{
    return tv_floor_divide(micros, TV_MICROS_A_DAY);
}

static int64_t clock_of(int64_t micros)
{
    return micros - day_of(micros) * TV_MICROS_A_DAY;
}

static TvValue moment_of(TvKind kind, int64_t micros)
{
    return tv_scalar(kind, kind == TV_DATE ? day_of(micros) : micros);
}

int tv_days_since_monday(int64_t days)
{
    return (int)(days + 3 - 7 * tv_floor_divide(days + 3, 7));
}

int tv_iso_week(int64_t days, int *year)
{
    int64_t thursday = days - tv_days_since_monday(days) + 3;
    *year = tv_civil_from_days(thursday).year;
    return (int)(thursday - tv_days_from_civil((TvCivilDate){*year, 1, 1})) / 7 + 1;
}

static TvValue out_of_range(TvRun *run)
{
    return tv_run_fail(run, "the result is not within the years 0 to 9999");
}

static TvValue shift(TvRun *run, TvKind kind, int64_t micros, TvInterval interval)
{
    return tv_interval_shift(interval, &micros) ? moment_of(kind, micros) : out_of_range(run);
}

/* Adds `factor` times an interval, or times a number of days. */
static bool add_scaled(TvInterval *sum, TvValue value, double factor)
{
    TvInterval term = {0};
    if (value.kind == TV_INTEGER)
        term.days = value.integer;
    else if (value.kind != TV_INTERVAL || !tv_interval_read(value.bytes, value.length, &term))
        return false;
    return tv_interval_add(sum, factor * (double)term.months, TV_UNIT_MONTH) &&
           tv_interval_add(sum, factor * (double)term.days, TV_UNIT_DAY) &&
           tv_interval_add(sum, factor * (double)term.micros, TV_UNIT_MICROSECOND);
}

static TvValue subtract_moments(TvRun *run, TvValue left, TvValue right)
{
    int64_t micros = tv_moment_micros(left) - tv_moment_micros(right);
    if (left.kind == TV_DATE && right.kind == TV_DATE)
        return tv_integer(left.integer - right.integer);
    return tv_interval_value((TvInterval){0, micros / TV_MICROS_A_DAY, micros % TV_MICROS_A_DAY},
                             run->arena);
}

TvValue tv_run_time_arithmetic(const TvStep *step, TvRun *run, TvValue left, TvValue right)
{
    TvFunction function = step->function;
    double sign = function == TV_FN_ADD ? 1 : -1;
    TvInterval interval = {0};
    if (!tv_kind_is_moment(left.kind) &&
        ((function == TV_FN_ADD && tv_kind_is_moment(right.kind)) ||
         (function == TV_FN_MULTIPLY && left.kind != TV_INTERVAL))) {
        TvValue first = left;
        left = right;
        right = first;
    }
    if (left.kind == TV_TEXT)
        left = tv_run_convert(run, left, 'm');
    if (function == TV_FN_SUBTRACT && tv_kind_is_moment(left.kind) && tv_kind_is_moment(right.kind))
        return subtract_moments(run, left, right);
    if (function <= TV_FN_SUBTRACT && tv_kind_is_moment(left.kind) &&
        add_scaled(&interval, right, sign))
        return shift(run,
                     tv_kind_is_moment(step->type.kind)                  ? step->type.kind
                     : right.kind == TV_INTERVAL && left.kind == TV_DATE ? TV_TIMESTAMP
                                                                         : left.kind,
                     tv_moment_micros(left), interval);
    bool done = false;
    if (left.kind == TV_INTERVAL && function <= TV_FN_SUBTRACT)
        done = add_scaled(&interval, left, 1) && add_scaled(&interval, right, sign);
    else if (left.kind == TV_INTERVAL && function <= TV_FN_DIVIDE && tv_kind_is_number(right.kind))
        done = add_scaled(&interval, left,
                          function == TV_FN_MULTIPLY ? tv_number_to_double(right)
                                                     : 1 / tv_number_to_double(right));
    if (done)
        return tv_interval_value(interval, run->arena);
    return tv_run_fail(run, "%s %s %s has no result that can be held", tv_kind_name(left.kind),
                       tv_function_name(function), tv_kind_name(right.kind));
}

/* One time for the whole process, so that a migration and its verification agree. */
static int64_t now(void)
{
    static _Atomic int64_t first;
    int64_t unset = 0;
    if (first == 0)
        atomic_compare_exchange_strong(&first, &unset,
                                       g_get_real_time() / G_USEC_PER_SEC * G_USEC_PER_SEC);
    return first;
}

TV_COMPUTE(tv_fn_now)
{
    return tv_run_cast(run, tv_scalar(TV_TIMESTAMP, now()), step->type);
}

TV_COMPUTE(tv_fn_make_moment)
{
    TvCivilDate date = {(int)CLAMP(args[0].integer, -1, INT32_MAX),
                        (int)CLAMP(args[1].integer, -1, INT32_MAX),
                        (int)CLAMP(args[2].integer, -1, INT32_MAX)};
    if (!tv_civil_is_valid(date) ||
        (step->count > 3 && !((uint64_t)args[3].integer < 24 && (uint64_t)args[4].integer < 60 &&
                              args[5].real >= 0 && args[5].real < 60))) {
        g_autofree char *shown = tv_values_describe(args, step->count);
        return tv_run_fail(run, "there is no %s %s", tv_kind_name(step->type.kind), shown);
    }
    if (step->count == 3)
        return tv_scalar(TV_DATE, tv_days_from_civil(date));
    int64_t clock = args[3].integer * G_TIME_SPAN_HOUR + args[4].integer * G_TIME_SPAN_MINUTE +
                    llround(args[5].real * G_USEC_PER_SEC);
    return shift(run, TV_TIMESTAMP, tv_days_from_civil(date) * TV_MICROS_A_DAY,
                 (TvInterval){0, 0, clock});
}

static TvTimeUnit unit_of(const TvStep *step, TvValue name)
{
    return step->unit != TV_UNIT_UNKNOWN ? step->unit : tv_time_unit(name.bytes, name.length);
}

static TvValue reject_unit(TvRun *run, TvValue name)
{
    return tv_run_reject(run, name, "is not a unit that can be used here");
}

TV_COMPUTE(tv_fn_interval)
{
    TvInterval interval = {0};
    if (!tv_interval_add(&interval, args[0].real, unit_of(step, args[1])))
        return tv_run_reject(run, args[0], "cannot be the length of an interval in this unit");
    return tv_interval_value(interval, run->arena);
}

static int64_t part_of_day(int64_t days, TvTimeUnit unit)
{
    TvCivilDate date = tv_civil_from_days(days);
    int year = 0;
    switch (unit) {
    case TV_UNIT_DAY:
        return date.day;
    case TV_UNIT_MONTH:
        return date.month;
    case TV_UNIT_QUARTER:
        return (date.month + 2) / 3;
    case TV_UNIT_YEAR:
        return date.year;
    case TV_UNIT_DECADE:
        return date.year / 10;
    case TV_UNIT_CENTURY:
        return (date.year + 99) / 100;
    case TV_UNIT_DOW:
        return (tv_days_since_monday(days) + 1) % 7;
    case TV_UNIT_ISODOW:
        return tv_days_since_monday(days) + 1;
    case TV_UNIT_DOY:
        return days - tv_days_from_civil((TvCivilDate){date.year, 1, 1}) + 1;
    case TV_UNIT_WEEK:
        return tv_iso_week(days, &year);
    default:
        tv_iso_week(days, &year);
        return year;
    }
}

static TvValue seconds_of(const TvStep *step, TvRun *run, __int128 micros, unsigned places)
{
    int64_t unit = places == 6 ? G_USEC_PER_SEC : 1000;
    if (step->type.kind == TV_INTEGER)
        return tv_integer((int64_t)(micros / unit));
    return micros % unit == 0 ? tv_decimal_from_units(micros / unit, 0, run->arena)
                              : tv_decimal_from_units(micros, places, run->arena);
}

static TvValue part_of_clock(const TvStep *step, TvRun *run, int64_t clock, TvTimeUnit unit)
{
    if (unit == TV_UNIT_HOUR || unit == TV_UNIT_MINUTE)
        return tv_integer(unit == TV_UNIT_HOUR ? clock / G_TIME_SPAN_HOUR
                                               : clock / G_TIME_SPAN_MINUTE % 60);
    if (unit == TV_UNIT_MICROSECOND)
        return tv_integer(
            clock % (step->dialect == TV_DIALECT_MYSQL ? G_USEC_PER_SEC : G_TIME_SPAN_MINUTE));
    return seconds_of(step, run, clock % G_TIME_SPAN_MINUTE, unit == TV_UNIT_SECOND ? 6 : 3);
}

static TvValue part_of_interval(const TvStep *step, TvRun *run, const TvValue *args,
                                TvTimeUnit unit)
{
    TvInterval interval = {0};
    if (!tv_interval_read(args[1].bytes, args[1].length, &interval))
        return tv_run_reject(run, args[1], "cannot be taken apart");
    if (unit < TV_UNIT_DAY)
        return part_of_clock(step, run, interval.micros, unit);
    int64_t years = interval.months / 12;
    int64_t months = interval.months % 12;
    if (unit == TV_UNIT_DAY || unit == TV_UNIT_MONTH || unit == TV_UNIT_YEAR)
        return tv_integer(unit == TV_UNIT_DAY     ? interval.days
                          : unit == TV_UNIT_MONTH ? months
                                                  : years);
    int64_t quarter_days = years * 1461 + (months * 30 + interval.days) * 4;
    return unit == TV_UNIT_EPOCH
               ? seconds_of(step, run,
                            (__int128)quarter_days * (TV_MICROS_A_DAY / 4) + interval.micros, 6)
               : reject_unit(run, args[0]);
}

TV_COMPUTE(tv_fn_extract)
{
    TvTimeUnit unit = unit_of(step, args[0]);
    if (unit == TV_UNIT_UNKNOWN)
        return reject_unit(run, args[0]);
    if (args[1].kind == TV_INTERVAL || args[1].kind == TV_TIME)
        return part_of_interval(step, run, args, unit);
    TvValue moment = tv_kind_is_moment(args[1].kind) ? args[1] : tv_run_convert(run, args[1], 'm');
    int64_t micros = tv_moment_micros(moment);
    if (unit == TV_UNIT_EPOCH)
        return seconds_of(step, run, micros, 6);
    return unit < TV_UNIT_DAY ? part_of_clock(step, run, clock_of(micros), unit)
                              : tv_integer(part_of_day(day_of(micros), unit));
}

static int64_t truncate_to(int64_t micros, TvTimeUnit unit)
{
    TvInterval length = {0};
    tv_interval_add(&length, 1, unit);
    if (length.micros > 0)
        return tv_floor_divide(micros, length.micros) * length.micros;
    int64_t days = day_of(micros);
    if (length.days > 0)
        return MAX(TV_FIRST_DAY, days - (unit == TV_UNIT_WEEK ? tv_days_since_monday(days) : 0)) *
               TV_MICROS_A_DAY;
    TvCivilDate date = tv_civil_from_days(days);
    int64_t origin = unit == TV_UNIT_CENTURY ? 12 : 0;
    int64_t months =
        (date.year * 12 + date.month - 1 - origin) / length.months * length.months + origin;
    return tv_days_from_civil((TvCivilDate){(int)(months / 12), (int)(months % 12) + 1, 1}) *
           TV_MICROS_A_DAY;
}

TV_COMPUTE(tv_fn_date_trunc)
{
    TvTimeUnit unit = unit_of(step, args[0]);
    return unit < TV_UNIT_DOW
               ? moment_of(step->type.kind, truncate_to(tv_moment_micros(args[1]), unit))
               : reject_unit(run, args[0]);
}

TvValue tv_run_from_epoch(TvRun *run, TvKind kind, double seconds)
{
    TvInterval interval = {0};
    return tv_interval_add(&interval, seconds, TV_UNIT_SECOND) ? shift(run, kind, 0, interval)
                                                               : out_of_range(run);
}

static bool has_prefix(TvValue text, const char *prefix)
{
    return text.length >= strlen(prefix) &&
           g_ascii_strncasecmp(text.bytes, prefix, strlen(prefix)) == 0;
}

/* As in SQLite, January 31 plus a month runs on into March. */
static bool apply_modifier(TvValue modifier, int64_t *micros)
{
    TvInterval interval = {0};
    if (has_prefix(modifier, "start of ")) {
        TvTimeUnit unit = tv_time_unit(modifier.bytes + strlen("start of "),
                                       modifier.length - strlen("start of "));
        *micros = unit < TV_UNIT_DOW ? truncate_to(*micros, unit) : *micros;
        return unit < TV_UNIT_DOW;
    }
    if (has_prefix(modifier, "weekday ") && modifier.length == strlen("weekday 0")) {
        int wanted = g_ascii_digit_value(modifier.bytes[modifier.length - 1]);
        interval.days = (wanted + 7 - part_of_day(day_of(*micros), TV_UNIT_DOW)) % 7;
        return wanted >= 0 && wanted < 7 && tv_interval_shift(interval, micros);
    }
    if (!tv_interval_read(modifier.bytes, modifier.length, &interval))
        return tv_word_is(modifier.bytes, modifier.length, "utc unixepoch");
    int64_t into_month = tv_civil_from_days(day_of(*micros)).day - 1;
    interval.days += into_month;
    *micros -= into_month * TV_MICROS_A_DAY;
    return tv_interval_shift(interval, micros);
}

TvValue tv_run_modified_moment(TvRun *run, const TvValue *args, unsigned count)
{
    TvValue moment = args[0];
    if (moment.kind == TV_TEXT && tv_word_is(moment.bytes, moment.length, "now"))
        moment = tv_scalar(TV_TIMESTAMP, now());
    else if (tv_kind_is_number(moment.kind) && count > 1 && has_prefix(args[1], "unixepoch"))
        moment = tv_run_from_epoch(run, TV_TIMESTAMP, tv_number_to_double(moment));
    else if (moment.kind == TV_FLOAT)
        moment = tv_run_from_epoch(run, TV_TIMESTAMP,
                                   round((moment.real - JULIAN_DAY_OF_EPOCH) * 86400000) / 1000);
    moment = tv_run_cast(run, moment, (TvType){TV_TIMESTAMP});
    for (unsigned i = 1; i < count && moment.kind != TV_NULL; i++)
        if (!apply_modifier(args[i], &moment.integer))
            return tv_run_reject(run, args[i], "cannot be applied as a modifier");
    return moment;
}

TV_COMPUTE(tv_fn_moment)
{
    TvValue moment = tv_run_modified_moment(run, args, step->count);
    if (moment.kind == TV_NULL)
        return moment;
    if (step->function == TV_FN_JULIANDAY)
        return tv_float((double)moment.integer / (double)TV_MICROS_A_DAY + JULIAN_DAY_OF_EPOCH);
    if (step->function == TV_FN_UNIXEPOCH)
        return tv_integer(tv_floor_divide(moment.integer, G_USEC_PER_SEC));
    if (step->type.kind != TV_TEXT)
        return moment_of(step->type.kind, moment.integer);
    return tv_run_strftime(run,
                           tv_text(step->function == TV_FN_DATE   ? "%F"
                                   : step->function == TV_FN_TIME ? "%T"
                                                                  : "%F %T"),
                           moment.integer);
}

static TvInterval age(int64_t later, int64_t earlier)
{
    if (later < earlier) {
        TvInterval back = age(earlier, later);
        return (TvInterval){-back.months, -back.days, -back.micros};
    }
    TvCivilDate to = tv_civil_from_days(day_of(later));
    TvCivilDate from = tv_civil_from_days(day_of(earlier));
    TvInterval interval = {(to.year - from.year) * 12 + to.month - from.month, to.day - from.day,
                           clock_of(later) - clock_of(earlier)};
    if (interval.micros < 0) {
        interval.micros += TV_MICROS_A_DAY;
        interval.days--;
    }
    if (interval.days < 0) {
        interval.days += tv_days_in_month(from.year, from.month);
        interval.months--;
    }
    return interval;
}

TV_COMPUTE(tv_fn_difference)
{
    int64_t last = tv_moment_micros(args[step->count - 1]);
    if (step->function == TV_FN_DATEDIFF)
        return tv_integer(day_of(tv_moment_micros(args[0])) - day_of(last));
    if (step->function == TV_FN_AGE)
        return tv_interval_value(
            age(step->count == 2 ? tv_moment_micros(args[0]) : day_of(now()) * TV_MICROS_A_DAY,
                last),
            run->arena);
    TvInterval unit = {0};
    int64_t first = tv_moment_micros(args[1]);
    if (!tv_interval_add(&unit, 1, unit_of(step, args[0])))
        return reject_unit(run, args[0]);
    return tv_integer(unit.months > 0
                          ? age(last, first).months / unit.months
                          : (last - first) / (unit.days * TV_MICROS_A_DAY + unit.micros));
}

TV_COMPUTE(tv_fn_day)
{
    int64_t days = day_of(tv_moment_micros(args[0]));
    TvCivilDate date = tv_civil_from_days(days);
    if (step->function == TV_FN_LAST_DAY)
        return tv_scalar(TV_DATE, days - date.day + tv_days_in_month(date.year, date.month));
    return tv_integer(step->function == TV_FN_WEEKDAY ? tv_days_since_monday(days)
                                                      : part_of_day(days, TV_UNIT_DOW) + 1);
}
