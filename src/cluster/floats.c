#include "cluster/floats.h"

#include "cluster/float_steps.h"
#include "sql/walk.h"

typedef struct {
    TvPlan *plan;
    const TvCensus *census;
    bool is_postgres;
    TvDialect nodes;
    TvSelect *select;
    GError *error;
} Rewrite;

static bool is_step(const TvExpr *expr, TvFloatStep step)
{
    return tv_expr_is_call(expr, TV_FN_OTHER) && expr->name == tv_float_steps[step];
}

static bool is_arithmetic(const TvExpr *expr)
{
    return expr->function >= TV_FN_ADD && expr->function <= TV_FN_DIVIDE;
}

/* Whether the call may give this argument as it is. */
static bool passes_on(const Rewrite *rewrite, const TvExpr *call, unsigned position)
{
    switch (call->function) {
    case TV_FN_CASE:
        return position % 2 == 1 || position + 1 == call->arg_count;
    case TV_FN_LAG:
    case TV_FN_LEAD:
        return position != 1;
    case TV_FN_NEGATE:
    case TV_FN_ABS:
        return rewrite->is_postgres;
    case TV_FN_COALESCE:
    case TV_FN_GREATEST:
    case TV_FN_LEAST:
        return true;
    default:
        return position == 0 &&
               (call->function == TV_FN_MIN || call->function == TV_FN_MAX ||
                call->function == TV_FN_ANY_VALUE || call->function == TV_FN_NULLIF ||
                (call->function >= TV_FN_FIRST_VALUE && call->function <= TV_FN_NTH_VALUE));
    }
}

/* Of values that must take one type. PostgreSQL makes an exact number a real; MySQL, a double. */
enum { HAS_SINGLE = 1, HAS_DOUBLE = 2 };

static bool is_single(const Rewrite *rewrite, const TvExpr *expr);

/* PostgreSQL has no literal double: this was a text, which takes the type of what it meets. */
static bool is_untyped(const Rewrite *rewrite, const TvExpr *expr)
{
    return rewrite->is_postgres && expr->kind == TV_EXPR_LITERAL && expr->value.kind == TV_FLOAT;
}

static unsigned width_of(const Rewrite *rewrite, const TvExpr *expr)
{
    if (is_single(rewrite, expr))
        return HAS_SINGLE;
    TvKind kind = is_untyped(rewrite, expr) ? TV_NULL : expr->type.kind;
    return (rewrite->is_postgres ? kind == TV_FLOAT : kind != TV_NULL) ? HAS_DOUBLE : 0;
}

static unsigned output_width(const Rewrite *rewrite, const TvSelect *select, unsigned column)
{
    const TvExpr *expr = ((const TvOutput *)select->outputs->pdata[column])->expr;
    if (select->left == NULL)
        return expr != NULL ? width_of(rewrite, expr) : 0;
    return output_width(rewrite, select->left, column) |
           output_width(rewrite, select->right, column);
}

static bool is_single(const Rewrite *rewrite, const TvExpr *expr)
{
    if (expr->type.kind != TV_FLOAT)
        return false;
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table != NULL)
        return tv_census_column(rewrite->census, expr)->is_single;
    if (expr->kind == TV_EXPR_COLUMN)
        return output_width(rewrite, expr->relation->select, expr->column) == HAS_SINGLE;
    if (expr->kind == TV_EXPR_SUBQUERY)
        return output_width(rewrite, expr->select, 0) == HAS_SINGLE;
    if (expr->function == TV_FN_CAST)
        return g_regex_match_simple(rewrite->is_postgres ? "^(real|float4)$" : "^float$",
                                    expr->name, G_REGEX_CASELESS, 0);
    if (is_arithmetic(expr) || expr->function == TV_FN_SUM)
        return rewrite->is_postgres && is_single(rewrite, expr->args[0]) &&
               (expr->arg_count == 1 || is_single(rewrite, expr->args[1]));
    unsigned widths = is_step(expr, TV_STEP_NARROW) ? HAS_SINGLE : 0;
    for (unsigned i = 0; i < expr->arg_count; i++)
        widths |= passes_on(rewrite, expr, i) ? width_of(rewrite, expr->args[i]) : 0;
    return widths == HAS_SINGLE;
}

static TvExpr *call_of(const Rewrite *rewrite, TvFunction function, const char *name, TvKind kind,
                       TvExpr *argument)
{
    TvExpr *call = tv_plan_call(rewrite->plan, function, &argument, 1, argument->at);
    call->name = name;
    call->type = (TvType){kind};
    return call;
}

static bool nodes_are_alike(const Rewrite *rewrite)
{
    return rewrite->nodes == rewrite->census->dialect;
}

/* A server of the source's kind needs only to be told what a text literal was. One of another kind
 * has doubles too, and is left to round and spell them. */
static TvExpr *through(Rewrite *rewrite, TvFloatStep step, TvExpr *expr)
{
    if (nodes_are_alike(rewrite))
        return step == TV_STEP_NARROW && is_untyped(rewrite, expr)
                   ? call_of(rewrite, TV_FN_CAST, "real", TV_FLOAT, expr)
                   : expr;
    if (rewrite->nodes != TV_DIALECT_SQLITE) {
        if (rewrite->error == NULL && step != TV_STEP_ROUND && step != TV_STEP_DOUBLE_DIGITS &&
            step != TV_STEP_DOUBLE_TEXT) {
            tv_fail_at(&rewrite->error, expr->at,
                       "%s nodes cannot compute with a float of 32 bits as the source does",
                       tv_dialect_name(rewrite->nodes));
            tv_error_hint(&rewrite->error, "use SQLite nodes, or nodes of the source's kind");
        }
        return expr;
    }
    if (expr->type.kind != TV_FLOAT)
        expr = call_of(rewrite, TV_FN_CAST, "double", TV_FLOAT, expr);
    return call_of(rewrite, TV_FN_OTHER, tv_float_steps[step],
                   step >= TV_STEP_SINGLE_TEXT ? TV_TEXT : TV_FLOAT, expr);
}

static void convert(Rewrite *rewrite, TvExpr **slot, bool to_single)
{
    if (is_single(rewrite, *slot) != to_single && tv_kind_is_number((*slot)->type.kind))
        *slot = through(rewrite, to_single ? TV_STEP_NARROW : TV_STEP_WIDEN, *slot);
}

static void convert_output(Rewrite *rewrite, TvSelect *select, unsigned column, bool to_single)
{
    TvOutput *output = select->outputs->pdata[column];
    if (select->left != NULL) {
        convert_output(rewrite, select->left, column, to_single);
        convert_output(rewrite, select->right, column, to_single);
    } else if (output->expr != NULL) {
        convert(rewrite, &output->expr, to_single);
        output->type = output->expr->type;
    }
}

/* In place, since several may point to it. Its select's lists follow what it was. */
static void narrow_result(Rewrite *rewrite, TvExpr *expr)
{
    TvExpr *inner = memcpy(tv_plan_alloc(rewrite->plan, sizeof *expr), expr, sizeof *expr);
    GPtrArray *list =
        expr->kind == TV_EXPR_WINDOW ? rewrite->select->windows : rewrite->select->aggregates;
    unsigned place = 0;
    if (expr->kind != TV_EXPR_CALL && !g_ptr_array_find(list, expr, &place))
        return;
    if (expr->kind != TV_EXPR_CALL)
        list->pdata[place] = inner;
    if (expr->function == TV_FN_CAST)
        inner->name = "double";
    *expr = *through(rewrite, TV_STEP_NARROW, inner);
}

static bool is_comparison(const TvExpr *call)
{
    return (call->function >= TV_FN_EQUAL && call->function <= TV_FN_IS_DISTINCT) ||
           call->function == TV_FN_IN || call->function == TV_FN_BETWEEN;
}

/* PostgreSQL also makes reals of a list of several constants. */
static void compare_alike(Rewrite *rewrite, TvExpr *call)
{
    bool lists = rewrite->is_postgres && call->function == TV_FN_IN && call->arg_count > 2;
    unsigned singles = 0;
    for (unsigned i = 0; i < call->arg_count; i++)
        singles += is_single(rewrite, call->args[i]);
    bool are_all = singles > 0;
    for (unsigned i = 0; singles > 0 && i < call->arg_count; i++) {
        TvExpr **arg = &call->args[i];
        if (is_untyped(rewrite, *arg) || (lists && (*arg)->kind == TV_EXPR_LITERAL))
            convert(rewrite, arg, true);
        are_all = are_all && is_single(rewrite, *arg);
    }
    for (unsigned i = 0; singles > 0 && !are_all && i < call->arg_count; i++)
        convert(rewrite, &call->args[i], false);
}

static void compare_with_rows(Rewrite *rewrite, TvExpr *expr)
{
    unsigned width = output_width(rewrite, expr->select, 0);
    if (tv_expr_is_call(expr->args[0], TV_FN_ROW) ||
        (width == HAS_SINGLE && is_single(rewrite, expr->args[0])))
        return;
    convert(rewrite, &expr->args[0], false);
    convert_output(rewrite, expr->select, 0, false);
}

static bool makes_text(const TvExpr *call)
{
    return call->type.kind == TV_TEXT &&
           (call->function == TV_FN_CAST || call->function == TV_FN_STRING_AGG ||
            (call->function >= TV_FN_CONCAT && call->function <= TV_FN_CONCAT_WS));
}

static void pass_argument(Rewrite *rewrite, TvExpr *call, unsigned position, bool gives_single)
{
    TvExpr **arg = &call->args[position];
    bool is_float = (*arg)->type.kind == TV_FLOAT && !is_step(*arg, TV_STEP_SINGLE_DIGITS) &&
                    !is_step(*arg, TV_STEP_DOUBLE_DIGITS) && !is_step(*arg, TV_STEP_ROUND);
    bool single = is_single(rewrite, *arg);
    bool to_decimal =
        rewrite->is_postgres && call->function == TV_FN_CAST && call->type.kind == TV_DECIMAL;
    if (single && call->function == TV_FN_AVG && nodes_are_alike(rewrite)) {
        /* The partial sums behind it would be reals. */
        *arg = call_of(rewrite, TV_FN_CAST, rewrite->is_postgres ? "float8" : "double", TV_FLOAT,
                       *arg);
    } else if (is_float && makes_text(call)) {
        if (single && !rewrite->is_postgres)
            *arg = through(rewrite, TV_STEP_SINGLE_DIGITS, *arg);
        *arg = through(rewrite,
                       single && rewrite->is_postgres ? TV_STEP_SINGLE_TEXT : TV_STEP_DOUBLE_TEXT,
                       *arg);
    } else if (is_float && to_decimal) {
        *arg = through(rewrite, single ? TV_STEP_SINGLE_DIGITS : TV_STEP_DOUBLE_DIGITS, *arg);
    } else if (is_float && call->function == TV_FN_ROUND && call->arg_count == 1) {
        *arg = through(rewrite, TV_STEP_ROUND, *arg);
    } else {
        convert(rewrite, arg, gives_single && passes_on(rewrite, call, position));
    }
}

static bool ignores_width(const TvExpr *call)
{
    return call->function == TV_FN_OTHER || call->function == TV_FN_IS_NULL ||
           call->function == TV_FN_COUNT || call->function == TV_FN_ARRAY_AGG ||
           call->function == TV_FN_ROW;
}

/* NULLIF gives its first argument, after comparing it as any other. */
static void spell_out_nullif(const Rewrite *rewrite, TvExpr *call)
{
    TvPlan *plan = rewrite->plan;
    TvExpr *args[] = {tv_plan_call(plan, TV_FN_EQUAL, call->args, 2, call->at),
                      tv_plan_literal(plan, tv_null(), call->at), call->args[0]};
    TvType type = call->type;
    args[0]->type = (TvType){TV_BOOLEAN};
    *call = *tv_plan_call(plan, TV_FN_CASE, args, G_N_ELEMENTS(args), call->at);
    call->type = type;
}

/* A second visit changes nothing. */
static bool rewrite_expr(const TvExpr *visited, void *data)
{
    Rewrite *rewrite = data;
    TvExpr *expr = (TvExpr *)visited;
    if (expr->arg_count == 0 || ignores_width(expr) ||
        (nodes_are_alike(rewrite) && expr->function == TV_FN_CAST))
        return true;
    bool single = is_single(rewrite, expr);
    if (single && expr->function == TV_FN_NULLIF)
        spell_out_nullif(rewrite, expr);
    if (expr->select != NULL)
        compare_with_rows(rewrite, expr);
    else if (is_comparison(expr))
        compare_alike(rewrite, expr);
    else
        for (unsigned i = 0; i < expr->arg_count; i++)
            pass_argument(rewrite, expr, i, single);
    if (single && !nodes_are_alike(rewrite) &&
        (is_arithmetic(expr) || expr->function == TV_FN_SUM || expr->function == TV_FN_CAST))
        narrow_result(rewrite, expr);
    return true;
}

static void rewrite_select(const TvSelect *visited, void *data)
{
    Rewrite *rewrite = data;
    TvSelect *select = rewrite->select = (TvSelect *)visited;
    for (unsigned i = 0; select->left != NULL && i < select->outputs->len; i++) {
        unsigned width = output_width(rewrite, select, i);
        if (width & HAS_SINGLE)
            convert_output(rewrite, select, i, width == HAS_SINGLE);
    }
    tv_select_walk_exprs(select, rewrite_expr, rewrite);
    for (unsigned i = 0; i < select->order_by->len; i++)
        tv_expr_walk(((const TvSortKey *)select->order_by->pdata[i])->expr, rewrite_expr, rewrite);
}

bool tv_floats_rewrite(TvPlan *plan, const TvCensus *census, TvDialect nodes, GError **error)
{
    Rewrite rewrite = {plan, census, census->dialect == TV_DIALECT_POSTGRESQL, nodes};
    if (census->is_of_server && plan->kind == TV_PLAN_SELECT)
        tv_select_walk(plan->select, rewrite_select, &rewrite);
    if (rewrite.error == NULL)
        return true;
    g_propagate_error(error, rewrite.error);
    return false;
}
