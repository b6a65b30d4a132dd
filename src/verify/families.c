/* Column families. Each cell is a fact of its own, so their order does not count. A qualifier is
 * read back into the path of its row and the name of its field. */
#include "verify/expect.h"
#include "verify/form.h"

#define ROWKEY "rowkey"

static void spell_key(TvReading *reading, TvCopy *row, bool is_escaped)
{
    const TvNode *node = row->node;
    TvBuffer *key = &reading->key;
    key->length = 0;
    for (unsigned i = 0; i < node->key_count; i++) {
        if (i > 0)
            tv_buffer_append_byte(key, '_');
        tv_tape_reset(&reading->expected);
        tv_expect_text(&reading->expected, tv_copy_values(row)[node->key[i].slot]);
        const TvItem *text = tv_tape_item(&reading->expected, 0);
        for (uint32_t at = 0; at < text->length; at++) {
            if (is_escaped && (text->bytes[at] == '_' || text->bytes[at] == '\\'))
                tv_buffer_append_byte(key, '\\');
            tv_buffer_append_byte(key, text->bytes[at]);
        }
    }
}

static const TvItem *expect_identity(TvReading *reading, TvCopy *root)
{
    spell_key(reading, root, root->node->key_count > 1);
    tv_tape_reset(&reading->expected);
    if (root->node->key_count > 0)
        tv_expect_text(&reading->expected,
                       tv_bytes(TV_TEXT, tv_buffer_text(&reading->key), reading->key.length));
    else
        tv_expect_hashed_id(&reading->expected, root->node, tv_copy_values(root), root->position);
    return tv_tape_item(&reading->expected, 0);
}

static uint64_t print_name(uint64_t from, const char *name, size_t length)
{
    return tv_print_chain(from, tv_hash_bytes(name, length, 0));
}

static uint64_t keyed_path(uint64_t root, const TvNode *node, const char *key, size_t length)
{
    return print_name(tv_path_step(root, node, 0), key, length);
}

static void locate(TvReading *reading, TvCopy *copy)
{
    if (copy->node->key_count == 0)
        return;
    spell_key(reading, copy, true);
    copy->path = keyed_path(copy->root, copy->node, reading->key.data, reading->key.length);
}

/* The cells that a row should have, one after another. */
typedef struct {
    TvCopy *row;
    unsigned next;
    bool has_any;
    const TvField *field; /* NULL for the empty cell that marks a row with no values */
    uint64_t address;     /* the print of the row's path and the field's name */
    const TvItem *value;
} Cells;

static bool take_cell(TvReading *reading, Cells *cells, const TvField *field, TvValue value)
{
    const char *name = field ? field->name : "";
    tv_tape_reset(&reading->expected);
    tv_expect_text(&reading->expected, value);
    *cells = (Cells){cells->row,
                     cells->next,
                     true,
                     field,
                     print_name(cells->row->path, name, strlen(name)),
                     tv_tape_item(&reading->expected, 0)};
    return true;
}

static bool next_cell(TvReading *reading, Cells *cells)
{
    const TvNode *node = cells->row->node;
    while (cells->next < node->field_count) {
        const TvField *field = &node->fields[cells->next++];
        TvValue value = tv_field_value(reading->layout, field, tv_copy_values(cells->row));
        if (value.kind != TV_NULL)
            return take_cell(reading, cells, field, value);
    }
    return !cells->has_any && take_cell(reading, cells, NULL, tv_text(""));
}

static uint64_t print_copy(TvReading *reading, TvCopy *copy)
{
    uint64_t sum = copy->node->parent == NULL ? copy->root : 0;
    for (Cells cells = {copy}; next_cell(reading, &cells);)
        sum += tv_print_chain(cells.address, tv_item_print(cells.value));
    return sum;
}

/* Each of these two returns the underscore that ends what it reads, or NULL. */
static const char *read_key(const char *at, const char *end, unsigned parts)
{
    for (; at < end; at += *at == '\\' && at + 1 < end ? 2 : 1)
        if (*at == '_' && --parts == 0)
            return at;
    return NULL;
}

static const char *read_position(const char *at, const char *end, uint64_t *position)
{
    const char *start = at;
    for (; at < end && at < start + 12 && g_ascii_isdigit(*at); at++)
        *position = *position * 10 + (uint64_t)(*at - '0');
    return at > start && at < end && *at == '_' && *start != '0' ? at : NULL;
}

/* Returns where the field's name starts, or NULL. `path` starts as the root's. */
static const char *read_path(const TvNode *node, const char *at, const char *end, uint64_t *path)
{
    if (node->parent == NULL)
        return at;
    const char *stop = NULL;
    if (node->key_count > 0) {
        stop = read_key(at, end, node->key_count);
        *path = stop ? keyed_path(*path, node, at, (size_t)(stop - at)) : *path;
    } else {
        uint64_t position = 0;
        at = read_path(node->parent, at, end, path);
        stop = at ? read_position(at, end, &position) : NULL;
        *path = tv_path_step(*path, node, position - 1);
    }
    return stop ? stop + 1 : NULL;
}

typedef struct {
    uint64_t path;
    uint64_t address;
    uint32_t key_length; /* with its last underscore */
} Qualifier;

static Qualifier read_qualifier(const TvNode *node, const TvItem *cell, uint64_t root)
{
    const char *end = cell->name + cell->name_length;
    uint64_t path = root;
    const char *name = read_path(node, cell->name, end, &path);
    if (name == NULL) {
        name = cell->name;
        path = ~root;
    }
    return (Qualifier){path, print_name(path, name, (size_t)(end - name)),
                       (uint32_t)(name - cell->name)};
}

static const TvNode *find_node(const TvCollection *collection, const TvItem *family)
{
    for (unsigned i = 0; family->type == TV_ITEM_OBJECT && i < collection->nodes->len; i++) {
        const TvNode *node = collection->nodes->pdata[i];
        if (tv_item_is_named(family, node->name, strlen(node->name)))
            return node;
    }
    return NULL;
}

static uint64_t print_document(TvReading *reading, const TvItem *document, uint64_t root)
{
    const TvItem *rowkey = tv_item_member(document, ROWKEY);
    uint64_t sum = root;
    for (const TvItem *family = document + 1; family < tv_item_next(document);
         family = tv_item_next(family)) {
        const TvNode *node = find_node(reading->collection, family);
        if (node == NULL && family != rowkey)
            sum += tv_print_chain(~root, 0);
        for (const TvItem *cell = family + 1; node && cell < tv_item_next(family);
             cell = tv_item_next(cell))
            sum += tv_print_chain(read_qualifier(node, cell, root).address, tv_item_print(cell));
    }
    return sum;
}

typedef struct {
    const TvNode *node;
    const TvItem *item;
    Qualifier qualifier;
    bool is_claimed;
    bool is_repeat;
} Stored;

static GArray *list_cells(const TvComparison *comparison, const TvItem *document)
{
    TvCopy *root = comparison->rows[0];
    const TvItem *rowkey = tv_item_member(document, ROWKEY);
    GArray *cells = g_array_new(FALSE, FALSE, sizeof(Stored));
    for (const TvItem *family = document + 1; family < tv_item_next(document);
         family = tv_item_next(family)) {
        const TvNode *node = find_node(root->collection, family);
        g_autofree char *name = g_utf8_make_valid(family->name, family->name_length);
        if (node == NULL && family != rowkey)
            tv_findings_add(comparison->findings,
                            (TvDifference){TV_DIFFERENCE_EXTRA, root->node, root, .column = name,
                                           .target = family});
        for (const TvItem *cell = family + 1; node && cell < tv_item_next(family);
             cell = tv_item_next(cell))
            g_array_append_vals(cells,
                                &(Stored){node, cell, read_qualifier(node, cell, root->root)}, 1);
    }
    return cells;
}

static void compare_row(const TvComparison *comparison, TvCopy *row, GHashTable *addresses)
{
    for (Cells cells = {row}; next_cell(comparison->reading, &cells);) {
        Stored *stored = g_hash_table_lookup(addresses, &cells.address);
        const TvItem *item = stored && !stored->is_claimed ? stored->item : &tv_absent_item;
        const char *column = cells.field ? tv_field_column(row->node, cells.field) : NULL;
        if (tv_item_print(item) != tv_item_print(cells.value))
            tv_findings_add(comparison->findings,
                            (TvDifference){TV_DIFFERENCE_CHANGED, row->node, row, NULL, column,
                                           cells.value, item});
        if (stored != NULL)
            stored->is_claimed = true;
    }
}

static void report_unclaimed(const TvComparison *comparison, const Stored *stored)
{
    const TvItem *cell = stored->item;
    uint32_t length = stored->qualifier.key_length;
    TvItem key = {.type = TV_ITEM_STRING, .bytes = cell->name, .length = MAX(length, 1) - 1};
    g_autofree char *name = g_utf8_make_valid(cell->name + length, cell->name_length - length);
    TvCopy *row = g_hash_table_lookup(comparison->copies, &stored->qualifier.path);
    tv_findings_add(comparison->findings,
                    (TvDifference){stored->is_repeat ? TV_DIFFERENCE_DOUBLED : TV_DIFFERENCE_EXTRA,
                                   stored->node, row, &key, *name ? name : NULL, .target = cell});
}

static void compare(const TvComparison *comparison, const TvItem *document)
{
    g_autoptr(GArray) list = list_cells(comparison, document);
    g_autoptr(GHashTable) addresses = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) paths = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (unsigned i = 0; i < list->len; i++) {
        Stored *cell = &g_array_index(list, Stored, i);
        cell->is_repeat = g_hash_table_contains(addresses, &cell->qualifier.address);
        if (!cell->is_repeat)
            g_hash_table_insert(addresses, &cell->qualifier.address, cell);
        g_hash_table_add(paths, &cell->qualifier.path);
    }
    for (size_t i = 0; i < comparison->count; i++) {
        TvCopy *row = comparison->rows[i];
        if (i == 0 || g_hash_table_contains(paths, &row->path))
            compare_row(comparison, row, addresses);
        else
            tv_findings_add(comparison->findings,
                            (TvDifference){TV_DIFFERENCE_MISSING, row->node, row});
    }
    for (unsigned i = 0; i < list->len; i++)
        if (!g_array_index(list, Stored, i).is_claimed)
            report_unclaimed(comparison, &g_array_index(list, Stored, i));
}

const TvForm tv_families_form = {ROWKEY,     expect_identity, locate,
                                 print_copy, print_document,  compare};
