/* What the files of an embedded query share. Private to this folder. */
#pragma once

#include "connect/database.h"
#include "connect/sqlite/connection.h"
#include "connect/sqlite/values.h"
#include "sql/formula.h"
#include "transform/embedded.h"

#define TV_DECIMAL_COLLATION "transvase_decimal"

/* SQLite has no decimals, so one takes the form that suits what is done with it. */
typedef enum {
    TV_FORM_EXACT,   /* it only travels, to one of our functions or to the result: its text */
    TV_FORM_EQUATED, /* grouped or joined: a number, or if too long its text with no last zeros */
    TV_FORM_ORDERED, /* sorted: its text, or an integer's, under our collation */
    TV_FORM_FLOAT,   /* it meets a float, and so becomes one, as in any SQL */
    TV_FORM_NUMBER,  /* SQLite computes with it: a number, and refused if too long */
} TvDecimalForm;

typedef struct {
    unsigned column;
    TvDecimalForm form;
} TvHeldColumn;

/* Table t<n> has a column s<i> for each of `columns`. */
typedef struct {
    const TvTable *table;
    GArray *columns; /* TvHeldColumn */
    sqlite3_stmt *insert;
    sqlite3_stmt *empty;
} TvHeldTable;

/* One expression that we compute for SQLite, as the function transvase_<n>. */
typedef struct {
    TvEmbedded *embedded;
    const TvExpr *expr;
    TvFormula *formula; /* NULL for an aggregate */
    GPtrArray *inputs;  /* TvExpr *: its arguments */
    TvDecimalForm form;
} TvCallSite;

struct TvEmbedded {
    const TvPlan *plan;
    TvContext *context;
    TvDatabase *database;
    sqlite3 *handle;
    sqlite3_stmt *statement;
    GPtrArray *tables; /* TvHeldTable * */
    GPtrArray *sites;  /* TvCallSite * */
    TvSqliteDecoder arguments;
    TvSqliteDecoder results;
    GError *error;          /* of a function that failed */
    unsigned most_millions; /* of steps in a run, if that is limited */
    unsigned millions;
};

/* The plan as SQLite's SQL. Fills `tables` and `sites`. */
bool tv_embedded_print(TvEmbedded *embedded, GString *sql, GError **error);
bool tv_call_site_define(TvCallSite *site, unsigned number, GError **error);
bool tv_embedded_define_collation(TvEmbedded *embedded, GError **error);

/* Makes `value` one of SQLite's five kinds. False for a decimal that would lose a digit. */
bool tv_embedded_encode(TvValue *value, TvDecimalForm form, TvArena *arena);
TvValue tv_embedded_decode(TvSqliteDecoder *decoder, sqlite3_value *stored, TvKind kind);
/* For a value that could not be encoded. Returns false. */
bool tv_embedded_refuse(const TvValue *value, const char *subject, GError **error);
