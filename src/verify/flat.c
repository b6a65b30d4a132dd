#include "verify/flat.h"

#include "verify/expect.h"

static unsigned count_key_fields(const TvNode *root)
{
    unsigned count = 0;
    for (unsigned i = 0; i < root->field_count; i++)
        count += tv_columns_contain(root->table->key, root->fields[i].column);
    return count == root->table->key.count ? count : 0;
}

static bool is_identifying(const TvNode *root, const TvField *field, unsigned keys)
{
    return keys == 0 || tv_columns_contain(root->table->key, field->column);
}

/* After a record's fields. */
static void add_identity(TvTape *tape, const TvNode *root)
{
    unsigned keys = count_key_fields(root);
    if (keys != 1)
        tv_tape_add(tape)->type = TV_ITEM_OBJECT;
    for (unsigned i = 0; i < root->field_count; i++) {
        TvItem field = *tv_tape_item(tape, 1 + i);
        if (is_identifying(root, &root->fields[i], keys))
            *tv_tape_add(tape) = field;
    }
    if (keys != 1)
        tv_tape_close(tape, 1 + root->field_count);
    tv_tape_name(tape, 1 + root->field_count, "_id");
}

/* From just after the opening quote to just after the closing one, or NULL. */
static const char *read_quoted(const char *at, const char *end, TvTape *tape)
{
    const char *start = at;
    for (; (at = memchr(at, '"', (size_t)(end - at))) != NULL; at += 2)
        if (at + 1 == end || at[1] != '"')
            break;
    if (at == NULL)
        return NULL;
    char *text = tv_arena_alloc(&tape->arena, (size_t)(at - start) + 1);
    size_t length = 0;
    for (; start < at; start += 1 + (*start == '"'))
        text[length++] = *start;
    tv_item_set_bytes(tv_tape_add(tape), TV_ITEM_STRING, text, length);
    return at + 1;
}

static const char *read_bare(const char *at, const char *end, TvTape *tape)
{
    const char *start = at;
    while (at < end && *at != ',' && *at != '\n' && *at != '\r')
        at++;
    if (at == start)
        tv_tape_add(tape)->type = TV_ITEM_NULL;
    else
        tv_item_set_bytes(tv_tape_add(tape), TV_ITEM_STRING, start, (size_t)(at - start));
    return at;
}

/* Leaves the tape as an open object of the fields, with no names. */
static bool read_record(TvDocuments *documents, TvTape *tape)
{
    const char *at = documents->next;
    const char *end = documents->end;
    tv_tape_add(tape)->type = TV_ITEM_OBJECT;
    for (;; at++) {
        at = at < end && *at == '"' ? read_quoted(at + 1, end, tape) : read_bare(at, end, tape);
        if (at == NULL || at == end || *at != ',')
            break;
    }
    const char *line_end = at != NULL ? memchr(at, '\n', (size_t)(end - at)) : NULL;
    documents->next = line_end != NULL ? line_end + 1 : end;
    documents->size = (size_t)(documents->next - documents->bytes);
    return line_end != NULL && line_end == at + (*at == '\r') &&
           tv_tape_count(tape) == 1 + documents->root->field_count;
}

bool tv_flat_decode(TvDocuments *documents, TvTape *tape)
{
    const TvNode *root = documents->root;
    if (!read_record(documents, tape))
        return false;
    for (unsigned i = 0; i < root->field_count; i++)
        tv_tape_name(tape, 1 + i, root->fields[i].name);
    add_identity(tape, root);
    tv_tape_close(tape, 0);
    return true;
}

static void guard_last(TvTape *tape)
{
    TvItem *item = tv_tape_item(tape, tv_tape_count(tape) - 1);
    if (item->length == 0 || *item->bytes == '\0' || strchr("=+-@\t\r", *item->bytes) == NULL)
        return;
    char *text = tv_arena_alloc(&tape->arena, item->length + 1);
    *text = '\'';
    memcpy(text + 1, item->bytes, item->length);
    tv_item_set_bytes(item, item->type, text, item->length + 1);
}

bool tv_flat_take_header(TvDocuments *documents, TvTape *tape)
{
    if (documents->end - documents->next >= 3 && memcmp(documents->next, "\xef\xbb\xbf", 3) == 0)
        documents->next += 3;
    documents->bytes = documents->next;
    tv_tape_reset(tape);
    if (!read_record(documents, tape))
        return false;
    unsigned count = documents->root->field_count;
    for (unsigned i = 0; i < count; i++) {
        tv_expect_text(tape, tv_text(documents->root->fields[i].name));
        if (documents->layout->spreadsheet)
            guard_last(tape);
        if (tv_item_print(tv_tape_item(tape, 1 + i)) !=
            tv_item_print(tv_tape_item(tape, 1 + count + i)))
            return false;
    }
    return true;
}

void tv_flat_expect_value(TvTape *tape, const TvLayout *layout, const TvField *field,
                          const TvValue *row)
{
    TvValue value = tv_field_value(layout, field, row);
    if (value.kind == TV_NULL)
        tv_tape_add(tape)->type = TV_ITEM_NULL;
    else
        tv_expect_text(tape, value);
    if (layout->spreadsheet && (value.kind == TV_TEXT || value.kind == TV_BINARY))
        guard_last(tape);
}

void tv_flat_expect_identity(TvTape *tape, const TvLayout *layout, const TvNode *root,
                             const TvValue *row)
{
    unsigned keys = count_key_fields(root);
    size_t start = tv_tape_count(tape);
    if (keys != 1)
        tv_tape_add(tape)->type = TV_ITEM_OBJECT;
    for (const TvField *field = root->fields; field < root->fields + root->field_count; field++) {
        if (!is_identifying(root, field, keys))
            continue;
        tv_flat_expect_value(tape, layout, field, row);
        tv_tape_name(tape, tv_tape_count(tape) - 1, field->name);
    }
    if (keys != 1)
        tv_tape_close(tape, start);
}
