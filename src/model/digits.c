#include "model/digits.h"

uint32_t tv_four_digits[10000];

__attribute__((constructor)) static void fill_four_digits(void)
{
    for (uint32_t i = 0; i < G_N_ELEMENTS(tv_four_digits); i++)
        tv_four_digits[i] = (i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24) |
                            (uint32_t)TV_EIGHT_ZEROS;
}
