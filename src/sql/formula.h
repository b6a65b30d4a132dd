/* The evaluator: a scalar expression, compiled once and then run over rows. A formula is
 * read-only, so threads may share it, each with an arena of its own. */
#pragma once

#include "sql/plan.h"

typedef struct TvFormula TvFormula;

/* An expression of the project file, over rows that have all the columns of `table` in order.
 * `table` must outlive it, and needs only a name and columns. */
TvFormula *tv_formula_new(const char *text, TvPosition at, const TvTable *table, GError **error);

/* Where the rows hold the value of `expr`, or -1 to have it computed. It is asked about every
 * expression, outermost first, so aggregates and parameters can be given slots too. */
typedef int (*TvSlotOf)(const TvExpr *expr, void *data);
/* For part of a plan, or for rows in another order. `expr` must outlive the formula. With a NULL
 * `slot_of`, a column's slot is its position in its relation. */
TvFormula *tv_formula_compile(const TvExpr *expr, TvSlotOf slot_of, void *data, GError **error);
void tv_formula_free(TvFormula *formula);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvFormula, tv_formula_free)

const TvExpr *tv_formula_expr(const TvFormula *formula);
/* Results have this kind, or are NULL, unless they pass on a misfit. */
TvType tv_formula_type(const TvFormula *formula);
/* The slots that it reads, each once. The formula owns them. */
TvColumns tv_formula_slots(const TvFormula *formula);
/* Fails, with the formula's place, unless it gives true or false. */
bool tv_formula_check_condition(const TvFormula *formula, GError **error);

/* `result` may borrow from the row, the arena or the formula. An error names the cause, the values
 * that were read and the place; the caller adds which row and which field. */
bool tv_formula_eval(const TvFormula *formula, const TvValue *row, TvArena *arena, TvValue *result,
                     GError **error);
/* The same for a condition: `result` is a boolean or NULL. */
bool tv_formula_test(const TvFormula *formula, const TvValue *row, TvArena *arena, TvValue *result,
                     GError **error);
/* Row i's result goes to `results[i * stride]`. Returns the number of rows done: fewer than the
 * batch has means that the next one failed. */
size_t tv_formula_eval_batch(const TvFormula *formula, const TvBatch *batch, TvArena *arena,
                             TvValue *results, size_t stride, GError **error);

static inline bool tv_value_is_true(TvValue value)
{
    return value.kind == TV_BOOLEAN && value.integer != 0;
}

/* SQL's CAST, which unlike `tv_value_convert` rounds, ignores spaces around a number or a date, and
 * drops a timestamp's time. `result` may borrow from `value` or from `arena`. */
bool tv_value_cast(const TvValue *value, TvType type, TvArena *arena, TvValue *result,
                   GError **error);
