#include "model/packed_row.h"

/* A value is a byte of its kind and a byte count, then that many bytes of its number or its
 * length, then its bytes if it has any. */

void tv_row_pack(TvBuffer *out, const TvValue *values, size_t count)
{
    for (const TvValue *value = values; value < values + count; value++) {
        size_t length = tv_kind_has_bytes(value->kind) ? value->length : 0;
        uint64_t number = length;
        if (value->kind != TV_NULL && !tv_kind_has_bytes(value->kind))
            number = (uint64_t)value->integer << 1 ^ -((uint64_t)value->integer >> 63);
        unsigned size = number == 0 ? 0 : 8 - (unsigned)__builtin_clzll(number) / 8;
        char *at = tv_buffer_reserve(out, 9 + length);
        *at = (char)(size << 4 | value->kind);
        memcpy(at + 1, &number, sizeof number);
        if (length > 0)
            memcpy(at + 1 + size, value->bytes, length);
        out->length += 1 + size + length;
    }
}

const char *tv_row_unpack(const char *packed, TvValue *values, size_t count)
{
    for (TvValue *value = values; value < values + count; value++)
        packed = tv_value_unpack(packed, value);
    return packed;
}
