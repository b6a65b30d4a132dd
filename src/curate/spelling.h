/* Keys and values as the log keeps them. They are spelled as text, so that they still match when
 * the next import gives a column another type. */
#pragma once

#include "model/key_text.h"

/* A letter for the kind, then the value's text. The result is binary, and lives in `arena`. */
TvValue tv_spell_value(const TvValue *value, TvBuffer *scratch, TvArena *arena);
/* False if `spelled` is damaged. The value lives in `arena`. */
bool tv_read_spelled_value(TvValue spelled, TvArena *arena, TvValue *value);

/* Equal as values, or one value under two types. NULL agrees with NULL. */
bool tv_values_agree(const TvValue *left, const TvValue *right);
/* The same, or one is how a file may write the other, whose column has since got another type. */
bool tv_value_is_unchanged(const TvValue *then, const TvValue *now);
