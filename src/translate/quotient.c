/* MySQL's quotients and averages, which are computed with more places than they show. What sees
 * those places differs between MariaDB, MySQL 8 and MySQL 9, so the server is asked. */
#include "translate/term.h"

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

TvTerm tv_unrounded(TvTerm term)
{
    return term.unrounded ? tv_term_as(term, term.unrounded) : term;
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

TvTerm tv_as_compared(TvTranslator *t, TvTerm term)
{
    return term.unrounded && !holds(t, "avg(a) = round(avg(a), @@div_precision_increment)")
               ? tv_unrounded(term)
               : term;
}

int64_t tv_places_to_round(TvTranslator *t, TvTerm number, int64_t places)
{
    return number.unrounded && places > number.scale &&
                   !holds(t, "round(avg(a), 30) <> round(avg(a), @@div_precision_increment)")
               ? number.scale
               : places;
}

TvTerm tv_as_window_gives(TvTranslator *t, TvTerm term)
{
    if (term.unrounded &&
        !holds(t, "avg(a) OVER () * 1000000000 <>"
                  " round(avg(a) OVER (), @@div_precision_increment) * 1000000000"))
        term.unrounded = NULL;
    return term;
}
