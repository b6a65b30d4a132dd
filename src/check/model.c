#include "check/model.h"

static void free_input(void *data)
{
    TvInput *input = data;
    for (unsigned i = 0; i < input->table->column_count; i++) {
        g_array_unref(input->domains[i].values);
        g_array_unref(input->domains[i].hints);
    }
    g_ptr_array_unref(input->feeds);
    g_free(input->domains);
    g_free(input->name);
    g_free(input);
}

static void free_assertion(void *data)
{
    TvAssertion *assertion = data;
    tv_plan_free(assertion->plan);
}

static TvInput *new_input(TvModel *model, const TvFeed *feed)
{
    const TvTable *table = feed->table;
    TvInput *input = g_new(TvInput, 1);
    *input = (TvInput){
        .table = table,
        .name = g_strdup(feed->spec->table.text != NULL ? feed->spec->table.text : feed->name),
        .feeds = g_ptr_array_new(),
        .domains = g_new0(TvDomain, table->column_count),
        .start = model->sources_size};
    for (unsigned i = 0; i < table->column_count; i++) {
        input->domains[i].values = g_array_new(FALSE, FALSE, sizeof(TvValue));
        input->domains[i].hints = g_array_new(FALSE, FALSE, sizeof(TvHint));
    }
    model->sources_size += model->scope.keys * tv_input_row_size(input);
    return input;
}

static void add_feed(TvModel *model, const TvFeed *feed)
{
    unsigned number = 0;
    while (number < model->inputs->len &&
           ((TvInput *)model->inputs->pdata[number])->table != feed->table)
        number++;
    if (number == model->inputs->len)
        g_ptr_array_add(model->inputs, new_input(model, feed));
    g_ptr_array_add(((TvInput *)model->inputs->pdata[number])->feeds, (void *)feed);
    model->input_of[feed->number] = number;
}

static void add_mapped_columns(const TvFeed *feed, unsigned field, TvColumns *columns)
{
    const GPtrArray *parts = feed->fields[field].parts;
    for (unsigned i = 0; i < parts->len; i++) {
        TvColumns slots = tv_formula_slots(parts->pdata[i]);
        for (unsigned j = 0; j < slots.count; j++)
            if (!tv_columns_contain(*columns, feed->reads.at[slots.at[j]]))
                tv_columns_add(columns, feed->reads.at[slots.at[j]]);
    }
}

void tv_feed_field_columns(const TvFeed *feed, unsigned field, TvColumns *columns)
{
    add_mapped_columns(feed, field, columns);
    if (feed->fields[field].clean == NULL)
        return;
    TvColumns slots = tv_formula_slots(feed->fields[field].clean);
    for (unsigned i = 0; i < slots.count; i++)
        add_mapped_columns(feed, slots.at[i], columns);
}

static void hint_column(TvModel *model, const TvFeed *feed, unsigned column, TvHint hint)
{
    const TvInput *input = model->inputs->pdata[model->input_of[feed->number]];
    g_array_append_val(input->domains[column].hints, hint);
}

typedef struct {
    TvModel *model;
    const TvFeed *feed;
} Hinting;

static void hint_field(const TvExpr *column, TvHint hint, void *data)
{
    const Hinting *hinting = data;
    tv_model_hint(hinting->model, hinting->feed->star, column->column, hint);
}

static void hint_read_column(const TvExpr *column, TvHint hint, void *data)
{
    const Hinting *hinting = data;
    hint_column(hinting->model, hinting->feed, hinting->feed->reads.at[column->column], hint);
}

static void hint_mapping(Hinting *hinting, unsigned field, TvHint hint)
{
    const GPtrArray *parts = hinting->feed->fields[field].parts;
    g_auto(TvColumns) columns = {0};
    tv_feed_field_columns(hinting->feed, field, &columns);
    for (unsigned i = 0; i < columns.count; i++)
        hint_column(hinting->model, hinting->feed, columns.at[i], hint);
    for (unsigned i = 0; tv_kind_is_number(hint.literal.kind) && i < parts->len; i++)
        tv_expr_hints_to_pass(tv_formula_expr(parts->pdata[i]), hint.literal, hint_read_column,
                              hinting);
}

static void hint_uncleaned(const TvExpr *column, TvHint hint, void *data)
{
    hint_mapping(data, column->column, hint);
}

void tv_model_hint(TvModel *model, const TvStar *star, unsigned field, TvHint hint)
{
    for (unsigned i = 0; i < star->feeds->len; i++) {
        Hinting hinting = {model, star->feeds->pdata[i]};
        const TvFormula *clean = hinting.feed->fields[field].clean;
        hint_mapping(&hinting, field, hint);
        if (clean != NULL && tv_kind_is_number(hint.literal.kind))
            tv_expr_hints_to_pass(tv_formula_expr(clean), hint.literal, hint_uncleaned, &hinting);
    }
}

static void gather_hints(TvModel *model, const TvFeed *feed)
{
    Hinting hinting = {model, feed};
    const TvStar *star = feed->star;
    for (unsigned i = 0; feed->position == 0 && i < star->rule_count; i++)
        tv_expr_hints(tv_formula_expr(star->rules[i].test), hint_field, &hinting);
    for (unsigned i = 0; i < star->field_count; i++) {
        const TvFeedField *given = &feed->fields[i];
        const TvFormula *over_fields[] = {given->clean, star->fields[i].fallback};
        for (size_t j = 0; feed->position == 0 && j < G_N_ELEMENTS(over_fields); j++)
            if (over_fields[j] != NULL)
                tv_expr_hints(tv_formula_expr(over_fields[j]), hint_field, &hinting);
        for (unsigned j = 0; j < given->parts->len; j++)
            tv_expr_hints(tv_formula_expr(given->parts->pdata[j]), hint_read_column, &hinting);
    }
}

static void list_tables(TvModel *model)
{
    const GPtrArray *stores = model->etl->stores;
    for (unsigned i = 0; i < stores->len; i++) {
        const TvEtlStore *store = stores->pdata[i];
        if (store->kind != TV_STORE_TABLE)
            continue;
        model->tables[i] = tv_table_new(store->shape->name);
        for (unsigned j = 0; j < store->shape->column_count; j++)
            tv_table_add_column(model->tables[i], store->shape->columns[j].name,
                                store->shape->columns[j].type);
        tv_catalog_add_dataset(model->catalog, model->tables[i]);
    }
}

TvModel *tv_model_new(const TvEtl *etl, TvScope scope, const GArray *queries, TvDialect dialect,
                      GError **error)
{
    g_autoptr(TvModel) model = g_new(TvModel, 1);
    *model = (TvModel){.etl = etl,
                       .graph = tv_graph_new(etl),
                       .scope = scope,
                       .inputs = g_ptr_array_new_with_free_func(free_input),
                       .input_of = g_new(unsigned, etl->feeds->len),
                       .assertions = g_ptr_array_new_with_free_func(free_assertion),
                       .catalog = tv_catalog_new(),
                       .tables = g_new0(TvTable *, etl->stores->len)};
    for (unsigned i = 0; i < etl->feeds->len; i++)
        add_feed(model, etl->feeds->pdata[i]);
    for (unsigned i = 0; i < etl->feeds->len; i++)
        gather_hints(model, etl->feeds->pdata[i]);
    list_tables(model);
    for (unsigned i = 0; i < queries->len; i++)
        if (!tv_model_add_assertion(model, &g_array_index(queries, TvPair, i), dialect, error))
            return NULL;
    for (unsigned i = 0; i < model->inputs->len; i++)
        tv_model_fill_domains(model, model->inputs->pdata[i]);
    return g_steal_pointer(&model);
}

void tv_model_free(TvModel *model)
{
    g_ptr_array_unref(model->assertions);
    g_ptr_array_unref(model->inputs);
    tv_catalog_free(model->catalog);
    tv_graph_free(model->graph);
    tv_arena_clear(&model->arena);
    g_free(model->input_of);
    g_free(model->tables);
    g_free(model);
}

void tv_input_plain_row(const TvInput *input, unsigned row, unsigned load, uint8_t *cells)
{
    *cells++ = true;
    for (unsigned i = 0; i < input->table->column_count; i++) {
        const TvDomain *domain = &input->domains[i];
        cells[i] = (uint8_t)(domain->is_clock ? load : domain->by_row ? row % domain->ordinary : 0);
    }
}

void tv_input_values(const TvInput *input, const uint8_t *cells, TvValue *values)
{
    for (unsigned i = 0; i < input->table->column_count; i++) {
        const GArray *domain = input->domains[i].values;
        values[i] = domain->len > 0 ? g_array_index(domain, TvValue, cells[1 + i]) : tv_null();
    }
}
