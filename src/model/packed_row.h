/* Rows as compact bytes that give back exactly the same values, for spilling and sending. */
#pragma once

#include "model/value.h"

void tv_row_pack(TvBuffer *out, const TvValue *values, size_t count);
/* Returns the end of the row. The values borrow from `packed`, which must be followed by 8
 * readable bytes, as the contents of a buffer or an arena are. */
const char *tv_row_unpack(const char *packed, TvValue *values, size_t count);
