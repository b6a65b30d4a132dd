#include "curate/rules.h"

#include "sql/formula.h"

/* The condition may call the value by its column's name, or "value". */
static bool check_column(TvWord condition, const TvTable *table, int position, TvJournal *journal,
                         GError **error)
{
    const TvColumn *column = &table->columns[position];
    g_autoptr(TvTable) shape = tv_table_new(table->name);
    tv_table_add_column(shape, column->name, column->type);
    if (!tv_names_alike(column->name, "value"))
        tv_table_add_column(shape, "value", column->type);
    g_autoptr(TvFormula) formula = tv_formula_new(condition.text, condition.at, shape, error);
    if (formula == NULL || !tv_formula_check_condition(formula, error))
        return false;
    g_auto(TvArena) arena = {0};
    for (uint32_t i = 1; i < journal->operations->len; i++) {
        TvOperation *operation = tv_operation(journal, i);
        const TvLoggedColumn *target = tv_column_of_cell(journal, operation->target);
        if (target->position != position || tv_logged_table(journal, target->table)->table != table)
            continue;
        TvValue passes = tv_null();
        tv_arena_reset(&arena);
        operation->breaks_rules |=
            !tv_formula_test(formula, (TvValue[]){operation->value, operation->value}, &arena,
                             &passes, NULL) ||
            !tv_value_is_true(passes);
    }
    return true;
}

/* `owner` is a match, a table, or NULL for every table. */
static bool find_tables(const TvCurationSpec *spec, const GPtrArray *matches, const char *owner,
                        const TvCatalog *catalog, GPtrArray *tables, GError **error)
{
    for (unsigned i = 0; owner != NULL && i < matches->len; i++) {
        const GArray *sides = matches->pdata[i];
        if (tv_names_alike(g_array_index(spec->matches, TvMatchSpec, i).name.text, owner))
            for (unsigned side = 0; side < sides->len; side++)
                g_ptr_array_add(tables, g_array_index(sides, TvMatchSide, side).table);
    }
    if (owner == NULL)
        g_ptr_array_extend(tables, catalog->tables, NULL, NULL);
    else if (tables->len == 0)
        g_ptr_array_add(tables, tv_catalog_find_table(catalog, owner, error));
    return tables->len > 0 && tables->pdata[0] != NULL;
}

static bool check_rule(const TvCurationSpec *spec, const GPtrArray *matches, const TvPair *rule,
                       TvJournal *journal, GError **error)
{
    const char *path = rule->name.text;
    const char *dot = strrchr(path, '.');
    const char *name = dot != NULL ? dot + 1 : path;
    g_autofree char *owner = dot != NULL ? g_strndup(path, (size_t)(dot - path)) : NULL;
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    if (!find_tables(spec, matches, owner, journal->catalog, tables, error))
        return false;
    bool is_used = false;
    for (unsigned i = 0; i < tables->len; i++) {
        int position = tv_table_find_column(tables->pdata[i], name, NULL);
        if (position >= 0 && !check_column(rule->value, tables->pdata[i], position, journal, error))
            return false;
        is_used |= position >= 0;
    }
    return is_used || tv_table_find_column(tables->pdata[0], name, error) >= 0;
}

bool tv_rules_check(const TvCurationSpec *spec, const GPtrArray *matches, TvJournal *journal,
                    GError **error)
{
    for (unsigned i = 0; i < spec->rules->len; i++) {
        const TvPair *rule = &g_array_index(spec->rules, TvPair, i);
        if (!check_rule(spec, matches, rule, journal, error))
            return tv_error_locate(error, rule->name.at);
    }
    return true;
}
