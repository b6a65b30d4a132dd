/* Any text, as a statement in each dialect and as an expression that is then evaluated. */
#include "../sql/shop.h"
#include "sql/formula.h"
#include "sql/print.h"
#include "sql/script.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_statements(const char *text, TvDialect dialect, const TvCatalog *catalog)
{
    g_array_unref(tv_script_split(text, "q.sql", dialect));
    g_autoptr(TvPlan) plan = tv_plan_new(text, shop_start(), dialect, catalog, NULL);
    for (TvDialect to = 0; plan != NULL && plan->select != NULL && to <= TV_DIALECT_SQLITE; to++) {
        g_autoptr(GString) printed = g_string_new(NULL);
        tv_print_select(printed, plan->select, &(TvPrinter){to}, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(TvCatalog) catalog = shop_catalog();
    g_autofree char *text = g_strndup((const char *)data, size);
    for (TvDialect dialect = 0; dialect <= TV_DIALECT_SQLITE; dialect++)
        read_statements(text, dialect, catalog);
    TvValue row[] = {
        tv_integer(1),      tv_integer(INT64_MIN),     tv_bytes(TV_DECIMAL, "-2.50", 5),
        tv_text("Émile z"), tv_scalar(TV_DATE, 19782), tv_null()};
    g_autoptr(TvFormula) formula =
        tv_formula_new(text, shop_start(), catalog->tables->pdata[0], NULL);
    g_auto(TvArena) arena = {0};
    if (formula != NULL)
        tv_formula_eval(formula, row, &arena, &(TvValue){0}, NULL);
    return 0;
}
