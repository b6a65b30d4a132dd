/* SQL text as tokens, by the quoting rules of its dialect. */
#pragma once

#include "model/source.h"

typedef enum {
    TV_TOKEN_END,
    TV_TOKEN_WORD,
    TV_TOKEN_NAME, /* quoted */
    TV_TOKEN_STRING,
    TV_TOKEN_BLOB,
    TV_TOKEN_NUMBER,
    TV_TOKEN_PARAMETER,
    TV_TOKEN_SYMBOL,
    TV_TOKEN_COMMENT,
    TV_TOKEN_UNCLOSED, /* a quote or a comment that runs to the end */
} TvTokenKind;

typedef struct {
    TvTokenKind kind;
    const char *start;
    size_t length;
    TvPosition at;
} TvToken;

typedef struct {
    const char *next;
    TvPosition at;
    TvDialect dialect;
    TvToken last;
} TvLexer;

TvToken tv_lexer_next(TvLexer *lexer);
/* Whether the token is a word or a symbol among `words`, which have spaces between them. */
bool tv_token_is(const TvToken *token, const char *words);
/* Whether `word` is among `words`, in any case. */
bool tv_word_is(const char *word, size_t length, const char *words);
/* Its text without quotes or escapes, followed by a zero byte. */
TvValue tv_token_text(const TvToken *token, TvDialect dialect, TvArena *arena);
/* Turns each no-break space and the like, outside single quotes, into a plain one. */
void tv_blanks_to_spaces(char *text);
