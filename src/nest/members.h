/* The order of the rows in one array. */
#pragma once

#include "nest/groups.h"

/* `ranks` runs beside the group's members. Returns whether two had the same rank and sort key. */
bool tv_members_sort(const TvGroup *group, const uint64_t *ranks, TvGroupsShape shape,
                     TvBuffer *scratch);
