#include "model/value_text.h"
#include "shop.h"
#include "sql/formula.h"
#include "sql/sum.h"

static TvCatalog *catalog;

static char *text_of(TvValue value)
{
    g_auto(TvBuffer) text = {0};
    tv_value_append_text(&text, &value);
    return g_strdup(value.kind == TV_NULL ? "~" : tv_buffer_text(&text));
}

/* The result's text, or "!" and the error. */
static char *evaluate(const char *sql)
{
    TvValue row[] = {tv_integer(1),
                     tv_integer(-7),
                     tv_bytes(TV_DECIMAL, "2.50", 4),
                     tv_text("émile ZOLA"),
                     tv_scalar(TV_DATE, 19753),
                     tv_null()};
    g_autoptr(GError) error = NULL;
    g_autoptr(TvFormula) formula =
        tv_formula_new(sql, shop_start(), catalog->tables->pdata[0], &error);
    g_auto(TvArena) arena = {0};
    TvValue result;
    if (formula == NULL || !tv_formula_eval(formula, row, &arena, &result, &error))
        return g_strconcat("!", error->message, NULL);
    TvKind promised = tv_formula_type(formula).kind;
    if (result.kind != TV_NULL && promised != TV_NULL && result.kind != promised)
        SHOP_FAIL("%s gave %s, not %s", sql, tv_kind_name(result.kind), tv_kind_name(promised));
    return text_of(result);
}

static const char *const cases[][2] = {
    {"0.1 + 0.2 = 0.3", "true"},
    {"n in (9, -7, 8, 1, 5, -70, 3, 4, 2)", "true"},
    {"n + 1 in (9, -7, 8, 1, 5, -70, 3, 4, 2)", "false"},
    {"n + 1 in (9, -7, 8, 1, 5, -70, 3, 4, null)", "~"},
    {"n * 1.0 in (9, -7, 8, 1, 5, -70, 3, 4, 2)", "true"},
    {"nullif(n, n) in (9, -7, 8, 1, 5, -70, 3, 4, 2)", "~"},
    {"chr(n + 240) in ('é', 'z', '', 'b', 'a', 'ée', 'E', 'e', 'ë')", "true"},
    {"cast(' 2024-1-5 10:00' as timestamp)", "2024-01-05T10:00:00"},
    {"to_date(x'ff', 'YYYY')", "!cannot be converted"},
    {"-9223372036854775808", "-9223372036854775808"},
    {"9223372036854775807 + id", "!too large for a 64-bit integer, where id = 1"},
    {"price / (id - 1)", "!division by zero"},
    {"case when id = 1 then 0 else 1 / 0 end", "0"},
    {"coalesce(id, price)", "1"},
    {"coalesce(k, 'none')", "none"},
    {"round(2.675::float, 2)", "2.68"},
    {"cast(' 12345678901 ' as integer)", "12345678901"},
    {"'1.5'::int", "!'1.5' cannot be converted"},
    {"123.456::numeric(4,2)", "!too large for decimal(4,2)"},
    {"initcap(name)", "Émile Zola"},
    {"upper(name) || ' ' || id", "ÉMILE ZOLA 1"},
    {"length(`name`)", "10"},
    {"unaccent(name)", "emile ZOLA"},
    {"name ilike 'É_ile%'", "true"},
    {"name ~ '^\\w+ [A-Z]+$'", "true"},
    {"regexp_replace(name, '(\\w+) (\\w+)', '\\2, \\1')", "ZOLA, émile"},
    {"regexp_replace('abc', 'x*', '-', 'g')", "-a-b-c-"},
    {"name ~ '('", "!is not valid"},
    {"substring_index('a.b.c', '.', -2)", "b.c"},
    {"day < '2024-01-31 00:00:01'", "true"},
    {"day > 2024-01-01", "!needs quotes"},
    {"day + interval '1 month'", "2024-02-29T00:00:00"},
    {"date_add(day, interval id + 1 day)", "2024-02-02"},
    {"make_date(2023, 2, 29)", "!there is no date"},
    {"year(day) * 100 + month(day)", "202401"},
    {"date(day, '+1 month')", "2024-03-02"},
    {"date_format(day, '%e %M %y')", "31 January 24"},
    {"strftime('%Y-%m', day)", "2024-01"},
    {"to_date('5/3/2021', 'DD/MM/YYYY')", "2021-03-05"},
    {"to_date('31/02/2021', 'DD/MM/YYYY')", "!is not a date"},
    {"age(day, '2000-03-15')", "P23Y10M16D"},
    {"timestampdiff(month, '2023-11-30', day)", "2"},
    {"nullif(n, '')", "-7"},
    {"uper(name)", "!did you mean \"upper\""},
    {"sum(n)", "!many rows"},
    {"id, n", "!one expression"},
    {"name = \"Ann\"", "!single quotes"},
    {"(select 1)", "!subquery"},
    {"left(name)", "!takes 2 arguments"},
    {"repeat(name, 2000000000)", "!longer than"},
};

static void test_cases(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = evaluate(cases[i][0]);
        const char *expected = cases[i][1];
        if (*expected == '!' ? *result != '!' || !strstr(result, expected + 1)
                             : strcmp(result, expected) != 0)
            SHOP_FAIL("%s gave %s, not %s", cases[i][0], result, expected);
    }
}

/* The right values are MariaDB's. */
static void test_mysql_computes_with_hidden_places(void)
{
    static const char *const quotients[][2] = {
        {"1.10 / 7 * 7", "1.100000"},
        {"id / 3 * 100", "33.3333"},
        {"1.10 / 7 / 3", "0.0523809523"},
        {"-abs(id / 3) * 100", "-33.3333"},
        {"ifnull(id / 3, 0) * 100", "33.3333"},
        {"concat(id / 3)", "0.3333"},
        {"cast(cast(id / 3 as char) as decimal(9, 4)) * 100", "33.3300"},
        {"truncate(2 * id / 3, 4)", "0.6666"},
        {"cast(id / 3 as decimal(9, 6))", "0.333333"},
        {"id / 3 * 1e0", "0.333333333"},
        {"1 / (id / 100000)", "100000.0000"},
        {"id / 3 = 0.3333", "true"},
        {"2 / 3 between 0.6667 and 1", "false"},
        {"2 / 3 in (0.6667, 5)", "false"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(quotients); i++) {
        g_autofree char *sql = g_strdup_printf("select %s from t", quotients[i][0]);
        g_autoptr(TvPlan) plan = tv_plan_new(sql, shop_start(), TV_DIALECT_MYSQL, catalog, NULL);
        const TvOutput *output = plan->select->outputs->pdata[0];
        g_autoptr(TvFormula) formula = tv_formula_compile(output->expr, NULL, NULL, NULL);
        g_auto(TvArena) arena = {0};
        TvValue value;
        g_assert_true(tv_formula_eval(formula, (TvValue[]){tv_integer(1)}, &arena, &value, NULL));
        g_autofree char *result = text_of(value);
        if (strcmp(result, quotients[i][1]) != 0)
            SHOP_FAIL("%s gave %s, not %s", sql, result, quotients[i][1]);
    }
}

static void test_what_it_uses(void)
{
    g_autoptr(TvFormula) formula = tv_formula_new("length(name) in (10, 13) and n < id + n",
                                                  shop_start(), catalog->tables->pdata[0], NULL);
    g_autofree char *names =
        tv_table_column_names(catalog->tables->pdata[0], tv_formula_slots(formula));
    g_assert_cmpstr(names, ==, "name, n, id");
}

static void test_sums_are_exact(void)
{
    g_auto(TvArena) arena = {0};
    g_auto(TvSum) sum = {0};
    for (int i = 0; i < 400; i++)
        g_assert_true(tv_sum_add(&sum, (TvValue[]){tv_integer(INT64_MAX)}, NULL));
    g_autofree char *average = text_of(tv_sum_average(&sum, &arena));
    g_assert_true(tv_sum_add(&sum, (TvValue[]){tv_text("0.00000000000000001")}, NULL));
    g_assert_false(tv_sum_add(&sum, (TvValue[]){tv_text("n/a")}, NULL));
    g_autofree char *total = text_of(tv_sum_total(&sum, &arena));
    g_assert_cmpstr(average, ==, "9223372036854775807");
    g_assert_cmpstr(total, ==, "3689348814741910322800.00000000000000001");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    catalog = shop_catalog();
    g_test_add_func("/formula/cases", test_cases);
    g_test_add_func("/formula/mysql", test_mysql_computes_with_hidden_places);
    g_test_add_func("/formula/uses", test_what_it_uses);
    g_test_add_func("/formula/sums", test_sums_are_exact);
    int status = g_test_run();
    tv_catalog_free(catalog);
    return status;
}
