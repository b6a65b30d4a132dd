/* The rows of a CSV file, split and checked but not yet converted, a part at a time.
 *
 * A part is a range of bytes, and has the rows that follow the line ends in that range. Whether a
 * range starts inside quotes is worked out from the ranges before it, and never guessed. */
#pragma once

#include "connect/files/data_file.h"
#include "format/csv_convert.h"
#include "model/stream.h"

/* Shared by all the readers of one file. */
typedef struct {
    TvDataFile data;
    TvCsvDialect dialect;
    TvContext *context;
    uint64_t body;
    uint64_t total_row; /* where a last row that only sums the others starts; 0 for none */
    uint64_t nulls_end; /* in a file of one column, a blank line before this is a NULL */
    char line_end;      /* the last byte of the header's line */
    size_t part_size;
    size_t parts;
    GMutex lock;
    GByteArray *states; /* the TvCsvState at the start of each of the first parts */
} TvCsvFile;

/* `{0}` is ready for use. One thread at a time. */
typedef struct {
    TvCsvFile *file;
    uint64_t offset; /* of `text` in the file */
    TvBuffer text;
    TvCsvSplit split;
    size_t next_row;
    size_t end_row;
    bool lenient; /* pass over ragged rows in silence */
    uint32_t rows[TV_BATCH_ROWS];
} TvCsvRows;

/* Once `data`, `dialect`, `context` and `body` are set. */
void tv_csv_file_divide(TvCsvFile *file);
void tv_csv_file_clear(TvCsvFile *file);

bool tv_csv_rows_open(TvCsvRows *rows, TvCsvFile *file, size_t part, GError **error);
/* The whole rows of `text`, which starts with a row and is not checked. */
void tv_csv_rows_open_sample(TvCsvRows *rows, TvCsvFile *file, const char *text, size_t length);
/* No rows means the end of the part. Rows that are not data are left out. */
bool tv_csv_rows_next(TvCsvRows *rows, TvCsvBatch *batch, GError **error);
void tv_csv_rows_clear(TvCsvRows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvCsvRows, tv_csv_rows_clear)
