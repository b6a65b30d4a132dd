/* PostgreSQL's char(n). Its padding is dropped where it is compared or taken as text. The other
 * side of a comparison loses its trailing spaces too, unless its type is text. */
#include "sql/walk.h"
#include "transform/shortcuts.h"

typedef enum { STRICT, YIELDING /* a literal or a varchar */, PADDED } Spacing;

/* The name of the call that a cast to char(n) becomes. */
static const char padded_cast[] = "bpchar";

static Spacing spacing_of(const TvExpr *expr);

static bool is_varchar(const char *type)
{
    return type != NULL && strcasestr(type, "var") != NULL;
}

static bool is_padded_column(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_COLUMN &&
           g_strcmp0(tv_expr_column(expr)->collation, "bpchar") == 0;
}

static Spacing output_spacing(const TvSelect *select, unsigned position)
{
    while (select->left != NULL)
        select = select->left;
    const TvExpr *expr = select->kind == TV_SELECT_VALUES
                             ? ((GPtrArray *)select->rows->pdata[0])->pdata[position]
                             : ((const TvOutput *)select->outputs->pdata[position])->expr;
    return expr->kind == TV_EXPR_LITERAL ? STRICT : spacing_of(expr);
}

static bool gives_an_argument(const TvExpr *call)
{
    TvFunction function = call->function;
    if (call->kind != TV_EXPR_CALL)
        return function != TV_FN_STRING_AGG;
    return function == TV_FN_CASE || function == TV_FN_COALESCE || function == TV_FN_NULLIF ||
           function == TV_FN_GREATEST || function == TV_FN_LEAST || function == TV_FN_COLLATE;
}

static Spacing spacing_of(const TvExpr *expr)
{
    if (expr->type.kind != TV_TEXT)
        return STRICT;
    if (expr->kind == TV_EXPR_LITERAL)
        return YIELDING;
    if (expr->kind == TV_EXPR_SUBQUERY)
        return output_spacing(expr->select, 0);
    if (expr->kind == TV_EXPR_COLUMN && expr->relation->table == NULL)
        return output_spacing(expr->relation->select, expr->column);
    if (expr->kind == TV_EXPR_COLUMN)
        return is_padded_column(expr)                            ? PADDED
               : is_varchar(tv_expr_column(expr)->declared_type) ? YIELDING
                                                                 : STRICT;
    if (expr->name == padded_cast)
        return PADDED;
    if (tv_expr_is_call(expr, TV_FN_CAST))
        return is_varchar(expr->name) ? YIELDING : STRICT;
    for (unsigned i = 0; gives_an_argument(expr) && i < expr->arg_count; i++)
        if (expr->args[i]->type.kind == TV_TEXT && expr->args[i]->kind != TV_EXPR_LITERAL)
            return spacing_of(expr->args[i]);
    return STRICT;
}

static TvExpr *text_call(TvPlan *plan, TvFunction function, TvExpr **args, unsigned count)
{
    TvExpr *call = tv_plan_call(plan, function, args, count, args[0]->at);
    call->type = (TvType){TV_TEXT};
    call->dialect = TV_DIALECT_POSTGRESQL;
    return call;
}

static void trim(TvPlan *plan, TvExpr **expr)
{
    *expr = text_call(plan, TV_FN_RTRIM, expr, 1);
}

static void trim_output(TvPlan *plan, const TvSelect *select, unsigned position)
{
    if (select->left != NULL) {
        trim_output(plan, select->left, position);
        trim_output(plan, select->right, position);
    } else if (select->kind == TV_SELECT_VALUES) {
        for (unsigned i = 0; i < select->rows->len; i++)
            trim(plan, (TvExpr **)((GPtrArray *)select->rows->pdata[i])->pdata + position);
    } else {
        trim(plan, &((TvOutput *)select->outputs->pdata[position])->expr);
    }
}

static bool is_trimmed(Spacing own, Spacing other)
{
    return own == PADDED || (own == YIELDING && other == PADDED);
}

static void trim_quantified(TvPlan *plan, const TvExpr *expr)
{
    const TvExpr *row = tv_expr_is_call(expr->args[0], TV_FN_ROW) ? expr->args[0] : expr;
    for (unsigned i = 0; i < row->arg_count; i++) {
        Spacing value = spacing_of(row->args[i]);
        Spacing rows = output_spacing(expr->select, i);
        if (is_trimmed(value, rows))
            trim(plan, &row->args[i]);
        if (is_trimmed(rows, value))
            trim_output(plan, expr->select, i);
    }
}

static void trim_compared(TvPlan *plan, const TvExpr *call)
{
    Spacing first = spacing_of(call->args[0]);
    Spacing most = STRICT;
    if (call->arg_count == 2 && is_padded_column(call->args[0]) && is_padded_column(call->args[1]))
        return; /* their collation does it, and SQLite can index them in a subquery */
    for (unsigned i = 1; i < call->arg_count; i++) {
        Spacing spacing = spacing_of(call->args[i]);
        most = MAX(most, spacing);
        if (is_trimmed(spacing, first))
            trim(plan, &call->args[i]);
    }
    /* NULLIF gives its first argument, so a column keeps its padding and has its collation. */
    bool is_kept =
        call->function == TV_FN_NULLIF && most != STRICT && call->args[0]->kind == TV_EXPR_COLUMN;
    if (is_trimmed(first, most) && !is_kept)
        trim(plan, &call->args[0]);
}

static bool takes_text(const TvExpr *call)
{
    TvFunction function = call->function;
    return (function == TV_FN_CAST || function == TV_FN_CONCAT || function == TV_FN_LENGTH ||
            (function >= TV_FN_LOWER && function <= TV_FN_REGEXP_SUBSTR)) &&
           (function != TV_FN_RTRIM || call->arg_count > 1);
}

static bool drop_padding(const TvExpr *expr, void *plan)
{
    if (expr->select != NULL && expr->arg_count > 0)
        trim_quantified(plan, expr);
    if (expr->kind != TV_EXPR_CALL)
        return true;
    if (tv_function_compares(expr->function) || expr->function == TV_FN_NULLIF)
        trim_compared(plan, expr);
    for (unsigned i = 0; takes_text(expr) && i < expr->arg_count; i++)
        if (spacing_of(expr->args[i]) == PADDED)
            trim(plan, &expr->args[i]);
    return true;
}

static bool pad_cast(const TvExpr *expr, void *plan)
{
    if (!tv_expr_is_call(expr, TV_FN_CAST) || expr->type.kind != TV_TEXT || expr->name == NULL ||
        expr->name == padded_cast || strcasestr(expr->name, "char") == NULL ||
        is_varchar(expr->name))
        return true;
    bool is_one = strchr(expr->name, '(') == NULL && strcasestr(expr->name, "bpchar") == NULL;
    unsigned width = is_one ? 1 : expr->type.precision;
    TvExpr *args[] = {text_call(plan, TV_FN_CAST, expr->args, 1),
                      tv_plan_literal(plan, tv_integer(width), expr->at)};
    TvExpr *padded = width > 0 ? text_call(plan, TV_FN_RPAD, args, 2) : args[0];
    padded->name = padded_cast;
    *(TvExpr *)expr = *padded;
    return true;
}

static void pad_casts(const TvSelect *select, void *plan)
{
    tv_select_walk_exprs(select, pad_cast, plan);
}

static void drop_paddings(const TvSelect *select, void *plan)
{
    tv_select_walk_exprs(select, drop_padding, plan);
}

void tv_plan_pad(TvPlan *plan)
{
    tv_select_walk(plan->select, pad_casts, plan);
    tv_select_walk(plan->select, drop_paddings, plan);
}
