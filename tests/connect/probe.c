/* Lets tests call a driver: each line of input is a JSON request, and gets a line in answer.
 * probe.py is the other end. */
#include "base/json.h"
#include "connect/registry.h"
#include "model/key.h"
#include "model/value_text.h"

#include <stdio.h>

typedef struct {
    TvContext *context;
    TvSource *source;
} Probe;

static const char *text_member(const json_t *request, const char *name)
{
    return json_string_value(json_object_get(request, name));
}

static json_t *column_names(const TvTable *table, TvColumns columns)
{
    json_t *names = json_array();
    for (unsigned i = 0; i < columns.count; i++)
        json_array_append_new(names, json_string(table->columns[columns.at[i]].name));
    return names;
}

static json_t *describe_columns(const TvTable *table)
{
    json_t *columns = json_array();
    for (const TvColumn *at = table->columns; at < table->columns + table->column_count; at++) {
        g_autofree char *type = tv_type_name(at->type);
        json_array_append_new(columns,
                              json_pack("{ss ss sb ss?}", "name", at->name, "type", type,
                                        "not_null", at->not_null, "collation", at->collation));
    }
    return columns;
}

static json_t *describe_table(const TvTable *table)
{
    json_t *unique = json_array();
    for (unsigned i = 0; i < table->unique_keys->len; i++)
        json_array_append_new(unique,
                              column_names(table, g_array_index(table->unique_keys, TvColumns, i)));
    json_t *links = json_array();
    for (unsigned i = 0; i < table->links->len; i++) {
        const TvLink *link = table->links->pdata[i];
        json_array_append_new(links, json_pack("[oso]", column_names(table, link->columns),
                                               link->target->name,
                                               column_names(link->target, link->target_columns)));
    }
    return json_pack("{so so sb so so sb sb sI sI}", "columns", describe_columns(table), "key",
                     column_names(table, table->key), "key_enforced", table->key_enforced, "unique",
                     unique, "links", links, "view", table->is_view, "system", table->is_system,
                     "rows", (json_int_t)table->estimated_rows, "bytes",
                     (json_int_t)table->estimated_bytes);
}

static json_t *open_source(Probe *probe, const json_t *request, GError **error)
{
    probe->context =
        tv_context_new((unsigned)json_integer_value(json_object_get(request, "threads")), 0);
    g_autoptr(TvPlace) place = tv_place_new(text_member(request, "open"), NULL, error);
    const TvDriver *driver = place ? tv_registry_driver(place, error) : NULL;
    if (driver == NULL)
        return NULL;
    TvSourceSpec spec = {.name = "probe",
                         .place = place->text,
                         .shown = place->shown,
                         .snapshot = text_member(request, "snapshot")};
    probe->source = driver->open(&spec, probe->context, error);
    if (probe->source == NULL)
        return NULL;
    json_t *tables = json_object();
    for (unsigned i = 0; i < probe->source->tables->len; i++) {
        const TvTable *table = probe->source->tables->pdata[i];
        json_object_set_new(tables, table->name, describe_table(table));
    }
    return json_pack("{so ss? sb sb}", "tables", tables, "snapshot", probe->source->snapshot,
                     "can_split", driver->abilities & TV_CAN_SPLIT_SCANS, "can_query",
                     driver->abilities & TV_CAN_QUERY);
}

/* "integer:12", or for a join key its bytes. */
static json_t *show_value(const TvValue *value, bool as_key)
{
    if (value->kind == TV_NULL)
        return json_null();
    g_auto(TvBuffer) text = {0};
    if (as_key) {
        tv_key_append(&text, value);
        g_autofree char *key = g_base64_encode((guchar *)text.data, text.length);
        return json_string(key);
    }
    tv_buffer_append_text(&text, tv_kind_name(value->kind));
    tv_buffer_append_byte(&text, ':');
    tv_value_append_text(&text, value);
    json_t *shown = json_stringn(text.data, text.length);
    g_assert_nonnull(shown);
    return shown;
}

static void show_batch(json_t *rows, const TvBatch *batch, bool as_keys)
{
    g_assert_cmpuint(batch->rows, <=, TV_BATCH_ROWS);
    for (size_t i = 0; i < batch->rows; i++) {
        json_t *row = json_array();
        for (size_t j = 0; j < batch->width; j++)
            json_array_append_new(row, show_value(&tv_batch_row(batch, i)[j], as_keys));
        json_array_append_new(rows, row);
    }
}

typedef struct {
    json_t *parts;
    bool as_keys;
} Collected;

static bool collect(void *data, TvBatch *batch, size_t part, unsigned worker G_GNUC_UNUSED,
                    GError **error G_GNUC_UNUSED)
{
    const Collected *collected = data;
    show_batch(json_array_get(collected->parts, part), batch, collected->as_keys);
    return true;
}

static TvTable *find_table(const Probe *probe, const char *name)
{
    for (unsigned i = 0; i < probe->source->tables->len; i++) {
        TvTable *table = probe->source->tables->pdata[i];
        if (g_str_equal(table->name, name))
            return table;
    }
    g_error("no table %s", name);
}

static unsigned find_column(const TvTable *table, const json_t *name)
{
    int column = tv_table_find_column(table, json_string_value(name), NULL);
    g_assert_cmpint(column, >=, 0);
    return (unsigned)column;
}

static TvScan *start_scan(const Probe *probe, const json_t *request, GError **error)
{
    TvTable *table = find_table(probe, text_member(request, "scan"));
    const json_t *names = json_object_get(request, "columns");
    const json_t *other = json_object_get(request, "compare_as");
    size_t count = json_array_size(names);
    const TvColumn *compare_as = NULL;
    if (json_is_array(other)) {
        const TvTable *target = find_table(probe, json_string_value(json_array_get(other, 0)));
        compare_as = &target->columns[find_column(target, json_array_get(other, 1))];
    }
    g_autofree TvScanColumn *columns = g_new0(TvScanColumn, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = (TvScanColumn){find_column(table, json_array_get(names, i)), compare_as};
    if (!tv_table_settle_types(table, error))
        return NULL;
    return tv_table_scan(table, count > 0 ? &(TvScanRequest){columns, count} : NULL, error);
}

static json_t *scan_table(const Probe *probe, const json_t *request, GError **error)
{
    g_autoptr(TvScan) scan = start_scan(probe, request, error);
    if (scan == NULL)
        return NULL;
    if (json_is_true(json_object_get(request, "abandon"))) {
        g_autoptr(TvStream) rows = tv_scan_to_stream(g_steal_pointer(&scan));
        TvBatch batch = {0};
        return tv_stream_next(rows, &batch, error) ? json_object() : NULL;
    }
    g_autoptr(json_t) parts = json_array();
    for (size_t i = 0; i < scan->parts; i++)
        json_array_append_new(parts, json_array());
    Collected collected = {parts, json_is_array(json_object_get(request, "compare_as"))};
    if (!tv_scan_visit(scan, probe->context, collect, &collected, error))
        return NULL;
    return json_pack("{sO}", "parts", parts);
}

/* The reverse of `show_value`. */
static TvValue read_parameter(const json_t *shown, TvArena *arena)
{
    TvValue value = tv_null();
    if (json_is_null(shown))
        return value;
    g_auto(GStrv) halves = g_strsplit(json_string_value(shown), ":", 2);
    TvType type;
    TvValue text = tv_value_copy(tv_text(halves[1]), arena);
    bool known =
        tv_type_parse(halves[0], &type) && tv_value_convert(&text, type.kind, arena, &value);
    g_assert_true(known);
    return value;
}

static json_t *run_query(const Probe *probe, const json_t *request, GError **error)
{
    const json_t *shown = json_object_get(request, "parameters");
    size_t count = json_array_size(shown);
    g_auto(TvArena) arena = {0};
    g_autofree TvValue *parameters = g_new0(TvValue, count);
    for (size_t i = 0; i < count; i++)
        parameters[i] = read_parameter(json_array_get(shown, i), &arena);
    g_auto(TvResult) result = {0};
    if (!probe->source->driver->query(probe->source, text_member(request, "query"), parameters,
                                      count, &result, error))
        return NULL;
    g_autoptr(json_t) rows = json_array();
    TvBatch batch = {0};
    do {
        if (!tv_stream_next(result.rows, &batch, error))
            return NULL;
        show_batch(rows, &batch, false);
    } while (batch.rows > 0);
    return json_pack("{so sO}", "columns", describe_columns(result.shape), "rows", rows);
}

static void answer(Probe *probe, const json_t *request)
{
    static const char *const codes[] = {"input", "system", "cancelled", "restart"};
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) reply = text_member(request, "open")   ? open_source(probe, request, &error)
                              : text_member(request, "scan") ? scan_table(probe, request, &error)
                                                             : run_query(probe, request, &error);
    g_assert_true((reply == NULL) == (error != NULL));
    if (error != NULL)
        reply = json_pack("{ss ss}", "error", error->message, "code", codes[error->code]);
    json_t *notes = json_array();
    for (unsigned i = 0; i < probe->context->notes->len; i++)
        json_array_append_new(notes, json_string(probe->context->notes->pdata[i]));
    json_object_set_new(reply, "notes", notes);
    g_autofree char *line = json_dumps(reply, JSON_COMPACT);
    g_print("%s\n", line);
}

int main(void)
{
    Probe probe = {0};
    for (json_t *request = NULL; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        answer(&probe, request);
        json_decref(request);
    }
    g_clear_pointer(&probe.source, tv_source_free);
    g_clear_pointer(&probe.context, tv_context_free);
    return 0;
}
