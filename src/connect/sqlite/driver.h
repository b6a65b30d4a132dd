/* SQLite files as sources. */
#pragma once

#include "model/source.h"

extern const TvDriver tv_sqlite_driver;
