/* The table of functions, which binding, evaluation, printing and help all read. Private to this
 * folder. */
#pragma once

#include "sql/step.h"

typedef struct {
    /* Its name, then its other names. An operator's is in capitals, and cannot be called. */
    const char *names;
    /* A letter for each: t text, i integer, n number, f float, b boolean, m moment, a anything.
     * NULL gives NULL, unless the letter is a capital. Those after | are optional, and * repeats
     * the last. */
    const char *parameters;
    /* b, i, f, t, n decimal, d date, s timestamp, z timestamptz, v interval, j JSON, 1 as the first
     * argument, c what holds all the arguments, x by a rule of its own. */
    char result;
    TvCompute *compute;
    const char *help; /* NULL where the evaluator does not have it */
    /* How PostgreSQL, MySQL and SQLite spell it, with ; between: a name to call, a template with
     * %1, %2 and %* (the rest, in brackets), or nothing. One alone serves all three. */
    const char *sql;
} TvBuiltin;

/* A name that stands for a function with its arguments rearranged. */
typedef struct {
    const char *names;
    TvFunction function;
    const char *parameters;
    enum { TV_ALIAS_PLAIN, TV_ALIAS_SWAPPED, TV_ALIAS_UNIT } rule;
    const char *help;
} TvAlias;

const TvBuiltin *tv_builtin(TvFunction function);
/* Both look a name up. The first gives TV_FN_OTHER, and the second NULL, if it is not there. */
TvFunction tv_builtin_find(const char *name);
const TvAlias *tv_alias_find(const char *name);
/* For a call by name that is not yet resolved. */
bool tv_builtin_is_aggregate(const TvExpr *call);
/* Whether the aggregate's ORDER BY stands in WITHIN GROUP. */
bool tv_orders_within_group(const char *name);
/* The letter for an argument. */
char tv_builtin_parameter(const TvBuiltin *builtin, unsigned position);
/* Hints at the function whose name is nearest. */
bool tv_builtin_suggest(GError **error, const char *wrong);
