/* Between lines of the `columns` format and the REST server's CellSet, in which all is base64. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Replaces `out` with the CellSet for whole lines. Fails on a key or a cell past HBase's limits. */
bool tv_cell_set_from_lines(const char *lines, size_t size, TvBuffer *out, GError **error);

/* The row that a scanner's next answer may continue. `{0}` is the state before the first. */
typedef struct {
    TvBuffer line;
    TvBuffer key;
    TvBuffer family;
} TvOpenRow;

void tv_open_row_clear(TvOpenRow *row);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvOpenRow, tv_open_row_clear)

/* Appends to `lines` the rows that `cell_set` shows to be whole. */
bool tv_cell_set_to_lines(const TvBuffer *cell_set, TvOpenRow *row, TvBuffer *lines,
                          GError **error);
/* Appends the open row, if there is one. */
void tv_open_row_end(TvOpenRow *row, TvBuffer *lines);
