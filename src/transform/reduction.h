/* A reduce step, bound. Private to this folder. A map first computes all that depends on one row,
 * starting with the fields to group by; a "slot" is a column of that map. */
#pragma once

#include "transform/stage.h"

typedef enum { TV_FOLD_FIRST, TV_FOLD_COLLECT, TV_FOLD_FORMULA, TV_FOLD_FUNCTION } TvFoldKind;

/* How one column of the result is made, or for a function all its columns. */
typedef struct {
    TvFoldKind kind;
    unsigned output;
    unsigned slot;
    unsigned slot_count;
    TvFormula *formula; /* over the group's first row, in which each tally's slot has its result */
    TvUserFunction *function;
} TvFold;

/* One aggregate of a formula. */
typedef struct {
    const TvExpr *call;
    unsigned output;
    /* Whether the row passes its FILTER; its inputs follow. A row that stands for several has the
     * values of `tv_aggregate_summarize` there. */
    unsigned slot;
} TvTallied;

typedef struct {
    const TvStage *stage;
    TvTable *map;
    TvTable *shape;
    GArray *casts;   /* TvType, for each column of `shape` */
    GArray *folds;   /* TvFold */
    GArray *tallies; /* TvTallied */
    unsigned key_width;
} TvReduction;

/* The map's rows, some of them already tallied. */
TvTable *tv_reduction_combine(const TvReduction *reduction);

/* `sorted` is those rows from `tv_sort_flows`. The result is a stash. */
TvTable *tv_reduction_fold(const TvReduction *reduction, const TvTable *sorted, GError **error);
