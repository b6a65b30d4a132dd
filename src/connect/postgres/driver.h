/* PostgreSQL databases as sources. */
#pragma once

#include "model/source.h"

extern const TvDriver tv_postgres_driver;
