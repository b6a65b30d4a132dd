/* The sorted runs of `tv_sort_flows`. Private to this folder.
 *
 * A run is a list of pages, and a page is one part of a stash. The rows there are chunks: a key,
 * and some records of that key's group. A record is a header and a packed row. */
#pragma once

#include "model/key.h"
#include "transform/stage.h"

typedef struct __attribute__((packed)) {
    uint32_t size; /* of the record */
    uint64_t place;
} TvRunHeader;

static inline size_t tv_run_record_size(const char *record)
{
    return ((const TvRunHeader *)record)->size;
}

GArray *tv_run_new(void);
void tv_run_add_page(GArray *run, TvValue first_key, size_t part);
/* The result of `tv_sort_flows`, whose parts are merged as they are read. It takes over `pages` and
 * `runs` (GArray *), which are in the order of their rows. */
TvTable *tv_runs_merge(const TvTable *shape, TvTable *pages, GPtrArray *runs);
