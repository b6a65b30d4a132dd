#include "design/sketch.h"

#include "design/indexes.h"
#include "design/table_pass.h"

/* An array's length and end, and an element's position as a name. */
enum { AROUND_AN_ARRAY = 5, LONGEST_POSITION = 7 };

static void free_spot(void *data)
{
    TvSpot *spot = data;
    g_free(spot->indexes);
    g_free(spot->name);
    g_free(spot);
}

/* The share of a whole row's bytes that a node's fields take. */
static double field_share(const TvSpot *spot)
{
    const TvNode *node = spot->node;
    if (node == NULL)
        return 1;
    const TvFactsTable *table = spot->table;
    double bytes = node->shape == TV_SHAPE_DOCUMENT ? TV_AROUND_A_DOCUMENT : 0;
    for (const TvField *field = node->fields; field < node->fields + node->field_count; field++) {
        bytes += field->column < table->table->column_count
                     ? table->column_bytes[field->column]
                     : table->row_bytes / table->table->column_count;
        if (node->shape == TV_SHAPE_VALUE)
            bytes -= (double)(strlen(field->name) + TV_AROUND_A_NAME);
    }
    return MAX(bytes, 0) / table->row_bytes;
}

static double field_name_bytes(const char *name, const TvWay *way)
{
    return (double)(strlen(name) + TV_AROUND_A_NAME + (tv_way_is_array(way) ? AROUND_AN_ARRAY : 0));
}

static double own_bytes(const TvSpot *spot)
{
    const TvSpot *parent = spot->parent;
    double copies = tv_spot_copies(spot);
    double bytes = spot->route->bytes * spot->kept * field_share(spot);
    if (parent == NULL)
        return bytes + copies * spot->table->id_bytes;
    if (parent->node != NULL && parent->node->shape == TV_SHAPE_JUNCTION)
        return bytes;
    bytes += tv_spot_copies(parent) * field_name_bytes(tv_spot_name(spot), spot->way);
    double digits = 1 + (spot->way->fan_out > 15) + (spot->way->fan_out > 150);
    return bytes + (tv_way_is_array(spot->way) ? copies * (TV_AROUND_A_NAME + digits) : 0);
}

static double most_added_bytes(const TvWay *way)
{
    return field_name_bytes(way->to->table->name, way) + way->most_bytes +
           way->most_rows * (TV_AROUND_A_NAME + LONGEST_POSITION);
}

static void weigh(TvSpot *spot)
{
    double bytes = own_bytes(spot);
    double most = spot->way != NULL ? most_added_bytes(spot->way) : 0;
    spot->bytes = bytes;
    for (TvSpot *above = spot->parent; above != NULL; above = above->parent) {
        above->bytes += bytes;
        above->inner_bytes += most;
        most *= above->way != NULL ? above->way->most_rows : 1;
    }
    const TvSpot *root = spot->outline->root;
    spot->outline->documents = tv_spot_copies(root);
    spot->outline->largest =
        root->table->most_row_bytes + root->table->id_bytes + root->inner_bytes;
}

static TvSpot *add_spot(TvOutline *outline, TvSpot *parent, const TvRoute *route,
                        const TvNode *node)
{
    TvSpot *spot = g_new(TvSpot, 1);
    const TvWay *way = route->way;
    *spot =
        (TvSpot){route,      route->table, way,      outline, parent, .number = outline->spots->len,
                 .depth = 1, .node = node, .kept = 1};
    if (node != NULL && node->where_slot >= 0)
        spot->kept = tv_facts_where_share(spot->table, node->tree->where.text);
    g_ptr_array_add(outline->spots, spot);
    TvSpot **end = parent != NULL ? &parent->first_child : &outline->root;
    while (*end != NULL)
        end = &(*end)->next_sibling;
    *end = spot;
    if (parent != NULL) {
        spot->depth += parent->depth;
        spot->kept *= parent->kept;
        spot->in_array = parent->in_array || tv_way_is_array(way);
        spot->repeats = parent->repeats || tv_way_is_array(way->back);
    }
    weigh(spot);
    return spot;
}

static TvOutline *new_outline(void)
{
    TvOutline *outline = g_new0(TvOutline, 1);
    outline->spots = g_ptr_array_new_with_free_func(free_spot);
    return outline;
}

TvOutline *tv_outline_new(TvFacts *facts, const TvFactsTable *table)
{
    TvOutline *outline = new_outline();
    add_spot(outline, NULL, tv_route_start(facts, table), NULL);
    return outline;
}

static void copy_spot(TvOutline *copy, TvSpot *parent, const TvSpot *spot, const TvSpot *omitted)
{
    TvSpot *added = add_spot(copy, parent, spot->route, spot->node);
    for (const TvSpot *child = spot->first_child; child != NULL; child = child->next_sibling)
        if (child != omitted)
            copy_spot(copy, added, child, omitted);
}

TvOutline *tv_outline_copy(const TvOutline *outline, const TvSpot *omitted)
{
    TvOutline *copy = new_outline();
    copy_spot(copy, NULL, outline->root, omitted);
    return copy;
}

void tv_outline_free(TvOutline *outline)
{
    g_ptr_array_unref(outline->spots);
    g_free(outline);
}

const char *tv_spot_obstacle(const TvSpot *parent, const TvWay *way)
{
    if (!way->to->is_migrated)
        return "it is not migrated";
    if (!way->can_embed)
        return way->is_implied ? "the join cannot be declared as a link"
                               : "a key that should be unique is repeated";

    if (parent->depth >= TV_MOST_DESIGNED_DEPTH ||
        parent->outline->spots->len >= TV_MOST_DESIGNED_SPOTS)
        return "the tree is too large";
    double most = most_added_bytes(way);
    for (const TvSpot *above = parent; above->way != NULL; above = above->parent)
        most *= above->way->most_rows;
    return parent->outline->largest + most > TV_MOST_DESIGNED_BYTES
               ? "the largest document could come near 16 MiB"
               : NULL;
}

TvSpot *tv_spot_embed(TvFacts *facts, TvSpot *parent, const TvWay *way)
{
    TvSpot *child = tv_spot_child(parent, way);
    if (child != NULL || tv_spot_obstacle(parent, way) != NULL)
        return child;
    return add_spot(parent->outline, parent, tv_route_follow(facts, parent->route, way), NULL);
}

TvSketch *tv_sketch_new(TvFacts *facts)
{
    unsigned count = facts->tables->len;
    TvSketch *sketch = g_new(TvSketch, 1);
    *sketch = (TvSketch){facts, g_ptr_array_new_with_free_func((GDestroyNotify)tv_outline_free),
                         g_new(GPtrArray *, count), g_new0(TvSpot *, count), .has_any_index = true};
    for (unsigned i = 0; i < count; i++)
        sketch->places[i] = g_ptr_array_new();
    return sketch;
}

void tv_sketch_free(TvSketch *sketch)
{
    for (unsigned i = 0; i < sketch->facts->tables->len; i++)
        g_ptr_array_unref(sketch->places[i]);
    g_ptr_array_unref(sketch->outlines);
    g_free(sketch->places);
    g_free(sketch->homes);
    g_free(sketch);
}

static int compare_outlines(const void *left, const void *right)
{
    const TvOutline *one = *(const TvOutline *const *)left;
    const TvOutline *other = *(const TvOutline *const *)right;
    int order = (int)one->root->table->number - (int)other->root->table->number;
    return order != 0 ? order : (int)one->spots->len - (int)other->spots->len;
}

/* As a layout chooses, once the trees are in the order that `tv_sketch_copy` gives them. */
static bool is_better_home(const TvSpot *spot, const TvSpot *rival)
{
    if (spot->node != NULL)
        return spot->node->is_home;
    if (rival == NULL || spot->depth != rival->depth)
        return rival == NULL || spot->depth < rival->depth;
    return compare_outlines(&spot->outline, &rival->outline) < 0;
}

static double unattached_bytes(const TvSpot *home)
{
    if (home == NULL || (home->node != NULL && home->node->unattached == NULL))
        return 0;
    return tv_home_unattached(home) * (home->table->row_bytes + home->table->id_bytes);
}

static void set_home(TvSketch *sketch, unsigned table, TvSpot *home)
{
    sketch->bytes += unattached_bytes(home) - unattached_bytes(sketch->homes[table]);
    sketch->homes[table] = home;
}

static void offer_home(TvSketch *sketch, TvSpot *spot)
{
    if (is_better_home(spot, sketch->homes[spot->table->number]))
        set_home(sketch, spot->table->number, spot);
}

void tv_sketch_add(TvSketch *sketch, TvOutline *outline)
{
    g_ptr_array_add(sketch->outlines, outline);
    sketch->bytes += outline->root->bytes;
    for (unsigned i = 0; i < outline->spots->len; i++) {
        TvSpot *spot = outline->spots->pdata[i];
        g_ptr_array_add(sketch->places[spot->table->number], spot);
        offer_home(sketch, spot);
    }
}

void tv_sketch_remove(TvSketch *sketch, TvOutline *outline)
{
    /* The search mostly takes back what it has just added. */
    unsigned position = sketch->outlines->len - 1;
    while (sketch->outlines->pdata[position] != outline)
        position--;
    g_ptr_array_steal_index(sketch->outlines, position);
    sketch->bytes -= outline->root->bytes;
    for (unsigned i = 0; i < outline->spots->len; i++) {
        TvSpot *spot = outline->spots->pdata[i];
        GPtrArray *places = sketch->places[spot->table->number];
        g_ptr_array_remove(places, spot);
        if (sketch->homes[spot->table->number] != spot)
            continue;
        set_home(sketch, spot->table->number, NULL);
        for (unsigned j = 0; j < places->len; j++)
            offer_home(sketch, places->pdata[j]);
    }
}

void tv_sketch_add_rest(TvSketch *sketch)
{
    for (unsigned i = 0; i < sketch->facts->tables->len; i++) {
        const TvFactsTable *table = sketch->facts->tables->pdata[i];
        if (table->is_migrated && sketch->homes[i] == NULL)
            tv_sketch_add(sketch, tv_outline_new(sketch->facts, table));
    }
}

TvSketch *tv_sketch_copy(const TvSketch *sketch)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, sketch->outlines, NULL, NULL);
    g_ptr_array_sort(sorted, compare_outlines);
    TvSketch *copy = tv_sketch_new(sketch->facts);
    for (unsigned i = 0; i < sorted->len; i++)
        tv_sketch_add(copy, tv_outline_copy(sorted->pdata[i], NULL));
    return copy;
}

static int column_at_path(const TvNode *node, const char *sought)
{
    for (unsigned i = 0; i < node->field_count; i++) {
        g_autofree char *path = tv_field_path(node, &node->fields[i]);
        if (strcmp(path, sought) == 0)
            return (int)node->fields[i].column;
    }
    return -1;
}

static void read_indexes(TvSpot *spot, const TvCollection *collection)
{
    for (unsigned i = 0; i < collection->indexes->len; i++) {
        const GPtrArray *paths = g_array_index(collection->indexes, TvIndex, i).paths;
        TvIndexKey key = {0};
        while (key.count < MIN(paths->len, TV_MOST_KEY_COLUMNS)) {
            int column = column_at_path(spot->node, paths->pdata[key.count]);
            if (column < 0)
                break;
            key.columns[key.count++] = (unsigned)column;
        }
        if (key.count > 0)
            tv_spot_add_index(spot, key);
    }
}

static TvOutline *outline_of(TvFacts *facts, const TvCollection *collection)
{
    TvOutline *outline = new_outline();
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        const TvNode *node = collection->nodes->pdata[i];
        TvSpot *parent = node->parent ? outline->spots->pdata[node->parent->number] : NULL;
        const TvRoute *route =
            parent == NULL
                ? tv_route_start(facts, tv_facts_table(facts, node->table))
                : tv_route_follow(facts, parent->route,
                                  tv_facts_way(facts, node->link, node->points_to_parent));
        read_indexes(add_spot(outline, parent, route, node), collection);
    }
    return outline;
}

TvSketch *tv_sketch_of_layout(TvFacts *facts, const TvLayout *layout)
{
    TvSketch *sketch = tv_sketch_new(facts);
    sketch->has_any_index = false;
    for (unsigned i = 0; i < layout->collections->len; i++) {
        const TvCollection *collection = layout->collections->pdata[i];
        if (collection->completes == NULL)
            tv_sketch_add(sketch, outline_of(facts, collection));
    }
    return sketch;
}
