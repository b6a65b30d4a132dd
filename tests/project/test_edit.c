#include "format/schema_text.h"
#include "format/yaml_write.h"
#include "project/edit.h"
#include "project/project.h"

#include <glib/gstdio.h>

static void check(const char *before, const char *const *keys, const char *json, const char *after)
{
    g_autoptr(json_t) value = json_loads(json, JSON_DECODE_ANY, NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *edited = tv_project_edit_text(before, "p.yaml", keys, value, &error);
    g_assert_no_error(error);
    g_assert_cmpstr(edited, ==, after);
}

static void test_blocks(void)
{
    const char *trees = "[{\"table\": \"t\", \"embed\": [{\"table\": \"u\"}]}]";
    check("# é\na: 1 # one", TV_KEYS("s", "x"), trees,
          "# é\na: 1 # one\ns:\n  x:\n    - table: t\n      embed:\n        - {table: u}");
    check("s:\n    x:\n    - é\n    - b\n\n    # why\n    y: c\n", TV_KEYS("s", "x"), "[\"d\"]",
          "s:\n    x: [d]\n\n    # why\n    y: c\n");
    check("\xef\xbb\xbfs:\r\n   x: |\r\n     é\r\n\r\nt: 2\r\n", TV_KEYS("s", "z"), "3",
          "\xef\xbb\xbfs:\r\n   x: |\r\n     é\r\n   z: 3\r\n\r\nt: 2\r\n");
    check("s:\nt: old # kept\n", TV_KEYS("s", "x"), "\"no\"", "s: {x: \"no\"}\nt: old # kept\n");
    check("s:\nt: old # kept\n", TV_KEYS("t"), "\"new\"", "s:\nt: new # kept\n");
}

static void test_brackets(void)
{
    check("s: {a: 1} # c\n", TV_KEYS("s", "b"), "[\"x\"]", "s: {a: 1, \"b\": [\"x\"]} # c\n");
    check("{\"s\": {}}", TV_KEYS("s", "b"), "2", "{\"s\": {\"b\": 2}}");
    check("{\"s\": [1], \"t\": 2}", TV_KEYS("s"), "\"x\"", "{\"s\": \"x\", \"t\": 2}");
}

static void test_any_text_survives(void)
{
    const char *pieces[] = {"a",      " ",      ":", "#",    "-", "'", "\"",   "\\",
                            "\n",     "\t",     ",", "{",    "]", "é", "\x7f", "\xc2\x85",
                            "\u2028", "\uFEFF", "😀", "null", "*", "?", "1",    "|"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 500; round++) {
        g_autoptr(GString) text = g_string_new(round % 2 ? "a" : "");
        for (int left = g_rand_int_range(random, 0, 4); left > 0; left--)
            g_string_append(text, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        const char *word = text->str;
        g_autoptr(json_t) trees =
            json_pack("[{ss s[s] s{ss} s[[s]{s[s]sb}] s[{ssss}]}]", "table", word, "via", word,
                      "fields", word, word, "indexes", word, "columns", word, "unique", 1, "embed",
                      "table", word, "as", word);
        g_autoptr(TvSchema) schema = tv_schema_from_json("s", trees, NULL, NULL);
        g_autofree char *yaml = tv_schema_to_yaml(schema, 2);
        g_autoptr(GError) error = NULL;
        g_autoptr(TvYaml) nodes = tv_yaml_parse(yaml, strlen(yaml), "p.yaml", &error);
        g_assert_no_error(error);
        g_autoptr(TvSchema) again = tv_schema_from_yaml("s", nodes, NULL);
        g_autoptr(json_t) result = tv_schema_to_json(again);
        g_assert_true(json_equal(result, trees));
    }
}

static void test_saving(void)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(tv_project_save(path, "version: 1\nsources: {a: a.db}\n", NULL));
    g_autoptr(json_t) value = json_string("null");
    g_assert_true(tv_project_edit(path, TV_KEYS("migrate", "misfits"), value, NULL));
    g_assert_false(tv_project_edit(path, TV_KEYS("migrate", "rest"), value, NULL));
    g_autoptr(TvProject) project = tv_project_read(path, NULL);
    g_assert_cmpint(project->migrate.misfits, ==, TV_MISFITS_NULL);
    GStatBuf status;
    g_assert_cmpint(g_stat(path, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0600);
    g_unlink(path);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/edit/blocks", test_blocks);
    g_test_add_func("/edit/brackets", test_brackets);
    g_test_add_func("/edit/any-text-survives", test_any_text_survives);
    g_test_add_func("/edit/saving", test_saving);
    return g_test_run();
}
