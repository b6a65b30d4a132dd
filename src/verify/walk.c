/* Each placed row leaves an opening for each child node. That node's rows are then scanned,
 * partitioned like the openings, and placed in them. A row that finds none is unattached, unless
 * a `where` rejected it or a row above it. */
#include "model/identity.h"
#include "verify/level.h"

enum { REACHED = 1, BENEATH_FILTERED = 2, SEQUENCE_BITS_A_PART = 38 };

static TvWalker *walker_of(const TvLevel *level, unsigned worker)
{
    return &level->walk->walkers[worker];
}

static const TvValue *unpack(const TvLevel *level, const TvPiledRow *record, unsigned worker)
{
    TvValue *row = walker_of(level, worker)->row;
    tv_row_unpack(tv_piled_values(record), row, level->reads->len);
    return row;
}

static void open_children(const TvLevel *level, const TvValue *row, TvOpening opening,
                          unsigned worker)
{
    for (unsigned i = 0; i < level->node->children->len; i++) {
        TvLevel *child = tv_level_child(level, i);
        if ((opening.path == TV_FILTERED_PATH && !child->leads_home) ||
            !tv_level_key(&child->node->parent_side, row, walker_of(level, worker), &opening.key))
            continue;
        size_t partition = tv_hash_partition(opening.key.high, child->partitions);
        TvBuffer *out = tv_spill_buffer(child->openings, worker, partition);
        TvOpening *added = tv_buffer_extend(out, sizeof opening);
        *added = opening;
        /* There are more partitions than the processor can follow by itself. */
        __builtin_prefetch(added + 2, 1);
    }
}

static void place(const TvLevel *level, TvCopy *copy, unsigned worker)
{
    const TvWalk *walk = level->walk;
    copy->collection = level->collection;
    copy->node = level->node;
    if (!walk->visit(walk->data, copy, worker) || level->node->children->len == 0)
        return;
    open_children(level, tv_copy_values(copy), (TvOpening){.root = copy->root, .path = copy->path},
                  worker);
}

static void place_record(const TvLevel *level, TvEntry *entry, TvCopy copy, unsigned worker)
{
    copy.memo = &entry->memo;
    copy.packed = tv_piled_values(entry->record);
    copy.values = walker_of(level, worker)->row;
    place(level, &copy, worker);
}

/* A root with no key must wait to be counted among the rows like it. */
static void take_root(const TvLevel *level, TvValue *row, uint64_t sequence, unsigned worker)
{
    uint64_t memo = 0;
    if (level->node->key_count > 0) {
        place(level, &(TvCopy){.memo = &memo, .values = row}, worker);
        return;
    }
    TvHash128 hash = tv_row_hash(level->node, row, &walker_of(level, worker)->key);
    tv_piled_add(level->rows, worker, (TvPiledRow){hash, sequence}, NULL, row, level->reads->len);
}

static bool place_like_roots(TvLevel *level, TvPileSlice slice G_GNUC_UNUSED, unsigned worker,
                             GError **error G_GNUC_UNUSED)
{
    const TvPiles *piles = &walker_of(level, worker)->piles;
    for (const TvPile *pile = piles->all; pile < piles->all + piles->count; pile++)
        for (uint32_t i = 0; i < pile->count; i++)
            place_record(level, &pile->entries[i], (TvCopy){.position = i}, worker);
    return true;
}

static void leave_out(const TvLevel *level, const TvValue *row, TvPiledRow record, bool is_filtered,
                      unsigned worker)
{
    if (is_filtered || record.state == TV_ROW_REJECTED) {
        open_children(level, row, (TvOpening){.path = TV_FILTERED_PATH}, worker);
    } else if (level->unattached != NULL) {
        TvValue *flat = walker_of(level, worker)->flat_row;
        for (unsigned slot = 0; slot < level->unattached->reads->len; slot++)
            flat[slot] = row[level->flat_slots[slot]];
        take_root(level->unattached, flat, record.sequence, worker);
    }
}

/* `far` is a junction's far row, which sorts it first, or NULL. */
static void take_child(const TvLevel *level, const TvValue *row, TvPiledRow record,
                       const TvPiledRow *far, unsigned worker)
{
    TvWalker *walker = walker_of(level, worker);
    if (!tv_level_key(&level->node->own_side, row, walker, &record.key)) {
        leave_out(level, row, record, false, worker);
        return;
    }
    walker->order.length = 0;
    if (far != NULL)
        tv_buffer_append(&walker->order, far + 1, far->order_size);
    tv_order_key(level->node->order, level->node->order_count, row, &walker->order);
    tv_piled_add(level->rows, worker, record, &walker->order, row, level->reads->len);
}

static void take_junction(const TvLevel *level, const TvValue *row, TvPiledRow record,
                          unsigned worker)
{
    const TvNode *far = tv_level_child(level, 0)->node;
    record.state = TV_ROW_DANGLING;
    if (tv_level_key(&far->parent_side, row, walker_of(level, worker), &record.key))
        tv_piled_add(level->junctions, worker, record, NULL, row, level->reads->len);
    else
        take_child(level, row, record, NULL, worker);
}

static bool is_kept(const TvNode *node, const TvValue *row)
{
    return node->where_slot < 0 ||
           (row[node->where_slot].kind != TV_NULL && row[node->where_slot].integer != 0);
}

static bool take_batch(void *data, TvBatch *batch, size_t part, unsigned worker, GError **error)
{
    const TvLevel *level = data;
    const TvNode *node = level->node;
    TvWalker *walker = walker_of(level, worker);
    if (walker->sequence >> SEQUENCE_BITS_A_PART != part)
        walker->sequence = (uint64_t)part << SEQUENCE_BITS_A_PART;
    for (size_t i = 0; i < batch->rows; i++) {
        TvValue *row = tv_batch_row(batch, i);
        TvPiledRow record = {.sequence = walker->sequence++,
                             .state = is_kept(node, row) ? TV_ROW_KEPT : TV_ROW_REJECTED};
        if (node->shape == TV_SHAPE_JUNCTION)
            take_junction(level, row, record, worker);
        else if (node->parent != NULL)
            take_child(level, row, record, NULL, worker);
        else if (record.state == TV_ROW_KEPT)
            take_root(level, row, record.sequence, worker);
        else
            leave_out(level, row, record, true, worker);
    }
    return tv_spill_check(level->rows, error);
}

static const TvPiledRow *first_kept(const TvPile *pile)
{
    for (uint32_t i = 0; pile != NULL && i < pile->count; i++)
        if (pile->entries[i].record->state == TV_ROW_KEPT)
            return pile->entries[i].record;
    return NULL;
}

/* The slice is of the far rows. */
static bool match_junctions(TvLevel *level, TvPileSlice slice, unsigned worker, GError **error)
{
    TvWalker *walker = walker_of(level, worker);
    for (size_t block = 0; block < tv_spill_blocks(level->junctions, slice.partition); block++) {
        walker->block.length = 0;
        if (!tv_spill_read_block(level->junctions, slice.partition, block, &walker->block, error))
            return false;
        const void *end = walker->block.data + walker->block.length;
        for (const TvPiledRow *at = (void *)walker->block.data; at != end; at = tv_piled_next(at)) {
            if (!tv_slice_holds(slice, at->key))
                continue;
            const TvPiledRow *far = first_kept(tv_piles_find(&walker->piles, at->key));
            TvPiledRow record = {.sequence = at->sequence,
                                 .state = far ? TV_ROW_KEPT : TV_ROW_DANGLING};
            take_child(level, unpack(level, at, worker), record, far, worker);
        }
    }
    return true;
}

/* A family holds a keyed row once, however often its root reaches it, so the copies must meet. */
static void join_family(const TvLevel *level, uint64_t root, const TvPiledRow *record,
                        unsigned worker)
{
    TvPiledRow copy = {{root, root}, record->sequence};
    tv_piled_add(level->family, worker, copy, NULL, unpack(level, record, worker),
                 level->node->reads.count);
}

static void fill_opening(const TvLevel *level, const TvOpening *opening, unsigned worker)
{
    TvPile *pile = tv_piles_find(&walker_of(level, worker)->piles, opening->key);
    if (pile == NULL)
        return;
    pile->marks |= opening->path == TV_FILTERED_PATH ? BENEATH_FILTERED : REACHED;
    TvCopy copy = {.root = opening->root};
    for (uint32_t i = 0; opening->path != TV_FILTERED_PATH && i < pile->count; i++) {
        TvEntry *entry = &pile->entries[i];
        if (entry->record->state != TV_ROW_KEPT)
            continue;
        copy.path = tv_path_step(opening->path, level->node, copy.position);
        if (level->family != NULL)
            join_family(level, opening->root, entry->record, worker);
        else
            place_record(level, entry, copy, worker);
        copy.position++;
    }
}

static void leave_unplaced(const TvLevel *level, const TvPile *pile, unsigned worker)
{
    for (uint32_t i = 0; i < pile->count; i++) {
        const TvPiledRow *record = pile->entries[i].record;
        if (!(pile->marks & REACHED) || record->state != TV_ROW_KEPT)
            leave_out(level, unpack(level, record, worker), *record, pile->marks & BENEATH_FILTERED,
                      worker);
    }
}

static bool fill_openings(TvLevel *level, TvPileSlice slice, unsigned worker, GError **error)
{
    TvWalker *walker = walker_of(level, worker);
    for (size_t block = 0; block < tv_spill_blocks(level->openings, slice.partition); block++) {
        walker->block.length = 0;
        if (!tv_spill_read_block(level->openings, slice.partition, block, &walker->block, error))
            return false;
        const TvOpening *openings = (const void *)walker->block.data;
        for (size_t i = 0; i < walker->block.length / sizeof *openings; i++)
            if (tv_slice_holds(slice, openings[i].key))
                fill_opening(level, &openings[i], worker);
    }
    for (size_t i = 0; level->leads_home && i < walker->piles.count; i++)
        leave_unplaced(level, &walker->piles.all[i], worker);
    return true;
}

static bool place_families(TvLevel *level, TvPileSlice slice G_GNUC_UNUSED, unsigned worker,
                           GError **error G_GNUC_UNUSED)
{
    const TvPiles *piles = &walker_of(level, worker)->piles;
    for (const TvPile *pile = piles->all; pile < piles->all + piles->count; pile++)
        for (TvEntry *entry = pile->entries; entry < pile->entries + pile->count; entry++)
            if (entry == pile->entries || entry->record->sequence != entry[-1].record->sequence)
                place_record(level, entry, (TvCopy){.root = pile->key.low}, worker);
    return true;
}

/* Gives the level's rows to `take_batch`, with room for whatever that may put aside. */
static bool scan_level(TvLevel *level, GError **error)
{
    const TvNode *node = level->node;
    level->rows = tv_level_new_spill(level);
    if (level->unattached != NULL)
        level->unattached->rows = tv_level_new_spill(level->unattached);
    for (unsigned i = 0; i < node->children->len; i++)
        tv_level_child(level, i)->openings = tv_level_new_spill(tv_level_child(level, i));
    if (node->shape == TV_SHAPE_JUNCTION)
        level->junctions = tv_level_new_spill(tv_level_child(level, 0));

    TvScanRequest request = {(const void *)level->reads->data, level->reads->len};
    g_autoptr(TvScan) scan = tv_table_scan(node->rows, &request, error);
    TvContext *context = level->walk->context;
    tv_progress_begin(context, node->table->estimated_rows, "verifying %s", node->table->name);
    if (scan == NULL || !tv_scan_visit(scan, context, take_batch, level, error))
        return false;
    if (node->shape != TV_SHAPE_JUNCTION)
        return true;

    TvLevel *far = tv_level_child(level, 0);
    bool done = tv_spill_finish(level->junctions, error) && scan_level(far, error) &&
                tv_level_each_slice(level, far->rows, match_junctions, error);
    g_clear_pointer(&level->junctions, tv_spill_free);
    return done;
}

/* Frees the spill once its slices are done. */
static bool drain(TvLevel *level, TvSpill **rows, TvPileTask task, GError **error)
{
    bool done = tv_level_each_slice(level, *rows, task, error);
    g_clear_pointer(rows, tv_spill_free);
    return done;
}

static bool place_level(TvLevel *level, GError **error)
{
    if (level->node->parent == NULL)
        return drain(level, &level->rows, place_like_roots, error);
    if (level->walk->in_families && level->node->key_count > 0)
        level->family = tv_level_new_family_spill(level);
    if (!tv_spill_finish(level->openings, error) ||
        !drain(level, &level->rows, fill_openings, error))
        return false;
    g_clear_pointer(&level->openings, tv_spill_free);
    return (level->family == NULL || drain(level, &level->family, place_families, error)) &&
           (level->unattached == NULL || place_level(level->unattached, error));
}

bool tv_walk(const TvLayout *layout, const TvCollection *collection, TvContext *context,
             TvCopyVisitor visit, void *data, GError **error)
{
    g_autoptr(TvWalk) walk = tv_walk_new(layout, collection, context);
    walk->visit = visit;
    walk->data = data;
    for (TvLevel *level = walk->levels; level < walk->levels + collection->nodes->len; level++) {
        bool is_scanned = level->rows != NULL; /* a junction's far rows are, with the junction's */
        if ((!is_scanned && !scan_level(level, error)) || !place_level(level, error))
            return false;
    }
    return true;
}
