/* How a session comes to read corrected rows, and how a target remembers that it holds them. */
#pragma once

#include "curate/corrections.h"
#include "run/session.h"

/* Reads the project's `curation`, and opens its log; `log` is NULL where nothing was ever logged.
 * Tells whether the log needs sources that the command itself may not read. */
bool tv_session_open_log(TvSession *session, TvDatabase **log, bool *needs_every_source,
                         GError **error);
/* Takes over `log`, and unless the session is curating reads it and corrects the catalog. */
bool tv_session_correct(TvSession *session, TvDatabase *log, GError **error);

/* For a manifest; NULL where the session has no log. */
json_t *tv_session_record_corrections(const TvSession *session);
/* Before the session is opened: corrects as the migration that made `record` did. A project file
 * keeps its own log and settings, and takes only the user and the policy's point of view. */
bool tv_session_recall_corrections(TvSession *session, const json_t *record, GError **error);
