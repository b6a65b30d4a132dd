/* How much each kind of path counts in a query's `paths` score. */
#pragma once

typedef struct {
    double path;
    double sub_path;
    double ind_path;
} TvWeights;

#define TV_DEFAULT_WEIGHTS ((TvWeights){1, 0.7, 0.5})
