#include "cluster/census.h"

#include "connect/retype.h"
#include "sql/function.h"

static bool read_column(TvTable *table, json_t *json, TvColumnFacts *facts)
{
    const char *name = NULL;
    const char *type_name = NULL;
    const char *declared = NULL;
    const char *collation = NULL;
    int ascending = 0;
    TvType type = {0};
    if (json_unpack(json, "{s:s, s:s, s?s, s?s, s:F, s:F, s:F, s:b, s:s, s:i}", "name", &name,
                    "type", &type_name, "declared", &declared, "collation", &collation, "distinct",
                    &facts->distinct, "words", &facts->words, "hottest", &facts->hottest,
                    "ascending", &ascending, "hot", &facts->hot, "target", &facts->target) != 0)
        return false;
    facts->ascending = ascending;
    facts->is_single = json_is_true(json_object_get(json, "single"));
    facts->locale = json_string_value(json_object_get(json, "locale"));
    facts->odd_type = json_string_value(json_object_get(json, "odd_type"));
    facts->node_type = json_string_value(json_object_get(json, "node_type"));
    TvColumn *column =
        tv_table_add_column(table, name, tv_type_parse(type_name, &type) ? type : (TvType){0});
    column->declared_type = g_strdup(declared);
    column->collation = g_strdup(collation);
    column->is_rowid = json_is_true(json_object_get(json, "rowid"));
    return true;
}

static TvValue read_value(TvCensus *census, const json_t *json, TvKind kind)
{
    TvValue value = json_is_integer(json)  ? tv_integer(json_integer_value(json))
                    : json_is_real(json)   ? tv_float(json_real_value(json))
                    : json_is_string(json) ? tv_text(json_string_value(json))
                                           : tv_null();
    value = tv_value_copy(value, &census->arena);
    if (census->dialect != TV_DIALECT_SQLITE && kind != TV_NULL)
        tv_value_retype(&value, kind, &census->arena);
    return value;
}

static void read_sample(TvCensus *census, const json_t *values, TvTableFacts *facts)
{
    size_t width = facts->table->column_count;
    size_t count = json_array_size(values);
    facts->sample =
        (TvBatch){tv_arena_alloc(&census->arena, count * sizeof(TvValue)), count / width, width};
    for (size_t i = 0; i < count; i++)
        facts->sample.values[i] = read_value(census, json_array_get(values, i),
                                             facts->table->columns[i % width].type.kind);
}

static bool read_table(TvCensus *census, TvSource *source, json_t *json, TvTableFacts *facts)
{
    const char *name = NULL;
    json_t *columns = NULL;
    json_t *key = NULL;
    json_t *sample = NULL;
    int enforced = 0;
    if (json_unpack(json, "{s:s, s:F, s:o, s:o, s:b, s:o}", "name", &name, "rows", &facts->rows,
                    "columns", &columns, "key", &key, "key_enforced", &enforced, "sample",
                    &sample) != 0 ||
        json_array_size(columns) == 0)
        return false;
    TvTable *table = facts->table = tv_source_add_table(source, name);
    table->key_enforced = enforced;
    facts->columns =
        tv_arena_alloc(&census->arena, json_array_size(columns) * sizeof *facts->columns);
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (!read_column(table, json_array_get(columns, i), &facts->columns[i]))
            return false;
    for (size_t i = 0; i < json_array_size(key); i++) {
        json_int_t column = json_integer_value(json_array_get(key, i));
        if (column < 0 || column >= table->column_count)
            return false;
        tv_columns_add(&table->key, (unsigned)column);
    }
    read_sample(census, sample, facts);
    return true;
}

static bool read_source(TvCensus *census)
{
    const char *name = NULL;
    const char *shown = NULL;
    const char *dialect = NULL;
    json_t *tables = NULL;
    if (json_unpack(census->json, "{s:s, s:s, s:s, s:o}", "source", &name, "at", &shown, "dialect",
                    &dialect, "tables", &tables) != 0 ||
        !tv_dialect_parse(dialect, &census->dialect, NULL))
        return false;
    g_autoptr(TvSource) source = tv_source_new_bare(name, shown, census->dialect, NULL);
    census->is_of_server = json_is_true(json_object_get(census->json, "server"));
    census->rounds_at_once = json_is_true(json_object_get(census->json, "rounds_at_once"));
    census->count = (unsigned)json_array_size(tables);
    census->tables = g_new0(TvTableFacts, census->count);
    for (unsigned i = 0; i < census->count; i++)
        if (!read_table(census, source, json_array_get(tables, i), &census->tables[i]))
            return false;
    tv_catalog_add_source(census->catalog, g_steal_pointer(&source));
    return true;
}

TvCensus *tv_census_new(json_t *json, GError **error)
{
    g_autoptr(TvCensus) census = g_new(TvCensus, 1);
    *census = (TvCensus){json_incref(json), tv_catalog_new()};
    if (read_source(census))
        return g_steal_pointer(&census);
    tv_fail(error, TV_ERROR_INPUT, "the stored description of the tables is damaged");
    tv_error_hint(error, "run \"transvase cluster distribute\" again");
    return NULL;
}

void tv_census_free(TvCensus *census)
{
    json_decref(census->json);
    tv_catalog_free(census->catalog);
    tv_arena_clear(&census->arena);
    g_free(census->tables);
    g_free(census);
}

unsigned tv_census_position(const TvCensus *census, const TvTable *table)
{
    unsigned position = 0;
    g_ptr_array_find(census->catalog->tables, table, &position);
    return position;
}

const TvColumnFacts *tv_census_column(const TvCensus *census, const TvExpr *column)
{
    return &census->tables[tv_census_position(census, column->relation->table)]
                .columns[column->column];
}

static void scale_column(TvColumnFacts *column, double factor)
{
    bool is_even = column->hottest * column->distinct < 2;
    column->distinct = MAX(1, column->distinct * factor);
    column->hottest = is_even ? 1 / column->distinct : column->hottest;
}

void tv_census_resize(TvCensus *census, unsigned table, double rows)
{
    TvTableFacts *resized = &census->tables[table];
    double factor = rows / MAX(resized->rows, 1);
    for (TvTableFacts *facts = census->tables; facts < census->tables + census->count; facts++) {
        for (unsigned i = 0; i < facts->table->column_count; i++) {
            TvColumnFacts *column = &facts->columns[i];
            bool is_key = facts == resized && column->distinct >= 0.9 * facts->rows;
            if (column->target < 0 ? is_key : column->target == (int)table)
                scale_column(column, factor);
        }
    }
    resized->rows = rows;
}
