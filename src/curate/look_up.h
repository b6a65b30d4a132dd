/* Fresh imported values for a journal. */
#pragma once

#include "curate/journal.h"

/* Reads the cells that have not been read yet: through a database's index where they are few and
 * the key is an integer, and otherwise in one pass over their table. */
bool tv_journal_look_up(TvJournal *journal, TvContext *context, GError **error);
