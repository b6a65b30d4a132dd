#include "connect/hbase/cell_set.h"

#include "base/json.h"
#include "format/json_write.h"
#include "model/value_text.h"

#include <yajl/yajl_parse.h>

enum {
    MOST_KEY_BYTES = 32767,
    /* The default of hbase.client.keyvalue.maxsize, which counts a cell's key and framing too. */
    MOST_CELL_BYTES = 10 << 20,
    CELL_FRAMING_BYTES = 24,
    MOST_QUOTED_BYTES = 60,
    IN_ROW = 1,
    IN_FAMILY = 2,
};

typedef struct {
    TvBuffer *out;
    unsigned depth;
    TvBuffer key;
    TvBuffer column; /* family:qualifier */
    size_t family_length;
    GError **error;
} Encoding;

static void append_base64(TvBuffer *out, const char *before, const void *bytes, size_t size)
{
    tv_buffer_append_text(out, before);
    tv_value_append_text(out,
                         &(TvValue){.bytes = bytes, .length = (uint32_t)size, .kind = TV_BINARY});
}

/* Every element is followed by a comma, and the end of its list takes the last one's place. */
static void end_list(TvBuffer *out, const char *ending)
{
    out->length -= out->data[out->length - 1] == ',';
    tv_buffer_append_text(out, ending);
}

static int on_start(void *data)
{
    ((Encoding *)data)->depth++;
    return true;
}

static int on_end(void *data)
{
    Encoding *encoding = data;
    if (encoding->depth-- == IN_ROW)
        end_list(encoding->out, "]},");
    return true;
}

static int on_name(void *data, const unsigned char *name, size_t length)
{
    Encoding *encoding = data;
    encoding->column.length = encoding->depth == IN_FAMILY ? encoding->family_length : 0;
    tv_buffer_append(&encoding->column, name, length);
    if (encoding->depth == IN_ROW) {
        tv_buffer_append_byte(&encoding->column, ':');
        encoding->family_length = encoding->column.length;
    }
    return true;
}

static bool begin_row(Encoding *encoding, const unsigned char *key, size_t length)
{
    encoding->key.length = 0;
    tv_buffer_append(&encoding->key, key, length);
    if (length == 0 || length > MOST_KEY_BYTES)
        return tv_fail(encoding->error, TV_ERROR_INPUT,
                       "the row key \"%.*s\" has %zu bytes, and HBase takes 1 to %d",
                       MOST_QUOTED_BYTES, tv_buffer_text(&encoding->key), length, MOST_KEY_BYTES);
    append_base64(encoding->out, "{\"key\":\"", key, length);
    tv_buffer_append_text(encoding->out, "\",\"Cell\":[");
    return true;
}

static int on_text(void *data, const unsigned char *text, size_t length)
{
    Encoding *encoding = data;
    if (encoding->depth == IN_ROW)
        return begin_row(encoding, text, length);
    size_t size = CELL_FRAMING_BYTES + encoding->key.length + encoding->column.length + length;
    if (size > MOST_CELL_BYTES) {
        tv_fail(encoding->error, TV_ERROR_INPUT,
                "the cell %.*s of row \"%.*s\" has %zu bytes, and HBase takes at most 10 MiB",
                MOST_QUOTED_BYTES, tv_buffer_text(&encoding->column), MOST_QUOTED_BYTES,
                tv_buffer_text(&encoding->key), size);
        return tv_error_hint(encoding->error, "leave its column out with \"exclude\"");
    }
    append_base64(encoding->out, "{\"column\":\"", encoding->column.data, encoding->column.length);
    append_base64(encoding->out, "\",\"$\":\"", text, length);
    tv_buffer_append_text(encoding->out, "\"},");
    return true;
}

bool tv_cell_set_from_lines(const char *lines, size_t size, TvBuffer *out, GError **error)
{
    static const yajl_callbacks callbacks = {.yajl_string = on_text,
                                             .yajl_start_map = on_start,
                                             .yajl_map_key = on_name,
                                             .yajl_end_map = on_end};
    Encoding encoding = {.out = out, .error = error};
    out->length = 0;
    tv_buffer_append_text(out, "{\"Row\":[");
    yajl_handle parser = yajl_alloc(&callbacks, NULL, &encoding);
    yajl_config(parser, yajl_allow_multiple_values, 1);
    yajl_status status = yajl_parse(parser, (const unsigned char *)lines, size);
    yajl_free(parser);
    tv_buffer_clear(&encoding.key);
    tv_buffer_clear(&encoding.column);
    end_list(out, "]}");
    if (status == yajl_status_error)
        return tv_fail(error, TV_ERROR_SYSTEM, "a row is not valid JSON");
    return status == yajl_status_ok;
}

void tv_open_row_clear(TvOpenRow *row)
{
    tv_buffer_clear(&row->line);
    tv_buffer_clear(&row->key);
    tv_buffer_clear(&row->family);
}

void tv_open_row_end(TvOpenRow *row, TvBuffer *lines)
{
    if (row->line.length == 0)
        return;
    end_list(&row->line, row->family.length > 0 ? "}}\n" : "}\n");
    tv_buffer_append(lines, row->line.data, row->line.length);
    row->line.length = row->key.length = row->family.length = 0;
}

static char *decode_member(const json_t *object, const char *name, size_t *size)
{
    const char *text = json_string_value(json_object_get(object, name));
    return (char *)g_base64_decode(text != NULL ? text : "", size);
}

static bool holds(const TvBuffer *buffer, const char *bytes, size_t size)
{
    return size > 0 && buffer->length == size && memcmp(buffer->data, bytes, size) == 0;
}

/* A row's cells come sorted, so each family's are together. */
static bool add_cell(TvOpenRow *row, const json_t *cell)
{
    size_t column_size = 0;
    size_t value_size = 0;
    g_autofree char *column = decode_member(cell, "column", &column_size);
    g_autofree char *value = decode_member(cell, "$", &value_size);
    const char *colon = memchr(column, ':', column_size);
    if (colon == NULL || colon == column)
        return false;
    size_t family_size = (size_t)(colon - column);
    if (!holds(&row->family, column, family_size)) {
        end_list(&row->line, row->family.length > 0 ? "}," : ",");
        tv_json_append_string(&row->line, column, family_size);
        tv_buffer_append_text(&row->line, ":{");
        row->family.length = 0;
        tv_buffer_append(&row->family, column, family_size);
    }
    tv_json_append_string(&row->line, colon + 1, column_size - family_size - 1);
    tv_buffer_append_byte(&row->line, ':');
    tv_json_append_string(&row->line, value, value_size);
    tv_buffer_append_byte(&row->line, ',');
    return true;
}

static bool add_row(TvOpenRow *row, const json_t *model, TvBuffer *lines)
{
    size_t size = 0;
    g_autofree char *key = decode_member(model, "key", &size);
    if (!holds(&row->key, key, size)) {
        tv_open_row_end(row, lines);
        tv_buffer_append(&row->key, key, size);
        tv_buffer_append_text(&row->line, "{\"rowkey\":");
        tv_json_append_string(&row->line, key, size);
    }
    const json_t *cells = json_object_get(model, "Cell");
    for (size_t i = 0; i < json_array_size(cells); i++)
        if (!add_cell(row, json_array_get(cells, i)))
            return false;
    return json_is_array(cells);
}

bool tv_cell_set_to_lines(const TvBuffer *cell_set, TvOpenRow *row, TvBuffer *lines, GError **error)
{
    g_autoptr(json_t) parsed = json_loadb(cell_set->data, cell_set->length, 0, NULL);
    const json_t *rows = json_object_get(parsed, "Row");
    bool is_sound = json_array_size(rows) > 0;
    for (size_t i = 0; is_sound && i < json_array_size(rows); i++)
        is_sound = add_row(row, json_array_get(rows, i), lines);
    return is_sound || tv_fail(error, TV_ERROR_SYSTEM, "a scanner's answer is not a CellSet");
}
