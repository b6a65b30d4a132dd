/* The reduce step: binds its mappings, then sorts the rows into groups and folds each. */
#include "sql/quote.h"
#include "transform/aggregate.h"
#include "transform/reduction.h"

static const TvType no_cast = {TV_NULL};

static void clear_fold(void *data)
{
    TvFold *fold = data;
    g_clear_pointer(&fold->formula, tv_formula_free);
    g_clear_pointer(&fold->function, tv_user_function_free);
}

static TvReduction reduction_new(const TvStage *stage)
{
    TvReduction reduction = {stage,
                             tv_map_new(stage),
                             tv_table_new(stage->chain->transform->name.text),
                             g_array_new(FALSE, FALSE, sizeof(TvType)),
                             g_array_new(FALSE, FALSE, sizeof(TvFold)),
                             g_array_new(FALSE, FALSE, sizeof(TvTallied))};
    g_array_set_clear_func(reduction.folds, clear_fold);
    return reduction;
}

static void reduction_clear(TvReduction *reduction)
{
    g_array_unref(reduction->folds);
    g_array_unref(reduction->tallies);
    g_array_unref(reduction->casts);
    tv_table_free(reduction->shape);
    tv_table_free(reduction->map);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvReduction, reduction_clear)

static void add_output(TvReduction *reduction, const char *name, TvType type, TvType cast)
{
    tv_table_add_column(reduction->shape, name, cast.kind == TV_NULL ? type : cast);
    g_array_append_val(reduction->casts, cast);
}

static void add_fold(TvReduction *reduction, TvFold fold)
{
    fold.output = reduction->shape->column_count;
    g_array_append_val(reduction->folds, fold);
}

static void take_first(TvReduction *reduction, unsigned slot)
{
    const TvColumn *column = &reduction->map->columns[slot];
    add_fold(reduction, (TvFold){TV_FOLD_FIRST, .slot = slot});
    add_output(reduction, column->name, column->type, no_cast);
}

static unsigned add_slots(TvReduction *reduction, TvColumns columns, TvType cast)
{
    const TvTable *input = reduction->stage->input;
    for (unsigned i = 0; i < columns.count; i++)
        tv_map_add_column(reduction->map, input->columns[columns.at[i]].name, columns.at[i], cast);
    return reduction->map->column_count - columns.count;
}

static bool add_tally(TvReduction *reduction, const TvExpr *call, const char *name, GError **error)
{
    static const TvExpr always = {
        TV_EXPR_LITERAL, {TV_BOOLEAN}, .value = {.integer = true, .kind = TV_BOOLEAN}};
    TvTallied tally = {call, reduction->shape->column_count, reduction->map->column_count};
    g_array_append_val(reduction->tallies, tally);
    g_autoptr(GPtrArray) inputs = tv_aggregate_inputs(call);
    bool added = tv_map_add_expr(reduction->map, name, call->filter ? call->filter : &always,
                                 (TvType){TV_BOOLEAN}, error);
    for (unsigned i = 0; added && i < inputs->len; i++)
        added = tv_map_add_expr(reduction->map, name, inputs->pdata[i], no_cast, error);
    return added;
}

typedef struct {
    TvReduction *reduction;
    const char *name;
    GError *error;
} Binding;

static int slot_of(const TvExpr *expr, void *data)
{
    Binding *binding = data;
    int slot = (int)binding->reduction->map->column_count;
    if (expr->kind == TV_EXPR_AGGREGATE)
        add_tally(binding->reduction, expr, binding->name, binding->error ? NULL : &binding->error);
    else if (expr->kind == TV_EXPR_COLUMN)
        tv_map_add_column(binding->reduction->map, binding->name, expr->column, no_cast);
    else
        return -1;
    return slot;
}

/* Only a query may hold aggregates. */
static TvPlan *plan_expression(const TvTable *input, TvWord sql, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, (void *)input);
    g_autofree char *name = tv_sql_quote_name(TV_DIALECT_POSTGRESQL, input->name);
    g_autofree char *text = g_strdup_printf("SELECT %s\nFROM %s", sql.text, name);
    sql.at.column -= MIN(sql.at.column, strlen("SELECT "));
    g_autoptr(TvPlan) plan =
        tv_plan_new(text, sql.at, TV_DIALECT_POSTGRESQL, &(TvCatalog){.tables = tables}, error);
    if (plan == NULL || (plan->select->kind == TV_SELECT_PLAIN && plan->select->outputs->len == 1))
        return g_steal_pointer(&plan);
    tv_fail_at(error, sql.at, "this must be one expression");
    return NULL;
}

static bool bind_expression(TvReduction *reduction, TvWord sql, const char *name, TvType cast,
                            GError **error)
{
    TvPlan *plan = plan_expression(reduction->stage->input, sql, error);
    if (plan == NULL)
        return false;
    tv_map_keep_plan(reduction->map, plan);
    const TvExpr *expr = ((const TvOutput *)plan->select->outputs->pdata[0])->expr;
    if (plan->select->aggregates->len == 0) {
        if (!tv_map_add_expr(reduction->map, name, expr, cast, error))
            return false;
        take_first(reduction, reduction->map->column_count - 1);
        return true;
    }
    Binding binding = {reduction, name};
    TvFormula *formula = tv_formula_compile(expr, slot_of, &binding, error);
    add_fold(reduction, (TvFold){TV_FOLD_FORMULA, .formula = formula});
    if (formula != NULL)
        add_output(reduction, name, tv_formula_type(formula), cast);
    if (binding.error != NULL)
        g_propagate_error(formula ? error : NULL, binding.error);
    return formula != NULL && binding.error == NULL;
}

static bool bind_function(TvReduction *reduction, const TvMapping *mapping, const TvType *casts,
                          GError **error)
{
    TvUserFunction *function = tv_mapping_function(reduction->stage, mapping, error);
    if (function == NULL)
        return false;
    add_fold(reduction, (TvFold){TV_FOLD_FUNCTION, .function = function,
                                 .slot = add_slots(reduction, function->columns, no_cast)});
    for (unsigned i = 0; i < mapping->to->len; i++)
        add_output(reduction, tv_word_at(mapping->to, i).text, no_cast, casts[i]);
    return true;
}

static bool bind_collection(TvReduction *reduction, const TvMapping *mapping, TvType cast,
                            GError **error)
{
    g_auto(TvColumns) from = {0};
    if (!tv_find_columns(reduction->stage->input, mapping->from, &from, error))
        return false;
    add_fold(reduction, (TvFold){TV_FOLD_COLLECT, .slot = add_slots(reduction, from, cast),
                                 .slot_count = from.count});
    add_output(reduction, tv_word_at(mapping->to, 0).text, (TvType){TV_JSON}, no_cast);
    return true;
}

static bool bind_copies(TvReduction *reduction, const TvMapping *mapping, GError **error)
{
    unsigned slot = reduction->map->column_count;
    if (!tv_mapping_bind(reduction->stage, mapping, reduction->map, error))
        return false;
    for (; slot < reduction->map->column_count; slot++)
        if (!mapping->is_rest ||
            tv_table_find_column(reduction->shape, reduction->map->columns[slot].name, NULL) < 0)
            take_first(reduction, slot);
    return true;
}

static bool bind_mapping(TvReduction *reduction, const TvMapping *mapping, GError **error)
{
    g_autofree TvType *casts = tv_mapping_casts(mapping, error);
    if (casts == NULL)
        return false;
    if (mapping->collect)
        return bind_collection(reduction, mapping, casts[0], error);
    if (tv_mapping_calls_function(mapping))
        return bind_function(reduction, mapping, casts, error);
    for (unsigned i = 0; i < mapping->sql->len; i++)
        if (!bind_expression(reduction, tv_word_at(mapping->sql, i),
                             tv_word_at(mapping->to, i).text, casts[i], error))
            return false;
    return mapping->sql->len > 0 || bind_copies(reduction, mapping, error);
}

static TvTable *run(const TvReduction *reduction, GError **error)
{
    g_autoptr(TvTable) combined = tv_reduction_combine(reduction);
    g_autoptr(TvTable) sorted =
        tv_sort_flows(combined, reduction->key_width, reduction->stage->chain->context, error);
    return sorted != NULL ? tv_reduction_fold(reduction, sorted, error) : NULL;
}

TvTable *tv_reduce(const TvStage *stage, GError **error)
{
    const TvTransformStep *step = stage->step;
    g_auto(TvReduction) reduction = reduction_new(stage);
    g_auto(TvColumns) by = {0};
    if (!tv_find_columns(stage->input, step->by, &by, error))
        return NULL;
    add_slots(&reduction, by, no_cast);
    for (unsigned slot = 0; slot < by.count; slot++)
        if (!tv_step_writes(step, reduction.map->columns[slot].name))
            take_first(&reduction, slot);
    for (unsigned i = 0; i < step->mappings->len; i++)
        if (!bind_mapping(&reduction, step->mappings->pdata[i], error))
            return NULL;
    if (reduction.shape->column_count == 0) {
        tv_fail_at(error, step->at, "\"reduce\" needs \"by\" or \"map\"");
        return NULL;
    }
    reduction.key_width = by.count;
    return run(&reduction, error);
}

static bool put_empty_group(TvTable *groups, const GPtrArray *calls, GError **error)
{
    g_auto(TvArena) arena = {0};
    g_auto(TvStashWriter) writer = {groups};
    TvValue *row = tv_arena_alloc(&arena, calls->len * sizeof *row);
    for (unsigned i = 0; i < calls->len; i++)
        row[i] = tv_aggregate_result(&(TvAggregate){0}, calls->pdata[i], &arena);
    return tv_stash_put(&writer, row, 0, error) && tv_stash_flush(&writer, error);
}

TvTable *tv_reduce_to(const TvStage *stage, const GPtrArray *columns, unsigned key_width,
                      GError **error)
{
    g_auto(TvReduction) reduction = reduction_new(stage);
    reduction.key_width = key_width;
    for (unsigned i = 0; i < columns->len; i++) {
        const TvExpr *expr = columns->pdata[i];
        const char *name = expr->name ? expr->name : "";
        unsigned slot = reduction.map->column_count;
        if (i < key_width ? !tv_map_add_expr(reduction.map, name, expr, no_cast, error)
                          : !add_tally(&reduction, expr, name, error))
            return NULL;
        add_fold(&reduction, (TvFold){TV_FOLD_FIRST, .slot = slot});
        add_output(&reduction, name, expr->type, no_cast);
    }
    g_autoptr(TvTable) groups = run(&reduction, error);
    if (groups != NULL && key_width == 0 && groups->estimated_rows == 0 &&
        !put_empty_group(groups, columns, error))
        return NULL;
    return g_steal_pointer(&groups);
}
