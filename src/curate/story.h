/* Operations and conflicts in reports. The corrections must be refreshed. */
#pragma once

#include "base/report.h"
#include "curate/corrections.h"

/* By TvStatus. */
extern const char *const tv_statuses[];

/* How many of a list are shown, as text and as JSON. */
typedef struct {
    guint lines;
    guint members;
} TvLimits;

/* Fills "table", "key" and "column" (null for a row's existence). */
json_t *tv_story_cell(const TvJournal *journal, uint32_t cell);
json_t *tv_story_operation(const TvCorrections *corrections, uint32_t number);

/* Sorts `numbers` (uint32_t) by time, and makes them a member and, if there are any, a table under
 * `heading`, which may be NULL. */
void tv_story_list(const TvCorrections *corrections, GArray *numbers, const char *member,
                   const char *heading, TvLimits limits, TvReport *report);
/* The same for the conflicts that touch `cell`, or all of them given 0, as "conflicts". */
void tv_story_conflicts(const TvCorrections *corrections, uint32_t cell, TvLimits limits,
                        TvReport *report);
/* Tells how many lines a limit left out, if any. */
void tv_story_rest(TvReport *report, guint count, TvLimits limits);

/* The operation whose id starts with `text`; 0 on failure. */
uint32_t tv_story_find(const TvCorrections *corrections, const char *text, GError **error);
