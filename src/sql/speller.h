/* The state of a respelling, and how it writes. Private to this folder. */
#pragma once

#include "sql/respell.h"

enum {
    TV_TOKEN_PADDING = 4
}; /* end tokens on both sides, so that looking around needs no checks */

/* The statement, a pair of brackets, or a CASE. */
typedef struct {
    const TvToken *opener; /* the token before the bracket */
    unsigned call;         /* the item before the bracket */
    const TvToken *unit;   /* where the INTERVAL that is open ends */
    bool in_from;
    bool in_frame;
    bool needs_on;
    bool needs_alias;
    /* The parser recurses on its tree, so the depth is bounded here, before it runs. */
    unsigned spine;     /* joins and set operations */
    unsigned operators; /* in the current term */
    unsigned inner;     /* the deepest brackets in the current term */
    unsigned deepest;   /* of all the terms */
} TvLevel;

typedef struct {
    TvPlan *plan;
    TvRespelt *out;
    const TvToken *token;
    TvLevel levels[TV_SQL_MOST_DEPTH + 2];
    TvLevel *level;
    bool after_operand;
    bool done;
    GError **error;
} TvSpeller;

static inline TvItem *tv_speller_item(const TvSpeller *speller, unsigned number)
{
    return &g_array_index(speller->out->items, TvItem, number);
}

static inline TvValue tv_speller_text(const TvSpeller *speller, const TvToken *token)
{
    return tv_token_text(token, speller->plan->dialect, &speller->plan->arena);
}

/* Each adds an item for the present token. Those that cannot fail return true. */
TvItem *tv_emit(TvSpeller *speller, const char *text);
TvItem *tv_emit_operand(TvSpeller *speller, bool is_name, TvValue value);
bool tv_emit_name(TvSpeller *speller);
/* It also stands for the next `skipped` tokens. */
bool tv_emit_as(TvSpeller *speller, const char *text, int skipped);
bool tv_emit_value(TvSpeller *speller);
/* The type that starts at the next token, as one name. */
bool tv_emit_type(TvSpeller *speller);
bool tv_emit_operator(TvSpeller *speller, const TvOperator *operation);

bool tv_open_level(TvSpeller *speller, const char *text);
bool tv_close_level(TvSpeller *speller, const char *text);
void tv_end_term(TvLevel *level);
/* MySQL and SQLite let a join go without a condition. */
void tv_end_join(TvSpeller *speller);

bool tv_respell_word(TvSpeller *speller);
