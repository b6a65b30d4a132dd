/* An outcome as the JSON result of `warehouse check`, which docs/check.md describes. */
#pragma once

#include "check/search.h"

/* Trims the counterexamples as it tells them. */
json_t *tv_search_outcome_to_json(TvSearchOutcome *outcome, TvSearchOptions options,
                                  TvContext *context, GError **error);
/* The name of a built-in property or of an assertion. */
const char *tv_property_name(const TvModel *model, unsigned property);
