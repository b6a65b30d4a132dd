/* The vector and portable paths against a byte-by-byte reader, and against GLib. */
#include "format/csv_convert.h"
#include "format/utf8.h"
#include "model/stream.h"
#include "model/value_text.h"

enum { LONGEST = 400 };

static size_t random_text(GRand *random, const char *const *pieces, int count, char *text)
{
    size_t wanted = (size_t)g_rand_int_range(random, 1, LONGEST);
    int rarity = g_rand_int_range(random, 1, 40);
    char *end = text;
    while (end < text + wanted)
        end = stpcpy(end, g_rand_int_range(random, 0, rarity) == 0
                              ? pieces[g_rand_int_range(random, 0, count)]
                              : "a");
    return (size_t)(end - text);
}

static void add(TvBuffer *buffer, size_t position)
{
    tv_buffer_append(buffer, &(uint32_t){(uint32_t)position}, sizeof(uint32_t));
}

static void split_slowly(TvCsvSplit *split, const char *text, size_t length, bool padded)
{
    for (size_t i = 0; i < length; i++) {
        if (padded && text[i] == ' ' && split->state == TV_CSV_AT_FIELD)
            continue;
        if (split->state == TV_CSV_IN_QUOTES) {
            split->state = text[i] == '"' ? TV_CSV_AFTER_QUOTES : TV_CSV_IN_QUOTES;
        } else if (strchr(",\r\n", text[i]) != NULL) {
            if (text[i] != ',')
                add(&split->rows, split->ends.length / sizeof(uint32_t));
            add(&split->ends, i);
            split->state = TV_CSV_AT_FIELD;
        } else if (text[i] == '"' && split->state != TV_CSV_IN_BARE) {
            split->state = TV_CSV_IN_QUOTES;
        } else {
            if (split->state == TV_CSV_AFTER_QUOTES)
                add(&split->misquotes, i);
            split->state = TV_CSV_IN_BARE;
        }
    }
}

static void assert_same(const TvBuffer *found, const TvBuffer *expected)
{
    g_assert_cmpmem(found->data, found->length, expected->data, expected->length);
}

static void test_split(void)
{
    static const char *const pieces[] = {",",   "\n",  "\r\n",     "\"", "\"\"",
                                         ",\"", "\",", "\xac\xa2", " ",  ",  "};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_auto(TvCsvSplit) found = {0};
    g_auto(TvCsvSplit) expected = {0};
    char text[LONGEST + 2 * TV_BUFFER_SLACK] = {0};
    for (int round = 0; round < 20000; round++) {
        size_t length = random_text(random, pieces, G_N_ELEMENTS(pieces), text);
        size_t pause = (size_t)g_rand_int_range(random, 0, (int)length);
        TvCsvState state = (TvCsvState)g_rand_int_range(random, 0, 4);
        TvCsvSyntax syntax = {',', '"', .padded = round % 4 > 1, .portable = round % 2 == 1};
        tv_csv_split_reset(&expected, state);
        split_slowly(&expected, text, length, syntax.padded);
        tv_csv_split_reset(&found, state);
        tv_csv_split(&found, syntax, text, 0, pause);
        tv_csv_split(&found, syntax, text, pause, length);
        assert_same(&found.ends, &expected.ends);
        assert_same(&found.rows, &expected.rows);
        assert_same(&found.misquotes, &expected.misquotes);
        g_assert_cmpint(found.state, ==, expected.state);
        g_assert_cmpint(tv_csv_skip(state, syntax, text, length), ==, expected.state);
    }
}

static void check_utf8(const char *text, size_t length)
{
    const char *end = NULL;
    g_assert_cmpint(g_utf8_validate_len(text, length, &end), ==, tv_is_utf8(text, length));
    g_assert_cmpuint(tv_utf8_valid_length(text, length), ==, (size_t)(end - text));
}

/* Every pair of high bytes, with each number of continuations, across a vector's edges. */
static void test_utf8(void)
{
    char text[200];
    for (unsigned pair = 0; pair < 0x81 * 0x81; pair++)
        for (size_t tail = 0; tail < 4; tail++) {
            size_t at = 109 + pair % 23;
            memset(text, 'a', sizeof text);
            text[at] = (char)(0x7f + pair / 0x81);
            text[at + 1] = (char)(0x7f + pair % 0x81);
            memset(text + at + 2, 0x80, tail);
            check_utf8(text, sizeof text);
            check_utf8(text, at + 2 + tail);
        }
    g_assert_cmpuint(tv_utf8_valid_length("a\0b\xff", 4), ==, 3);
}

/* Sound values with a byte or two changed. A start after row 0 takes the portable path. */
static void check_conversion(GRand *random, TvKind kind)
{
    g_auto(TvBuffer) text = {0};
    for (size_t row = 0; row < TV_BATCH_ROWS; row++) {
        char cell[TV_SCALAR_TEXT_SIZE];
        char *end = kind == TV_DATE
                        ? tv_write_date(cell, g_rand_int_range(random, -719528, 2932897))
                        : tv_write_integer(cell, g_rand_int(random) >> row % 32);
        for (int i = g_rand_int_range(random, -2, 3); i > 0; i--)
            cell[g_rand_int_range(random, 0, (int)(end - cell))] =
                "0012339-/:x\xb0"[g_rand_int_range(random, 0, 12)];
        *end++ = '\n';
        tv_buffer_append(&text, cell, (size_t)(end - cell));
    }
    TvCsvDialect dialect = {.options = {',', '"'}, .width = 1};
    g_auto(TvCsvSplit) split = {0};
    g_auto(TvArena) arena = {0};
    tv_csv_split_reset(&split, TV_CSV_AT_FIELD);
    tv_csv_split(&split, tv_csv_syntax(&dialect.options), text.data, 0, text.length);
    for (size_t row = 1; row + 4 < TV_BATCH_ROWS; row++) {
        TvCsvBatch batch = {&dialect, text.data, tv_csv_positions(&split.ends),
                            tv_csv_positions(&split.rows) + row, 4};
        TvCsvReading reading = {.type = {kind}};
        TvValue vector[4];
        TvValue portable[5];
        size_t end = tv_csv_convert(&batch, 0, 0, &reading, &arena, vector, 1);
        batch.rows--;
        batch.count++;
        g_assert_cmpuint(tv_csv_convert(&batch, 0, 1, &reading, &arena, portable, 1), ==, end + 1);
        for (size_t i = 0; i < end; i++) {
            g_assert_cmpint(vector[i].kind, ==, kind);
            g_assert_cmpint(vector[i].integer, ==, portable[i + 1].integer);
        }
    }
}

static void test_convert(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++)
        check_conversion(random, round % 2 == 0 ? TV_INTEGER : TV_DATE);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/csv/split", test_split);
    g_test_add_func("/csv/convert", test_convert);
    g_test_add_func("/csv/utf8", test_utf8);
    return g_test_run();
}
