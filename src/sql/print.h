/* Bound expressions and selects, back to SQL. In its own dialect a plan keeps its meaning. In
 * another, operators and common functions are respelt to keep theirs, and what has no spelling
 * there is refused by name. Comparisons, UPPER and LOWER still follow the rules of whoever runs
 * it, and row locks are left out. */
#pragma once

#include "sql/plan.h"
#include "sql/quote.h"

/* A relation's alias is "r" and its `number`. A derived table's columns are "c0", "c1", ...
 * Parameters are $1 or ?1, and in MySQL a bare ?. */
typedef struct {
    TvDialect dialect;
    bool bare_columns; /* columns stand under their own names, with no relation */
    /* Each may be NULL. It appends its own SQL and returns true, or leaves the work to us. A
     * table is otherwise its `sql_name` in its source's dialect, and else its quoted name. */
    bool (*expr)(GString *out, const TvExpr *expr, void *data);
    bool (*table)(GString *out, const TvRelation *relation, void *data);
    void *data;
    /* The same for a select inside another: in brackets, with columns c0, c1, ... */
    bool (*subquery)(GString *out, const TvSelect *select, void *data);
    /* May be NULL. What to print in place of each select. */
    const TvSelect *(*select)(const TvSelect *select, void *data);
} TvPrinter;

bool tv_print_expr(GString *out, const TvExpr *expr, const TvPrinter *printer, GError **error);
/* What follows ORDER BY, for a list of TvSortKey *. */
bool tv_print_order(GString *out, const GPtrArray *keys, const TvPrinter *printer, GError **error);
/* Its columns have the outputs' names. */
bool tv_print_select(GString *out, const TvSelect *select, const TvPrinter *printer,
                     GError **error);
