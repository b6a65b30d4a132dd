/* The end of a CSV file: blank lines, and a row of totals. */
#pragma once

#include "connect/files/csv_rows.h"

/* Sets `line_end` from the start of the file, and moves `body` past the header's whole line end. */
void tv_csv_find_line_end(TvCsvFile *file, const TvBuffer *start);
/* Once the width is known: sets `nulls_end`, and `total_row` if the last line starts like one. */
bool tv_csv_read_foot(TvCsvFile *file, bool may_be_null, GError **error);
