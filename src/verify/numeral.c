#include "verify/numeral.h"

#include "verify/item.h"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static const char *end_of_digits(const char *start, const char *end)
{
    const char *at = start;
    while (at < end && is_digit(*at))
        at++;
    return at > start ? at : NULL;
}

const char *tv_numeral_end(const char *at, const char *end)
{
    at += at < end && *at == '-';
    at = at < end && *at == '0' ? at + 1 : end_of_digits(at, end);
    if (at != NULL && at < end && *at == '.')
        at = end_of_digits(at + 1, end);
    if (at != NULL && at < end && (*at == 'e' || *at == 'E')) {
        at++;
        at = end_of_digits(at + (at < end && (*at == '+' || *at == '-')), end);
    }
    return at;
}

/* An exponent too long for any format to hold goes into the print instead. */
static int64_t read_exponent(const char *at, const char *end, uint64_t *print)
{
    bool negative = *at == '-';
    int64_t exponent = 0;
    for (at += !is_digit(*at); at < end; at++) {
        if (exponent < INT32_MAX)
            exponent = exponent * 10 + (*at - '0');
        else
            *print = tv_print_chain(*print, (uint64_t)*at);
    }
    return negative ? -exponent : exponent;
}

/* Chains all the digits but the last few, which it returns. */
static uint64_t take_digits(TvNumeral *numeral, const char *at, const char *end)
{
    uint64_t pending = 0;
    for (int room = TV_SHORT_DIGITS; at < end; at++) {
        if (*at == '.')
            continue;
        if (room-- == 0) {
            numeral->print = tv_print_chain(numeral->print, pending);
            pending = 0;
            room += TV_SHORT_DIGITS;
        }
        pending = pending * 10 + (uint64_t)(*at - '0');
        numeral->digits++;
    }
    return pending;
}

/* `places` of the digits follow the point, and the last of those is not 0. */
static inline uint64_t print_short(bool negative, uint64_t digits, uint64_t places)
{
    if (digits == 0)
        return tv_print_chain(TV_ITEM_WHOLE, negative ? (uint64_t)INT64_MIN : 0);
    return tv_print_chain(TV_ITEM_WHOLE + (places << 8), negative ? -digits : digits);
}

static uint64_t finish_print(TvNumeral numeral, bool negative, uint64_t pending)
{
    bool is_short = numeral.digits + MAX(numeral.exponent, 0) <= TV_SHORT_DIGITS &&
                    numeral.exponent > -INT32_MAX / 2;
    if (numeral.digits > 0 && !is_short) {
        int64_t size = numeral.exponent * 32 + numeral.digits % TV_SHORT_DIGITS;
        return tv_print_chain(tv_print_chain(numeral.print, pending), (uint64_t)size);
    }
    for (; pending > 0 && numeral.exponent > 0; numeral.exponent--)
        pending *= 10;
    return print_short(negative, pending, (uint64_t)-numeral.exponent);
}

TvNumeral tv_numeral_read(const char *text, size_t length)
{
    const char *end = text + length;
    const char *first = text + (*text == '-');
    const char *point = end_of_digits(first, end);
    const char *stop = point < end && *point == '.' ? end_of_digits(point + 1, end) : point;
    while (first < stop && *first <= '0')
        first++;
    TvNumeral numeral = {.print = *text == '-'};
    const char *last = stop;
    for (; last > first && last[-1] <= '0'; last--)
        numeral.zeros += last[-1] == '0';
    uint64_t pending = take_digits(&numeral, first, last);
    numeral.exponent = numeral.zeros - MAX(stop - point - 1, 0);
    if (stop < end)
        numeral.exponent += read_exponent(stop + 1, end, &numeral.print);
    numeral.print = finish_print(numeral, *text == '-', pending);
    return numeral;
}

uint64_t tv_numeral_print(const char *text, size_t length)
{
    const char *end = text + length;
    const char *at = text + (*text == '-');
    uint64_t digits = 0;
    uint64_t places = 0;
    for (; length <= TV_SHORT_DIGITS && at < end && *at <= '9'; at++) {
        if (*at == '.')
            places = (uint64_t)(end - at - 1);
        else
            digits = digits * 10 + (uint64_t)(*at - '0');
    }
    if (at < end)
        return tv_numeral_read(text, length).print;
    for (; places > 0 && digits % 10 == 0; places--)
        digits /= 10;
    return print_short(*text == '-', digits, places);
}

bool tv_numeral_fits_decimal128(TvNumeral numeral)
{
    int64_t room = TV_DECIMAL128_DIGITS - numeral.digits;
    return numeral.digits == 0 || (room >= 0 && numeral.exponent >= -TV_DECIMAL128_BIAS &&
                                   numeral.exponent - room <= TV_DECIMAL128_MOST_EXPONENT);
}
