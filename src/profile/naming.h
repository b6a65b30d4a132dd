/* What the names of tables and columns say about keys and links. */
#pragma once

#include "model/catalog.h"

/* "BillingAddressID" has the mark "id", and the stems "billingaddr" and "addr". A stem is in lower
 * case and has no ending, so that it is the same for the singular and the plural. */
typedef struct {
    const char *mark; /* the word that makes it an identifier, or NULL */
    GStrv stems;      /* of all the other words, then without the first one, and so on */
    bool is_plural;
} TvName;

typedef enum {
    TV_NAMES_DIFFER,
    TV_NAMES_ABBREVIATE, /* cust_id for customers */
    TV_NAMES_OVERLAP,    /* billing_address_id for addresses, or post_id for wp_posts */
    TV_NAMES_AGREE,      /* CustomerId for customers */
} TvLikeness;

/* The names of a table and of its columns. */
typedef struct {
    TvTable *table;
    TvName name;
    TvName *columns;
} TvNaming;

TvNaming *tv_naming_new(TvTable *table);
void tv_naming_free(TvNaming *naming);

/* A bare mark, such as "id". */
bool tv_name_is_bare(const TvName *name);
bool tv_name_same_stem(const TvName *left, const TvName *right);
/* How surely a column is named after a table. */
TvLikeness tv_name_likeness(const TvName *column, const TvName *table);
/* A column is like a table only if one of its stems is among the table's endings, or its first
 * among the aliases. The caller frees both. */
GStrv tv_name_endings(const TvName *table);
GStrv tv_name_aliases(const TvName *table);
/* Whether it speaks of another row of its own table, as "parent_id" does. */
bool tv_name_is_parent(const TvName *column);
