#include "run/warehouse_pipeline.h"

#include "project/warehouse_spec.h"

static bool bind(TvSession *session, void *data, GError **error)
{
    TvPipeline *pipeline = data;
    tv_feed_tables_clear(&pipeline->feeds);
    if (!tv_feed_tables_find(&pipeline->feeds, pipeline->spec, session, error))
        return false;
    pipeline->etl = tv_etl_new(pipeline->spec, pipeline->feeds.tables, error);
    return pipeline->etl != NULL;
}

bool tv_pipeline_open(TvPipeline *pipeline, const TvCall *call, GError **error)
{
    pipeline->session = tv_session_new(call, NULL, error);
    if (pipeline->session == NULL)
        return false;
    pipeline->spec = tv_project_warehouse(pipeline->session->project, error);
    return pipeline->spec != NULL && tv_session_open(pipeline->session, NULL, error) &&
           tv_session_run(pipeline->session, bind, pipeline, error);
}

void tv_pipeline_clear(TvPipeline *pipeline)
{
    g_clear_pointer(&pipeline->etl, tv_etl_free);
    tv_feed_tables_clear(&pipeline->feeds);
    g_clear_pointer(&pipeline->spec, tv_warehouse_spec_free);
    g_clear_pointer(&pipeline->session, tv_session_free);
}
