/* Any dialect, respelt for PostgreSQL's parser. Private to this folder.
 * Only the grammar's own words reach the parser. Each piece of the new text is an item; a name is
 * written "N" and a value $N, where N is the item's number. So names keep their case and length,
 * none is mistaken for a reserved word, and every node leads back to the user's text. */
#pragma once

#include "sql/lexer.h"
#include "sql/plan.h"

typedef struct {
    const char *spellings;
    unsigned dialects; /* a bit for each that has it */
    const char *respelt;
    TvFunction function;
    bool negated;
    uint8_t ranks[3]; /* by dialect, where it binds otherwise than `respelt` does; or 0 */
} TvOperator;

typedef struct {
    TvToken token;
    size_t offset;  /* in the new text */
    unsigned depth; /* in brackets */
    TvValue value;  /* a literal's; a name's text */
    unsigned parameter;
    const TvOperator *operation;
    bool swapped;       /* a call whose two arguments were written in the other order */
    unsigned separator; /* GROUP_CONCAT: the item after SEPARATOR, or 0 */
} TvItem;

typedef struct {
    GString *text;
    GArray *items; /* TvItem; the first is unused */
} TvRespelt;

/* Adds the statement's parameters to `plan`, whose arena holds the items' values. */
bool tv_respell(TvPlan *plan, const char *text, TvRespelt *respelt, GError **error);
void tv_respelt_clear(TvRespelt *respelt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvRespelt, tv_respelt_clear)
/* The item at an offset of the new text. */
const TvItem *tv_respelt_item_at(const TvRespelt *respelt, int offset);

/* The vocabulary. `token` has two neighbours on each side. */
const TvOperator *tv_operator_find(const TvToken *token, TvDialect dialect);
bool tv_word_is_reserved(const TvToken *token);
bool tv_word_is_grammar(const TvToken *token, bool after_operand, bool in_frame);
/* Whether it starts a clause that may follow a select's list or its FROM. */
bool tv_word_starts_clause(const TvToken *token);
/* How many tokens from here change nothing in the result, as a hint to an optimiser does. */
unsigned tv_hint_length(const TvToken *token, TvDialect dialect);
/* The value of a string, a blob or a number. */
bool tv_token_value(const TvToken *token, TvPlan *plan, TvValue *value, GError **error);
bool tv_token_parameter(const TvToken *token, TvPlan *plan, unsigned *number, GError **error);
