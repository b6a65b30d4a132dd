/* What a source row means to a feed, worked out from the declaration and not by the tasks. */
#pragma once

#include "warehouse/etl.h"

typedef struct {
    const TvValue *row; /* the columns that the feed reads */
    TvValue digest;     /* of those */
    TvValue key;        /* as `source_key` holds it */
    bool has_key;       /* none of its columns is NULL */
    TvValue *fields;    /* cleaned; a reference to a dimension is the text of the key it names */
    TvValue identity;   /* a dimension's, as one text */
    unsigned faults;    /* how many reasons there are to quarantine it */
    uint64_t outcome;   /* a hash of those reasons, of each rule's result and of what is NULL */
} TvReading;

/* `table_row` has all the columns of the feed's table. The result is in `scratch`'s arena, and
 * borrows the bytes of the row. */
TvReading *tv_reading_new(TvEtlRun *scratch, const TvFeed *feed, const TvValue *table_row);

/* Several values as the text by which keys and identities are told apart. */
TvValue tv_reading_key(TvEtlRun *scratch, const TvValue *row, const unsigned *at, unsigned count);
