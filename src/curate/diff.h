/* The corrected rows of a match's tables, side by side. */
#pragma once

#include "curate/story.h"

typedef struct {
    bool lists_all; /* also the rows that agree */
    TvLimits limits;
} TvDiffOptions;

/* Adds the match's blocks to `report`, and sets `found_fault` where its tables disagree. Returns
 * its JSON. The corrections must be refreshed, with their matches bound. */
json_t *tv_diff(TvCorrections *corrections, unsigned match, const TvDiffOptions *options,
                TvReport *report, GError **error);
