/* MySQL's quotients and averages, which are computed with more places than they show. What sees
 * those places differs between MariaDB, MySQL 8 and MySQL 9, so the server is asked. They
 * are followed through the operations that are modelled. Any other loses them, and the value can
 * then be shown, but whatever could see those places is refused. */
#include "translate/flow.h"

#include "sql/decimal.h"
#include "sql/walk.h"

#include <math.h>

enum { USUAL_EXTRA_PLACES = 4, WORD_PLACES = 9 };

static const char two_thirds[] = "(SELECT 1 AS a UNION ALL SELECT 1 UNION ALL SELECT 0) AS t";

int64_t tv_ask_mysql(TvTranslator *t, const char *sql, int64_t otherwise)
{
    if (!t->mysql || t->source == NULL || t->source->dialect != TV_DIALECT_MYSQL ||
        !(t->source->driver->abilities & TV_CAN_QUERY))
        return otherwise;
    unsigned count = 0;
    const TvValue *answer = tv_ask(t, sql, &count);
    return count > 0 ? answer->integer : otherwise;
}

/* Whether `condition` holds of a column `a` whose average is 2/3. It does in MariaDB. */
static bool holds(TvTranslator *t, const char *condition)
{
    return tv_ask_mysql(t, tv_format(t, "SELECT %s FROM %s", condition, two_thirds), true);
}

static int extra_places(TvTranslator *t)
{
    return (int)tv_ask_mysql(t, "SELECT CAST(@@div_precision_increment AS SIGNED)",
                             USUAL_EXTRA_PLACES);
}

static TvTerm refuse_places(TvTranslator *t, TvTerm term)
{
    return tv_term_refuse(t,
                          "MySQL may use more places of this quotient or average than it shows; "
                          "put it in ROUND() with %d places where it is computed",
                          term.scale);
}

TvTerm tv_unrounded(TvTranslator *t, TvTerm term)
{
    if (term.places_lost)
        return refuse_places(t, term);
    const char *unrounded = g_steal_pointer(&term.unrounded);
    return unrounded ? tv_term_as(term, unrounded) : term;
}

TvTerm tv_as_stored(TvTerm term)
{
    term.unrounded = NULL;
    term.places_lost = false;
    return term;
}

TvTerm tv_unrounded_at(TvTranslator *t, TvTerm term, const char *path)
{
    if (term.unrounded == NULL || term.places_lost)
        return tv_term_at(t, term, path);
    return tv_show_places(t, tv_term_at(t, tv_unrounded(t, term), path), term.scale);
}

TvTerm tv_widen_places(TvTranslator *t, TvTerm term, int scale)
{
    if (!tv_hides_places(term) || term.scale == scale)
        return term;
    return tv_show_places(t, tv_unrounded(t, term), scale);
}

TvTerm tv_show_places(TvTranslator *t, TvTerm decimal, int scale)
{
    if (scale < 0 || scale > TV_MOST_PLACES) {
        decimal.inexact = true;
        return decimal;
    }
    TvTerm shown = tv_round(t, decimal, scale);
    shown.unrounded = decimal.mql;
    return shown;
}

static int whole_words(int places)
{
    return (places + WORD_PLACES - 1) / WORD_PLACES * WORD_PLACES;
}

/* MySQL computes whole words of nine places. */
static TvTerm show_quotient(TvTranslator *t, TvTerm quotient, TvTerm left, TvTerm right)
{
    if (left.scale < 0 || right.scale < 0)
        return tv_show_places(t, quotient, -1);
    int places = MAX(whole_words(left.scale) + whole_words(right.scale),
                     whole_words(left.scale + right.scale + extra_places(t)));
    if (places < TV_MOST_PLACES && !left.unrounded && !right.unrounded)
        quotient = tv_apply(t, TV_FORM_DECIMAL, "{$trunc: [%1, %2]}",
                            TV_TERMS(quotient, tv_term_constant(t, tv_integer(places))));
    return tv_show_places(t, quotient, left.scale + extra_places(t));
}

static bool divides_evenly(TvTranslator *t, TvTerm divisor)
{
    const TvValue *value = divisor.constant ? tv_to_real(t, divisor).constant : NULL;
    return value != NULL && value->real >= 1 && value->real == trunc(value->real) &&
           fmod(pow(10, extra_places(t)), value->real) == 0;
}

TvTerm tv_as_function_gives(TvTranslator *t, TvTerm term)
{
    if (term.unrounded && !holds(t, "sum(a) / 3 * 1000000000 <>"
                                    " round(sum(a) / 3, @@div_precision_increment) * 1000000000"))
        term.unrounded = NULL;
    return term;
}

TvTerm tv_mysql_quotient(TvTranslator *t, TvTerm quotient, TvTerm left, TvTerm right)
{
    TvTerm shown = show_quotient(t, quotient, left, right);
    if (!left.unrounded && divides_evenly(t, right))
        shown.unrounded = NULL;
    return shown;
}

TvTerm tv_mysql_average(TvTranslator *t, TvTerm mean, TvTerm value)
{
    return show_quotient(t, mean, value, tv_term_constant(t, tv_integer(1)));
}

static bool compares_as_shown(TvTranslator *t)
{
    return holds(t, "avg(a) = round(avg(a), @@div_precision_increment)");
}

TvTerm tv_as_compared(TvTranslator *t, TvTerm term)
{
    return tv_hides_places(term) && !compares_as_shown(t) ? tv_unrounded(t, term) : term;
}

const char *tv_listed_test(TvTranslator *t, TvTerm left, TvTerm right)
{
    return tv_comparison_test(
        t, tv_comparison(t, TV_FN_EQUAL, tv_unrounded(t, left), tv_unrounded(t, right)), true);
}

void tv_check_compared(TvTranslator *t, TvTerm term)
{
    if (tv_hides_places(term) && !compares_as_shown(t))
        refuse_places(t, term);
}

int64_t tv_places_to_round(TvTranslator *t, TvTerm number, int64_t places)
{
    return tv_hides_places(number) && places > number.scale &&
                   !holds(t, "round(avg(a), 30) <> round(avg(a), @@div_precision_increment)")
               ? number.scale
               : places;
}

TvTerm tv_as_window_gives(TvTranslator *t, TvTerm term)
{
    term.places_lost = false;
    if (term.unrounded &&
        !holds(t, "avg(a) OVER () * 1000000000 <>"
                  " round(avg(a) OVER (), @@div_precision_increment) * 1000000000"))
        term.unrounded = NULL;
    return term;
}

static bool sorts_groups_again(const TvSelect *select)
{
    for (unsigned i = 0; i < select->order_by->len && i < select->group_by->len; i++)
        if (!tv_expr_equal(((const TvSortKey *)select->order_by->pdata[i])->expr,
                           select->group_by->pdata[i]))
            return true;
    return select->distinct ||
           (select->set_count > 0 ? select->order_by->len > 0
                                  : select->order_by->len > select->group_by->len);
}

void tv_store_aggregates(TvFlow *flow, const TvSelect *select)
{
    for (unsigned i = 0; i < select->aggregates->len; i++) {
        const TvTerm *total = tv_flow_recall(flow, select->aggregates->pdata[i]);
        if (total == NULL || total->unrounded == NULL)
            continue;
        /* MariaDB, which compares as shown, computes the outputs before it sorts them. */
        TvTerm unsure = *total;
        unsure.places_lost =
            select->windows->len > 0 || (select->group_by->len > 0 && sorts_groups_again(select) &&
                                         !compares_as_shown(flow->t));
        tv_flow_learn(flow, select->aggregates->pdata[i], unsure);
    }
}

const char *tv_either_way(TvTranslator *t, const char *one, const char *other)
{
    return tv_mql(t, "{$cond: [{$eq: [%1, %2]}, %1, %3]}", one, other,
                  tv_mql_trap(t, "MySQL's plan decides the last places of this average; put it in "
                                 "ROUND() with all the places that it shows"));
}

static bool has_at_most(const TvExpr *expr, int places)
{
    return expr->kind == TV_EXPR_LITERAL &&
           (expr->value.kind == TV_INTEGER ||
            (expr->value.kind == TV_DECIMAL && (int)tv_decimal_scale(expr->value) <= places));
}

/* Whether a condition that holds of a bare column as it is shown also holds with more places. */
static bool survives_places(TvTranslator *t, const TvExpr *condition, int scale)
{
    const TvExpr *call = tv_expr_is_call(condition, TV_FN_NOT) ? condition->args[0] : condition;
    if (call->kind != TV_EXPR_CALL || call->function < TV_FN_EQUAL ||
        call->function > TV_FN_IS_NULL)
        return false;
    bool is_strict =
        call == condition && (call->function == TV_FN_LESS || call->function == TV_FN_GREATER ||
                              call->function == TV_FN_NOT_EQUAL);
    for (unsigned i = 0; i < call->arg_count; i++) {
        const TvExpr *arg = call->args[i];
        if (arg->kind != TV_EXPR_COLUMN && arg->kind != TV_EXPR_PARAMETER &&
            (arg->kind != TV_EXPR_LITERAL || arg->value.kind == TV_FLOAT ||
             arg->value.kind == TV_TEXT))
            return false;
        if (is_strict && has_at_most(arg, scale))
            return true;
    }
    return call->function == TV_FN_IS_NULL || compares_as_shown(t);
}

/* Clears the column that it is given, once that is found. */
static bool find_column(const TvExpr *expr, void *sought)
{
    const TvExpr **column = sought;
    if (tv_expr_equal(expr, *column))
        *column = NULL;
    return true;
}

/* The server may also test a condition inside the derived table, where it sees every place. */
static void check_filters(TvTranslator *t, const TvExpr *column, TvTerm term, bool is_bare)
{
    g_autoptr(GPtrArray) conditions = tv_select_conjuncts(column->relation->owner);
    tv_expr_conjuncts(column->relation->owner->having, conditions);
    for (unsigned i = 0; i < conditions->len; i++) {
        const TvExpr *condition = conditions->pdata[i];
        const TvExpr *unread = column;
        tv_expr_walk(condition, find_column, (void *)&unread);
        g_autoptr(GPtrArray) read = tv_expr_relations(condition);
        bool stays_outside = tv_expr_contains(condition, TV_EXPR_AGGREGATE) ||
                             ((read->len > 1 || tv_has_subquery(condition)) &&
                              !tv_expr_is_call(condition, TV_FN_OR));
        if (unread != NULL || stays_outside ||
            (is_bare && survives_places(t, condition, term.scale)))
            continue;
        t->at = condition->at;
        refuse_places(t, term);
    }
}

/* Any other may be merged into the select that reads it. */
static bool is_stored(const TvSelect *select)
{
    return select->kind != TV_SELECT_PLAIN || select->grouped || select->distinct ||
           select->limit != NULL || select->windows->len > 0;
}

void tv_derive_places(TvTranslator *t, const TvRelation *relation, TvTerm *columns)
{
    const TvSelect *select = relation->select;
    for (unsigned i = 0; i < select->outputs->len; i++) {
        const TvExpr *output = ((const TvOutput *)select->outputs->pdata[i])->expr;
        TvTerm *term = &columns[i];
        bool is_bare = !term->places_stored || output == NULL || output->kind == TV_EXPR_COLUMN;
        if (is_stored(select)) {
            term->places_stored = (term->places_stored || term->places_lost) && !select->limit;
            term->places_lost = false;
        }
        if (term->places_stored && term->form == TV_FORM_DECIMAL)
            check_filters(
                t, &(TvExpr){TV_EXPR_COLUMN, .relation = (TvRelation *)relation, .column = i},
                *term, is_bare);
    }
}
