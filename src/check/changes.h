/* Every way in which the sources may change before one load. */
#pragma once

#include "check/parts.h"

typedef struct {
    const TvModel *model;
    const TvPart *part;
    unsigned load;
    uint8_t *sources; /* changed in place, and restored in the end */
    /* Given the cells that were left over. False stops the enumeration. */
    bool (*visit)(void *data, unsigned cells_left);
    void *data;
} TvChanges;

/* Visits each set of exactly `rows` changes that alters at most `cells` cells and that the sources'
 * own constraints allow, always in the same order. False if it was stopped. */
bool tv_changes_each(const TvChanges *changes, unsigned rows, unsigned cells);
