/* The source's side: every copy of every row that a collection should hold. The nesting engine
 * works from the leaves up; this works from the roots down, so the two go wrong differently. */
#pragma once

#include "model/layout.h"
#include "model/packed_row.h"
#include "verify/item.h"

/* One row at one place in the target. */
typedef struct {
    const TvCollection *collection;
    const TvNode *node;
    uint64_t root; /* the print of its document's identity */
    uint64_t path; /* the print of its place; at a root, the same */
    /* From 0, in its array. At a root, the number of like rows before it. */
    uint64_t position;
    uint64_t *memo;     /* the visitor's own, for all copies of the row; starts at 0 */
    const char *packed; /* see `tv_copy_values` */
    TvValue *values;
} TvCopy;

/* The row, by the node's slots. */
static inline const TvValue *tv_copy_values(TvCopy *copy)
{
    if (copy->packed != NULL)
        tv_row_unpack(g_steal_pointer(&copy->packed), copy->values, copy->node->reads.count);
    return copy->values;
}

/* A row's path, from its parent's. */
static inline uint64_t tv_path_step(uint64_t from, const TvNode *node, uint64_t position)
{
    return tv_print_chain(from, position << 16 ^ node->number);
}

/* It sets a root's `root` and `path`, and the `path` of a keyed row in a column family. It returns
 * whether it wants the rows beneath. */
typedef bool (*TvCopyVisitor)(void *data, TvCopy *copy, unsigned worker);

/* Visits, on all the run's threads, the rows of `collection` and of the unattached collections
 * that complete it. The latter are right only if the visitor wants every row. */
bool tv_walk(const TvLayout *layout, const TvCollection *collection, TvContext *context,
             TvCopyVisitor visit, void *data, GError **error);
