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

/* "0000" to "9999", filled before `main`. */
extern uint32_t tv_four_digits[10000] __attribute__((visibility("hidden")));

/* `number`, below 100,000,000, as eight characters. */
static inline uint64_t tv_digits_eight(uint32_t number)
{
    return tv_four_digits[number / 10000] | (uint64_t)tv_four_digits[number % 10000] << 32;
}

static inline char *tv_digits_short(char *out, uint32_t number)
{
    /* The count does not wait for the digits, so neither does whatever is written next. */
    unsigned at_least = (32 - (unsigned)__builtin_clz(number | 1)) * 1233 >> 12;
    unsigned count = at_least + ((number | 1) >= tv_powers_of_ten[at_least]);
    uint64_t digits = tv_digits_eight(number) >> (64 - 8 * count);
    memcpy(out, &digits, sizeof digits);
    return out + count;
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
