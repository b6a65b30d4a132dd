/* Small integer keys are counted in arrays. Others are partitioned, and counted at the end. */
#include "profile/tally.h"

#include "base/spill.h"
#include "base/workers.h"

enum { ROWS_A_PARTITION = 16384, MOST_PARTITIONS = 1024, LEAST_BLOCK = 4096, FIRST_SLOTS = 64 };
enum { SPARE_KEYS = 1024 };

typedef struct {
    uint64_t children : 63;
    uint64_t has_parent : 1;
} Count;

struct TvTally {
    TvContext *context;
    TvSpill *spill;
    TvLinkMeasure *results; /* for each worker */
    GMutex lock;            /* guards the arrays */
    size_t small_keys;
    Count *counts;
    uint64_t *bytes; /* NULL unless they were asked for */
};

typedef struct {
    TvCode code; /* its `value` tells whether the slot is used */
    Count count;
    uint64_t bytes;
} Group;

typedef struct {
    Group *slots;
    size_t size; /* a power of two */
    size_t used;
} Groups;

TvTally *tv_tally_new(TvContext *context, uint64_t parents, uint64_t children, bool with_bytes)
{
    size_t memory = context->memory / 4;
    size_t most = CLAMP(memory / context->threads / LEAST_BLOCK, 16, MOST_PARTITIONS);
    size_t partitions = CLAMP((parents + children) / ROWS_A_PARTITION, 16, most);
    size_t keys = MIN(2 * parents + SPARE_KEYS, memory / (sizeof(Count) + sizeof(uint64_t)));
    TvTally *tally = g_new(TvTally, 1);
    *tally = (TvTally){context,
                       tv_spill_new(context, partitions, memory),
                       g_new0(TvLinkMeasure, context->threads),
                       .small_keys = keys,
                       .counts = tv_pages_new(keys * sizeof(Count)),
                       .bytes = with_bytes ? tv_pages_new(keys * sizeof(uint64_t)) : NULL};
    return tally;
}

void tv_tally_free(TvTally *tally)
{
    tv_pages_free(tally->counts, tally->small_keys * sizeof(Count));
    if (tally->bytes != NULL)
        tv_pages_free(tally->bytes, tally->small_keys * sizeof(uint64_t));
    tv_spill_free(tally->spill);
    g_free(tally->results);
    g_free(tally);
}

/* `bytes` may be NULL. */
static inline void count_row(Count *count, uint64_t *bytes, TvCode row, TvLinkMeasure *result)
{
    if (row.value == TV_TALLY_PARENT) {
        result->repeated_parents += count->has_parent;
        count->has_parent = true;
        return;
    }
    count->children++;
    if (bytes != NULL)
        *bytes += row.value;
}

static inline bool is_small(const TvTally *tally, TvCode code)
{
    return code.high == 0 && code.low < tally->small_keys;
}

bool tv_tally_add(TvTally *tally, unsigned worker, const TvCode *rows, size_t count, GError **error)
{
    TvSpill *spill = tally->spill;
    for (const TvCode *row = rows; row < rows + count; row++) {
        if (is_small(tally, *row)) {
            __builtin_prefetch(&tally->counts[row->low], 1);
            continue;
        }
        size_t partition = tv_hash_partition(tv_code_hash(*row), spill->partitions);
        tv_buffer_append(tv_spill_buffer(spill, worker, partition), row, sizeof *row);
    }
    g_mutex_lock(&tally->lock);
    for (const TvCode *row = rows; row < rows + count; row++)
        if (is_small(tally, *row))
            count_row(&tally->counts[row->low], tally->bytes ? &tally->bytes[row->low] : NULL, *row,
                      tally->results);
    g_mutex_unlock(&tally->lock);
    return tv_spill_check(spill, error);
}

static Group *find(const Groups *groups, TvCode code)
{
    for (size_t at = tv_code_hash(code);; at++) {
        Group *group = &groups->slots[at & (groups->size - 1)];
        if (!group->code.value || (group->code.low == code.low && group->code.high == code.high))
            return group;
    }
}

static void grow(Groups *groups)
{
    Groups larger = {g_new0(Group, 4 * groups->size), 4 * groups->size, groups->used};
    for (const Group *group = groups->slots; group < groups->slots + groups->size; group++)
        if (group->code.value)
            *find(&larger, group->code) = *group;
    g_free(groups->slots);
    *groups = larger;
}

static void count_block(Groups *groups, const TvBuffer *block, TvLinkMeasure *result)
{
    const TvCode *rows = (const TvCode *)block->data;
    for (size_t i = 0; i < block->length / sizeof(TvCode); i++) {
        if (4 * groups->used >= 3 * groups->size)
            grow(groups);
        Group *group = find(groups, rows[i]);
        groups->used += !group->code.value;
        group->code = (TvCode){rows[i].low, rows[i].high, true};
        count_row(&group->count, &group->bytes, rows[i], result);
    }
}

static inline void add_result(TvLinkMeasure *sum, const TvLinkMeasure *part)
{
    sum->orphans += part->orphans;
    sum->used_parents += part->used_parents;
    sum->repeated_parents += part->repeated_parents;
    sum->most_rows = MAX(sum->most_rows, part->most_rows);
    sum->most_bytes = MAX(sum->most_bytes, part->most_bytes);
}

static inline void add_key(TvLinkMeasure *sum, Count count, uint64_t bytes)
{
    if (count.has_parent)
        add_result(sum, &(TvLinkMeasure){.used_parents = count.children > 0,
                                         .most_rows = count.children,
                                         .most_bytes = bytes});
    else
        sum->orphans += count.children;
}

static bool count_partition(void *data, size_t partition, unsigned worker, GError **error)
{
    const TvTally *tally = data;
    TvLinkMeasure result = {0};
    Groups groups = {g_new0(Group, FIRST_SLOTS), FIRST_SLOTS};
    g_auto(TvBuffer) block = {0};
    bool ok = tv_context_check(tally->context, error);
    for (size_t i = 0; ok && i < tv_spill_blocks(tally->spill, partition); i++) {
        block.length = 0;
        ok = tv_spill_read_block(tally->spill, partition, i, &block, error);
        if (ok)
            count_block(&groups, &block, &result);
    }
    for (const Group *group = groups.slots; group < groups.slots + groups.size; group++)
        add_key(&result, group->count, group->bytes);
    g_free(groups.slots);
    add_result(&tally->results[worker], &result);
    return ok;
}

static bool has_records(const TvSpill *spill)
{
    for (size_t i = 0; i < spill->partitions; i++)
        if (tv_spill_blocks(spill, i) > 0)
            return true;
    return false;
}

bool tv_tally_finish(TvTally *tally, TvLinkMeasure *measure, GError **error)
{
    if (!tv_spill_finish(tally->spill, error) ||
        (has_records(tally->spill) &&
         !tv_workers_run(tally->context, tally->spill->partitions, count_partition, tally, error)))
        return false;
    TvLinkMeasure sum = *measure;
    for (size_t key = 0; key < tally->small_keys; key++)
        add_key(&sum, tally->counts[key], tally->bytes != NULL ? tally->bytes[key] : 0);
    for (unsigned i = 0; i < tally->context->threads; i++)
        add_result(&sum, &tally->results[i]);
    *measure = sum;
    return true;
}
