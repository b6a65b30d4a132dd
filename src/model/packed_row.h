/* Rows as compact bytes that give back exactly the same values, for spilling and sending. */
#pragma once

#include "model/value.h"

void tv_row_pack(TvBuffer *out, const TvValue *values, size_t count);
/* Returns the end of the row. The values borrow from `packed`, which must be followed by 8
 * readable bytes, as the contents of a buffer or an arena are. */
const char *tv_row_unpack(const char *packed, TvValue *values, size_t count);

/* The same for one value. */
static inline const char *tv_value_unpack(const char *packed, TvValue *value)
{
    TvKind kind = (TvKind)(*packed & 15);
    unsigned size = (uint8_t)*packed >> 4;
    uint64_t number = 0;
    memcpy(&number, packed + 1, sizeof number);
    number &= size == 8 ? UINT64_MAX : (UINT64_C(1) << 8 * size) - 1;
    packed += 1 + size;
    if (tv_kind_has_bytes(kind)) {
        *value = tv_bytes(kind, packed, number);
        return packed + number;
    }
    *value = tv_scalar(kind, (int64_t)(number >> 1 ^ -(number & 1)));
    return packed;
}
