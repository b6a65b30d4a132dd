/* SELECT * over joins, as documents in the shape of its join tree. Private to this folder. */
#pragma once

#include "translate/result.h"

typedef struct {
    const TvRelation *relation;
    const char *name; /* of its field in its parent */
    unsigned level;
    TvList children; /* TvBranch * */
    TvList taken;    /* its fields' names: the columns' first */
    bool is_array;
    bool outer;
    TvList link;           /* conditions on it and its parent */
    TvList own;            /* on it alone */
    const TvExpr *witness; /* a column of it that is NULL only where it has no row; may be NULL */
    TvResultField *fields; /* for each column; filled by `tv_branch_show` */
} TvJoinBranch;

/* Adds the branch's columns to a document. */
void tv_branch_show(TvFlow *flow, const TvJoinBranch *branch, TvList *names, TvList *values);
/* Builds each document from its root down, keeping the arrays that are embedded as they are. False
 * where that cannot be done. */
bool tv_nest_branches(TvTranslator *t, const TvJoinBranch *root, TvFlow *result);
