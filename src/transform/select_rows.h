/* The FROM and WHERE of a select as a chain of filters and hash joins. Private to this folder. */
#pragma once

#include "transform/stage.h"

typedef struct TvSelectRows TvSelectRows;
struct TvSelectRows {
    TvPlan *plan;
    TvStage stage; /* its `input` has the rows, and its chain owns every table */
    const TvSelect *select;
    /* The rows of a derived table, as flows. NULL, perhaps with no error, where we cannot give
     * them. */
    const TvTable *(*derive)(const TvSelectRows *rows, const TvRelation *relation, GError **error);
    unsigned *offsets;   /* by the select's relations: where each one's columns start */
    GPtrArray *residual; /* TvExpr *: the conditions that are left for SQLite */
    bool has_work;       /* something is joined or filtered */
};

/* Needs the first four members. False, perhaps with no error, where we cannot give the rows, as
 * for a join with no equality. */
bool tv_select_rows_plan(TvSelectRows *rows, GError **error);
/* Whether our evaluator gives `expr`, which may be one aggregate, just as SQLite would. */
bool tv_select_can_compute(const TvSelect *select, const TvExpr *expr);
/* A copy of such an expression, or of any column, over the columns of the rows. */
TvExpr *tv_select_rows_place(const TvSelectRows *rows, const TvExpr *expr);
/* The conditions (TvExpr *) joined by AND; NULL for none. */
TvExpr *tv_conjunction(TvPlan *plan, const GPtrArray *conditions);
/* Makes `table`, which may be NULL after an error, the rows. The chain takes it over. */
bool tv_select_rows_advance(TvSelectRows *rows, TvTable *table);
TvExpr *tv_cast_to_kind(TvPlan *plan, TvExpr *expr, TvKind kind);
