/* The steps that build a layout. Only the layout's own files include this. */
#pragma once

#include "model/layout.h"

/* A node of `table` under `parent`, which may be NULL. The collection owns it. */
TvNode *tv_node_add(TvCollection *collection, TvNode *parent, TvTable *table);
void tv_node_free(TvNode *node);
/* The slot that gives a column of the node's `rows`, which is added to `reads` if need be. */
unsigned tv_node_read(TvNode *node, unsigned column, const TvColumn *compare_as);
/* A column of the node's `rows` by the name that its tree gives it, or -1. */
int tv_node_find_column(const TvNode *node, const char *name, GError **error);

/* Gives a node its rows, shape, fields and key. The fields have the names that were asked for. */
bool tv_node_bind_columns(TvNode *node, TvFormat format, TvDerive derive, GError **error);
/* The same for the flat node of a home's unattached rows, which shows nothing that the home hides
 * but its key and its links. It may borrow the home's `rows`. */
void tv_node_bind_unattached(TvNode *node, const TvNode *home, TvFormat format);
/* Adds the node of `tree` under `parent` (NULL for a root), behind a junction if it has `through`.
 */
TvNode *tv_node_link(TvCollection *collection, TvNode *parent, const TvTree *tree,
                     const TvCatalog *catalog, GError **error);
/* For a child whose own and parent's fields are bound, so that those take the first slots. */
void tv_node_bind_sides(TvNode *node);
/* For a node whose columns and children are bound. */
bool tv_node_bind_order(TvNode *node, GError **error);

/* Replaces every name that was asked for by a safe and distinct one, and notes the changes. */
bool tv_layout_settle_names(TvLayout *layout, GError **error);
/* After the names are settled. */
bool tv_collection_bind_indexes(TvCollection *collection, GError **error);
/* Whether values that the source holds distinct are sure to be distinct in a document. */
bool tv_column_stays_distinct(const TvTable *table, unsigned column);
void tv_index_clear(TvIndex *index);

void tv_layout_note(TvLayout *layout, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool tv_table_is_skipped(const TvTable *table, const char *const *skip);
void tv_layout_note_idle_skips(TvLayout *layout, const char *const *skip);
/* What a skipped table embeds becomes a tree of its own, unless another tree holds its table. */
void tv_schema_skip(TvSchema *schema, const TvCatalog *catalog, const char *const *skip);
