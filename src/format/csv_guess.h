/* What type a CSV column has. Every cell narrows the ways in which the column can be read, so the
 * outcome does not depend on the order of the rows. */
#pragma once

#include "format/csv_spelling.h"
#include "model/value.h"

/* `{0}` is a column with no declared type, of which nothing has been seen. */
typedef struct {
    TvType declared; /* TV_NULL for none */
    unsigned ruled_out;
    unsigned seen;
} TvCsvEvidence;

typedef enum { TV_CSV_SURE, TV_CSV_WHICH_MARK, TV_CSV_WHICH_ORDER } TvCsvDoubt;

typedef struct {
    TvType type;
    bool declared;
    bool empty;   /* no value has been seen; it counts as text until one is */
    char decimal; /* 0 where only plain numbers have been seen */
    TvDateOrder date_order;
    TvCsvDoubt doubt; /* unless sure, the column cannot be read */
    bool borrowed;    /* it rests on the file's other columns */
    bool covers;      /* a cell that converts has nothing new to tell */
} TvCsvReading;

/* `cell` is without its quotes and is not NULL. Returns whether it told anything new. */
bool tv_csv_observe(TvCsvEvidence *evidence, TvCsvField cell, const TvCsvOptions *options);
/* Makes a column with no declared type able to hold the values of `other` too. Returns whether
 * that changed anything. */
bool tv_csv_evidence_merge(TvCsvEvidence *evidence, const TvCsvEvidence *other);
/* For all the columns of a file. `options` has the file's separator. */
void tv_csv_decide(const TvCsvEvidence *evidence, size_t count, const TvCsvOptions *options,
                   TvCsvReading *readings);
/* Whether `cell` is one that gives rise to `doubt`. */
bool tv_csv_is_doubtful(TvCsvField cell, TvCsvDoubt doubt);
