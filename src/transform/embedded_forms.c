#include "transform/embedded_forms.h"

#include "sql/walk.h"

void tv_forms_clear(TvForms *forms)
{
    tv_arena_clear(&forms->arena);
    g_slist_free_full(forms->lists, (GDestroyNotify)g_ptr_array_unref);
}

static void *copy(TvForms *forms, const void *original, size_t size)
{
    return memcpy(tv_arena_alloc(&forms->arena, size), original, size);
}

static GPtrArray *new_list(TvForms *forms)
{
    forms->lists = g_slist_prepend(forms->lists, g_ptr_array_new());
    return forms->lists->data;
}

static bool is_decimal(const TvExpr *expr)
{
    return expr->type.kind == TV_DECIMAL;
}

/* A mark is a parameter, since a bound query has none of its own. */
TvExpr *tv_forms_mark(TvForms *forms, const TvExpr *expr, TvDecimalForm form)
{
    if (expr->kind == TV_EXPR_PARAMETER)
        return (TvExpr *)expr;
    TvExpr mark = {.kind = TV_EXPR_PARAMETER, .parameter = form, .filter = (TvExpr *)expr};
    return copy(forms, &mark, sizeof mark);
}

TvDecimalForm tv_forms_unmark(const TvExpr **expr)
{
    const TvExpr *mark = *expr;
    /* Where its type does not say that it is a decimal, SQLite may do anything with it. */
    if (mark->kind != TV_EXPR_PARAMETER)
        return is_decimal(mark) ? TV_FORM_EQUATED : TV_FORM_NUMBER;
    *expr = mark->filter;
    return mark->parameter == TV_FORM_EXACT && !is_decimal(*expr) ? TV_FORM_NUMBER
                                                                  : mark->parameter;
}

static TvOutput *marked_output(TvForms *forms, const TvOutput *output, TvDecimalForm form)
{
    TvOutput *marked = copy(forms, output, sizeof *output);
    marked->expr = tv_forms_mark(forms, output->expr, form);
    return marked;
}

static GPtrArray *with_item(TvForms *forms, GPtrArray *list, unsigned position, void *item)
{
    GPtrArray *changed = new_list(forms);
    g_ptr_array_extend(changed, list, NULL, NULL);
    changed->pdata[position] = item;
    return changed;
}

static TvSelect *with_column_as(TvForms *forms, const TvSelect *original, unsigned column,
                                TvDecimalForm form)
{
    TvSelect *select = copy(forms, original, sizeof *select);
    if (select->kind == TV_SELECT_PLAIN) {
        select->outputs = with_item(forms, select->outputs, column,
                                    marked_output(forms, select->outputs->pdata[column], form));
    } else if (select->kind == TV_SELECT_VALUES) {
        select->rows = new_list(forms);
        for (unsigned i = 0; i < original->rows->len; i++) {
            GPtrArray *row = original->rows->pdata[i];
            g_ptr_array_add(
                select->rows,
                with_item(forms, row, column, tv_forms_mark(forms, row->pdata[column], form)));
        }
    } else {
        select->left = with_column_as(forms, select->left, column, form);
        select->right = with_column_as(forms, select->right, column, form);
    }
    return select;
}

GPtrArray *tv_forms_mark_keys(TvForms *forms, const GPtrArray *keys, TvDecimalForm form)
{
    GPtrArray *marked = new_list(forms);
    for (unsigned i = 0; i < keys->len; i++) {
        TvSortKey *key = copy(forms, keys->pdata[i], sizeof *key);
        if (key->expr != NULL && is_decimal(key->expr)) {
            key->expr = tv_forms_mark(forms, key->expr, form);
            key->output = -1;
        }
        g_ptr_array_add(marked, key);
    }
    return marked;
}

static TvWindow *marked_window(TvForms *forms, const TvWindow *original)
{
    TvWindow *window = copy(forms, original, sizeof *window);
    bool measures = window->unit == TV_FRAME_RANGE && (window->start.offset || window->end.offset);
    if (window->start.offset != NULL)
        window->start.offset = tv_forms_mark(forms, window->start.offset, TV_FORM_NUMBER);
    if (window->end.offset != NULL)
        window->end.offset = tv_forms_mark(forms, window->end.offset, TV_FORM_NUMBER);
    window->order_by =
        tv_forms_mark_keys(forms, window->order_by, measures ? TV_FORM_NUMBER : TV_FORM_ORDERED);
    return window;
}

/* ANY and ALL: both sides take one form. */
static void mark_quantified(TvForms *forms, TvExpr *expr)
{
    TvKind left = expr->args[0]->type.kind;
    TvKind right = tv_output_kind(expr->select, 0);
    bool is_in = expr->function == (expr->kind == TV_EXPR_ANY ? TV_FN_EQUAL : TV_FN_NOT_EQUAL);
    bool has_float = left == TV_FLOAT || right == TV_FLOAT;
    if ((left != TV_DECIMAL && right != TV_DECIMAL) || (is_in && !has_float))
        return;
    TvDecimalForm form = has_float ? TV_FORM_FLOAT : TV_FORM_ORDERED;
    if (forms->keeps_outputs && !has_float)
        form = TV_FORM_NUMBER;
    expr->args[0] = tv_forms_mark(forms, expr->args[0], form);
    if (!forms->keeps_outputs)
        expr->select = with_column_as(forms, expr->select, 0, form);
}

TvExpr *tv_forms_of_call(TvForms *forms, const TvExpr *original, TvDecimalForm form)
{
    TvExpr *expr = copy(forms, original, sizeof *expr);
    if (expr->window != NULL)
        expr->window = marked_window(forms, expr->window);
    if (expr->kind == TV_EXPR_SUBQUERY && form == TV_FORM_EXACT && !forms->keeps_outputs &&
        tv_forms_are_doubled(expr->select))
        expr->select = with_column_as(forms, expr->select, 0, form);
    if (expr->arg_count == 0)
        return expr;
    expr->args = copy(forms, expr->args, expr->arg_count * sizeof(TvExpr *));
    if (expr->select != NULL)
        mark_quantified(forms, expr);
    for (unsigned i = 0; i < expr->arg_count; i++) {
        if (!is_decimal(expr->args[i]))
            continue;
        if (expr->function == TV_FN_OTHER)
            expr->args[i] = tv_forms_mark(forms, expr->args[i], TV_FORM_NUMBER);
        else if (expr->function == TV_FN_MIN || expr->function == TV_FN_MAX)
            expr->args[i] = tv_forms_mark(forms, expr->args[i], TV_FORM_ORDERED);
        else if (expr->window != NULL && form == TV_FORM_EXACT)
            expr->args[i] = tv_forms_mark(forms, expr->args[i], form);
    }
    return expr;
}

static bool sorts_decimals_by_position(const TvSelect *select)
{
    for (unsigned i = 0; i < select->order_by->len; i++) {
        const TvSortKey *key = select->order_by->pdata[i];
        if (key->expr == NULL && tv_output_kind(select, (unsigned)key->output) == TV_DECIMAL)
            return true;
    }
    return false;
}

/* SQLite sorts a set operation only by its bare columns, so a select around it does the sorting. */
static TvSelect *sorted_outside(TvForms *forms, TvSelect *inner)
{
    GPtrArray *none = new_list(forms);
    TvRelation from = {TV_RELATION_SELECT, .number = forms->plan->relations->len, .select = inner};
    TvSelect outer = {TV_SELECT_PLAIN,
                      .ctes = none,
                      .outputs = new_list(forms),
                      .from = copy(forms, &from, sizeof from),
                      .group_by = none,
                      .distinct_on = none,
                      .order_by = inner->order_by,
                      .limit = g_steal_pointer(&inner->limit),
                      .offset = g_steal_pointer(&inner->offset)};
    inner->order_by = none;
    for (unsigned i = 0; i < inner->outputs->len; i++) {
        TvOutput *output = copy(forms, inner->outputs->pdata[i], sizeof *output);
        TvExpr column = {TV_EXPR_COLUMN, output->type, .relation = outer.from, .column = i};
        output->expr = copy(forms, &column, sizeof column);
        g_ptr_array_add(outer.outputs, output);
    }
    for (unsigned i = 0; i < outer.order_by->len; i++) {
        TvSortKey *key = outer.order_by->pdata[i];
        key->expr = ((const TvOutput *)outer.outputs->pdata[key->output])->expr;
    }
    outer.order_by = tv_forms_mark_keys(forms, outer.order_by, TV_FORM_ORDERED);
    return copy(forms, &outer, sizeof outer);
}

bool tv_forms_are_doubled(const TvSelect *select)
{
    return select->kind == TV_SELECT_PLAIN && !select->distinct;
}

static bool is_derived_table(const TvPlan *plan, const TvSelect *select)
{
    for (unsigned i = 0; i < plan->relations->len; i++)
        if (((const TvRelation *)plan->relations->pdata[i])->select == select)
            return true;
    return false;
}

static GPtrArray *exact_outputs(TvForms *forms, GPtrArray *outputs, bool after_equated)
{
    static const TvExpr null = {TV_EXPR_LITERAL};
    static const TvOutput unused = {.expr = (TvExpr *)&null};
    GPtrArray *list = new_list(forms);
    if (after_equated)
        g_ptr_array_extend(list, outputs, NULL, NULL);
    unsigned needed = list->len;
    for (unsigned i = 0; i < outputs->len; i++) {
        const TvOutput *output = outputs->pdata[i];
        bool is_needed = !after_equated || output->type.kind == TV_DECIMAL;
        g_ptr_array_add(list, marked_output(forms, is_needed ? output : &unused, TV_FORM_EXACT));
        needed = is_needed ? list->len : needed;
    }
    g_ptr_array_set_size(list, (int)needed);
    return list;
}

static bool find_random(const TvExpr *expr, void *found)
{
    *(bool *)found |= tv_expr_is_call(expr, TV_FN_RANDOM);
    return true;
}

/* SQLite would draw anew wherever the column is read, unless the select has an OFFSET. */
static void draw_once(TvForms *forms, TvSelect *select)
{
    bool is_random = false;
    for (unsigned i = 0; i < select->outputs->len; i++)
        tv_expr_walk_deep(((const TvOutput *)select->outputs->pdata[i])->expr, find_random,
                          &is_random);
    TvExpr zero = {TV_EXPR_LITERAL, {TV_INTEGER}, .value = tv_integer(0)};
    if (is_random && select->offset == NULL)
        select->offset = copy(forms, &zero, sizeof zero);
}

const TvSelect *tv_forms_of_select(TvForms *forms, const TvSelect *original)
{
    TvSelect *select = copy(forms, original, sizeof *select);
    select->order_by = tv_forms_mark_keys(forms, select->order_by, TV_FORM_ORDERED);
    bool is_result = original == forms->plan->select;
    if (select->kind == TV_SELECT_PLAIN && is_derived_table(forms->plan, original))
        draw_once(forms, select);
    if (!forms->keeps_outputs && tv_forms_are_doubled(select) &&
        (is_result || is_derived_table(forms->plan, original)))
        select->outputs = exact_outputs(forms, select->outputs, !is_result);
    for (unsigned i = 0; select->kind != TV_SELECT_PLAIN && i < select->outputs->len; i++)
        if (tv_output_kind(select, i) == TV_FLOAT)
            select = with_column_as(forms, select, i, TV_FORM_FLOAT);
    return sorts_decimals_by_position(select) ? sorted_outside(forms, select) : select;
}
