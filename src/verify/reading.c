#include "verify/expect.h"
#include "verify/flat.h"
#include "verify/form.h"

static void add_member(TvOutline *outline, const char *name, TvMember member)
{
    member.name = name;
    member.name_length = strlen(name);
    outline->members[outline->count++] = member;
}

static unsigned count_levels(const TvNode *node)
{
    unsigned levels = 0;
    for (; node != NULL; node = node->parent)
        levels += (node->parent != NULL && node->is_array) + (node->shape == TV_SHAPE_DOCUMENT);
    return levels;
}

static TvOutline outline_node(const TvNode *node, unsigned offset)
{
    TvOutline outline = {.offset = offset, .levels = count_levels(node)};
    outline.members = g_new(TvMember, 1 + 2 * node->field_count + node->children->len);
    if (node->parent == NULL)
        add_member(&outline, "_id", (TvMember){.role = TV_MEMBER_ID});
    outline.first_value = outline.count;
    for (const TvField *field = node->fields; field < node->fields + node->field_count; field++) {
        add_member(&outline, field->name, (TvMember){.role = TV_MEMBER_FIELD, .field = field});
        if (field->micros_name != NULL)
            add_member(&outline, field->micros_name,
                       (TvMember){.role = TV_MEMBER_MICROS, .field = field});
    }
    outline.first_child = outline.count;
    for (unsigned i = 0; i < node->children->len; i++) {
        const TvNode *child = node->children->pdata[i];
        add_member(&outline, child->name, (TvMember){.role = TV_MEMBER_CHILD, .child = child});
    }
    return outline;
}

void tv_reading_init(TvReading *reading, const TvLayout *layout, const TvCollection *collection)
{
    *reading = (TvReading){.layout = layout, .collection = collection};
    reading->outlines = g_new(TvOutline, collection->nodes->len);
    unsigned members = 0;
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        reading->outlines[i] = outline_node(collection->nodes->pdata[i], members);
        members += reading->outlines[i].count;
    }
    reading->found = g_malloc(members * sizeof(TvItem *) + TV_BUFFER_SLACK);
}

void tv_reading_clear(TvReading *reading)
{
    for (unsigned i = 0; i < reading->collection->nodes->len; i++)
        g_free(reading->outlines[i].members);
    g_free(reading->outlines);
    g_free(reading->found);
    tv_tape_clear(&reading->expected);
    tv_tape_clear(&reading->stored);
    tv_buffer_clear(&reading->key);
}

TvDocuments tv_reading_documents(const TvReading *reading, const TvChunk *chunk)
{
    TvDocuments documents = tv_documents_of(chunk, reading->layout->format);
    documents.layout = reading->layout;
    documents.root = reading->collection->root;
    return documents;
}

/* Members nearly always come in order, so the search starts after the last one. */
static unsigned find_member(const TvOutline *outline, const TvItem *item, unsigned next)
{
    for (unsigned tried = 0; tried < outline->count; tried++, next++) {
        next = next == outline->count ? 0 : next;
        if (tv_item_is_named(item, outline->members[next].name, outline->members[next].name_length))
            return next;
    }
    return outline->count;
}

const TvItem **tv_reading_match(TvReading *reading, const TvNode *node, const TvItem *object,
                                const TvItem **stray)
{
    const TvOutline *outline = &reading->outlines[node->number];
    const TvItem **found = reading->found + outline->offset;
    *stray = NULL;
    if (node->shape != TV_SHAPE_DOCUMENT) {
        found[0] = object;
        return found;
    }
    for (unsigned i = 0; i < outline->count; i++)
        found[i] = &tv_absent_item;
    unsigned next = 0;
    for (const TvItem *at = object + 1, *end = tv_item_next(object); at < end;
         at = tv_item_next(at)) {
        unsigned member = find_member(outline, at, next);
        if (member < outline->count && found[member] == &tv_absent_item) {
            found[member] = at;
            next = member + 1;
        } else if (*stray == NULL) {
            *stray = at;
        }
    }
    return found;
}

static void expect_key_object(TvReading *reading, const TvNode *root, const TvValue *row)
{
    TvTape *tape = &reading->expected;
    tv_tape_add(tape)->type = TV_ITEM_OBJECT;
    for (const TvField *key = root->key; key < root->key + root->key_count; key++) {
        TvValue value = tv_field_value(reading->layout, key, row);
        size_t index = tv_tape_count(tape);
        tv_expect_value(tape, reading->layout->format, key, value, 2);
        tv_tape_name(tape, index, key->name);
        if (key->micros_name == NULL)
            continue;
        index = tv_tape_count(tape);
        tv_expect_micros(tape, value);
        tv_tape_name(tape, index, key->micros_name);
        if (tv_tape_item(tape, index)->type == TV_ITEM_ABSENT)
            tape->items.length -= sizeof(TvItem);
    }
    tv_tape_close(tape, 0);
}

const TvItem *tv_reading_expect(TvReading *reading, const TvMember *member, TvCopy *row)
{
    const TvLayout *layout = reading->layout;
    const TvNode *node = row->node;
    const TvValue *values = tv_copy_values(row);
    const TvField *field = member->role == TV_MEMBER_ID ? node->key : member->field;
    TvTape *tape = &reading->expected;
    tv_tape_reset(tape);
    if (layout->format == TV_FORMAT_CSV && member->role == TV_MEMBER_ID)
        tv_flat_expect_identity(tape, layout, node, values);
    else if (layout->format == TV_FORMAT_CSV)
        tv_flat_expect_value(tape, layout, field, values);
    else if (member->role == TV_MEMBER_ID && node->key_count == 0)
        tv_expect_hashed_id(tape, node, values, row->position);
    else if (member->role == TV_MEMBER_ID && (node->key_count > 1 || field->micros_name != NULL))
        expect_key_object(reading, node, values);
    else if (member->role == TV_MEMBER_MICROS)
        tv_expect_micros(tape, tv_field_value(layout, field, values));
    else
        tv_expect_value(tape, layout->format, field, tv_field_value(layout, field, values),
                        reading->outlines[node->number].levels);
    return tv_tape_item(tape, 0);
}
