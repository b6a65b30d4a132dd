#include "cluster/census.h"

#include "model/key.h"
#include "model/key_table.h"
#include "model/value_text.h"
#include "sql/function.h"

#include <math.h>

enum {
    LEAST_PARTS = 16,
    COUNTED_ROWS = 1 << 16,
    LEAST_SAMPLE = 400,
    MOST_SAMPLE = 8000,
    MOST_SAMPLED_BYTES = 80,
    SURE_COUNT = 8, /* seen fewer times than this, a value may be common by chance */
};

/* Values are counted by runs, so that a column that is stored in order is not taken for one with
 * few values. */
typedef struct {
    TvKeyTable runs_of;
    TvKeyTable rows_of;
    TvBuffer previous;
    double runs, lone_runs, descents, bytes;
    uint32_t most_rows;
    char *hot;
} Tally;

typedef struct {
    const TvTable *table;
    Tally *tallies;
    TvBuffer key;
    double counted;
    uint64_t read;
    size_t sample_size;
    GPtrArray *sample; /* json_t *: rows */
    GRand *random;
} Survey;

TvScan *tv_census_scan(const TvTable *table, GError **error)
{
    static const TvColumn untyped = {0};
    bool as_stored = table->source->dialect == TV_DIALECT_SQLITE && table->sql_name != NULL;
    g_autofree TvScanColumn *columns = g_new(TvScanColumn, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        columns[i] = (TvScanColumn){i, as_stored ? &untyped : NULL};
    return tv_table_scan(table, &(TvScanRequest){columns, table->column_count}, error);
}

static uint32_t count_code(TvKeyTable *table, TvCode code)
{
    tv_key_table_reserve(table, 1);
    return ++*tv_key_table_put(table, code, tv_code_hash(code));
}

static void count_value(Tally *tally, const TvValue *value, TvBuffer *key)
{
    key->length = 0;
    tv_key_append(key, value);
    TvCode code = tv_code_of_key(key);
    int order =
        tv_key_compare(key->data, key->length, tally->previous.data, tally->previous.length);
    if (order != 0) {
        uint32_t runs = count_code(&tally->runs_of, code);
        tally->lone_runs += (runs == 1) - (runs == 2);
        tally->runs++;
        tally->descents += order < 0;
    }
    uint32_t rows = count_code(&tally->rows_of, code);
    if (rows > tally->most_rows && (rows < SURE_COUNT || rows % SURE_COUNT == 0)) {
        g_free(tally->hot);
        tally->hot = tv_values_describe(value, 1);
    }
    tally->most_rows = MAX(tally->most_rows, rows);
    tally->bytes += tv_kind_has_bytes(value->kind) ? MAX(8, value->length) : 8;
    TvBuffer spare = tally->previous;
    tally->previous = *key;
    *key = spare;
}

static json_t *sample_value(const TvValue *value)
{
    if (value->kind == TV_INTEGER)
        return json_integer(value->integer);
    if (value->kind == TV_FLOAT && isfinite(value->real))
        return json_real(value->real);
    if (value->kind == TV_NULL)
        return json_null();
    TvValue start = *value;
    start.length = MIN(start.length, MOST_SAMPLED_BYTES);
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, &start);
    return tv_json_text(tv_buffer_text(&text));
}

static void offer_row(Survey *survey, const TvValue *row)
{
    size_t place = survey->read < survey->sample_size
                       ? survey->read
                       : (size_t)g_rand_double_range(survey->random, 0, (double)survey->read + 1);
    survey->read++;
    if (place >= survey->sample_size)
        return;
    json_t *values = json_array();
    for (unsigned i = 0; i < survey->table->column_count; i++)
        json_array_append_new(values, sample_value(&row[i]));
    if (place < survey->sample->len)
        g_ptr_array_remove_index_fast(survey->sample, (unsigned)place);
    g_ptr_array_add(survey->sample, values);
}

static bool survey_part(Survey *survey, TvScan *scan, size_t part, size_t to_count, GError **error)
{
    g_autoptr(TvStream) rows = scan->open(scan, part, 0, error);
    for (TvBatch batch = {.rows = 1}; rows != NULL && batch.rows > 0;) {
        if (!tv_context_check(survey->table->source->context, error) ||
            !tv_stream_next(rows, &batch, error))
            return false;
        for (size_t i = 0; i < batch.rows; i++) {
            const TvValue *row = tv_batch_row(&batch, i);
            offer_row(survey, row);
            if (to_count == 0)
                continue;
            to_count--;
            survey->counted++;
            for (size_t column = 0; column < batch.width; column++)
                count_value(&survey->tallies[column], &row[column], &survey->key);
        }
    }
    return rows != NULL;
}

static int link_target(const GPtrArray *tables, const TvTable *table, unsigned column)
{
    for (unsigned i = 0; i < table->links->len; i++) {
        const TvLink *link = table->links->pdata[i];
        unsigned position = 0;
        if (link->columns.count == 1 && link->columns.at[0] == column && link->target != table &&
            g_ptr_array_find((GPtrArray *)tables, link->target, &position))
            return (int)position;
    }
    return -1;
}

/* The number of values is Haas and Stokes's estimate, from those that were seen only once. */
static json_t *describe_column(const Survey *survey, const GPtrArray *tables, unsigned position,
                               double rows)
{
    const Tally *tally = &survey->tallies[position];
    const TvColumn *column = &survey->table->columns[position];
    double counted = MAX(survey->counted, 1);
    double unseen = 1 - counted / MAX(rows, counted);
    double distinct =
        (double)tally->runs_of.count / (1 - unseen * tally->lone_runs / MAX(tally->runs, 1));
    distinct = CLAMP(distinct, 1, MAX(rows, 1));
    bool ascending = tally->descents <= tally->runs / 20;
    bool is_sure = unseen == 0 || (tally->most_rows >= SURE_COUNT && !ascending);
    g_autofree char *type = tv_type_name(column->type);
    return json_pack("{s:o, s:s, s:s*, s:s*, s:f, s:f, s:f, s:b, s:o, s:i, s:b}", "name",
                     tv_json_text(column->name), "type", type, "declared", column->declared_type,
                     "collation", column->collation, "distinct", round(distinct), "words",
                     MAX(1, tally->bytes / 8 / counted), "hottest",
                     is_sure ? tally->most_rows / counted : 1 / distinct, "ascending", ascending,
                     "hot", tv_json_text(tally->hot ? tally->hot : ""), "target",
                     link_target(tables, survey->table, position), "rowid", column->is_rowid);
}

static json_t *describe_table(const Survey *survey, const GPtrArray *tables, double rows)
{
    const TvTable *table = survey->table;
    json_t *columns = json_array();
    json_t *key = json_array();
    json_t *sample = json_array();
    for (unsigned i = 0; i < table->column_count; i++)
        json_array_append_new(columns, describe_column(survey, tables, i, rows));
    for (unsigned i = 0; i < table->key.count; i++)
        json_array_append_new(key, json_integer(table->key.at[i]));
    for (unsigned i = 0; i < survey->sample->len; i++)
        json_array_extend(sample, survey->sample->pdata[i]);
    return json_pack("{s:o, s:f, s:o, s:o, s:b, s:o}", "name", tv_json_text(table->name), "rows",
                     rows, "columns", columns, "key", key, "key_enforced", table->key_enforced,
                     "sample", sample);
}

static void survey_clear(Survey *survey)
{
    for (unsigned i = 0; i < survey->table->column_count; i++) {
        tv_key_table_clear(&survey->tallies[i].runs_of);
        tv_key_table_clear(&survey->tallies[i].rows_of);
        tv_buffer_clear(&survey->tallies[i].previous);
        g_free(survey->tallies[i].hot);
    }
    g_free(survey->tallies);
    tv_buffer_clear(&survey->key);
    g_ptr_array_unref(survey->sample);
    g_rand_free(survey->random);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static void free_row(void *row)
{
    json_decref(row);
}

static json_t *survey_table(const GPtrArray *tables, const TvTable *table, unsigned ranks,
                            GError **error)
{
    tv_progress_begin(table->source->context, 0, "sampling %s", table->name);
    g_autoptr(TvScan) scan = tv_census_scan(table, error);
    if (scan == NULL)
        return NULL;
    g_auto(Survey) survey = {
        .table = table,
        .tallies = g_new0(Tally, table->column_count),
        .sample_size = CLAMP((size_t)ranks * 64, LEAST_SAMPLE, MOST_SAMPLE),
        .sample = g_ptr_array_new_with_free_func(free_row),
        .random = g_rand_new_with_seed(1),
    };
    size_t parts = MIN(scan->parts, MAX(LEAST_PARTS, (size_t)ranks * 8));
    for (size_t i = 0; i < parts; i++)
        if (!survey_part(&survey, scan, (2 * i + 1) * scan->parts / (2 * parts),
                         COUNTED_ROWS / parts + 1, error))
            return NULL;
    double rows = round((double)survey.read * (double)scan->parts / (double)MAX(parts, 1));
    return describe_table(&survey, tables, rows);
}

static json_t *list_other_views(const TvSource *source, const GPtrArray *tables)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < source->tables->len; i++) {
        const TvTable *table = source->tables->pdata[i];
        if (table->is_view && !g_ptr_array_find((GPtrArray *)tables, table, NULL))
            json_array_append_new(names, tv_json_text(table->name));
    }
    return names;
}

static bool ask_rounding(const TvSource *source, json_t *json, GError **error)
{
    if (source->dialect != TV_DIALECT_MYSQL || !tv_source_is_server(source))
        return true;
    const char *sql = "SELECT 1 FROM dual WHERE 1 / 3 * 100000 = 33330";
    g_auto(TvResult) result = {0};
    TvBatch batch;
    if (!source->driver->query((TvSource *)source, sql, NULL, 0, &result, error) ||
        !tv_stream_next(result.rows, &batch, error))
        return false;
    json_object_set_new(json, "rounds_at_once", json_boolean(batch.rows > 0));
    return true;
}

TvCensus *tv_census_take(const TvSource *source, const GPtrArray *tables, unsigned ranks,
                         GError **error)
{
    json_t *described = json_array();
    g_autoptr(json_t) json =
        json_pack("{s:o, s:o, s:s, s:b, s:o}", "source", tv_json_text(source->name), "at",
                  tv_json_text(source->shown), "dialect", tv_dialect_name(source->dialect),
                  "server", tv_source_is_server(source), "tables", described);
    json_object_set_new(json, "other_views", list_other_views(source, tables));
    for (unsigned i = 0; i < tables->len; i++) {
        json_t *table = survey_table(tables, tables->pdata[i], ranks, error);
        if (table == NULL)
            return NULL;
        json_array_append_new(described, table);
        if (!tv_census_ask_types(tables->pdata[i], json_object_get(table, "columns"), error))
            return NULL;
    }
    return ask_rounding(source, json, error) ? tv_census_new(json, error) : NULL;
}
