/* Binds a user's query, and finds what its emptiness can depend on. */
#include "check/model.h"
#include "model/calendar.h"
#include "sql/walk.h"
#include "transform/embedded.h"

enum { MOST_DAYS = 40 };

typedef struct {
    TvModel *model;
    TvAssertion *assertion;
    GPtrArray *compared; /* two by two, the tables' columns that are compared with each other */
    GArray *days;        /* TvCivilDate: those hinted at so far */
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

static void hint_day(TvModel *model, TvHint hint)
{
    for (unsigned i = 0; i < model->etl->stars->len; i++) {
        const TvStar *star = model->etl->stars->pdata[i];
        for (unsigned j = 0; star->is_fact && j < star->lead_count; j++)
            if (star->fields[j].dimension == NULL)
                tv_model_hint(model, star, j, hint);
    }
}

/* Gives `day` this value in a date's key, or in a column of the calendar. */
static TvCivilDate move_day(TvCivilDate day, const char *column, int number)
{
    if (g_str_has_suffix(column, "_key"))
        day = (TvCivilDate){number / 10000, number / 100 % 100, number % 100};
    else if (g_str_equal(column, "year"))
        day.year = number;
    else if (g_str_equal(column, "day"))
        day.day = number;
    else
        day.month = number * (*column == 'q' ? 3 : *column == 's' ? 6 : 1);
    return day;
}

static void add_day(const Survey *survey, TvCivilDate day, bool with_neighbours)
{
    if (!tv_civil_is_valid(day))
        return;
    TvValue date = tv_scalar(TV_DATE, tv_days_from_civil(day));
    hint_day(survey->model, (TvHint){with_neighbours ? TV_HINT_VALUE : TV_HINT_EXACT, date});
    for (unsigned i = 0; i < survey->days->len; i++)
        if (tv_days_from_civil(g_array_index(survey->days, TvCivilDate, i)) == date.integer)
            return;
    if (survey->days->len < MOST_DAYS)
        g_array_append_val(survey->days, day);
}

/* Each day so far is moved, so that a year and a month meet in one date. */
static void hint_dates(const Survey *survey, const char *column, TvHint hint)
{
    if (g_str_equal(column, "date") && hint.literal.kind != TV_INTEGER)
        hint_day(survey->model, hint);
    if (hint.literal.kind != TV_INTEGER || hint.use != TV_HINT_VALUE)
        return;
    int number = (int)CLAMP(hint.literal.integer, 0, 99991231);
    for (unsigned i = 0, count = survey->days->len; i < count; i++)
        for (int near = number - 1; near <= number + 1; near++)
            add_day(survey, move_day(g_array_index(survey->days, TvCivilDate, i), column, near),
                    g_str_has_suffix(column, "_key"));
}

static void hint_column(const Survey *survey, const TvExpr *column, TvHint hint)
{
    TvModel *model = survey->model;
    const TvEtlStore *store = store_of(model, column->relation->table);
    int position = field_of(store, column->column);
    const TvEtlField *field = position >= 0 ? &store->star->fields[position] : NULL;
    if (field != NULL && field->role != TV_ROLE_REFERENCE)
        tv_model_hint(model, store->star, (unsigned)position, hint);
    else if (field != NULL ? field->dimension == NULL : store == model->etl->calendar)
        hint_dates(survey, store->shape->columns[column->column].name, hint);
}

static gboolean is_same_column(const void *left, const void *right)
{
    return tv_expr_column(left) == tv_expr_column(right);
}

/* A hint is also one for the columns that this one is compared with, and so on. */
static void note_hint(const TvExpr *column, TvHint hint, void *data)
{
    const Survey *survey = data;
    const GPtrArray *pairs = survey->compared;
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    g_ptr_array_add(reached, (void *)column);
    for (unsigned next = 0; next < reached->len; next++) {
        hint_column(survey, reached->pdata[next], hint);
        for (unsigned i = 0; i < pairs->len; i++)
            if (is_same_column(pairs->pdata[i], reached->pdata[next]) &&
                !g_ptr_array_find_with_equal_func(reached, pairs->pdata[i ^ 1], is_same_column,
                                                  NULL))
                g_ptr_array_add(reached, pairs->pdata[i ^ 1]);
    }
}

static bool note_comparison(const TvExpr *expr, void *data)
{
    const Survey *survey = data;
    if (expr->kind != TV_EXPR_CALL || expr->arg_count != 2 || expr->function < TV_FN_EQUAL ||
        expr->function > TV_FN_IS_DISTINCT)
        return true;
    const TvExpr *left = tv_expr_base_column(expr->args[0]);
    const TvExpr *right = tv_expr_base_column(expr->args[1]);
    if (left != NULL && right != NULL) {
        g_ptr_array_add(survey->compared, (void *)left);
        g_ptr_array_add(survey->compared, (void *)right);
    }
    return true;
}

static void note_comparisons(const TvSelect *select, void *data)
{
    tv_select_walk_exprs(select, note_comparison, data);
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

static void survey_assertion(TvModel *model, TvAssertion *assertion)
{
    g_autoptr(GPtrArray) compared = g_ptr_array_new();
    g_autoptr(GArray) days = g_array_new(FALSE, FALSE, sizeof(TvCivilDate));
    TvCivilDate first = tv_civil_from_days(tv_load_time(1) / TV_MICROS_A_DAY);
    g_array_append_val(days, first);
    Survey survey = {model, assertion, compared, days};
    tv_select_walk(assertion->plan->select, note_comparisons, &survey);
    tv_select_walk(assertion->plan->select, survey_select, &survey);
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
    survey_assertion(model, assertion);
    tv_plan_align(assertion->plan);
    return true;
}
