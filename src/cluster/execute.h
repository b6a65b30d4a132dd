/* Running a program on the nodes. */
#pragma once

#include "cluster/program.h"
#include "cluster/ranks.h"
#include "connect/database.h"

/* Each is the largest over the ranks. */
typedef struct {
    double seconds;
    double cpu_seconds; /* without waits for other ranks, and without a server's own work */
    double words;       /* sent or received */
    double rounds;
} TvMeasure;

typedef struct {
    TvBuffer values; /* TvValue, row after row; only rank 0 has any */
    TvArena arena;
    GArray *measures; /* TvMeasure, for each superstep */
    double seconds;
} TvAnswer;

void tv_answer_clear(TvAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvAnswer, tv_answer_clear)

/* All the ranks call it, with the same program. The node's own tables are only read. */
bool tv_execute(TvRanks *ranks, TvDatabase *database, TvProgram *program, size_t buffer,
                TvAnswer *answer, GError **error);
