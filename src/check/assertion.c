/* Binds a user's query, and finds what its emptiness can depend on. */
#include "check/model.h"
#include "model/calendar.h"
#include "sql/walk.h"

typedef struct {
    TvModel *model;
    TvAssertion *assertion;
} Survey;

static bool *new_flags(TvModel *model, size_t count)
{
    return memset(tv_arena_alloc(&model->arena, count), 0, count);
}

static const TvEtlStore *store_of(const TvModel *model, const TvTable *table)
{
    unsigned number = 0;
    while (model->tables[number] != table)
        number++;
    return model->etl->stores->pdata[number];
}

/* The field that a column of a star's table or history shows, or -1. */
static int field_of(const TvEtlStore *store, unsigned column)
{
    const TvStar *star = store->star;
    if (star == NULL || store == star->quarantine)
        return -1;
    if (store == star->history && !star->is_fact)
        return tv_table_find_column(star->shape, store->shape->columns[column].name, NULL);
    for (unsigned i = 0; i < star->field_count; i++) {
        const TvEtlField *field = &star->fields[i];
        if (field->column == (int)column ||
            (field->change_type == 3 && field->previous_column == (int)column))
            return (int)i;
    }
    return -1;
}

static bool note_column(const TvExpr *expr, void *data)
{
    const Survey *survey = data;
    if (expr->kind != TV_EXPR_COLUMN || expr->relation->table == NULL)
        return true;
    const TvEtlStore *store = store_of(survey->model, expr->relation->table);
    int field = field_of(store, expr->column);
    if (field >= 0)
        survey->assertion->fields[store->star->number][field] = true;
    return true;
}

/* A day on which a date's key, or a column of the calendar, has this value. */
static bool find_day(const char *column, TvValue *value)
{
    if (value->kind != TV_INTEGER)
        return g_str_equal(column, "date");
    int number = (int)CLAMP(value->integer, 0, 99991231);
    TvCivilDate day = tv_civil_from_days(tv_load_time(1) / TV_MICROS_A_DAY);
    if (g_str_has_suffix(column, "_key"))
        day = (TvCivilDate){number / 10000, number / 100 % 100, number % 100};
    else if (g_str_equal(column, "year"))
        day.year = number;
    else if (g_str_equal(column, "day"))
        day.day = number;
    else
        day.month = number * (*column == 'q' ? 3 : *column == 's' ? 6 : 1);
    if (!tv_civil_is_valid(day))
        return false;
    *value = tv_scalar(TV_DATE, tv_days_from_civil(day));
    return true;
}

static void hint_dates(TvModel *model, const char *column, TvHint hint)
{
    if (!find_day(column, &hint.literal))
        return;
    for (unsigned i = 0; i < model->etl->stars->len; i++) {
        const TvStar *star = model->etl->stars->pdata[i];
        for (unsigned j = 0; star->is_fact && j < star->lead_count; j++)
            if (star->fields[j].dimension == NULL)
                tv_model_hint(model, star, j, hint);
    }
}

static void note_hint(const TvExpr *column, TvHint hint, void *data)
{
    TvModel *model = ((const Survey *)data)->model;
    const TvExpr *base = tv_expr_base_column(column);
    if (base == NULL)
        return;
    const TvEtlStore *store = store_of(model, base->relation->table);
    int position = field_of(store, base->column);
    const TvEtlField *field = position >= 0 ? &store->star->fields[position] : NULL;
    if (field != NULL && field->role != TV_ROLE_REFERENCE)
        tv_model_hint(model, store->star, (unsigned)position, hint);
    else if (field != NULL ? field->dimension == NULL : store == model->etl->calendar)
        hint_dates(model, store->shape->columns[base->column].name, hint);
}

static bool note_hints(const TvExpr *expr, void *data)
{
    tv_expr_hints(expr, note_hint, data);
    return false;
}

/* What the outermost select shows has no bearing on whether it has rows. */
static void survey_select(const TvSelect *select, void *data)
{
    const Survey *survey = data;
    TvSelect deciding = *select;
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    if (select == survey->assertion->plan->select && select->offset == NULL)
        deciding.outputs = deciding.order_by = nothing;
    tv_select_walk_exprs(&deciding, note_column, data);
    tv_select_walk_exprs(&deciding, note_hints, data);
}

bool tv_model_add_assertion(TvModel *model, const TvPair *query, TvDialect dialect, GError **error)
{
    const TvEtl *etl = model->etl;
    g_autoptr(TvPlan) plan =
        tv_plan_new(query->value.text, query->value.at, dialect, model->catalog, error);
    if (plan == NULL)
        return tv_error_prefix(error, "in \"%s\"", query->name.text);
    if (plan->kind != TV_PLAN_SELECT || plan->parameters->len > 0)
        return tv_fail_at(error, query->value.at, "\"%s\" must be a SELECT with no parameters",
                          query->name.text);
    TvAssertion *assertion = tv_arena_alloc(&model->arena, sizeof *assertion);
    *assertion = (TvAssertion){query->name.text, query->value.text, g_steal_pointer(&plan),
                               new_flags(model, etl->stores->len),
                               tv_arena_alloc(&model->arena, etl->stars->len * sizeof(bool *))};
    g_ptr_array_add(model->assertions, assertion);
    for (unsigned i = 0; i < etl->stars->len; i++)
        assertion->fields[i] =
            new_flags(model, ((const TvStar *)etl->stars->pdata[i])->field_count);
    for (unsigned i = 0; i < assertion->plan->relations->len; i++) {
        const TvRelation *relation = assertion->plan->relations->pdata[i];
        if (relation->table != NULL)
            assertion->tables[store_of(model, relation->table)->number] = true;
    }
    tv_select_walk(assertion->plan->select, survey_select, &(Survey){model, assertion});
    return true;
}
