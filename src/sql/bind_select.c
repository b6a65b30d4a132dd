#include "sql/bind.h"

#include "sql/walk.h"

static TvOutput *add_output(TvPlan *plan, GPtrArray *outputs, const char *name, TvType type)
{
    TvOutput *output = tv_plan_alloc(plan, sizeof *output);
    *output = (TvOutput){name, type};
    g_ptr_array_add(outputs, output);
    return output;
}

static bool bind_ctes(TvBinder *binder)
{
    TvScope *scope = binder->scope;
    for (unsigned i = 0; i < scope->select->ctes->len; i++) {
        TvCte *cte = scope->select->ctes->pdata[i];
        scope->cte_count = i + (cte->recursive && cte->select->kind == TV_SELECT_UNION);
        cte->recursive = false;
        if (!tv_bind_select(binder, cte->select))
            return false;
        scope->cte_count = i + 1;
    }
    return true;
}

static bool expand_star(TvBinder *binder, const TvExpr *star)
{
    TvSelect *select = binder->scope->select;
    const GPtrArray *columns = binder->scope->columns;
    if (star->qualifier != NULL) {
        TvRelation *relation = tv_bind_find_relation(select, star->qualifier);
        if (relation == NULL)
            return tv_fail_at(binder->error, star->at, "no table is called \"%s\" here",
                              star->qualifier);
        columns = tv_bind_columns(binder, relation, NULL);
    }
    for (unsigned i = 0; i < columns->len; i++) {
        TvExpr *column = columns->pdata[i];
        add_output(binder->plan, select->outputs, column->name, column->type)->expr = column;
    }
    return columns->len > 0 ? tv_bind_count(binder, columns->len, star->at)
                            : tv_fail_at(binder->error, star->at, "* needs a table in FROM");
}

/* The name that PostgreSQL gives an expression that is not yet bound. */
static const char *postgres_name(TvPlan *plan, const TvExpr *expr)
{
    if (expr->kind == TV_EXPR_NAME)
        return expr->name;
    if (expr->kind == TV_EXPR_SUBQUERY && expr->select->outputs->len > 0) {
        const TvOutput *inner = expr->select->outputs->pdata[0];
        return inner->aliased ? inner->name : postgres_name(plan, inner->expr);
    }
    if (expr->kind != TV_EXPR_CALL)
        return expr->kind == TV_EXPR_EXISTS ? "exists" : NULL;
    const char *inner = expr->function == TV_FN_CAST || expr->function == TV_FN_COLLATE
                            ? postgres_name(plan, expr->args[0])
                        : expr->function == TV_FN_CASE ? "case"
                                                       : NULL;
    if (inner != NULL || expr->name == NULL || !g_ascii_isalpha(*expr->name))
        return inner;
    g_autofree char *lower = g_ascii_strdown(expr->name, (gssize)strcspn(expr->name, "( "));
    return tv_arena_copy(&plan->arena, lower, strlen(lower));
}

static bool bind_output(TvBinder *binder, TvOutput *output)
{
    const TvExpr *written = output->expr;
    TvDialect dialect = binder->plan->dialect;
    bool is_name = written->kind == TV_EXPR_NAME;
    if (!output->aliased && (dialect == TV_DIALECT_POSTGRESQL || is_name)) {
        const char *name = postgres_name(binder->plan, written);
        output->name = name ? name : "?column?";
    }
    if (!output->aliased && dialect == TV_DIALECT_MYSQL && written->value.kind == TV_TEXT)
        output->name = written->value.bytes;
    if (!tv_bind_expr(binder, &output->expr))
        return false;
    if (!output->aliased && is_name && dialect != TV_DIALECT_MYSQL && output->expr->name != NULL)
        output->name = output->expr->name;
    output->type = output->expr->type;
    g_ptr_array_add(binder->scope->select->outputs, output);
    return true;
}

static bool is_star(const TvOutput *output)
{
    return output->expr->kind == TV_EXPR_NAME && output->expr->name == NULL && !output->aliased;
}

static bool bind_outputs(TvBinder *binder)
{
    TvSelect *select = binder->scope->select;
    const GPtrArray *written = select->outputs;
    select->outputs = tv_plan_list(binder->plan);
    for (unsigned i = 0; i < written->len; i++) {
        TvOutput *output = written->pdata[i];
        select->is_star = written->len == 1 && is_star(output) && output->expr->qualifier == NULL;
        if (!(is_star(output) ? expand_star(binder, output->expr) : bind_output(binder, output)))
            return false;
    }
    binder->scope->bound_outputs = select->outputs->len;
    return true;
}

/* The output that a term of ORDER BY or GROUP BY gives by position or, if `by_name`, by name. */
static bool find_output(TvBinder *binder, const TvExpr *term, bool by_name, int *output)
{
    const TvSelect *select = binder->scope->select;
    *output = -1;
    if (by_name && term->kind == TV_EXPR_NAME && term->name != NULL &&
        (term->qualifier == NULL || select->kind != TV_SELECT_PLAIN))
        *output = tv_bind_find_output(select, select->outputs->len, term->name);
    if (term->kind != TV_EXPR_LITERAL || term->value.kind != TV_INTEGER)
        return true;
    if (term->value.integer < 1 || term->value.integer > select->outputs->len)
        return tv_fail_at(binder->error, term->at,
                          "there is no column %" G_GINT64_FORMAT " in a list of %u",
                          term->value.integer, select->outputs->len);
    *output = (int)term->value.integer - 1;
    return true;
}

static bool bind_term(TvBinder *binder, TvExpr **term, bool by_name, int *output)
{
    const TvSelect *select = binder->scope->select;
    TvPosition at = (*term)->at;
    if (tv_expr_is_call(*term, TV_FN_COLLATE) && select->kind == TV_SELECT_PLAIN) {
        bool bound =
            bind_term(binder, &(*term)->args[0], by_name, output) && tv_type_call(binder, *term);
        (*term)->weight += (*term)->args[0]->weight;
        *output = -1;
        return bound;
    }
    if (!find_output(binder, *term, by_name, output))
        return false;
    if (*output >= 0) {
        *term = ((TvOutput *)select->outputs->pdata[*output])->expr;
        return *term == NULL || tv_bind_count(binder, (*term)->weight, at);
    }
    if (select->kind != TV_SELECT_PLAIN)
        return tv_fail_at(binder->error, at,
                          "here ORDER BY needs the name or the position of a column");
    if (!tv_bind_expr(binder, term))
        return false;
    for (unsigned i = select->outputs->len; i > 0; i--)
        if (tv_expr_equal(((TvOutput *)select->outputs->pdata[i - 1])->expr, *term))
            *output = (int)i - 1;
    return true;
}

static bool bind_terms(TvBinder *binder, GPtrArray *terms, bool by_name)
{
    for (unsigned i = 0; i < terms->len; i++) {
        TvExpr **term = (TvExpr **)&terms->pdata[i];
        int output = 0;
        if (!bind_term(binder, term, by_name, &output))
            return false;
        if (!by_name &&
            (tv_expr_contains(*term, TV_EXPR_AGGREGATE) || tv_expr_contains(*term, TV_EXPR_WINDOW)))
            return tv_fail_at(binder->error, (*term)->at, "rows cannot be grouped by an aggregate");
    }
    return true;
}

static void enter_clause(TvScope *scope, const char *clause, bool allows_windows)
{
    scope->clause = clause;
    scope->allows_windows = allows_windows;
}

static bool bind_plain(TvBinder *binder)
{
    TvScope *scope = binder->scope;
    TvSelect *select = scope->select;
    TvDialect dialect = binder->plan->dialect;
    if (!tv_bind_from(binder))
        return false;
    enter_clause(scope, NULL, true);
    if (!bind_outputs(binder))
        return false;
    enter_clause(scope, "WHERE", false);
    scope->aliases = dialect == TV_DIALECT_SQLITE ? TV_ALIASES_LAST : TV_ALIASES_NONE;
    if (!tv_bind_expr(binder, &select->where))
        return false;
    enter_clause(scope, "GROUP BY", false);
    scope->aliases = TV_ALIASES_LAST;
    if (!bind_terms(binder, select->group_by, false))
        return false;
    enter_clause(scope, NULL, false);
    scope->aliases = dialect == TV_DIALECT_MYSQL ? TV_ALIASES_FIRST : TV_ALIASES_LAST;
    if (!tv_bind_expr(binder, &select->having))
        return false;
    enter_clause(scope, NULL, true);
    scope->aliases = TV_ALIASES_LAST;
    return bind_terms(binder, select->distinct_on, true);
}

static bool bind_values(TvBinder *binder)
{
    TvSelect *select = binder->scope->select;
    TvPlan *plan = binder->plan;
    const GPtrArray *first = select->rows->pdata[0];
    for (unsigned i = 0; i < first->len; i++) {
        g_autofree char *name = plan->dialect == TV_DIALECT_MYSQL
                                    ? g_strdup_printf("column_%u", i)
                                    : g_strdup_printf("column%u", i + 1);
        add_output(plan, select->outputs, tv_arena_copy(&plan->arena, name, strlen(name)),
                   (TvType){0});
    }
    enter_clause(binder->scope, "VALUES", false);
    for (unsigned i = 0; i < select->rows->len; i++) {
        GPtrArray *row = select->rows->pdata[i];
        if (row->len != first->len)
            return tv_fail_at(binder->error, ((TvExpr *)row->pdata[0])->at,
                              "this row has %u values, but the first has %u", row->len, first->len);
        for (unsigned j = 0; j < row->len; j++) {
            TvOutput *output = select->outputs->pdata[j];
            if (!tv_bind_expr(binder, (TvExpr **)&row->pdata[j]))
                return false;
            output->type =
                tv_type_common(output->type, ((TvExpr *)row->pdata[j])->type, plan->dialect);
        }
    }
    return true;
}

static bool bind_set_operation(TvBinder *binder)
{
    TvSelect *select = binder->scope->select;
    if (!tv_bind_select(binder, select->left) || !tv_bind_select(binder, select->right))
        return false;
    const GPtrArray *left = select->left->outputs;
    const GPtrArray *right = select->right->outputs;
    if (left->len != right->len)
        return tv_fail_at(binder->error, select->right->at,
                          "this select has %u columns, but the one before it has %u", right->len,
                          left->len);
    for (unsigned i = 0; i < left->len; i++) {
        const TvOutput *first = left->pdata[i];
        TvType type = tv_type_common(first->type, ((const TvOutput *)right->pdata[i])->type,
                                     binder->plan->dialect);
        add_output(binder->plan, select->outputs, first->name, type)->aliased = first->aliased;
    }
    return true;
}

/* LIMIT ALL, and SQLite's negative limit, are no limit. */
static bool bind_limit(TvBinder *binder, TvExpr **limit)
{
    binder->scope->columns = NULL;
    enter_clause(binder->scope, "LIMIT", false);
    if (!tv_bind_expr(binder, limit))
        return false;
    if (*limit == NULL || (*limit)->kind != TV_EXPR_LITERAL)
        return true;
    TvValue value = (*limit)->value;
    if (value.kind == TV_NULL || (value.kind == TV_INTEGER && value.integer < 0 &&
                                  binder->plan->dialect == TV_DIALECT_SQLITE))
        *limit = NULL;
    else if (value.kind == TV_DECIMAL && value.length > 18 &&
             strspn(value.bytes, "0123456789") == value.length)
        *limit = tv_plan_literal(binder->plan, tv_integer(INT64_MAX), (*limit)->at);
    else if (value.kind != TV_INTEGER || value.integer < 0)
        return tv_fail_at(binder->error, (*limit)->at, "LIMIT and OFFSET need a count of rows");
    return true;
}

static bool add_bare_column(const TvExpr *expr, void *data)
{
    TvSelect *select = data;
    if (g_ptr_array_find(select->aggregates, expr, NULL) ||
        g_ptr_array_find_with_equal_func(select->group_by, expr, tv_bind_same, NULL))
        return false;
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->owner == select &&
        !g_ptr_array_find_with_equal_func(select->bare_columns, expr, tv_bind_same, NULL))
        g_ptr_array_add(select->bare_columns, (TvExpr *)expr);
    return true;
}

static void find_bare_columns(TvSelect *select)
{
    for (unsigned i = 0; i < select->outputs->len; i++)
        tv_expr_walk_deep(((TvOutput *)select->outputs->pdata[i])->expr, add_bare_column, select);
    tv_expr_walk_deep(select->having, add_bare_column, select);
    for (unsigned i = 0; i < select->distinct_on->len; i++)
        tv_expr_walk_deep(select->distinct_on->pdata[i], add_bare_column, select);
    for (unsigned i = 0; i < select->order_by->len; i++)
        tv_expr_walk_deep(((TvSortKey *)select->order_by->pdata[i])->expr, add_bare_column, select);
}

/* With no grouping, MySQL's HAVING is one more filter. */
static bool settle_grouping(TvBinder *binder, TvSelect *select)
{
    select->grouped = select->group_by->len + select->set_count + select->aggregates->len > 0;
    if (!select->grouped && select->having != NULL && binder->plan->dialect == TV_DIALECT_MYSQL) {
        TvExpr *both[] = {g_steal_pointer(&select->having), select->where};
        select->where = tv_bind_new_call(binder, TV_FN_AND, both, both[1] ? 2 : 1, both[0]->at);
        return select->where != NULL;
    }
    select->grouped |= select->having != NULL;
    if (select->grouped)
        find_bare_columns(select);
    return true;
}

static bool bind_clauses(TvBinder *binder, TvSelect *select)
{
    if (!bind_ctes(binder) || !(select->kind == TV_SELECT_PLAIN    ? bind_plain(binder)
                                : select->kind == TV_SELECT_VALUES ? bind_values(binder)
                                                                   : bind_set_operation(binder)))
        return false;
    for (unsigned i = 0; i < select->order_by->len; i++) {
        TvSortKey *key = select->order_by->pdata[i];
        if (!bind_term(binder, &key->expr, true, &key->output))
            return false;
    }
    return bind_limit(binder, &select->limit) && bind_limit(binder, &select->offset) &&
           settle_grouping(binder, select);
}

bool tv_bind_select(TvBinder *binder, TvSelect *select)
{
    TvScope scope = {.outer = binder->scope, .select = select};
    binder->scope = &scope;
    bool bound = bind_clauses(binder, select);
    binder->scope = scope.outer;
    return bound;
}

static bool add_written_column(TvPlan *plan, const char *name, GError **error)
{
    int column = tv_table_find_column(plan->target->table, name, error);
    if (column < 0)
        return tv_error_locate(error, plan->target->at);
    tv_columns_add(&plan->columns, (unsigned)column);
    return true;
}

static bool bind_insert(TvBinder *binder)
{
    TvPlan *plan = binder->plan;
    const GPtrArray *names = plan->target->column_names;
    TvScope scope = {.select = tv_plan_select(plan, plan->at)};
    scope.select->from = plan->target;
    plan->target->column_names = tv_plan_list(plan);
    binder->scope = &scope;
    bool bound = tv_bind_from(binder);
    binder->scope = NULL;
    for (unsigned i = 0; bound && i < names->len; i++)
        bound = add_written_column(plan, names->pdata[i], binder->error);
    if (!bound || plan->select == NULL || !tv_bind_select(binder, plan->select))
        return bound && plan->select == NULL;
    unsigned given = plan->select->outputs->len;
    for (unsigned i = 0; names->len == 0 && i < MIN(given, plan->target->column_count); i++)
        tv_columns_add(&plan->columns, i);
    return given == plan->columns.count ||
           tv_fail_at(binder->error, plan->at, "INSERT has %u values for %u columns", given,
                      plan->columns.count);
}

bool tv_bind_statement(TvPlan *plan, const TvCatalog *catalog, GHashTable *definitions,
                       GError **error)
{
    TvBinder binder = {
        .plan = plan, .catalog = catalog, .error = error, .definitions = definitions};
    if (plan->kind == TV_PLAN_INSERT)
        return bind_insert(&binder);
    if (!tv_bind_select(&binder, plan->select))
        return false;
    for (unsigned i = 0; plan->kind == TV_PLAN_UPDATE && i < plan->select->outputs->len; i++)
        if (!add_written_column(plan, ((TvOutput *)plan->select->outputs->pdata[i])->name, error))
            return false;
    return true;
}
