/* Exact counts over tables, keys and links, on the run's threads and within its memory.
 * Any of these may fail with TV_ERROR_RESTART. */
#pragma once

#include "model/source.h"

typedef struct {
    uint64_t nulls;
    uint64_t misfits;
} TvColumnMeasure;

typedef struct {
    uint64_t rows;
    uint64_t bytes;           /* of the values as text, roughly */
    TvColumnMeasure *columns; /* owned */
} TvTableMeasure;

typedef struct {
    uint64_t rows;
    uint64_t null_rows;     /* with a NULL in any of the columns */
    uint64_t repeated_rows; /* beyond the first of each key */
} TvKeyMeasure;

typedef struct {
    uint64_t rows;             /* of the table that points */
    uint64_t null_rows;        /* that point nowhere: a NULL, or a `no_link` value */
    uint64_t orphans;          /* that point to no row */
    uint64_t parents;          /* rows of the target */
    uint64_t used_parents;     /* distinct keys of the target that are pointed to */
    uint64_t repeated_parents; /* rows of the target beyond the first of their key */
    uint64_t most_rows;        /* that point to one parent */
    uint64_t most_bytes;       /* of one parent's rows as flat JSON, roughly; if asked for */
} TvLinkMeasure;

bool tv_measure_table(const TvTable *table, TvContext *context, TvTableMeasure *measure,
                      GError **error);
void tv_table_measure_clear(TvTableMeasure *measure);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvTableMeasure, tv_table_measure_clear)

bool tv_measure_key(const TvTable *table, TvColumns columns, TvContext *context,
                    TvKeyMeasure *measure, GError **error);
/* `link` need not be in the catalog. `with_bytes` reads every column of the table that points. */
bool tv_measure_link(const TvLink *link, bool with_bytes, TvContext *context,
                     TvLinkMeasure *measure, GError **error);
/* Of the rows that point somewhere, the share that find a parent; 1 where there are none. */
double tv_link_match_share(const TvLinkMeasure *measure);
