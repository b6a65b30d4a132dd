/* PostgreSQL's parse tree, as a plan whose names are not yet bound. Private to this folder. */
#pragma once

#include "sql/respell.h"

#include <pg_query/pg_query.pb-c.h>

/* The first error stands, and the work goes on over placeholders. */
typedef struct {
    TvPlan *plan;
    TvRespelt respelt;
    GError *error;
    TvPosition at;                    /* of the latest node */
    const PgQuery__SelectStmt *outer; /* whose WINDOW clause is in force */
    unsigned terms;
    unsigned ctes;
} TvParser;

/* Fills `plan`, which has its dialect and its place, and its kind if it is an expression. An
 * INSERT's columns are left in its target's `column_names`. CASE x WHEN is named "case". */
bool tv_parse(TvPlan *plan, const char *text, GError **error);

TvSelect *tv_parse_select(TvParser *parser, const PgQuery__SelectStmt *node);
/* NULL for NULL. */
TvExpr *tv_parse_expr(TvParser *parser, const PgQuery__Node *node);
GPtrArray *tv_parse_exprs(TvParser *parser, PgQuery__Node *const *nodes, size_t count);
GPtrArray *tv_parse_order(TvParser *parser, PgQuery__Node *const *nodes, size_t count);
/* Gives the select its keys and its grouping sets, from the terms of GROUP BY. */
void tv_parse_grouping(TvParser *parser, TvSelect *select, GPtrArray *terms);
/* The item at `location`, which becomes the parser's place. */
const TvItem *tv_parse_locate(TvParser *parser, int location);
/* The user's name for one that the parser gave; NULL for none. */
const char *tv_parse_name(TvParser *parser, const char *name);
/* Returns a placeholder. */
TvExpr *tv_parse_refuse(TvParser *parser, const char *what);
