#include "shop.h"
#include "sql/print.h"
#include "sql/script.h"
#include "sql/walk.h"

#include <sqlite3.h>

#define PG TV_DIALECT_POSTGRESQL
#define MY TV_DIALECT_MYSQL
#define LITE TV_DIALECT_SQLITE

static TvCatalog *catalog;
static sqlite3 *database;

static TvPlan *plan_of(const char *sql, TvDialect dialect)
{
    g_autoptr(GError) error = NULL;
    TvPlan *plan = tv_plan_new(sql, shop_start(), dialect, catalog, &error);
    if (plan == NULL)
        SHOP_FAIL("%s: %s", sql, error->message);
    return plan;
}

static char *rows_of(const char *sql, bool with_names)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        return g_strdup_printf("%s in %s", sqlite3_errmsg(database), sql);
    GString *rows = g_string_new(NULL);
    int width = sqlite3_column_count(statement);
    for (int i = 0; with_names && i < width; i++)
        g_string_append_printf(rows, "%s|", sqlite3_column_name(statement, i));
    while (sqlite3_step(statement) == SQLITE_ROW)
        for (int i = 0; i < width; i++) {
            const char *text = (const char *)sqlite3_column_text(statement, i);
            g_string_append_printf(rows, "%s%c", text ? text : "~", i + 1 < width ? ',' : ';');
        }
    sqlite3_finalize(statement);
    return g_string_free(rows, FALSE);
}

static void check_rows(const char *sql, TvDialect dialect, const char *expected)
{
    g_autoptr(TvPlan) plan = plan_of(sql, dialect);
    g_autoptr(GString) printed = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    if (plan == NULL)
        return;
    tv_print_select(printed, plan->select, &(TvPrinter){LITE}, &error);
    g_autofree char *rows =
        error ? g_strdup(error->message) : rows_of(printed->str, dialect == LITE);
    if (strcmp(rows, expected) != 0)
        SHOP_FAIL("%s\n%s\ngave %s\nnot %s", sql, printed->str, rows, expected);
}

static void test_sqlite_round_trips(void)
{
    static const char *const queries[] = {
        "select * from user",
        "select name || 'x' from t where id not null order by 1 collate nocase",
        "select [Full Name], `end`, end, u.ID from user u order by 1 desc nulls first",
        "select 2 * 3 || 4, n  +  1, -n, 1 - -1, x'41', 0x10, 1e2 from t where name <> \"bob\"",
        "select id from t where n is 5 or k is not 1 and name == 'bob' order by id limit 1, 2",
        "select * from t natural left join user order by 1",
        "select * from t join user using (k) order by t.id",
        "select k from t full join user using (k) order by 1",
        "select t.id from t, user u join user v on v.id = t.id order by 1",
        "select count(*) from t join user cross join user v where t.id < 3",
        "select k, name, max(n) m, count(distinct n) filter (where id > 1) from t group by 1 "
        "having m > -9 order by m, k",
        "select n * 2 as twice from t where twice > 0 group by twice",
        "select id from t where k in (select k from user) and not exists (select 1 from user u "
        "where u.end = t.id) order by 1",
        "select (select max(id) from user where user.k = t.k) from t where id not in (2, 9) order "
        "by id",
        "select * from (select id, n from t where n notnull) order by id",
        "with a(x) as (select id from t), b as (select x + 1 y from a) select * from a, b where x "
        "= y order by x",
        "with c(i) as (values (1) union all select i + 1 from c where i < 4) select sum(i) from c",
        "select id from t union select id from user intersect select 9 order by id",
        "select id from t except select id from user union all select 7 order by 1 limit 5 offset "
        "1",
        "values (1, 'a'), (2, 'b'), (3, null)",
        "select id, sum(n) over w, rank() over (w), lag(n, 1, 0) over (partition by k order by "
        "id), avg(id) over (order by id rows between 1 preceding and unbounded following) from t "
        "window w as (order by n) order by id",
        "select case k when 1 then 'one' else name end, iif(n > 0, 1, 2), max(id, n), cast(price "
        "as integer) from t order by id",
        "select name from t where name like 'a!%%' escape '!' or name glob 'A*' or name not like "
        "'_o_' order by name collate nocase",
        "select strftime('%Y', day), date(day, '+1 day'), substr(name, -2), round(price), "
        "printf('%d', id) from t order by id",
        "select group_concat(distinct n), group_concat(id, '-'), total(n) from t",
        "select id from t where (k, n) in (select k, 5 from user) or (id, k) = (3, 2) order by 1",
        "select distinct n 'the n', 5 from t where n not between 0 and 2 group by 1, 2 order by 2, "
        "1;",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) {
        g_autofree char *expected = rows_of(queries[i], true);
        check_rows(queries[i], LITE, expected);
    }
}

static void test_other_dialects(void)
{
    check_rows("select \"a\\tb\", 'it\\'s', 7 div 2, 7 mod 4, 7 / 2, !0, 1--1 # no", MY,
               "a\tb,it's,3,3,3.5,1,2;");
    check_rows("select id from t where n <=> null || id = 1 && k = 1 order by id", MY, "1;2;");
    check_rows("select group_concat(id separator '+'), if(max(n) > 1, 'y', 'n') from t", MY,
               "1+2+3+4,y;");
    check_rows("select year(day), concat(name, id), locate('n', name) from t limit 1", MY,
               "2024,Ann1,2;");
    check_rows("select sql_no_cache t.id from t use index (a, b) straight_join user u on u.id = "
               "t.id where day = '2024-1-31' lock in share mode",
               MY, "1;");
    check_rows("select (1 > 0) is not unknown from dual", MY, "1;");
    check_rows("select id * 2 as n from t having n > 6", MY, "8;");
    check_rows("select n from t order by n fetch first 3 rows only", PG, "-7;5;5;");
    check_rows("select n from public.t order by n desc offset 0 limit 1", PG, "~;");
    check_rows("select id from t where name like 'a%' and day > '2024-01-01'", PG, "4;");
    check_rows("select id from t where id > all (select id from user where id < 9) order by 1", PG,
               "3;4;");
    check_rows("select id from t where id = any (array[1, 9]) and n is distinct from 4", PG, "1;");
    check_rows(
        "select extract(month from day), day + 1, price / 2, $$a'b$$, E'\\u00e9' from t limit 1",
        PG, "1,2024-02-01,1.25,a'b,é;");
    check_rows("select substring(name from 2 for 1), position('n' in name), trim(leading 'A' from "
               "name), id::text from t limit 1",
               PG, "n,2,nn,1;");
}

static void test_errors_name_the_place(void)
{
    static const char *const cases[][2] = {
        {"select\n  nmae from t",
         "no column \"nmae\"\n  --> q.sql:2:3\nhint: did you mean \"name\"?"},
        {"select 'é', id from t, user", "ambiguous\n  --> q.sql:1:13"},
        {"select (1 +) from t", "at \")\"\n  --> q.sql:1:12"},
        {"select 'open", "never closed"},
        {"select 1 +", "ends too soon"},
        {"select 1; select 2", "only one statement"},
        {"drop table t", "starts with \"drop\""},
        {"select id from t where sum(n) > 1", "cannot stand in WHERE"},
        {"select sum(max(n)) from t", "another aggregate"},
        {"select 1 union select 1, 2", "has 2 columns"},
        {"select 1 from t where day > 'soon'", "'soon'"},
        {"select * from generate_series(1, 2)", "a function in FROM"},
        {"with recursive c as (select * from c union select 1) select 1", "right of its UNION"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(TvPlan) plan = tv_plan_new(cases[i][0], shop_start(), PG, catalog, &error);
        if (plan != NULL || strstr(error->message, cases[i][1]) == NULL)
            SHOP_FAIL("%s: %s", cases[i][0], error ? error->message : "accepted");
    }
}

static void test_depth_is_limited(void)
{
    static const char *const pieces[] = {"(",  "1 + ",       "not ",
                                         "- ", "case when ", "1 union select "};
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autoptr(GString) sql = g_string_new("select ");
        for (int j = 0; j < 2 * TV_SQL_MOST_DEPTH; j++)
            g_string_append(sql, pieces[i]);
        g_autoptr(GError) error = NULL;
        g_assert_null(tv_plan_new(sql->str, shop_start(), PG, catalog, &error));
        g_assert_nonnull(strstr(error->message, "levels deep"));
    }
}

static void test_names_types_and_joins(void)
{
    g_autoptr(TvPlan) plan =
        plan_of("select t.ID, n as Total, avg(n), day + interval '1 day' from t left join user u "
                "on u.k = t.k where t.id = u.id and n > :low group by 1",
                PG);
    g_autoptr(GString) shape = g_string_new(NULL);
    for (unsigned i = 0; i < plan->select->outputs->len; i++) {
        const TvOutput *output = plan->select->outputs->pdata[i];
        g_string_append_printf(shape, "%s %s,", output->name, tv_kind_name(output->type.kind));
    }
    g_assert_cmpstr(shape->str, ==, "id integer,Total integer,avg decimal,?column? timestamp,");
    g_autoptr(GPtrArray) conjuncts = tv_select_conjuncts(plan->select);
    g_assert_cmpuint(conjuncts->len, ==, 3);
    g_assert_true(tv_expr_is_equijoin(conjuncts->pdata[1]));
    g_assert_true(plan->select->from->right->nullable);
    g_assert_cmpuint(plan->select->bare_columns->len, ==, 2);
    g_assert_true(tv_plan_set_parameters(plan, (TvValue[]){tv_text("4")}, 1, NULL));
    g_assert_cmpint(((TvExpr *)conjuncts->pdata[2])->args[1]->value.integer, ==, 4);
}

static void test_writes(void)
{
    g_autoptr(TvPlan) insert =
        plan_of("insert into t (name, id) values (?, ?) on duplicate key update n = 1", MY);
    g_assert_true(insert->kind == TV_PLAN_INSERT && insert->upserts && insert->columns.at[0] == 3);
    g_autoptr(TvPlan) update = plan_of("update t set n = n + $2 where id = $1 returning *", PG);
    g_assert_true(update->columns.at[0] == 1 && update->parameters->len == 2);
    g_autoptr(TvPlan) removal = plan_of("delete from user where k = @k or id = @k", LITE);
    g_assert_cmpuint(removal->parameters->len, ==, 1);
}

static void test_scripts(void)
{
    g_autoptr(GArray) statements =
        tv_script_split("\xef\xbb\xbf-- name: first\r\nselect ';';;\r\n/* dialect: mysql */\r\n  "
                        "select 'a\\';'\r\n",
                        "q.sql", PG);
    const TvScriptStatement *both = &g_array_index(statements, TvScriptStatement, 0);
    g_assert_cmpuint(statements->len, ==, 2);
    g_assert_cmpstr(tv_script_setting(&both[0], "name"), ==, "first");
    g_assert_cmpstr(both[1].text, ==, "select 'a\\';'");
    g_assert_true(both[1].at.line == 4 && both[1].at.column == 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    catalog = shop_catalog();
    sqlite3_open(":memory:", &database);
    g_assert_cmpint(sqlite3_exec(database, SHOP_SQL, NULL, NULL, NULL), ==, SQLITE_OK);
    g_test_add_func("/plan/sqlite-round-trips", test_sqlite_round_trips);
    g_test_add_func("/plan/other-dialects", test_other_dialects);
    g_test_add_func("/plan/errors", test_errors_name_the_place);
    g_test_add_func("/plan/depth", test_depth_is_limited);
    g_test_add_func("/plan/scripts", test_scripts);
    g_test_add_func("/plan/shape", test_names_types_and_joins);
    g_test_add_func("/plan/writes", test_writes);
    int status = g_test_run();
    sqlite3_close(database);
    tv_catalog_free(catalog);
    return status;
}
