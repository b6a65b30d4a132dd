/* CSV, TSV, JSON and JSON Lines files as a source: one file, or a folder with one table each. */
#pragma once

#include "model/source.h"

extern const TvDriver tv_files_driver;
