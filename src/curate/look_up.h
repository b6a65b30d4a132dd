/* Fresh imported values for a journal. */
#pragma once

#include "curate/journal.h"

/* Reads the cells that have not been read yet, in one pass over each table that has any. */
bool tv_journal_look_up(TvJournal *journal, TvContext *context, GError **error);
