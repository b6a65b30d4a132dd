/* The part of a log that bears on a journal's rows: the operations that read or write them, and
 * then their transactions, the rulings on them, and their other rows, until nothing is missing.
 * Under a policy that looks no further, these have the same fates as in the whole log. */
#pragma once

#include "curate/log.h"

typedef struct {
    TvDatabase *log; /* borrowed, as is the journal */
    TvJournal *journal;
    bool changes_keys; /* some operation of the log edits a column of a key */
    bool is_too_long;  /* it was given up: read the whole log instead */
    GArray *listings;
    GHashTable *transactions; /* those that were read */
    uint32_t first;           /* of the operations that are not marks */
    /* The next of each that is to be followed. */
    uint32_t next_operation;
    uint32_t next_row;
    uint32_t next_written;
} TvLogExcerpt;

/* Reads the log's tables, its last sequence number, and the marks of its long transactions. */
TvLogExcerpt *tv_log_excerpt_new(TvDatabase *log, TvJournal *journal, GError **error);
void tv_log_excerpt_free(TvLogExcerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvLogExcerpt, tv_log_excerpt_free)

/* Adds the operations whose ids lie in that range. */
bool tv_log_excerpt_add_ids(TvLogExcerpt *excerpt, uint64_t least, uint64_t greatest,
                            GError **error);
/* Reads what is missing. It must be called again once the new rows have been looked up. */
bool tv_log_excerpt_extend(TvLogExcerpt *excerpt, GError **error);
bool tv_log_excerpt_is_whole(const TvLogExcerpt *excerpt);
