/* A JSON or JSON Lines file as a table. Any row may bring a new column, so the whole file is read
 * when it is opened, and its types are final from the start. */
#pragma once

#include "connect/files/file_table.h"

extern const TvFileKind tv_json_kind;
