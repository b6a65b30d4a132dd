/* Functions that the plan knows only by name. */
#include "translate/term.h"

#include "sql/lexer.h"

static bool is_called(const TvExpr *call, const char *names, unsigned least, unsigned most)
{
    return call->name != NULL && tv_word_is(call->name, strlen(call->name), names) &&
           call->arg_count >= least && call->arg_count <= most;
}

static TvTerm find_in_set(TvTranslator *t, const TvTerm *args)
{
    TvTerm sought = tv_to_text(t, args[0]);
    TvTerm list = tv_to_text(t, args[1]);
    const char *collation = tv_collation_of(t, sought, list);
    TvTerm comma = tv_collation_key(t, tv_term_constant(t, tv_text(",")), collation, true);
    return tv_apply_guarded(t, TV_FORM_INTEGER,
                            "{$cond: [{$eq: [%2, '']}, 0,"
                            " {$add: [{$indexOfArray: [{$split: [%2, %3]}, %1]}, 1]}]}",
                            TV_TERMS(tv_collation_key(t, sought, collation, true),
                                     tv_collation_key(t, list, collation, true), comma));
}

static TvTerm field(TvTranslator *t, const TvTerm *args, unsigned count)
{
    TvList tests = {0};
    for (unsigned i = 1; i < count; i++)
        tv_list_add(t, &tests, tv_listed_test(t, args[0], args[i]));
    return tv_term_new(
        TV_FORM_INTEGER,
        tv_mql(t, "{$add: [{$indexOfArray: [[@1], true]}, 1]}", tv_list_join(t, tests)), false);
}

/* As 1,234.50: the groups are counted from the point. */
static TvTerm format_number(TvTranslator *t, TvTerm number, int64_t places)
{
    TvTerm text = tv_to_text(t, tv_round(t, number, (int)places));
    return tv_apply_guarded(
        t, TV_FORM_TEXT,
        "{$ltrim: {chars: ',', input: {$reduce: {input: {$regexFindAll: {input: %1, regex:"
        " '-?\\\\d{1,3}(?=(\\\\d{3})*(\\\\.|$))(\\\\.\\\\d+)?'}}, initialValue: '',"
        " in: {$concat: ['$$value', ',', '$$this.match']}}}}}",
        &text, 1);
}

/* A zone's name as MongoDB takes it, or NULL. PostgreSQL reads an offset with the other sign. */
static const char *zone_of(TvTranslator *t, TvTerm given)
{
    const char *name = tv_term_text(t, given);
    if (name == NULL || g_ascii_strcasecmp(name, "UTC") == 0 ||
        (t->mysql && strcmp(name, "+00:00") == 0))
        return name ? "UTC" : NULL;
    if (t->mysql && g_regex_match_simple("^[-+](0\\d|1[012]):[0-5]\\d\\z", name, 0, 0))
        return name;
    return g_regex_match_simple("^[A-Z][a-z]+(/[A-Z][A-Za-z_-]+)+\\z", name, 0, 0) ? name : NULL;
}

/* What a clock in the zone shows at a moment. */
static TvTerm local_time(TvTranslator *t, TvTerm moment, const char *zone)
{
    if (strcmp(zone, "UTC") == 0)
        return moment;
    TvTerm date = tv_to_moment(t, moment);
    TvTerm local =
        tv_apply(t, TV_FORM_MOMENT,
                 "{$dateFromString: {dateString: {$dateToString: {date: %1, timezone: %2,"
                 " format: '%Y-%m-%dT%H:%M:%S.%LZ'}}}}",
                 TV_TERMS(date, tv_term_constant(t, tv_text(zone))));
    local.whole_seconds = moment.whole_seconds;
    return tv_keep_micros(t, local, moment);
}

/* From a zone's clock to UTC is left out: twice a year it has no one answer. */
static TvTerm at_time_zone(TvTranslator *t, TvTerm moment, const char *zone)
{
    bool zoned = moment.zoned || moment.form == TV_FORM_DATE;
    if (zone == NULL || !tv_form_is_moment(moment.form) || (!zoned && strcmp(zone, "UTC") != 0))
        return tv_term_refuse(t, "AT TIME ZONE needs the constant 'UTC' or, for a moment with a "
                                 "zone, a name such as 'Europe/Paris'");
    TvTerm result = local_time(t, moment, zone);
    result.form = MAX(result.form, TV_FORM_MOMENT);
    result.zoned = !zoned;
    return result;
}

/* MySQL gives NULL for a name that is not in its tables, and converts only from 1970 to 2038. */
static TvTerm convert_zone(TvTranslator *t, const TvTerm *args)
{
    const char *zone = zone_of(t, args[2]);
    unsigned known = 0;
    if (zone != NULL && g_strcmp0(zone_of(t, args[1]), "UTC") == 0 && t->source != NULL &&
        t->source->dialect == TV_DIALECT_MYSQL)
        tv_ask(t,
               tv_format(t, "SELECT 1 FROM dual WHERE convert_tz('2000-01-01', %s, %s) IS NOT NULL",
                         tv_source_literal(t, tv_term_text(t, args[1])),
                         tv_source_literal(t, tv_term_text(t, args[2]))),
               &known);
    if (known == 0 || !tv_form_is_moment(args[0].form))
        return tv_term_refuse(t, "CONVERT_TZ() needs to go from UTC to a constant zone that the "
                                 "source knows");
    TvTerm local = local_time(t, args[0], zone);
    local.form = MAX(local.form, TV_FORM_MOMENT);
    TvTerm first = tv_term_constant(t, tv_scalar(TV_TIMESTAMP, G_USEC_PER_SEC));
    TvTerm last = tv_term_constant(t, tv_scalar(TV_TIMESTAMP, (int64_t)INT32_MAX * G_USEC_PER_SEC));
    return tv_term_as(
        local,
        tv_mql(t, "{$cond: [{$and: [%1, {$or: [{$lt: [%1, @2]}, {$gt: [%1, @3]}]}]}, @4, @5]}",
               tv_to_moment(t, args[0]).mql, first.mql, last.mql,
               tv_mql_trap(t, "CONVERT_TZ() is given a moment outside 1970 to 2038"), local.mql));
}

static TvTerm mysql_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    int64_t option = 0;
    bool has_option = call->arg_count < 2 || tv_term_integer(args[1], &option);
    if (is_called(call, "find_in_set", 2, 2))
        return find_in_set(t, args);
    if (is_called(call, "convert_tz", 3, 3))
        return convert_zone(t, args);
    if (is_called(call, "field", 2, UINT_MAX))
        return field(t, args, call->arg_count);
    if (is_called(call, "format", 2, 2) && has_option && option >= 0 && option <= 6)
        return format_number(t, args[0], option);
    if (is_called(call, "week", 1, 2) && has_option && (option == 0 || option == 3))
        return tv_apply(t, TV_FORM_INTEGER, option == 0 ? "{$week: %1}" : "{$isoWeek: %1}",
                        TV_TERMS(tv_to_moment(t, args[0])));
    if (is_called(call, "yearweek", 1, 1))
        return tv_apply(
            t, TV_FORM_INTEGER, "{$add: [{$multiply: [{$year: %1}, 100]}, {$week: %1}]}",
            TV_TERMS(tv_apply(t, TV_FORM_MOMENT, "{$dateTrunc: {date: %1, unit: 'week'}}",
                              TV_TERMS(tv_to_moment(t, args[0])))));
    if (is_called(call, "to_days", 1, 1))
        return tv_apply(t, TV_FORM_INTEGER,
                        "{$add: [{$toLong: {$divide: [{$toLong: %1}, 86400000]}}, 719528]}",
                        TV_TERMS(tv_moment_day(t, args[0])));
    return tv_refuse_call(t, call);
}

TvTerm tv_named_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    if (t->postgres && is_called(call, "timezone", 2, 2))
        return at_time_zone(t, args[1], zone_of(t, args[0]));
    if (tv_expr_is_named(call, "= ANY") && call->args[1]->kind == TV_EXPR_PARAMETER)
        return tv_to_text(t, args[1]);
    return t->mysql ? mysql_call(t, call, args) : tv_refuse_call(t, call);
}
