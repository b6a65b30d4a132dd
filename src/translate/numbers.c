/* Arithmetic and the functions of numbers. */
#include "translate/term.h"

static TvTerm integer(TvTranslator *t, int64_t value)
{
    return tv_term_constant(t, tv_integer(value));
}

/* $round takes a half to the even side, so half a unit is added and the rest cut off. */
TvTerm tv_round(TvTranslator *t, TvTerm number, int places)
{
    if (tv_is_unsure(number) && places < number.scale) {
        TvTerm stored = tv_round(t, tv_as_stored(number), places);
        number.places_lost = false;
        return tv_term_as(stored, tv_either_way(t, stored.mql, tv_round(t, number, places).mql));
    }
    number.places_lost &= places != number.scale;
    number = tv_to_decimal(t, tv_unrounded(t, number));
    TvTerm half = tv_term_new(TV_FORM_DECIMAL,
                              tv_format(t, "{\"$numberDecimal\": \"5E%d\"}", -places - 1), false);
    TvTerm rounded = tv_apply(t, TV_FORM_DECIMAL,
                              "{$add: [{$trunc: [{$add: [%1, {$multiply: [{$cmp: [%1, 0]}, %2]}]},"
                              " %3]}, 0]}",
                              TV_TERMS(number, half, integer(t, places)));
    rounded.scale = MAX(places, 0);
    rounded.inexact = false;
    return rounded;
}

/* Makes both numbers, and returns the form of their sum. */
static TvForm pair_up(TvTranslator *t, TvTerm *left, TvTerm *right)
{
    bool real = left->form == TV_FORM_REAL || right->form == TV_FORM_REAL;
    for (TvTerm *term = left; term != NULL; term = term == left ? right : NULL)
        *term =
            real && term->form == TV_FORM_DECIMAL ? tv_to_real(t, *term) : tv_to_number(t, *term);
    if (left->form != TV_FORM_REAL && right->form != TV_FORM_REAL)
        return MAX(left->form, right->form);
    for (TvTerm *term = left; term != NULL; term = term == left ? right : NULL)
        *term = term->form == TV_FORM_DECIMAL ? tv_to_real(t, *term) : *term;
    return TV_FORM_REAL;
}

static TvTerm add_or_multiply(TvTranslator *t, TvFunction function, TvTerm left, TvTerm right)
{
    TvForm form = pair_up(t, &left, &right);
    TvTerm result = tv_apply(t, form,
                             function == TV_FN_ADD        ? "{$add: [%1, %2]}"
                             : function == TV_FN_SUBTRACT ? "{$subtract: [%1, %2]}"
                                                          : "{$multiply: [%1, %2]}",
                             TV_TERMS(tv_unrounded(t, left), tv_unrounded(t, right)));
    if (form == TV_FORM_DECIMAL && left.scale >= 0 && right.scale >= 0)
        result.scale =
            function == TV_FN_MULTIPLY ? left.scale + right.scale : MAX(left.scale, right.scale);
    bool hides_places = form == TV_FORM_DECIMAL && (left.unrounded || right.unrounded);
    return hides_places ? tv_show_places(t, result, result.scale) : result;
}

/* Dividing by zero is an error in PostgreSQL, as in MongoDB, and NULL elsewhere. */
static TvTerm divisor(TvTranslator *t, TvTerm term)
{
    const TvValue *value = term.constant;
    if (t->postgres ||
        (value != NULL && (value->kind == TV_DECIMAL ? strpbrk(value->bytes, "123456789") != NULL
                           : value->kind == TV_FLOAT ? value->real != 0
                                                     : value->integer != 0)))
        return tv_unrounded(t, term);
    term = tv_term_as(term,
                      tv_mql(t, "{$cond: [{$eq: [%1, 0]}, null, %1]}", tv_unrounded(t, term).mql));
    term.nullable = true;
    return term;
}

static TvTerm divide(TvTranslator *t, TvFunction function, TvTerm left, TvTerm right)
{
    TvForm form = pair_up(t, &left, &right);
    TvTerm pair[] = {tv_unrounded(t, left), divisor(t, right)};
    if (function == TV_FN_INTEGER_DIVIDE || (form == TV_FORM_INTEGER && !t->mysql))
        return tv_apply(t, TV_FORM_INTEGER, "{$toLong: {$divide: [{$toDecimal: %1}, %2]}}", pair,
                        2);
    if (form == TV_FORM_NUMBER)
        return tv_apply(
            t, form,
            "{$cond: [{$in: ['double', [{$type: %1}, {$type: %2}]]}, {$divide: [%1, %2]},"
            " {$convert: {input: {$divide: [{$toDecimal: %1}, %2]}, to: 'long',"
            " onError: null}}]}",
            pair, 2);
    if (form == TV_FORM_REAL)
        return tv_apply(t, form, "{$divide: [%1, %2]}", pair, 2);
    pair[0] = tv_to_decimal(t, pair[0]);
    TvTerm quotient = tv_apply(t, TV_FORM_DECIMAL, "{$divide: [%1, %2]}", pair, 2);
    return t->mysql ? tv_mysql_quotient(t, quotient, left, right) : tv_show_places(t, quotient, -1);
}

static TvTerm modulo(TvTranslator *t, const TvExpr *call, TvTerm left, TvTerm right)
{
    TvForm form = pair_up(t, &left, &right);
    if (t->sqlite && call->name != NULL)
        return tv_apply(t, TV_FORM_REAL, "{$mod: [%1, %2]}",
                        TV_TERMS(tv_to_real(t, left), divisor(t, right)));
    if (!t->sqlite || form == TV_FORM_INTEGER) {
        TvTerm rest = tv_apply(t, form, "{$mod: [%1, %2]}",
                               TV_TERMS(tv_unrounded(t, left), divisor(t, right)));
        return left.unrounded || right.unrounded
                   ? tv_show_places(t, rest, right.scale < 0 ? -1 : MAX(left.scale, right.scale))
                   : rest;
    }
    /* SQLite's operator works on the whole parts, and gives a real if it was given one. */
    TvTerm whole = divisor(t, tv_apply(t, right.form, "{$trunc: %1}", &right, 1));
    return tv_apply(t, form, "{$mod: [{$trunc: %1}, %2]}", TV_TERMS(left, whole));
}

static TvTerm round_or_cut(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    int64_t places = 0;
    if (call->arg_count > 1 && (!tv_term_integer(args[1], &places) || places <= -TV_MOST_PLACES ||
                                places > TV_MOST_PLACES))
        return tv_term_refuse(t, "%s() needs a small constant number of places",
                              tv_function_name(call->function));
    if (t->sqlite && call->function == TV_FN_ROUND)
        return tv_to_real(t, tv_round(t, args[0], (int)MAX(places, 0)));
    TvTerm number = tv_to_number(t, args[0]);
    places = tv_places_to_round(t, number, places);
    if (number.form == TV_FORM_INTEGER && places >= 0 && (!t->postgres || call->arg_count == 1))
        return t->postgres ? tv_to_real(t, number) : number;
    if (call->function == TV_FN_ROUND && number.form != TV_FORM_REAL)
        return tv_round(t, number, (int)places);
    TvTerm pair[] = {tv_unrounded(t, number), integer(t, places)};
    if (call->function == TV_FN_TRUNC) {
        TvTerm cut = tv_apply(t, number.form, "{$trunc: [%1, %2]}", pair, 2);
        cut.scale = (int)MAX(places, 0);
        return cut;
    }
    /* The servers scale a real, and take a half to the even side. */
    return tv_apply(t, TV_FORM_REAL,
                    "{$divide: [{$round: [{$multiply: [%1, {$pow: [10, %2]}]}, 0]},"
                    " {$pow: [10, %2]}]}",
                    pair, 2);
}

static TvTerm same_form(TvTranslator *t, const char *pattern, TvTerm term, bool whole)
{
    term = tv_to_number(t, term);
    TvTerm result = tv_apply(t, term.form, pattern, TV_TERMS(tv_unrounded(t, term)));
    result.scale = whole ? 0 : term.scale;
    return term.unrounded && !whole ? tv_show_places(t, result, term.scale) : result;
}

static TvTerm real_function(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    static const char *const patterns[] = {
        [TV_FN_POWER] = "{$pow: [%1, %2]}",
        [TV_FN_SQRT] = "{$sqrt: {$cond: [{$lt: [%1, 0]}, null, %1]}}",
        [TV_FN_EXP] = "{$exp: %1}",
        [TV_FN_LN] = "{$ln: {$cond: [{$gt: [%1, 0]}, %1, null]}}",
        [TV_FN_LOG10] = "{$log10: {$cond: [{$gt: [%1, 0]}, %1, null]}}",
        [TV_FN_LOG] = "{$log: [{$cond: [{$gt: [%2, 0]}, %2, null]}, %1]}",
        [TV_FN_SIN] = "{$sin: %1}",
        [TV_FN_COS] = "{$cos: %1}",
        [TV_FN_TAN] = "{$tan: %1}",
        [TV_FN_ASIN] = "{$asin: {$cond: [{$gt: [{$abs: %1}, 1]}, null, %1]}}",
        [TV_FN_ACOS] = "{$acos: {$cond: [{$gt: [{$abs: %1}, 1]}, null, %1]}}",
        [TV_FN_ATAN] = "{$atan: %1}",
        [TV_FN_ATAN2] = "{$atan2: [%1, %2]}",
        [TV_FN_RADIANS] = "{$degreesToRadians: %1}",
        [TV_FN_DEGREES] = "{$radiansToDegrees: %1}",
        [TV_FN_PI] = "3.141592653589793",
    };
    TvTerm reals[2];
    for (unsigned i = 0; i < call->arg_count; i++) {
        if (t->sqlite && (args[i].form == TV_FORM_TEXT || args[i].form == TV_FORM_ANY))
            return tv_term_refuse(t, "%s() of text cannot be translated exactly", call->name);
        reals[i] = tv_to_real(t, args[i]);
    }
    TvTerm result = tv_apply(t, TV_FORM_REAL, patterns[call->function], reals, call->arg_count);
    result.nullable = true;
    return result;
}

static TvTerm binary_operation(TvTranslator *t, const TvExpr *call, TvTerm left, TvTerm right)
{
    if (call->function == TV_FN_MODULO)
        return modulo(t, call, left, right);
    TvTerm result = call->function <= TV_FN_MULTIPLY
                        ? add_or_multiply(t, call->function, left, right)
                        : divide(t, call->function, left, right);
    result.single = t->postgres && left.single && right.single;
    return result;
}

TvTerm tv_number_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    switch (call->function) {
    case TV_FN_NEGATE:
        return same_form(t, "{$subtract: [0, %1]}", args[0], false);
    case TV_FN_ABS:
        if (t->sqlite && args[0].form >= TV_FORM_ANY)
            return tv_apply(t, TV_FORM_NUMBER, "{$abs: {$cond: [{$isNumber: %1}, %1, %2]}}",
                            TV_TERMS(args[0], tv_to_real(t, args[0])));
        return same_form(t, "{$abs: %1}", args[0], false);
    case TV_FN_FLOOR:
        return same_form(t, "{$floor: %1}", args[0], true);
    case TV_FN_CEIL:
        return same_form(t, "{$ceil: %1}", args[0], true);
    case TV_FN_SIGN:
        return tv_apply_guarded(t, TV_FORM_INTEGER, "{$cmp: [%1, 0]}",
                                TV_TERMS(tv_unrounded(t, tv_to_number(t, args[0]))));
    case TV_FN_ROUND:
    case TV_FN_TRUNC:
        return round_or_cut(t, call, args);
    case TV_FN_BIT_AND:
    case TV_FN_BIT_OR:
        if (args[0].form != TV_FORM_INTEGER || args[1].form != TV_FORM_INTEGER)
            return tv_refuse_call(t, call);
        return tv_apply(t, TV_FORM_INTEGER,
                        call->function == TV_FN_BIT_AND ? "{$bitAnd: [%1, %2]}"
                                                        : "{$bitOr: [%1, %2]}",
                        args, 2);
    case TV_FN_RANDOM:
        return tv_term_refuse(t, "%s() has no one right answer", call->name);
    default:
        return call->function <= TV_FN_MODULO ? binary_operation(t, call, args[0], args[1])
                                              : real_function(t, call, args);
    }
}
