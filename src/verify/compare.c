/* Names what differs between one stored document and the rows that it should hold. */
#include "verify/form.h"

/* Beyond this many, an array's changed elements are not paired with their likeliest rows. */
enum { MOST_GUESSES = 2 * TV_MOST_DIFFERENCES };

/* An element of an array, on either side. */
typedef struct Element Element;
struct Element {
    TvCopy *row;
    const TvItem *item;
    uint64_t *values; /* the print of each of its own values */
    uint64_t print;   /* of them all */
    Element *partner;
    Element *twin; /* the next on its side with the same print */
};

static const TvOutline *outline_of(const TvComparison *comparison, const TvNode *node)
{
    return &comparison->reading->outlines[node->number];
}

static TvCopy *find_row(const TvComparison *comparison, uint64_t parent, const TvNode *node,
                        uint64_t position)
{
    uint64_t path = tv_path_step(parent, node, position);
    return g_hash_table_lookup(comparison->copies, &path);
}

/* A junction is stored as its far row. */
static const TvNode *stored_node(const TvNode *node)
{
    return node->shape == TV_SHAPE_JUNCTION ? node->children->pdata[0] : node;
}

static TvCopy *stored_row(const TvComparison *comparison, TvCopy *row)
{
    if (row->node->shape != TV_SHAPE_JUNCTION)
        return row;
    return find_row(comparison, row->path, stored_node(row->node), 0);
}

static bool is_row(const TvNode *node, const TvItem *item)
{
    return stored_node(node)->shape == TV_SHAPE_VALUE || item->type == TV_ITEM_OBJECT;
}

static bool is_key(const TvNode *node, const TvMember *member)
{
    return member->role == TV_MEMBER_FIELD &&
           tv_columns_contain(node->table->key, member->field->column);
}

static void report_missing(const TvComparison *comparison, TvCopy *row, const TvItem *instead)
{
    tv_findings_add(comparison->findings,
                    (TvDifference){TV_DIFFERENCE_MISSING, row->node, row, .target = instead});
}

/* Its key is the row's own where that is one visible column, and otherwise all of it. */
static void report_extra(const TvComparison *comparison, TvDifferenceKind kind, const TvNode *node,
                         const TvItem *item)
{
    const TvItem *key = item;
    const TvOutline *outline = outline_of(comparison, node);
    for (unsigned i = 0; i < outline->first_child && item->type == TV_ITEM_OBJECT; i++)
        if (node->table->key.count == 1 && is_key(node, &outline->members[i]))
            key = tv_item_member(item, outline->members[i].name);
    tv_findings_add(comparison->findings, (TvDifference){kind, node, .key = key, .target = item});
}

static void compare_child(const TvComparison *comparison, TvCopy *parent, const TvNode *node,
                          const TvItem *item);

static void compare_row(const TvComparison *comparison, TvCopy *row, const TvItem *item)
{
    const TvNode *node = row->node;
    const TvOutline *outline = outline_of(comparison, node);
    const TvItem *stray = NULL;
    const TvItem **found = tv_reading_match(comparison->reading, node, item, &stray);
    for (unsigned i = outline->first_value; i < outline->first_child; i++) {
        const TvMember *member = &outline->members[i];
        const TvItem *expected = tv_reading_expect(comparison->reading, member, row);
        const char *column =
            member->role == TV_MEMBER_MICROS ? member->name : tv_field_column(node, member->field);
        if (tv_item_print(expected) != tv_item_print(found[i]))
            tv_findings_add(comparison->findings, (TvDifference){TV_DIFFERENCE_CHANGED, node, row,
                                                                 NULL, column, expected, found[i]});
    }
    if (stray != NULL) {
        g_autofree char *name = g_utf8_make_valid(stray->name, stray->name_length);
        bool is_repeat = tv_item_member(item, name) != stray;
        tv_findings_add(comparison->findings,
                        (TvDifference){is_repeat ? TV_DIFFERENCE_DOUBLED : TV_DIFFERENCE_EXTRA,
                                       node, row, .column = name, .target = stray});
    }
    for (unsigned i = outline->first_child; i < outline->count; i++)
        compare_child(comparison, row, outline->members[i].child, found[i]);
}

static void add_element(const TvComparison *comparison, const TvNode *node, Element element,
                        GArray *elements, TvArena *arena)
{
    const TvOutline *outline = outline_of(comparison, node);
    const TvItem *stray = NULL;
    const TvItem **found =
        element.item ? tv_reading_match(comparison->reading, node, element.item, &stray) : NULL;
    element.values = tv_arena_alloc(arena, outline->first_child * sizeof(uint64_t));
    for (unsigned i = 0; i < outline->first_child; i++) {
        element.values[i] =
            tv_item_print(found ? found[i]
                                : tv_reading_expect(comparison->reading, &outline->members[i],
                                                    stored_row(comparison, element.row)));
        element.print = tv_print_chain(element.print, element.values[i]);
    }
    g_array_append_val(elements, element);
}

static Element *element_at(const GArray *elements, size_t index)
{
    return &g_array_index(elements, Element, index);
}

static void pair(Element *expected, Element *stored)
{
    expected->partner = stored;
    stored->partner = expected;
}

/* Pairs equal elements, in order. Returns the prints of all the expected ones. */
static GHashTable *pair_equals(GArray *expected, GArray *stored)
{
    GHashTable *waiting = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = expected->len; i-- > 0;) {
        Element *element = element_at(expected, i);
        element->twin = g_hash_table_lookup(waiting, &element->print);
        g_hash_table_insert(waiting, &element->print, element);
    }
    for (size_t i = 0; i < stored->len; i++) {
        Element *equal = g_hash_table_lookup(waiting, &element_at(stored, i)->print);
        if (equal == NULL)
            continue;
        pair(equal, element_at(stored, i));
        g_hash_table_insert(waiting, &equal->print, equal->twin);
    }
    return waiting;
}

/* How surely `stored` is `expected` with something changed; 0 if it is another row. */
static unsigned likeness(const TvOutline *outline, const TvNode *node, const Element *expected,
                         const Element *stored, bool same_position)
{
    unsigned equal = 0;
    unsigned equal_keys = 0;
    for (unsigned i = 0; i < outline->first_child; i++) {
        equal += expected->values[i] == stored->values[i];
        equal_keys +=
            expected->values[i] == stored->values[i] && is_key(node, &outline->members[i]);
    }
    if (equal_keys > 0 && equal_keys == node->table->key.count)
        return G_MAXUINT;
    bool is_near = equal + 1 == outline->first_child ||
                   (node->table->key.count == 0 && 2 * equal > outline->first_child);
    return is_near && (equal > 0 || same_position) ? 1 + 2 * equal + same_position : 0;
}

static void pair_likes(const TvOutline *outline, const TvNode *node, GArray *expected,
                       GArray *stored)
{
    for (size_t i = 0, guesses = 0; i < expected->len && guesses < MOST_GUESSES; i++) {
        Element *wanted = element_at(expected, i);
        if (wanted->partner != NULL)
            continue;
        guesses++;
        Element *best = NULL;
        for (unsigned j = 0, most = 0; j < stored->len && most < G_MAXUINT; j++) {
            Element *candidate = element_at(stored, j);
            unsigned score =
                candidate->partner ? 0 : likeness(outline, node, wanted, candidate, i == j);
            best = score > most ? candidate : best;
            most = MAX(most, score);
        }
        if (best != NULL)
            pair(wanted, best);
    }
}

static void report_elements(const TvComparison *comparison, const TvNode *node, GArray *expected,
                            GArray *stored)
{
    g_autoptr(GHashTable) known = pair_equals(expected, stored);
    pair_likes(outline_of(comparison, stored_node(node)), stored_node(node), expected, stored);
    const Element *previous = NULL;
    bool is_in_order = true;
    for (size_t i = 0; i < expected->len; i++) {
        Element *element = element_at(expected, i);
        if (element->partner == NULL) {
            report_missing(comparison, element->row, NULL);
            continue;
        }
        if (node->shape == TV_SHAPE_JUNCTION)
            compare_child(comparison, element->row, stored_node(node), element->partner->item);
        else
            compare_row(comparison, element->row, element->partner->item);
        if (is_in_order && previous != NULL && element->partner < previous)
            tv_findings_add(comparison->findings,
                            (TvDifference){TV_DIFFERENCE_ORDER, node, element->row});
        is_in_order = is_in_order && (previous == NULL || element->partner > previous);
        previous = element->partner;
    }
    for (size_t i = 0; i < stored->len; i++) {
        const Element *element = element_at(stored, i);
        bool is_known = g_hash_table_contains(known, &element->print);
        if (element->partner == NULL)
            report_extra(comparison, is_known ? TV_DIFFERENCE_DOUBLED : TV_DIFFERENCE_EXTRA, node,
                         element->item);
    }
}

static void compare_array(const TvComparison *comparison, TvCopy *parent, const TvNode *node,
                          const TvItem *array)
{
    g_auto(TvArena) arena = {0};
    g_autoptr(GArray) expected = g_array_new(FALSE, FALSE, sizeof(Element));
    g_autoptr(GArray) stored = g_array_new(FALSE, FALSE, sizeof(Element));
    for (TvCopy *row = NULL;
         (row = find_row(comparison, parent->path, node, expected->len)) != NULL;)
        add_element(comparison, stored_node(node), (Element){.row = row}, expected, &arena);
    for (const TvItem *at = array + 1; at < tv_item_next(array); at = tv_item_next(at)) {
        if (is_row(node, at))
            add_element(comparison, stored_node(node), (Element){.item = at}, stored, &arena);
        else
            report_extra(comparison, TV_DIFFERENCE_EXTRA, node, at);
    }
    report_elements(comparison, node, expected, stored);
}

static void compare_lone_row(const TvComparison *comparison, TvCopy *parent, const TvNode *node,
                             const TvItem *item)
{
    TvCopy *row = find_row(comparison, parent->path, node, 0);
    if (row != NULL && is_row(node, item))
        compare_row(comparison, row, item);
    else if (row != NULL)
        report_missing(comparison, row, item);
    else if (item->type != TV_ITEM_NULL)
        report_extra(comparison, TV_DIFFERENCE_EXTRA, node, item);
    /* The source has gained a second row where there is room for one. */
    TvCopy *second = find_row(comparison, parent->path, node, 1);
    if (second != NULL)
        report_missing(comparison, second, NULL);
}

static void compare_child(const TvComparison *comparison, TvCopy *parent, const TvNode *node,
                          const TvItem *item)
{
    static const TvItem empty_array = {.type = TV_ITEM_ARRAY};
    static const TvItem null = {.type = TV_ITEM_NULL};
    if (item->type == TV_ITEM_ABSENT || (node->is_array && item->type != TV_ITEM_ARRAY)) {
        const TvItem *empty = node->is_array ? &empty_array : &null;
        if (find_row(comparison, parent->path, node, 0) == NULL ||
            (node->shape == TV_SHAPE_VALUE && !node->is_array))
            tv_findings_add(comparison->findings,
                            (TvDifference){TV_DIFFERENCE_CHANGED, parent->node, parent, NULL,
                                           node->name, empty, item});
        item = empty;
    }
    if (node->is_array)
        compare_array(comparison, parent, node, item);
    else
        compare_lone_row(comparison, parent, node, item);
}

void tv_compare_document(const TvComparison *comparison, const TvItem *document)
{
    compare_row(comparison, comparison->rows[0], document);
}
