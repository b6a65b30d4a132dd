/* Two answers to one query, compared as far as SQL defines them. Private to this folder. */
#pragma once

#include "translate/translate.h"

typedef struct {
    GArray *values; /* TvValue, row after row */
    unsigned width;
} TvRows;

static inline size_t tv_rows_count(TvRows rows)
{
    return rows.values->len / rows.width;
}

/* Gives both the same spelling of each value. `source` may have sort keys after the outputs, and
 * `fields` then describes those too. */
void tv_rows_normalize(TvRows source, TvRows target, GArray *fields, TvArena *arena);
/* Whether row i of one is row i of the other, for every i. */
bool tv_rows_are_in_step(TvRows source, TvRows target, const GArray *fields);
/* Whether the target's rows are the source's from `offset` on, allowing any choice and order among
 * rows whose sort keys tie. Returns NULL, or a difference, which the caller frees. */
char *tv_rows_find_difference(TvRows source, TvRows target, const GArray *fields, size_t offset);
