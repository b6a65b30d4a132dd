/* The changes that the search tries on a sketch. Private to this folder. */
#pragma once

#include "design/demand.h"
#include "design/sketch.h"

typedef enum {
    TV_MOVE_GRAFT,  /* a query's joins, seen from `use`, go into that table's collection */
    TV_MOVE_MIRROR, /* they become one more collection */
    TV_MOVE_COPY,   /* the table along `way` is embedded at `route` */
    TV_MOVE_ABSORB, /* its whole collection is, and goes away */
    TV_MOVE_CUT,    /* what is at `route` goes away */
} TvMoveKind;

/* It names no spot, so it can still be tried after other moves. */
typedef struct {
    TvMoveKind kind;
    const TvAccess *access;
    unsigned use;
    const TvRoute *route;
    const TvWay *way;
    double gain;
} TvMove;

/* The collections that a move took out of a sketch and put into it. */
typedef struct {
    GPtrArray *removed;
    GPtrArray *added;
} TvChange;

/* An array of TvMove. `joins` holds each TvWay that the workload follows, in both directions. */
GArray *tv_moves_list(const TvSketch *sketch, const GArray *demand, GHashTable *joins,
                      bool with_mirrors);
/* Returns whether the sketch changed. Every table keeps a home that needs no mending.
 * `change` is empty before, and is emptied by one of the next two. */
bool tv_move_make(TvSketch *sketch, const TvMove *move, TvChange *change);
void tv_change_keep(TvChange *change);
void tv_change_undo(TvChange *change, TvSketch *sketch);
/* Gives a collection to each table whose home repeats rows, lacks many or is crowded. */
void tv_sketch_mend_homes(TvSketch *sketch);
