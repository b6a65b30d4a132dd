/* An even sample of a table's rows, of bounded size, as their sizes and their values' hashes. */
#pragma once

#include "model/catalog.h"

enum { TV_SAMPLE_LEVELS = 33 };

/* `{.width = N}` is an empty one. */
typedef struct {
    unsigned width;
    unsigned halvings; /* one row in 2^halvings is kept */
    uint64_t offered;
    size_t count;
    TvBuffer records;
    TvBuffer key;
} TvSample;

void tv_sample_clear(TvSample *sample);
/* `place` tells the row from the table's others. The same rows in the same places give the same
 * sample, in whatever order they come. Returns -1 if the row is passed over; otherwise it stays for
 * as long as `halvings` is no more than the result, which is below TV_SAMPLE_LEVELS. */
int tv_sample_offer(TvSample *sample, uint64_t place, const TvValue *row, size_t bytes);
/* Makes the order of the rows independent of that of the offers. */
void tv_sample_sort(TvSample *sample);

double tv_sample_bytes(const TvSample *sample, size_t row);
/* Of the whole table: an estimate, unless all of it is in the sample. At least 1. */
double tv_sample_distinct(const TvSample *sample, TvColumns columns);
/* For each row of `children`, the position in `parents` of the row that it points to, or -1.
 * The caller frees them. */
int32_t *tv_sample_join(const TvSample *children, const TvSample *parents, const TvLink *link);
