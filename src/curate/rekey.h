/* One key for each table. A log may know a table by several: people who worked apart chose
 * different columns, or the table was given a key later. */
#pragma once

#include "curate/journal.h"

bool tv_journal_needs_rekey(TvJournal *journal);
/* Moves the operations to the rows of the key that counts today, where the source has those rows or
 * an insertion gives their key. The others are left to be stale. */
bool tv_journal_rekey(TvJournal *journal, TvContext *context, GError **error);
