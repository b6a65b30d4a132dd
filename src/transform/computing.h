/* Decides what SQLite computes and what we do, while a plan is printed as SQLite's SQL. */
#pragma once

#include "sql/print.h"
#include "transform/embedded_forms.h"

typedef struct {
    TvPrinter
        printer; /* its `expr` calls tv_computing_print, and its `data` is that of these two */
    /* What a table already holds, and so is not computed: every column, and perhaps more. */
    bool (*is_held)(const TvExpr *expr, void *data);
    void (*print_held)(GString *out, const TvExpr *expr, TvDecimalForm form, void *data);
    TvCallSites *sites; /* gains one for each expression that we compute */
    TvForms *forms;
    const TvExpr *passed; /* the one that the printer is to spell itself */
    GError *error;
} TvComputing;

/* Whether our evaluator has this literal or function, whatever its arguments. */
bool tv_computing_can(const TvExpr *expr);
/* As the printer's `expr`. The plan must outlive the sites. */
bool tv_computing_print(TvComputing *computing, GString *out, const TvExpr *expr);
/* Has the printer spell `expr` itself, though not what is inside it. */
void tv_computing_pass(TvComputing *computing, GString *out, const TvExpr *expr);
/* Whether what SQLite makes of `expr` may be in another form than the one that is wanted. */
bool tv_computing_converts(const TvExpr *expr, TvDecimalForm form);
/* With `converts`, SQLite computes `expr`, and the function only gives it its form. */
void tv_computing_print_site(TvComputing *computing, GString *out, const TvExpr *expr,
                             TvDecimalForm form, bool converts);
/* Whether the call is one that SQLite must make, under the collation for JSON. */
bool tv_compares_json(const TvExpr *call);
