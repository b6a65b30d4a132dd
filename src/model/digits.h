/* Digits, eight at a time, inline for the per-cell path. Each writer returns the end, and may
 * overwrite 8 bytes past it. */
#pragma once

#include "model/calendar.h"

#include <glib.h>
#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define TV_EIGHT_ZEROS UINT64_C(0x3030303030303030)

static const uint64_t tv_powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

/* `number`, below 100,000,000, as eight characters: halved three times, all lanes at once. */
static inline uint64_t tv_digits_eight(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = (fours - hundreds * 100) << 16 | hundreds;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return ((twos - tens * 10) << 8 | tens) | TV_EIGHT_ZEROS;
}

static inline char *tv_digits_short(char *out, uint32_t number)
{
    uint64_t digits = tv_digits_eight(number);
    unsigned zero_bits = (unsigned)__builtin_ctzll((digits ^ TV_EIGHT_ZEROS) | 1ULL << 56) & ~7U;
    digits >>= zero_bits;
    memcpy(out, &digits, sizeof digits);
    return out + 8 - zero_bits / 8;
}

static inline char *tv_digits_padded(char *out, uint32_t number)
{
    uint64_t digits = tv_digits_eight(number);
    memcpy(out, &digits, sizeof digits);
    return out + 8;
}

static inline char *tv_digits_unsigned(char *out, uint64_t number)
{
    const uint64_t eight = tv_powers_of_ten[8];
    if (G_LIKELY(number < eight))
        return tv_digits_short(out, (uint32_t)number);
    uint64_t high = number / eight;
    if (high < eight)
        out = tv_digits_short(out, (uint32_t)high);
    else
        out = tv_digits_padded(tv_digits_short(out, (uint32_t)(high / eight)),
                               (uint32_t)(high % eight));
    return tv_digits_padded(out, (uint32_t)(number % eight));
}

static inline char *tv_digits_signed(char *out, int64_t number)
{
    *out = '-';
    return tv_digits_unsigned(out + (number < 0),
                              number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static inline char *tv_digits_date(char *out, int64_t days)
{
    TvCivilDate date = tv_civil_from_days(days);
    uint64_t digits = tv_digits_eight((uint32_t)(date.year * 10000 + date.month * 100 + date.day));
    uint64_t head = (digits & 0xffffffff) | (digits >> 32 & 0xffff) << 40 | 0x2d00002dULL << 32;
    uint16_t day = (uint16_t)(digits >> 48);
    memcpy(out, &head, sizeof head);
    memcpy(out + 8, &day, sizeof day);
    return out + 10;
}

static inline char *tv_digits_hex(char *out, uint8_t byte)
{
    out[0] = "0123456789abcdef"[byte >> 4];
    out[1] = "0123456789abcdef"[byte & 15];
    return out + 2;
}
