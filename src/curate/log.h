/* The log's storage, in SQLite or PostgreSQL. Rows are only ever added. */
#pragma once

#include "connect/database.h"
#include "curate/journal.h"

enum { TV_LOG_VERSION = 1 };

#define TV_LOG_OPERATIONS "transvase_operations"
/* Each table that an operation names, with each column that an edit or a copy writes. */
#define TV_LOG_TABLES "transvase_tables"
/* Conditions that the operations' indexes answer, with one on the column that they name. */
#define TV_LOG_IS_MARK "kind IN ('begin', 'commit', 'abort')"
#define TV_LOG_IS_MEMBER "transaction_id <> id"

typedef struct {
    const char *integrator; /* if set, others' work counts only up to this user's last merge */
    GHashTable *renames;    /* a source's name in the log to ours; may be NULL */
} TvLogView;

/* Opens a log to read one snapshot of it. Where nothing was ever logged, `log` becomes NULL, and
 * nothing is created. */
bool tv_log_open(const TvPlace *place, TvContext *context, TvDatabase **log, GError **error);
/* Whether a correction of one source may depend on another source. */
bool tv_log_joins_sources(TvDatabase *log, bool *joins, GError **error);
/* Adds the operations that `journal` lacks. */
bool tv_log_read(TvDatabase *log, const TvLogView *view, TvJournal *journal, GError **error);
/* The same for those that meet `condition`, which may end with LIMIT. */
bool tv_log_read_some(TvDatabase *log, const char *condition, const TvValue *parameters,
                      size_t count, TvJournal *journal, GError **error);

/* Appends the operations that `numbers` (uint32_t) lists, all or none, and makes the log if it is
 * missing. An `integrator` then sees all that it holds. Other writers wait their turn. */
bool tv_log_append(const TvPlace *place, const TvJournal *journal, const GArray *numbers,
                   const char *integrator, TvContext *context, GError **error);
