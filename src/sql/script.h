/* A file of SQL as its statements. */
#pragma once

#include "sql/function.h"

typedef struct {
    char *text; /* from its first word, without the semicolon */
    TvPosition at;
    GArray *comments; /* TvWord: those above it, inside it and beside its end, trimmed and without
                         their marks */
} TvScriptStatement;

/* An array of TvScriptStatement that frees its elements. It cannot fail: a quote that is never
 * closed runs to the end, and parsing that statement says so. A comment "dialect: NAME" changes how
 * quotes are read from there on. */
GArray *tv_script_split(const char *text, const char *file, TvDialect dialect);
/* For a comment "-- name: q1", the key "name" gives "q1". NULL where there is none. */
const char *tv_script_setting(const TvScriptStatement *statement, const char *key);
