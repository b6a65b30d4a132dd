/* What `migrate` tells: its plan, or what it wrote. */
#pragma once

#include "base/report.h"
#include "nest/nest.h"

/* For each edge, leaf first: the join, the field mappings, and whether it maps or also reduces. */
void tv_report_plan(TvReport *report, const TvLayout *layout);
/* The counts, with notes in `context` on the rows that no document holds. */
void tv_report_counts(TvReport *report, const TvLayout *layout, const TvNestCounts *counts,
                      TvContext *context);
