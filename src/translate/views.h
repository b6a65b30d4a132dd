/* A view that the schema does not store is computed from its tables. */
#pragma once

#include "model/layout.h"
#include "sql/workload.h"
#include "translate/survey.h"

/* Binds the query anew if it reads such views. Where one cannot be read, the query is left with a
 * `problem`; `error` is only for a source that fails. */
bool tv_expand_views(TvQuery *query, const TvLayout *layout, TvSurvey *survey, GError **error);
