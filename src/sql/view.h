/* The SELECT behind a view. */
#pragma once

#include "model/source.h"

/* `definition` stays NULL where the source does not tell. The caller frees it. */
bool tv_view_read_definition(const TvTable *view, char **definition, GError **error);
