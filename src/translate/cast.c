/* CAST. */
#include "translate/assume.h"

static TvTerm cast_to_integer(TvTranslator *t, TvTerm value)
{
    if (value.form == TV_FORM_TEXT || value.form == TV_FORM_ANY)
        value =
            tv_apply(t, value.form,
                     "{$cond: [{$eq: [{$type: %1}, 'string']}, {$let: {vars: {found: {$regexFind:"
                     " {input: {$toString: %1}, regex: '^\\\\s*[-+]?\\\\d*'}}},"
                     " in: '$$found.match'}}, %1]}",
                     &value, 1);
    TvTerm number = tv_to_number(t, value);
    if (number.form == TV_FORM_DECIMAL)
        number = tv_round(t, number, 0);
    if (number.form == TV_FORM_INTEGER)
        return number;
    return tv_apply(t, TV_FORM_INTEGER, t->sqlite ? "{$toLong: %1}" : "{$toLong: {$round: %1}}",
                    &number, 1);
}

static TvTerm cast_to_decimal(TvTranslator *t, TvTerm value, TvType type)
{
    if (!t->sqlite)
        return type.precision > 0 ? tv_round(t, value, type.scale) : tv_to_decimal(t, value);
    TvTerm number = tv_to_number(t, value);
    if (value.form != TV_FORM_TEXT && value.form != TV_FORM_ANY)
        return number;
    return tv_apply(t, TV_FORM_NUMBER,
                    "{$cond: [{$and: [{$not: {$isNumber: %2}}, {$eq: [%1, {$trunc: %1}]}]},"
                    " {$convert: {input: %1, to: 'long', onError: %1}}, %1]}",
                    TV_TERMS(number, value));
}

static TvTerm cast_to_text(TvTranslator *t, TvTerm value, TvType type)
{
    TvTerm text = tv_to_text(t, value);
    text.labels = text.obstacle = NULL;
    if (type.precision == 0)
        return text;
    return tv_apply_guarded(t, TV_FORM_TEXT, "{$substrCP: [%1, 0, %2]}",
                            TV_TERMS(text, tv_term_constant(t, tv_integer(type.precision))));
}

static TvTerm cast_to_bytes(TvTranslator *t, TvTerm value)
{
    TvTerm text = cast_to_text(t, value, (TvType){TV_TEXT});
    tv_check_bytes(t, text);
    text.collation = "binary";
    text.collation_stated = text.bytewise = true;
    text.folded = false;
    return text;
}

static TvTerm convert(TvTranslator *t, const TvExpr *call, TvTerm value)
{
    bool pads = t->postgres && g_regex_match_simple("^(bp)?char(acter)?\\b(?! varying)", call->name,
                                                    G_REGEX_CASELESS, 0);
    TvKind kind = pads ? TV_NULL : call->type.kind;
    if (kind == TV_INTEGER && g_ascii_strncasecmp(call->name, "unsigned", 8) == 0 && t->mysql)
        return tv_apply(
            t, TV_FORM_INTEGER, "{$cond: [{$lt: [{$ifNull: [%1, 0]}, 0]}, %2, %1]}",
            TV_TERMS(cast_to_integer(t, value),
                     tv_term_new(TV_FORM_INTEGER,
                                 tv_mql_trap(t, "a negative number is cast to unsigned"), false)));
    if (kind == TV_INTEGER)
        return cast_to_integer(t, value);
    if (kind == TV_FLOAT) {
        TvTerm real = tv_to_real(t, value);
        real.single = !t->sqlite && g_regex_match_simple(t->mysql ? "^float$" : "^(real|float4)$",
                                                         call->name, G_REGEX_CASELESS, 0);
        return real.single ? tv_term_as(real, tv_to_single(t, real).mql) : real;
    }
    if (kind == TV_DECIMAL)
        return cast_to_decimal(t, value, call->type);
    if (kind == TV_TEXT)
        return cast_to_text(t, value, call->type);
    if (kind == TV_BINARY && t->mysql && strchr(call->name, '(') == NULL)
        return cast_to_bytes(t, value);
    if (kind == TV_DATE)
        return tv_moment_day(t, value);
    if (kind == TV_BOOLEAN && value.form <= TV_FORM_INTEGER)
        return tv_apply(t, TV_FORM_BOOLEAN, "{$toBool: %1}", &value, 1);
    if (!tv_kind_is_moment(kind) ||
        (strchr(call->name, '(') != NULL && !tv_assume_seconds(t, value)))
        return tv_term_refuse(t, "a cast to %s cannot be translated exactly", call->name);
    TvTerm moment = value.form == TV_FORM_MICROS ? value : tv_to_moment(t, value);
    moment.form = moment.form == TV_FORM_DATE ? TV_FORM_MOMENT : moment.form;
    moment.zoned = kind == TV_TIMESTAMPTZ;
    return moment;
}

TvTerm tv_cast(TvTranslator *t, const TvExpr *call, TvTerm value)
{
    TvTerm result = convert(t, call, value);
    result.wide = !call->type.narrow;
    result.affinity = call->type.kind == TV_TEXT ? TV_LEANS_TO_TEXT : TV_LEANS_TO_NUMBER;
    return result;
}
