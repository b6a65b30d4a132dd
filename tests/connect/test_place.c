#include "connect/place.h"

static void check(const char *written, const char *text, const char *shown, const char *for_file)
{
    g_autoptr(TvPlace) place = tv_place_new(written, "base", NULL);
    g_assert_cmpstr(place->text, ==, text != NULL ? text : written);
    g_assert_cmpstr(place->shown, ==, shown);
    g_autofree char *saved = tv_place_for_file(written, "PW");
    g_assert_cmpstr(saved, ==, for_file != NULL ? for_file : written);
}

static void test_logins(void)
{
    check("postgresql://app@h:5432/shop", NULL, "postgresql://app@h:5432/shop", NULL);
    check("postgresql:///shop?user=a@b", NULL, "postgresql:///shop?user=a@b", NULL);
    check("mysql://app:p%40x@h/shop", NULL, "mysql://app:***@h/shop", "mysql://app:${PW}@h/shop");
    check("MySQL://a@b:p@s/s?w#:%@h/shop?x=y@z",
          "mysql://a%40b:p%40s%2Fs%3Fw%23%3A%25@h/shop?x=y@z", "mysql://a%40b:***@h/shop?x=y@z",
          "MySQL://a@b:${PW}@h/shop?x=y@z");
    check("mysql://app:12/34@[::1]:3306/shop", "mysql://app:12%2F34@[::1]:3306/shop",
          "mysql://app:***@[::1]:3306/shop", "mysql://app:${PW}@[::1]:3306/shop");
    check("mongodb://u:pw@a:1,b:2/shop", NULL, "mongodb://u:***@a:1,b:2/shop",
          "mongodb://u:${PW}@a:1,b:2/shop");
}

static void test_options(void)
{
    check("postgresql://h/d?password=a&b&sslpassword=c&port=1", NULL,
          "postgresql://h/d?password=***&sslpassword=***&port=1",
          "postgresql://h/d?password=${PW}&sslpassword=${PW_2}&port=1");
    check("mongodb://h/d?tlsCertificateKeyFilePassword=k", NULL,
          "mongodb://h/d?tlsCertificateKeyFilePassword=***",
          "mongodb://h/d?tlsCertificateKeyFilePassword=${PW}");
    check("odbc:DSN=erp;pwd = {a;}};b};UID=me", NULL, "odbc:DSN=erp;pwd = ***;UID=me",
          "odbc:DSN=erp;pwd = ${PW};UID=me");
    check("odbc:Password=x y", NULL, "odbc:Password=***", "odbc:Password=${PW}");
}

static void test_variables(void)
{
    g_setenv("PW", "a@b/c?d=e;}", TRUE);
    check("mysql://u:${PW}@h/d", "mysql://u:a%40b%2Fc%3Fd%3De%3B%7D@h/d", "mysql://u:***@h/d",
          NULL);
    check("odbc:DSN=x;PWD=${PW}", "odbc:DSN=x;PWD={a@b/c?d=e;}}}", "odbc:DSN=x;PWD=***", NULL);
    g_setenv("NAME", "shop", TRUE);
    check("${NAME}.db", "base/shop.db", "base/shop.db", NULL);
    check("/data/${NAME}/$5", "/data/shop/$5", "/data/shop/$5", NULL);
}

static void test_scrubbing(void)
{
    tv_place_free(tv_place_new("mysql://u:open%20sesame@h/d?password=ab", NULL, NULL));
    g_autofree char *message = tv_scrub_passwords("table: open sesame, open%20sesame or ab");
    g_assert_cmpstr(message, ==, "table: ***, *** or ***");
}

static void test_short_names(void)
{
    const char *cases[][2] = {{"data/my shop.v2.sqlite", "my_shop"},
                              {"exports/", "exports"},
                              {"mysql://u:a/b@h/erp?x=1", "erp"},
                              {"postgresql://h", "source"},
                              {"odbc:UID=me;DSN=erp", "erp"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TvPlace) place = tv_place_new(cases[i][0], NULL, NULL);
        g_autofree char *name = tv_place_short_name(place);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/place/logins", test_logins);
    g_test_add_func("/place/options", test_options);
    g_test_add_func("/place/variables", test_variables);
    g_test_add_func("/place/scrubbing", test_scrubbing);
    g_test_add_func("/place/short-names", test_short_names);
    return g_test_run();
}
