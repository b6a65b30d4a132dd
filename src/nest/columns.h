/* The column-family form: one JSON line for each root, with a family for each node. */
#pragma once

#include "nest/job.h"

/* A record's own bytes: its key, then its cells, each counted. */
void tv_columns_append_cells(const TvJob *job, const TvStep *step, const TvValue *row,
                             TvBuffer *out);
/* Appends the root's key as its `rowkey` spells it. */
void tv_columns_append_rowkey(const TvNode *root, const TvValue *row, TvBuffer *out);
/* Replaces the last record of `bench->records`, a root's at `start`, by one with no children whose
 * own bytes are the whole line. */
bool tv_columns_finish_root(const TvJob *job, const TvValue *row, size_t start, TvBench *bench,
                            GError **error);
