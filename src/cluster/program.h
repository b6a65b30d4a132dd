/* A query as supersteps: each runs SQL on the nodes and sends its rows on. */
#pragma once

#include "cluster/cost.h"
#include "cluster/spread.h"
#include "transform/embedded_forms.h"

typedef enum {
    TV_MOVE_BY_HASH,
    TV_MOVE_TO_ALL,
    TV_MOVE_TO_FIRST,
} TvMove;

typedef struct {
    const char *sql;
    bool on_first_only; /* every rank would give the same rows, or only rank 0 has them */
    unsigned width;
    TvMove move;
    const unsigned *key; /* for TV_MOVE_BY_HASH: positions in a row */
    unsigned key_count;
    /* The temporary table that receives the rows, with columns c0, c1, ..., and the statement that
     * makes it. Both are NULL in the last superstep, whose rows are the result. */
    const char *table;
    const char *create;
    const char *purpose; /* for people: "partial aggregates, by hash of code" */
    double rows;         /* estimated, over all the ranks */
    TvLoad load;         /* of the busiest rank */
} TvSuperstep;

typedef struct {
    GArray *supersteps; /* TvSuperstep */
    unsigned ranks;
    TvArena arena;
    TvCallSites sites; /* what SQLite nodes leave to our evaluator */
    TvForms forms;
} TvProgram;

/* `plan` is a select with no parameters, bound to the catalog of the spread's census, and it
 * outlives the program. Reads no rows. What cannot be planned is refused by name. */
TvProgram *tv_program_new(const TvPlan *plan, const TvSpread *spread, const TvModel *model,
                          unsigned ranks, GError **error);
void tv_program_free(TvProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvProgram, tv_program_free)

/* The sum of its supersteps'. */
TvLoad tv_program_load(const TvProgram *program);
double tv_program_seconds(const TvProgram *program, const TvModel *model);
