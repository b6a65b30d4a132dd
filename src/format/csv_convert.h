/* CSV fields to values, a column of a batch at a time. */
#pragma once

#include "format/csv_dialect.h"
#include "format/csv_guess.h"

/* At most TV_BATCH_ROWS rows of one split text. Each has all the dialect's columns. */
typedef struct {
    const TvCsvDialect *dialect;
    const char *text;
    const uint32_t *ends;
    const uint32_t *rows; /* for each row, where it starts in `ends` */
    size_t count;
} TvCsvBatch;

static inline TvCsvField tv_csv_batch_field(const TvCsvBatch *batch, size_t row, size_t column)
{
    return tv_csv_field((TvCsvRow){batch->text, batch->ends + batch->rows[row]}, column);
}

/* A field's text, or false if it is NULL. Where a file quotes everything, "" is NULL too, unless
 * the column is text. */
bool tv_csv_cell(const TvCsvDialect *dialect, TvCsvField field, bool is_text, TvArena *arena,
                 TvCsvField *cell);

/* Converts `column` of the rows from `first` on, into every `stride`th of `values`. Returns the
 * first row whose cell does not fit, with that cell stored as text; or else the count of rows. */
size_t tv_csv_convert(const TvCsvBatch *batch, size_t column, size_t first,
                      const TvCsvReading *reading, TvArena *arena, TvValue *values, size_t stride);
