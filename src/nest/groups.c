/* Each thread reads all the keys and works on its own share of the groups, so nothing is locked
 * and no entry is moved. */
#include "nest/groups.h"

#include "base/workers.h"
#include "model/stream.h"
#include "nest/members.h"

#include <stdlib.h>

enum { ROWS_WORTH_A_THREAD = 16384, MOST_SPARSENESS = 6 };

typedef struct {
    size_t members;
    size_t first_member;
    bool unsorted;
    bool repeats;
} Share;

typedef struct {
    TvGroups *index;
    TvEntries *const *entries;
    size_t batches;
    size_t rows;
    TvGroupsShape shape;
    Share *shares;
    size_t share_count;
    atomic_bool tied;
} Build;

/* The entries of one batch that belong to a share. */
typedef struct {
    size_t count;
    uint16_t rows[TV_BATCH_ROWS];
    uint32_t groups[TV_BATCH_ROWS];
} Picked;

static void *new_array(size_t size)
{
    return tv_pages_new(tv_pages_round(size));
}

static void free_array(void *array, size_t size)
{
    tv_pages_free(array, tv_pages_round(size));
}

static inline TvCode code_at(const TvEntries *entries, size_t row)
{
    return (TvCode){.low = entries->keys[row], .high = entries->highs ? entries->highs[row] : 0};
}

static void pick_hashed(const Build *build, const TvEntries *entries, size_t share, Picked *picked)
{
    size_t count = 0;
    for (size_t i = 0; i < entries->count; i++) {
        picked->rows[count] = (uint16_t)i;
        count += tv_hash_partition(tv_hash_integer(entries->keys[i]), build->share_count) == share;
    }
    picked->count = count;
}

static bool number_keys(void *data, size_t share, unsigned worker G_GNUC_UNUSED,
                        GError **error G_GNUC_UNUSED)
{
    const Build *build = data;
    TvKeyTable table = {0};
    if (!build->shape.is_array)
        tv_key_table_reserve(&table, build->rows / build->share_count + TV_BATCH_ROWS);
    Picked picked;
    for (size_t batch = 0; batch < build->batches; batch++) {
        const TvEntries *entries = build->entries[batch];
        pick_hashed(build, entries, share, &picked);
        tv_key_table_reserve(&table, picked.count);
        for (size_t i = 0; i < picked.count; i++)
            TV_KEY_TABLE_PREFETCH(&table, tv_hash_integer(entries->keys[picked.rows[i]]));
        for (size_t i = 0; i < picked.count; i++) {
            TvCode code = code_at(entries, picked.rows[i]);
            uint32_t *number = tv_key_table_put(&table, code, tv_code_hash(code));
            if (*number == 0)
                *number = (uint32_t)table.count;
            entries->numbers[picked.rows[i]] = *number - 1;
        }
    }
    build->index->shards[share].table = table;
    return true;
}

static size_t first_group(const Build *build, size_t share)
{
    const TvGroups *index = build->index;
    if (share == build->share_count)
        return index->count;
    if (index->shards != NULL)
        return index->shards[share].first_group;
    return 1 + (index->count - 1) * share / build->share_count;
}

static void pick(const Build *build, const TvEntries *entries, size_t share, Picked *picked)
{
    uint64_t first = first_group(build, share);
    uint64_t end = first_group(build, share + 1);
    uint64_t shift = 1 - build->index->least;
    picked->count = 0;
    if (build->index->shards != NULL) {
        pick_hashed(build, entries, share, picked);
        for (size_t i = 0; i < picked->count; i++)
            picked->groups[i] = (uint32_t)first + entries->numbers[picked->rows[i]];
    } else if ((uint64_t)entries->greatest + shift >= first &&
               (uint64_t)entries->least + shift < end) {
        size_t count = 0;
        for (size_t i = 0; i < entries->count; i++) {
            uint64_t group = entries->keys[i] + shift;
            picked->rows[count] = (uint16_t)i;
            picked->groups[count] = (uint32_t)group;
            count += group - first < end - first;
        }
        picked->count = count;
    }
    for (size_t i = 0; i < picked->count; i++)
        __builtin_prefetch(&build->index->groups[picked->groups[i]], 1);
}

static inline const TvRecord *record_at(const TvEntries *entries, size_t row)
{
    return (const void *)(entries->records + entries->offsets[row]);
}

static bool count_members(void *data, size_t share, unsigned worker G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    const Build *build = data;
    Share found = {0};
    Picked picked;
    for (size_t batch = 0; batch < build->batches; batch++) {
        const TvEntries *entries = build->entries[batch];
        pick(build, entries, share, &picked);
        for (size_t i = 0; i < picked.count; i++) {
            size_t row = picked.rows[i];
            TvGroup *group = &build->index->groups[picked.groups[i]];
            if (entries->offsets[row] == TV_SIZE_OVERFLOWED)
                continue;
            if (build->shape.is_array) {
                found.unsorted |= (group->count > 0) & (entries->ranks[row] <= group->last_rank);
                group->last_rank = entries->ranks[row];
            } else {
                found.repeats |= group->count > 0;
                group->record = record_at(entries, row);
            }
            group->size =
                (uint32_t)MIN((uint64_t)group->size + entries->sizes[row], TV_SIZE_OVERFLOWED);
            group->count++;
            found.members++;
        }
    }
    build->shares[share] = found;
    return true;
}

/* Each group's `members` moves along as it is filled. `ranks`, if any, runs beside `members`. */
static void place_batch(const Build *build, const TvEntries *entries, size_t share, uint64_t *ranks)
{
    const TvRecord **first = build->index->members + build->shares[share].first_member;
    Picked picked;
    pick(build, entries, share, &picked);
    for (size_t i = 0; i < picked.count; i++) {
        const TvRecord **next = build->index->groups[picked.groups[i]].members;
        __builtin_prefetch(next, 1);
        if (ranks != NULL)
            __builtin_prefetch(ranks + (next - first), 1);
    }
    for (size_t i = 0; i < picked.count; i++) {
        size_t row = picked.rows[i];
        TvGroup *group = &build->index->groups[picked.groups[i]];
        if (entries->offsets[row] == TV_SIZE_OVERFLOWED)
            continue;
        if (ranks != NULL)
            ranks[group->members - first] = entries->ranks[row];
        *group->members++ = record_at(entries, row);
    }
}

static bool place_members(void *data, size_t share, unsigned worker G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    Build *build = data;
    const Share *own = &build->shares[share];
    TvGroup *begin = build->index->groups + first_group(build, share);
    const TvGroup *end = build->index->groups + first_group(build, share + 1);
    const TvRecord **first = build->index->members + own->first_member;
    const TvRecord **next = first;
    for (TvGroup *group = begin; group < end; next += group++->count)
        group->members = next;

    uint64_t *ranks = own->unsorted ? new_array(own->members * sizeof *ranks) : NULL;
    for (size_t batch = 0; batch < build->batches; batch++)
        place_batch(build, build->entries[batch], share, ranks);

    g_auto(TvBuffer) scratch = {0};
    for (TvGroup *group = begin; group < end; group++) {
        group->members -= group->count;
        if (ranks != NULL && group->count > 1 &&
            tv_members_sort(group, ranks + (group->members - first), build->shape, &scratch))
            atomic_store_explicit(&build->tied, true, memory_order_relaxed);
    }
    free_array(ranks, own->members * sizeof *ranks);
    return true;
}

/* Sets the range of a direct array, if the keys suit one. */
static bool keys_are_dense(const Build *build)
{
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (size_t i = 0; i < build->batches; i++) {
        if (build->entries[i]->highs != NULL)
            return false;
        least = MIN(least, build->entries[i]->least);
        greatest = MAX(greatest, build->entries[i]->greatest);
    }
    uint64_t span = build->rows > 0 ? (uint64_t)greatest - (uint64_t)least : 0;
    if (span > MIN(MOST_SPARSENESS * build->rows + TV_BATCH_ROWS, INT32_MAX))
        return false;
    build->index->least = (uint64_t)least;
    build->index->count = span + 2;
    return true;
}

static bool number_hashed_keys(Build *build, uint32_t *numbers, TvContext *context, GError **error)
{
    TvGroups *index = build->index;
    for (size_t i = 0; i < build->batches; numbers += build->entries[i++]->count)
        build->entries[i]->numbers = numbers;
    index->shard_count = build->share_count;
    index->shards = g_new0(TvShard, index->shard_count);
    if (!tv_workers_run(context, build->share_count, number_keys, build, error))
        return false;
    index->count = 1;
    for (size_t i = 0; i < index->shard_count; i++) {
        index->shards[i].first_group = (uint32_t)index->count;
        index->count += index->shards[i].table.count;
    }
    return true;
}

static bool fill_groups(Build *build, TvContext *context, GError **error)
{
    TvGroups *index = build->index;
    index->groups = new_array(index->count * sizeof *index->groups);
    index->reach = new_array(index->count);
    if (!tv_workers_run(context, build->share_count, count_members, build, error))
        return false;
    for (size_t i = 0; i < build->share_count; i++)
        index->has_repeats |= build->shares[i].repeats;
    if (!build->shape.is_array)
        return true;
    for (size_t i = 0; i < build->share_count; i++) {
        build->shares[i].first_member = index->member_count;
        index->member_count += build->shares[i].members;
    }
    index->members = new_array(index->member_count * sizeof(void *));
    return tv_workers_run(context, build->share_count, place_members, build, error);
}

bool tv_groups_build(TvGroups *index, TvEntries *const *entries, size_t batches,
                     TvGroupsShape shape, TvContext *context, bool *tied, GError **error)
{
    Build build = {.index = index, .entries = entries, .batches = batches, .shape = shape};
    for (size_t i = 0; i < batches; i++)
        build.rows += entries[i]->count;
    build.share_count = CLAMP(build.rows / ROWS_WORTH_A_THREAD, 1, context->threads);
    g_autofree Share *shares = g_new0(Share, build.share_count);
    build.shares = shares;

    uint32_t *numbers = keys_are_dense(&build) ? NULL : new_array(build.rows * sizeof *numbers);
    bool built = (numbers == NULL || number_hashed_keys(&build, numbers, context, error)) &&
                 fill_groups(&build, context, error);
    free_array(numbers, build.rows * sizeof *numbers);
    *tied = build.tied;
    return built;
}

void tv_groups_clear(TvGroups *index)
{
    for (size_t i = 0; i < index->shard_count; i++)
        tv_key_table_clear(&index->shards[i].table);
    g_free(index->shards);
    free_array(index->groups, index->count * sizeof *index->groups);
    free_array((void *)index->reach, index->count);
    free_array(index->members, index->member_count * sizeof(void *));
    *index = (TvGroups){0};
}

static void find_hashed(const TvGroups *index, const TvCode *codes, size_t count, uint32_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = tv_code_hash(codes[i]);
        TV_KEY_TABLE_PREFETCH(&index->shards[tv_hash_partition(hash, index->shard_count)].table,
                              hash);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = tv_code_hash(codes[i]);
        const TvShard *shard = &index->shards[tv_hash_partition(hash, index->shard_count)];
        uint32_t number = tv_key_table_get(&shard->table, codes[i], hash);
        numbers[i] = number == 0 ? 0 : shard->first_group + number - 1;
        __builtin_prefetch(&index->groups[numbers[i]]);
    }
}

void tv_groups_find(const TvGroups *index, const TvCode *codes, size_t count, uint32_t *numbers)
{
    if (index->shards != NULL) {
        find_hashed(index, codes, count, numbers);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = codes[i].low - index->least;
        numbers[i] = codes[i].high == 0 && offset < index->count - 1 ? (uint32_t)offset + 1 : 0;
        __builtin_prefetch(&index->groups[numbers[i]]);
    }
}
