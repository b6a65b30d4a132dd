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
        tv_list_add(t, &tests,
                    tv_comparison_test(t, tv_comparison(t, TV_FN_EQUAL, args[0], args[i]), true));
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

static TvTerm mysql_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    int64_t option = 0;
    bool has_option = call->arg_count < 2 || tv_term_integer(args[1], &option);
    if (is_called(call, "find_in_set", 2, 2))
        return find_in_set(t, args);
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
    return t->mysql ? mysql_call(t, call, args) : tv_refuse_call(t, call);
}
