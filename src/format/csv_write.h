/* Rows as CSV text. NULL is a bare empty field, and empty text is "". */
#pragma once

#include "base/buffer.h"
#include "model/stream.h"

/* With `spreadsheet`, an apostrophe precedes text that a spreadsheet would run as a formula. */
void tv_csv_append_rows(TvBuffer *out, const TvBatch *rows, char separator, bool spreadsheet);
