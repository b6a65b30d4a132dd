/* Equality and order, as the source has them. */
#include "translate/assume.h"

#include "model/calendar.h"
#include "model/value_text.h"

static const struct {
    const char *name;
    TvFunction inverse;
    TvFunction mirror;
} operators[] = {
    [TV_FN_EQUAL] = {"$eq", TV_FN_NOT_EQUAL, TV_FN_EQUAL},
    [TV_FN_NOT_EQUAL] = {"$ne", TV_FN_EQUAL, TV_FN_NOT_EQUAL},
    [TV_FN_LESS] = {"$lt", TV_FN_GREATER_EQUAL, TV_FN_GREATER},
    [TV_FN_LESS_EQUAL] = {"$lte", TV_FN_GREATER, TV_FN_GREATER_EQUAL},
    [TV_FN_GREATER] = {"$gt", TV_FN_LESS_EQUAL, TV_FN_LESS},
    [TV_FN_GREATER_EQUAL] = {"$gte", TV_FN_LESS, TV_FN_LESS_EQUAL},
};

TvFunction tv_comparison_inverse(TvFunction function)
{
    return operators[function].inverse;
}

TvFunction tv_comparison_mirror(TvFunction function)
{
    return operators[function].mirror;
}

const char *tv_comparison_operator(TvFunction function)
{
    return operators[function].name;
}

/* SQLite's numeric affinity: text that is wholly a number becomes one. */
static TvTerm lean_to_number(TvTranslator *t, TvTerm term)
{
    if (term.form != TV_FORM_TEXT && term.form != TV_FORM_ANY)
        return term;
    const char *pattern = "^\\s*[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?\\s*$";
    char *text = (char *)tv_term_text(t, term);
    if (text != NULL && !g_regex_match_simple(pattern, text, 0, 0))
        return term;
    int64_t integer = 0;
    if (text != NULL)
        return tv_term_constant(
            t, g_ascii_string_to_signed(g_strstrip(text), 10, INT64_MIN, INT64_MAX, &integer, NULL)
                   ? tv_integer(integer)
                   : tv_float(g_ascii_strtod(text, NULL)));
    TvTerm any = tv_apply(
        t, TV_FORM_ANY, "{$cond: [{$regexMatch: {input: {$toString: %1}, regex: %2}}, %3, %1]}",
        TV_TERMS(term, tv_term_constant(t, tv_text(pattern)), tv_to_number(t, term)));
    any.collation = term.collation;
    return any;
}

static void apply_affinity(TvTranslator *t, TvLean affinity, TvTerm *other)
{
    if (affinity == TV_LEANS_TO_NUMBER && other->affinity != TV_LEANS_TO_NUMBER)
        *other = lean_to_number(t, *other);
    else if (affinity == TV_LEANS_TO_TEXT && other->affinity == TV_LEANS_NOWHERE)
        *other = tv_to_text(t, *other);
}

static int compare_spelt(const TvSpelling *spelling, int64_t seconds, const char *text)
{
    char spelt[TV_SCALAR_TEXT_SIZE * 2];
    char *end = tv_write_timestamp(spelt, seconds * G_USEC_PER_SEC);
    g_strlcpy(end, ".000000", TV_SCALAR_TEXT_SIZE);
    spelt[strlen("2024-01-31")] = spelling->separator;
    g_strlcpy(spelt + spelling->lengths[seconds % 86400 != 0], spelling->zulu ? "Z" : "", 2);
    return strcmp(spelt, text);
}

/* Turns a comparison of a date's text with constant text into one of dates, which an index can
 * serve, by finding the first moment whose text is not less. */
static bool compare_as_dates(TvTranslator *t, TvComparison *comparison)
{
    const TvSpelling *spelling = comparison->left.spelling;
    const char *text = tv_term_text(t, comparison->right);
    if (spelling == NULL || spelling->lengths[0] == 0 || text == NULL ||
        !comparison->left.whole_seconds)
        return false;
    int64_t low = (int64_t)TV_FIRST_DAY * 86400 + 1;
    int64_t high = (int64_t)TV_LAST_DAY * 86400;
    if (compare_spelt(spelling, low, text) >= 0 || compare_spelt(spelling, high, text) < 0)
        return false;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (compare_spelt(spelling, middle, text) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t micros = low * G_USEC_PER_SEC;
    TvFunction *function = &comparison->function;
    if (compare_spelt(spelling, low, text) != 0) {
        micros -= *function <= TV_FN_NOT_EQUAL ? 1000 : 0;
        *function = *function == TV_FN_LESS_EQUAL ? TV_FN_LESS
                    : *function == TV_FN_GREATER  ? TV_FN_GREATER_EQUAL
                                                  : *function;
    }
    comparison->right = tv_term_constant(t, tv_scalar(TV_TIMESTAMP, micros));
    return true;
}

/* Numbers of any types compare rightly in MongoDB, but for a decimal with a real. */
static void align_numbers(TvTranslator *t, TvTerm *left, TvTerm *right)
{
    int64_t truth = 0;
    if (left->form == TV_FORM_BOOLEAN && tv_term_integer(*right, &truth) && (uint64_t)truth <= 1)
        *right = tv_term_constant(t, tv_boolean(truth));
    if (left->form == TV_FORM_DECIMAL && right->constant != NULL && t->sqlite)
        *right = right->form == TV_FORM_REAL ? tv_to_decimal(t, *right) : *right;
    if (left->form == right->form && left->single == right->single)
        return;
    bool real = left->form > TV_FORM_DECIMAL || right->form > TV_FORM_DECIMAL;
    for (TvTerm *term = left; term != NULL; term = term == left ? right : NULL)
        if (term->form != TV_FORM_DECIMAL)
            *term = tv_to_number(t, *term);
        else if (real)
            *term = tv_to_real(t, *term);
}

static TvTerm label_position(TvTranslator *t, TvTerm text, const char *labels)
{
    return tv_apply_guarded(t, TV_FORM_INTEGER, "{$indexOfArray: [%2, %1]}",
                            TV_TERMS(text, tv_term_new(TV_FORM_TEXT, labels, false)));
}

static void check_order(TvTranslator *t, TvTerm term)
{
    if (term.form == TV_FORM_BYTES)
        tv_refuse(t, "MongoDB orders binary values by their length first");
    else if (term.obstacle != NULL)
        tv_refuse(t, "%s", term.obstacle);
    else if (term.form == TV_FORM_TEXT && term.constant == NULL)
        tv_collation_check_order(t, term);
}

static void align_texts(TvTranslator *t, TvComparison *comparison)
{
    TvTerm *left = &comparison->left;
    TvTerm *right = &comparison->right;
    bool orders = comparison->function > TV_FN_NOT_EQUAL;
    const char *labels = left->labels ? left->labels : right->labels;
    if (orders && t->postgres && labels != NULL) {
        *left = label_position(t, *left, labels);
        *right = label_position(t, *right, labels);
        return;
    }
    if (orders)
        check_order(t, *left);
    const char *collation = tv_collation_of(t, *left, *right);
    if (collation == NULL || (!orders && tv_assume_folded(t, *left, *right)))
        return;
    *left = tv_collation_key(t, *left, collation, false);
    *right = tv_collation_key(t, *right, collation, false);
}

static bool is_numeric(TvForm form)
{
    return form >= TV_FORM_BOOLEAN && form <= TV_FORM_NUMBER;
}

static void align(TvTranslator *t, TvComparison *comparison)
{
    TvTerm *left = &comparison->left;
    TvTerm *right = &comparison->right;
    bool numbers = is_numeric(left->form) && is_numeric(right->form);
    if (numbers || (!t->sqlite && (is_numeric(left->form) || is_numeric(right->form)))) {
        align_numbers(t, left, right);
        return;
    }
    if (!t->sqlite && tv_form_is_moment(left->form) != tv_form_is_moment(right->form)) {
        TvTerm *other = tv_form_is_moment(left->form) ? right : left;
        *other = tv_to_moment(t, *other);
    }
    TvTerm both[] = {*left, *right};
    TvTerm common = tv_unify(t, both, 2);
    *left = both[0];
    *right = both[1];
    if (common.form == TV_FORM_TEXT || common.form == TV_FORM_ANY)
        align_texts(t, comparison);
    else if (comparison->function > TV_FN_NOT_EQUAL)
        tv_extreme_key(t, common);
    else
        tv_equality_key(t, common);
}

TvComparison tv_comparison(TvTranslator *t, TvFunction function, TvTerm left, TvTerm right)
{
    if (left.constant != NULL && right.constant == NULL)
        return tv_comparison(t, tv_comparison_mirror(function), right, left);
    TvComparison comparison = {function, left, right};
    if (left.form == TV_FORM_NULL || right.form == TV_FORM_NULL)
        return comparison;
    tv_check_compared(t, left);
    tv_check_compared(t, right);
    if (t->sqlite) {
        apply_affinity(t, left.affinity, &comparison.right);
        apply_affinity(t, right.affinity, &comparison.left);
    }
    if (!compare_as_dates(t, &comparison))
        align(t, &comparison);
    return comparison;
}

/* Null is MongoDB's least value, so only the side that may be the lesser needs a guard. */
const char *tv_comparison_test(TvTranslator *t, TvComparison comparison, bool wanted)
{
    TvFunction function = wanted ? comparison.function : tv_comparison_inverse(comparison.function);
    TvTerm left = comparison.left;
    TvTerm right = comparison.right;
    if (left.form == TV_FORM_NULL || right.form == TV_FORM_NULL)
        return "false";
    bool guard_left = left.nullable && function != TV_FN_EQUAL && function < TV_FN_GREATER;
    bool guard_right =
        right.nullable &&
        (function == TV_FN_EQUAL ? left.nullable
                                 : function != TV_FN_LESS && function != TV_FN_LESS_EQUAL);
    const char *pattern = tv_format(t, "{%s: [%%1, %%2]}", tv_comparison_operator(function));
    if (guard_left || guard_right)
        pattern = tv_format(t, "{$and: [%s%s%s]}", guard_left ? "{$gt: [%1, null]}, " : "",
                            guard_right ? "{$gt: [%2, null]}, " : "", pattern);
    return tv_mql(t, pattern, left.mql, right.mql);
}

TvTerm tv_equality_key(TvTranslator *t, TvTerm term)
{
    if (term.form == TV_FORM_OPAQUE || (term.spelling != NULL && term.spelling->lengths[0] == 0))
        return tv_to_text(t, term);
    if (term.form != TV_FORM_TEXT && term.form != TV_FORM_ANY)
        return term;
    return tv_collation_key(t, term, tv_collation_of(t, term, term), false);
}

TvTerm tv_extreme_key(TvTranslator *t, TvTerm term)
{
    if (term.labels != NULL && t->postgres)
        return label_position(t, term, term.labels);
    check_order(t, term);
    return tv_equality_key(t, term);
}

TvTerm tv_sort_key(TvTranslator *t, TvTerm term)
{
    return term.labels ? label_position(t, term, term.labels) : tv_extreme_key(t, term);
}
