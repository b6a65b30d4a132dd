#include "connect/files/json_table.h"

#include "base/hash.h"
#include "base/workers.h"
#include "connect/files/json_file.h"
#include "model/value_text.h"

/* A member's name, and what has been seen under it. */
typedef struct {
    char *name;
    size_t length;
    unsigned number; /* its place in its `Names` */
    uint64_t first;  /* the offset of the first record that has it */
    size_t rank;     /* its place in that record */
    uint64_t last;
    unsigned kinds; /* a bit for each */
    bool wide;
} Name;

typedef struct {
    GPtrArray *list; /* Name * */
    GHashTable *index;
} Names;

typedef struct {
    TvFileTable base;
    TvJsonFile file;
    Names names; /* in the order of the columns */
} JsonTable;

static guint hash_name(const void *key)
{
    const Name *name = key;
    return (guint)tv_hash_bytes(name->name, name->length, 0);
}

static gboolean equal_names(const void *left, const void *right)
{
    const Name *one = left;
    const Name *other = right;
    return one->length == other->length && memcmp(one->name, other->name, one->length) == 0;
}

static Names names_new(void)
{
    return (Names){g_ptr_array_new_with_free_func(g_free),
                   g_hash_table_new(hash_name, equal_names)};
}

static void names_clear(Names *names)
{
    g_clear_pointer(&names->list, g_ptr_array_unref);
    g_clear_pointer(&names->index, g_hash_table_unref);
}

/* Rows mostly have their members in one order, so the `expected` name is tried first. */
static Name *names_find(const Names *names, const TvJsonMember *member, size_t expected)
{
    Name sought = {(char *)member->name, member->name_length};
    if (expected < names->list->len && equal_names(names->list->pdata[expected], &sought))
        return names->list->pdata[expected];
    return g_hash_table_lookup(names->index, &sought);
}

static Name *names_add(Names *names, Name model)
{
    Name *name = g_malloc(sizeof *name + model.length);
    *name = model;
    name->name = memcpy(name + 1, model.name, model.length);
    name->number = names->list->len;
    g_ptr_array_add(names->list, name);
    g_hash_table_add(names->index, name);
    return name;
}

typedef struct {
    TvJsonPart part;
    Names names;
    uint64_t rows;
} Surveyor;

typedef struct {
    const JsonTable *json;
    Surveyor *surveyors;
} Survey;

static bool fail_too_wide(const JsonTable *json, GError **error)
{
    return tv_fail(error, TV_ERROR_INPUT, "%s has more than the limit of %d columns",
                   json->file.data.path, TV_MOST_FILE_COLUMNS);
}

static bool survey_record(const JsonTable *json, Surveyor *surveyor, const TvJsonRecord *record,
                          GError **error)
{
    uint64_t offset = surveyor->part.offset + record->start;
    size_t expected = 0;
    for (size_t i = record->first_member; i < record[1].first_member; i++) {
        const TvJsonMember *member = tv_json_member(&surveyor->part.records, i);
        Name *name = names_find(&surveyor->names, member, expected);
        if (name != NULL && name->last == offset)
            return tv_data_file_fail(&json->file.data, offset, error,
                                     "an object has the key \"%.*s\" twice", (int)name->length,
                                     name->name);
        if (name == NULL)
            name = names_add(&surveyor->names, (Name){(char *)member->name, member->name_length,
                                                      .first = offset, .rank = i});
        const TvValue *value = &member->value;
        name->last = offset;
        name->kinds |= 1U << value->kind;
        name->wide |= value->kind == TV_INTEGER ? value->integer != (int32_t)value->integer
                                                : tv_kind_has_bytes(value->kind);
        expected = name->number + 1;
    }
    return surveyor->names.list->len <= TV_MOST_FILE_COLUMNS || fail_too_wide(json, error);
}

static bool survey_part(void *data, size_t part, unsigned worker, GError **error)
{
    const Survey *survey = data;
    Surveyor *surveyor = &survey->surveyors[worker];
    if (!tv_context_check(survey->json->base.table->source->context, error) ||
        !tv_json_part_read(&surveyor->part, &survey->json->file, part, error))
        return false;
    const TvJsonRecords *records = &surveyor->part.records;
    surveyor->rows += records->count;
    for (size_t i = 0; i < records->count; i++)
        if (!survey_record(survey->json, surveyor, tv_json_record(records, i), error))
            return false;
    return true;
}

static int compare_appearance(const void *left, const void *right)
{
    const Name *one = *(Name *const *)left;
    const Name *other = *(Name *const *)right;
    if (one->first != other->first)
        return one->first < other->first ? -1 : 1;
    return (one->rank > other->rank) - (one->rank < other->rank);
}

static void merge_names(JsonTable *json, GPtrArray *found)
{
    g_ptr_array_sort(found, compare_appearance);
    for (unsigned i = 0; i < found->len; i++) {
        const Name *seen = found->pdata[i];
        Name *name = g_hash_table_lookup(json->names.index, seen);
        if (name == NULL) {
            name = names_add(&json->names, *seen);
            g_autofree char *text = g_utf8_make_valid(name->name, (gssize)name->length);
            tv_table_add_column(json->base.table, text, (TvType){TV_NULL});
        }
        name->kinds |= seen->kinds;
        name->wide |= seen->wide;
    }
}

static bool survey_file(JsonTable *json, GError **error)
{
    TvTable *table = json->base.table;
    TvContext *context = table->source->context;
    g_autofree Surveyor *surveyors = g_new0(Surveyor, context->threads);
    for (unsigned i = 0; i < context->threads; i++)
        surveyors[i].names = names_new();
    bool done = tv_workers_run(context, tv_json_file_parts(&json->file), survey_part,
                               &(Survey){json, surveyors}, error);
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < context->threads; i++) {
        g_ptr_array_extend_and_steal(found, g_steal_pointer(&surveyors[i].names.list));
        table->estimated_rows += surveyors[i].rows;
        names_clear(&surveyors[i].names);
        tv_json_part_clear(&surveyors[i].part);
    }
    merge_names(json, found);
    table->estimated_bytes = json->file.data.size;
    return done && (table->column_count <= TV_MOST_FILE_COLUMNS || fail_too_wide(json, error));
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
    size_t next_record;
    TvValue *row; /* all the table's columns */
    TvValue *values;
} Stream;

static void read_record(Stream *stream, const TvJsonRecord *record, TvValue *out)
{
    const Scan *scan = stream->scan;
    size_t expected = 0;
    for (size_t i = 0; i < scan->width; i++)
        stream->row[scan->columns[i].column] = tv_null();
    for (size_t i = record->first_member; i < record[1].first_member; i++) {
        const TvJsonMember *member = tv_json_member(&stream->part.records, i);
        const Name *name = names_find(&scan->json->names, member, expected);
        expected = name != NULL ? name->number + 1 : 0;
        if (name != NULL)
            stream->row[name->number] = member->value;
    }
    for (size_t i = 0; i < scan->width; i++) {
        unsigned column = scan->columns[i].column;
        TvKind kind = scan->json->base.table->columns[column].type.kind;
        out[i] = stream->row[column];
        /* What does not convert stays, as a misfit. */
        if (out[i].kind != kind && out[i].kind != TV_NULL)
            tv_value_convert(&stream->row[column], kind, &stream->part.records.arena, &out[i]);
    }
}

static bool stream_next(TvStream *base, TvBatch *batch, G_GNUC_UNUSED GError **error)
{
    Stream *stream = (Stream *)base;
    const TvJsonRecords *records = &stream->part.records;
    *batch = (TvBatch){stream->values, MIN(TV_BATCH_ROWS, records->count - stream->next_record),
                       stream->scan->width};
    for (size_t row = 0; row < batch->rows; row++)
        read_record(stream, tv_json_record(records, stream->next_record++),
                    tv_batch_row(batch, row));
    return true;
}

static void stream_free(TvStream *base)
{
    Stream *stream = (Stream *)base;
    tv_json_part_clear(&stream->part);
    g_free(stream->row);
    g_free(stream->values);
    g_free(stream);
}

static TvStream *scan_open(TvScan *base, size_t part, G_GNUC_UNUSED unsigned worker, GError **error)
{
    const Scan *scan = (Scan *)base;
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){.stream = {stream_next, stream_free},
                       .scan = scan,
                       .row = g_new(TvValue, scan->json->base.table->column_count),
                       .values = g_new(TvValue, TV_BATCH_ROWS * scan->width)};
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
    names_clear(&json->names);
    g_free(json);
}

static bool open_table(TvTable *table, const char *path, const TvCsvOptions *options,
                       GError **error)
{
    JsonTable *json = g_new(JsonTable, 1);
    *json = (JsonTable){.base = {&tv_json_kind, table, .settled = true}, .names = names_new()};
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
    const GPtrArray *names = ((JsonTable *)base)->names.list;
    for (unsigned i = 0; i < names->len; i++) {
        const Name *name = names->pdata[i];
        TvType *type = &base->table->columns[i].type;
        type->narrow &= !name->wide;
        if (type->kind == TV_NULL)
            type->kind = common_kind(name->kinds);
    }
    return true;
}

const TvFileKind tv_json_kind = {.open = open_table, .guess = guess, .opens_on_all_threads = true};
