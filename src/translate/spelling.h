/* SQLite compares dates as text, so how a column spells them decides answers. */
#pragma once

#include "model/source.h"

/* How SQLite holds a column's moments: "2024-01-31 13:05:00.000000", cut short. */
typedef struct {
    unsigned lengths[3]; /* at midnight, on a whole second, and otherwise; 0 if there is no rule */
    char separator;
    bool zulu;
} TvSpelling;

/* Any other source's are taken to be in full ISO 8601, with a space. */
bool tv_spelling_read(const TvTable *table, unsigned column, TvSpelling *spelling, GError **error);
