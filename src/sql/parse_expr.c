#include "sql/parse.h"

#include "sql/builtin.h"

#include <stdlib.h>

/* PostgreSQL's bits for a window's frame. */
enum {
    FRAME_ROWS = 0x4,
    FRAME_GROUPS = 0x8,
    FRAME_START_UNBOUNDED = 0x20,
    FRAME_END_UNBOUNDED = 0x100,
    FRAME_START_PRECEDING = 0x800,
    FRAME_END_PRECEDING = 0x1000,
    FRAME_START_FOLLOWING = 0x2000,
    FRAME_END_FOLLOWING = 0x4000,
    FRAME_EXCLUSIONS = 0x38000,
};

static const TvItem *item(const TvParser *parser, size_t number)
{
    return &g_array_index(parser->respelt.items, TvItem, number);
}

const TvItem *tv_parse_locate(TvParser *parser, int location)
{
    const TvItem *found = tv_respelt_item_at(&parser->respelt, location);
    if (location >= 0)
        parser->at = found->token.at;
    return found;
}

const char *tv_parse_name(TvParser *parser, const char *name)
{
    if (!g_ascii_isdigit(*name))
        return *name == '\0' ? NULL : tv_arena_copy(&parser->plan->arena, name, strlen(name));
    return item(parser, strtoul(name, NULL, 10))->value.bytes;
}

static TvExpr *literal(TvParser *parser, TvValue value)
{
    return tv_plan_literal(parser->plan, value, parser->at);
}

TvExpr *tv_parse_refuse(TvParser *parser, const char *what)
{
    if (parser->error == NULL)
        tv_fail_at(&parser->error, parser->at, "%s is not supported", what);
    return literal(parser, tv_null());
}

static TvExpr *call(TvParser *parser, TvFunction function, const GPtrArray *args, TvPosition at)
{
    return tv_plan_call(parser->plan, function, (TvExpr **)args->pdata, args->len, at);
}

static TvExpr *call_on(TvParser *parser, TvFunction function, const PgQuery__Node *node)
{
    TvPosition at = parser->at;
    TvExpr *arg = tv_parse_expr(parser, node);
    return tv_plan_call(parser->plan, function, &arg, 1, at);
}

static TvExpr *negate_if(TvParser *parser, bool negated, TvExpr *expr)
{
    return negated ? tv_plan_call(parser->plan, TV_FN_NOT, &expr, 1, expr->at) : expr;
}

static void add_exprs(TvParser *parser, GPtrArray *list, PgQuery__Node *const *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(list, tv_parse_expr(parser, nodes[i]));
}

GPtrArray *tv_parse_exprs(TvParser *parser, PgQuery__Node *const *nodes, size_t count)
{
    GPtrArray *list = tv_plan_list(parser->plan);
    add_exprs(parser, list, nodes, count);
    return list;
}

GPtrArray *tv_parse_order(TvParser *parser, PgQuery__Node *const *nodes, size_t count)
{
    GPtrArray *keys = tv_plan_list(parser->plan);
    for (size_t i = 0; i < count; i++) {
        const PgQuery__SortBy *node = nodes[i]->sort_by;
        TvSortKey *key = tv_plan_alloc(parser->plan, sizeof *key);
        key->expr = tv_parse_expr(parser, node->node);
        key->output = -1;
        key->descending = node->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC;
        key->nulls_first = node->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_DEFAULT
                               ? key->descending == (parser->plan->dialect == TV_DIALECT_POSTGRESQL)
                               : node->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST;
        if (node->n_use_op > 0)
            tv_parse_refuse(parser, "ORDER BY ... USING");
        g_ptr_array_add(keys, key);
    }
    return keys;
}

static TvExpr *parse_value(TvParser *parser, const TvItem *source)
{
    parser->at = source->token.at;
    TvExpr *expr = literal(parser, source->value);
    if (source->token.kind == TV_TOKEN_PARAMETER) {
        expr->kind = TV_EXPR_PARAMETER;
        expr->parameter = source->parameter;
    }
    return expr;
}

static TvExpr *parse_column(TvParser *parser, const PgQuery__ColumnRef *node)
{
    const TvItem *first = tv_parse_locate(parser, node->location);
    TvExpr *expr = literal(parser, tv_null());
    expr->kind = TV_EXPR_NAME;
    expr->quoted = node->n_fields == 1 && *first->token.start == '"';
    g_autoptr(GString) qualifier = g_string_new(NULL);
    for (size_t i = 0; i < node->n_fields; i++) {
        if (expr->name != NULL)
            g_string_append_printf(qualifier, "%s%s", i > 1 ? "." : "", expr->name);
        bool is_star = node->fields[i]->node_case != PG_QUERY__NODE__NODE_STRING;
        expr->name = is_star ? NULL : tv_parse_name(parser, node->fields[i]->string->sval);
    }
    if (node->n_fields > 1)
        expr->qualifier = tv_arena_copy(&parser->plan->arena, qualifier->str, qualifier->len);
    return expr;
}

/* The operator at a node's place, which in NOT LIKE is that of NOT. */
static const TvItem *operator_at(const TvParser *parser, int location)
{
    const TvItem *found = tv_respelt_item_at(&parser->respelt, location);
    return found + tv_token_is(&found->token, "not");
}

/* Where PostgreSQL's grammar grouped two operators otherwise than the dialect would. */
static void check_grouping(TvParser *parser, const TvItem *outer, const PgQuery__Node *operand)
{
    if (operand == NULL || operand->node_case != PG_QUERY__NODE__NODE_A_EXPR)
        return;
    const TvItem *inner = operator_at(parser, operand->a_expr->location);
    if (inner->operation == NULL || inner->depth != outer->depth || parser->error != NULL)
        return;
    unsigned inner_rank = inner->operation->ranks[parser->plan->dialect];
    if (inner_rank > 0 &&
        inner_rank < outer->operation->ranks[parser->plan->dialect] + (unsigned)(inner > outer)) {
        tv_fail_at(&parser->error, outer->token.at, "dialects group these operators differently");
        tv_error_hint(&parser->error, "add brackets");
    }
}

static TvExpr *parse_prefix(TvParser *parser, TvFunction function, const PgQuery__Node *operand)
{
    if (function == TV_FN_ADD)
        return tv_parse_expr(parser, operand);
    if (function == TV_FN_CAST) {
        TvExpr *bytes = call_on(parser, function, operand);
        bytes->name = "binary";
        return bytes;
    }
    if (function != TV_FN_SUBTRACT && function != TV_FN_NOT)
        return tv_parse_refuse(parser, "this operator, with nothing before it,");
    return call_on(parser, function == TV_FN_NOT ? function : TV_FN_NEGATE, operand);
}

static bool is_call_of(TvParser *parser, const PgQuery__Node *node, const char *name)
{
    if (node->node_case != PG_QUERY__NODE__NODE_FUNC_CALL)
        return false;
    const PgQuery__FuncCall *called = node->func_call;
    const char *last = called->funcname[called->n_funcname - 1]->string->sval;
    return g_ascii_strcasecmp(tv_parse_name(parser, last), name) == 0;
}

/* The type of the elements, where `node` is a cast to an array; otherwise NULL. */
static const char *element_type(TvParser *parser, const PgQuery__Node *node)
{
    if (node->node_case != PG_QUERY__NODE__NODE_TYPE_CAST)
        return NULL;
    const char *name = tv_parse_name(parser, node->type_cast->type_name->names[0]->string->sval);
    return g_str_has_suffix(name, "[]")
               ? tv_arena_copy(&parser->plan->arena, name, strlen(name) - strlen("[]"))
               : NULL;
}

/* "= ANY (array)". It is IN where the elements are written out. */
static TvExpr *parse_membership(TvParser *parser, const PgQuery__AExpr *node, TvPosition at)
{
    GPtrArray *args = tv_parse_exprs(parser, &node->lexpr, 1);
    const char *type = element_type(parser, node->rexpr);
    PgQuery__Node *array = type ? node->rexpr->type_cast->arg : node->rexpr;
    if (!is_call_of(parser, array, "array")) {
        add_exprs(parser, args, &array, 1);
        TvExpr *membership = call(parser, TV_FN_OTHER, args, at);
        membership->name = "= ANY";
        return membership;
    }
    for (size_t i = 0; i < array->func_call->n_args; i++) {
        const PgQuery__Node *written = array->func_call->args[i];
        TvExpr *element =
            type ? call_on(parser, TV_FN_CAST, written) : tv_parse_expr(parser, written);
        element->name = type ? type : element->name;
        g_ptr_array_add(args, element);
    }
    return call(parser, TV_FN_IN, args, at);
}

static TvExpr *parse_operation(TvParser *parser, const PgQuery__AExpr *node)
{
    const TvItem *source = operator_at(parser, node->location);
    TvPosition at = tv_parse_locate(parser, node->location)->token.at;
    const TvOperator *operation = source->operation;
    TvFunction function = operation ? operation->function : TV_FN_IS_DISTINCT;
    bool negated = operation ? operation->negated != tv_token_is(&source[-1].token, "not")
                             : node->kind == PG_QUERY__A__EXPR__KIND__AEXPR_NOT_DISTINCT;
    if (node->lexpr == NULL)
        return parse_prefix(parser, function, node->rexpr);
    if (operation != NULL) {
        check_grouping(parser, source, node->lexpr);
        check_grouping(parser, source, node->rexpr);
    }
    bool any = node->kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP_ANY;
    bool all = node->kind == PG_QUERY__A__EXPR__KIND__AEXPR_OP_ALL;
    if ((any || all) && function == (any ? TV_FN_EQUAL : TV_FN_NOT_EQUAL))
        return negate_if(parser, all, parse_membership(parser, node, at));
    if (any || all || function == TV_FN_NOT)
        return tv_parse_refuse(parser, "this use of an operator");
    GPtrArray *args = tv_parse_exprs(parser, &node->lexpr, 1);
    const PgQuery__Node *right = node->rexpr;
    if (right->node_case == PG_QUERY__NODE__NODE_LIST)
        add_exprs(parser, args, right->list->items, right->list->n_items);
    else if (is_call_of(parser, right, "like_escape"))
        add_exprs(parser, args, right->func_call->args, right->func_call->n_args);
    else
        add_exprs(parser, args, &node->rexpr, 1);
    TvExpr *expr = call(parser, function, args, at);
    if (expr->function == TV_FN_OTHER)
        expr->name = tv_token_text(&source->token, expr->dialect, &parser->plan->arena).bytes;
    return negate_if(parser, negated, expr);
}

static TvExpr *parse_logic(TvParser *parser, const PgQuery__BoolExpr *node)
{
    TvPosition at = tv_parse_locate(parser, node->location)->token.at;
    TvFunction function = node->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR  ? TV_FN_AND
                          : node->boolop == PG_QUERY__BOOL_EXPR_TYPE__OR_EXPR ? TV_FN_OR
                                                                              : TV_FN_NOT;
    return call(parser, function, tv_parse_exprs(parser, node->args, node->n_args), at);
}

static TvExpr *parse_truth_test(TvParser *parser, const PgQuery__BooleanTest *node)
{
    static const TvFunction tests[] = {TV_FN_IS_TRUE, TV_FN_IS_FALSE, TV_FN_IS_NULL};
    unsigned test = node->booltesttype - PG_QUERY__BOOL_TEST_TYPE__IS_TRUE;
    tv_parse_locate(parser, node->location);
    return negate_if(parser, test % 2 == 1, call_on(parser, tests[test / 2], node->arg));
}

static TvExpr *parse_case(TvParser *parser, const PgQuery__CaseExpr *node)
{
    TvPosition at = tv_parse_locate(parser, node->location)->token.at;
    GPtrArray *args = tv_parse_exprs(parser, &node->arg, node->arg != NULL);
    for (size_t i = 0; i < node->n_args; i++) {
        add_exprs(parser, args, &node->args[i]->case_when->expr, 1);
        add_exprs(parser, args, &node->args[i]->case_when->result, 1);
    }
    g_ptr_array_add(args, node->defresult ? tv_parse_expr(parser, node->defresult)
                                          : literal(parser, tv_null()));
    TvExpr *expr = call(parser, TV_FN_CASE, args, at);
    expr->name = node->arg ? "case" : NULL;
    return expr;
}

static TvExpr *parse_subquery(TvParser *parser, const PgQuery__SubLink *node)
{
    const TvOperator *operation = operator_at(parser, node->location)->operation;
    TvPosition at = tv_parse_locate(parser, node->location)->token.at;
    bool compares = node->testexpr != NULL;
    TvFunction function = compares && node->n_oper_name > 0 ? operation->function : TV_FN_EQUAL;
    if (function < TV_FN_EQUAL || function > TV_FN_GREATER_EQUAL)
        return tv_parse_refuse(parser, "this operator with ANY or ALL");
    TvExpr *expr = call(parser, function, tv_parse_exprs(parser, &node->testexpr, compares), at);
    expr->kind = node->sub_link_type == PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK ? TV_EXPR_EXISTS
                 : node->sub_link_type == PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK  ? TV_EXPR_ALL
                 : compares                                                     ? TV_EXPR_ANY
                                                                                : TV_EXPR_SUBQUERY;
    expr->select = tv_parse_select(parser, node->subselect->select_stmt);
    return expr;
}

static TvFrameBound parse_bound(TvParser *parser, bool unbounded, bool preceding, bool following,
                                const PgQuery__Node *offset)
{
    return (TvFrameBound){unbounded   ? TV_BOUND_UNBOUNDED
                          : preceding ? TV_BOUND_PRECEDING
                          : following ? TV_BOUND_FOLLOWING
                                      : TV_BOUND_CURRENT,
                          tv_parse_expr(parser, offset)};
}

static TvWindow *parse_window(TvParser *parser, const PgQuery__WindowDef *node)
{
    unsigned frame = (unsigned)node->frame_options;
    TvWindow *window = tv_plan_alloc(parser->plan, sizeof *window);
    window->partition_by = tv_parse_exprs(parser, node->partition_clause, node->n_partition_clause);
    window->order_by = tv_parse_order(parser, node->order_clause, node->n_order_clause);
    window->unit = frame & FRAME_ROWS     ? TV_FRAME_ROWS
                   : frame & FRAME_GROUPS ? TV_FRAME_GROUPS
                                          : TV_FRAME_RANGE;
    window->start =
        parse_bound(parser, frame & FRAME_START_UNBOUNDED, frame & FRAME_START_PRECEDING,
                    frame & FRAME_START_FOLLOWING, node->start_offset);
    window->end = parse_bound(parser, frame & FRAME_END_UNBOUNDED, frame & FRAME_END_PRECEDING,
                              frame & FRAME_END_FOLLOWING, node->end_offset);
    if (frame & FRAME_EXCLUSIONS)
        tv_parse_refuse(parser, "EXCLUDE in a window's frame");
    return window;
}

/* `node`, over the definition called `base`, if any, among the first `known`. */
static TvWindow *extend_window(TvParser *parser, const PgQuery__WindowDef *node, const char *base,
                               size_t known)
{
    const PgQuery__SelectStmt *outer = parser->outer;
    parser->outer = NULL;
    TvWindow *window = parse_window(parser, node);
    parser->outer = outer;
    const char *name = tv_parse_name(parser, base);
    for (size_t i = 0; name != NULL && i < MIN(known, TV_SQL_MOST_DEPTH); i++) {
        const PgQuery__WindowDef *named = outer->window_clause[i]->window_def;
        if (g_ascii_strcasecmp(tv_parse_name(parser, named->name), name) != 0)
            continue;
        TvWindow *inherited = extend_window(parser, named, named->refname, i);
        if (base == node->name)
            return inherited;
        window->partition_by = inherited->partition_by;
        window->order_by = node->n_order_clause > 0 ? window->order_by : inherited->order_by;
        return window;
    }
    if (name != NULL && parser->error == NULL)
        tv_fail_at(&parser->error, parser->at, "there is no window \"%s\"", name);
    return window;
}

static TvWindow *parse_over(TvParser *parser, const PgQuery__WindowDef *node)
{
    return extend_window(parser, node, *node->name != '\0' ? node->name : node->refname,
                         parser->outer ? parser->outer->n_window_clause : 0);
}

static TvExpr *parse_call(TvParser *parser, const PgQuery__FuncCall *node)
{
    const TvItem *source = tv_parse_locate(parser, node->location);
    const char *name = tv_parse_name(parser, node->funcname[node->n_funcname - 1]->string->sval);
    if (node->n_funcname > 1 && !tv_token_is(&source->token, "pg_catalog at"))
        return tv_parse_refuse(parser, "a function with a schema's name");
    if (node->agg_star && g_ascii_strcasecmp(name, "count") != 0)
        return tv_parse_refuse(parser, "(*) for any function but COUNT");
    if (node->agg_within_group && !tv_orders_within_group(name))
        return tv_parse_refuse(parser, "WITHIN GROUP for this function");
    GPtrArray *args = tv_parse_exprs(parser, node->args, node->n_args);
    if (source->swapped && args->len == 2)
        g_ptr_array_add(args, g_ptr_array_remove_index(args, 0));
    if (g_ascii_strcasecmp(name, "group_concat") == 0 &&
        (source->separator > 0 || parser->plan->dialect == TV_DIALECT_MYSQL)) {
        TvExpr *joined =
            args->len == 1 ? args->pdata[0] : call(parser, TV_FN_CONCAT, args, source->token.at);
        g_ptr_array_set_size(args, 0);
        g_ptr_array_add(args, joined);
        if (source->separator > 0)
            g_ptr_array_add(args, parse_value(parser, item(parser, source->separator)));
    }
    TvExpr *expr = call(parser, TV_FN_OTHER, args, source->token.at);
    expr->name = name;
    expr->distinct = node->agg_distinct;
    expr->filter = tv_parse_expr(parser, node->agg_filter);
    if (node->n_agg_order > 0)
        expr->order_by = tv_parse_order(parser, node->agg_order, node->n_agg_order);
    if (node->over != NULL)
        expr->window = parse_over(parser, node->over);
    return expr;
}

static TvExpr *parse_named(TvParser *parser, TvFunction function, const PgQuery__Node *arg,
                           const PgQuery__Node *name, int location)
{
    tv_parse_locate(parser, location);
    TvExpr *expr = call_on(parser, function, arg);
    expr->name = tv_parse_name(parser, name->string->sval);
    return expr;
}

TvExpr *tv_parse_expr(TvParser *parser, const PgQuery__Node *node)
{
    if (node == NULL)
        return NULL;
    if (++parser->terms > TV_SQL_MOST_TERMS)
        return tv_parse_refuse(parser, "SQL with so many terms");
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_PARAM_REF:
        return parse_value(parser, item(parser, (size_t)node->param_ref->number));
    case PG_QUERY__NODE__NODE_A_CONST:
        tv_parse_locate(parser, node->a_const->location);
        if (node->a_const->isnull)
            return literal(parser, tv_null());
        /* The only number that the grammar makes up is the 1 of FETCH FIRST ROW. */
        return literal(parser, node->a_const->val_case == PG_QUERY__A__CONST__VAL_BOOLVAL
                                   ? tv_boolean(node->a_const->boolval->boolval)
                                   : tv_integer(1));
    case PG_QUERY__NODE__NODE_SET_TO_DEFAULT:
        tv_parse_locate(parser, node->set_to_default->location);
        return parser->plan->kind == TV_PLAN_INSERT || parser->plan->kind == TV_PLAN_UPDATE
                   ? literal(parser, tv_null())
                   : tv_parse_refuse(parser, "DEFAULT as a value");
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return parse_column(parser, node->column_ref);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return parse_operation(parser, node->a_expr);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
        return parse_logic(parser, node->bool_expr);
    case PG_QUERY__NODE__NODE_NULL_TEST:
        tv_parse_locate(parser, node->null_test->location);
        return negate_if(parser, node->null_test->nulltesttype != PG_QUERY__NULL_TEST_TYPE__IS_NULL,
                         call_on(parser, TV_FN_IS_NULL, node->null_test->arg));
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
        return parse_truth_test(parser, node->boolean_test);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return parse_case(parser, node->case_expr);
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return parse_subquery(parser, node->sub_link);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return parse_call(parser, node->func_call);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return parse_named(parser, TV_FN_CAST, node->type_cast->arg,
                           node->type_cast->type_name->names[0], node->type_cast->location);
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        return parse_named(parser, TV_FN_COLLATE, node->collate_clause->arg,
                           node->collate_clause->collname[0], node->collate_clause->location);
    case PG_QUERY__NODE__NODE_ROW_EXPR: {
        TvPosition at = tv_parse_locate(parser, node->row_expr->location)->token.at;
        return call(parser, TV_FN_ROW,
                    tv_parse_exprs(parser, node->row_expr->args, node->row_expr->n_args), at);
    }
    default:
        return tv_parse_refuse(parser,
                               "a field of a composite value, or a list of columns to set,");
    }
}
