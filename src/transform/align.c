/* Writes out the conversions that a dialect leaves unsaid.
 * SQLite compares the rows of a subquery, or of a set operation's sides, as they are stored, where
 * a date never equals a timestamp nor text a number. This gives them one kind beforehand. */
#include "sql/walk.h"
#include "transform/select_rows.h"
#include "transform/shortcuts.h"

static bool needs_cast(TvKind from, TvKind to)
{
    return from != to && from != TV_NULL && to != TV_NULL &&
           !(tv_kind_is_number(from) && tv_kind_is_number(to));
}

static void align(TvPlan *plan, TvExpr **expr, TvKind kind)
{
    if (needs_cast((*expr)->type.kind, kind))
        *expr = tv_cast_to_kind(plan, *expr, kind);
}

/* Gives a column's kind to the rows of VALUES, or to the sides of a set operation. */
static void align_parts(TvPlan *plan, const TvSelect *select, unsigned position);

static void align_output(TvPlan *plan, const TvSelect *select, unsigned position, TvKind kind)
{
    TvOutput *output = select->outputs->pdata[position];
    if (!needs_cast(output->type.kind, kind))
        return;
    output->type = (TvType){kind};
    if (select->kind == TV_SELECT_PLAIN) {
        align(plan, &output->expr, kind);
        for (unsigned i = 0; i < select->order_by->len; i++)
            ((TvSortKey *)select->order_by->pdata[i])->output = -1;
    }
    align_parts(plan, select, position);
}

static void align_parts(TvPlan *plan, const TvSelect *select, unsigned position)
{
    TvKind kind = tv_output_kind(select, position);
    for (unsigned i = 0; select->kind == TV_SELECT_VALUES && i < select->rows->len; i++)
        align(plan, (TvExpr **)((GPtrArray *)select->rows->pdata[i])->pdata + position, kind);
    if (select->left != NULL) {
        align_output(plan, select->left, position, kind);
        align_output(plan, select->right, position, kind);
    }
}

/* The kind in which `=` would compare them; TV_NULL if they may stay as they are. */
static TvKind compared_kind(TvKind one, TvKind other)
{
    if (tv_kind_is_moment(one) && tv_kind_is_moment(other))
        return MAX(one, other);
    TvKind kind = one == TV_TEXT ? other : other == TV_TEXT ? one : TV_NULL;
    return kind == TV_INTEGER ? TV_DECIMAL : kind;
}

static bool align_quantified(const TvExpr *expr, void *data)
{
    TvPlan *plan = data;
    if (expr->select == NULL || expr->arg_count == 0)
        return true;
    const TvExpr *row = tv_expr_is_call(expr->args[0], TV_FN_ROW) ? expr->args[0] : expr;
    for (unsigned i = 0; i < row->arg_count; i++) {
        TvKind left = row->args[i]->type.kind;
        TvKind right = tv_output_kind(expr->select, i);
        /* In its own dialect, SQLite converts for columns of integers and floats itself. */
        if (plan->dialect == TV_DIALECT_SQLITE && left != TV_DECIMAL && right != TV_DECIMAL)
            continue;
        align(plan, &row->args[i], compared_kind(left, right));
        align_output(plan, expr->select, i, compared_kind(left, right));
    }
    return true;
}

static bool is_padded(const TvExpr *expr)
{
    const TvExpr *column = tv_expr_base_column(expr);
    return column != NULL && g_strcmp0(tv_expr_column(column)->collation, "bpchar") == 0;
}

/* PostgreSQL drops the padding of a char(n) where it takes one as text. */
static bool drop_padding(const TvExpr *call, void *plan)
{
    TvFunction function = call->function;
    bool takes_text = function == TV_FN_CAST || function == TV_FN_CONCAT ||
                      function == TV_FN_LENGTH ||
                      (function >= TV_FN_LOWER && function <= TV_FN_REGEXP_SUBSTR);
    if (call->kind != TV_EXPR_CALL || !takes_text ||
        (function == TV_FN_RTRIM && call->arg_count == 1))
        return true;
    for (unsigned i = 0; i < call->arg_count; i++) {
        if (!is_padded(call->args[i]))
            continue;
        call->args[i] = tv_plan_call(plan, TV_FN_RTRIM, &call->args[i], 1, call->at);
        call->args[i]->type = (TvType){TV_TEXT};
        call->args[i]->dialect = call->dialect;
    }
    return true;
}

static void align_select(const TvSelect *select, void *data)
{
    TvPlan *plan = data;
    tv_select_walk_exprs(select, align_quantified, plan);
    tv_select_walk_exprs(select, drop_padding, plan);
    for (unsigned i = 0; plan->dialect != TV_DIALECT_SQLITE && i < select->outputs->len; i++)
        align_parts(plan, select, i);
}

void tv_plan_align(TvPlan *plan)
{
    tv_select_walk(plan->select, align_select, plan);
}
