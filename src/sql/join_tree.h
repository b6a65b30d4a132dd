/* The relations of one select as the tree that its joins make. */
#pragma once

#include "sql/plan.h"

typedef struct {
    TvRelation *relation;
    int parent; /* a position in the tree, before this one; -1 at a root */
    /* TvExpr *: the conditions of the joins and of WHERE that name just this relation and its
     * parent. Empty at a root. */
    GPtrArray *conditions;
} TvJoinNode;

/* An array of TvJoinNode that frees its elements, with one for each of the select's `relations`.
 * The root is the first relation, or the right side of a RIGHT JOIN. A condition that names two
 * relations is an edge; where edges form a cycle, equalities and then those written first stand.
 * Children are in the order of FROM. A relation that no edge reaches starts another tree. */
GArray *tv_join_tree(const TvSelect *select);
