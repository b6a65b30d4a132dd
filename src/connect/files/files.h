/* CSV, TSV, JSON and JSON Lines files as a source: one file, or a folder with one table each. */
#pragma once

#include "model/source.h"

extern const TvDriver tv_files_driver;

/* As `compare_as`: a CSV file gives the cell's own text, whatever the column's type. */
extern const TvColumn tv_files_as_written;
