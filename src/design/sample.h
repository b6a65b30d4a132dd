/* An even sample of a table's rows, of bounded size, as their sizes and their values' hashes. */
#pragma once

#include "model/catalog.h"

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
/* Returns how many of the table's rows this one stands for, or 0 if it is passed over. The same
 * rows in the same order give the same sample. */
double tv_sample_offer(TvSample *sample, const TvValue *row, size_t bytes);

double tv_sample_bytes(const TvSample *sample, size_t row);
/* Of the whole table: an estimate, unless all of it is in the sample. At least 1. */
double tv_sample_distinct(const TvSample *sample, TvColumns columns);
/* For each row of `children`, the position in `parents` of the row that it points to, or -1.
 * The caller frees them. */
int32_t *tv_sample_join(const TvSample *children, const TvSample *parents, const TvLink *link);
