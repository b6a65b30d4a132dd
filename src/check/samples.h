/* Values worth trying in a column: fresh ones, and those that expressions hint at. */
#pragma once

#include "sql/plan.h"

/* A literal that a column is compared or combined with. */
typedef struct {
    enum {
        TV_HINT_VALUE,
        TV_HINT_LENGTH,
        TV_HINT_PIECE, /* text that may stand inside the value */
        TV_HINT_LIKE,
        TV_HINT_REGEXP,
        TV_HINT_EXACT,    /* a value without its neighbours */
        TV_HINT_BOUND,    /* text that the value is ordered against */
        TV_HINT_SPELLING, /* no literal: the value's case or spaces matter */
    } use;
    TvValue literal;
} TvHint;

typedef void (*TvHintVisitor)(const TvExpr *column, TvHint hint, void *data);

/* Pairs each table's column in `expr` with each literal of the same comparison, and with the values
 * that its functions treat specially. It follows what subqueries and derived tables show. */
void tv_expr_hints(const TvExpr *expr, TvHintVisitor visit, void *data);
/* Where `expr` scales or shifts its columns: values that take it past `bound`, on either side. */
void tv_expr_hints_to_pass(const TvExpr *expr, TvValue bound, TvHintVisitor visit, void *data);

/* Distinct values of one kind, with their bytes in `arena`. */
typedef struct {
    TvKind kind; /* TV_NULL takes any */
    GArray *values;
    TvArena *arena;
} TvSamples;

/* Adds the value unless it is there already or cannot be converted. Returns its position, or -1. */
int tv_samples_add(TvSamples *samples, TvValue value);
/* `count` values that no expression names. */
void tv_samples_add_fresh(TvSamples *samples, unsigned count);
/* As many numbers and dates, for text that may be read as those. */
void tv_samples_add_spelled(TvSamples *samples, unsigned count);
/* The literals with their neighbours, and `count` texts of each length and pattern. */
void tv_samples_add_hinted(TvSamples *samples, const GArray *hints, unsigned count);
/* Other spellings of a text: its case, spaces around it, and the hints' pieces within it. */
void tv_samples_add_variants(TvSamples *samples, TvValue text, const GArray *hints);

/* When a load takes place. Load 0 brings what a history takes as given. */
static inline int64_t tv_load_time(int load)
{
    enum { NEW_YEAR_2024 = 19723 };
    return (NEW_YEAR_2024 + load) * TV_MICROS_A_DAY;
}
