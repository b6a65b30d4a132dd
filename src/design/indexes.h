/* Which index finds a spot's documents, and which indexes a schema is given. */
#pragma once

#include "design/sketch.h"

/* A way into a collection. Without one, `documents` is infinite. */
typedef struct {
    TvIndexKey key;
    double documents; /* that it leads to */
} TvSeek;

/* Whether the column is the `_id` of the spot's documents, which needs no index of its own. */
bool tv_spot_is_id(const TvSpot *spot, unsigned column);
/* Whether an index starts with the column. */
bool tv_spot_has_index(const TvSketch *sketch, const TvSpot *spot, unsigned column);
/* The index that leads to the fewest documents under these TvFilter *. Unless `order` is -1, only
 * one that gives the documents in the order of that column. */
TvSeek tv_spot_seek(const TvSketch *sketch, const TvSpot *spot, const GPtrArray *filters,
                    int order);
/* The index for looking the spot's rows up along `way`, which may be NULL. It may be empty. */
TvIndexKey tv_spot_join_key(const TvSketch *sketch, const TvSpot *spot, const TvWay *way);
/* Adds none that another begins with, and none past MongoDB's limit. */
void tv_spot_add_index(TvSpot *spot, TvIndexKey key);
/* The dotted paths of one of the spot's indexes: "city", or "(city, born)". The caller frees it. */
char *tv_spot_describe_index(const TvSpot *spot, unsigned index);
