/* The conditions that a column's values should meet. */
#pragma once

#include "curate/spec.h"

/* Sets `breaks_rules` in each operation. `matches` has the sides of each of the spec's. */
bool tv_rules_check(const TvCurationSpec *spec, const GPtrArray *matches, TvJournal *journal,
                    GError **error);
