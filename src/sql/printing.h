/* What the printer's files share. Private to this folder. */
#pragma once

#include "sql/print.h"

/* The first error stands, and the text is then of no use. */
typedef struct {
    GString *out;
    const TvPrinter *printer;
    TvDialect dialect;
    GError *error;
} TvPrinting;

void tv_spell_expr(TvPrinting *printing, const TvExpr *expr);
/* With `separator` between them. */
void tv_spell_exprs(TvPrinting *printing, TvExpr *const *exprs, unsigned count,
                    const char *separator);
void tv_spell_call(TvPrinting *printing, const TvExpr *call);
/* The name of an aggregate or a window function. */
void tv_spell_aggregate_name(TvPrinting *printing, const TvExpr *call);
/* In brackets, with columns called c0, c1, ... */
void tv_spell_subquery(TvPrinting *printing, const TvSelect *select);
void tv_spell_refusal(TvPrinting *printing, TvPosition at, const char *what);

static inline void tv_spell(TvPrinting *printing, const char *text)
{
    g_string_append(printing->out, text);
}
