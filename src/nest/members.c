#include "nest/members.h"

#include "model/key.h"

enum { SHORT_RUN = 24, DEEPEST_RANK = 128, AHEAD = 16 };

typedef struct {
    uint64_t rank;
    const TvRecord *record;
} Ranked;

typedef struct {
    TvGroupsShape shape;
    bool tied;
} Sort;

static int compare_sort_keys(const TvRecord *left, const TvRecord *right, unsigned children)
{
    uint32_t left_length = 0;
    uint32_t right_length = 0;
    const char *left_key = tv_record_sort_key(left, children, &left_length);
    const char *right_key = tv_record_sort_key(right, children, &right_length);
    return tv_key_compare(left_key, left_length, right_key, right_length);
}

static inline int compare_ranks(const void *left_data, const void *right_data)
{
    const Ranked *left = left_data;
    const Ranked *right = right_data;
    return (left->rank > right->rank) - (left->rank < right->rank);
}

static inline int compare_rows(const void *left_data, const void *right_data, void *data)
{
    const TvRecord *left = ((const Ranked *)left_data)->record;
    const TvRecord *right = ((const Ranked *)right_data)->record;
    Sort *sort = data;
    unsigned children = sort->shape.children;
    int order = compare_ranks(left_data, right_data);
    if (order == 0 && sort->shape.has_sort_keys)
        order = compare_sort_keys(left, right, children);
    if (order != 0)
        return order;
    sort->tied = true;
    /* Equal values may still be spelt differently (1.0 and 1.00), and the output must not vary. */
    return tv_key_compare(tv_record_bytes(left, children), left->own,
                          tv_record_bytes(right, children), right->own);
}

static void sort_short(Sort *sort, Ranked *rows, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        Ranked row = rows[i];
        size_t at = i;
        for (; at > 0 && compare_rows(&row, &rows[at - 1], sort) < 0; at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
    }
}

/* Returns whether the ranks differ. */
static bool rank_again(const Sort *sort, Ranked *rows, size_t count, size_t depth)
{
    bool differ = false;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(rows[MIN(i + AHEAD, count - 1)].record);
        uint32_t length = 0;
        const char *key = tv_record_sort_key(rows[i].record, sort->shape.children, &length);
        rows[i].rank = tv_rank_of(key, length, depth);
        differ |= rows[i].rank != rows[0].rank;
    }
    return differ;
}

/* Comparing two keys waits for memory twice, so a long run of one rank is ranked again instead. */
static void sort_rows(Sort *sort, Ranked *rows, size_t count, size_t depth)
{
    if (count <= SHORT_RUN) {
        sort_short(sort, rows, count);
        return;
    }
    if (!sort->shape.has_sort_keys || depth >= DEEPEST_RANK) {
        qsort_r(rows, count, sizeof *rows, compare_rows, sort);
        return;
    }
    if (rank_again(sort, rows, count, depth))
        qsort(rows, count, sizeof *rows, compare_ranks);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && rows[end].rank == rows[start].rank)
            end++;
        sort_rows(sort, rows + start, end - start, depth + sizeof rows->rank);
    }
}

bool tv_members_sort(const TvGroup *group, const uint64_t *ranks, TvGroupsShape shape,
                     TvBuffer *scratch)
{
    Sort sort = {shape};
    Ranked *rows = (void *)tv_buffer_reserve(scratch, group->count * sizeof(Ranked));
    for (size_t i = 0; i < group->count; i++)
        rows[i] = (Ranked){ranks[i], group->members[i]};
    sort_rows(&sort, rows, group->count, 0);
    for (size_t i = 0; i < group->count; i++)
        group->members[i] = rows[i].record;
    return sort.tied;
}
