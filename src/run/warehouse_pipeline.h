/* A project's pipeline, bound to its sources' columns without touching the warehouse. */
#pragma once

#include "run/warehouse_feeds.h"
#include "warehouse/etl.h"

typedef struct {
    TvSession *session;
    TvWarehouseSpec *spec;
    TvFeedTables feeds;
    TvEtl *etl;
} TvPipeline;

bool tv_pipeline_open(TvPipeline *pipeline, const TvCall *call, GError **error);
void tv_pipeline_clear(TvPipeline *pipeline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvPipeline, tv_pipeline_clear)
