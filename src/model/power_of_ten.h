/* Powers of ten to 128 bits, which let floats be read and written with integer arithmetic. */
#pragma once

#include <stdint.h>

enum { TV_MOST_POWER_OF_TEN = 345 };

__extension__ typedef unsigned __int128 TvWide;

/* The top 128 bits of `factor` times ten to `power`, and the power of two that they are worth.
 * The result is at most 2 below the truth, and never above. */
TvWide tv_scale_by_ten(uint64_t factor, int power, int *binary_exponent);
