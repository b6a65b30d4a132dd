/* Our evaluator and aggregates as SQLite's functions, and values on their way there and back. */
#pragma once

#include "connect/sqlite/values.h"
#include "sql/formula.h"

#define TV_DECIMAL_COLLATION "transvase_decimal"
#define TV_INTERVAL_COLLATION "transvase_interval"
#define TV_JSON_COLLATION "transvase_json"

/* SQLite has no decimals, so one takes the form that suits what is done with it. */
typedef enum {
    TV_FORM_EXACT,   /* it only travels, to one of our functions or to the result: its text */
    TV_FORM_EQUATED, /* grouped or joined: a number, or if too long its text with no last zeros */
    TV_FORM_ORDERED, /* sorted: its text, or an integer's, under our collation */
    TV_FORM_FLOAT,   /* it meets a float, and so becomes one, as in any SQL */
    TV_FORM_NUMBER,  /* SQLite computes with it: a number, and refused if too long */
    TV_FORM_ROUNDED, /* a float, as in a SQLite source; or an integer, if it has no point */
} TvDecimalForm;

typedef struct {
    GPtrArray *list; /* TvCallSite * */
    /* Decimals arrive as numbers, and are given back the last zeros that their types imply. */
    bool restores_places;
    TvSqliteDecoder arguments;
    GError *error; /* of a function that failed */
} TvCallSites;

/* One expression that we compute for SQLite, as the function transvase_<n>. */
typedef struct {
    TvCallSites *sites;
    const TvExpr *expr;
    TvFormula *formula; /* NULL for an aggregate */
    GPtrArray *inputs;  /* TvExpr *: its arguments */
    TvDecimalForm form;
} TvCallSite;

TvCallSites tv_call_sites_new(void);
/* Before their database is closed. */
void tv_call_sites_clear(TvCallSites *sites);
/* Also defines the collation. The functions must not be called once `sites` is cleared. */
bool tv_call_sites_define(TvCallSites *sites, sqlite3 *handle, GError **error);
/* After a statement failed: puts the error of one of our functions, if any, in place of SQLite's.
 * Returns false. */
bool tv_call_sites_explain(TvCallSites *sites, GError **error);

/* Makes `value` one of SQLite's five kinds. False for a decimal that would lose a digit. */
bool tv_embedded_encode(TvValue *value, TvDecimalForm form, TvArena *arena);
TvValue tv_embedded_decode(TvSqliteDecoder *decoder, sqlite3_value *stored, TvKind kind);
/* For a value that could not be encoded. Returns false. */
bool tv_embedded_refuse(const TvValue *value, const char *subject, GError **error);
/* Pads a decimal that was held as a number to the places that `expr` is sure to have. */
void tv_embedded_restore_places(TvValue *value, const TvExpr *expr, TvArena *arena);
