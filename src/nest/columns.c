/* A line is {"rowkey":KEY,"FAMILY":{"QUALIFIER":"TEXT",...},...}, with the families in the order
 * of the nodes, and none for a node with no rows under this root.
 *
 * - The root's qualifiers are its fields' names. Any other node's are KEY_NAME.
 * - KEY is the text of the key's values joined by "_", with "\" before each "_" or "\" inside
 *   them. A rowkey of one column is not escaped. A root with no key has its hashed `_id`, and any
 *   other row with none has its position in its parent's array, from 1, after that parent's KEY and
 *   a "_" unless the parent is the root.
 * - Rows come as a walk of the tree meets them, and a row that is met again is not repeated.
 * - NULL is no cell. A row with no cells, such as a junction's, has the empty text under the
 *   empty name: "40_":"", or "":"" at the root. */
#include "nest/columns.h"

#include "format/json_write.h"
#include "model/digits.h"
#include "model/identity.h"
#include "model/value_text.h"
#include "nest/render.h"

#define NULL_KEY UINT32_MAX

static void append_key(const TvNode *node, const TvValue *row, bool escaped, TvBuffer *out)
{
    for (unsigned i = 0; i < node->key_count; i++) {
        tv_buffer_append_text(out, i > 0 ? "_" : "");
        size_t at = out->length;
        tv_value_append_text(out, &row[node->key[i].slot]);
        for (; escaped && at < out->length; at++) {
            if (out->data[at] != '_' && out->data[at] != '\\')
                continue;
            tv_buffer_extend(out, 1);
            memmove(out->data + at + 1, out->data + at, out->length - 1 - at);
            out->data[at++] = '\\';
        }
    }
}

void tv_columns_append_rowkey(const TvNode *root, const TvValue *row, TvBuffer *out)
{
    append_key(root, row, root->key_count > 1, out);
}

/* Turns the end of `out`, from `start`, into a JSON string. */
static void quote_tail(TvBuffer *out, size_t start)
{
    size_t length = out->length - start;
    /* With room for the worst case, the text does not move while it is read. */
    tv_buffer_reserve(out, 6 * length + 16);
    tv_json_append_string(out, out->data + start, length);
    out->length -= length;
    memmove(out->data + start, out->data + start + length, out->length - start);
}

static size_t open_counted(TvBuffer *out)
{
    tv_buffer_extend(out, sizeof(uint32_t));
    return out->length;
}

static void set_count(TvBuffer *out, size_t start, size_t count)
{
    memcpy(out->data + start - sizeof(uint32_t), &(uint32_t){(uint32_t)count}, sizeof(uint32_t));
}

static uint32_t read_count(const char **at)
{
    uint32_t count = 0;
    memcpy(&count, *at, sizeof count);
    *at += sizeof count;
    return count;
}

/* The key is a JSON string that lacks its closing quote, and a cell one that lacks its opening. */
void tv_columns_append_cells(const TvJob *job, const TvStep *step, const TvValue *row,
                             TvBuffer *out)
{
    const TvNode *node = step->node;
    size_t start = open_counted(out);
    if (node->parent != NULL) {
        append_key(node, row, true, out);
        tv_buffer_append_byte(out, '_');
    }
    quote_tail(out, start);
    set_count(out, start, --out->length - start);
    for (unsigned i = 0; node->parent != NULL && i < node->key_count; i++)
        if (row[node->key[i].slot].kind == TV_NULL)
            set_count(out, start, NULL_KEY);

    size_t cells_start = out->length;
    for (const TvCell *cell = step->cells; cell < step->cells + node->field_count; cell++) {
        const TvValue *value = tv_cell_value(job, cell, row);
        if (value->kind == TV_NULL)
            continue;
        start = open_counted(out);
        tv_buffer_append(out, cell->label.bytes + 1, cell->label.length - 1);
        if (tv_kind_has_bytes(value->kind) && value->kind < TV_BINARY) {
            tv_json_append_string(out, value->bytes, value->length);
        } else {
            tv_buffer_append_byte(out, '"');
            tv_value_append_text(out, value);
            tv_buffer_append_byte(out, '"');
        }
        set_count(out, start, out->length - start);
    }
    if (out->length == cells_start) {
        start = open_counted(out);
        tv_buffer_append_text(out, "\":\"\"");
        set_count(out, start, out->length - start);
    }
}

/* A row met under the root. The key of one that has none is made up, in `bench->members`. */
typedef struct {
    const TvRecord *record;
    size_t made_up_at;
    size_t made_up_length;
} Met;

typedef struct {
    const char *bytes;
    size_t length;
} Key;

static Key key_of(const TvStep *step, const Met *row, const TvBench *bench)
{
    if (row->made_up_length > 0)
        return (Key){bench->members.data + row->made_up_at, row->made_up_length};
    const char *at = tv_record_bytes(row->record, step->child_count);
    uint32_t length = read_count(&at);
    return (Key){at, length};
}

static void make_up_key(Met *row, size_t position, const TvStep *above, const Met *parent,
                        TvBench *bench)
{
    TvBuffer *keys = &bench->members;
    char *at = tv_buffer_reserve(keys, key_of(above, parent, bench).length + TV_SCALAR_TEXT_SIZE);
    Key prefix = key_of(above, parent, bench);
    at = stpcpy(tv_digits_unsigned(mempcpy(at, prefix.bytes, prefix.length), position), "_");
    row->made_up_at = keys->length;
    tv_buffer_commit(keys, at);
    row->made_up_length = keys->length - row->made_up_at;
}

static void meet_children(const TvStep *step, const Met *row, TvBench *bench)
{
    for (unsigned i = 0; i < step->child_count; i++) {
        const TvStep *child = step->children[i];
        const TvGroup *group = &child->index.groups[row->record->children[i].group];
        const TvRecord *const *members = tv_group_members(group, child->node->is_array);
        tv_groups_mark(&child->index, row->record->children[i].group, TV_PLACED);
        for (size_t j = 0; j < group->count; j++) {
            Met met = {members[j]};
            __builtin_prefetch(met.record);
            if (child->node->key_count == 0)
                make_up_key(&met, j + 1, step, row, bench);
            tv_buffer_append(&bench->holes[child->node->number], &met, sizeof met);
        }
    }
}

static void append_row(const TvStep *step, const TvRecord *record, Key key, TvBuffer *line)
{
    const char *at = tv_record_bytes(record, step->child_count);
    const char *end = at + record->own;
    size_t length = read_count(&at);
    for (at += length; at < end; at += length) {
        length = read_count(&at);
        char *out = tv_buffer_extend(line, key.length + length + 1);
        *(char *)mempcpy(mempcpy(out, key.bytes, key.length), at, length) = ',';
    }
}

static void forget_rows(TvKeyTable *seen, size_t coming)
{
    if (seen->capacity > 16 * coming + 64)
        tv_key_table_clear(seen);
    seen->count = 0;
    tv_key_table_reserve(seen, coming);
    memset(seen->slots, 0, tv_key_table_size(seen));
}

static bool append_family(const TvStep *step, TvBuffer *line, TvBench *bench, GError **error)
{
    TvBuffer *list = &bench->holes[step->node->number];
    const Met *rows = (const void *)list->data;
    size_t count = list->length / sizeof *rows;
    list->length = 0;
    if (count == 0)
        return true;
    forget_rows(&bench->seen, count);
    tv_buffer_append(line, step->label.bytes, step->label.length);
    tv_buffer_append_byte(line, '{');
    for (size_t i = 0; i < count; i++) {
        Key key = key_of(step, &rows[i], bench);
        if (key.length == NULL_KEY)
            return tv_refute_key(step->node, error);
        TvCode code = tv_code_of_bytes(key.bytes, key.length);
        uint32_t *first = tv_key_table_put(&bench->seen, code, tv_code_hash(code));
        if (*first != 0 && rows[*first - 1].record != rows[i].record)
            return tv_refute_key(step->node, error);
        if (*first != 0)
            continue;
        *first = (uint32_t)i + 1;
        append_row(step, rows[i].record, key, line);
        meet_children(step, &rows[i], bench);
    }
    line->data[line->length - 1] = '}';
    return true;
}

bool tv_columns_finish_root(const TvJob *job, const TvValue *row, size_t start, TvBench *bench,
                            GError **error)
{
    const TvNode *root = job->steps->node;
    TvBuffer *line = &bench->key;
    line->length = 0;
    tv_buffer_append_text(line, "{\"rowkey\":");
    size_t key_start = line->length;
    if (root->key_count == 0)
        tv_buffer_append_text(line, TV_BLANK_ID);
    tv_columns_append_rowkey(root, row, line);
    quote_tail(line, key_start);

    Met met = {(const void *)(bench->records.data + start)};
    bench->members.length = 0;
    tv_buffer_append(&bench->holes[0], &met, sizeof met);
    for (unsigned i = 0; i < job->step_count; i++)
        if (!append_family(&job->steps[i], line, bench, error))
            return false;
    tv_buffer_append_text(line, "}\n");

    if (line->length >= TV_SIZE_OVERFLOWED) {
        g_autofree char *key = tv_row_describe(root, row);
        return tv_fail(error, TV_ERROR_INPUT, "the row of \"%s\" with %s takes over 4 GiB",
                       job->collection->name, key);
    }
    uint32_t size = (uint32_t)line->length;
    bench->records.length = start;
    tv_buffer_append(&bench->records, &(TvRecord){size, size}, sizeof(TvRecord));
    tv_buffer_drain(line, tv_buffer_extend(&bench->records, size));
    return true;
}
