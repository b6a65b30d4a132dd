#include "profile/tally.h"

#include "base/hash.h"
#include "base/workers.h"

#define PARENT UINT32_MAX
enum { ROWS_A_PARTITION = 16384, MOST_PARTITIONS = 1024, LEAST_BLOCK = 4096, FIRST_SLOTS = 64 };

typedef struct {
    uint64_t hash;
    uint32_t check;
    uint32_t bytes; /* of a child, or PARENT */
} Record;

typedef struct {
    uint64_t hash;
    uint32_t check;
    bool is_used;
    bool has_parent;
    uint64_t children;
    uint64_t bytes;
} Group;

typedef struct {
    Group *slots;
    size_t size; /* a power of two */
    size_t used;
} Groups;

typedef struct {
    const TvSpill *tally;
    TvContext *context;
    TvLinkMeasure *results; /* for each worker */
} Counting;

TvSpill *tv_tally_new(TvContext *context, uint64_t rows)
{
    size_t memory = context->memory / 2;
    size_t most = CLAMP(memory / context->threads / LEAST_BLOCK, 16, MOST_PARTITIONS);
    return tv_spill_new(context, CLAMP(rows / ROWS_A_PARTITION, 16, most), memory);
}

static void add(TvSpill *tally, unsigned worker, const TvBuffer *key, uint32_t bytes)
{
    TvHash128 hash = tv_hash_bytes_128(key->data, key->length, 0);
    Record record = {hash.low, (uint32_t)hash.high, bytes};
    size_t partition = tv_hash_partition(hash.high, tally->partitions);
    tv_buffer_append(tv_spill_buffer(tally, worker, partition), &record, sizeof record);
}

void tv_tally_add_parent(TvSpill *tally, unsigned worker, const TvBuffer *key)
{
    add(tally, worker, key, PARENT);
}

void tv_tally_add_child(TvSpill *tally, unsigned worker, const TvBuffer *key, uint64_t bytes)
{
    add(tally, worker, key, (uint32_t)MIN(bytes, PARENT - 1));
}

static Group *find(const Groups *groups, uint64_t hash, uint32_t check)
{
    for (size_t at = hash;; at++) {
        Group *group = &groups->slots[at & (groups->size - 1)];
        if (!group->is_used || (group->hash == hash && group->check == check))
            return group;
    }
}

static void grow(Groups *groups)
{
    Groups larger = {g_new0(Group, 4 * groups->size), 4 * groups->size, groups->used};
    for (const Group *group = groups->slots; group < groups->slots + groups->size; group++)
        if (group->is_used)
            *find(&larger, group->hash, group->check) = *group;
    g_free(groups->slots);
    *groups = larger;
}

static void count_block(Groups *groups, const TvBuffer *block, TvLinkMeasure *result)
{
    const Record *records = (const Record *)block->data;
    for (size_t i = 0; i < block->length / sizeof(Record); i++) {
        if (4 * groups->used >= 3 * groups->size)
            grow(groups);
        Group *group = find(groups, records[i].hash, records[i].check);
        if (!group->is_used) {
            *group = (Group){records[i].hash, records[i].check, true};
            groups->used++;
        }
        if (records[i].bytes == PARENT) {
            result->repeated_parents += group->has_parent;
            group->has_parent = true;
        } else {
            group->children++;
            group->bytes += records[i].bytes;
        }
    }
}

static void add_result(TvLinkMeasure *sum, const TvLinkMeasure *part)
{
    sum->orphans += part->orphans;
    sum->used_parents += part->used_parents;
    sum->repeated_parents += part->repeated_parents;
    sum->most_rows = MAX(sum->most_rows, part->most_rows);
    sum->most_bytes = MAX(sum->most_bytes, part->most_bytes);
}

static bool count_partition(void *data, size_t partition, unsigned worker, GError **error)
{
    const Counting *counting = data;
    TvLinkMeasure result = {0};
    Groups groups = {g_new0(Group, FIRST_SLOTS), FIRST_SLOTS};
    g_auto(TvBuffer) block = {0};
    bool ok = tv_context_check(counting->context, error);
    for (size_t i = 0; ok && i < tv_spill_blocks(counting->tally, partition); i++) {
        block.length = 0;
        ok = tv_spill_read_block(counting->tally, partition, i, &block, error);
        if (ok)
            count_block(&groups, &block, &result);
    }
    for (const Group *group = groups.slots; group < groups.slots + groups.size; group++) {
        if (group->has_parent)
            add_result(&result, &(TvLinkMeasure){.used_parents = group->children > 0,
                                                 .most_rows = group->children,
                                                 .most_bytes = group->bytes});
        else
            result.orphans += group->children;
    }
    g_free(groups.slots);
    add_result(&counting->results[worker], &result);
    return ok;
}

bool tv_tally_finish(TvSpill *tally, TvContext *context, TvLinkMeasure *measure, GError **error)
{
    g_autofree TvLinkMeasure *results = g_new0(TvLinkMeasure, context->threads);
    Counting counting = {tally, context, results};
    if (!tv_spill_finish(tally, error) ||
        !tv_workers_run(context, tally->partitions, count_partition, &counting, error))
        return false;
    for (unsigned i = 0; i < context->threads; i++)
        add_result(measure, &results[i]);
    return true;
}
