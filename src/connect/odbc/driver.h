/* Any database with an ODBC driver as a source: "odbc:" and a connection string. */
#pragma once

#include "model/source.h"

extern const TvDriver tv_odbc_driver;
