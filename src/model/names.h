/* Names that a target can hold and query, distinct from one another. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    TV_NAME_FIELD,      /* in a document */
    TV_NAME_COLLECTION, /* in MongoDB, and as a file's name on any file system */
    TV_NAME_FAMILY,     /* an HBase table or column family, and a file's name */
    TV_NAME_QUALIFIER,  /* in a column family */
} TvNameKind;

/* The names given out in one document, target or row. */
typedef struct {
    TvNameKind kind;
    GHashTable *taken;
} TvNames;

TvNames tv_names_new(TvNameKind kind);
void tv_names_clear(TvNames *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvNames, tv_names_clear)

/* A copy of `wanted` if it is safe and free, or else NULL. Offering every name here before any
 * is claimed keeps a changed name from displacing one that needed no change. */
char *tv_names_keep(TvNames *names, const char *wanted);
/* The nearest name to `wanted` that is safe and free. The caller frees it. */
char *tv_names_claim(TvNames *names, const char *wanted);
