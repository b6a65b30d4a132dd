#include "connect/files/json_table.h"

#include "base/workers.h"
#include "connect/files/json_file.h"
#include "model/value_text.h"

typedef struct {
    TvFileTable base;
    TvJsonFile file;
    TvJsonKeys keys; /* in the order of the columns */
} JsonTable;

typedef struct {
    TvJsonPart part;
    TvJsonKeys keys;
    uint64_t rows;
} Surveyor;

typedef struct {
    const JsonTable *json;
    Surveyor *surveyors;
} Survey;

static bool check_width(const JsonTable *json, const TvJsonKeys *keys, GError **error)
{
    return keys->list->len <= TV_MOST_FILE_COLUMNS ||
           tv_fail(error, TV_ERROR_INPUT, "%s has more than the limit of %d columns",
                   json->file.data.path, TV_MOST_FILE_COLUMNS);
}

static bool survey_part(void *data, size_t part, unsigned worker, GError **error)
{
    const JsonTable *json = ((const Survey *)data)->json;
    Surveyor *surveyor = &((const Survey *)data)->surveyors[worker];
    TvJsonRecords *records = &surveyor->part.records;
    if (!tv_context_check(json->base.table->source->context, error) ||
        !tv_json_part_read(&surveyor->part, &json->file, part, error))
        return false;
    uint64_t rows = 0;
    while (tv_json_records_survey(records, &surveyor->keys))
        rows++;
    surveyor->rows += rows;
    return tv_json_part_check(&surveyor->part, &json->file, error) &&
           check_width(json, &surveyor->keys, error);
}

static int compare_appearance(const void *left, const void *right)
{
    const TvJsonKey *one = *(TvJsonKey *const *)left;
    const TvJsonKey *other = *(TvJsonKey *const *)right;
    return (one->first > other->first) - (one->first < other->first);
}

static void merge_keys(JsonTable *json, GPtrArray *found)
{
    g_ptr_array_sort(found, compare_appearance);
    for (unsigned i = 0; i < found->len; i++) {
        const TvJsonKey *seen = found->pdata[i];
        TvJsonKey *key = tv_json_keys_find(&json->keys, seen->name);
        if (key == NULL) {
            key = tv_json_keys_add(&json->keys, seen->name, seen->spelling);
            g_autofree char *name = g_utf8_make_valid(key->name.bytes, key->name.length);
            tv_table_add_column(json->base.table, name, (TvType){TV_NULL});
        }
        key->kinds |= seen->kinds;
        key->wide |= seen->wide;
    }
}

static bool survey_file(JsonTable *json, GError **error)
{
    TvTable *table = json->base.table;
    TvContext *context = table->source->context;
    g_autofree Surveyor *surveyors = g_new0(Surveyor, context->threads);
    for (unsigned i = 0; i < context->threads; i++)
        surveyors[i].keys = tv_json_keys_new();
    bool done = tv_workers_run(context, tv_json_file_parts(&json->file), survey_part,
                               &(Survey){json, surveyors}, error);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < context->threads; i++) {
        g_ptr_array_extend_and_steal(found, g_steal_pointer(&surveyors[i].keys.list));
        table->estimated_rows += surveyors[i].rows;
        tv_json_keys_clear(&surveyors[i].keys);
        tv_json_part_clear(&surveyors[i].part);
    }
    if (!done)
        return false;
    merge_keys(json, found);
    table->estimated_bytes = json->file.data.size;
    return check_width(json, &json->keys, error);
}

typedef struct {
    TvScan scan;
    const JsonTable *json;
    TvScanColumn *columns;
    size_t width;
} Scan;

typedef struct {
    TvStream stream;
    const Scan *scan;
    TvJsonPart part;
    TvValue *row; /* all the table's columns */
    TvBuffer values;
} Stream;

static bool read_record(Stream *stream)
{
    const Scan *scan = stream->scan;
    const TvColumn *columns = scan->json->base.table->columns;
    TvJsonRecords *records = &stream->part.records;
    for (size_t i = 0; i < scan->width; i++)
        stream->row[scan->columns[i].column] = tv_null();
    if (!tv_json_records_read(records, &scan->json->keys, stream->row))
        return false;
    TvValue *out = tv_buffer_extend(&stream->values, scan->width * sizeof *out);
    for (size_t i = 0; i < scan->width; i++) {
        unsigned column = scan->columns[i].column;
        TvKind kind = columns[column].type.kind;
        out[i] = stream->row[column];
        /* What does not convert stays, as a misfit. */
        if (G_UNLIKELY(out[i].kind != kind) && out[i].kind != TV_NULL)
            tv_value_convert(&stream->row[column], kind, &records->arena, &out[i]);
    }
    return true;
}

static bool stream_next(TvStream *base, TvBatch *batch, GError **error)
{
    Stream *stream = (Stream *)base;
    tv_arena_reset(&stream->part.records.arena);
    stream->values.length = 0;
    size_t rows = 0;
    while (rows < TV_BATCH_ROWS && read_record(stream))
        rows++;
    *batch = (TvBatch){(void *)stream->values.data, rows, stream->scan->width};
    return tv_json_part_check(&stream->part, &stream->scan->json->file, error);
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    tv_json_part_clear(&stream->part);
    tv_buffer_clear(&stream->values);
    g_free(stream->row);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, G_GNUC_UNUSED unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){.stream = {stream_next, stream_free},
                       .scan = scan,
                       .row = g_new(TvValue, scan->json->base.table->column_count)};
    if (tv_json_part_read(&stream->part, &scan->json->file, part, error))
        return &stream->stream;
    stream_free(&stream->stream);
    return NULL;
}

static void scan_free(TvScan *base)
{
    g_free(((Scan *)base)->columns);
    g_free(base);
}

static TvScan *scan_table(G_GNUC_UNUSED const TvTable *table, void *state,
                          const TvScanRequest *request, G_GNUC_UNUSED GError **error)
{
    const JsonTable *json = state;
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){{tv_json_file_parts(&json->file), scan_open, scan_free},
                   json,
                   g_memdup2(request->columns, request->count * sizeof *request->columns),
                   request->count};
    return &scan->scan;
}

static void free_table(void *state)
{
    JsonTable *json = state;
    tv_json_file_clear(&json->file);
    tv_json_keys_clear(&json->keys);
    g_free(json);
}

static bool open_table(TvTable *table, const char *path, const TvCsvOptions *options,
                       GError **error)
{
    JsonTable *json = g_new(JsonTable, 1);
    *json =
        (JsonTable){.base = {&tv_json_kind, table, .settled = true}, .keys = tv_json_keys_new()};
    table->reader = (TvReader){scan_table, json, free_table};
    return tv_json_file_open(&json->file, path, options->encoding, table->source->context, error) &&
           survey_file(json, error);
}

/* A column of several kinds has no one type, and each value keeps its own. */
static TvKind common_kind(unsigned kinds)
{
    kinds &= ~(1U << TV_NULL);
    if (kinds == (1U << TV_INTEGER | 1U << TV_DECIMAL))
        return TV_DECIMAL;
    if (kinds == 0)
        return TV_TEXT;
    return (kinds & (kinds - 1)) == 0 ? (TvKind)__builtin_ctz(kinds) : TV_NULL;
}

static bool guess(TvFileTable *base, G_GNUC_UNUSED GError **error)
{
    const GPtrArray *keys = ((JsonTable *)base)->keys.list;
    for (unsigned i = 0; i < keys->len; i++) {
        const TvJsonKey *key = keys->pdata[i];
        TvType *type = &base->table->columns[i].type;
        type->narrow &= !key->wide;
        if (type->kind == TV_NULL)
            type->kind = common_kind(key->kinds);
    }
    return true;
}

const TvFileKind tv_json_kind = {.open = open_table, .guess = guess, .opens_on_all_threads = true};
