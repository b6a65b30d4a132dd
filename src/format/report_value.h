/* Values in reports. */
#pragma once

#include "base/report.h"
#include "model/value.h"

/* As plain JSON writes it, with every digit of a decimal. */
json_t *tv_value_to_json(const TvValue *value);
/* Fills the next cell with the value's text, or "NULL". */
void tv_grid_add_value(TvGrid *grid, const TvValue *value);
