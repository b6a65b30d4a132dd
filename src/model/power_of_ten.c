#include "model/power_of_ten.h"

#include <glib.h>
#include <gmp.h>

enum { SPARE_BITS = 1400 }; /* more than 128 beyond those of the greatest power */

typedef struct {
    uint64_t halves[2]; /* rounded down; the highest bit is set */
    int binary_exponent;
} Power;

static Power powers[2 * TV_MOST_POWER_OF_TEN + 1];

static Power leading_bits(const mpz_t scaled)
{
    int dropped = (int)mpz_sizeinbase(scaled, 2) - 128;
    Power power = {.binary_exponent = dropped - SPARE_BITS};
    mpz_t leading;
    mpz_init(leading);
    mpz_fdiv_q_2exp(leading, scaled, (mp_bitcnt_t)dropped);
    mpz_export(power.halves, NULL, -1, sizeof *power.halves, 0, 0, leading);
    mpz_clear(leading);
    return power;
}

static void fill_powers(void)
{
    mpz_t rising;
    mpz_t falling;
    mpz_inits(rising, falling, NULL);
    mpz_setbit(rising, SPARE_BITS);
    mpz_setbit(falling, SPARE_BITS);
    for (int i = 0; i <= TV_MOST_POWER_OF_TEN; i++) {
        powers[TV_MOST_POWER_OF_TEN + i] = leading_bits(rising);
        powers[TV_MOST_POWER_OF_TEN - i] = leading_bits(falling);
        mpz_mul_ui(rising, rising, 10);
        mpz_fdiv_q_ui(falling, falling, 10);
    }
    mpz_clears(rising, falling, NULL);
}

TvWide tv_scale_by_ten(uint64_t factor, int power, int *binary_exponent)
{
    static gsize filled;
    if (g_once_init_enter(&filled)) {
        fill_powers();
        g_once_init_leave(&filled, 1);
    }
    const Power *ten = &powers[TV_MOST_POWER_OF_TEN + power];
    *binary_exponent = ten->binary_exponent + 64;
    return (TvWide)factor * ten->halves[1] + ((TvWide)factor * ten->halves[0] >> 64);
}
