#include "nest/render.h"

#include "format/json_write.h"
#include "model/digits.h"
#include "model/identity.h"
#include "model/value_text.h"
#include "nest/columns.h"

enum { WIDE_COPY = 32, EMPTY_BSON_DOCUMENT = 5 };

static bool fail_two_matches(const TvStep *child, const TvValue *row, uint32_t matches,
                             GError **error)
{
    const TvNode *node = child->node;
    g_autofree char *key = tv_row_describe(node->parent, row);
    g_autofree char *columns = tv_table_column_names(node->table, node->own_side.columns);
    tv_fail(
        error, TV_ERROR_INPUT,
        "cannot embed \"%s\" as one sub-document: %u of its rows match the row of \"%s\" with %s",
        node->table->name, matches, node->parent->table->name, key);
    if (node->tree != NULL)
        tv_error_locate(error, node->tree->table.at);
    return tv_error_hint(error, "make (%s) unique in \"%s\", or keep one row with \"where\"",
                         columns, node->table->name);
}

bool tv_render_probe(const TvStep *step, const TvBatch *batch, TvBench *bench, GError **error)
{
    for (size_t i = 0; i < step->child_count; i++) {
        const TvStep *child = step->children[i];
        uint32_t *numbers = bench->numbers + i * TV_BATCH_ROWS;
        tv_groups_find(&child->index, tv_join_codes(&child->node->parent_side, batch, bench),
                       batch->rows, numbers);
        for (size_t row = 0;
             (step->node->where_slot >= 0 || child->index.has_repeats) && row < batch->rows;
             row++) {
            uint32_t matches = child->index.groups[numbers[row]].count;
            if (!tv_row_is_kept(step->node, tv_batch_row(batch, row)))
                tv_groups_mark(&child->index, numbers[row], TV_BENEATH_FILTERED);
            else if (matches > 1 && !child->node->is_array)
                return fail_two_matches(child, tv_batch_row(batch, row), matches, error);
        }
    }
    return true;
}

static inline char *write_label(char *at, TvLabel label)
{
    if (G_LIKELY(label.length <= WIDE_COPY))
        memcpy(at, label.bytes, WIDE_COPY);
    else
        memcpy(at, label.bytes, label.length);
    return at + label.length;
}

/* Appends any value, and returns its type in BSON. */
static TvBsonType append_value(const TvJob *job, const TvStep *step, TvCell *cell,
                               const TvValue *value, bool micros_apart, TvBuffer *out)
{
    TvBsonType type = TV_BSON_NULL;
    TvBsonStyle style = {.narrow = cell->field->type.narrow,
                         .micros_apart = micros_apart,
                         .levels =
                             TV_MOST_DOCUMENT_LEVELS - MIN(step->level, TV_MOST_DOCUMENT_LEVELS)};
    if (job->layout->format == TV_FORMAT_BSON)
        type = tv_bson_append_value(out, value, &style);
    else if (job->layout->format == TV_FORMAT_EJSON)
        tv_ejson_append_value(out, value, &style);
    else
        tv_json_append_value(out, value);
    if (G_UNLIKELY(style.fell_back) && !cell->fell_back) {
        cell->fell_back = true;
        tv_context_note(
            job->context,
            "%s.%s: some values are stored as their text, because BSON cannot hold them exactly",
            step->node->table->name, step->node->rows->columns[cell->field->column].name);
    }
    return type;
}

static void set_type(const TvJob *job, TvBuffer *out, size_t label_start, TvBsonType type)
{
    if (job->layout->format == TV_FORMAT_BSON)
        out->data[label_start] = (char)type;
}

static void append_member(const TvJob *job, const TvStep *step, TvCell *cell, TvLabel label,
                          const TvValue *value, TvBuffer *out)
{
    size_t start = out->length;
    bool has_sibling = cell->micros_label.bytes != NULL;
    tv_buffer_commit(out, write_label(tv_buffer_reserve(out, label.length), label));
    set_type(job, out, start, append_value(job, step, cell, value, has_sibling, out));
    if (!has_sibling || (value->kind != TV_TIMESTAMP && value->kind != TV_TIMESTAMPTZ) ||
        value->integer % 1000 == 0)
        return;
    int32_t micros = (int32_t)(value->integer - tv_floor_divide(value->integer, 1000) * 1000);
    start = out->length;
    tv_buffer_append(out, cell->micros_label.bytes, cell->micros_label.length);
    set_type(job, out, start, TV_BSON_INT32);
    if (job->layout->format == TV_FORMAT_BSON)
        tv_buffer_append(out, &micros, sizeof micros);
    else
        tv_buffer_commit(out, tv_digits_short(tv_buffer_reserve(out, 8), (uint32_t)micros));
}

static inline char *write_json_date(char *at, int64_t days, TvBench *bench)
{
    TvDateText *date = &bench->dates[(uint64_t)days % TV_REMEMBERED_DATES];
    if (G_UNLIKELY(date->days != days || date->text[0] == 0)) {
        date->days = (int32_t)days;
        tv_write_date(date->text + 1, days);
        date->text[0] = date->text[11] = '"';
    }
    memcpy(at, date->text, sizeof date->text);
    return at + sizeof date->text;
}

/* The commonest values of fixed size are written here with no call; NULL leaves one to the rest. */
static inline char *write_plain_json(char *at, const TvCell *cell, TvValue value, TvBench *bench)
{
    if (value.kind == TV_INTEGER)
        return tv_digits_signed(write_label(at, cell->label), value.integer);
    if (value.kind == TV_DATE)
        return write_json_date(write_label(at, cell->label), value.integer, bench);
    if (value.kind == TV_DECIMAL && value.length < TV_SCALAR_TEXT_SIZE)
        return mempcpy(write_label(at, cell->label), value.bytes, value.length);
    return NULL;
}

static inline char *write_plain_bson(char *at, const TvCell *cell, const TvValue *value)
{
    if (value->kind != TV_INTEGER)
        return NULL;
    bool narrow = cell->field->type.narrow && value->integer == (int32_t)value->integer;
    char *payload = write_label(at, cell->label);
    *at = narrow ? TV_BSON_INT32 : TV_BSON_INT64;
    memcpy(payload, &value->integer, sizeof value->integer);
    return payload + (narrow ? sizeof(int32_t) : sizeof(int64_t));
}

static inline void append_cells(const TvJob *job, const TvStep *step, TvCell *cells, unsigned count,
                                const TvValue *row, TvBench *bench)
{
    TvBuffer *out = &bench->records;
    TvFormat format = job->layout->format;
    char *at = tv_buffer_reserve(out, step->room);
    for (TvCell *cell = cells; cell < cells + count; cell++) {
        const TvValue *value = &row[cell->slot];
        char *end = NULL;
        if (G_UNLIKELY(value->kind != cell->kind))
            value = tv_cell_value(job, cell, row);
        else if (format == TV_FORMAT_JSONL)
            end = write_plain_json(at, cell, *value, bench);
        else if (format == TV_FORMAT_BSON)
            end = write_plain_bson(at, cell, value);
        if (end != NULL) {
            at = end;
            continue;
        }
        if (format == TV_FORMAT_JSONL && value->kind == TV_TEXT) {
            tv_buffer_commit(out, write_label(at, cell->label));
            tv_json_append_string(out, value->bytes, value->length);
        } else {
            tv_buffer_commit(out, at);
            append_member(job, step, cell, cell->label, value, out);
        }
        at = tv_buffer_reserve(out, step->room);
    }
    tv_buffer_commit(out, at);
}

static void open_document(const TvJob *job, TvBuffer *out)
{
    if (job->layout->format == TV_FORMAT_BSON)
        tv_buffer_extend(out, sizeof(int32_t));
    else
        tv_buffer_append_byte(out, '{');
}

size_t tv_render_hashed_id_offset(TvFormat format)
{
    if (format == TV_FORMAT_BSON)
        return sizeof(int32_t) + sizeof "\2_id" + sizeof(int32_t);
    return strlen(format == TV_FORMAT_COLUMNS ? "{\"rowkey\":\"" : "{\"_id\":\"");
}

static void append_id(const TvJob *job, const TvStep *step, const TvValue *row, TvBench *bench)
{
    TvBuffer *out = &bench->records;
    const TvNode *node = step->node;
    bool is_bson = job->layout->format == TV_FORMAT_BSON;

    if (node->key_count == 0) {
        static const TvField text = {.type.kind = TV_TEXT};
        TvValue blank = tv_text(TV_BLANK_ID);
        append_member(job, step, &(TvCell){.field = &text}, step->label, &blank, out);
    } else if (tv_id_is_bare(node)) {
        append_cells(job, step, step->key_cells, 1, row, bench);
    } else {
        size_t label_start = out->length;
        tv_buffer_append(out, step->label.bytes, step->label.length);
        set_type(job, out, label_start, TV_BSON_DOCUMENT);
        size_t start = out->length;
        open_document(job, out);
        append_cells(job, step, step->key_cells, node->key_count, row, bench);
        tv_buffer_append_byte(out, is_bson ? 0 : '}');
        if (is_bson)
            memcpy(out->data + start, &(uint32_t){(uint32_t)(out->length - start)},
                   sizeof(uint32_t));
    }
}

/* A document's own bytes lack its closing. In BSON, a bare value's start with its type. */
static void append_own(const TvJob *job, const TvStep *step, const TvValue *row, TvBench *bench)
{
    TvBuffer *out = &bench->records;
    const TvNode *node = step->node;
    if (job->layout->format == TV_FORMAT_COLUMNS) {
        tv_columns_append_cells(job, step, row, out);
    } else if (node->shape == TV_SHAPE_DOCUMENT) {
        open_document(job, out);
        if (node->parent == NULL)
            append_id(job, step, row, bench);
        append_cells(job, step, step->cells, node->field_count, row, bench);
    } else if (node->shape == TV_SHAPE_VALUE) {
        size_t start = out->length;
        tv_buffer_extend(out, job->layout->format == TV_FORMAT_BSON);
        set_type(
            job, out, start,
            append_value(job, step, step->cells, tv_cell_value(job, step->cells, row), false, out));
    }
}

/* The digits of the positions 0 to `count` - 1, which name a BSON array's elements. */
static uint64_t position_digits(uint64_t count)
{
    uint64_t digits = count;
    for (uint64_t power = 10; power < count; power *= 10)
        digits += count - power;
    return digits;
}

static inline uint64_t embedded_size(const TvGroup *group, bool is_array, bool is_bson)
{
    if (!is_array)
        return group->count > 0 || is_bson ? group->size : strlen("null");
    if (is_bson)
        return EMPTY_BSON_DOCUMENT + group->size + UINT64_C(2) * group->count +
               position_digits(group->count);
    return (uint64_t)group->size + MAX(group->count, 1) + 1;
}

size_t tv_render_record(const TvJob *job, const TvStep *step, const TvBatch *batch, size_t row,
                        TvBench *bench)
{
    TvBuffer *out = &bench->records;
    bool is_bson = job->layout->format == TV_FORMAT_BSON;
    size_t padding = -out->length % _Alignof(TvRecord);
    size_t start = out->length + padding;
    tv_buffer_extend(out, padding + sizeof(TvRecord) + step->child_count * sizeof(TvReference));
    size_t own_start = out->length;
    append_own(job, step, tv_batch_row(batch, row), bench);

    TvRecord *record = (void *)(out->data + start);
    uint64_t own = out->length - own_start;
    uint64_t size = own + step->frame - (is_bson && step->node->shape == TV_SHAPE_VALUE);
    for (size_t i = 0; i < step->child_count; i++) {
        const TvStep *child = step->children[i];
        uint32_t group = bench->numbers[i * TV_BATCH_ROWS + row];
        uint64_t embedded =
            embedded_size(&child->index.groups[group], child->node->is_array, is_bson);
        record->children[i] = (TvReference){group, (uint32_t)MIN(embedded, TV_SIZE_OVERFLOWED)};
        size += embedded;
    }
    record->own = (uint32_t)MIN(own, TV_SIZE_OVERFLOWED);
    record->size = (uint32_t)MIN(size, TV_SIZE_OVERFLOWED);
    if (is_bson && step->node->shape == TV_SHAPE_DOCUMENT)
        memcpy(out->data + own_start, &record->size, sizeof record->size);
    return start;
}
