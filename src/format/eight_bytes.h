/* Text eight bytes at a time, for the per-cell path. */
#pragma once

#include "model/digits.h"

#define TV_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

static inline uint64_t tv_eight_at(const char *bytes)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* From 1 to 8 bytes, each less '0', as the last digits of eight. All eight must be readable. */
static inline uint64_t tv_eight_digits(const char *bytes, size_t length)
{
    return (tv_eight_at(bytes) ^ TV_EIGHT_ZEROS) << (64 - 8 * length);
}

/* The high bit of each byte that is above 9. */
static inline uint64_t tv_eight_non_digits(uint64_t digits)
{
    return ((digits + TV_EACH_BYTE(0x76)) | digits) & TV_EACH_BYTE(0x80);
}

static inline uint64_t tv_eight_number(uint64_t digits)
{
    digits = (digits * (10 * 256 + 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits * (100 * 65536 + 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
    return digits * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* The high bit of the first byte that JSON must escape, and perhaps of later ones; or 0. */
static inline uint64_t tv_eight_json_specials(uint64_t word)
{
    uint64_t borrows = (word - TV_EACH_BYTE(' ')) | ((word ^ TV_EACH_BYTE('"')) - TV_EACH_BYTE(1)) |
                       ((word ^ TV_EACH_BYTE('\\')) - TV_EACH_BYTE(1));
    return borrows & ~word & TV_EACH_BYTE(0x80);
}
