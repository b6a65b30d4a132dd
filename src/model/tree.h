/* A schema as the user or the designer writes it: names, not yet checked against a catalog. */
#pragma once

#include "base/error.h"

/* A piece of the user's text, with its place for messages. `text` is NULL where it is absent. */
typedef struct {
    char *text;
    TvPosition at;
} TvWord;

typedef struct {
    TvWord name;
    TvWord value;
} TvPair;

typedef struct {
    GArray *columns; /* TvWord: field names, or dotted paths to embedded ones */
    bool unique;
} TvIndexSpec;

/* The arrays are never NULL, and free their elements. */
typedef struct {
    TvWord table;
    TvWord as;
    TvWord through;
    TvWord value;
    TvWord where;
    GArray *via;      /* TvWord */
    GArray *order_by; /* TvWord: a column, then perhaps "desc" and "nulls first" or "nulls last" */
    GArray *exclude;  /* TvWord */
    GArray *fields;   /* TvPair: name and SQL expression */
    GArray *rename;   /* TvPair: column and new name */
    GArray *indexes;  /* TvIndexSpec */
    GPtrArray *embed; /* TvTree * */
} TvTree;

typedef struct {
    char *name;
    GPtrArray *trees; /* TvTree *, one for each collection */
} TvSchema;

/* Empty arrays that free their elements. */
GArray *tv_words_new(void);
GArray *tv_pairs_new(void);
/* Appends a copy of `text`. */
void tv_words_add(GArray *words, const char *text, TvPosition at);

TvTree *tv_tree_new(const char *table);
TvTree *tv_tree_copy(const TvTree *tree);
void tv_tree_free(TvTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvTree, tv_tree_free)

TvSchema *tv_schema_new(const char *name);
void tv_schema_free(TvSchema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvSchema, tv_schema_free)
