/* What the files that write the Alloy model share. */
#pragma once

#include "check/graph.h"

typedef struct {
    GString *out;
    const TvGraph *graph;
    GHashTable *names;  /* a star, field, rule, feed or task to its identifier */
    GHashTable *taken;  /* the identifiers */
    const TvStar *star; /* the one being written */
} TvAlloy;

const char *tv_alloy_name(const TvAlloy *alloy, const void *thing);
/* Appends `text`, with the star's identifier for each $ and that of `thing` for each @. */
void tv_alloy_write(TvAlloy *alloy, const void *thing, const char *text);
/* Appends that the star's relations keep their values, but for those in `written`: words such as
 * "Captured quarantine", "keys" for its surrogate keys, and "table" for its own table. */
void tv_alloy_write_frame(TvAlloy *alloy, const char *written);
/* The task of this kind for the star being written, or for one of its feeds. */
const TvEtlTask *tv_alloy_task(const TvAlloy *alloy, TvEtlTaskKind kind, const TvFeed *feed);

static inline bool tv_alloy_is_by_identity(const TvStar *fact, unsigned reference)
{
    return ((const TvReferenceSpec *)fact->spec->references->pdata[reference])->by_identity;
}

/* Each writes the star's own tables and tasks, and its predicates `keys_unchanged_$`,
 * `table_unchanged_$`, `empty_$`,
 * `consistent_$`, `on_course_$`, `complete_$` and `keeps_data_$`. */
void tv_alloy_write_dimension(TvAlloy *alloy);
void tv_alloy_write_fact(TvAlloy *alloy);
