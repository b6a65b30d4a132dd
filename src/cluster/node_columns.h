/* Columns on a node that compare as the source's do. */
#pragma once

#include "cluster/census.h"
#include "connect/database.h"

/* Whether nodes of one dialect can give a column the collation that it has in the source. */
bool tv_nodes_keep_collations(TvDialect nodes, TvDialect source);
/* Makes an empty table called `name` with the columns of the table, and its key's index. Where the
 * index is quicker to build after the rows are in, `tv_node_index_table` builds it. */
bool tv_node_create_table(TvDatabase *database, const char *name, const TvTableFacts *facts,
                          GError **error);
bool tv_node_index_table(TvDatabase *database, const char *name, const TvTable *table,
                         GError **error);
/* Appends what follows a SQLite column's name for it to have the affinity and the collation of
 * `expr`, which is from a source of `dialect`. */
void tv_sqlite_declare_expr(GString *out, const TvExpr *expr, TvDialect dialect);
