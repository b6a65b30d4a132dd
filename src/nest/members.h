/* The order of the rows in one array. */
#pragma once

#include "nest/groups.h"

/* Eight bytes of a sort key from `depth` on, as a number that sorts as they do. */
static inline uint64_t tv_rank_of(const char *key, size_t length, size_t depth)
{
    uint64_t bytes = 0;
    if (depth < length)
        memcpy(&bytes, key + depth, MIN(length - depth, sizeof bytes));
    return GUINT64_FROM_BE(bytes);
}

/* `ranks` runs beside the group's members. Returns whether two had the same rank and sort key. */
bool tv_members_sort(const TvGroup *group, const uint64_t *ranks, TvGroupsShape shape,
                     TvBuffer *scratch);
