/* A table as it is reached from a collection's root, and how much of it arrives there. */
#pragma once

#include "design/facts.h"

typedef struct TvRoute TvRoute;
struct TvRoute {
    const TvRoute *before; /* NULL at a root */
    const TvWay *way;      /* likewise */
    const TvFactsTable *table;
    double copies; /* of rows, in the whole collection */
    double bytes;  /* of those copies' own fields */
    double reach;  /* the share of the table's rows that have a copy */
};

/* The facts own the result, which they work out once. */
const TvRoute *tv_route_start(TvFacts *facts, const TvFactsTable *table);
const TvRoute *tv_route_follow(TvFacts *facts, const TvRoute *before, const TvWay *way);
