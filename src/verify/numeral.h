/* What a number's text means, whatever its spelling. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TV_DECIMAL128_DIGITS = 34, TV_DECIMAL128_BIAS = 6176, TV_DECIMAL128_MOST_EXPONENT = 6111 };

/* A short number has no more digits than this, counting the zeros that end a whole one. */
enum { TV_SHORT_DIGITS = 18 };
#define TV_MOST_SHORT INT64_C(999999999999999999)

/* The value is the significant digits times ten to the `exponent`; 1.50 is 15, -1 and one zero. */
typedef struct {
    uint64_t print; /* of the value, with its sign even if it is zero */
    int64_t digits; /* from the first to the last that is not 0 */
    int64_t zeros;  /* written after those */
    int64_t exponent;
} TvNumeral;

/* The end of the JSON number that starts at `at`, or NULL if none does. */
const char *tv_numeral_end(const char *at, const char *end);
/* `text` is a JSON number. */
TvNumeral tv_numeral_read(const char *text, size_t length);
/* The `print` of `tv_numeral_read`, found faster. A whole number's is that of its TV_ITEM_WHOLE. */
uint64_t tv_numeral_print(const char *text, size_t length);
bool tv_numeral_fits_decimal128(TvNumeral numeral);
