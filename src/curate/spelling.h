/* Keys and values as the log keeps them. They are spelled as text, so that they still match when
 * the next import gives a column another type. */
#pragma once

#include "model/value.h"

/* Appends the parts with commas between them. 1, 1.0 and '1' are spelled alike. */
void tv_spell_key(TvBuffer *out, const TvValue *parts, size_t count);
/* The end of the part that starts at `part`. */
const char *tv_spelled_part_end(const char *part, const char *end);
/* The parts of a spelled key, as plain text. The caller frees them. */
GStrv tv_spelled_key_split(TvValue key);

/* A letter for the kind, then the value's text. The result is binary, and lives in `arena`. */
TvValue tv_spell_value(const TvValue *value, TvBuffer *scratch, TvArena *arena);
/* False if `spelled` is damaged. The value lives in `arena`. */
bool tv_read_spelled_value(TvValue spelled, TvArena *arena, TvValue *value);

/* Equal as values, or one value under two types. NULL agrees with NULL. */
bool tv_values_agree(const TvValue *left, const TvValue *right);
