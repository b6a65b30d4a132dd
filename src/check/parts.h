/* Cones of influence: a check is split into parts, each of which changes only the tables and the
 * columns that bear on its properties. */
#pragma once

#include "check/model.h"

typedef enum {
    TV_INPUT_EMPTY,
    TV_INPUT_GIVEN, /* plain rows from load 0 on, for facts to refer to */
    TV_INPUT_VARIED,
} TvInputMode;

typedef struct {
    char *name;
    int assertion; /* its number, or -1 where the built-in properties are judged */
    bool uses_symmetry;
    bool is_narrow;     /* it has one load, and one row in each table */
    unsigned *given;    /* by input: the rows of one that is TV_INPUT_GIVEN */
    TvInputMode *modes; /* by input */
    TvColumns varied;   /* the inputs that are TV_INPUT_VARIED */
    uint8_t **limits;   /* by input and column: how many of its values are tried */
    TvColumns opening;  /* the tasks of load 0 */
    TvColumns tasks;    /* those of the later loads */
    TvColumns pairs;    /* two by two, those of `tasks` that may run in either order */
    TvArena arena;
} TvPart;

/* Both add to an array of TvPart *. Without `reduce`, a part has every table, column and value. */
void tv_parts_add_built_in(GPtrArray *parts, const TvModel *model, bool reduce);
void tv_parts_add_assertions(GPtrArray *parts, const TvModel *model, bool reduce);
TvPart *tv_part_new_whole(const TvModel *model);
void tv_part_free(TvPart *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvPart, tv_part_free)
