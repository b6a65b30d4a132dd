/* Plain integers and dates, four cells at a time, where the processor can. */
#pragma once

#include "format/csv_convert.h"

/* Converts what it can of `column` to `kind`, into every `stride`th of `values`, and lists the
 * rows that remain in `rest`, in order. False, with nothing done, if it has no way to. */
bool tv_csv_convert_vector(const TvCsvBatch *batch, size_t column, TvKind kind, TvValue *values,
                           size_t stride, uint16_t *rest, size_t *rest_count);
