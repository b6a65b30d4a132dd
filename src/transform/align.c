/* Writes out the conversions that a dialect leaves unsaid.
 * SQLite compares the rows of a subquery, or of a set operation's sides, as they are stored, where
 * a date never equals a timestamp nor text a number. This gives them one kind beforehand. */
#include <math.h>

#include "sql/walk.h"
#include "transform/embedded.h"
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

static bool is_comparison(const TvExpr *expr)
{
    return expr->kind == TV_EXPR_CALL && tv_function_compares(expr->function);
}

static bool is_computed_number(const TvExpr *expr)
{
    TvFunction function = expr->function;
    return expr->kind >= TV_EXPR_CALL && tv_kind_is_number(expr->type.kind) &&
           ((function >= TV_FN_ADD && function <= TV_FN_DIVIDE) || function == TV_FN_LENGTH ||
            function == TV_FN_COUNT || (function >= TV_FN_SUM && function <= TV_FN_AVG));
}

/* SQLite reads text as a number only beside a column or a cast. Elsewhere it is above them all. */
static bool rank_text_last(const TvExpr *call, void *plan)
{
    for (unsigned i = 0; is_comparison(call) && i < call->arg_count; i++) {
        const TvExpr *arg = call->args[i];
        if (arg->kind == TV_EXPR_LITERAL && arg->value.kind == TV_TEXT &&
            (i > 0 || call->arg_count == 2) && is_computed_number(call->args[i == 0]))
            call->args[i] = tv_plan_literal(plan, tv_float(INFINITY), arg->at);
    }
    return true;
}

static bool find_untyped(const TvExpr *expr, void *found)
{
    bool is_quantified = expr->select != NULL && expr->arg_count > 0;
    unsigned kinds = is_quantified ? 1U << tv_output_kind(expr->select, 0) : 0;
    for (unsigned i = 0; (is_quantified || is_comparison(expr)) && i < expr->arg_count; i++)
        kinds |= expr->args[i]->kind == TV_EXPR_COLUMN ? 1U << expr->args[i]->type.kind : 0;
    *(bool *)found |= (kinds & 1U << TV_NULL) && (kinds & (1U << TV_DECIMAL | 1U << TV_FLOAT));
    return true;
}

static void find_untyped_in(const TvSelect *select, void *found)
{
    tv_select_walk_exprs(select, find_untyped, found);
}

bool tv_plan_needs_affinities(const TvPlan *plan)
{
    bool found = false;
    if (plan->dialect == TV_DIALECT_SQLITE)
        tv_select_walk(plan->select, find_untyped_in, &found);
    return found;
}

static void align_select(const TvSelect *select, void *data)
{
    TvPlan *plan = data;
    tv_select_walk_exprs(select, align_quantified, plan);
    if (plan->dialect == TV_DIALECT_SQLITE)
        tv_select_walk_exprs(select, rank_text_last, plan);
    for (unsigned i = 0; plan->dialect != TV_DIALECT_SQLITE && i < select->outputs->len; i++)
        align_parts(plan, select, i);
}

void tv_plan_align(TvPlan *plan)
{
    tv_select_walk(plan->select, align_select, plan);
    if (plan->dialect == TV_DIALECT_POSTGRESQL)
        tv_plan_pad(plan);
}
