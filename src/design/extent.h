/* What must be exact about a table that is only sampled, as its server works it out. */
#pragma once

#include "model/source.h"

/* JSON can grow this much as BSON: "0," in an array becomes a type, a position and a number. */
enum { TV_MOST_JSON_GROWTH = 8 };

/* Lengths are bounds on the BSON bytes of text, JSON and binary values. */
typedef struct {
    double rows;
    double most_length; /* in one row */
    double *lengths;    /* of each column, in all the rows; the caller gives the room */
} TvExtent;

/* Whether the table is on a server, so that asking saves sending its rows. */
bool tv_extent_can_be_asked(const TvTable *table);
bool tv_extent_ask(const TvTable *table, TvExtent *extent, GError **error);
