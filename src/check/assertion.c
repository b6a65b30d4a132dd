/* Binds a user's query, and finds what its emptiness can depend on. */
#include "check/model.h"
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

static void note_hint(const TvExpr *column, TvHint hint, void *data)
{
    const Survey *survey = data;
    const TvExpr *base = tv_expr_base_column(column);
    const TvEtlStore *store = base != NULL ? store_of(survey->model, base->relation->table) : NULL;
    int field = store != NULL ? field_of(store, base->column) : -1;
    if (field >= 0 && survey->assertion->fields[store->star->number][field] &&
        store->star->fields[field].role != TV_ROLE_REFERENCE)
        tv_model_hint(survey->model, store->star, (unsigned)field, hint);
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
