/* The order among a pipeline's tasks. */
#pragma once

#include "base/json.h"
#include "warehouse/etl.h"

/* Tasks are given by their numbers. */
typedef struct {
    const TvEtl *etl;
    unsigned count;
    bool *precedes;   /* `count` by `count`, by any path */
    TvColumns *needs; /* for each task, those that precede it with no other between */
    unsigned *stage;  /* the length of the longest path to each */
} TvGraph;

TvGraph *tv_graph_new(const TvEtl *etl);
void tv_graph_free(TvGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvGraph, tv_graph_free)

static inline const TvEtlTask *tv_graph_task(const TvGraph *graph, unsigned task)
{
    return graph->etl->tasks->pdata[task];
}

static inline bool tv_graph_precedes(const TvGraph *graph, unsigned first, unsigned second)
{
    return graph->precedes[(size_t)first * graph->count + second];
}

/* "capture", "load dimension", ... */
const char *tv_task_kind_name(TvEtlTaskKind kind);
/* Each task with its kind, table, feed, stage, needs, and the stores that it reads and writes. */
json_t *tv_graph_to_json(const TvGraph *graph);
