/* The small database that the tests of SQL share, as statements and as a catalog. */
#pragma once

#include "sql/plan.h"

#define SHOP_SQL                                                                                   \
    "create table t (id bigint, n bigint, price numeric, name text, day date, k bigint);"          \
    "create table \"user\" (id bigint, k bigint, \"Full Name\" text, \"end\" bigint);"             \
    "insert into t values (1, 5, 2.5, 'Ann', '2024-01-31', 1), (2, null, 10, 'bob', null, 1),"     \
    "(3, -7, null, null, '2023-12-01', 2), (4, 5, 0.25, 'a%b''c', '2024-02-29', null);"            \
    "insert into \"user\" values (1, 1, 'Ann Lee', 3), (2, 2, null, 0), (9, 7, 'Zed', null);"

/* Fails the test but lets it go on, so that one run shows every case that is wrong. */
#define SHOP_FAIL(...) (g_test_message(__VA_ARGS__), g_test_fail())

static inline TvTable *shop_table(const char *name, const char *columns)
{
    TvTable *table = tv_table_new(name);
    g_auto(GStrv) parts = g_strsplit_set(columns, ":,", 0);
    for (char **part = parts; *part != NULL; part += 2) {
        TvType type = {0};
        tv_type_parse(part[1], &type);
        tv_table_add_column(table, part[0], type);
    }
    return table;
}

static inline TvCatalog *shop_catalog(void)
{
    TvCatalog *catalog = tv_catalog_new();
    tv_catalog_add_dataset(
        catalog, shop_table("t", "id:bigint,n:bigint,price:numeric,name:text,day:date,k:bigint"));
    tv_catalog_add_dataset(catalog,
                           shop_table("user", "id:bigint,k:bigint,Full Name:text,end:bigint"));
    return catalog;
}

static inline TvPosition shop_start(void)
{
    return (TvPosition){"q.sql", 1, 1};
}
