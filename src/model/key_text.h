/* Keys as text that people can read. It is stored, so it never changes. */
#pragma once

#include "model/value.h"

/* Appends the parts with commas between them. 1, 1.0 and '1' are spelled alike. NULL is
 * \N, and a backslash goes before a comma or a backslash. */
void tv_spell_key(TvBuffer *out, const TvValue *parts, size_t count);
/* The end of the part that starts at `part`. */
const char *tv_spelled_part_end(const char *part, const char *end);
/* The parts of a spelled key, as plain text. The caller frees them. */
GStrv tv_spelled_key_split(TvValue key);
