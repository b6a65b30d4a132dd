#include "model/calendar.h"
#include "model/key.h"
#include "model/packed_row.h"
#include "model/value_text.h"

#include <math.h>

static void assert_text(TvValue value, const char *expected)
{
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, &value);
    g_assert_cmpstr(tv_buffer_text(&text), ==, expected);
}

static uint64_t random_bits(GRand *random)
{
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
}

static void integers_match_printf(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 20000; i++) {
        int64_t integer = i == 0 ? INT64_MIN : (int64_t)random_bits(random) >> (i % 64);
        g_autofree char *expected = g_strdup_printf("%" G_GINT64_FORMAT, integer);
        assert_text(tv_integer(integer), expected);
        int64_t back = 0;
        g_assert_true(tv_read_integer(expected, strlen(expected), &back));
        g_assert_cmpint(back, ==, integer);
    }
    g_assert_false(tv_read_integer("9223372036854775808", 19, &(int64_t){0}));
}

static int significant_digits(const char *text)
{
    int count = 0;
    int zeros = 0;
    for (; *text != '\0' && *text != 'e'; text++) {
        if (*text >= '1' && *text <= '9') {
            count += zeros + 1;
            zeros = 0;
        }
        zeros += *text == '0' && count > 0;
    }
    return count;
}

static void floats_are_shortest(void)
{
    assert_text(tv_float(0.1), "0.1");
    assert_text(tv_float(2), "2.0");
    assert_text(tv_float(-0.0), "-0.0");
    assert_text(tv_float(1e21), "1e+21");
    assert_text(tv_float(1e23), "1e+23");
    assert_text(tv_float(5e-324), "5e-324");
    assert_text(tv_float(0.1 + 0.2), "0.30000000000000004");
    assert_text(tv_float(tv_float_widen(0.1F)), "0.1");
    assert_text(tv_float(tv_float_widen(3.4028235e38F)), "3.4028235e+38");
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 100000; i++) {
        double real = i % 2 ? ldexp((double)(random_bits(random) >> 11), i % 2070 - 1100)
                            : g_rand_int(random) / pow(10, i % 13);
        char text[TV_SCALAR_TEXT_SIZE];
        *tv_write_float(text, real) = '\0';
        double back = 0;
        g_assert_true(tv_read_float(text, strlen(text), &back));
        g_assert_cmpfloat(back, ==, real);
        g_assert_cmpfloat(g_ascii_strtod(text, NULL), ==, real);
        g_autofree char *shorter = g_strdup_printf("%.*e", significant_digits(text) - 2, real);
        g_assert_true(significant_digits(text) < 2 || g_ascii_strtod(shorter, NULL) != real);
    }
}

static void floats_read_as_strtod_does(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 100000; i++) {
        /* Every other one is an integer near 2^54, where many fall half way between floats. */
        g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT "e%d",
                                                random_bits(random) >> (i % 2 ? 10 : i % 64),
                                                i % 2 ? 0 : g_rand_int_range(random, -340, 288));
        double real = 0;
        g_assert_true(tv_read_float(text, strlen(text), &real));
        g_assert_cmpfloat(real, ==, g_ascii_strtod(text, NULL));
    }
}

static void dates_match_glib(void)
{
    for (int64_t day = TV_FIRST_DAY + 366; day <= TV_LAST_DAY; day += 97) {
        g_autoptr(GDateTime) moment = g_date_time_new_from_unix_utc(day * 86400 + 45296);
        g_autofree char *expected = g_date_time_format(moment, "%0Y-%m-%dT%H:%M:%S");
        g_autofree char *padded = g_strconcat(&"000"[strlen(expected) - 16], expected, NULL);
        int64_t micros = g_date_time_to_unix(moment) * G_USEC_PER_SEC;
        assert_text(tv_scalar(TV_TIMESTAMP, micros), padded);
        int64_t back = 0;
        g_assert_true(tv_read_timestamp(padded, strlen(padded), &back, &(bool){false}));
        g_assert_cmpint(back, ==, micros);
    }
    assert_text(tv_scalar(TV_DATE, TV_FIRST_DAY), "0000-01-01");
    assert_text(tv_scalar(TV_TIMESTAMPTZ, -1), "1969-12-31T23:59:59.999999Z");
}

static void conversions_lose_nothing(void)
{
    static const struct {
        const char *from;
        TvKind kind;
        const char *to;
    } cases[] = {
        {"2.0", TV_INTEGER, "2"},
        {"2.5", TV_INTEGER, NULL},
        {"+007.50", TV_DECIMAL, "7.50"},
        {"-1.5e-3", TV_DECIMAL, "-0.0015"},
        {"12e2", TV_DECIMAL, "1200"},
        {".", TV_DECIMAL, NULL},
        {"2023-02-29", TV_DATE, NULL},
        {"2024-01-01 10:00", TV_DATE, NULL},
        {"2024-01-01 10:00:00.5+02", TV_TIMESTAMPTZ, "2024-01-01T08:00:00.500Z"},
        {"2024-01-01 10:00:00.1234567", TV_TIMESTAMP, NULL},
        {"00FF0000-0000-4000-8000-00000000000A", TV_UUID, "00ff0000-0000-4000-8000-00000000000a"},
        {"not base64!", TV_BINARY, NULL},
    };
    g_auto(TvArena) arena = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        TvValue value = tv_text(cases[i].from);
        g_assert_cmpint(tv_value_convert(&value, cases[i].kind, &arena, &value), ==, !!cases[i].to);
        assert_text(value, cases[i].to ? cases[i].to : cases[i].from);
    }
    TvValue odd = tv_integer((INT64_C(1) << 53) + 1);
    g_assert_false(tv_value_convert(&odd, TV_FLOAT, &arena, &odd));
}

#define DECIMAL(text) tv_bytes(TV_DECIMAL, text, strlen(text))

static void keys_sort_and_rows_unpack(void)
{
    const TvValue rising[] = {
        tv_null(),
        tv_float(-INFINITY),
        DECIMAL("-100000000000000000000000"),
        tv_integer(INT64_MIN),
        DECIMAL("-1.55"),
        tv_float(-1.5),
        tv_integer(-1),
        DECIMAL("-0.00"),
        DECIMAL("0.05"),
        tv_float(0.5),
        tv_integer(255),
        tv_integer(256),
        DECIMAL("18446744073709551615"),
        tv_float(1e300),
        tv_float(NAN),
        tv_scalar(TV_DATE, -1),
        tv_scalar(TV_TIMESTAMP, -1),
        tv_text(""),
        tv_text("a"),
        tv_bytes(TV_TEXT, "a\0", 2),
        tv_text("ab"),
        tv_bytes(TV_BINARY, "", 0),
    };
    enum { COUNT = G_N_ELEMENTS(rising) };
    g_auto(TvBuffer) packed = {0};
    TvValue unpacked[COUNT];
    tv_row_pack(&packed, rising, COUNT);
    g_assert_true(tv_row_unpack(packed.data, unpacked, COUNT) == packed.data + packed.length);
    for (int i = 0; i < COUNT; i++) {
        g_assert_cmpint(unpacked[i].kind, ==, rising[i].kind);
        for (int j = 0; j < COUNT; j++) {
            int order = tv_value_compare(&rising[i], &unpacked[j]);
            g_assert_cmpint((order > 0) - (order < 0), ==, (i > j) - (i < j));
        }
    }
    const TvValue ones[] = {tv_integer(1), DECIMAL("1.00"), tv_float(1), tv_boolean(true)};
    for (size_t i = 1; i < G_N_ELEMENTS(ones); i++)
        g_assert_cmpint(tv_value_compare(&ones[0], &ones[i]), ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/integers-match-printf", integers_match_printf);
    g_test_add_func("/floats-are-shortest", floats_are_shortest);
    g_test_add_func("/floats-read-as-strtod-does", floats_read_as_strtod_does);
    g_test_add_func("/dates-match-glib", dates_match_glib);
    g_test_add_func("/conversions-lose-nothing", conversions_lose_nothing);
    g_test_add_func("/keys-sort-and-rows-unpack", keys_sort_and_rows_unpack);
    return g_test_run();
}
