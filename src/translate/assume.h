/* The surveyed facts that a pipeline relies on, for the user to be told. Private to this folder. */
#pragma once

#include "base/json.h"
#include "translate/term.h"

/* Of the term's column or, if it is computed, of each column that it may have come from. */
void tv_assume(TvTranslator *t, TvFact fact, TvTerm term);
/* Each of these answers from the survey, and relies on a yes. */
bool tv_assume_key(TvTranslator *t, const TvTable *table);
bool tv_assume_folded(TvTranslator *t, TvTerm left, TvTerm right);
bool tv_assume_seconds(TvTranslator *t, TvTerm moment);

/* An array of sentences, or NULL. `links` are those that no row may break. */
json_t *tv_describe_assumptions(TvTranslator *t, TvList links);
