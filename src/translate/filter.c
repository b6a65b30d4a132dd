/* Conditions as $match stages: in the query language, which indexes serve, wherever that is exact.
 */
#include "translate/flow.h"

/* What a field must meet. It is `positive` if no null or missing field does. */
typedef struct {
    TvTerm field;
    const char *operators;
    bool positive;
    double share; /* a guess at the rows that pass */
} FieldTest;

static const double range_share = 0.2, narrow_share = 0.02, unknown_share = 0.5;

TvList tv_conjuncts(TvTranslator *t, const TvExpr *condition)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    tv_expr_conjuncts(condition, all);
    return tv_list_of(t, all);
}

static unsigned count_read(const TvExpr *expr, TvList relations, bool among)
{
    g_autoptr(GPtrArray) read = tv_expr_relations(expr);
    unsigned count = 0;
    for (unsigned i = 0; i < read->len; i++)
        count += tv_list_has(relations, read->pdata[i]) == among;
    return count;
}

bool tv_reads_any(const TvExpr *expr, TvList relations)
{
    return count_read(expr, relations, true) > 0;
}

bool tv_reads_only(const TvExpr *expr, TvList relations)
{
    return count_read(expr, relations, false) == 0;
}

/* The query language compares only values of one type, and looks inside arrays. */
static bool is_field(TvTerm term)
{
    return term.path != NULL && *term.path != '$' && term.form != TV_FORM_ANY &&
           term.form != TV_FORM_OPAQUE;
}

static const char *constant_json(TvTranslator *t, TvTerm term)
{
    return term.form == TV_FORM_TEXT ? tv_mql_value(t, term.constant) : term.mql;
}

static double equal_share(TvTerm field)
{
    return field.distinct > 0 ? 1 / field.distinct : narrow_share;
}

static FieldTest regex_test(TvTranslator *t, TvTerm field, TvRegex regex, bool wanted)
{
    if (regex.source == NULL || !is_field(field))
        return (FieldTest){0};
    const char *pattern = tv_mql(t, "{$regularExpression: {pattern: @1, options: @2}}",
                                 tv_mql_string(t, regex.source), tv_mql_string(t, regex.options));
    return (FieldTest){field, tv_mql(t, wanted ? "$in: [@1]" : "$nin: [@1, null]", pattern), wanted,
                       wanted ? range_share : 1};
}

static FieldTest comparison_test(TvTranslator *t, TvFunction function, TvTerm left, TvTerm right)
{
    if (tv_hides_places(left) || tv_hides_places(right))
        return (FieldTest){0};
    TvComparison comparison = tv_comparison(t, function, left, right);
    function = comparison.function;
    bool equality = function <= TV_FN_NOT_EQUAL;
    if (!is_field(comparison.left) && equality)
        return regex_test(t, left, tv_equality_regex(t, left, right), function == TV_FN_EQUAL);
    TvTerm field = comparison.left;
    TvForm form = comparison.right.form;
    if (!is_field(field) || comparison.right.constant == NULL ||
        (form != field.form && (form == TV_FORM_TEXT || field.form == TV_FORM_TEXT)))
        return (FieldTest){0};
    const char *value = constant_json(t, comparison.right);
    if (function == TV_FN_NOT_EQUAL)
        return (FieldTest){field, tv_mql(t, field.nullable ? "$nin: [@1, null]" : "$ne: @1", value),
                           false, 1};
    return (FieldTest){field, tv_mql_member(t, tv_comparison_operator(function), value), true,
                       equality ? equal_share(field) : range_share};
}

static FieldTest in_test(TvFlow *flow, const TvExpr *call, TvTerm field, bool wanted)
{
    TvTranslator *t = flow->t;
    TvList values = {0};
    for (unsigned i = 1; i < call->arg_count; i++) {
        TvTerm candidate = tv_term(flow, call->args[i]);
        if (tv_hides_places(field) || tv_hides_places(candidate))
            return (FieldTest){0};
        candidate.affinity = TV_LEANS_NOWHERE;
        TvComparison equal = tv_comparison(t, TV_FN_EQUAL, field, candidate);
        if (!is_field(field) || !is_field(equal.left) || equal.right.constant == NULL)
            return (FieldTest){0};
        tv_list_add(t, &values, constant_json(t, equal.right));
    }
    double share = MIN(1, values.count * equal_share(field));
    if (!wanted && field.nullable && values.count > 0)
        tv_list_add(t, &values, "null");
    return (FieldTest){field,
                       tv_mql(t, wanted ? "$in: [@1]" : "$nin: [@1]", tv_list_join(t, values)),
                       wanted, wanted ? share : 1};
}

static FieldTest between_test(TvTranslator *t, const TvTerm *args)
{
    FieldTest low = comparison_test(t, TV_FN_GREATER_EQUAL, args[0], args[1]);
    FieldTest high = comparison_test(t, TV_FN_LESS_EQUAL, args[0], args[2]);
    if (low.operators == NULL || high.operators == NULL || args[0].constant != NULL)
        return (FieldTest){0};
    return (FieldTest){low.field, tv_format(t, "%s, %s", low.operators, high.operators), true,
                       narrow_share};
}

/* Its `operators` are NULL where the condition is not one on a field. */
static FieldTest field_test(TvFlow *flow, const TvExpr *call, bool wanted)
{
    TvTranslator *t = flow->t;
    TvFunction function = call->function;
    if (call->kind != TV_EXPR_CALL || function < TV_FN_EQUAL || function > TV_FN_IREGEXP ||
        tv_has_subquery(call) || tv_flow_recall(flow, call) != NULL)
        return (FieldTest){0};
    TvTerm args[3] = {0};
    for (unsigned i = 0; i < MIN(call->arg_count, G_N_ELEMENTS(args)); i++)
        args[i] = tv_term(flow, call->args[i]);
    t->at = call->at;
    if (function <= TV_FN_GREATER_EQUAL)
        return comparison_test(t, wanted ? function : tv_comparison_inverse(function), args[0],
                               args[1]);
    if (function == TV_FN_IS_NULL && is_field(args[0]))
        return (FieldTest){args[0], wanted ? "\"$eq\": null" : "\"$ne\": null", false,
                           wanted ? range_share : 1};
    if (function == TV_FN_IN)
        return in_test(flow, call, args[0], wanted);
    if (function == TV_FN_BETWEEN && wanted)
        return between_test(t, args);
    if (function < TV_FN_LIKE)
        return (FieldTest){0};
    TvRegex regex = tv_pattern_regex(t, function, args, call->arg_count);
    return regex_test(t, args[0], regex, wanted);
}

static const char *query_on(TvTranslator *t, const char *path, const char *operators)
{
    return tv_mql(t, "{@1: {@2}}", tv_mql_string(t, path), operators);
}

static const char *query_of(TvFlow *flow, const TvExpr *expr, bool wanted)
{
    TvTranslator *t = flow->t;
    if (expr->kind != TV_EXPR_CALL || tv_flow_recall(flow, expr) != NULL)
        return NULL;
    if (expr->function == TV_FN_NOT)
        return query_of(flow, expr->args[0], !wanted);
    if (expr->function != TV_FN_AND && expr->function != TV_FN_OR) {
        FieldTest test = field_test(flow, expr, wanted);
        return test.operators ? query_on(t, test.field.path, test.operators) : NULL;
    }
    TvList queries = {0};
    for (unsigned i = 0; i < expr->arg_count; i++) {
        const char *query = query_of(flow, expr->args[i], wanted);
        if (query == NULL)
            return NULL;
        tv_list_add(t, &queries, query);
    }
    return tv_mql_fold(t, (expr->function == TV_FN_AND) == wanted ? "$and" : "$or", queries, "");
}

/* The innermost array on the way to a node's rows, or NULL. */
static const TvNode *array_around(const TvNode *node)
{
    while (node != NULL && !node->is_array)
        node = node->parent;
    return node;
}

static void add_to_head(TvFlow *flow, FieldTest test)
{
    TvTranslator *t = flow->t;
    const char *stored = test.field.stored;
    const TvNode *array = array_around(test.field.node);
    const char *query = query_on(t, stored, test.operators);
    if (array != NULL) {
        g_autofree char *path = tv_field_path(tv_node_shown(array), NULL);
        const char *rest = stored + strlen(path);
        query = tv_mql(t, "{@1: {$elemMatch: @2}}", tv_mql_string(t, path),
                       *rest == '\0' ? tv_mql(t, "{@1}", test.operators)
                                     : query_on(t, rest + 1, test.operators));
    }
    if (tv_list_has_text(flow->head, query))
        return;
    tv_list_add(t, &flow->head, query);
    double share = test.share;
    for (const TvNode *node = array; node != NULL; node = node->parent)
        share = MIN(1, share * MAX(1, tv_node_fanout(t, node)));
    flow->work *= share;
    if (tv_is_indexed(t, test.field))
        flow->read *= MIN(1, 3 * share);
}

void tv_prefilter(TvFlow *flow, const TvExpr *condition)
{
    FieldTest test = field_test(flow, condition, true);
    if (test.positive && test.field.node != NULL)
        add_to_head(flow, test);
}

/* An equality with a parameter, or an outer row's value, is served by an index only in the first
 * stage. */
static void estimate_equality(TvFlow *flow, const TvExpr *condition)
{
    double share = unknown_share;
    bool with_parameter = tv_expr_is_call(condition, TV_FN_EQUAL) &&
                          condition->args[0]->kind == TV_EXPR_COLUMN &&
                          condition->args[1]->kind == TV_EXPR_PARAMETER;
    for (unsigned i = 0; i < 2 && (with_parameter || tv_expr_is_equijoin(condition)); i++) {
        TvTerm field = tv_term(flow, condition->args[i]);
        if (field.distinct == 0 || !is_field(field))
            continue;
        share = MIN(share, equal_share(field));
        if (flow->stages.count == 0 &&
            tv_flow_binding(flow, condition->args[!i]->relation) == NULL &&
            tv_is_indexed(flow->t, field))
            flow->read *= equal_share(field);
    }
    flow->rows *= share;
}

void tv_filter(TvFlow *flow, const TvExpr *condition)
{
    FieldTest test = field_test(flow, condition, true);
    bool leads = test.positive && test.field.node != NULL;
    if (leads)
        add_to_head(flow, test);
    bool done = leads && !flow->mixed && array_around(test.field.node) == NULL;
    const char *query = done ? "" : query_of(flow, condition, true);
    if (query == NULL)
        tv_flow_match_expr(flow, tv_test(flow, condition, true));
    else if (!done)
        tv_flow_match(flow, query);
    if (test.operators != NULL)
        flow->rows *= test.share;
    else
        estimate_equality(flow, condition);
    flow->rows = MAX(flow->rows, 1);
}

void tv_filter_all(TvFlow *flow, TvList conditions)
{
    for (int nested = 0; nested < 2; nested++)
        for (unsigned i = 0; i < conditions.count; i++)
            if (tv_has_subquery(conditions.at[i]) == nested)
                tv_filter(flow, conditions.at[i]);
}
