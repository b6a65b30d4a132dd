/* MySQL and MariaDB as a source: mysql://user:password@host:3306/database?option=value. */
#pragma once

#include "model/source.h"

extern const TvDriver tv_mysql_driver;
