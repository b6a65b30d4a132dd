#include "sql/sum.h"

#include "model/digits.h"
#include "model/value_text.h"
#include "sql/step.h"

static __int128 units_of(const TvSum *sum)
{
    __int128 units = 0;
    memcpy(&units, sum->units, sizeof units);
    return units;
}

static bool add_units(TvSum *sum, __int128 units, unsigned scale)
{
    __int128 total = units_of(sum);
    if ((scale > sum->scale &&
         __builtin_mul_overflow(total, tv_powers_of_ten[scale - sum->scale], &total)) ||
        (scale < sum->scale &&
         __builtin_mul_overflow(units, tv_powers_of_ten[sum->scale - scale], &units)) ||
        __builtin_add_overflow(total, units, &total))
        return false;
    memcpy(sum->units, &total, sizeof total);
    sum->scale = MAX(sum->scale, scale);
    return true;
}

static void add_excess(TvSum *sum, TvValue number)
{
    g_auto(TvArena) arena = {0};
    const char *before = sum->excess ? sum->excess : "0";
    TvValue total = tv_decimal_add(tv_bytes(TV_DECIMAL, before, strlen(before)), number, &arena);
    g_free(sum->excess);
    sum->excess = g_strndup(total.bytes, total.length);
}

static TvValue exact_total(const TvSum *sum, TvArena *arena)
{
    TvValue total = tv_decimal_from_units(units_of(sum), sum->scale, arena);
    return sum->excess ? tv_decimal_add(
                             total, tv_bytes(TV_DECIMAL, sum->excess, strlen(sum->excess)), arena)
                       : total;
}

static void widen(TvSum *sum, TvKind kind)
{
    if (sum->kind != TV_FLOAT && (kind == TV_FLOAT || kind > sum->kind))
        sum->kind = kind;
}

bool tv_sum_add(TvSum *sum, const TvValue *value, GError **error)
{
    if (value->kind == TV_NULL)
        return true;
    if (G_UNLIKELY(!tv_kind_is_number(value->kind))) {
        g_auto(TvArena) arena = {0};
        TvValue number;
        return tv_value_cast(value, (TvType){value->kind == TV_BOOLEAN ? TV_INTEGER : TV_DECIMAL},
                             &arena, &number, error) &&
               tv_sum_add(sum, &number, error);
    }
    TvFixed fixed;
    sum->count++;
    widen(sum, value->kind);
    if (value->kind == TV_FLOAT)
        sum->real += value->real;
    else if (!tv_decimal_to_fixed(*value, &fixed) || !add_units(sum, fixed.units, fixed.scale))
        add_excess(sum, *value);
    return true;
}

TvValue tv_sum_total(const TvSum *sum, TvArena *arena)
{
    if (sum->count == 0)
        return tv_null();
    TvValue total = exact_total(sum, arena);
    if (sum->kind == TV_FLOAT)
        return tv_float(sum->real + tv_number_to_double(total));
    int64_t integer = 0;
    return sum->kind == TV_INTEGER && tv_read_integer(total.bytes, total.length, &integer)
               ? tv_integer(integer)
               : total;
}

TvValue tv_sum_average(const TvSum *sum, TvArena *arena)
{
    TvValue total = tv_sum_total(sum, arena);
    if (total.kind == TV_FLOAT)
        return tv_float(total.real / (double)sum->count);
    return total.kind == TV_NULL ? total
                                 : tv_decimal_divide(total, tv_integer((int64_t)sum->count), arena);
}

void tv_sum_clear(TvSum *sum)
{
    g_free(sum->excess);
    *sum = (TvSum){0};
}
