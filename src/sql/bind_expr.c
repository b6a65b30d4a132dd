#include "sql/bind.h"

#include "sql/builtin.h"
#include "sql/lexer.h"
#include "sql/walk.h"

bool tv_bind_count(TvBinder *binder, unsigned terms, TvPosition at)
{
    binder->terms += terms;
    return binder->terms <= TV_SQL_MOST_TERMS ||
           tv_fail_at(binder->error, at, "written out, the SQL has more than %d terms",
                      TV_SQL_MOST_TERMS);
}

TvRelation *tv_bind_find_relation(const TvSelect *select, const char *qualifier)
{
    TvRelation *found = NULL;
    const char *dot = strrchr(qualifier, '.');
    for (unsigned i = 0; i < select->relations->len; i++) {
        TvRelation *relation = select->relations->pdata[i];
        if (strcmp(relation->alias, qualifier) == 0 ||
            (dot != NULL && relation->name != NULL && tv_names_alike(relation->name, qualifier)))
            return relation;
        if (found == NULL && (tv_names_alike(relation->alias, qualifier) ||
                              (dot != NULL && tv_names_alike(relation->alias, dot + 1))))
            found = relation;
    }
    return found;
}

bool tv_bind_find_column(TvBinder *binder, const GPtrArray *columns, const char *name,
                         TvPosition at, TvExpr **found)
{
    TvExpr *rival = NULL;
    *found = NULL;
    for (unsigned i = 0; i < columns->len; i++) {
        TvExpr *column = columns->pdata[i];
        if (!tv_names_alike(column->name, name))
            continue;
        bool exact = strcmp(column->name, name) == 0;
        bool was_exact = *found != NULL && strcmp((*found)->name, name) == 0;
        if (*found == NULL || (exact && !was_exact && column->relation == (*found)->relation)) {
            *found = column;
            rival = NULL;
        } else if (exact == was_exact || column->relation != (*found)->relation) {
            rival = column;
        }
    }
    if (rival == NULL)
        return true;
    tv_fail_at(binder->error, at, "column \"%s\" is ambiguous", name);
    if (rival->relation && (*found)->relation && rival->relation != (*found)->relation)
        tv_error_hint(binder->error, "write %s.%s or %s.%s", (*found)->relation->alias, name,
                      rival->relation->alias, name);
    return false;
}

int tv_bind_find_output(const TvSelect *select, unsigned count, const char *name)
{
    int found = -1;
    for (unsigned i = 0; i < count; i++) {
        const TvOutput *output = select->outputs->pdata[i];
        if (tv_names_alike(output->name, name) && output->aliased)
            return (int)i;
        if (tv_names_alike(output->name, name) && found < 0)
            found = (int)i;
    }
    return found;
}

GPtrArray *tv_bind_columns(TvBinder *binder, TvRelation *relation, const char *name)
{
    GPtrArray *columns = tv_plan_list(binder->plan);
    for (unsigned i = 0; i < relation->column_count; i++)
        if (name == NULL || tv_names_alike(relation->columns[i].name, name))
            g_ptr_array_add(columns, tv_plan_column(binder->plan, relation, i, relation->at));
    return columns;
}

static bool names_rowid(const TvBinder *binder, const TvExpr *name)
{
    return binder->plan->dialect == TV_DIALECT_SQLITE &&
           tv_word_is(name->name, strlen(name->name), "rowid _rowid_ oid");
}

/* `relation` may be NULL. */
static TvExpr *find_rowid(TvBinder *binder, const TvExpr *name, TvRelation *relation)
{
    for (unsigned i = 0; relation != NULL && i < relation->column_count; i++)
        if (relation->columns[i].is_rowid && names_rowid(binder, name))
            return tv_plan_column(binder->plan, relation, i, name->at);
    return NULL;
}

static bool fail_no_column(TvBinder *binder, const TvExpr *name, TvRelation *relation)
{
    const GPtrArray *columns =
        relation ? tv_bind_columns(binder, relation, NULL) : binder->scope->columns;
    const GPtrArray *relations = binder->scope->select->relations;
    if (relation == NULL && relations->len == 1)
        relation = relations->pdata[0];
    if (relation != NULL && *relation->alias != '\0')
        tv_fail_at(binder->error, name->at, "table \"%s\" has no column \"%s\"",
                   relation->name ? relation->name : relation->alias, name->name);
    else
        tv_fail_at(binder->error, name->at, "there is no column \"%s\"", name->name);
    if (names_rowid(binder, name))
        return tv_error_hint(binder->error, "only a rowid that is an INTEGER PRIMARY KEY is kept");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (unsigned i = 0; columns != NULL && i < columns->len; i++)
        g_ptr_array_add(names, (char *)((const TvExpr *)columns->pdata[i])->name);
    tv_error_suggest(binder->error, name->name, (const char **)names->pdata, names->len);
    return name->quoted &&
           tv_error_hint(binder->error, "text needs single quotes: '%s'", name->name);
}

static TvExpr *find_alias(const TvScope *scope, const char *name)
{
    int found = tv_bind_find_output(scope->select, scope->bound_outputs, name);
    return found < 0 ? NULL : ((TvOutput *)scope->select->outputs->pdata[found])->expr;
}

/* MySQL's HAVING takes an alias before a column, unless the rows are grouped by that column. */
static bool column_wins(const TvScope *scope, const TvExpr *column)
{
    for (unsigned i = 0; i < scope->select->group_by->len; i++)
        if (tv_expr_equal(scope->select->group_by->pdata[i], column))
            return true;
    return scope->aliases != TV_ALIASES_FIRST || scope->clause != NULL;
}

static bool find_in_scope(TvBinder *binder, const TvScope *scope, const TvExpr *name,
                          TvExpr **found)
{
    if (name->qualifier != NULL) {
        TvRelation *relation = tv_bind_find_relation(scope->select, name->qualifier);
        if (relation == NULL)
            return true;
        if (!tv_bind_find_column(binder, tv_bind_columns(binder, relation, name->name), name->name,
                                 name->at, found))
            return false;
        *found = *found ? *found : find_rowid(binder, name, relation);
        return *found != NULL || fail_no_column(binder, name, relation);
    }
    if (!tv_bind_find_column(binder, scope->columns, name->name, name->at, found))
        return false;
    const GPtrArray *relations = scope->select->relations;
    if (*found == NULL && relations->len > 0 && names_rowid(binder, name) &&
        find_alias(scope, name->name) == NULL) {
        /* It must not be taken for that of an enclosing select. */
        TvRelation *relation = relations->len == 1 ? relations->pdata[0] : NULL;
        *found = find_rowid(binder, name, relation);
        return *found != NULL || fail_no_column(binder, name, relation);
    }
    TvExpr *alias = scope->aliases != TV_ALIASES_NONE ? find_alias(scope, name->name) : NULL;
    if (alias == NULL || (*found != NULL && column_wins(scope, *found)))
        return true;
    *found = alias;
    bool misplaced = (scope->clause != NULL && tv_expr_contains(alias, TV_EXPR_AGGREGATE)) ||
                     (!scope->allows_windows && tv_expr_contains(alias, TV_EXPR_WINDOW));
    return !misplaced ||
           tv_fail_at(binder->error, name->at,
                      "\"%s\" is computed after this clause, so it cannot be used here",
                      name->name);
}

static bool bind_name(TvBinder *binder, TvExpr **slot)
{
    TvExpr *name = *slot;
    if (name->name == NULL)
        return tv_fail_at(binder->error, name->at, "* can only stand in a select list");
    for (TvScope *scope = binder->scope; scope != NULL; scope = scope->outer) {
        TvExpr *found = NULL;
        if (scope->columns != NULL && !find_in_scope(binder, scope, name, &found))
            return false;
        if (found == NULL)
            continue;
        for (TvScope *inner = binder->scope; inner != scope; inner = inner->outer)
            inner->select->correlated = true;
        *slot = found->kind == TV_EXPR_COLUMN
                    ? tv_plan_column(binder->plan, found->relation, found->column, name->at)
                    : found;
        return tv_bind_count(binder, found->weight, name->at);
    }
    if (name->qualifier != NULL)
        return tv_fail_at(binder->error, name->at, "no table is called \"%s\" here",
                          name->qualifier);
    /* SQLite takes "text" as a string where there is no such column. */
    if (!name->quoted || binder->plan->dialect != TV_DIALECT_SQLITE)
        return fail_no_column(binder, name, NULL);
    *slot = tv_plan_literal(binder->plan, tv_text(name->name), name->at);
    return true;
}

static bool bind_all(TvBinder *binder, TvExpr **exprs, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (!tv_bind_expr(binder, &exprs[i]))
            return false;
    return true;
}

static bool bind_keys(TvBinder *binder, GPtrArray *keys)
{
    for (unsigned i = 0; keys != NULL && i < keys->len; i++)
        if (!tv_bind_expr(binder, &((TvSortKey *)keys->pdata[i])->expr))
            return false;
    return true;
}

static bool bind_parts(TvBinder *binder, TvExpr *expr)
{
    TvWindow *window = expr->window;
    return bind_all(binder, expr->args, expr->arg_count) && tv_bind_expr(binder, &expr->filter) &&
           bind_keys(binder, expr->order_by) &&
           (window == NULL ||
            (bind_all(binder, (TvExpr **)window->partition_by->pdata, window->partition_by->len) &&
             bind_keys(binder, window->order_by) && tv_bind_expr(binder, &window->start.offset) &&
             tv_bind_expr(binder, &window->end.offset)));
}

static bool check_no_rows(TvBinder *binder, TvExpr *const *exprs, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (tv_expr_is_call(exprs[i], TV_FN_ROW))
            return tv_fail_at(binder->error, exprs[i]->at,
                              "a row of values is supported only in a comparison or with IN");
    return true;
}

static bool bind_operand(TvBinder *binder, TvExpr **slot)
{
    if (!tv_expr_is_call(*slot, TV_FN_ROW))
        return tv_bind_expr(binder, slot);
    return bind_parts(binder, *slot);
}

static bool bind_subquery(TvBinder *binder, TvExpr *expr)
{
    if (binder->catalog == NULL)
        return tv_fail_at(binder->error, expr->at, "a subquery cannot stand in this expression");
    if ((expr->arg_count > 0 && !bind_operand(binder, &expr->args[0])) ||
        !tv_bind_select(binder, expr->select))
        return false;
    const GPtrArray *outputs = expr->select->outputs;
    bool is_row = expr->arg_count > 0 && tv_expr_is_call(expr->args[0], TV_FN_ROW);
    unsigned wanted = is_row ? expr->args[0]->arg_count : 1;
    if (expr->kind != TV_EXPR_EXISTS && outputs->len != wanted)
        return tv_fail_at(binder->error, expr->at, "the subquery gives %u columns, not %u",
                          outputs->len, wanted);
    expr->type = expr->kind == TV_EXPR_SUBQUERY ? ((const TvOutput *)outputs->pdata[0])->type
                                                : (TvType){TV_BOOLEAN};
    return !is_row || (expr->kind == TV_EXPR_ANY && expr->function == TV_FN_EQUAL) ||
           check_no_rows(binder, expr->args, 1);
}

TvExpr *tv_bind_new_call(TvBinder *binder, TvFunction function, TvExpr *const *args, unsigned count,
                         TvPosition at)
{
    if (count == 1 && (function == TV_FN_AND || function == TV_FN_OR))
        return args[0];
    TvExpr *call = tv_plan_call(binder->plan, function, args, count, at);
    return tv_type_call(binder, call) ? call : NULL;
}

static bool add_equality(TvBinder *binder, GPtrArray *terms, TvExpr *left, TvExpr *right)
{
    TvExpr *equal = tv_bind_new_call(binder, TV_FN_EQUAL, (TvExpr *[]){left, right}, 2, right->at);
    g_ptr_array_add(terms, equal);
    return equal != NULL && tv_bind_count(binder, left->weight, right->at);
}

static bool check_row(TvBinder *binder, const TvExpr *row, unsigned count)
{
    enum { MOST_VALUES = TV_SQL_MOST_DEPTH / 4 }; /* comparing them in order nests */
    if (!tv_expr_is_call(row, TV_FN_ROW) || row->arg_count != count)
        return tv_fail_at(binder->error, row->at, "a row of %u values is expected", count);
    return (count > 0 && count <= MOST_VALUES) ||
           tv_fail_at(binder->error, row->at, "a row must have from 1 to %d values", MOST_VALUES);
}

/* (a, b) IN ((1, 2), ...), and likewise = and <>, in terms of single values. */
static bool bind_row_comparison(TvBinder *binder, TvExpr **slot)
{
    const TvExpr *call = *slot;
    const TvExpr *row = call->args[0];
    GPtrArray *choices = tv_plan_list(binder->plan);
    for (unsigned i = 0; i < call->arg_count; i++) {
        TvExpr *other = call->args[i];
        if (!check_row(binder, other, row->arg_count))
            return false;
        GPtrArray *terms = tv_plan_list(binder->plan);
        bool bound = bind_parts(binder, other);
        for (unsigned j = 0; bound && i > 0 && j < row->arg_count; j++)
            bound = add_equality(binder, terms, row->args[j], other->args[j]);
        if (!bound)
            return false;
        if (i > 0)
            g_ptr_array_add(choices, tv_bind_new_call(binder, TV_FN_AND, (TvExpr **)terms->pdata,
                                                      terms->len, other->at));
    }
    *slot = tv_bind_new_call(binder, TV_FN_OR, (TvExpr **)choices->pdata, choices->len, call->at);
    if (call->function == TV_FN_NOT_EQUAL && *slot != NULL)
        *slot = tv_bind_new_call(binder, TV_FN_NOT, slot, 1, call->at);
    return *slot != NULL;
}

static TvExpr *new_pair(TvBinder *binder, TvFunction function, TvExpr *left, TvExpr *right)
{
    if (left == NULL || right == NULL)
        return NULL;
    return tv_bind_new_call(binder, function, (TvExpr *[]){left, right}, 2, right->at);
}

/* (a, b) > (x, y) becomes a >= x AND (a > x OR b > y), whose first term an index can serve. */
static bool bind_row_order(TvBinder *binder, TvExpr **slot)
{
    const TvExpr *call = *slot;
    TvExpr *left = call->args[0];
    TvExpr *right = call->args[1];
    if (!check_row(binder, right, left->arg_count) || !bind_parts(binder, left) ||
        !bind_parts(binder, right))
        return false;
    bool is_less = call->function <= TV_FN_LESS_EQUAL;
    unsigned i = left->arg_count - 1;
    *slot = new_pair(binder, call->function, left->args[i], right->args[i]);
    while (*slot != NULL && i-- > 0) {
        TvExpr *one = left->args[i];
        TvExpr *other = right->args[i];
        TvExpr *beyond = new_pair(binder, is_less ? TV_FN_LESS : TV_FN_GREATER, one, other);
        if (beyond == NULL || !tv_bind_count(binder, one->weight + other->weight, call->at))
            return false;
        TvExpr *reaches =
            new_pair(binder, is_less ? TV_FN_LESS_EQUAL : TV_FN_GREATER_EQUAL, one, other);
        *slot = new_pair(binder, TV_FN_AND, reaches, new_pair(binder, TV_FN_OR, beyond, *slot));
    }
    return *slot != NULL;
}

/* CASE x WHEN a THEN ... becomes CASE WHEN x = a THEN ... */
static bool expand_case(TvBinder *binder, TvExpr *call)
{
    GPtrArray *args = tv_plan_list(binder->plan);
    for (unsigned i = 1; i < call->arg_count; i++) {
        if (i % 2 == 0 || i + 1 == call->arg_count)
            g_ptr_array_add(args, call->args[i]);
        else if (!add_equality(binder, args, call->args[0], call->args[i]))
            return false;
    }
    call->args = (TvExpr **)args->pdata;
    call->arg_count = args->len;
    call->name = NULL;
    call->simple = true;
    return true;
}

static bool place_aggregate(TvBinder *binder, TvExpr **slot)
{
    TvExpr *call = *slot;
    TvSelect *select = binder->scope->select;
    if (binder->scope->clause != NULL)
        return tv_fail_at(binder->error, call->at,
                          "%s() works on many rows, so it cannot stand in %s", call->name,
                          binder->scope->clause);
    g_autoptr(GPtrArray) relations = tv_expr_relations(call);
    bool own = relations->len == 0;
    for (unsigned i = 0; i < relations->len; i++)
        own |= ((const TvRelation *)relations->pdata[i])->owner == select;
    if (!own)
        return tv_fail_at(binder->error, call->at,
                          "an aggregate over the columns of an enclosing select is not supported");
    unsigned known = 0;
    if (g_ptr_array_find_with_equal_func(select->aggregates, call, tv_bind_same, &known))
        *slot = select->aggregates->pdata[known];
    else
        g_ptr_array_add(select->aggregates, call);
    return true;
}

static bool place_call(TvBinder *binder, TvExpr **slot)
{
    TvExpr *call = *slot;
    bool decorated = call->distinct || call->filter != NULL || call->order_by != NULL;
    bool is_window = call->function >= TV_FN_ROW_NUMBER && call->function != TV_FN_OTHER;
    bool is_aggregate = call->function >= TV_FN_COUNT && tv_builtin_is_aggregate(call);
    if (call->window == NULL && is_window)
        return tv_fail_at(binder->error, call->at, "%s() needs OVER (...)", call->name);
    if (call->window == NULL && !decorated && !is_aggregate)
        return true;
    if (call->function < TV_FN_COUNT)
        return tv_fail_at(binder->error, call->at, "%s() is not an aggregate",
                          tv_function_name(call->function));
    call->order_by = call->order_by ? call->order_by : tv_plan_list(binder->plan);
    call->kind = call->window ? TV_EXPR_WINDOW : TV_EXPR_AGGREGATE;
    if (call->window == NULL)
        return place_aggregate(binder, slot);
    g_ptr_array_add(binder->scope->select->windows, call);
    return binder->scope->allows_windows ||
           tv_fail_at(binder->error, call->at,
                      "a window function can only stand in a select list or in ORDER BY");
}

static bool bind_call(TvBinder *binder, TvExpr **slot)
{
    TvExpr *call = *slot;
    TvScope *scope = binder->scope;
    if ((call->function == TV_FN_EQUAL || call->function == TV_FN_NOT_EQUAL ||
         call->function == TV_FN_IN) &&
        call->arg_count > 1 && tv_expr_is_call(call->args[0], TV_FN_ROW))
        return bind_row_comparison(binder, slot);
    if (call->function >= TV_FN_LESS && call->function <= TV_FN_GREATER_EQUAL &&
        call->arg_count == 2 && tv_expr_is_call(call->args[0], TV_FN_ROW))
        return bind_row_order(binder, slot);
    if (!check_no_rows(binder, slot, 1))
        return false;
    bool by_name = call->function == TV_FN_OTHER;
    TvScope before = *scope;
    if (by_name && call->window == NULL && tv_builtin_is_aggregate(call))
        scope->clause = "another aggregate";
    scope->allows_windows &= call->window == NULL && scope->clause == NULL;
    bool bound = bind_parts(binder, call);
    *scope = before;
    return bound && (call->function != TV_FN_CASE || !call->name || expand_case(binder, call)) &&
           (!by_name || tv_resolve_call(binder, call)) && tv_type_call(binder, call) &&
           (call->kind != TV_EXPR_CALL || place_call(binder, slot));
}

bool tv_bind_expr(TvBinder *binder, TvExpr **slot)
{
    TvExpr *expr = *slot;
    if (expr == NULL)
        return true;
    if (expr->kind == TV_EXPR_NAME)
        return bind_name(binder, slot);
    if (expr->kind == TV_EXPR_PARAMETER && binder->catalog == NULL)
        return tv_fail_at(binder->error, expr->at, "a parameter cannot stand in this expression");
    unsigned before = binder->terms;
    bool bound = tv_bind_count(binder, 1, expr->at) &&
                 (expr->select == NULL || bind_subquery(binder, expr)) &&
                 (expr->kind != TV_EXPR_CALL || bind_call(binder, slot));
    if (bound)
        (*slot)->weight = binder->terms - before;
    return bound;
}

gboolean tv_bind_same(const void *left, const void *right)
{
    return tv_expr_equal(left, right);
}

bool tv_bind_lone_expression(TvPlan *plan, const TvTable *table, GError **error)
{
    TvScope scope = {.select = tv_plan_select(plan, plan->at), .clause = "this expression"};
    TvBinder binder = {.plan = plan, .scope = &scope, .error = error};
    plan->target = tv_plan_alloc(plan, sizeof *plan->target);
    *plan->target = (TvRelation){.at = plan->at,
                                 .alias = table->name,
                                 .name = table->name,
                                 .table = (TvTable *)table,
                                 .column_names = tv_plan_list(plan),
                                 .using = tv_plan_list(plan)};
    if (!tv_bind_relation(&binder, plan->target, NULL))
        return false;
    scope.columns = tv_bind_columns(&binder, plan->target, NULL);
    return tv_bind_expr(&binder, &plan->expr);
}
