/* A SQL value as a MongoDB expression, with all that is known of it. Private to this folder. */
#pragma once

#include "translate/mql.h"

/* What the expression gives, when that is not null. */
typedef enum {
    TV_FORM_NULL, /* nothing else */
    TV_FORM_BOOLEAN,
    TV_FORM_INTEGER,
    TV_FORM_DECIMAL,
    TV_FORM_REAL,
    TV_FORM_NUMBER, /* in SQLite: an integer or a real */
    TV_FORM_ANY,    /* in SQLite: either of those, or text */
    TV_FORM_TEXT,
    TV_FORM_DATE, /* a BSON date at midnight */
    TV_FORM_MOMENT,
    TV_FORM_MICROS, /* a moment too fine for a BSON date, in microseconds from 1970 */
    TV_FORM_SPAN,   /* an interval with no months, in microseconds */
    TV_FORM_BYTES,
    TV_FORM_OPAQUE, /* it can only be returned, or tested for NULL */
} TvForm;

typedef enum { TV_LEANS_NOWHERE, TV_LEANS_AS_STORED, TV_LEANS_TO_TEXT, TV_LEANS_TO_NUMBER } TvLean;

typedef struct {
    /* These belong to this one expression. */
    const char *mql;
    const char *path; /* where it is just a field of the document, or of a variable */
    const TvValue *constant;
    const char *unrounded; /* MySQL computes on with more places than a quotient shows */
    const TvNode *node;    /* where it is a field of the collection that the flow reads */
    const char *stored;    /* and then its path in those documents */
    const char *suffix;    /* constant text that it ends with; may be NULL */
    bool missing;          /* NULL may come as no value at all */

    /* These hold wherever the value is put. */
    TvForm form;
    bool nullable;
    TvLean affinity;    /* SQLite's */
    TvForm computes_as; /* for a decimal in SQLite, which holds integers and reals */
    int scale;          /* a decimal's places; -1 where they vary */
    bool places_lost;   /* whether MySQL still has the hidden places is not known */
    bool places_stored; /* a derived table dropped them, but a filter may be pushed into it */
    bool single;        /* a real that the source holds in 32 bits */
    bool wide;          /* PostgreSQL's bigint, whose sum is a decimal */
    bool zoned;
    const TvSpelling *spelling; /* for a moment in SQLite */
    bool whole_seconds;
    const char *collation;
    bool collation_stated;
    bool bytewise;        /* MySQL's BINARY, which is held as text and can only be compared */
    bool folded;          /* it is its own key under a collation that ignores case */
    const char *letters;  /* the characters past ASCII that it may hold; may be NULL */
    const char *labels;   /* an enum's, as an array in their order */
    const char *obstacle; /* why it is opaque, or why text has no order that we know */
    const TvTable *table; /* with `column`: it is one of that column's values */
    unsigned column;
    double distinct; /* an estimate of how many values it has; 0 is unknown */

    /* What SQL leaves open, which a proof must allow for. */
    bool inexact;          /* the last digits */
    bool representative;   /* which of the texts that its collation calls equal */
    const char *separator; /* the order of the pieces between these */
} TvTerm;

#define TV_TERMS(...) (const TvTerm[]){__VA_ARGS__}, G_N_ELEMENTS(((const TvTerm[]){__VA_ARGS__}))

static inline bool tv_form_is_number(TvForm form)
{
    return form >= TV_FORM_INTEGER && form <= TV_FORM_NUMBER;
}

static inline bool tv_form_is_moment(TvForm form)
{
    return form >= TV_FORM_DATE && form <= TV_FORM_MICROS;
}

static inline bool tv_hides_places(TvTerm term)
{
    return term.unrounded != NULL || term.places_lost;
}

/* Whether it has its hidden places, but the server may or may not. */
static inline bool tv_is_unsure(TvTerm term)
{
    return term.unrounded != NULL && term.places_lost;
}

/* term.c */
TvTerm tv_term_null(void);
TvTerm tv_term_refuse(TvTranslator *t, const char *format, ...) G_GNUC_PRINTF(2, 3);
TvTerm tv_term_constant(TvTranslator *t, TvValue value);
TvTerm tv_term_new(TvForm form, const char *mql, bool nullable);
/* The same value, computed by `mql`, or found at `path`. Any hidden places are lost. */
TvTerm tv_term_as(TvTerm term, const char *mql);
TvTerm tv_term_at(TvTranslator *t, TvTerm term, const char *path);
/* A column of a table, stored at `path`. `micros_path` may be NULL. */
TvTerm tv_term_column(TvTranslator *t, const TvTable *table, unsigned column, const char *path,
                      const char *micros_path);
const TvTerm *tv_term_keep(TvTranslator *t, TvTerm term);
/* Its expression, giving null and never a missing value. */
const char *tv_term_present(TvTranslator *t, TvTerm term);
/* A constant's text, or NULL. */
const char *tv_term_text(TvTranslator *t, TvTerm term);
bool tv_term_integer(TvTerm term, int64_t *integer);
/* A function that gives NULL for a NULL: by itself, or because it is guarded. */
TvTerm tv_apply(TvTranslator *t, TvForm form, const char *pattern, const TvTerm *args,
                size_t count);
TvTerm tv_apply_guarded(TvTranslator *t, TvForm form, const char *pattern, const TvTerm *args,
                        size_t count);
/* Lets `term` hold whatever `other` may. */
void tv_term_widen(TvTranslator *t, TvTerm *term, TvTerm other);

/* convert.c: each follows the dialect, or refuses. */
TvTerm tv_to_number(TvTranslator *t, TvTerm term);
TvTerm tv_to_real(TvTranslator *t, TvTerm term);
TvTerm tv_to_decimal(TvTranslator *t, TvTerm term);
TvTerm tv_to_text(TvTranslator *t, TvTerm term);
TvTerm tv_to_micros(TvTranslator *t, TvTerm term);
/* A BSON date: any microseconds are dropped. */
TvTerm tv_to_moment(TvTranslator *t, TvTerm term);
/* The nearest value that 32 bits hold. */
TvTerm tv_to_single(TvTranslator *t, TvTerm term);
/* What SQLite holds: a number or text. */
TvTerm tv_to_stored(TvTranslator *t, TvTerm term);
/* Gives the terms one form, and returns what is known of any one of them. */
TvTerm tv_unify(TvTranslator *t, TvTerm *terms, size_t count);

/* compare.c */
typedef struct {
    TvFunction function; /* TV_FN_EQUAL to TV_FN_GREATER_EQUAL */
    TvTerm left;
    TvTerm right;
} TvComparison;

/* The same comparison, of terms that MongoDB compares as the source does. */
TvComparison tv_comparison(TvTranslator *t, TvFunction function, TvTerm left, TvTerm right);
TvFunction tv_comparison_inverse(TvFunction function);
TvFunction tv_comparison_mirror(TvFunction function);
const char *tv_comparison_operator(TvFunction function);
/* An expression that is true just where the comparison is `wanted`, and not NULL. */
const char *tv_comparison_test(TvTranslator *t, TvComparison comparison, bool wanted);
/* Terms that are equal, or that MIN, MAX and ORDER BY order, as the source has it. */
TvTerm tv_equality_key(TvTranslator *t, TvTerm term);
TvTerm tv_extreme_key(TvTranslator *t, TvTerm term);
TvTerm tv_sort_key(TvTranslator *t, TvTerm term);

/* collation.c */
/* The collation under which two texts meet, or NULL for their bytes. */
const char *tv_collation_of(TvTranslator *t, TvTerm left, TvTerm right);
/* With `keep_spaces`, the last spaces count. */
TvTerm tv_collation_key(TvTranslator *t, TvTerm text, const char *collation, bool keep_spaces);
/* Gives two texts one character for each of theirs: the same, where the collation equates them. */
void tv_collation_fold_pair(TvTranslator *t, TvTerm *pair, const char *collation);
/* Whether a key has one character for each of the text's. */
bool tv_collation_is_simple(TvTranslator *t, const char *collation);
bool tv_collation_folds_past_ascii(const char *collation);
bool tv_collation_pads(const char *collation);
/* What one character counts as. */
const char *tv_collation_weight(TvTranslator *t, const char *collation, gunichar letter);
/* Makes sure that the pipeline orders this text as PostgreSQL's locale does. */
void tv_collation_check_order(TvTranslator *t, TvTerm text);
/* Makes sure that the documents hold this text in the bytes that the source does. */
void tv_check_bytes(TvTranslator *t, TvTerm text);
TvTerm tv_change_case(TvTranslator *t, TvTerm text, bool upper);

/* pattern.c */
typedef struct {
    const char *source; /* NULL where the pattern is not a constant */
    const char *options;
} TvRegex;

/* For LIKE, ILIKE, GLOB and REGEXP. The first of `args` becomes text. */
TvRegex tv_pattern_regex(TvTranslator *t, TvFunction function, TvTerm *args, size_t count);
TvTerm tv_pattern_test(TvTranslator *t, TvFunction function, TvTerm *args, size_t count);
/* REGEXP_REPLACE, REGEXP_SUBSTR, and SUBSTRING by a pattern. */
TvTerm tv_pattern_rewrite(TvTranslator *t, const TvExpr *call, TvTerm text, const TvTerm *args);
/* Matches what equals a constant under the collation of `text`, where that can be said. */
TvRegex tv_equality_regex(TvTranslator *t, TvTerm text, TvTerm constant);

/* quotient.c */
enum { TV_MOST_PLACES = 20 };
/* The integer that a MySQL source gives for `sql`; for any other, `otherwise`. */
int64_t tv_ask_mysql(TvTranslator *t, const char *sql, int64_t otherwise);
/* A decimal that MySQL shows with `scale` places, and one with all the places that it hides. */
TvTerm tv_show_places(TvTranslator *t, TvTerm decimal, int scale);
TvTerm tv_unrounded(TvTranslator *t, TvTerm term);
/* With only the places that it shows, as a table of the server's holds it. */
TvTerm tv_as_stored(TvTerm term);
/* `tv_term_at`, for a field that holds any hidden places too. */
TvTerm tv_unrounded_at(TvTranslator *t, TvTerm term, const char *path);
/* A decimal as a column of `scale` places holds it. */
TvTerm tv_widen_places(TvTranslator *t, TvTerm term, int scale);
/* Equality as CASE x WHEN and FIELD test it: with hidden places, on every server. */
const char *tv_listed_test(TvTranslator *t, TvTerm left, TvTerm right);
/* A result computed with and without hidden places. The pipeline stops where they differ. */
const char *tv_either_way(TvTranslator *t, const char *one, const char *other);
/* Refuses a comparison that would see hidden places. */
void tv_check_compared(TvTranslator *t, TvTerm term);
/* Settles the hidden places of a derived table's columns. */
void tv_derive_places(TvTranslator *t, const TvRelation *relation, TvTerm *columns);
TvTerm tv_mysql_quotient(TvTranslator *t, TvTerm quotient, TvTerm left, TvTerm right);
TvTerm tv_mysql_average(TvTranslator *t, TvTerm mean, TvTerm value);
/* What this server's functions, comparisons, ROUND and windows make of hidden places. */
TvTerm tv_as_function_gives(TvTranslator *t, TvTerm term);
TvTerm tv_as_compared(TvTranslator *t, TvTerm term);
int64_t tv_places_to_round(TvTranslator *t, TvTerm number, int64_t places);
TvTerm tv_as_window_gives(TvTranslator *t, TvTerm term);

/* Scalar functions, by family. */
TvTerm tv_cast(TvTranslator *t, const TvExpr *call, TvTerm value);
TvTerm tv_number_call(TvTranslator *t, const TvExpr *call, const TvTerm *args);
TvTerm tv_text_call(TvTranslator *t, const TvExpr *call, const TvTerm *args);
TvTerm tv_moment_call(TvTranslator *t, const TvExpr *call, const TvTerm *args);
TvTerm tv_named_call(TvTranslator *t, const TvExpr *call, const TvTerm *args);
TvTerm tv_refuse_call(TvTranslator *t, const TvExpr *call);
/* Rounds a half away from zero, giving a decimal. */
TvTerm tv_round(TvTranslator *t, TvTerm number, int places);
/* A moment moved by an interval, which is a constant or else `amount` of `unit`. */
TvTerm tv_moment_shift(TvTranslator *t, TvTerm moment, TvTerm amount, const char *unit, int sign);
TvTerm tv_moment_arithmetic(TvTranslator *t, const TvExpr *call, TvTerm left, TvTerm right);
/* Gives `moved` back the microseconds that `moment` lost on its way there. */
TvTerm tv_keep_micros(TvTranslator *t, TvTerm moved, TvTerm moment);
TvTerm tv_moment_day(TvTranslator *t, TvTerm moment);
/* Whole units from one moment to another. */
TvTerm tv_moment_distance(TvTranslator *t, const char *unit, TvTerm earlier, TvTerm later);
/* `function` is STRFTIME, DATE_FORMAT or TO_CHAR. */
TvTerm tv_moment_format(TvTranslator *t, TvFunction function, TvTerm moment, const char *format);
/* An interval as the ISO 8601 text that documents hold. */
TvTerm tv_span_text(TvTranslator *t, TvTerm span);
