#include "translate/assume.h"

#include <stdlib.h>

static const char *const sentences[] = {
    [TV_FACT_FITS] = "every value fits its column's type",
    [TV_FACT_PRESENT] = "no value is NULL",
    [TV_FACT_KEY] = "the key never repeats and is never NULL",
    [TV_FACT_PARENT] = "every row points to one that exists",
    [TV_FACT_SPELLING] = "dates are spelt as they are now",
    [TV_FACT_MILLISECONDS] = "no time is finer than a millisecond",
    [TV_FACT_SECONDS] = "no time has a fraction of a second",
    [TV_FACT_FRACTIONS] = "no value is whole, and so an integer to SQLite",
    [TV_FACT_LETTERS] = "no new letter past ASCII appears",
    [TV_FACT_CAPITALS] = "text has no small letter, last space or letter past ASCII",
    [TV_FACT_ORDER] = "text sorts under ICU as under the database's locale",
    [TV_FACT_YEARS] = "a parameter gives a year with all four digits",
};

static bool is_on_server(const TvTable *table)
{
    return table->source != NULL && !table->is_overlaid &&
           table->source->driver->abilities & TV_CAN_QUERY &&
           table->source->dialect != TV_DIALECT_SQLITE;
}

static bool is_in_sqlite(const TvTable *table)
{
    return table->sql_name != NULL && table->source->dialect == TV_DIALECT_SQLITE;
}

/* How many digits of a second the source lets a column hold. */
static long second_places(const TvTable *table, const TvColumn *column)
{
    if (column->type.kind != TV_TIMESTAMP && column->type.kind != TV_TIMESTAMPTZ)
        return 0;
    if (!is_on_server(table) || column->declared_type == NULL)
        return 6;
    const char *bracket = strchr(column->declared_type, '(');
    return bracket                                      ? strtol(bracket + 1, NULL, 10)
           : table->source->dialect == TV_DIALECT_MYSQL ? 0
                                                        : 6;
}

/* PostgreSQL has NaN and infinity; MySQL has zero dates, and a tinyint(1) of 2. */
static bool may_misfit(const TvTable *table, const TvColumn *column)
{
    TvKind kind = column->type.kind;
    if (!is_on_server(table) || column->is_declared)
        return !column->is_rowid && kind != TV_NULL && (kind != TV_TEXT || is_in_sqlite(table));
    if (table->source->dialect == TV_DIALECT_MYSQL)
        return tv_kind_is_moment(kind) || kind == TV_BOOLEAN ||
               column->type.precision > TV_DECIMAL128_DIGITS;
    return tv_kind_is_moment(kind) || kind == TV_FLOAT || kind == TV_DECIMAL;
}

/* Whether the fact holds of the column now, and the source would let that change. */
static bool is_open(TvTranslator *t, TvFact fact, const TvTable *table, unsigned position)
{
    const TvColumn *column = &table->columns[position];
    const TvColumnFacts *facts = tv_column_facts(t, table, position);
    TvKind kind = column->type.kind;
    switch (fact) {
    case TV_FACT_FITS:
        return may_misfit(table, column) && (facts->kinds & ~(1U << TV_NULL | 1U << kind)) == 0;
    case TV_FACT_PRESENT:
        return !(facts->kinds & 1U << TV_NULL) &&
               (column->not_null ? !tv_table_keeps_constraints(table)
                                 : tv_columns_contain(table->key, position));
    case TV_FACT_SPELLING:
        return t->sqlite && tv_kind_is_moment(kind) && is_in_sqlite(table) &&
               facts->spelling.lengths[0] > 0;
    case TV_FACT_MILLISECONDS:
        return second_places(table, column) > 3 && !facts->has_micros;
    case TV_FACT_SECONDS:
        return second_places(table, column) > 0 && !facts->has_millis;
    case TV_FACT_FRACTIONS:
        return t->sqlite && kind == TV_DECIMAL && !facts->has_whole;
    case TV_FACT_LETTERS:
        return kind == TV_TEXT;
    case TV_FACT_CAPITALS:
        return kind == TV_TEXT && !facts->has_unfolded;
    default:
        return true;
    }
}

static void add_column(TvTranslator *t, TvFact fact, const TvTable *table, unsigned column)
{
    if (tv_stopped(t) || !is_open(t, fact, table, column))
        return;
    const char *name = tv_format(t, "%s.%s", table->name, table->columns[column].name);
    if (!tv_list_has_text(t->assumed[fact], name))
        tv_list_add(t, &t->assumed[fact], name);
}

static void add_columns(TvTranslator *t, TvFact fact, bool *const *chosen)
{
    for (unsigned i = 0; i < t->plan->relations->len; i++) {
        const TvRelation *relation = t->plan->relations->pdata[i];
        for (unsigned j = 0; relation->table != NULL && j < relation->column_count; j++)
            if (chosen[i][j])
                add_column(t, fact, relation->table, j);
    }
}

void tv_assume(TvTranslator *t, TvFact fact, TvTerm term)
{
    if (term.table != NULL)
        add_column(t, fact, term.table, term.column);
    else if (term.constant == NULL)
        add_columns(t, fact, t->computed);
}

bool tv_assume_key(TvTranslator *t, const TvTable *table)
{
    if (!tv_table_facts(t, table)->key_holds)
        return false;
    for (unsigned i = 0; !table->key_enforced && i < table->key.count; i++)
        add_column(t, TV_FACT_KEY, table, table->key.at[i]);
    return true;
}

bool tv_assume_folded(TvTranslator *t, TvTerm left, TvTerm right)
{
    if (!left.folded || !right.folded)
        return false;
    tv_assume(t, TV_FACT_CAPITALS, left);
    tv_assume(t, TV_FACT_CAPITALS, right);
    return true;
}

bool tv_assume_seconds(TvTranslator *t, TvTerm moment)
{
    if (moment.whole_seconds)
        tv_assume(t, TV_FACT_SECONDS, moment);
    return moment.whole_seconds;
}

/* SQLite's 5 and 5.0 differ only when they are divided or become text. */
static bool find_integer_use(const TvExpr *expr, void *found)
{
    TvFunction function = expr->function;
    if ((function >= TV_FN_LIKE && function <= TV_FN_IREGEXP) || function == TV_FN_STRING_AGG ||
        (function >= TV_FN_CONCAT && function <= TV_FN_TYPEOF) || function == TV_FN_CAST ||
        function == TV_FN_DIVIDE)
        for (unsigned i = 0; i < expr->arg_count; i++)
            *(bool *)found |=
                expr->args[i]->type.kind == TV_DECIMAL ||
                (expr->args[i]->type.kind == TV_NULL && expr->args[i]->kind != TV_EXPR_PARAMETER);
    return true;
}

static bool find_year_parameter(const TvExpr *expr, void *t)
{
    bool has_parameter = false;
    for (unsigned i = 0; i < expr->arg_count; i++)
        has_parameter |= expr->args[i]->kind == TV_EXPR_PARAMETER;
    for (unsigned i = 0; has_parameter && expr->type.kind == TV_BOOLEAN && i < expr->arg_count; i++)
        if (tv_expr_is_year(expr->args[i])) {
            const TvExpr *year = tv_expr_base_column(expr->args[i]);
            add_column(t, TV_FACT_YEARS, year->relation->table, year->column);
        }
    return true;
}

static void search_years(const TvSelect *select, void *t)
{
    tv_select_walk_exprs(select, find_year_parameter, t);
}

static void search_select(const TvSelect *select, void *found)
{
    tv_select_walk_exprs(select, find_integer_use, found);
}

/* What any use of a column relies on. */
static void add_implied(TvTranslator *t)
{
    add_columns(t, TV_FACT_FITS, t->layout->misfits == TV_MISFITS_NULL ? t->used : t->computed);
    add_columns(t, TV_FACT_PRESENT, t->computed);
    add_columns(t, TV_FACT_SPELLING, t->computed);
    add_columns(t, TV_FACT_MILLISECONDS, t->used);
    if (t->mysql)
        tv_select_walk(t->plan->select, search_years, t);
    bool tells_integers = false;
    tv_select_walk(t->plan->select, search_select, &tells_integers);
    if (tells_integers)
        add_columns(t, TV_FACT_FRACTIONS, t->computed);
}

json_t *tv_describe_assumptions(TvTranslator *t, TvList links)
{
    add_implied(t);
    for (unsigned i = 0; i < links.count; i++) {
        const TvLink *link = links.at[i];
        for (unsigned j = 0; !is_on_server(link->table) && j < link->columns.count; j++)
            add_column(t, TV_FACT_PARENT, link->table, link->columns.at[j]);
    }
    g_autoptr(json_t) all = json_array();
    for (TvFact fact = 0; fact < TV_FACT_COUNT; fact++)
        if (t->assumed[fact].count > 0)
            json_array_append_new(all, tv_json_text(tv_format(t, "%s: %s", sentences[fact],
                                                              tv_list_join(t, t->assumed[fact]))));
    return json_array_size(all) > 0 ? g_steal_pointer(&all) : NULL;
}
