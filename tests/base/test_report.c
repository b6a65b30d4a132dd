#include "base/report.h"
#include "base/text.h"
#include "format/report_value.h"

static void test_exact_json(void)
{
    TvValue decimal = tv_bytes(TV_DECIMAL, "123456789012345678.123450", 25);
    TvValue text = tv_text("a\"\n");
    g_autoptr(json_t) json = json_pack("{s[oofoo]s{}}", "a", tv_value_to_json(&decimal),
                                       tv_json_count(UINT64_MAX), 0.7, tv_value_to_json(&text),
                                       tv_json_text("\xff"
                                                    "1"),
                                       "b");
    g_autofree char *dumped = tv_json_dump(json, false);
    g_assert_cmpstr(dumped, ==,
                    "{\"a\": [123456789012345678.123450, 18446744073709551615, 0.7, "
                    "\"a\\\"\\n\", \"\uFFFD1\"], \"b\": {}}");
}

static void test_blocks(void)
{
    g_autoptr(TvReport) report = tv_report_new();
    tv_report_heading(report, "Sizes");
    TvGrid *grid = tv_report_table(report, "name", ">rows", NULL);
    tv_grid_add(grid, "注文\t");
    tv_grid_add_count(grid, 1234567);
    TvBranch *root = tv_report_tree(report, "orders");
    tv_branch_add(tv_branch_add(root, "lines"), "product");
    tv_branch_add(root, "customer");
    g_autofree char *text = tv_report_render(report, false);
    g_assert_cmpstr(text, ==,
                    "Sizes\nname         rows\n注文\\t  1,234,567\n\n"
                    "orders\n├─ lines\n│  └─ product\n└─ customer\n");
}

static void test_sizes(void)
{
    uint64_t bytes = 0;
    g_assert_true(tv_text_read_size("256M", &bytes) && bytes == 256 << 20);
    g_assert_true(tv_text_read_size("1.5 gib", &bytes) && bytes == 3 << 29);
    g_assert_true(tv_text_read_size("100B", &bytes) && bytes == 100);
    g_assert_false(tv_text_read_size("-1M", &bytes) || tv_text_read_size("9999999999T", &bytes));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/report/exact-json", test_exact_json);
    g_test_add_func("/report/blocks", test_blocks);
    g_test_add_func("/report/sizes", test_sizes);
    return g_test_run();
}
