/* Picks the log's rows out of a table's batches. Nearly every other row costs one test of a small
 * filter. It is read-only, so threads may share it. */
#pragma once

#include "curate/journal.h"

typedef struct {
    const TvJournal *journal;
    uint32_t table;
    uint64_t *filter;
    uint64_t mask;
} TvRowFinder;

/* `rows` (uint32_t) are those to find. Some other rows of the journal may be found too. */
TvRowFinder tv_row_finder_new(const TvJournal *journal, uint32_t table, const GArray *rows);
void tv_row_finder_clear(TvRowFinder *finder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvRowFinder, tv_row_finder_clear)

typedef struct {
    uint32_t place; /* in the batch */
    uint32_t row;   /* in the journal */
} TvFoundRow;

/* `key` gives the slots of the table's key in `batch`. Returns how many it found. */
size_t tv_row_finder_match(const TvRowFinder *finder, const TvBatch *batch, TvColumns key,
                           TvBuffer *scratch, TvFoundRow found[TV_BATCH_ROWS]);
/* The key of a row of `table` as the log spells it, in `scratch`. `key` gives its slots in `row`,
 * or only their count where they are the first. */
TvValue tv_spell_row_key(const TvTable *table, const TvValue *row, TvColumns key,
                         TvBuffer *scratch);
/* `tv_journal_row`, from a value for each column of the key. */
uint32_t tv_journal_row_of(TvJournal *journal, uint32_t table, const TvValue *key);
/* A value that somebody typed or logged, in the type of its column where it has one. */
TvValue tv_column_adopt(const TvColumn *column, TvValue value, TvArena *arena);
/* Whether a type that was only guessed would take the zeros from a code such as 007. */
bool tv_column_spoils(const TvColumn *column, TvValue value);

/* The slot of a column's plain value among `reads` (TvScanColumn), which gains it if need be. */
unsigned tv_reads_slot(GArray *reads, unsigned column);
