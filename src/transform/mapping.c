/* From a mapping as it is written to the columns of a map. */
#include "model/value_text.h"
#include "sql/decimal.h"
#include "transform/stage.h"

enum { MOST_SHOWN_INPUTS = 6 };

bool tv_find_columns(const TvTable *table, const GArray *names, TvColumns *columns, GError **error)
{
    for (unsigned i = 0; i < names->len; i++) {
        int column = tv_table_find_column(table, tv_word_at(names, i).text, error);
        if (column < 0)
            return tv_error_locate(error, tv_word_at(names, i).at);
        tv_columns_add(columns, (unsigned)column);
    }
    return true;
}

TvType *tv_mapping_casts(const TvMapping *mapping, GError **error)
{
    g_autofree TvType *types = g_new0(TvType, mapping->to->len + 1);
    for (unsigned i = 0; mapping->casts->len > 0 && i < mapping->to->len; i++) {
        TvWord name = tv_word_at(mapping->casts, MIN(i, mapping->casts->len - 1));
        if (!tv_type_parse(name.text, &types[i])) {
            tv_fail_at(error, name.at, "there is no type \"%s\"", name.text);
            tv_error_hint(error, "use text, integer, decimal, float, boolean, date, timestamp or "
                                 "json, and put a type that holds a comma in quotes");
            return NULL;
        }
        types[i].narrow = types[i].narrow && g_ascii_strcasecmp(name.text, "integer") != 0;
    }
    return g_steal_pointer(&types);
}

static bool keeps_digits(const TvValue *before, const TvValue *after, TvArena *arena)
{
    TvValue exact;
    bool is_at_risk = before->kind == TV_DECIMAL ||
                      before->kind == (after->kind == TV_INTEGER ? TV_FLOAT : TV_TEXT);
    return !is_at_risk || (after->kind != TV_INTEGER && after->kind != TV_DECIMAL) ||
           !tv_value_cast(before, (TvType){TV_DECIMAL}, arena, &exact, NULL) ||
           tv_decimal_compare(exact, *after) == 0;
}

bool tv_cast_exactly(TvValue *value, TvType type, TvArena *arena, GError **error)
{
    TvValue cast;
    if (!tv_value_cast(value, type, arena, &cast, error))
        return false;
    if (keeps_digits(value, &cast, arena)) {
        *value = cast;
        return true;
    }
    g_autofree char *shown = tv_values_describe(value, 1);
    g_autofree char *name = type.kind == TV_INTEGER ? g_strdup("an integer") : tv_type_name(type);
    tv_fail(error, TV_ERROR_INPUT, "%s would lose digits as %s", shown, name);
    return tv_error_hint(error, "round it first, in a \"sql\" mapping");
}

void tv_user_function_free(TvUserFunction *function)
{
    tv_columns_clear(&function->columns);
    g_free(function);
}

bool tv_user_function_blame(const TvUserFunction *function, const TvValue *inputs, GError **error)
{
    g_autoptr(GString) where = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(function->columns.count, MOST_SHOWN_INPUTS); i++) {
        g_autofree char *shown = tv_values_describe(&inputs[i], 1);
        g_string_append_printf(where, "%s%s = %s", i > 0 ? ", " : "",
                               function->input->columns[function->columns.at[i]].name, shown);
    }
    tv_error_prefix(error, "with %s", where->str);
    return tv_error_locate(error, function->mapping->at);
}

TvUserFunction *tv_mapping_function(const TvStage *stage, const TvMapping *mapping, GError **error)
{
    g_autoptr(TvUserFunction) function = g_new(TvUserFunction, 1);
    *function = (TvUserFunction){mapping, stage->input, .context = stage->chain->context,
                                 .start = mapping->js.text ? tv_javascript_start : tv_native_start};
    for (unsigned i = 0; mapping->from->len == 0 && i < stage->input->column_count; i++)
        tv_columns_add(&function->columns, i);
    if (!tv_find_columns(stage->input, mapping->from, &function->columns, error))
        return NULL;
    TvFolder *trial = function->start(function, error);
    if (trial == NULL)
        return NULL;
    trial->free(trial);
    return g_steal_pointer(&function);
}

bool tv_step_writes(const TvTransformStep *step, const char *name)
{
    for (unsigned i = 0; i < step->mappings->len; i++) {
        const GArray *to = ((const TvMapping *)step->mappings->pdata[i])->to;
        for (unsigned j = 0; j < to->len; j++)
            if (tv_names_alike(tv_word_at(to, j).text, name))
                return true;
    }
    return false;
}

static bool bind_expressions(const TvStage *stage, const TvMapping *mapping, const TvType *casts,
                             TvTable *map, GError **error)
{
    for (unsigned i = 0; i < mapping->sql->len; i++) {
        TvWord sql = tv_word_at(mapping->sql, i);
        TvPlan *plan = tv_plan_new_expression(sql.text, sql.at, stage->input, error);
        if (plan == NULL)
            return false;
        tv_map_keep_plan(map, plan);
        if (!tv_map_add_expr(map, tv_word_at(mapping->to, i).text, plan->expr, casts[i], error))
            return false;
    }
    return true;
}

bool tv_mapping_bind(const TvStage *stage, const TvMapping *mapping, TvTable *map, GError **error)
{
    const TvTable *input = stage->input;
    g_autofree TvType *casts = tv_mapping_casts(mapping, error);
    g_auto(TvColumns) from = {0};
    if (casts == NULL || !tv_find_columns(input, mapping->from, &from, error))
        return false;
    if (mapping->sql->len > 0)
        return bind_expressions(stage, mapping, casts, map, error);
    if (tv_mapping_calls_function(mapping)) {
        TvUserFunction *function = tv_mapping_function(stage, mapping, error);
        if (function != NULL)
            tv_map_add_function(map, function, casts);
        return function != NULL;
    }
    for (unsigned i = 0; i < from.count; i++)
        tv_map_add_column(map, tv_word_at(mapping->to, i).text, from.at[i], casts[i]);
    for (unsigned i = 0; mapping->is_rest && i < input->column_count; i++)
        if (!tv_step_writes(stage->step, input->columns[i].name))
            tv_map_add_column(map, input->columns[i].name, i, (TvType){TV_NULL});
    return true;
}
