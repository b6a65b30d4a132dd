#include "verify/level.h"

#include "base/workers.h"
#include "model/identity.h"

/* A partition of this size is grouped within the processor's cache. */
#define CACHED_PARTITION ((uint64_t)2 << 20)

enum { MOST_CACHED_PARTITIONS = 256, MOST_PARTITIONS = 4096, RECORD_OVERHEAD = 48 };

/* The records that one worker loads at once. Their index takes about as much again. */
static size_t slice_memory(const TvContext *context)
{
    return context->memory / 6 / context->threads + 1;
}

static size_t count_partitions(const TvTable *table, const TvContext *context)
{
    uint64_t size = table->estimated_bytes + table->estimated_rows * RECORD_OVERHEAD;
    uint64_t cached = size > 0 ? size / CACHED_PARTITION : MOST_CACHED_PARTITIONS / 4;
    uint64_t needed = MAX(2 * size / slice_memory(context), 8 * (uint64_t)context->threads);
    return MIN(MAX(MIN(cached, MOST_CACHED_PARTITIONS), needed), MOST_PARTITIONS);
}

static unsigned read_column(GArray *reads, TvScanColumn wanted)
{
    for (unsigned slot = 0; slot < reads->len; slot++) {
        TvScanColumn read = g_array_index(reads, TvScanColumn, slot);
        if (read.column == wanted.column && read.compare_as == wanted.compare_as)
            return slot;
    }
    g_array_append_val(reads, wanted);
    return reads->len - 1;
}

static void init_level(TvLevel *level, TvWalk *walk, const TvCollection *collection,
                       const TvNode *node)
{
    *level = (TvLevel){.walk = walk, .collection = collection, .node = node};
    level->partitions = count_partitions(node->table, walk->context);
    level->reads = g_array_new(FALSE, FALSE, sizeof(TvScanColumn));
    g_array_append_vals(level->reads, node->reads.columns, (unsigned)node->reads.count);
    if (node->unattached == NULL)
        return;
    const TvNode *flat = node->unattached->root;
    level->unattached = g_new(TvLevel, 1);
    init_level(level->unattached, walk, node->unattached, flat);
    level->flat_slots = g_new(unsigned, flat->reads.count);
    for (size_t slot = 0; slot < flat->reads.count; slot++)
        level->flat_slots[slot] = read_column(level->reads, flat->reads.columns[slot]);
    for (; node != NULL; node = node->parent)
        walk->levels[node->number].leads_home = true;
}

static void clear_level(TvLevel *level)
{
    if (level->unattached != NULL)
        clear_level(level->unattached);
    g_free(level->unattached);
    g_free(level->flat_slots);
    g_array_unref(level->reads);
    g_clear_pointer(&level->rows, tv_spill_free);
    g_clear_pointer(&level->openings, tv_spill_free);
    g_clear_pointer(&level->junctions, tv_spill_free);
    g_clear_pointer(&level->family, tv_spill_free);
}

TvWalk *tv_walk_new(const TvLayout *layout, const TvCollection *collection, TvContext *context)
{
    TvWalk *walk = g_new0(TvWalk, 1);
    walk->context = context;
    walk->in_families = layout->format == TV_FORMAT_COLUMNS;
    /* At most one spill waits for each node, while three more are in use. */
    walk->spill_memory = context->memory / 3 * 2 / (collection->nodes->len + 3);
    walk->levels = g_new(TvLevel, collection->nodes->len);
    size_t width = 0;
    for (unsigned i = 0; i < collection->nodes->len; i++) {
        init_level(&walk->levels[i], walk, collection, collection->nodes->pdata[i]);
        width = MAX(width, walk->levels[i].reads->len);
    }
    walk->walkers = g_new0(TvWalker, context->threads);
    for (unsigned i = 0; i < context->threads; i++) {
        walk->walkers[i].row = g_malloc(2 * width * sizeof(TvValue) + TV_BUFFER_SLACK);
        walk->walkers[i].flat_row = walk->walkers[i].row + width;
    }
    return walk;
}

void tv_walk_free(TvWalk *walk)
{
    for (unsigned i = 0; i < walk->levels->collection->nodes->len; i++)
        clear_level(&walk->levels[i]);
    for (TvWalker *walker = walk->walkers; walker < walk->walkers + walk->context->threads;
         walker++) {
        tv_piles_clear(&walker->piles);
        tv_buffer_clear(&walker->block);
        tv_buffer_clear(&walker->key);
        tv_buffer_clear(&walker->order);
        g_free(walker->row);
    }
    g_free(walk->walkers);
    g_free(walk->levels);
    g_free(walk);
}

TvSpill *tv_level_new_spill(const TvLevel *level)
{
    return tv_spill_new(level->walk->context, level->partitions, level->walk->spill_memory);
}

/* A small table has as many copies as the largest table above it has rows. */
TvSpill *tv_level_new_family_spill(const TvLevel *level)
{
    const TvLevel *largest = level;
    for (const TvNode *node = level->node; node != NULL; node = node->parent)
        if (level->walk->levels[node->number].partitions > largest->partitions)
            largest = &level->walk->levels[node->number];
    return tv_level_new_spill(largest);
}

bool tv_level_key(const TvJoinSide *side, const TvValue *row, TvWalker *walker, TvHash128 *key)
{
    walker->key.length = 0;
    if (!tv_join_key(side, row, &walker->key))
        return false;
    *key = tv_hash_bytes_128(walker->key.data, walker->key.length, 0);
    return true;
}

typedef struct {
    TvLevel *level;
    const TvSpill *rows;
    TvPileTask task;
} Slicing;

static bool slice_partition(void *data, size_t partition, unsigned worker, GError **error)
{
    const Slicing *slicing = data;
    TvWalk *walk = slicing->level->walk;
    uint64_t slices = tv_spill_size(slicing->rows, partition) / slice_memory(walk->context) + 1;
    /* One outsize pile cannot be sliced, and must not be read over and over. */
    slices = MIN(slices, tv_spill_blocks(slicing->rows, partition) + 1);
    for (TvPileSlice slice = {partition, 0, (uint32_t)slices}; slice.number < slice.count;
         slice.number++)
        if (!tv_context_check(walk->context, error) ||
            !tv_piles_load(&walk->walkers[worker].piles, slicing->rows, slice, error) ||
            !slicing->task(slicing->level, slice, worker, error))
            return false;
    return true;
}

bool tv_level_each_slice(TvLevel *level, TvSpill *rows, TvPileTask task, GError **error)
{
    Slicing slicing = {level, rows, task};
    return tv_spill_finish(rows, error) &&
           tv_workers_run(level->walk->context, rows->partitions, slice_partition, &slicing, error);
}
