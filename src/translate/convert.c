/* From one form to another, as each dialect converts. */
#include "translate/assume.h"

#include "model/value_text.h"

static TvTerm refuse_form(TvTranslator *t, TvTerm term, const char *wanted)
{
    static const char *const names[] = {
        "NULL", "a boolean", "an integer",  "a decimal",   "a real",      "a number",   "a value",
        "text", "a date",    "a timestamp", "a timestamp", "an interval", "binary data"};
    if (term.form == TV_FORM_OPAQUE)
        return tv_term_refuse(t, "%s", term.obstacle);
    return tv_term_refuse(t, "using %s as %s cannot be translated exactly", names[term.form],
                          wanted);
}

static TvTerm convert(TvTranslator *t, TvTerm term, TvForm form, const char *pattern)
{
    return tv_apply(t, form, pattern, &term, 1);
}

static bool convert_constant(TvTranslator *t, TvTerm *term, TvKind kind)
{
    TvValue value;
    if (term->constant == NULL || !tv_value_convert(term->constant, kind, &t->arena, &value))
        return false;
    *term = tv_term_constant(t, value);
    return true;
}

/* The number that a text starts with, or 0. */
static TvTerm read_number(TvTranslator *t, TvTerm text)
{
    TvTerm found = convert(
        t, text, TV_FORM_TEXT,
        "{$let: {vars: {found: {$regexFind: {input: %1, regex: "
        "'^\\\\s*\\\\+?(-?(?:\\\\d+\\\\.?\\\\d*|\\\\.\\\\d+)(?:[eE][-+]?\\\\d+)?)'}}}, in: "
        "{$cond: [{$lte: [%1, null]}, null, {$ifNull: [{$first: '$$found.captures'}, '0']}]}}}");
    if (t->mysql)
        return convert(t, found, TV_FORM_REAL, "{$toDouble: %1}");
    return convert(t, found, TV_FORM_NUMBER,
                   "{$convert: {input: %1, to: 'long', onError: {$toDouble: %1}}}");
}

/* `term` where it is text, or where it is not; otherwise NULL. */
static TvTerm part_of(TvTranslator *t, TvTerm term, bool text)
{
    term.nullable = true;
    return convert(t, term, text ? TV_FORM_TEXT : TV_FORM_NUMBER,
                   text ? "{$cond: [{$isNumber: %1}, null, %1]}"
                        : "{$cond: [{$isNumber: %1}, %1, null]}");
}

static TvTerm either(TvTranslator *t, TvTerm any, TvForm form, TvTerm one, TvTerm other)
{
    TvTerm result = tv_term_new(form, tv_mql(t, "{$ifNull: [%1, %2]}", one.mql, other.mql), false);
    tv_term_widen(t, &result, any);
    result.missing = other.missing;
    return result;
}

TvTerm tv_to_single(TvTranslator *t, TvTerm term)
{
    TvTerm step = convert(t, term, TV_FORM_REAL,
                          "{$pow: [2, {$subtract: [{$floor: {$log: [{$max: [{$abs: %1}, 1.2e-38]},"
                          " 2]}}, 23]}]}");
    return tv_apply(t, TV_FORM_REAL, "{$multiply: [{$round: [{$divide: [%1, %2]}, 0]}, %2]}",
                    TV_TERMS(term, step));
}

static TvTerm sqlite_decimal(TvTranslator *t, TvTerm term)
{
    if (term.computes_as != TV_FORM_NUMBER)
        return tv_to_real(t, term);
    return convert(t, term, TV_FORM_NUMBER,
                   "{$convert: {input: %1, to: {$cond: [{$and: [{$eq: [%1, {$trunc: %1}]},"
                   " {$lt: [{$abs: %1}, 9.2e18]}]}, 'long', 'double']}}}");
}

TvTerm tv_to_number(TvTranslator *t, TvTerm term)
{
    if (term.form == TV_FORM_DECIMAL && t->sqlite)
        return sqlite_decimal(t, term);
    if (term.single)
        return tv_to_single(t, term);
    if (term.form == TV_FORM_NULL || tv_form_is_number(term.form))
        return term;
    if (term.form == TV_FORM_BOOLEAN)
        return term.constant ? tv_term_constant(t, tv_integer(term.constant->integer))
                             : convert(t, term, TV_FORM_INTEGER, "{$toInt: %1}");
    if (term.form == TV_FORM_ANY)
        return either(t, term, TV_FORM_NUMBER, part_of(t, term, false),
                      read_number(t, part_of(t, term, true)));
    if (term.spelling != NULL)
        return convert(t, tv_to_moment(t, term), TV_FORM_INTEGER, "{$year: %1}");
    if (term.form != TV_FORM_TEXT || term.labels != NULL)
        return refuse_form(t, term, "a number");
    return t->postgres ? convert(t, term, TV_FORM_DECIMAL, "{$toDecimal: {$trim: {input: %1}}}")
                       : read_number(t, term);
}

TvTerm tv_to_real(TvTranslator *t, TvTerm term)
{
    if (term.form != TV_FORM_DECIMAL)
        term = tv_to_number(t, term);
    double real = 0;
    if (term.constant != NULL && term.form == TV_FORM_DECIMAL &&
        tv_read_float(term.constant->bytes, term.constant->length, &real))
        return tv_term_constant(t, tv_float(real));
    if (term.form == TV_FORM_REAL || convert_constant(t, &term, TV_FLOAT))
        return term;
    return convert(t, tv_unrounded(t, term), TV_FORM_REAL, "{$toDouble: %1}");
}

TvTerm tv_to_decimal(TvTranslator *t, TvTerm term)
{
    if (term.form != TV_FORM_DECIMAL && !term.single)
        term = tv_to_number(t, term);
    if (term.form == TV_FORM_DECIMAL || convert_constant(t, &term, TV_DECIMAL))
        return term;
    TvTerm decimal = convert(t, term, TV_FORM_DECIMAL, "{$toDecimal: %1}");
    decimal.scale = term.form == TV_FORM_INTEGER ? 0 : -1;
    decimal.inexact |= term.form != TV_FORM_INTEGER;
    return decimal;
}

/* Fifteen digits, and always a point. */
static TvTerm sqlite_real_text(TvTranslator *t, TvTerm real)
{
    TvTerm digits = convert(t, real, TV_FORM_TEXT, "{$toString: {$toDecimal: %1}}");
    digits = convert(t, digits, TV_FORM_TEXT,
                     "{$cond: [{$gte: [{$indexOfBytes: [%1, '.']}, 0]},"
                     " {$rtrim: {input: %1, chars: '0'}}, {$concat: [%1, '.']}]}");
    TvTerm trap = tv_term_new(TV_FORM_TEXT, tv_mql_trap(t, "a real needs an exponent"), false);
    return tv_apply(
        t, TV_FORM_TEXT,
        "{$cond: [{$regexMatch: {input: %1, regex: 'E|I|^-?0\\\\.0000|\\\\d{16}\\\\.'}},"
        " %2, {$concat: [%1, {$cond: [{$regexMatch: {input: %1, regex: '\\\\.$'}},"
        " '0', '']}]}]}",
        TV_TERMS(digits, trap));
}

static TvTerm number_text(TvTranslator *t, TvTerm number)
{
    if (t->sqlite)
        number = tv_to_number(t, number);
    if (number.form == TV_FORM_INTEGER && convert_constant(t, &number, TV_TEXT))
        return number;
    if (number.form == TV_FORM_INTEGER)
        return convert(t, number, TV_FORM_TEXT, "{$toString: %1}");
    if (number.form == TV_FORM_DECIMAL && !number.inexact && number.scale >= 0 && number.scale <= 6)
        return convert(t, tv_round(t, number, number.scale), TV_FORM_TEXT, "{$toString: %1}");
    if (!t->sqlite)
        return refuse_form(t, number, "text, unless it is rounded to fixed places,");
    if (number.form == TV_FORM_REAL)
        return sqlite_real_text(t, number);
    const char *variable = tv_fresh_variable(t);
    TvTerm real = sqlite_real_text(t, tv_term_at(t, number, variable));
    return tv_term_as(real, tv_mql(t,
                                   "{$let: {vars: {@1}, in: {$cond: [{$eq: [{$type: @2},"
                                   " 'double']}, @3, {$toString: @2}]}}}",
                                   tv_mql_member(t, variable + 1, number.mql),
                                   tv_mql_path(t, variable), real.mql));
}

static TvTerm spell(TvTranslator *t, TvTerm moment, const TvSpelling *spelling)
{
    const unsigned *lengths = spelling->lengths;
    if (lengths[0] == 0)
        return tv_term_refuse(t,
                              "SQLite compares dates as text, and column \"%s\" spells them in "
                              "several ways, which its documents do not keep",
                              moment.table ? moment.table->columns[moment.column].name : "");
    TvTerm micros = tv_to_micros(t, moment);
    const char *format = tv_format(t, "%%Y-%%m-%%d%c%%H:%%M:%%S.%%L", spelling->separator);
    TvTerm text = tv_apply(t, TV_FORM_TEXT, "{$dateToString: {date: %1, format: %2}}",
                           TV_TERMS(tv_to_moment(t, moment), tv_term_constant(t, tv_text(format))));
    if (lengths[2] > strlen("2024-01-31 13:05:00.000"))
        text = tv_apply(t, TV_FORM_TEXT,
                        "{$concat: [%1, {$substrBytes: [{$toString: {$add: [{$mod: [%2, 1000]},"
                        " 2000]}}, 1, 3]}]}",
                        TV_TERMS(text, micros));
    const char *length = tv_mql_integer(t, lengths[0]);
    if (lengths[0] != lengths[2])
        length = tv_mql(t,
                        "{$cond: [{$mod: [%1, 1000000]}, %4,"
                        " {$cond: [{$mod: [%1, {$multiply: [86400, 1000000]}]}, %3, %2]}]}",
                        micros.mql, length, tv_mql_integer(t, lengths[1]),
                        tv_mql_integer(t, lengths[2]));
    return tv_apply_guarded(t, TV_FORM_TEXT,
                            spelling->zulu ? "{$concat: [{$substrBytes: [%1, 0, %2]}, 'Z']}"
                                           : "{$substrBytes: [%1, 0, %2]}",
                            TV_TERMS(text, tv_term_new(TV_FORM_INTEGER, length, false)));
}

static TvTerm moment_text(TvTranslator *t, TvTerm moment)
{
    if (moment.spelling != NULL)
        return spell(t, moment, moment.spelling);
    if (moment.form == TV_FORM_DATE)
        return tv_moment_format(t, TV_FN_STRFTIME, moment, "%Y-%m-%d");
    bool plain = !t->mysql || moment.table == NULL ||
                 strchr(moment.table->columns[moment.column].declared_type ?: "", '(') == NULL;
    if (!plain || !tv_assume_seconds(t, moment))
        return refuse_form(t, moment, "text, but through a format,");
    return tv_moment_format(t, TV_FN_STRFTIME, moment,
                            moment.zoned && t->postgres ? "%Y-%m-%d %H:%M:%S+00"
                                                        : "%Y-%m-%d %H:%M:%S");
}

TvTerm tv_to_text(TvTranslator *t, TvTerm term)
{
    if (term.bytewise)
        return tv_term_refuse(t, "text that is made BINARY can only be compared");
    if (term.form == TV_FORM_TEXT && g_strcmp0(term.collation, "bpchar") == 0)
        return convert(t, term, TV_FORM_TEXT, "{$rtrim: {input: %1, chars: ' '}}");
    if (term.form == TV_FORM_NULL || term.form == TV_FORM_TEXT)
        return term;
    if (term.form == TV_FORM_BOOLEAN && t->postgres)
        return convert(t, term, TV_FORM_TEXT, "{$toString: %1}");
    if (term.form == TV_FORM_BOOLEAN)
        return number_text(t, tv_to_number(t, term));
    if (term.form == TV_FORM_ANY)
        return either(t, term, TV_FORM_TEXT, part_of(t, term, true),
                      number_text(t, part_of(t, term, false)));
    if (tv_form_is_number(term.form))
        return number_text(t, term);
    return tv_form_is_moment(term.form) ? moment_text(t, term) : refuse_form(t, term, "text");
}

/* ISO 8601 text. Any other stops the pipeline if the source might read a moment in it. */
static TvTerm read_moment(TvTranslator *t, TvTerm text)
{
    TvTerm trap = tv_term_new(TV_FORM_TEXT, tv_mql_trap(t, "a date is not ISO 8601 text"), false);
    TvTerm doubtful = tv_term_constant(
        t, tv_text(t->sqlite ? "^\\s*[-+]?[\\d.]+(e.*)?\\s*$|^\\d\\d:|^-?\\d{4}-\\d\\d-\\d\\d|^now$"
                             : "\\d"));
    TvTerm moment = tv_apply(
        t, TV_FORM_MOMENT,
        "{$dateFromString: {dateString: {$cond: [{$regexMatch: {input: %1, regex: '^\\\\d{4}-"
        "(0[1-9]|1[012])-(0[1-9]|[12]\\\\d|3[01])([ T]([01]\\\\d|2[0-3]):[0-5]\\\\d(:[0-5]\\\\d"
        "(\\\\.\\\\d{1,3}0*)?)?(Z|[-+]\\\\d\\\\d:\\\\d\\\\d)?)?$'}}, %1,"
        " {$cond: [{$regexMatch: {input: %1, regex: %2, options: 'i'}}, %3, null]}]}}}",
        TV_TERMS(text, doubtful, trap));
    moment.nullable = true;
    return moment;
}

TvTerm tv_to_moment(TvTranslator *t, TvTerm term)
{
    if (term.form == TV_FORM_NULL || term.form == TV_FORM_DATE || term.form == TV_FORM_MOMENT)
        return term;
    if (term.form == TV_FORM_MICROS)
        return convert(t, term, TV_FORM_MOMENT,
                       "{$toDate: {$toLong: {$floor: {$divide: [{$toDecimal: %1}, 1000]}}}}");
    if (term.form != TV_FORM_TEXT && term.form != TV_FORM_ANY)
        return refuse_form(t, term, "a date");
    if (g_strcmp0(tv_term_text(t, term), "now") == 0)
        return tv_term_new(TV_FORM_MOMENT, "\"$$NOW\"", false);
    if (convert_constant(t, &term, TV_DATE) || convert_constant(t, &term, TV_TIMESTAMP))
        return term;
    return read_moment(t, tv_to_text(t, term));
}

TvTerm tv_to_micros(TvTranslator *t, TvTerm term)
{
    if (term.form != TV_FORM_MICROS)
        term = tv_to_moment(t, term);
    if (term.form == TV_FORM_MICROS || term.form == TV_FORM_NULL)
        return term;
    const TvValue *value = term.constant;
    term = tv_term_as(
        term,
        value ? tv_mql_integer(t, value->integer * (value->kind == TV_DATE ? TV_MICROS_A_DAY : 1))
              : tv_mql(t, "{$multiply: [{$toLong: %1}, 1000]}", term.mql));
    term.form = TV_FORM_MICROS;
    return term;
}

TvTerm tv_to_stored(TvTranslator *t, TvTerm term)
{
    if (term.form == TV_FORM_BOOLEAN || term.form == TV_FORM_DECIMAL)
        return tv_to_number(t, term);
    return term.form >= TV_FORM_DATE ? tv_to_text(t, term) : term;
}

static TvTerm as_it_is(TvTranslator *t G_GNUC_UNUSED, TvTerm term)
{
    return term;
}

static TvTerm as_single(TvTranslator *t, TvTerm term)
{
    if (term.single || term.form == TV_FORM_NULL)
        return term;
    term = tv_to_real(t, term);
    term = tv_term_as(term, term.mql);
    term.single = true;
    return term;
}

typedef TvTerm (*Conversion)(TvTranslator *t, TvTerm term);

static bool spelt_alike(const TvSpelling *left, const TvSpelling *right)
{
    return left == right || (left != NULL && right != NULL && left->lengths[0] > 0 &&
                             memcmp(left->lengths, right->lengths, sizeof left->lengths) == 0 &&
                             left->separator == right->separator && left->zulu == right->zulu);
}

static Conversion common_conversion(TvTranslator *t, const TvTerm *terms, size_t count)
{
    const TvTerm *first = NULL;
    TvForm least = TV_FORM_OPAQUE;
    TvForm most = TV_FORM_NULL;
    bool alike = true;
    bool has_double = false;
    for (size_t i = 0; i < count; i++) {
        if (terms[i].form == TV_FORM_NULL)
            continue;
        first = first ? first : &terms[i];
        alike = alike && terms[i].form == first->form && terms[i].single == first->single &&
                spelt_alike(terms[i].spelling, first->spelling);
        has_double |= terms[i].form == TV_FORM_REAL && !terms[i].single;
        least = MIN(least, terms[i].form);
        most = MAX(most, terms[i].form);
    }
    if (alike)
        return as_it_is;
    if (t->sqlite)
        return tv_to_stored;
    if (t->postgres && most == TV_FORM_REAL && !has_double)
        return as_single;
    if (most <= TV_FORM_REAL)
        return most == TV_FORM_REAL      ? tv_to_real
               : most == TV_FORM_DECIMAL ? tv_to_decimal
                                         : tv_to_number;
    if (tv_form_is_moment(least) && tv_form_is_moment(most))
        return most == TV_FORM_MICROS ? tv_to_micros : as_it_is;
    if (t->postgres)
        tv_refuse(t, "values of different types cannot stand in for each other here");
    return tv_to_text;
}

static void merge(TvTranslator *t, TvTerm *common, TvTerm term)
{
    tv_term_widen(t, common, term);
    common->missing |= term.missing;
    if (term.form == TV_FORM_NULL)
        return;
    if (term.form != common->form)
        common->form = !t->sqlite ? MAX(term.form, common->form)
                       : tv_form_is_number(term.form) && tv_form_is_number(common->form)
                           ? TV_FORM_NUMBER
                           : TV_FORM_ANY;
    if (term.scale != common->scale)
        common->scale =
            t->mysql && MIN(term.scale, common->scale) >= 0 ? MAX(term.scale, common->scale) : -1;
    if (term.computes_as != common->computes_as)
        common->computes_as = TV_FORM_NUMBER;
    if (term.affinity != common->affinity)
        common->affinity = TV_LEANS_NOWHERE;
    if (term.table != common->table || term.column != common->column)
        common->table = common->spelling ? common->table : NULL;
    if (t->mysql || (term.constant == NULL && g_strcmp0(term.labels, common->labels) != 0))
        common->labels = NULL;
    common->folded &= term.folded;
    common->whole_seconds &= term.whole_seconds;
    common->separator = common->separator ? common->separator : term.separator;
}

TvTerm tv_unify(TvTranslator *t, TvTerm *terms, size_t count)
{
    Conversion conversion = common_conversion(t, terms, count);
    TvTerm common = tv_term_null();
    for (size_t i = 0; i < count; i++) {
        terms[i] = conversion(t, terms[i]);
        if (common.form == TV_FORM_NULL)
            common = tv_term_as(terms[i], "null");
    }
    for (size_t i = 0; i < count; i++)
        merge(t, &common, terms[i]);
    common.places_lost = false;
    for (size_t i = 0; i < count; i++) {
        terms[i] = tv_widen_places(t, terms[i], common.scale);
        common.places_lost |= terms[i].places_lost;
    }
    return common;
}
