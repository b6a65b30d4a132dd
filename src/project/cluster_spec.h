/* The "cluster" section. A project without one has the defaults. */
#pragma once

#include "cluster/spread.h"
#include "project/project.h"

/* It borrows from the project. */
typedef struct {
    const TvProject *project;
    const TvProjectSource *source;
    const TvYaml *nodes;   /* NULL for the default */
    const TvYaml *layouts; /* may be NULL */
    const TvYaml *layout;  /* may be NULL */
    const char *calibration;
    TvDialect dialect; /* of the nodes */
} TvClusterSpec;

bool tv_project_cluster(const TvProject *project, TvClusterSpec *spec, GError **error);
TvPlace *tv_cluster_node_place(const TvClusterSpec *spec, unsigned rank, GError **error);

/* `asked`, or else that of "layout", or else that of the only one; NULL where nothing says. */
const char *tv_cluster_layout_name(const TvClusterSpec *spec, const char *asked);
/* The layout of that name. With none in the project, the usual one is called "default". */
TvSpread *tv_cluster_layout(const TvClusterSpec *spec, const char *asked, const TvCensus *census,
                            GError **error);
