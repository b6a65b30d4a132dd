/* The functions of text. */
#include "translate/assume.h"

static TvTerm text_constant(TvTranslator *t, const char *text)
{
    return tv_term_constant(t, tv_text(text));
}

/* A length or a position, kept within what MongoDB's text operators take. */
static TvTerm count_of(TvTranslator *t, TvTerm term)
{
    int64_t known = 0;
    if (tv_term_integer(term, &known))
        return tv_term_constant(t, tv_integer(CLAMP(known, -(1 << 29), 1 << 29)));
    term = tv_to_number(t, term);
    if (term.form == TV_FORM_INTEGER)
        return term;
    return tv_apply(t, TV_FORM_INTEGER, "{$toLong: %1}",
                    TV_TERMS(t->sqlite ? term : tv_round(t, term, 0)));
}

static TvTerm concatenate(TvTranslator *t, const TvTerm *args, unsigned count, bool skips_nulls)
{
    TvTerm result = tv_term_new(TV_FORM_TEXT, NULL, false);
    TvList pieces = {0};
    for (unsigned i = 0; i < count; i++) {
        bool padded = skips_nulls && args[i].form == TV_FORM_TEXT;
        TvTerm text = padded ? args[i] : tv_to_text(t, args[i]);
        if (skips_nulls && args[i].form == TV_FORM_BOOLEAN)
            text = tv_apply_guarded(t, TV_FORM_TEXT, "{$substrBytes: [%1, 0, 1]}", &text, 1);
        tv_term_widen(t, &result, text);
        tv_list_add(t, &pieces,
                    skips_nulls && text.nullable ? tv_mql(t, "{$ifNull: [%1, '']}", text.mql)
                                                 : text.mql);
    }
    result.mql = tv_mql(t, "{$concat: [@1]}", tv_list_join(t, pieces));
    result.nullable &= !skips_nulls;
    result.suffix = tv_term_text(t, args[count - 1]);
    return result;
}

static TvTerm concatenate_with(TvTranslator *t, const TvTerm *args, unsigned count)
{
    TvTerm list = tv_term_new(TV_FORM_TEXT, NULL, false);
    TvList pieces = {0};
    for (unsigned i = 1; i < count; i++) {
        TvTerm text = tv_to_text(t, args[i]);
        tv_term_widen(t, &list, text);
        tv_list_add(t, &pieces, text.mql);
    }
    list.mql = tv_mql(t, "[@1]", tv_list_join(t, pieces));
    list.nullable = false;
    return tv_apply_guarded(t, TV_FORM_TEXT,
                            "{$ifNull: [{$reduce: {input: %2, initialValue: null, in: {$ifNull:"
                            " [{$concat: ['$$value', %1, '$$this']}, '$$value', '$$this']}}}, '']}",
                            TV_TERMS(tv_to_text(t, args[0]), list));
}

static TvTerm substring(TvTranslator *t, TvTerm text, const TvTerm *args, unsigned count)
{
    TvTerm start = count_of(t, args[1]);
    TvTerm length = count > 2 ? count_of(t, args[2]) : tv_term_constant(t, tv_integer(1 << 30));
    int64_t first = 0;
    int64_t size = 0;

    if (tv_term_integer(start, &first) && first > 0 && tv_term_integer(length, &size) && size >= 0)
        return tv_apply_guarded(t, TV_FORM_TEXT, "{$substrCP: [%1, %2, %3]}",
                                TV_TERMS(text, tv_term_constant(t, tv_integer(first - 1)), length));
    /* `from` counts from 0, and may lie before the text. */
    const char *from = t->postgres ? "{$subtract: [%2, 1]}"
                                   : "{$add: [%2, {$cond: [{$lt: [%2, 0]}, {$strLenCP: %1}, -1]}]}";
    const char *ends = t->sqlite  ? "low: {$add: ['$$from', {$min: [%3, 0]}]},"
                                    " high: {$add: ['$$from', {$max: [%3, 0]}]}"
                       : t->mysql ? "low: '$$from', high: {$cond: [{$lt: ['$$from', 0]}, 0,"
                                    " {$add: ['$$from', %3]}]}"
                                  : "low: '$$from', high: {$add: ['$$from', %3]}";
    const char *pattern = tv_format(
        t,
        "{$let: {vars: {from: %s}, in: {$let: {vars: {%s}, in: {$substrCP: [%%1, {$max: ['$$low',"
        " 0]}, {$max: [{$subtract: ['$$high', {$max: ['$$low', 0]}]}, 0]}]}}}}}",
        from, ends);
    return tv_apply_guarded(t, TV_FORM_TEXT, pattern, TV_TERMS(text, start, length));
}

static TvTerm one_end(TvTranslator *t, TvTerm text, TvTerm length, bool left)
{
    TvTerm kept = tv_apply_guarded(
        t, TV_FORM_INTEGER,
        t->postgres ? "{$max: [0, {$cond: [{$lt: [%2, 0]}, {$add: [{$strLenCP: %1}, %2]}, %2]}]}"
                    : "{$max: [0, %2]}",
        TV_TERMS(text, length));
    int64_t known = 0;
    return tv_apply_guarded(
        t, TV_FORM_TEXT,
        left ? "{$substrCP: [%1, 0, %2]}"
             : "{$substrCP: [%1, {$max: [0, {$subtract: [{$strLenCP: %1}, %2]}]}, %2]}",
        TV_TERMS(text, tv_term_integer(length, &known) && known >= 0 ? length : kept));
}

static TvTerm trim(TvTranslator *t, const TvExpr *call, TvTerm text, const TvTerm *args)
{
    TvTerm characters = call->arg_count > 1 ? tv_to_text(t, args[1]) : text_constant(t, " ");
    const char *known = tv_term_text(t, characters);
    if (t->mysql && (known == NULL || g_utf8_strlen(known, -1) != 1))
        return tv_term_refuse(t, "MySQL's TRIM of several characters cannot be translated");
    const char *name = call->function == TV_FN_TRIM    ? "trim"
                       : call->function == TV_FN_LTRIM ? "ltrim"
                                                       : "rtrim";
    return tv_apply(t, TV_FORM_TEXT, tv_format(t, "{$%s: {input: %%1, chars: %%2}}", name),
                    TV_TERMS(text, characters));
}

static TvTerm position(TvTranslator *t, TvTerm text, TvTerm sought)
{
    const char *collation = t->sqlite ? NULL : tv_collation_of(t, text, sought);
    /* There MySQL compares as many bytes as are sought, whatever their characters. */
    if (collation != NULL && !tv_collation_is_simple(t, collation) &&
        (text.letters != NULL || sought.letters != NULL))
        return tv_term_refuse(t, "a search under collation %s cannot be translated", collation);
    TvTerm pair[] = {text, sought};
    tv_collation_fold_pair(t, pair, collation);
    return tv_apply_guarded(t, TV_FORM_INTEGER, "{$add: [{$indexOfCP: [%1, %2]}, 1]}", pair, 2);
}

static TvTerm replace(TvTranslator *t, TvTerm text, TvTerm old, TvTerm new)
{
    const char *known = tv_term_text(t, old);
    return tv_apply(t, TV_FORM_TEXT,
                    known != NULL && *known != '\0'
                        ? "{$replaceAll: {input: %1, find: %2, replacement: %3}}"
                        : "{$cond: [{$eq: [%2, '']}, %1,"
                          " {$replaceAll: {input: %1, find: %2, replacement: %3}}]}",
                    TV_TERMS(text, old, new));
}

static TvTerm repeat(TvTranslator *t, TvTerm text, TvTerm times)
{
    return tv_apply_guarded(t, TV_FORM_TEXT,
                            "{$reduce: {input: {$range: [0, %2]}, initialValue: '',"
                            " in: {$concat: ['$$value', %1]}}}",
                            TV_TERMS(text, times));
}

static TvTerm pad(TvTranslator *t, TvTerm text, TvTerm length, TvTerm filler, bool left)
{
    int64_t size = 0;
    const char *known = tv_term_text(t, filler);
    if (!tv_term_integer(length, &size) || size < 0 || known == NULL || *known == '\0')
        return tv_term_refuse(t, "padding needs a constant length and filler");
    TvTerm fill = tv_apply_guarded(
        t, TV_FORM_TEXT, "{$substrCP: [%3, 0, {$max: [0, {$subtract: [%2, {$strLenCP: %1}]}]}]}",
        TV_TERMS(text, length, repeat(t, filler, length)));
    TvTerm whole = concatenate(t, left ? (TvTerm[]){fill, text} : (TvTerm[]){text, fill}, 2, false);
    return one_end(t, whole, length, true);
}

static TvTerm split(TvTranslator *t, TvFunction function, TvTerm text, const TvTerm *args)
{
    const char *separator = tv_term_text(t, args[1]);
    int64_t part = 0;
    if (separator == NULL || *separator == '\0' || !tv_term_integer(args[2], &part) || part == 0 ||
        ABS(part) > INT32_MAX || (part < 0 && g_utf8_strlen(separator, -1) > 1))
        return tv_term_refuse(t, "%s() needs a constant separator and count",
                              tv_function_name(function));
    if (function == TV_FN_SPLIT_PART)
        return tv_apply_guarded(
            t, TV_FORM_TEXT, "{$ifNull: [{$arrayElemAt: [{$split: [%1, %2]}, %3]}, '']}",
            TV_TERMS(text, args[1], tv_term_constant(t, tv_integer(part - (part > 0)))));
    return tv_apply(t, TV_FORM_TEXT,
                    "{$reduce: {input: {$slice: [{$split: [%1, %2]}, %3]}, initialValue: null,"
                    " in: {$ifNull: [{$concat: ['$$value', %2, '$$this']}, '$$this']}}}",
                    TV_TERMS(text, args[1], args[2]));
}

static TvTerm capitalize(TvTranslator *t, TvTerm text)
{
    TvTerm piece = tv_term_at(t, text, "$this");
    piece.nullable = false;
    TvTerm lower = tv_change_case(t, text, false);
    piece.letters = lower.letters;
    TvTerm first =
        tv_change_case(t, one_end(t, piece, tv_term_constant(t, tv_integer(1)), true), true);
    return tv_apply_guarded(
        t, TV_FORM_TEXT,
        "{$reduce: {input: {$map: {input: {$regexFindAll: {input: %1, regex:"
        " '[\\\\p{L}\\\\d]+|.', options: 's'}}, in: '$$this.match'}}, initialValue: '', in:"
        " {$concat: ['$$value', @2, {$substrCP: ['$$this', 1, {$strLenCP: '$$this'}]}]}}}",
        TV_TERMS(lower, first));
}

/* One conversion of SQLite's printf: %s, %d, %5d, %05d or %.2f. */
static TvTerm print_value(TvTranslator *t, const char *flags, char conversion, TvTerm value)
{
    int64_t number = 0;
    bool counted = g_ascii_string_to_signed(flags + (*flags == '.'), 10, 0, 15, &number, NULL);
    if (conversion == 's' && *flags == '\0')
        return concatenate(t, TV_TERMS(tv_to_text(t, value)), true);
    TvTerm zero = tv_to_number(t, value);
    zero = tv_term_as(zero, tv_mql(t, "{$ifNull: [%1, 0]}", zero.mql));
    zero.nullable = false;
    if (conversion == 'f' && *flags == '.' && counted && number <= 6) {
        TvTerm rounded = tv_round(t, tv_apply(t, zero.form, "{$abs: %1}", &zero, 1), (int)number);
        return tv_apply(t, TV_FORM_TEXT,
                        "{$concat: [{$cond: [{$lt: [%1, 0]}, '-', '']}, {$toString: %2}]}",
                        TV_TERMS(zero, rounded));
    }
    if (conversion != 'd' || *flags == '.' || (*flags != '\0' && !counted))
        return tv_term_refuse(t, "%%%s%c in printf() cannot be translated", flags, conversion);
    TvTerm digits = tv_apply(t, TV_FORM_TEXT, "{$toString: {$toLong: %1}}", &zero, 1);
    TvTerm fill = tv_apply(
        t, TV_FORM_TEXT, "{$substrCP: [%2, {$strLenCP: %1}, 15]}",
        TV_TERMS(digits,
                 text_constant(t, tv_format(t, *flags == '0' ? "%.*d" : "%*.d", (int)number, 0))));
    return tv_apply(t, TV_FORM_TEXT,
                    *flags == '0' ? "{$concat: [{$cond: [{$lt: [%1, '0']}, '-', '']}, %2,"
                                    " {$ltrim: {input: %1, chars: '-'}}]}"
                                  : "{$concat: [%2, %1]}",
                    TV_TERMS(digits, fill));
}

static TvTerm print(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    const char *at = tv_term_text(t, args[0]);
    if (at == NULL || !t->sqlite)
        return tv_refuse_call(t, call);
    TvTerm result = text_constant(t, "");
    for (unsigned next = 1; *at != '\0';) {
        size_t length = *at == '%' ? strspn(at + 1, "0123456789.-+, #!") + 1 : strcspn(at, "%");
        TvTerm piece = text_constant(t, tv_keep(t, at, length));
        if (*at == '%' && at[1] != '%')
            piece = print_value(t, tv_keep(t, at + 1, length - 1), at[length],
                                next < call->arg_count ? args[next++] : tv_term_null());
        at += length + (*at == '%' && at[length] != '\0');
        result = concatenate(t, TV_TERMS(result, piece), false);
    }
    return result;
}

static TvTerm type_name(TvTranslator *t, const TvExpr *call, TvTerm value)
{
    if (!t->sqlite)
        return tv_refuse_call(t, call);
    return tv_term_new(TV_FORM_TEXT,
                       tv_mql(t,
                              "{$arrayElemAt: [['integer', 'integer', 'real', 'text', 'null'],"
                              " {$indexOfArray: [['int', 'long', 'double', 'string'],"
                              " {$type: %1}]}]}",
                              tv_to_stored(t, value).mql),
                       false);
}

static TvTerm call_on_text(TvTranslator *t, const TvExpr *call, TvTerm text, const TvTerm *args)
{
    TvFunction function = call->function;
    switch (function) {
    case TV_FN_LENGTH:
        return tv_apply_guarded(t, TV_FORM_INTEGER, "{$strLenCP: %1}", &text, 1);
    case TV_FN_OCTET_LENGTH:
        tv_check_bytes(t, text);
        return tv_apply(t, TV_FORM_INTEGER, "{$binarySize: %1}", &text, 1);
    case TV_FN_LOWER:
    case TV_FN_UPPER:
        return tv_change_case(t, text, function == TV_FN_UPPER);
    case TV_FN_INITCAP:
        return capitalize(t, text);
    case TV_FN_TRIM:
    case TV_FN_LTRIM:
    case TV_FN_RTRIM:
        return trim(t, call, text, args);
    case TV_FN_REGEXP_REPLACE:
    case TV_FN_REGEXP_SUBSTR:
        return tv_pattern_rewrite(t, call, text, args);
    case TV_FN_TRANSLATE:
        return tv_apply_guarded(
            t, TV_FORM_TEXT,
            "{$reduce: {input: {$range: [0, {$strLenCP: %1}]}, initialValue: '', in: {$let: {vars:"
            " {at: {$indexOfCP: [%2, {$substrCP: [%1, '$$this', 1]}]}}, in: {$concat: ['$$value',"
            " {$cond: [{$lt: ['$$at', 0]}, {$substrCP: [%1, '$$this', 1]}, {$substrCP: [%3, "
            "'$$at', 1]}]}]}}}}}",
            TV_TERMS(text, tv_to_text(t, args[1]), tv_to_text(t, args[2])));
    case TV_FN_SUBSTRING:
        if (t->postgres && args[1].form == TV_FORM_TEXT)
            return call->arg_count == 2 ? tv_pattern_rewrite(t, call, text, args)
                                        : tv_refuse_call(t, call);
        return substring(t, text, args, call->arg_count);
    case TV_FN_LEFT:
    case TV_FN_RIGHT:
        return one_end(t, text, count_of(t, args[1]), function == TV_FN_LEFT);
    case TV_FN_POSITION:
        return position(t, text, tv_to_text(t, args[1]));
    case TV_FN_STARTS_WITH:
        return tv_apply_guarded(t, TV_FORM_BOOLEAN, "{$eq: [{$indexOfCP: [%1, %2]}, 0]}",
                                TV_TERMS(text, tv_to_text(t, args[1])));
    case TV_FN_REPLACE:
        return replace(t, text, tv_to_text(t, args[1]), tv_to_text(t, args[2]));
    case TV_FN_REVERSE:
        return tv_apply_guarded(
            t, TV_FORM_TEXT,
            "{$reduce: {input: {$range: [0, {$strLenCP: %1}]}, initialValue: '',"
            " in: {$concat: [{$substrCP: [%1, '$$this', 1]}, '$$value']}}}",
            &text, 1);
    case TV_FN_REPEAT:
        return repeat(t, text, count_of(t, args[1]));
    case TV_FN_LPAD:
    case TV_FN_RPAD:
        return pad(t, text, args[1],
                   call->arg_count > 2 ? tv_to_text(t, args[2]) : text_constant(t, " "),
                   function == TV_FN_LPAD);
    case TV_FN_SPLIT_PART:
    case TV_FN_SUBSTRING_INDEX:
        return split(t, function, text, args);
    default:
        return tv_refuse_call(t, call);
    }
}

TvTerm tv_text_call(TvTranslator *t, const TvExpr *call, const TvTerm *args)
{
    TvFunction function = call->function;
    if (function == TV_FN_CONCAT || function == TV_FN_CONCAT_PRESENT)
        return concatenate(t, args, call->arg_count, function == TV_FN_CONCAT_PRESENT);
    if (function == TV_FN_CONCAT_WS)
        return concatenate_with(t, args, call->arg_count);
    if (function == TV_FN_PRINTF)
        return print(t, call, args);
    if (function == TV_FN_TYPEOF)
        return type_name(t, call, args[0]);
    if (args[0].form == TV_FORM_BYTES &&
        (function == TV_FN_LENGTH || function == TV_FN_OCTET_LENGTH))
        return tv_apply(t, TV_FORM_INTEGER, "{$binarySize: %1}", args, 1);
    return call_on_text(t, call, tv_to_text(t, args[0]), args);
}
