/* The one place where names and values become SQL text. */
#pragma once

#include "model/source.h"

/* Always quoted. A dot is part of the name. */
void tv_sql_append_name(GString *out, TvDialect dialect, const char *name);
/* The same as a new string, which the caller frees. */
char *tv_sql_quote_name(TvDialect dialect, const char *name);
/* A literal that means the same whatever the session's escaping mode. In SQLite a date, a time
 * and a UUID are text, and a timestamp has a space before its time. */
void tv_sql_append_value(GString *out, TvDialect dialect, const TvValue *value);
