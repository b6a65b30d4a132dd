/* Expressions as values and as tests. */
#include "translate/flow.h"

#include "sql/formula.h"

static bool find_subquery(const TvExpr *expr, void *found)
{
    *(bool *)found |= expr->select != NULL;
    return true;
}

bool tv_has_subquery(const TvExpr *expr)
{
    bool found = false;
    tv_expr_walk(expr, find_subquery, &found);
    return found;
}

bool tv_any_has_subquery(TvList exprs)
{
    for (unsigned i = 0; i < exprs.count; i++)
        if (tv_has_subquery(exprs.at[i]))
            return true;
    return false;
}

TvTerm tv_refuse_call(TvTranslator *t, const TvExpr *call)
{
    t->at = call->at;
    const char *name = call->name ? call->name : tv_function_name(call->function);
    return tv_term_refuse(t, "%s%s cannot be translated exactly", name,
                          g_ascii_isalpha(*name) ? "()" : "");
}

static TvTerm column_term(TvFlow *flow, const TvExpr *column)
{
    const TvBinding *binding = tv_flow_binding(flow, column->relation);
    if (binding == NULL && flow->frame != NULL)
        return tv_frame_pass(flow->frame, tv_term(flow->frame->outer, column));
    if (binding == NULL)
        return tv_term_refuse(flow->t, "column \"%s\" cannot be reached from here",
                              tv_expr_column(column)->name);
    TvTerm term = tv_binding_column(flow->t, binding, column->column);
    return term.mql ? term
                    : tv_term_refuse(flow->t, "the schema leaves out column \"%s\" of \"%s\"",
                                     tv_expr_column(column)->name, column->relation->name);
}

static TvTerm *terms_of(TvFlow *flow, TvExpr *const *exprs, unsigned count)
{
    TvTerm *terms = tv_arena_alloc(&flow->t->arena, count * sizeof *terms);
    for (unsigned i = 0; i < count; i++)
        terms[i] = tv_term(flow, exprs[i]);
    return terms;
}

const char *tv_truth_test(TvTranslator *t, TvTerm term, bool wanted)
{
    if (term.form == TV_FORM_BOOLEAN)
        return wanted ? term.mql : tv_mql(t, "{$eq: [%1, false]}", term.mql);
    term = tv_unrounded(t, tv_to_number(t, term));
    return tv_mql(t, wanted ? "{$and: [%1]}" : "{$eq: [%1, 0]}", term.mql);
}

static const char *compare(TvTranslator *t, TvFunction function, TvTerm left, TvTerm right,
                           bool wanted)
{
    return tv_comparison_test(t, tv_comparison(t, function, left, right), wanted);
}

static const char *null_test(TvTranslator *t, TvTerm term, bool wanted)
{
    return tv_mql(t, wanted ? "{$lte: [%1, null]}" : "{$gt: [%1, null]}", term.mql);
}

/* PostgreSQL gives two or more constants the type that they share with what is sought. */
static bool lists_singles(TvTranslator *t, const TvTerm *args, unsigned count)
{
    unsigned constants = 0;
    for (unsigned i = 1; i < count; i++) {
        if (args[i].form == TV_FORM_REAL && !args[i].single && args[i].table == NULL)
            return false;
        constants += args[i].constant != NULL || args[i].form == TV_FORM_NULL;
    }
    return t->postgres && args[0].single && constants > 1;
}

static const char *in_test(TvTranslator *t, const TvTerm *args, unsigned count, bool wanted)
{
    TvList tests = {0};
    TvList constants = {0};
    TvTerm sought = {0};
    bool singles = lists_singles(t, args, count);
    for (unsigned i = 1; i < count; i++) {
        TvTerm candidate =
            singles && args[i].constant ? tv_to_single(t, tv_to_real(t, args[i])) : args[i];
        candidate.affinity = TV_LEANS_NOWHERE;
        TvComparison equal = tv_comparison(t, TV_FN_EQUAL, args[0], candidate);
        /* Constants of one form make one key of what is sought. */
        if (equal.right.constant != NULL && args[0].constant == NULL &&
            (sought.mql == NULL || sought.form == equal.left.form)) {
            sought = equal.left;
            tv_list_add(t, &constants, equal.right.mql);
        } else {
            tv_list_add(t, &tests, tv_comparison_test(t, equal, wanted));
        }
    }
    if (constants.count > 0)
        tv_list_add(t, &tests,
                    tv_mql(t, wanted ? "{$in: [%1, [@2]]}" : "{$not: {$in: [%1, [@2, null]]}}",
                           tv_term_present(t, sought), tv_list_join(t, constants)));
    return tv_mql_fold(t, wanted ? "$or" : "$and", tests, wanted ? "false" : "true");
}

static const char *distinct_test(TvTranslator *t, const TvTerm *args, bool wanted)
{
    TvComparison equal = tv_comparison(t, TV_FN_EQUAL, args[0], args[1]);
    return tv_mql(t, wanted ? "{$ne: [%1, %2]}" : "{$eq: [%1, %2]}", tv_term_present(t, equal.left),
                  tv_term_present(t, equal.right));
}

static const char *terms_test(TvTranslator *t, const TvExpr *call, TvTerm *args, bool wanted)
{
    /* BETWEEN and a list see a quotient's hidden places on every server. */
    for (unsigned i = 0; call->function != TV_FN_IS_NULL && i < call->arg_count; i++)
        args[i] = call->arg_count > 2 ? tv_unrounded(t, args[i]) : tv_as_compared(t, args[i]);
    t->at = call->at;
    switch (call->function) {
    case TV_FN_IS_DISTINCT:
        return distinct_test(t, args, wanted);
    case TV_FN_IS_NULL:
        return null_test(t, args[0], wanted);
    case TV_FN_IN:
        return in_test(t, args, call->arg_count, wanted);
    case TV_FN_BETWEEN:
        return tv_mql(t, wanted ? "{$and: [%1, %2]}" : "{$or: [%1, %2]}",
                      compare(t, TV_FN_GREATER_EQUAL, args[0], args[1], wanted),
                      compare(t, TV_FN_LESS_EQUAL, args[0], args[2], wanted));
    default:
        return compare(t, call->function, args[0], args[1], wanted);
    }
}

static const char *predicate_test(TvFlow *flow, const TvExpr *call, bool wanted)
{
    TvTranslator *t = flow->t;
    TvTerm *args = terms_of(flow, call->args, call->arg_count);
    TvTerm *stored = tv_keep(t, args, call->arg_count * sizeof *args);
    bool unsure = false;
    for (unsigned i = 0; i < call->arg_count; i++)
        if (tv_is_unsure(args[i])) {
            unsure = true;
            args[i].places_lost = false;
            stored[i] = tv_as_stored(args[i]);
        }
    const char *test = terms_test(t, call, args, wanted);
    return unsure ? tv_either_way(t, test, terms_test(t, call, stored, wanted)) : test;
}

static bool is_predicate(const TvExpr *expr)
{
    return (expr->kind == TV_EXPR_CALL && expr->function <= TV_FN_BETWEEN) ||
           (expr->select != NULL && expr->kind != TV_EXPR_SUBQUERY);
}

const char *tv_test(TvFlow *flow, const TvExpr *expr, bool wanted)
{
    TvTranslator *t = flow->t;
    if (tv_stopped(t))
        return "false";
    if (!is_predicate(expr) || tv_flow_recall(flow, expr) != NULL)
        return tv_truth_test(t, tv_term(flow, expr), wanted);
    if (expr->select != NULL)
        return tv_subquery_test(flow, expr, wanted);
    TvFunction function = expr->function;
    if (function == TV_FN_NOT)
        return tv_test(flow, expr->args[0], !wanted);
    if (function == TV_FN_IS_TRUE || function == TV_FN_IS_FALSE)
        return tv_mql(t, wanted ? "%1" : "{$not: [%1]}",
                      tv_test(flow, expr->args[0], function == TV_FN_IS_TRUE));
    if (function != TV_FN_AND && function != TV_FN_OR)
        return predicate_test(flow, expr, wanted);
    TvList tests = {0};
    for (unsigned i = 0; i < expr->arg_count; i++)
        tv_list_add(t, &tests, tv_test(flow, expr->args[i], wanted));
    return tv_mql_fold(t, (function == TV_FN_AND) == wanted ? "$and" : "$or", tests, "");
}

const char *tv_test_all(TvFlow *flow, TvList conditions)
{
    TvList tests = {0};
    for (unsigned i = 0; i < conditions.count; i++)
        tv_list_add(flow->t, &tests, tv_test(flow, conditions.at[i], true));
    return tv_mql_fold(flow->t, "$and", tests, "true");
}

static bool is_never_null(TvFlow *flow, const TvExpr *predicate)
{
    TvFunction function = predicate->function;
    if (predicate->select != NULL)
        return predicate->kind == TV_EXPR_EXISTS;
    if (function >= TV_FN_IS_DISTINCT && function <= TV_FN_IS_FALSE)
        return true;
    for (unsigned i = 0; i < predicate->arg_count; i++) {
        const TvExpr *arg = predicate->args[i];
        bool is_plain = arg->kind == TV_EXPR_COLUMN || arg->kind == TV_EXPR_LITERAL;
        if (is_plain ? tv_term(flow, arg).nullable
                     : !is_predicate(arg) || tv_flow_recall(flow, arg) || !is_never_null(flow, arg))
            return false;
    }
    return true;
}

static TvTerm predicate_value(TvFlow *flow, const TvExpr *expr)
{
    TvTranslator *t = flow->t;
    const char *yes = tv_test(flow, expr, true);
    if (is_never_null(flow, expr))
        return tv_term_new(TV_FORM_BOOLEAN, tv_mql(t, "{$and: [%1]}", yes), false);
    return tv_term_new(TV_FORM_BOOLEAN,
                       tv_mql(t, "{$cond: [%1, true, {$cond: [%2, false, null]}]}", yes,
                              tv_test(flow, expr, false)),
                       true);
}

/* Gives the terms the places that they hide. Returns whether there were any. */
static bool reveal_places(TvTranslator *t, TvTerm *terms, unsigned count)
{
    bool hid = false;
    for (unsigned i = 0; i < count; i++) {
        hid |= terms[i].unrounded != NULL;
        terms[i] = terms[i].places_lost ? terms[i] : tv_unrounded(t, terms[i]);
    }
    return hid;
}

/* A choice among values is no column, and so has neither affinity nor, in SQLite, collation. */
static TvTerm chosen(TvTranslator *t, TvTerm common, bool hides_places, const char *mql)
{
    common = tv_term_as(common, mql);
    common.affinity = TV_LEANS_NOWHERE;
    common.table = t->sqlite && common.spelling == NULL ? NULL : common.table;
    common.collation = t->sqlite ? NULL : common.collation;
    common.distinct = 0;
    if (!hides_places)
        return common;
    return common.places_lost ? tv_term_as(common, tv_round(t, common, common.scale).mql)
                              : tv_show_places(t, common, common.scale);
}

static const char *case_test(TvFlow *flow, const TvExpr *call, const TvExpr *condition)
{
    TvTranslator *t = flow->t;
    if (!t->mysql || !call->simple)
        return tv_test(flow, condition, true);
    const TvTerm *sides = terms_of(flow, condition->args, 2);
    return tv_listed_test(t, sides[0], sides[1]);
}

static TvTerm case_value(TvFlow *flow, const TvExpr *call)
{
    TvTranslator *t = flow->t;
    unsigned count = call->arg_count / 2 + 1;
    TvTerm *results = tv_arena_alloc(&t->arena, count * sizeof *results);
    for (unsigned i = 0; i < count; i++)
        results[i] = tv_term(flow, call->args[MIN(2 * i + 1, call->arg_count - 1)]);
    TvTerm common = tv_unify(t, results, count);
    bool hides_places = reveal_places(t, results, count);
    TvList branches = {0};
    for (unsigned i = 0; i + 1 < count; i++)
        tv_list_add(t, &branches,
                    tv_mql(t, count == 2 ? "@1, @2" : "{case: @1, then: @2}",
                           case_test(flow, call, call->args[(size_t)2 * i]), results[i].mql));
    return chosen(
        t, common, hides_places,
        tv_mql(t, count == 2 ? "{$cond: [@1, @2]}" : "{$switch: {branches: [@1], default: @2}}",
               tv_list_join(t, branches), results[count - 1].mql));
}

static TvTerm coalesce(TvTranslator *t, TvTerm *args, unsigned count)
{
    TvTerm common = tv_unify(t, args, count);
    bool hides_places = reveal_places(t, args, count);
    TvList values = {0};
    for (unsigned i = 0; i < count; i++) {
        tv_list_add(t, &values, args[i].mql);
        common.nullable &= args[i].nullable;
    }
    common.missing = args[count - 1].missing;
    return chosen(t, common, hides_places, tv_mql_fold(t, "$ifNull", values, "null"));
}

static TvTerm null_if(TvTranslator *t, TvTerm value, TvTerm other)
{
    value.affinity = other.affinity = TV_LEANS_NOWHERE;
    const char *equal =
        compare(t, TV_FN_EQUAL, tv_as_compared(t, value), tv_as_compared(t, other), true);
    bool hides_places = reveal_places(t, &value, 1);
    value.nullable = true;
    return chosen(t, value, hides_places, tv_mql(t, "{$cond: [%1, null, %2]}", equal, value.mql));
}

static TvTerm extreme(TvTranslator *t, TvFunction function, TvTerm *args, unsigned count)
{
    TvTerm common = tv_unify(t, args, count);
    bool hides_places = reveal_places(t, args, count);
    if (tv_extreme_key(t, common).mql != common.mql)
        return tv_term_refuse(t, "%s() under a collation cannot be translated",
                              tv_function_name(function));
    TvList values = {0};
    for (unsigned i = 0; i < count; i++)
        tv_list_add(t, &values, tv_term_present(t, args[i]));
    const char *name = function == TV_FN_GREATEST ? "$max" : "$min";
    const char *pattern =
        t->postgres || !common.nullable
            ? tv_format(t, "{%s: %%1}", name)
            : tv_format(t, "{$cond: [{$in: [null, %%1]}, null, {%s: %%1}]}", name);
    return chosen(t, common, hides_places,
                  tv_mql(t, pattern, tv_mql(t, "[@1]", tv_list_join(t, values))));
}

static bool is_moment_like(TvTerm term)
{
    return tv_form_is_moment(term.form) || term.form == TV_FORM_SPAN ||
           (term.constant != NULL && term.constant->kind == TV_INTERVAL);
}

static TvTerm call_value(TvFlow *flow, const TvExpr *call, TvTerm *args)
{
    TvTranslator *t = flow->t;
    TvFunction function = call->function;
    if (function <= TV_FN_IREGEXP)
        return tv_pattern_test(t, function, args, call->arg_count);
    if (function == TV_FN_CAST)
        return tv_cast(t, call, args[0]);
    if (function == TV_FN_COLLATE) {
        args[0].collation = call->name;
        args[0].collation_stated = true;
        args[0].folded = false;
        return args[0];
    }
    if (function == TV_FN_COALESCE)
        return coalesce(t, args, call->arg_count);
    if (function == TV_FN_NULLIF)
        return null_if(t, args[0], args[1]);
    if (function == TV_FN_GREATEST || function == TV_FN_LEAST)
        return extreme(t, function, args, call->arg_count);
    if (function >= TV_FN_ADD && function <= TV_FN_MODULO && !t->sqlite &&
        (t->postgres || call->name || tv_kind_is_moment(call->type.kind)) &&
        (is_moment_like(args[0]) || is_moment_like(args[1])))
        return tv_moment_arithmetic(t, call, args[0], args[1]);
    if (function >= TV_FN_ADD && function <= TV_FN_RANDOM)
        return tv_number_call(t, call, args);
    if (function >= TV_FN_CONCAT && function <= TV_FN_TYPEOF)
        return tv_text_call(t, call, args);
    return function >= TV_FN_NOW && function <= TV_FN_WEEKDAY ? tv_moment_call(t, call, args)
                                                              : tv_named_call(t, call, args);
}

static bool find_variation(const TvExpr *expr, void *varies)
{
    bool is_now = expr->kind == TV_EXPR_LITERAL && expr->value.kind == TV_TEXT &&
                  expr->value.length == 3 && g_ascii_strncasecmp(expr->value.bytes, "now", 3) == 0;
    *(bool *)varies |= is_now || (expr->kind != TV_EXPR_LITERAL && expr->kind != TV_EXPR_CALL) ||
                       expr->function == TV_FN_NOW || expr->function == TV_FN_CURRENT_DATE ||
                       expr->function == TV_FN_AGE;
    return true;
}

/* Constant moments, counts and characters are computed here, so that an index can serve a
 * comparison. */
static bool fold(TvTranslator *t, const TvExpr *call, TvTerm *term)
{
    TvKind kind = call->type.kind;
    bool worthwhile =
        tv_kind_is_moment(kind) || kind == TV_INTERVAL || call->function == TV_FN_CHR ||
        (call->function >= TV_FN_DATE && call->function <= TV_FN_DATETIME) ||
        (kind == TV_INTEGER && call->function >= TV_FN_ADD && call->function <= TV_FN_MULTIPLY);
    bool varies = !worthwhile;
    if (!varies)
        tv_expr_walk(call, find_variation, &varies);
    g_autoptr(TvFormula) formula = varies ? NULL : tv_formula_compile(call, NULL, NULL, NULL);
    TvValue value;
    if (formula == NULL || !tv_formula_eval(formula, NULL, &t->arena, &value, NULL))
        return false;
    *term = tv_term_constant(t, value);
    return true;
}

/* Two calls that MongoDB can only follow as a whole: moment + INTERVAL n DAY, and a part of AGE. */
static bool compound_value(TvFlow *flow, const TvExpr *call, TvTerm *term)
{
    TvTranslator *t = flow->t;
    const TvExpr *last = call->arg_count == 2 ? call->args[1] : NULL;
    if (last != NULL && (call->function == TV_FN_ADD || call->function == TV_FN_SUBTRACT) &&
        tv_expr_is_call(last, TV_FN_INTERVAL) && !fold(t, last, term)) {
        const char *unit = tv_term_text(t, tv_term(flow, last->args[1]));
        TvTerm moment = tv_term(flow, call->args[0]);
        *term = tv_moment_shift(t, moment, tv_term(flow, last->args[0]), unit ? unit : "",
                                call->function == TV_FN_ADD ? 1 : -1);
        return true;
    }
    if (last == NULL || call->function != TV_FN_EXTRACT || !tv_expr_is_call(last, TV_FN_AGE))
        return false;
    const TvTerm *ends = terms_of(flow, last->args, last->arg_count);
    TvTerm today = tv_moment_day(t, tv_term_new(TV_FORM_MOMENT, "\"$$NOW\"", false));
    const char *unit = tv_term_text(t, tv_term(flow, call->args[0]));
    bool years = unit != NULL && g_ascii_strncasecmp(unit, "year", 4) == 0;
    if (!years && (unit == NULL || g_ascii_strncasecmp(unit, "month", 5) != 0))
        return false;
    *term = tv_moment_distance(t, unit, ends[last->arg_count - 1],
                               last->arg_count > 1 ? ends[0] : today);
    *term =
        tv_to_decimal(t, years ? *term : tv_apply(t, TV_FORM_INTEGER, "{$mod: [%1, 12]}", term, 1));
    return true;
}

TvTerm tv_term(TvFlow *flow, const TvExpr *expr)
{
    TvTranslator *t = flow->t;
    if (tv_stopped(t))
        return tv_term_null();
    t->at = expr->at;
    if (expr->kind == TV_EXPR_LITERAL)
        return tv_term_constant(t, expr->value);
    const TvTerm *known = tv_flow_recall(flow, expr);
    if (known != NULL)
        return *known;
    if (expr->kind == TV_EXPR_COLUMN)
        return column_term(flow, expr);
    if (expr->kind == TV_EXPR_PARAMETER)
        return tv_parameter_term(t, expr);
    if (expr->kind == TV_EXPR_SUBQUERY)
        return tv_subquery_value(flow, expr);
    if (is_predicate(expr))
        return predicate_value(flow, expr);
    if (expr->kind != TV_EXPR_CALL)
        return tv_refuse_call(t, expr);
    if (expr->function == TV_FN_CASE)
        return tv_as_function_gives(t, case_value(flow, expr));
    TvTerm term;
    if (!fold(t, expr, &term) && !compound_value(flow, expr, &term)) {
        TvTerm *args = terms_of(flow, expr->args, expr->arg_count);
        t->at = expr->at;
        term = tv_as_function_gives(t, call_value(flow, expr, args));
    }
    if (term.form == TV_FORM_MOMENT && expr->type.kind == TV_DATE)
        term.form = TV_FORM_DATE;
    return term;
}
