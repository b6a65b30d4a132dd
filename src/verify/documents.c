/* The prints of nested documents. */
#include "verify/form.h"

static const TvItem *expect_identity(TvReading *reading, TvCopy *root)
{
    return tv_reading_expect(reading, reading->outlines->members, root);
}

/* The values' prints are already mixed, so a product is enough to keep their order. */
static uint64_t add_value(uint64_t row, const TvItem *value)
{
    return row * UINT64_C(0xd1342543de82ef95) + tv_item_print(value);
}

static uint64_t print_copy(TvReading *reading, TvCopy *copy)
{
    const TvOutline *outline = &reading->outlines[copy->node->number];
    /* A lone bare value that is null cannot be told from no row at all. */
    if (copy->node->shape == TV_SHAPE_VALUE && !copy->node->is_array && copy->position == 0 &&
        tv_reading_expect(reading, outline->members, copy)->type == TV_ITEM_NULL)
        return 0;
    if (*copy->memo == 0) {
        for (unsigned i = outline->first_value; i < outline->first_child; i++) {
            const TvItem *expected = tv_reading_expect(reading, &outline->members[i], copy);
            *copy->memo = add_value(*copy->memo, expected);
        }
    }
    return tv_print_chain(copy->path, *copy->memo);
}

/* Something that no row of the source makes, and that nothing can therefore cancel. */
static uint64_t print_blemish(uint64_t path)
{
    return tv_print_chain(~path, 0);
}

static uint64_t print_row(TvReading *reading, const TvNode *node, const TvItem *item,
                          uint64_t path);

static uint64_t print_child(TvReading *reading, const TvNode *child, const TvItem *item,
                            uint64_t parent)
{
    uint64_t path = tv_path_step(parent, child, 0);
    if (!child->is_array)
        return item->type == TV_ITEM_NULL ? 0 : print_row(reading, child, item, path);
    if (item->type != TV_ITEM_ARRAY)
        return print_blemish(path);
    uint64_t sum = 0;
    uint64_t position = 0;
    for (const TvItem *at = item + 1; at < tv_item_next(item); at = tv_item_next(at))
        sum += print_row(reading, child, at, tv_path_step(parent, child, position++));
    return sum;
}

static uint64_t print_row(TvReading *reading, const TvNode *node, const TvItem *item, uint64_t path)
{
    if (item->type == TV_ITEM_ABSENT ||
        (node->shape == TV_SHAPE_DOCUMENT && item->type != TV_ITEM_OBJECT))
        return print_blemish(path);
    const TvOutline *outline = &reading->outlines[node->number];
    const TvItem *stray = NULL;
    const TvItem **found = tv_reading_match(reading, node, item, &stray);
    uint64_t print = 0;
    for (unsigned i = outline->first_value; i < outline->first_child; i++)
        print = add_value(print, found[i]);
    uint64_t sum = tv_print_chain(path, print) + (stray != NULL ? print_blemish(path) : 0);
    for (unsigned i = outline->first_child; i < outline->count; i++)
        sum += print_child(reading, outline->members[i].child, found[i], path);
    return sum;
}

static uint64_t print_document(TvReading *reading, const TvItem *document, uint64_t root)
{
    return print_row(reading, reading->collection->root, document, root);
}

const TvForm tv_documents_form = {"_id",      expect_identity, NULL,
                                  print_copy, print_document,  tv_compare_document};
