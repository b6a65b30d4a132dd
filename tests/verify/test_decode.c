#include "verify/decode.h"
#include "verify/numeral.h"

static bool decode(TvTape *tape, const char *text)
{
    tv_tape_reset(tape);
    return tv_decode_json(tape, tv_arena_copy(&tape->arena, text, strlen(text)), strlen(text));
}

/* In an array, where a short integer takes the decoder's fast path. */
static uint64_t print_of(const char *json)
{
    g_auto(TvTape) tape = {0};
    g_autofree char *array = g_strdup_printf("[%s]", json);
    g_assert_true(decode(&tape, array));
    return tv_item_print(tv_tape_item(&tape, 1));
}

static void only_the_meaning_counts(void)
{
    static const char *const classes[][4] = {
        {"0", "0.000", "0e9", "0E-3"},
        {"-0", "-0.0", "-0e1", "-0.00000000000000000000"},
        {"100", "1e2", "100.00", "0.1E+3"},
        {"12345678", "12345678.0", "1.2345678e7", "12345678 "},
        {"123456789", "123456789.0", "1.23456789e8", "123456789 "},
        {"-100", "-1e2", "-100.0", "-1000e-1"},
        {"1.5", "1.50", "15e-1", "1.500000000000000000000000"},
        {"0.15", "1.5e-1", "0.150", "150E-3"},
        {"999999999999999999", "999999999999999999.0", "9.99999999999999999e17",
         "9999999999999999990e-1"},
        {"1000000000000000000", "1e18", "10e17", "1000000000000000000.0"},
        {"\"é/😀\"", "\"\\u00e9\\/\\ud83d\\ude00\"", "\"\\u00E9/😀\"", " \"é/😀\"\t"},
        {"{\"a\":[1],\"b\":2}", "{ \"a\" : [ 1 ] , \"b\" : 2 }", "{\"\\u0061\":[1.0],\"b\":2}",
         "{\"a\": [1],\r\"b\": 2}"},
        {"[[],1]", "[[ ],1]", "[[],1e0]", "[ [],1 ]"},
        {"[[1]]", "[[1] ]", "[[1.0]]", "[ [1]]"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(classes); j++)
            for (size_t spelling = 0; spelling < 4; spelling++)
                g_assert_cmpint(print_of(classes[i][0]) == print_of(classes[j][spelling]), ==,
                                i == j);
}

static void every_digit_counts(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        char text[64] = "1";
        int length = g_rand_int_range(random, 3, 60);
        for (int i = 1; i < length; i++)
            text[i] = (char)('0' + g_rand_boolean(random) * g_rand_int_range(random, 0, 10));
        if (g_rand_boolean(random))
            text[g_rand_int_range(random, 1, length - 1)] = '.';
        uint64_t print = print_of(text);
        g_assert_cmpuint(print, ==, tv_numeral_read(text, (size_t)length).print);
        char *digit = &text[g_rand_int_range(random, 1, length)];
        *digit = (char)(*digit == '7' ? '0' : '7');
        g_assert_cmpuint(print, !=, print_of(text));
    }
}

static void malformed_json_is_refused(void)
{
    static const char *const texts[] = {
        "",          "{",     "[1,]",       "{\"a\":1,}", "{\"a\"}", "{\"a\":}", "{a:1}",
        "[01]",      "[1.]",  "[.5]",       "[+1]",       "[1e]",    "[-]",      "[1}",
        "{\"a\":1]", "[1 2]", "{}{}",       "[tru]",      "[NaN]",   "\"\t\"",   "\"\\x\"",
        "\"\\u12\"", "\"a",   "{\"\t\":1}", "1]",
    };
    g_auto(TvTape) tape = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (decode(&tape, texts[i]))
            g_error("accepted %s", texts[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/only-the-meaning-counts", only_the_meaning_counts);
    g_test_add_func("/every-digit-counts", every_digit_counts);
    g_test_add_func("/malformed-json-is-refused", malformed_json_is_refused);
    return g_test_run();
}
