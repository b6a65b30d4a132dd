/* Finding the passwords in a place's text. */
#pragma once

#include "base/error.h"

/* Bytes of the text. */
typedef struct {
    size_t start;
    size_t end;
} TvSpan;

/* Where "user:password" stands in a URL, even one whose password has a bare @, / or ?. */
bool tv_url_find_login(const char *text, TvSpan *login);
/* TvSpan, in order. Braces or quotes around a password are part of it. */
GArray *tv_passwords_find(const char *text);
/* The text with *** for each. The caller frees it. */
char *tv_passwords_hide(const char *text);
/* The same for each URL or ODBC place that stands anywhere in other text, such as code. */
char *tv_passwords_hide_within(const char *text);
/* Makes them known to `tv_scrub_passwords`. */
void tv_passwords_remember(const char *text);
