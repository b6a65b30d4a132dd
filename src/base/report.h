/* What a command found: one JSON value for programs, and blocks for people. One thread at a time.
 * Text is given as it is; rendering escapes control characters. */
#pragma once

#include "base/context.h"
#include "base/json.h"

/* A table of cells, and a line of a tree drawing. The report owns both. */
typedef struct TvGrid TvGrid;
typedef struct TvBranch TvBranch;

typedef struct {
    json_t *result;   /* an object, which `--json` prints */
    GPtrArray *notes; /* char * */
    bool found_fault; /* a difference, a counterexample or a failed proof: exit status 1 */
    bool is_summary;  /* the blocks only tell what was done, so `--quiet` leaves them out */
    bool is_silent;   /* nothing is printed: it is another rank's, or the page's */
    GPtrArray *blocks;
} TvReport;

TvReport *tv_report_new(void);
void tv_report_free(TvReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvReport, tv_report_free)

/* Sets a member of the result, and takes over `value`. */
void tv_report_set(TvReport *report, const char *name, json_t *value);
/* Moves the context's notes to `notes` and to the result's "notes". The frame does this after
 * every command, so commands only call `tv_context_note`. */
void tv_report_take_notes(TvReport *report, TvContext *context);

void tv_report_heading(TvReport *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A line; the line end is added. */
void tv_report_text(TvReport *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Text that is printed byte for byte, such as a script. */
void tv_report_raw(TvReport *report, const char *text);

/* A title that starts with ">" is that of a column aligned to the right. */
TvGrid *tv_report_table(TvReport *report, const char *title, ...) G_GNUC_NULL_TERMINATED;
/* For columns that are not known in advance: start with `tv_report_table(report, NULL, NULL)`. */
void tv_grid_add_column(TvGrid *grid, const char *title, bool to_the_right);
/* Each fills the next cell, row after row. */
void tv_grid_add(TvGrid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);
void tv_grid_add_count(TvGrid *grid, uint64_t count);
void tv_grid_add_size(TvGrid *grid, uint64_t bytes);

TvBranch *tv_report_tree(TvReport *report, const char *format, ...) G_GNUC_PRINTF(2, 3);
TvBranch *tv_branch_add(TvBranch *parent, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The blocks, without the notes. The caller frees it. */
char *tv_report_render(const TvReport *report, bool colour);
