/* The published rules for turning tables into documents. Each skips an embedding that has an
 * obstacle, and gives every table that it does not place a collection of its own. */
#pragma once

#include "design/demand.h"
#include "design/sketch.h"

typedef struct {
    TvFacts *facts;
    const GArray *demand;
    /* Where one of these is empty, the workload decides. */
    const GPtrArray *focus;          /* TvFactsTable * */
    const GPtrArray *frequent_joins; /* TvWay *, from parent to child */
} TvRuleInput;

TvSketch *tv_rule_flat(const TvRuleInput *input);
TvSketch *tv_rule_stanescu(const TvRuleInput *input);
TvSketch *tv_rule_zhao(const TvRuleInput *input);
TvSketch *tv_rule_karnitis(const TvRuleInput *input);
TvSketch *tv_rule_jia(const TvRuleInput *input);
