/* The functions of dates and times, all in UTC. */
#include "translate/assume.h"

#include "sql/interval.h"

static const struct {
    const char *name; /* MongoDB's */
    int64_t micros;   /* 0 where the length varies */
    const char *part;
} units[TV_UNIT_UNKNOWN + 1] = {
    [TV_UNIT_SECOND] = {"second", 1000000, "{$second: %1}"},
    [TV_UNIT_MINUTE] = {"minute", 60000000, "{$minute: %1}"},
    [TV_UNIT_HOUR] = {"hour", 3600000000, "{$hour: %1}"},
    [TV_UNIT_DAY] = {"day", TV_MICROS_A_DAY, "{$dayOfMonth: %1}"},
    [TV_UNIT_WEEK] = {"week", 7 * TV_MICROS_A_DAY, "{$isoWeek: %1}"},
    [TV_UNIT_MONTH] = {"month", 0, "{$month: %1}"},
    [TV_UNIT_QUARTER] = {"quarter", 0, "{$toInt: {$ceil: {$divide: [{$month: %1}, 3]}}}"},
    [TV_UNIT_YEAR] = {"year", 0, "{$year: %1}"},
    [TV_UNIT_DECADE] = {.part = "{$toInt: {$divide: [{$year: %1}, 10]}}"},
    [TV_UNIT_CENTURY] = {.part = "{$toInt: {$ceil: {$divide: [{$year: %1}, 100]}}}"},
    [TV_UNIT_DOW] = {.part = "{$subtract: [{$dayOfWeek: %1}, 1]}"},
    [TV_UNIT_ISODOW] = {.part = "{$isoDayOfWeek: %1}"},
    [TV_UNIT_DOY] = {.part = "{$dayOfYear: %1}"},
    [TV_UNIT_ISOYEAR] = {.part = "{$isoWeekYear: %1}"},
};

static TvTimeUnit unit_of(const char *name)
{
    return name ? tv_time_unit(name, strlen(name)) : TV_UNIT_UNKNOWN;
}

static TvTerm refuse_unit(TvTranslator *t, const char *name)
{
    return tv_term_refuse(t, "the unit %s cannot be translated here", name ? name : "given");
}

static TvTerm integer(TvTranslator *t, int64_t value)
{
    return tv_term_constant(t, tv_integer(value));
}

static TvTerm of_moment(TvTranslator *t, TvForm form, const char *pattern, TvTerm moment)
{
    return tv_apply(t, form, pattern, TV_TERMS(tv_to_moment(t, moment)));
}

static TvTerm truncate_to(TvTranslator *t, TvTerm moment, const char *name)
{
    const char *unit = units[unit_of(name)].name;
    if (unit == NULL)
        return refuse_unit(t, name);
    TvTerm start =
        of_moment(t, TV_FORM_MOMENT,
                  tv_format(t, "{$dateTrunc: {date: %%1, unit: '%s'%s}}", unit,
                            unit_of(name) == TV_UNIT_WEEK ? ", startOfWeek: 'monday'" : ""),
                  moment);
    start.whole_seconds = true;
    return start;
}

TvTerm tv_moment_day(TvTranslator *t, TvTerm moment)
{
    TvTerm day = moment.form == TV_FORM_DATE ? moment : truncate_to(t, moment, "day");
    day.form = day.form == TV_FORM_NULL ? TV_FORM_NULL : TV_FORM_DATE;
    day.zoned = false;
    return day;
}

TvTerm tv_keep_micros(TvTranslator *t, TvTerm moved, TvTerm moment)
{
    if (moment.form != TV_FORM_MICROS)
        return moved;
    return tv_apply(
        t, TV_FORM_MICROS, "{$add: [%1, {$subtract: [%2, %3]}]}",
        TV_TERMS(moment, tv_to_micros(t, moved), tv_to_micros(t, tv_to_moment(t, moment))));
}

static TvTerm add_units(TvTranslator *t, TvTerm moment, TvTerm amount, const char *unit)
{
    TvTerm date = tv_to_moment(t, moment);
    TvTerm moved =
        tv_apply(t, TV_FORM_MOMENT,
                 tv_format(t, "{$dateAdd: {startDate: %%1, unit: '%s', amount: %%2}}", unit),
                 TV_TERMS(date, amount));
    moved.whole_seconds = moment.whole_seconds && strcmp(unit, "millisecond") != 0;
    return tv_keep_micros(t, moved, moment);
}

TvTerm tv_moment_shift(TvTranslator *t, TvTerm moment, TvTerm amount, const char *unit, int sign)
{
    if (unit != NULL) {
        if (units[unit_of(unit)].name == NULL || amount.form > TV_FORM_INTEGER)
            return tv_term_refuse(t, "an interval that varies needs a whole number of units");
        if (sign < 0)
            amount = tv_apply(t, TV_FORM_INTEGER, "{$subtract: [0, %1]}", &amount, 1);
        return add_units(t, moment, amount, units[unit_of(unit)].name);
    }
    TvInterval span = {0};
    if (amount.constant == NULL ||
        !tv_interval_read(amount.constant->bytes, amount.constant->length, &span) ||
        span.micros % 1000 != 0)
        return amount.form > TV_FORM_SPAN
                   ? tv_to_text(t, amount)
                   : tv_apply(t, TV_FORM_MICROS, "{$add: [%1, {$multiply: [%2, %3]}]}",
                              TV_TERMS(tv_to_micros(t, moment), amount, integer(t, sign)));
    if (span.months != 0)
        moment = add_units(t, moment, integer(t, sign * span.months), "month");
    if (span.micros != 0)
        moment = add_units(t, moment, integer(t, sign * span.micros / 1000), "millisecond");
    return span.days != 0 || (span.months == 0 && span.micros == 0)
               ? add_units(t, moment, integer(t, sign * span.days), "day")
               : moment;
}

static TvTerm micros_between(TvTranslator *t, TvTerm earlier, TvTerm later)
{
    return tv_apply(t, TV_FORM_SPAN, "{$subtract: [%1, %2]}",
                    TV_TERMS(tv_to_micros(t, later), tv_to_micros(t, earlier)));
}

static TvTerm whole_units(TvTranslator *t, TvTerm amount, int64_t size)
{
    return tv_apply(t, TV_FORM_INTEGER, "{$toLong: {$divide: [{$toDecimal: %1}, %2]}}",
                    TV_TERMS(amount, integer(t, size)));
}

static TvTerm days_between(TvTranslator *t, TvTerm earlier, TvTerm later)
{
    return tv_apply(t, TV_FORM_INTEGER, "{$dateDiff: {startDate: %1, endDate: %2, unit: 'day'}}",
                    TV_TERMS(tv_to_moment(t, earlier), tv_to_moment(t, later)));
}

/* A count in which every month is 32 days long, so that only whole months carry. */
static TvTerm calendar_position(TvTranslator *t, TvTerm moment)
{
    return tv_apply(t, TV_FORM_INTEGER,
                    "{$add: [{$multiply: [{$add: [{$multiply: [{$year: %1}, 12]}, {$month: %1}]},"
                    " %3]}, %2]}",
                    TV_TERMS(tv_to_moment(t, moment),
                             micros_between(t, truncate_to(t, moment, "month"), moment),
                             integer(t, 32 * TV_MICROS_A_DAY)));
}

TvTerm tv_moment_distance(TvTranslator *t, const char *unit, TvTerm earlier, TvTerm later)
{
    TvTimeUnit known = unit_of(unit);
    if (units[known].name == NULL)
        return refuse_unit(t, unit);
    if (units[known].micros > 0)
        return whole_units(t, micros_between(t, earlier, later), units[known].micros);
    TvTerm distance =
        tv_apply(t, TV_FORM_INTEGER, "{$subtract: [%1, %2]}",
                 TV_TERMS(calendar_position(t, later), calendar_position(t, earlier)));
    int64_t months = known == TV_UNIT_YEAR ? 12 : known == TV_UNIT_QUARTER ? 3 : 1;
    return whole_units(t, distance, months * 32 * TV_MICROS_A_DAY);
}

TvTerm tv_moment_arithmetic(TvTranslator *t, const TvExpr *call, TvTerm left, TvTerm right)
{
    int sign = call->function == TV_FN_ADD ? 1 : -1;
    bool adds = call->function <= TV_FN_SUBTRACT;
    if (left.form == TV_FORM_NULL || right.form == TV_FORM_NULL)
        return tv_term_null();
    if (adds && left.form == TV_FORM_SPAN && right.form == TV_FORM_SPAN) {
        TvTerm sum = tv_apply(t, TV_FORM_SPAN, "{$add: [%1, {$multiply: [%2, %3]}]}",
                              TV_TERMS(left, right, integer(t, sign)));
        sum.inexact = true;
        return sum;
    }
    if (!adds)
        return tv_term_refuse(t, "this arithmetic on intervals cannot be translated exactly");
    if (sign > 0 && tv_form_is_moment(right.form))
        return tv_moment_arithmetic(t, call, right, left);
    if (tv_form_is_moment(right.form))
        return call->type.kind == TV_INTEGER ? days_between(t, right, left)
                                             : micros_between(t, right, left);
    return tv_moment_shift(t, left, right, right.form == TV_FORM_INTEGER ? "day" : NULL, sign);
}

static TvTerm seconds_of(TvTranslator *t, TvTerm micros, bool exact)
{
    TvTerm seconds =
        tv_apply(t, TV_FORM_DECIMAL, "{$divide: [{$toDecimal: %1}, 1000000]}", &micros, 1);
    seconds.scale = 6;
    return exact ? seconds : tv_apply(t, TV_FORM_INTEGER, "{$toLong: {$floor: %1}}", &seconds, 1);
}

static TvTerm extract_from_span(TvTranslator *t, const char *name, TvTerm span)
{
    TvTimeUnit unit = unit_of(name);
    if (unit == TV_UNIT_EPOCH)
        return seconds_of(t, span, true);
    if (span.inexact || span.constant != NULL || unit < TV_UNIT_MINUTE || unit > TV_UNIT_DAY)
        return refuse_unit(t, name);
    if (unit != TV_UNIT_DAY)
        span = tv_apply(t, TV_FORM_SPAN, "{$mod: [%1, %2]}",
                        TV_TERMS(span, integer(t, units[unit + 1].micros)));
    return whole_units(t, span, units[unit].micros);
}

static TvTerm extract(TvTranslator *t, const TvExpr *call, const char *name, TvTerm moment)
{
    TvTimeUnit unit = unit_of(name);
    if (moment.form == TV_FORM_SPAN)
        return extract_from_span(t, name, moment);
    if (unit == TV_UNIT_EPOCH)
        return seconds_of(t, tv_to_micros(t, moment), true);
    if (unit == TV_UNIT_SECOND && call->type.kind != TV_INTEGER)
        return seconds_of(t, micros_between(t, truncate_to(t, moment, "minute"), moment), true);
    if (unit == TV_UNIT_WEEK && t->mysql && g_ascii_strcasecmp(call->name, "weekofyear") != 0)
        return of_moment(t, TV_FORM_INTEGER, "{$week: %1}", moment);
    if (units[unit].part == NULL)
        return refuse_unit(t, name);
    return of_moment(t, TV_FORM_INTEGER, units[unit].part, moment);
}

/* Unlike the servers, SQLite lets a day that the new month lacks run over into the next. */
static TvTerm sqlite_add_months(TvTranslator *t, TvTerm moment, TvTerm amount, const char *unit)
{
    TvTerm start = truncate_to(t, moment, "month");
    return tv_apply(t, TV_FORM_MOMENT, "{$add: [%1, {$subtract: [%2, %3]}]}",
                    TV_TERMS(add_units(t, start, amount, unit), moment, start));
}

/* The number in a modifier such as '+' || n || ' days'. */
static TvTerm modifier_amount(TvTranslator *t, TvTerm modifier)
{
    TvTerm trap = tv_term_new(
        TV_FORM_INTEGER, tv_mql_trap(t, "a date modifier is not a whole number of units"), false);
    return tv_apply(
        t, TV_FORM_INTEGER,
        "{$convert: {to: 'long', onError: %3, input: {$replaceOne: {input: %1, find: %2,"
        " replacement: ''}}}}",
        TV_TERMS(modifier, tv_term_constant(t, tv_text(modifier.suffix)), trap));
}

static TvTerm sqlite_modify(TvTranslator *t, TvTerm moment, TvTerm given)
{
    bool varies = given.suffix != NULL && *given.suffix == ' ';
    const char *modifier = varies ? tv_format(t, "0%s", given.suffix) : tv_term_text(t, given);
    g_auto(GStrv) words = g_strsplit(modifier ? modifier : "", " ", 3);
    unsigned count = g_strv_length(words);
    int64_t number = 0;
    if (count == 3 && g_ascii_strncasecmp(modifier, "start of ", strlen("start of ")) == 0 &&
        g_strv_contains((const char *[]){"day", "month", "year", NULL}, words[2]))
        return truncate_to(t, moment, words[2]);
    if (count == 2 && strcmp(words[0], "weekday") == 0 &&
        g_ascii_string_to_signed(words[1], 10, 0, 6, &number, NULL))
        return add_units(t, moment,
                         tv_apply(t, TV_FORM_INTEGER,
                                  "{$mod: [{$subtract: [%2, {$dayOfWeek: %1}]}, 7]}",
                                  TV_TERMS(moment, integer(t, number + 8))),
                         "day");
    TvTimeUnit unit = count == 2 ? unit_of(words[1]) : TV_UNIT_UNKNOWN;
    if (units[unit].name == NULL || unit == TV_UNIT_WEEK || unit == TV_UNIT_QUARTER ||
        g_ascii_strncasecmp(words[1], units[unit].name, strlen(units[unit].name)) != 0 ||
        !g_ascii_string_to_signed(words[0], 10, INT32_MIN, INT32_MAX, &number, NULL))
        return tv_term_refuse(t, "the date modifier %s cannot be translated",
                              modifier ? modifier : "that varies");
    return (units[unit].micros > 0 ? add_units : sqlite_add_months)(
        t, moment, varies ? modifier_amount(t, given) : integer(t, number), units[unit].name);
}

static TvTerm sqlite_moment(TvTranslator *t, const TvTerm *args, unsigned count)
{
    bool is_epoch = count > 1 && g_strcmp0(tv_term_text(t, args[1]), "unixepoch") == 0 &&
                    args[0].form == TV_FORM_INTEGER;
    TvTerm moment = args[0];
    if (is_epoch)
        moment =
            tv_apply(t, TV_FORM_MOMENT, "{$toDate: {$multiply: [{$toLong: %1}, 1000]}}", args, 1);
    else if (moment.form == TV_FORM_MICROS && count > 1)
        moment = tv_apply(t, TV_FORM_MICROS, "{$add: [%1, 500]}", &moment, 1);
    for (unsigned i = 1 + is_epoch; i < count; i++)
        moment = sqlite_modify(t, tv_to_moment(t, moment), args[i]);
    return moment;
}

/* SQLite keeps a moment to the nearest millisecond. */
static TvTerm julian_day(TvTranslator *t, TvTerm moment)
{
    if (moment.form == TV_FORM_MICROS)
        moment = tv_apply(t, TV_FORM_MICROS, "{$add: [%1, 500]}", &moment, 1);
    return tv_apply(t, TV_FORM_REAL, "{$divide: [{$add: [{$toLong: %1}, %2]}, 86400000]}",
                    TV_TERMS(tv_to_moment(t, moment), integer(t, 210866760000000)));
}

static TvTerm sqlite_style_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    bool has_format = call->function == TV_FN_STRFTIME;
    TvTerm moment = sqlite_moment(t, args + has_format, call->arg_count - has_format);
    if (call->function == TV_FN_JULIANDAY)
        return julian_day(t, moment);
    if (call->function == TV_FN_UNIXEPOCH)
        return seconds_of(t, tv_to_micros(t, moment), !t->sqlite);
    if (call->function == TV_FN_DATE && !t->sqlite)
        return tv_moment_day(t, moment);
    if (!t->sqlite && !has_format && !tv_assume_seconds(t, moment))
        return tv_refuse_call(t, call);
    return tv_moment_format(t, TV_FN_STRFTIME, moment,
                            has_format                     ? tv_term_text(t, args[0])
                            : call->function == TV_FN_DATE ? "%Y-%m-%d"
                            : call->function == TV_FN_TIME ? "%H:%M:%S"
                                                           : "%Y-%m-%d %H:%M:%S");
}

static TvTerm now(TvTranslator *t, TvFunction function)
{
    TvTerm moment = tv_term_new(TV_FORM_MOMENT, "\"$$NOW\"", false);
    if (t->sqlite)
        return tv_moment_format(t, TV_FN_STRFTIME, moment,
                                function == TV_FN_NOW ? "%Y-%m-%d %H:%M:%S" : "%Y-%m-%d");
    if (function != TV_FN_NOW)
        return tv_moment_day(t, moment);
    return t->mysql ? truncate_to(t, moment, "second") : moment;
}

TvTerm tv_moment_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    switch (call->function) {
    case TV_FN_NOW:
    case TV_FN_CURRENT_DATE:
        return now(t, call->function);
    case TV_FN_MAKE_DATE:
        return tv_apply(t, TV_FORM_DATE, "{$dateFromParts: {year: %1, month: %2, day: %3}}", args,
                        3);
    case TV_FN_EXTRACT: {
        TvTerm part = extract(t, call, tv_term_text(t, args[0]), args[1]);
        if (!t->postgres)
            return part;
        return g_ascii_strcasecmp(call->name ? call->name : "", "date_part") == 0
                   ? tv_to_real(t, part)
                   : tv_to_decimal(t, part);
    }
    case TV_FN_DATE_TRUNC: {
        TvTerm start = truncate_to(t, args[1], tv_term_text(t, args[0]));
        start.zoned |= args[1].form == TV_FORM_DATE;
        return start;
    }
    case TV_FN_DATE_FORMAT:
    case TV_FN_TO_CHAR:
        return tv_moment_format(t, call->function, args[0], tv_term_text(t, args[1]));
    case TV_FN_DATEDIFF:
        return days_between(t, args[1], args[0]);
    case TV_FN_TIMESTAMPDIFF:
        return tv_moment_distance(t, tv_term_text(t, args[0]), args[1], args[2]);
    case TV_FN_LAST_DAY:
        return tv_moment_day(
            t, add_units(t, add_units(t, truncate_to(t, args[0], "month"), integer(t, 1), "month"),
                         integer(t, -1), "day"));
    case TV_FN_MONTHNAME:
    case TV_FN_DAYNAME:
        return tv_moment_format(t, TV_FN_DATE_FORMAT, args[0],
                                call->function == TV_FN_DAYNAME ? "%W" : "%M");
    case TV_FN_DAYOFWEEK:
        return of_moment(t, TV_FORM_INTEGER, "{$dayOfWeek: %1}", args[0]);
    case TV_FN_WEEKDAY:
        return of_moment(t, TV_FORM_INTEGER, "{$subtract: [{$isoDayOfWeek: %1}, 1]}", args[0]);
    default:
        return call->function >= TV_FN_DATE && call->function <= TV_FN_STRFTIME
                   ? sqlite_style_call(t, call, args)
                   : tv_refuse_call(t, call);
    }
}
