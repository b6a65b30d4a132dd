/* Copies of a plan's parts, in which each decimal is marked with the form that SQLite needs there.
 */
#pragma once

#include "transform/call_sites.h"

/* Owns the copies. `{plan}` is ready. */
typedef struct {
    const TvPlan *plan;
    /* Selects give each decimal once, as it is equated, and subqueries are never copied. */
    bool keeps_outputs;
    TvArena arena;
    GSList *lists;
} TvForms;

void tv_forms_clear(TvForms *forms);

/* Stands for `expr` in that form, unless it is already marked. */
TvExpr *tv_forms_mark(TvForms *forms, const TvExpr *expr, TvDecimalForm form);
/* The form that `*expr` asks for. If it is a mark, it becomes what that stands for. */
TvDecimalForm tv_forms_unmark(const TvExpr **expr);

/* TvSortKey * */
GPtrArray *tv_forms_mark_keys(TvForms *forms, const GPtrArray *keys, TvDecimalForm form);

/* For an expression that SQLite computes itself, and whose result is wanted in `form`. */
TvExpr *tv_forms_of_call(TvForms *forms, const TvExpr *original, TvDecimalForm form);
const TvSelect *tv_forms_of_select(TvForms *forms, const TvSelect *original);
/* Whether a derived table has each column twice: as it is equated, and after all those, exact. */
bool tv_forms_are_doubled(const TvSelect *select);
