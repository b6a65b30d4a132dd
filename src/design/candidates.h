/* Scored schemas: those that the generators propose, and the user's own. */
#pragma once

#include "design/rules.h"
#include "design/scorecard.h"
#include "design/search.h"

#define TV_DEFAULT_GROWTH 3.0
#define TV_SEARCH_NAME "workload"

typedef struct {
    TvSchema *schema; /* with its name, and a generated one with its indexes */
    const char *rule; /* what the generator does, in a line; NULL for the user's */
    TvLayout *layout; /* of the user's; owned */
    TvSketch *sketch;
    TvScorecard *card;
    double growth; /* its size over the flat schema's */
    bool fits;     /* the budget */
    /* TvLink *: those that it embeds along and that the catalog lacks. The facts own them. */
    GPtrArray *new_links;
} TvCandidate;

/* Ends with NULL. */
extern const char *const tv_generator_names[];

/* TvCandidate * from every generator, the best first: those that fit, by the goal's objective. */
GPtrArray *tv_candidates_generate(const TvRuleInput *input, TvGoal goal);
/* What the generator of that name proposes or, for NULL, the best; with less work than all. */
TvCandidate *tv_candidate_generate(const TvRuleInput *input, TvGoal goal, const char *generator);
/* Takes over `layout`. It reads no rows, so it is quick enough to call on every edit. */
TvCandidate *tv_candidate_of_layout(TvLayout *layout, const TvRuleInput *input, TvGoal goal);
void tv_candidate_free(TvCandidate *candidate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvCandidate, tv_candidate_free)

/* NULL where none has that name. */
const TvCandidate *tv_candidates_find(const GPtrArray *candidates, const char *name);
