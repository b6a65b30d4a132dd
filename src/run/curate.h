/* What the subcommands of `transvase curate` share. */
#pragma once

#include "curate/draft.h"
#include "curate/story.h"
#include "run/session.h"

typedef struct {
    const TvCall *call;
    TvSession *session;
    TvCorrections *corrections; /* the session's; not yet refreshed */
    TvJournal *journal;
    int64_t at;
    TvLimits limits;
    TvReport *report;
} TvDesk;

typedef bool (*TvDeskWork)(TvDesk *desk, GError **error);

/* Opens the project's sources and reads its log, and then does `work`. */
TvReport *tv_desk_run(const TvCall *call, TvDeskWork work, GError **error);
/* The same for work on a few rows, which reads no more of the log than bears on them. */
TvReport *tv_desk_run_focused(const TvCall *call, TvDeskWork work, GError **error);
/* Fails if the log is one of the sources, which are never written. */
bool tv_desk_check_log(const TvDesk *desk, GError **error);
/* Refreshes the corrections as the user's open transaction sees them. NULL on failure. */
TvDraft *tv_desk_draft(TvDesk *desk, GError **error);
/* Logs the draft, and reports its operations. */
bool tv_desk_log(TvDesk *desk, TvDraft *draft, GError **error);

/* The cell that SOURCE.TABLE, KEY and COLUMN name; the row's existence for a NULL `column`. It is
 * not yet looked up. 0 on failure. */
uint32_t tv_desk_cell(TvDesk *desk, const char *table, const char *key, const char *column,
                      bool may_search, GError **error);

extern const TvCommand tv_curate_diff_command;
extern const TvCommand tv_curate_edit_command;
extern const TvCommand tv_curate_copy_command;
extern const TvCommand tv_curate_insert_command;
extern const TvCommand tv_curate_remove_command;
extern const TvCommand tv_curate_begin_command;
extern const TvCommand tv_curate_commit_command;
extern const TvCommand tv_curate_abort_command;
extern const TvCommand tv_curate_merge_command;
extern const TvCommand tv_curate_status_command;
extern const TvCommand tv_curate_why_command;
extern const TvCommand tv_curate_prefer_command;
extern const TvCommand tv_curate_undo_command;
extern const TvCommand tv_curate_reaffirm_command;
extern const TvCommand tv_curate_import_command;
extern const TvCommand tv_curate_export_command;
