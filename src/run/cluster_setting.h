/* What the cluster commands share. */
#pragma once

#include "cluster/cost.h"
#include "project/cluster_spec.h"
#include "run/parallel.h"
#include "run/session.h"
#include "sql/workload.h"

#define TV_LAYOUT_OPTION                                                                           \
    {                                                                                              \
        "layout", "NAME", "one of the project's layouts"                                           \
    }
#define TV_QUERIES_OPTION                                                                          \
    {                                                                                              \
        "workload", "FILE", "take the queries from this SQL", .repeats = true                      \
    }

typedef struct {
    const TvCall *call;
    TvSession *session;
    TvClusterSpec spec;
    TvModel model;
    GPtrArray *tables; /* the source's, once it is open */
    TvCensus *census;
    TvSpread *spread;
    TvWorkload *workload;
} TvClusterSetting;

/* Reads the project, and starts the model with the usual prices. No source is opened. */
bool tv_cluster_setting_init(TvClusterSetting *setting, const TvCall *call, GError **error);
void tv_cluster_setting_clear(TvClusterSetting *setting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TvClusterSetting, tv_cluster_setting_clear)

/* Gives the model the saved prices, if there are any: rank 0's, or with no `ranks` our own. */
bool tv_cluster_read_calibration(TvClusterSetting *setting, TvRanks *ranks, GError **error);
/* Opens the source, and gives `tables` and `census`. */
bool tv_cluster_take_census(TvClusterSetting *setting, unsigned ranks, GError **error);
/* Gives `workload`, once there is a `spread`. An argument that cannot be planned is an error; a
 * workload's query is only noted, unless none is left. */
bool tv_cluster_read_queries(TvClusterSetting *setting, GError **error);
/* "12.3 ms", "4.56 s". The caller frees it. */
char *tv_cluster_seconds_text(const json_t *object, const char *member);

extern const TvCommand tv_cluster_advise_command;
extern const TvCommand tv_cluster_predict_command;
extern const TvCommand tv_cluster_query_command;
